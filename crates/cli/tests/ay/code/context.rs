use aye_testkit::assert_has;
use aye_testkit::strict::{bash, call, say};
use serde_json::json;

use super::{Desk, assert_each, read};

#[test]
fn notes_come_from_every_level_in_order_and_never_from_outside_the_project() {
    let desk = Desk::new("anthropic");
    for (path, text) in [
        ("home/.aye/AGENTS.md", "note-user"),
        ("home/private", "note-private"),
        ("project/agents.MD", "\u{feff}note-project\r\n@docs/more.md\r\n@~/private\r\n"),
        ("project/docs/more.md", "note-import\n@../agents.MD"),
        ("project/YE.local.md", "note-local"),
        ("project/sub/CLAUDE.md", "note-folder"),
        ("project/sub/a", "a"),
    ] {
        desk.lab.write(path, text);
    }
    desk.sh("ln -s ~/private YE.md; ln -s agents.MD CLAUDE.md");
    let ran = desk.run(&[], [read("sub/a"), read("sub/a")]);
    let last = desk.model.last_request();
    let found: Vec<&str> = last
        .split("note-")
        .skip(1)
        .map(|it| it.split(|c: char| !c.is_alphabetic()).next().unwrap())
        .collect();
    assert_eq!(found, ["user", "project", "import", "local", "folder"]);
    assert_has(&ran.notes(), &["private is left out", "YE.md is left out"]);
}

#[test]
fn a_saved_memory_is_chosen_by_a_model_in_a_later_session() {
    let desk = Desk::new("anthropic");
    let save = |title: &str| {
        call(
            "SaveMemory",
            json!({"title": title, "hook": "when testing", "content": format!("fact of {title}")}),
        )
    };
    assert_each(
        &desk.auto([save("../First"), save("Second"), save("second")]),
        &["memory/first.md", "Saved", "that title already"],
    );
    desk.model.state().aside = say("2");
    desk.auto([]);
    let last = desk.model.last_request();
    assert!(last.contains("fact of Second") && !last.contains("fact of ../First"));
}

#[test]
fn skills_load_by_the_model_or_by_name_and_can_only_take_tools_away() {
    let desk = Desk::new("anthropic");
    desk.lab.write("project/.claude/skills/ship/skill.md", "---\r\nDescription: Ships: all of it\r\nallowed-tools: [Read, \"Edit(src/*)\"]\r\n---\r\nShip $0 then $1.\r\n");
    desk.lab.write("project/.claude/skills/ship/run.sh", "");
    desk.lab.write("project/.ye/skills/broken/SKILL.md", "---\nname: [\n---\n");
    desk.lab.write("home/.aye/commands/greet.md", "Greet $ARGUMENTS.");
    desk.lab.write("project/a b.txt", "mentioned text");
    let skill = |name| call("Skill", json!({"command": name, "args": "v1 v2"}));
    let ran = desk.run(&["-y"], [skill("greet"), skill("ship"), bash("true")]);
    assert_each(&ran.results(), &["There is no skill", "Ship v1 then v2.", "does not allow Bash"]);
    assert_has(
        &format!("{}{}", ran.notes(), desk.model.last_request()),
        &["broken/SKILL.md is left out", "ship: Ships: all of it", "run.sh"],
    );
    desk.model.script([super::edit("a b.txt", "text", "file")]);
    desk.lab.ok(&["code", "-y", "-p", "/greet the world, @\"a b.txt\""]);
    assert_has(&desk.model.last_request(), &["Greet the world", "1\\tmentioned text", "Edited"]);
}

#[test]
fn skills_are_installed_from_a_repository_without_links_and_only_in_their_folder() {
    let desk = Desk::new("anthropic");
    desk.lab.write(
        "market/.claude-plugin/marketplace.json",
        r#"{"plugins": [{"name": "p", "source": "./p"}, {"name": "far", "source": {"url": "file:///x"}}]}"#,
    );
    desk.lab.write(
        "market/p/skills/one/SKILL.md",
        "---\nname: ../../Escape\ndescription: \"a\\e[2J\"\n---\nbody",
    );
    desk.lab.write("market/p/skills/two/SKILL.md", "The second");
    desk.lab.write("home/private", "secret");
    desk.sh("cd ../market; ln -s ~/private p/skills/two/link; git init -q; git add -A; git -c user.name=a -c user.email=a@example.com commit -qm a");
    let (url, folder) = (
        format!("file://{}", desk.lab.path("market").display()),
        desk.lab.path("market/p").display().to_string(),
    );
    let (status, shown, said) = desk.lab.call(&["code", "skill", "add", &url]);
    assert_eq!(status, 1);
    assert_has(
        &format!("{shown}{said}"),
        &["escape: a␛[2J", "SKILL.md", "two: The second", "\"far\" is left out", "nothing was installed"],
    );
    desk.lab.ok(&["code", "skill", "add", &url, "--skill=escape", "--yes"]);
    desk.lab.ok(&["code", "skill", "add", &folder, "--skill=two", "--project", "--yes"]);
    assert_eq!(
        desk.sh("find .ye -type f -o -type l; cd ~/.aye; find skills -type f"),
        ".ye/skills/two/SKILL.md\nskills/escape/SKILL.md\n"
    );
    assert_has(&desk.lab.fails(2, &["code", "skill", "add", &url, "--yes"]), &["installed already"]);
    assert_has(&desk.lab.ok(&["code", "skill", "ls"]), &["escape", "project", "find-skill", "new-skill"]);
    desk.lab.fails(2, &["code", "skill", "rm", ".."]);
    desk.lab.ok(&["code", "skill", "rm", "escape"]);
    assert_eq!(desk.sh("ls -A ~/.aye/skills"), "");
}
