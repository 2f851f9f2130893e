use std::fs;
use std::path::Path;

use aye_proto::guard::Ruling::{self, Allow, Hold};

use crate::scene::Scene;

/// Leaves the files that `git worktree add` would.
fn link(main: &Path, worktree: &Path) {
    let record = main.join(".git/worktrees").join(worktree.file_name().unwrap());
    fs::create_dir_all(&record).unwrap();
    fs::create_dir_all(worktree).unwrap();
    fs::write(record.join("gitdir"), format!("{}/.git\n", worktree.display())).unwrap();
    fs::write(record.join("commondir"), "../..\n").unwrap();
    fs::write(worktree.join(".git"), format!("gitdir: {}\n", record.display())).unwrap();
}

fn check(scene: &Scene, cases: &[(&str, Ruling)]) {
    for (command, ruling) in cases {
        assert_eq!(scene.command(command).ruling, *ruling, "{command}");
    }
}

#[test]
fn linked_worktrees_are_part_of_the_project() {
    let mut scene = Scene::new();
    let home = scene.ground.home.clone();
    for name in ["one", "two", "stale", ".aye/worktrees/three"] {
        link(&scene.cwd, &home.join(name));
    }
    fs::write(home.join("stale/.git"), "gitdir: /elsewhere\n").unwrap();
    let cases = [
        ("rm -rf ~/two/target", Allow),
        ("cd ~/two && find . -name '*.o' -delete", Allow),
        ("rm -rf ~/two", Hold),
        ("rm -rf ~/two/*", Hold),
        ("rm ~/two/.git", Hold),
        ("git -C ~/two reset --hard", Hold),
        ("rm -rf ~/stale/target", Hold),
        ("rm -rf ~/.aye/worktrees/three/target", Hold),
    ];
    check(&scene, &cases);
    (scene.cwd, scene.ground.project) = (home.join("one"), Some(home.join("one")));
    check(&scene, &cases);
    check(&scene, &[("rm -rf ~/project/target", Hold)]);
}

#[test]
fn work_may_be_discarded_only_in_a_temporary_repository_that_is_not_the_projects() {
    let mut scene = Scene::new();
    let temporary = scene.ground.temporary[0].clone();
    fs::create_dir_all(temporary.join("clone/.git")).unwrap();
    link(&temporary.join("main"), &temporary.join("mine"));
    link(&temporary.join("main"), &temporary.join("sibling"));
    (scene.cwd, scene.ground.project) = (temporary.join("mine"), Some(temporary.join("mine")));
    let cases = [
        ("git -C ../clone reset --hard", Allow),
        ("git -C ../clone push --force", Hold),
        ("git -C ../clone --work-tree=../mine reset --hard", Hold),
        ("git reset --hard", Hold),
        ("git -C ../main reset --hard", Hold),
        ("git -C ../sibling stash clear", Hold),
    ];
    check(&scene, &cases);
}
