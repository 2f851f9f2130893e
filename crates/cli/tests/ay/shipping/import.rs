use std::os::unix::fs::PermissionsExt;

use aye_testkit::{Lab, assert_has};
use serde_json::json;

use crate::AY;

fn fingerprint(lab: &Lab, folders: &str) -> String {
    let mut shell = lab.command("sh");
    shell.args(["-c", &format!("find {folders} -type f -exec cksum {{}} + | sort")]);
    lab.run(shell).1
}

#[test]
fn settings_skills_and_memory_come_over_once_and_overwrite_nothing() {
    let lab = Lab::new(AY);
    let hook =
        |matcher| json!({"matcher": matcher, "hooks": [{"type": "command", "command": "fmt", "timeout": 5}]});
    let ye = json!({
        "defaultModel": {"provider": "anthropic", "model": "big"},
        "providers": {"anthropic": {"baseUrl": "https://api.anthropic.com", "apiKeyEnv": "ANTHROPIC_API_KEY", "apiKey": "sk-secret-0123456789"}},
        "compact": {"threshold": 0.01},
        "maxTurns": {"master": 100.0, "subagent": 3},
        "permissions": {"rules": [{"effect": "deny", "tool": "Bash", "pattern": "Bash(rm:*)"}, {"effect": "allow", "tool": "Bash"}]},
        "hooks": {"PostToolUse": [hook("Edit"), hook("(?<=no)")]},
    });
    for (path, text) in [
        (".ye/config.json", ye.to_string().as_str()),
        (".ye/skills/greet/SKILL.md", "---\ndescription: Greets\n---\nHello"),
        (".ye/skills/mine/SKILL.md", "theirs"),
        (".ye/projects/0123456789ab/memory/fact.md", "# A fact"),
        (
            ".agentcruise/config.json",
            "\u{feff}{\r\n\"theme\": \"Paper\", \"bgWait\": 90, \"server\": {\"url\": \"ws://x\"}}",
        ),
        (
            ".agent-yes.config.yaml",
            "clis:\r\n  codex:\r\n    defaultArgs: [--depth, 5]\r\n    env: {A: b, EMPTY: }\r\n    ready: [x]\r\n",
        ),
        (".aye/config.toml", "# mine\ntheme = 'sky'\n"),
        (".aye/skills/mine/SKILL.md", "ours"),
    ] {
        lab.write(&format!("home/{path}"), text);
    }
    let before = ["~/.ye ~/.agent*", "~/.aye"].map(|it| fingerprint(&lab, it));
    assert_has(&lab.ok(&["import", "--dry-run"]), &["would add  skills/greet"]);
    assert_eq!(fingerprint(&lab, "~/.aye"), before[1]);

    let said = lab.ok(&["import"]);
    assert_has(
        &said,
        &[
            "theme: Aye has its own",
            "compact_at: Aye does not take",
            "Ye's rule Bash:",
            "codex.ready",
            "maxTurns.subagent",
            "AgentCruise's server",
        ],
    );
    let config = lab.ok(&["config"]);
    assert_has(
        &config,
        &[
            "\"sky\"",
            "\"1m 30s\"",
            "deny = [\"Bash(rm:*)\"]",
            "allow = []",
            "model = \"big\"",
            "max_turns = 100 ",
            "keys.json",
            "hook.1.matcher = \"Edit\"",
        ],
    );
    assert!(!config.contains("hook.2") && !said.contains("secret"));
    assert_has(&lab.read("home/.aye/profiles/codex.toml"), &["codex --depth 5", "A = \"b\""]);
    assert!(!lab.read("home/.aye/profiles/codex.toml").contains("EMPTY"));
    assert_has(&lab.ok(&["code", "skill", "ls"]), &["Greets"]);
    assert_eq!(
        ["skills/mine/SKILL.md", "code/projects/0123456789ab/memory/fact.md"]
            .map(|it| lab.read(&format!("home/.aye/{it}"))),
        ["ours", "# A fact"]
    );

    lab.ok(&["code", "skill", "rm", "greet"]);
    let after = fingerprint(&lab, "~/.aye");
    assert!(!lab.ok(&["import"]).contains("added"));
    assert_eq!(
        [fingerprint(&lab, "~/.ye ~/.agent*"), fingerprint(&lab, "~/.aye")],
        [before[0].clone(), after]
    );
}

#[test]
fn tasks_keep_their_states_and_links_beside_a_damaged_file() {
    let lab = Lab::new(AY);
    let task = |id: &str, kind: &str, state: &str, waits: &[&str]| json!({"_id": id, "kind": kind, "state": state, "summary": format!("old {id}"), "tags": ["a"], "blockedBy": waits, "createdAt": "2026-01-01T00:00:00.000Z"});
    let lines = [
        task("T1", "code", "doing", &["T2"]),
        task("T2", "doc", "drafting", &[]),
        task("T3", "code", "doing", &[]),
        json!({"_id": "T2", "state": "done", "owner": "lane"}),
        json!({"_id": "T1", "state": "merged", "block": {"type": "blocked-by-human", "who": "me", "question": "Which?"}}),
        json!({"_id": "T3", "$$deleted": true}),
        task("T4", "code", "doing", &[]),
        json!({"_id": "T4", "summary": " "}),
    ];
    lab.write(
        "project/.agent-yes/todos.jsonl",
        &(lines.map(|it| format!("{it}\r\n\r\n")).concat() + "{\"_id\": \"T"),
    );
    lab.write("home/.agentcruise/config.json", "{broken");
    lab.ok(&["todo", "new", "ours"]);
    for _ in 0..2 {
        let (status, stdout, stderr) = lab.call(&["import"]);
        assert!(
            status == 1 && stdout.contains("line 17") && stderr.contains("config.json does not parse"),
            "{stdout}{stderr}"
        );
        let all = lab.json(&["todo", "ls"]);
        let shown = all
            .as_array()
            .unwrap()
            .iter()
            .map(|it| json!([it["summary"], it["state"], it["blockedBy"], it["block"]["question"]]));
        assert_eq!(
            shown.collect::<Vec<_>>(),
            [
                json!(["ours", "doing", [], null]),
                json!(["old T1", "merged", ["T3"], "Which?"]),
                json!(["old T2", "done", [], null])
            ]
        );
    }
}

#[test]
fn a_key_never_meets_an_address_that_it_was_not_given_for() {
    let gateway = json!({"baseUrl": "http://127.0.0.1:1/v1", "apiKey": "of-the-gateway"});
    for (theirs, variable, comes_over) in [
        (&gateway, ("OPENAI_API_KEY", "of-the-vendor"), false),
        (&json!({"apiKey": "of-the-vendor"}), ("OPENAI_BASE_URL", "http://127.0.0.1:2/v1"), false),
        (&gateway, ("OPENAI_API_KEY", "of-the-gateway"), true),
        (&gateway, ("OPENAI_BASE_URL", "http://127.0.0.1:1/v1/"), true),
    ] {
        let mut lab = Lab::new(AY);
        lab.set(variable.0, variable.1);
        lab.write("home/.ye/config.json", &json!({"providers": {"openai": theirs}}).to_string());
        let said = lab.ok(&["import"]);
        assert_eq!(
            [said.contains("added"), !said.contains("another address or key")],
            [comes_over; 2],
            "{said}"
        );
    }
}

#[test]
fn a_fault_in_one_file_is_named_and_holds_back_no_other() {
    let mut lab = Lab::new(AY);
    for skill in ["a", "b"] {
        lab.write(&format!("home/.ye/skills/{skill}/SKILL.md"), "text");
    }
    lab.write("home/.ye/config.json", r#"{"maxTurns": {"master": 9}}"#);
    lab.write("home/.aye/code.toml", "retires = 1");
    std::fs::set_permissions(lab.path("home/.ye/skills/a/SKILL.md"), PermissionsExt::from_mode(0o0)).unwrap();
    lab.drop_root();
    let (status, stdout, stderr) = lab.call(&["import"]);
    assert_eq!((status, stdout.trim()), (1, "added     skills/b"), "{stderr}");
    assert_has(&stderr, &["code.toml is wrong", "cannot copy"]);
}
