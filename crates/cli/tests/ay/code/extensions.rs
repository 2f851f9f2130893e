use aye_testkit::assert_has;
use aye_testkit::strict::{KEY, bash, call, say};
use serde_json::json;

use super::{Desk, assert_each, write};

#[test]
fn hooks_are_awaited_can_block_and_their_failures_are_told() {
    let desk = Desk::new("anthropic");
    desk.configure(
        r#"hook = [
  { event = "UserPromptSubmit", command = "grep -q forbidden && exit 2; echo from-the-hook" },
  { event = "PreToolUse", matcher = "Bash|Edit", command = "! grep -q blocked || { echo not that >&2; exit 2; }" },
  { event = "PreToolUse", matcher = "Glob", command = "sleep 600", timeout = 0.2 },
  { event = "PostToolUse", matcher = "Write", command = 'echo formatted > "$YE_FILE_PATHS"; exit 7' },
  { event = "Stop", command = "[ -e tested ] || { touch tested; echo run the tests >&2; exit 2; }" },
]"#,
    );
    let steps = [
        bash("touch blocked"),
        call("Glob", json!({"pattern": "*"})),
        write("a", "x").and("Bash", json!({"command": "cat a"})),
        say("early"),
        say("late"),
    ];
    let ran = desk.run(&["-y"], steps);
    assert_each(&ran.results(), &["A hook refused this: not that", "did not end", "Wrote", "formatted"]);
    assert_eq!((ran.status, &ran.end()["result"]), (0, &json!("late")));
    assert_has(
        &format!("{}{}", ran.notes(), desk.model.last_request()),
        &["ended with status 7", "from-the-hook", "run the tests"],
    );
    assert_has(&desk.lab.fails(1, &["code", "-p", "forbidden"]), &["a hook refused the prompt"]);
}

#[test]
fn a_repositorys_hooks_and_servers_run_only_once_it_is_trusted_and_until_they_change() {
    let desk = Desk::new("anthropic");
    let hook = |file: &str| {
        desk.lab.write(
            "project/.ye/code.toml",
            &format!("[[hook]]\nevent = 'SessionStart'\ncommand = 'touch {file}'"),
        )
    };
    hook("hooked");
    let server = json!({"command": "sh", "args": ["-c", "env > served; exec ay mcp"]});
    let off = json!({"command": "touch", "args": ["off"], "disabled": true});
    desk.lab.write(
        "project/.mcp.json",
        &format!(
            "\u{feff}{}",
            json!({"mcpServers": {"off": off, "team": server, "gone": {"command": "no-such-program"}}})
        ),
    );
    assert_has(&desk.run(&["-y"], []).stderr, &["do not run", "ay code trust"]);
    assert_eq!(desk.sh("ls"), "");

    assert_has(&desk.lab.fails(1, &["code", "trust"]), &["nothing was recorded"]);
    assert_has(&desk.sh("echo y | ay code trust"), &["touch hooked", "exec ay mcp"]);
    let ran = desk.run(&["-y"], [call("mcp__team__todo_new", json!({"summary": "by the agent"}))]);
    assert_has(
        &format!("{}{}", ran.notes(), desk.lab.ok(&["todo", "ls"])),
        &["server gone is left out", "by the agent"],
    );
    assert!(desk.sh("ls") == "hooked\nserved\n" && !desk.lab.read("project/served").contains(KEY));
    assert_eq!(desk.run(&[], [call("mcp__team__todo_new", json!({"summary": "unasked"}))]).status, 3);

    hook("changed");
    desk.auto([]);
    assert_eq!(desk.sh("ls"), "hooked\nserved\n");
    aye_testkit::until("the server to end", || desk.lab.processes().is_empty().then_some(()));
}

#[test]
fn a_server_of_the_protocols_own_sdk_is_used_over_http() {
    let mut desk = Desk::new("anthropic");
    let server = desk.lab.start(super::node(&desk.lab, "mcp-server.js"));
    let url = aye_testkit::until("its address", || Some(server.printed()[0].split_once('\n')?.0.to_owned()));
    desk.lab.set("SERVER_TOKEN", "letmein");
    desk.configure(&format!(
        "[mcp.maths]\nurl = '{url}'\nheaders.authorization = 'Bearer ${{SERVER_TOKEN}}'"
    ));
    assert_each(
        &desk.auto([
            call("mcp__maths__add", json!({"a": 2, "b": 3})),
            call("mcp__maths__add", json!({"a": "x"})),
        ]),
        &["5", "nvalid"],
    );
}

#[test]
fn a_resumed_session_gets_the_tools_of_a_new_server() {
    let desk = Desk::new("anthropic");
    desk.auto([]);
    desk.configure("mcp.team = { command = 'ay', args = ['mcp'] }");
    assert_eq!(desk.run(&["--continue"], []).status, 0);
    assert_has(&desk.model.last_request(), &["mcp__team__todo_new"]);
}

#[test]
fn a_hook_sees_a_path_however_the_model_names_the_field() {
    let desk = Desk::new("anthropic");
    desk.configure(r#"hook = [{ event = "PreToolUse", command = 'grep -o .path.:.a. >&2; echo $YE_FILE_PATHS >&2; exit 2' }]"#);
    assert_has(&desk.auto([call("Read", json!({"file_path": "a"}))])[0], &["\"path\":\"a\"", "project/a"]);
}
