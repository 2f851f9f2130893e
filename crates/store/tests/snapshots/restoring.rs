//! Files come back as they were, and nothing unsaved is touched.

use aye_store::snapshot::{MAX_UNTRACKED_BYTES, SnapshotError};

use crate::project::{Project, agent, isolated, unprivileged};

#[test]
fn links_modes_and_files_that_became_folders_come_back() {
    isolated(|| {
        let project =
            Project::new("mkdir d e ../out; echo 1 | tee a d/f e/f run; chmod +x run; ln -s a link; commit");
        project.assert_undoes(
            "rm -r a d e link; mkdir a; echo 2 | tee a/b d link ../out/f; ln -s ../out e; chmod -x run",
        );
        assert_eq!(project.shell("cat ../out/f"), "2\n");
    });
}

#[test]
fn odd_names_come_back() {
    isolated(|| {
        let project = Project::new(
            r#"for name in -f ':(top)x' '*' 'a b' 'q"\' é "$(printf 'a\nb\tc')"; do echo 1 > "./$name"; done"#,
        );
        // Some file systems take only UTF-8.
        project.shell(r#"name=$(printf '\377'); (mkdir "$name" && echo 1 > "$name/$name") || true"#);
        project.assert_undoes("rm -r ./*; echo 2 > ':!new'");
    });
}

#[test]
fn line_ends_and_filters_change_no_byte() {
    isolated(|| {
        for setup in [
            "git config core.autocrlf true",
            "git config core.autocrlf input",
            "echo '* text=auto' > .gitattributes",
            "echo '* text eol=crlf ident' > .git/info/attributes",
            "git config filter.up.clean 'tr a-z A-Z'; echo 'dos filter=up' > .gitattributes",
        ] {
            let files = r"printf 'a\r\n' > dos; printf '$Id: x $\n' > unix; printf 'a\r\nb\n' > mixed";
            // Git trusts what its index says of a file that is older than the index.
            let project = Project::new(&format!("{setup}; {files}; touch -t 200101010000 *; commit"));
            project.assert_undoes(r"rm mixed; printf 'b\r\n' | tee unix dos");
        }
    });
}

#[test]
fn an_edit_that_keeps_size_and_time_is_seen() {
    isolated(|| {
        // A file dated later than any index is as doubtful as one of the same second.
        let write = |text| format!("echo {text} > a; touch -t 203701010000 a");
        let project = Project::new(&format!("{}; commit", write(0)));
        (1..4).for_each(|text| project.assert_undoes(&write(text)));
    });
}

#[test]
fn a_private_file_stays_private() {
    isolated(|| {
        let project = Project::new("echo 1 > key; chmod 600 key");
        project.assert_undoes("echo 2 > key");
        assert!(project.shell("ls -l key").starts_with("-rw-------"));
    });
}

#[test]
fn a_file_that_was_ignored_is_not_deleted() {
    isolated(|| {
        for script in ["rm .gitignore", "git add -f .env d/built/x"] {
            let project = Project::new(
                "printf '.env\nbuilt/\n' > .gitignore; mkdir -p d/built; echo 1 | tee .env d/built/x",
            );
            let (before, snapshot) = (project.files(), project.take());
            project.shell(script);
            assert_eq!(project.restore(&snapshot).files.spared, [".env", "d/built/x"]);
            assert_eq!(project.files(), before);
        }
    });
}

#[test]
fn a_file_that_became_ignored_is_saved_before_it_is_overwritten() {
    isolated(|| Project::new("echo 1 > .env").assert_undoes("echo .env > .gitignore; echo 2 > .env"));
}

#[test]
fn an_ignored_file_in_the_way_stays() {
    isolated(|| {
        let project = Project::new("mkdir d; echo 1 | tee a d/f");
        let snapshot = project.take();
        project.shell("printf '.env\nd\n' > .git/info/exclude; rm -r a d; mkdir a; echo 2 | tee a/.env d");
        assert_eq!(project.restore(&snapshot).files.spared, ["a", "d/f"]);
        assert_eq!(project.shell("cat a/.env d"), "2\n2\n");
    });
}

#[test]
fn a_huge_file_is_neither_saved_nor_touched() {
    isolated(|| {
        let grow = |name| format!("dd if=/dev/null of={name} bs=1 seek={}", MAX_UNTRACKED_BYTES + 1);
        let project = Project::new(&format!("echo 1 > grows; {}", grow("shrinks")));
        let snapshot = project.take();
        project.shell(&format!("echo 2 > shrinks; {}; {}", grow("grows"), grow("new")));
        let repository = project.repository();
        assert_eq!(repository.changes(&snapshot.tree, &repository.capture().unwrap()).unwrap(), []);
        let restored = project.restore(&snapshot);
        assert_eq!((restored.saved, restored.files.spared), (None, vec!["grows".into(), "shrinks".into()]));
        assert_eq!(project.shell("find * -size +9"), "grows\nnew\n");
    });
}

#[test]
fn what_could_not_be_read_is_not_touched() {
    unprivileged(|| {
        let project = Project::new(
            "mkdir d; echo 1 | tee a later d/tracked; commit; echo 1 | tee b d/new; chmod 0 b d",
        );
        let snapshot = project.take();
        project.shell("echo 2 | tee a later; chmod 700 b d; chmod 0 later");
        let files = project.restore(&snapshot).files;
        assert_eq!((files.written, files.deleted), (vec!["a".into()], vec![]));
        assert_eq!(project.shell("chmod 600 later; cat a b d/* later"), "1\n1\n1\n1\n2\n");
    });
}

#[test]
fn an_undo_that_fails_names_the_snapshot_that_it_saved() {
    unprivileged(|| {
        let project = Project::new("mkdir d; echo 1 > d/a");
        let snapshot = project.take();
        project.shell("echo 2 > d/new; chmod 500 d");
        let error = project.repository().restore(&agent(), &snapshot).unwrap_err();
        project.shell("chmod 700 d");
        assert!(matches!(error, SnapshotError::Unfinished { saved: 2, .. }), "{error}");
    });
}
