//! Repositories in every state, which a snapshot leaves as they are.

use aye_store::snapshot::{Repository, SnapshotError};

use crate::project::{Project, agent, isolated};

#[test]
fn a_folder_outside_git_has_no_repository() {
    isolated(|| {
        let project = Project::new("git init -q --bare ../bare");
        for folder in ["..", "../bare"] {
            assert!(Repository::at(&project.root.join(folder)).unwrap().is_none());
        }
    });
}

#[test]
fn a_repository_needs_no_commit_and_no_file() {
    isolated(|| {
        let project = Project::new("true");
        assert_eq!(project.take().head, None);
        project.assert_undoes("echo 1 > a");
    });
}

#[test]
fn every_kind_of_index_will_do() {
    isolated(|| {
        for setup in [
            "git update-index --assume-unchanged a; echo 2 > a",
            "git update-index --skip-worktree a; echo 2 > a",
            "git update-index --split-index",
            "git update-index --index-version 4 --untracked-cache",
            "git sparse-checkout set --sparse-index d",
            "echo 1 > later; git add -N later",
            "echo a > .gitignore",
            "git config core.fileMode false; chmod +x a",
            "rm -rf .git; git init -q --object-format=sha256; commit",
        ] {
            let files = "mkdir d e; echo 1 | tee a d/f e/f; touch -t 200101010000 a d/f e/f";
            Project::new(&format!("{files}; commit; {setup}")).assert_undoes("echo 3 > a; rm -f d/f later");
        }
    });
}

#[test]
fn a_merge_conflict_and_the_stash_are_left_alone_even_while_git_holds_its_lock() {
    isolated(|| {
        let project = Project::new(
            "echo 1 > a; commit; echo 0 > a; git stash -q; git checkout -qb other; echo 2 > a; commit
             git checkout -q main; echo 3 > a; commit; git merge other || touch .git/index.lock",
        );
        let state = "cd .git; find . -type f | grep -v -e objects/ -e aye/ | sort | xargs cksum";
        let before = project.shell(state);
        assert!(before.contains("MERGE_HEAD"));
        project.assert_undoes("echo solved > a");
        assert_eq!(project.shell(state), before);
        assert_eq!(project.shell("git fsck --no-dangling; ls .git/aye"), "index\n");
    });
}

#[test]
fn no_program_of_the_repository_runs() {
    isolated(|| {
        let project = Project::new(
            r#"echo 1 > a; echo '* filter=x diff=x' > .gitattributes; commit
            spy=$PWD/../spy; printf '#!/bin/sh\ntouch "$0.ran"\n' > "$spy"; chmod +x "$spy"; mkdir -p .git/hooks
            for hook in reference-transaction post-index-change post-checkout; do ln -s "$spy" .git/hooks/$hook; done
            for key in core.fsmonitor core.pager diff.external diff.x.textconv filter.x.clean filter.x.smudge gpg.program
            do git config $key "$spy"; git config --global $key "$spy"; done; git config commit.gpgSign true"#,
        );
        let first = project.take();
        project.assert_undoes("echo 2 | tee a b");
        assert!(
            project.repository().readable_diff(&first.tree, &project.take().tree).unwrap().contains("-1\n+2")
        );
        assert_eq!(project.shell("find .. -name '*.ran'"), "");
    });
}

#[test]
fn repositories_inside_are_not_touched() {
    isolated(|| {
        let project = Project::new(
            "git init -q module; (cd module; echo 1 > f; commit); commit
             git init -q unborn; git init -q freed; mkdir taken; echo 1 | tee a unborn/f freed/f taken/f",
        );
        let snapshot = project.take();
        project.shell("git init -q new; git init -q taken; rm -rf freed/.git; echo 2 | tee a */f new/f");
        project.restore(&snapshot);
        assert_eq!(project.shell("cat a */f"), "1\n2\n2\n2\n2\n2\n");
    });
}

#[test]
fn a_linked_worktree_has_snapshots_of_its_own() {
    isolated(|| {
        let mut project = Project::new("echo 1 > a; commit; git worktree add -q ../linked");
        let main = project.repository();
        project.root.set_file_name("linked");
        assert_eq!(project.repository().common_folder(), main.root().join(".git"));
        project.assert_undoes("echo 2 | tee a b");
        assert!(matches!(main.restore(&agent(), &project.take()), Err(SnapshotError::OtherWorktree(_))));
        assert_eq!(project.shell("cat ../project/*"), "1\n");
    });
}

#[test]
fn a_damaged_or_outdated_index_of_its_own_is_replaced() {
    isolated(|| {
        for damage in ["echo junk > .git/aye/index", "git prune --expire=now"] {
            let project = Project::new("echo 1 > a; touch -t 200101010000 a");
            project.repository().capture().unwrap();
            project.shell(damage);
            project.assert_undoes("rm a");
        }
    });
}
