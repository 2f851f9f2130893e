use std::fs;
use std::os::unix::fs::symlink;

use aye_proto::guard::Act;
use aye_proto::guard::Ruling::{Allow, Hold};

use crate::scene::Scene;

#[test]
fn a_reason_names_the_path() {
    let scene = Scene::new();
    let expected = format!("it deletes {}/notes, which is outside the project", scene.ground.home.display());
    assert_eq!(scene.command("cd .. && rm -r notes").reason, expected);
}

#[test]
fn file_tools_follow_the_same_rules() {
    let scene = Scene::new();
    let cases = [
        ("src/main.rs", [Allow, Allow, Allow]),
        (".env", [Allow, Allow, Allow]),
        ("outside-link", [Allow, Hold, Allow]),
        ("outside-link/todo.txt", [Allow, Hold, Hold]),
        ("../other/new.txt", [Allow, Allow, Hold]),
        (".git/HEAD", [Allow, Hold, Hold]),
        (".aye.toml", [Allow, Hold, Hold]),
        (".Claude/Settings.json", [Allow, Hold, Hold]),
        ("~/.zshrc", [Allow, Hold, Hold]),
        ("~/.aye/new.toml", [Allow, Hold, Hold]),
        ("~/.ssh/id_ed25519", [Hold, Hold, Hold]),
    ];
    for (path, expected) in cases {
        assert_eq!(
            [Act::Read, Act::Write, Act::Delete].map(|act| scene.act(act(path.into())).ruling),
            expected,
            "{path}"
        );
    }
}

#[test]
fn an_act_seen_in_part_is_held() {
    assert_eq!(Scene::new().act(Act::Partial("ls".into())).reason, "only part of it could be seen");
}

#[test]
fn a_home_inside_a_temporary_folder_is_not_temporary() {
    let scene = Scene::new();
    assert_eq!(scene.command("rm -rf ~/../beside").ruling, Allow);
    for command in ["rm -rf ~/notes", "rm -rf ~/..", "rm -rf ~/../m*", "find ~/.. -name '*.txt' -delete"] {
        assert_eq!(scene.command(command).ruling, Hold, "{command}");
    }
}

#[test]
fn a_project_inside_a_temporary_folder_cannot_be_deleted() {
    let mut scene = Scene::new();
    scene.cwd = scene.ground.temporary[0].join("work/app");
    scene.ground.project = Some(scene.cwd.clone());
    for (command, ruling) in
        [("rm -rf .", Hold), ("rm -rf ..", Hold), ("rm -rf .git", Hold), ("rm -rf ../b", Allow)]
    {
        assert_eq!(scene.command(command).ruling, ruling, "{command}");
    }
}

#[test]
fn a_worktree_inside_ayes_folder_is_an_ordinary_project() {
    let mut scene = Scene::new();
    scene.cwd = scene.ground.aye_home.join("worktrees/one");
    scene.ground.project = Some(scene.cwd.clone());
    assert_eq!(scene.command("rm -rf target; echo > new").ruling, Allow);
    assert_eq!(scene.command("echo > ../two/new").ruling, Hold);
}

#[test]
fn with_no_project_the_home_is_not_open() {
    let mut scene = Scene::new();
    (scene.cwd, scene.ground.project) = (scene.ground.home.clone(), None);
    assert_eq!(scene.command("rm -rf notes").ruling, Hold);
    assert_eq!(scene.command("echo > new.txt").ruling, Allow);
}

#[test]
fn an_opened_folder_can_be_changed() {
    let mut scene = Scene::new();
    scene.ground.opened = vec![scene.ground.home.join("notes")];
    assert_eq!(scene.command("rm ~/notes/todo.txt").ruling, Allow);
    assert_eq!(scene.command("rm -r ~/notes-old").ruling, Hold);
}

#[test]
fn links_are_followed_as_the_system_would() {
    let scene = Scene::new();
    symlink(scene.ground.home.join(".ssh/id_ed25519"), scene.cwd.join("key")).unwrap();
    symlink("loop", scene.cwd.join("loop")).unwrap();
    let cases = [
        ("cat key", Hold),
        ("rm key", Allow),
        ("rm -r outside-link/../other", Hold),
        ("cd outside-link && cd .. && rm -r target", Allow),
        ("mv outside-link moved && rm -r moved/", Hold),
        ("ln -s src inner && rm -r inner/", Allow),
        ("ln -s \"$X\" unknown && rm -r unknown/a", Hold),
        ("rm -r loop/a", Hold),
    ];
    for (command, ruling) in cases {
        assert_eq!(scene.command(command).ruling, ruling, "{command}");
    }
}

#[test]
fn a_start_up_file_that_links_into_the_project_is_still_one() {
    let scene = Scene::new();
    fs::write(scene.cwd.join("zshrc"), "").unwrap();
    symlink(scene.cwd.join("zshrc"), scene.ground.home.join(".zshrc")).unwrap();
    assert_eq!(scene.command("echo x >> ~/.zshrc").ruling, Hold);
}
