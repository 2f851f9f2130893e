//! Numbering, comparing and pruning.

use std::thread;

use aye_store::snapshot::{Change, MAX_AGE};
use jiff::Timestamp;

use crate::project::{Project, agent, isolated};

#[test]
fn a_snapshot_reads_back_with_its_label_and_head() {
    isolated(|| {
        let project = Project::new("commit");
        let repository = project.repository();
        let taken = [project.take(), repository.take(&agent(), "two\n\nlines \0 \"é\"").unwrap()];
        assert_eq!(repository.list(&agent()).unwrap(), taken);
        assert_eq!(taken[1].head.as_deref(), Some(project.shell("git rev-parse HEAD").trim()));
    });
}

#[test]
fn snapshots_taken_at_once_get_a_number_each() {
    isolated(|| {
        let project = Project::new("echo 1 > a");
        thread::scope(|scope| (0..6).for_each(|_| drop(scope.spawn(|| project.take()))));
        let snapshots = project.repository().list(&agent()).unwrap();
        assert_eq!(snapshots.len(), 6);
        assert!(snapshots.iter().all(|it| it.tree == snapshots[0].tree));
    });
}

#[test]
fn changes_count_lines() {
    isolated(|| {
        let project = Project::new(r"printf '1\n2\n' > a");
        let before = project.take().tree;
        project.shell(r"printf '1\n3\n4\n' > a; printf '\0' > b");
        let change = |path: &str, added, removed| Change { path: path.into(), added, removed };
        assert_eq!(
            project.repository().changes(&before, &project.take().tree).unwrap(),
            [change("a", Some(2), Some(1)), change("b", None, None)]
        );
    });
}

#[test]
fn pruning_takes_old_snapshots_and_no_other_ref() {
    isolated(|| {
        let project = Project::new("commit; git update-ref refs/aye/other/agent001/1 HEAD");
        project.take();
        assert_eq!(project.repository().prune(Timestamp::now()).unwrap(), 0);
        assert_eq!(project.repository().prune(Timestamp::now() + MAX_AGE * 2).unwrap(), 1);
        assert_eq!(
            project.shell("git for-each-ref --format='%(refname)' refs/aye"),
            "refs/aye/other/agent001/1\n"
        );
    });
}
