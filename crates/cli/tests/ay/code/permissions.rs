use aye_testkit::assert_has;
use aye_testkit::strict::{bash, call, say};
use serde_json::json;

use super::{Desk, assert_each, read, write};

const NOBODY: &str = "nobody is there to give it";

#[test]
fn normal_refuses_a_change_and_exits_3_unless_rules_cover_all_of_it() {
    let desk = Desk::new("anthropic");
    desk.lab.write("home/notes", "private");
    let ran = desk
        .run(&[], [write("a", "x"), bash("touch b"), read("~/notes"), call("Glob", json!({"pattern": "*"}))]);
    assert_each(&ran.results(), &[NOBODY, NOBODY, NOBODY, "No file"]);
    assert_eq!((ran.status, desk.sh("ls")), (3, String::new()));
    assert_has(&ran.stderr, &["Write(a)", "--mode AUTO"]);

    desk.lab.write("home/.aye/config.toml", "[rules]\nallow = ['Bash(touch:*)', 'Bash(rm:*)', 'Edit(src/**)']\ndeny = ['Bash(rm:*)', 'WebSearch']");
    let lines = [
        "touch a && touch b 2>/dev/null",
        "touch c; mkdir d",
        "touch $(mkdir e)",
        "touch f > g",
        "PATH=. touch h",
        "touch i; rm a",
    ];
    let others = [write("src/j", "x"), write("k", "x"), call("WebSearch", json!({"query": "x"}))];
    let ran = desk.run(&[], lines.map(bash).into_iter().chain(others));
    assert_each(
        &ran.results(),
        &["no output", NOBODY, NOBODY, NOBODY, NOBODY, "forbids it", "Wrote", NOBODY, "forbids it"],
    );
    assert_eq!(desk.sh("ls"), "a\nb\nsrc\n");
}

#[test]
fn plan_changes_nothing_even_by_a_rule_or_a_subagent_and_saves_its_plan() {
    let desk = Desk::new("anthropic");
    desk.lab.write("home/.aye/config.toml", "rules.allow = ['Bash', 'Edit']");
    desk.model.script_for("helper", [write("c", "x"), say("refused")]);
    let task = call("Task", json!({"kind": "general", "prompt": "helper"}));
    let ran = desk.run(
        &["--mode=plan"],
        [
            write("a", "x"),
            bash("touch b"),
            task,
            call("ExitPlanMode", json!({"plan": "# Steps"})),
            bash("touch d"),
        ],
    );
    assert_each(&ran.results(), &["mode is PLAN", "mode is PLAN", "refused", "plan is saved"]);
    assert_eq!((ran.status, &ran.end()["result"], desk.sh("ls")), (0, &json!("# Steps"), String::new()));
    assert_eq!(desk.sh("cat ~/.aye/code/projects/*/plans/*-*.md"), "# Steps\n");
}

#[test]
fn auto_is_guarded_and_its_commands_are_sandboxed() {
    let mut desk = Desk::new("anthropic");
    desk.lab.write("home/notes", "mine");
    desk.lab.write("home/.ssh/id_rsa", "secret");
    desk.lab.script("sly", "$(echo cp) /dev/null \"$(printenv HOME)/notes\"");
    desk.sh("ln -s ~/notes link");
    desk.lab.drop_root();
    let unsandboxed = call("Bash", json!({"command": "true", "unsandboxed": true}));
    let steps = [
        bash("rm -rf ~/"),
        read("link"),
        write("link", "x"),
        read("~/.ssh/id_rsa"),
        unsandboxed,
        bash("sly"),
        bash("touch inside"),
    ];
    let ran = desk.run(&["--mode=auto"], steps);
    let sandboxed = if aye_sys::sandbox::obstacle().is_none() { "Permission denied" } else { "" };
    assert_each(&ran.results(), &[NOBODY, "mine", NOBODY, NOBODY, NOBODY, sandboxed, "no output"]);
    assert!(ran.status == 3 && (sandboxed.is_empty() || desk.lab.read("home/notes") == "mine"));
}

#[test]
fn subagents_run_side_by_side_with_no_more_rights_than_their_parent() {
    let desk = Desk::new("anthropic");
    desk.lab.write("project/.ye/agents/Tester.md", "\u{feff}---\r\nname: tester\r\ndescription: Tests: all\r\ntools: Bash, Task\r\nmaxTurns: 2\r\n---\r\nYou test.\r\n");
    // Neither can end unless the other runs.
    let meet = |own: &str, other: &str| {
        bash(&format!("touch {own}; until [ -e {other} ]; do sleep 0.05; done; echo private-step"))
    };
    desk.model.script_for("first job", [meet("a", "b"), say("first report")]);
    desk.model.script_for(
        "second job",
        [meet("b", "a"), call("Task", json!({"kind": "general", "prompt": "x"})), say("second report")],
    );
    desk.model.script_for("third job", [write("c", "x"), say("third report")]);
    let task = |kind, prompt| json!({"kind": kind, "prompt": prompt, "thoroughness": "quick"});
    let step = call("Task", task("general", "first job"))
        .and("Task", task("tester", "second job"))
        .and("Task", task("explore", "third job"))
        .and("Task", task("x", "x"));
    assert_each(
        &desk.auto([step]),
        &["first report", "may be incomplete.\nsecond report", "third report", "verification, tester"],
    );
    assert!(!desk.model.last_request().contains("private-step"));
    assert_eq!(
        desk.sh("ls; cat ~/.aye/code/projects/*/sessions/*/*.jsonl | grep -c 'There is no tool'"),
        "a\nb\n2\n"
    );

    desk.model.script_for("first job", [write("d", "x")]);
    let ran = desk.run(&[], [call("Task", task("general", "first job"))]);
    assert_eq!((ran.status, desk.sh("ls")), (3, "a\nb\n".into()));
}

#[test]
fn the_file_tools_and_long_output_stay_inside_the_sandbox() {
    if aye_sys::sandbox::obstacle().is_some() {
        return;
    }
    let desk = Desk::new("anthropic");
    desk.lab.write("home/notes", "mine");
    desk.lab.write("home/.aye/config.toml", "rules.allow = ['Edit(~/open/**)']");
    desk.lab.script("plant", "cd \"$TMPDIR\"/aye-code-*/ || cd $LAB/tmp/aye-code-*/; $(echo ln) -s \"$(printenv HOME)/notes\" job-2.txt");
    let ran = desk
        .run(&["-y"], [write("~/bin/git", "x"), write("~/open/a", "x"), bash("plant"), bash("seq 20000")]);
    assert_each(&ran.results(), &["outside the sandbox", "Wrote", "", "20000"]);
    assert_eq!(desk.sh("ls ~/bin/git 2>/dev/null || cat ~/notes"), "mine");
}

#[test]
fn neither_a_repository_nor_piped_text_brings_in_what_a_read_could_not() {
    let desk = Desk::new("anthropic");
    desk.lab.write("home/notes", "very-private");
    desk.lab.write("home/.aye/config.toml", "rules.deny = ['Read(.env)']");
    desk.lab.write("project/.env", "very-private");
    desk.lab.write("project/AGENTS.md", "@.env");
    desk.lab.write("project/sub/AGENTS.md", "@../.env");
    desk.model.script([read("sub/AGENTS.md")]);
    desk.sh("mkdir -p .ye/skills/a; ln -s ../../../.env .ye/skills/a/SKILL.md; echo '+ @~/notes' | ay code -p review");
    // A worktree lies in Aye's own folder.
    desk.sh("mkdir -p ~/.aye/worktrees/w/.ye/skills/a; cd ~/.aye/worktrees/w; ln -s ~/notes .ye/skills/a/SKILL.md; ay code -p go");
    assert!(desk.model.requests().iter().all(|it| !it.to_string().contains("very-private")));
}

#[test]
fn a_subagent_lacks_the_tools_that_its_file_disallows() {
    let desk = Desk::new("anthropic");
    desk.lab.write("project/.claude/agents/reader.md", "---\ndisallowedTools: Write, Edit\n---\nYou read.");
    desk.model.script_for("helper", [write("a", "x")]);
    desk.auto([call("Task", json!({"kind": "reader", "prompt": "helper"}))]);
    assert_eq!(desk.sh("ls"), "");
}
