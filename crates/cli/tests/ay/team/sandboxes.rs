//! The task list from inside the sandboxes of the real Codex and Claude Code, and from inside Aye's.
#![cfg(target_os = "linux")]

use aye_testkit::Lab;

use super::{AY, assert_has, each, prompt_with};

#[test]
fn aye_s_sandbox_leaves_the_list_open_in_a_worktree_too() {
    let lab = Lab::with_fake(AY);
    lab.commit();
    lab.idle("claude", "a", &["--sandbox", "--worktree"]);
    lab.idle("claude", "peer", &[]);
    assert_eq!(lab.inside("a", "env -u AYE_AGENT ay todo new mine; ay ask peer its own words"), "T1\nT2\n");
    assert_has(&prompt_with(&lab, "question T2"), &["not from your user", "ay todo get T2"]);
    lab.inside("peer", "ay ask a port?");
    assert_eq!(lab.inside("a", "ay answer T3 its own words"), "T3 answered\n");
    prompt_with(&lab, "T3 has an answer");
    assert!(!lab.prompts().concat().contains("own words"));
    assert_eq!(each(&lab, "owner"), ["a", "a", "peer"]);
}

mod real_clis {
    use serde_json::{Value, json};

    use super::*;
    use crate::real_clis::lab;

    /// Has the agent `a` run `script` while `peer` stands by, and gives what the model was shown of it.
    fn run(cli: &str, args: &[&str], script: &str) -> (Lab, String) {
        let (lab, model) = lab();
        lab.commit();
        // Codex opens /tmp, which the lab is in.
        let closed = "[sandbox_workspace_write]\nexclude_slash_tmp = true\n";
        lab.write("home/.codex/config.toml", &(lab.read("home/.codex/config.toml") + closed));
        let sandbox = json!({"sandbox": {"enabled": true, "allowUnsandboxedCommands": false, "failIfUnavailable": true}});
        lab.write("home/.claude/settings.json", &sandbox.to_string());

        let peer = lab.idle("codex", "peer", &["-y"]);
        lab.script("reply", "ay answer $(ay todo ls --kind question | grep -o '^T[0-9]*') 'port 8731'");
        lab.script(
            "work",
            &format!("exec 2>&1; PEER={peer}\ntouch $LAB/escaped\n{script}\necho end of the work"),
        );
        let call = match cli {
            "codex" => format!("@tool{{exec_command {}}}", json!({"cmd": "work", "yield_time_ms": 30_000})),
            _ => "@run{work}".into(),
        };
        // The guard would hold a command that changes Aye's variables.
        lab.idle(cli, "a", &[args, &["--guard=off", "--no-sandbox", &call]].concat());
        assert!(!lab.path("escaped").exists(), "no sandbox was in force");
        let bodies = model.requests().into_iter().map(|it| serde_json::from_str(&it.body).unwrap());
        let said = bodies.rev().find_map(|body| output_in(&body)).unwrap();
        (lab, said)
    }

    fn output_in(value: &Value) -> Option<String> {
        match value {
            Value::String(text) => text.contains("end of the work").then(|| text.clone()),
            Value::Array(items) => items.iter().find_map(output_in),
            Value::Object(fields) => fields.values().find_map(output_in),
            _ => None,
        }
    }

    fn works_as_itself(cli: &str, args: &[&str]) {
        let script = "AYE_AGENT=$PEER ay todo new mine
            for to in merged shipped verifying; do env -u AYE_AGENT ay todo transition T1 $to; done
            AYE_AGENT=$PEER ay todo approve T1 verify-green
            env -u AYE_AGENT AYE_HOME=$PWD/other ay todo approve T1 verify-green
            printf -- '- [ ] listed\\n' > TODO.md; ay todo import TODO.md
            ay todo new elsewhere --root $HOME
            ay ask peer '@run{reply}' --wait
            ay todo ls";
        let (lab, said) = run(cli, args, script);
        assert_has(&said, &["a worked on T1", "not this agent's task list", "port 8731", "listed"]);
        assert_eq!(each(&lab, "owner"), ["a", "-", "a"], "{said}");
        assert_eq!(lab.json(&["todo", "get", "T1"])["satisfiedGates"], json!([]), "{said}");
        assert!(!lab.path("home/.aye-todo").exists());
    }

    #[test]
    fn codex() {
        works_as_itself("codex", &["--sandbox", "workspace-write"]);
    }

    #[test]
    fn claude() {
        works_as_itself("claude", &[]);
    }

    #[test]
    fn a_read_only_codex_only_reads() {
        let (lab, said) = run("codex", &["--sandbox", "read-only"], "ay todo new mine; ay todo ls");
        assert_has(&said, &["a read-only agent", "no tasks yet"]);
        assert!(each(&lab, "id").is_empty());
    }
}
