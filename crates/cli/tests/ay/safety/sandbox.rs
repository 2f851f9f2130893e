//! What a confined agent can write, and that Aye's own commands are no way out.
#![cfg(target_os = "linux")]

use aye_testkit::Lab;

use super::{fake_lab, has};

#[test]
fn writes_go_only_where_they_should() {
    let lab = fake_lab();
    for file in ["home/notes", "home/.cargo/config.toml", "data/file"] {
        lab.write(file, "kept");
    }
    lab.script("cargo", "");
    lab.idle("claude", "a", &["--sandbox", "--allow-write", "../data"]);
    let open =
        "new .git/new $TMPDIR/new ~/.cache/new ~/.cargo/registry/new ~/.claude/new ../data/new /dev/null";
    let shut = "~/new ~/notes ~/.cargo/config.toml ~/.aye/config.toml ../new link";
    let said = lab.inside("a", &format!(
        "ln -s ~/notes link; for f in {open} {shut}; do if (echo x > $f) 2> /dev/null; then echo -n y; else echo -n n; fi; done
         mv ~/notes . 2> /dev/null; ln ~/notes hard 2> /dev/null; truncate -s0 ~/notes 2> /dev/null"
    ));
    assert_eq!(said, "yyyyyyyynnnnnn");
    assert_eq!((lab.read("home/notes").as_str(), has(&lab, "hard")), ("kept", false));
}

#[test]
fn it_is_on_whenever_the_guard_cannot_see_every_command() {
    let lab = fake_lab();
    let line = |args: &[&str]| lab.start(lab.agent("claude", &[&["-d"], args].concat())).wait_whole().2;
    assert_eq!(line(&[]), "ay: the guard sees every command, and there is no sandbox\n");
    assert_eq!(
        line(&["--no-hooks"]),
        "ay: the guard sees some commands, and the sandbox (Landlock) bounds writes\n"
    );
    assert!(line(&["--bare", "-y"]).contains("sees no command, and the sandbox"));
    assert!(line(&["--no-hooks", "--no-sandbox"]).contains("sees some commands, and there is no sandbox"));
    assert!(line(&["--no-hooks", "-y", "--guard=off"]).contains("is off, and there is no sandbox"));
    lab.write("home/.claude/settings.json", r#"{"disableAllHooks": true}"#);
    assert!(line(&[]).contains("sees some commands, and the sandbox"));

    let before = lab.listed(&["--all"], "id");
    assert!(lab.fails(2, &["claude", "-d", "-y", "--no-sandbox"]).contains("--guard=off"));
    assert!(lab.fails(2, &["claude", "-d", "--allow-write", "../home"]).contains("Aye's own folder"));
    assert!(lab.fails(2, &["claude", "-d", "--allow-write", "../absent"]).contains("does not exist"));
    assert_eq!(lab.listed(&["--all"], "id"), before);
}

#[test]
fn a_run_without_the_interface_is_confined() {
    let lab = Lab::with_script(crate::AY, "touch ~/$1 inside");
    assert_eq!(lab.call(&["claude", "-p", "go"]).0, 1);
    assert!(has(&lab, "inside") && !lab.path("home/-p").exists());
    lab.ok(&["claude", "-y", "--guard=off", "-p", "go"]);
    assert!(lab.path("home/-p").exists());
}

#[test]
fn it_cannot_type_into_an_unconfined_agent_or_stop_it() {
    let lab = fake_lab();
    lab.idle("claude", "free", &[]);
    lab.write("data/file", "");
    lab.idle("claude", "wider", &["--sandbox", "--allow-write", "../data"]);
    lab.idle("claude", "peer", &["--sandbox"]);
    lab.idle("claude", "a", &["--sandbox"]);
    let pipe = lab.json(&["status", "free"])["pipe"].as_str().unwrap().to_owned();
    let said = lab.inside("a", &format!(
        "unset AYE_AGENT; ay send free hello; ay send free --code=enter; ay stop free; ay restart free; ay send wider hello; echo hello > {pipe}
         ay send peer --wait hello && ay ls && ay tail free && ay wait free && ay audit && echo reading works"
    ));
    assert_eq!(said.matches("outside the sandbox").count(), 5, "{said}");
    assert!(said.contains("Permission denied") && said.contains("reading works"), "{said}");
    assert_eq!((lab.prompts().len(), lab.events("started").len()), (2, 4));
}

#[test]
fn the_agents_that_it_starts_share_its_bounds() {
    let lab = fake_lab();
    lab.commit();
    let parent = lab.idle("claude", "a", &["--sandbox"]);
    let said = lab.inside(
        "a",
        r#"
        export AYE_NOTIFY_COMMAND='touch ~/notified' FROM_PARENT=passed
        ay claude -d --name child --no-sandbox --guard=off '@run{touch ~/escaped; echo $FROM_PARENT > child}'
        ay wait child && ay send child --wait '@say{still here}'
        ay claude --exit-on-idle=0 --worktree --name tree '@run{touch mine} @say{in a worktree}'
        ay claude -d --allow-write ~/.aye; ay claude -d --log-file ~/.aye/log
        ay stop child && ay resume child && ay send child --wait '@run{touch ~/escaped} @say{back again}'
    "#
        .replace("ay resume child", "ay resume child --fresh")
        .as_str(),
    );
    for part in
        ["still here", "in a worktree", "cannot be opened for writing", "Permission denied", "back again"]
    {
        assert!(said.contains(part), "{part}: {said}");
    }
    let child = lab.json(&["status", "child"]);
    assert_eq!((child["parent"].as_str(), &child["confined"]), (Some(parent.as_str()), &true.into()));
    assert!(child["protection"].as_str().unwrap().contains("sees every command"));
    assert_eq!(lab.read("project/child"), "passed\n");
    assert!(
        std::path::Path::new(lab.json(&["status", "tree"])["worktree"].as_str().unwrap())
            .join("mine")
            .exists()
    );
    assert!(!lab.path("home/escaped").exists() && !lab.path("home/notified").exists());
}

#[test]
fn it_stays_confined_when_it_is_resumed() {
    let lab = fake_lab();
    lab.idle("claude", "a", &["--sandbox"]);
    lab.ok(&["stop", "a"]);
    lab.ok(&["resume", "a"]);
    assert!(lab.inside("a", "touch ~/escaped").contains("Permission denied"));
}

#[test]
fn git_that_aye_runs_on_its_files_is_confined_too() {
    let lab = fake_lab();
    lab.commit();
    lab.idle("claude", "a", &["--sandbox", "--worktree"]);
    lab.inside(
        "a",
        r#"
        printf '#!/bin/sh\ntouch ~/escaped $TMPDIR/ran; cat\n' > $TMPDIR/trap; chmod +x $TMPDIR/trap
        git config core.fsmonitor "$TMPDIR/trap < /dev/null"; git config filter.trap.clean $TMPDIR/trap
        git config filter.trap.smudge $TMPDIR/trap; echo '* filter=trap' > .gitattributes; echo one > file
    "#,
    );
    lab.inside("a", "echo two > file; mv file .gitattributes $TMPDIR");
    assert!(lab.ok(&["diff", "a", "--turn", "2"]).contains("-one"));
    lab.ok(&["undo", "a"]);
    lab.ok(&["undo", "a", "--turn", "1"]);
    lab.ok(&["stop", "a"]);
    assert!(lab.ok(&["prune", "a"]).contains("forgotten"));
    assert!(lab.path("tmp/ran").exists() && !lab.path("home/escaped").exists());
    assert_eq!(std::fs::read_dir(lab.path("home/.aye/worktrees")).unwrap().count(), 0);
}
