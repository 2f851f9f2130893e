//! `ay mcp`, `--team` and `ay skill`.

use std::io::Write;
use std::process::{Child, Stdio};

use aye_testkit::{HOLD, Lab, until};
use serde_json::{Value, json};

use crate::AY;

struct Client<'a> {
    lab: &'a Lab,
    server: Child,
    last_id: u32,
}

impl<'a> Client<'a> {
    fn of(lab: &'a Lab, program: &str) -> Self {
        let replies = std::fs::File::create(lab.path("replies")).unwrap();
        let server = lab.command(program).arg("mcp").stdin(Stdio::piped()).stdout(replies).spawn().unwrap();
        let mut client = Self { lab, server, last_id: 0 };
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
        assert_eq!(client.request("initialize", hello)["result"]["serverInfo"]["name"], "aye");
        client.write(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        client
    }

    fn write(&mut self, line: impl std::fmt::Display) {
        self.server.stdin.as_ref().unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    fn begin(&mut self, method: &str, params: Value) -> u32 {
        self.last_id += 1;
        self.write(json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}));
        self.last_id
    }

    fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.begin(method, params);
        until("a reply", || {
            let text = self.lab.read("replies");
            let lines = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
            lines.map(|line| serde_json::from_str::<Value>(line).unwrap()).find(|reply| reply["id"] == id)
        })
    }

    fn call(&mut self, name: &str, arguments: Value) -> Result<String, String> {
        let reply = self.request("tools/call", json!({"name": name, "arguments": arguments}));
        let text = reply["result"]["content"][0]["text"].as_str().unwrap().to_owned();
        if reply["result"]["isError"] == true { Err(text) } else { Ok(text) }
    }

    fn hang_up(mut self) {
        self.server.stdin.take();
        assert!(until("the server to end", || self.server.try_wait().unwrap()).success());
    }
}

#[test]
fn text_that_looks_like_a_flag_stays_text() {
    let lab = Lab::new(AY);
    let mut client = Client::of(&lab, AY);
    for (id, text) in [("T1", "--check=true"), ("T2", "--"), ("T3", "$(touch made) 検証")] {
        let made = client
            .call("todo_new", json!({"summary": text, "description": text, "tag": ["a", "b"], "kind": null}));
        assert_eq!(made.unwrap(), id);
        let task = lab.json(&["todo", "get", id]);
        assert_eq!(
            [&task["summary"], &task["description"], &task["tags"]],
            [&json!(text), &json!(text), &json!(["a", "b"])]
        );
    }
    client.call("todo_dep_add", json!({"id": "T1", "blocker": "T2"})).unwrap();
    assert!(client.call("todo_dep_add", json!({"id": "T2", "blocker": "T1"})).unwrap_err().contains("cycle"));
    client
        .call("todo_block", json!({"id": "T3", "who": "me", "question": "which?", "options": ["-", "+"]}))
        .unwrap();
    client.call("answer", json!({"id": "T3", "text": "-"})).unwrap();
    client.hang_up();
}

#[test]
fn bad_input_is_explained_and_the_server_goes_on() {
    let lab = Lab::new(AY);
    let mut client = Client::of(&lab, AY);
    client.write("not json");
    client.write(json!({"no": "method"}));
    for (tool, arguments, why) in [
        ("start", json!({"cli": "claude", "guard": "off"}), "no argument `guard`; start takes cli, name,"),
        ("start", json!({"cli": "approve"}), "approve"),
        ("send", json!({"agent": "a"}), "`text` is missing"),
        ("wait", json!({"agents": []}), "`agents` is missing"),
        ("wait", json!({"agents": "a"}), "a list of strings"),
        ("wait", json!({"agents": ["a"], "timeout": "soon"}), "soon"),
        ("tail", json!({"agent": "a", "lines": -1}), "a whole number"),
        ("ls", json!({"all": "yes"}), "true or false"),
        ("stop", json!({"agent": "--all"}), "no agent"),
        ("todo_new", json!({"summary": "a", "kind": "chore"}), "choose from code"),
        ("todo_new", json!({"summary": "a\0b"}), "NUL"),
        ("todo_new", json!({"summary": "a".repeat(3 << 20)}), "too long"),
    ] {
        let error = client.call(tool, arguments).unwrap_err();
        assert!(error.contains(why), "{tool}: {error}");
    }
    let unknown = client.request("tools/call", json!({"name": "approve"}));
    assert!(unknown["error"]["message"].as_str().unwrap().contains("choose from whoami, ls"));
    let listed = client.request("tools/list", json!({}));
    let ask = listed["result"]["tools"].as_array().unwrap().iter().find(|it| it["name"] == "ask").unwrap();
    assert_eq!(ask["inputSchema"]["required"], json!(["agent", "question"]));
    client.hang_up();
    assert_eq!(lab.ok(&["mcp"]), "");
}

#[test]
fn it_drives_an_agent_and_a_wait_that_is_given_up_leaves_no_process() {
    let lab = Lab::with_fake(AY);
    let mut client = Client::of(&lab, AY);
    client.call("start", json!({"cli": "claude", "name": "a", "prompt": "--guard=off"})).unwrap();
    let reply =
        client.call("send", json!({"agent": "a", "text": "@say{here}", "wait": true, "timeout": "90s"}));
    assert!(reply.unwrap().contains("here"));
    assert_eq!(lab.prompts()[0].trim(), "--guard=off");

    client.call("send", json!({"agent": "a", "text": format!("@run{{{HOLD}}}")})).unwrap();
    lab.await_file("project/held");
    assert!(client.call("wait", json!({"agents": ["a"], "timeout": "0"})).unwrap_err().contains("ran out"));
    let waits =
        || lab.processes().into_iter().filter(|pid| command_line(*pid).contains("--timeout=1h")).count();
    let wait = json!({"name": "wait", "arguments": {"agents": ["a"], "timeout": "1h"}});
    let id = client.begin("tools/call", wait.clone());
    client.begin("tools/call", wait);
    until("both waits", || (waits() == 2).then_some(()));
    assert!(client.call("ls", json!({})).unwrap().contains("claude"));
    client.write(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}}));
    until("one wait", || (waits() == 1).then_some(()));
    client.call("status", json!({"agent": "a"})).unwrap();
    client.hang_up();
    until("no wait", || (waits() == 0).then_some(()));
    assert_eq!(lab.listed(&[], "name"), ["a"]);
}

fn command_line(pid: u32) -> String {
    let shown =
        std::process::Command::new("ps").args(["-ww", "-o", "args=", "-p", &pid.to_string()]).output();
    String::from_utf8_lossy(&shown.unwrap().stdout).into_owned()
}

#[test]
fn the_name_of_the_binary_changes_no_tool() {
    let lab = Lab::new(AY);
    let cruise = lab.path("bin/cruise");
    assert!(lab.command("cp").arg(AY).arg(&cruise).status().unwrap().success());
    let mut client = Client::of(&lab, cruise.to_str().unwrap());
    assert_eq!(client.call("todo_new", json!({"summary": "a"})).unwrap(), "T1");
    client.hang_up();
}

#[test]
fn team_is_refused_before_a_start_where_it_cannot_work() {
    let lab = Lab::with_fake(AY);
    lab.script("pi", "touch ran");
    assert!(lab.fails(2, &["pi", "--team"]).contains("`ay skill`"));
    assert!(lab.fails(2, &["loop", "claude", "go", "--team", "--fallback", "pi"]).contains("`ay skill`"));
    assert!(lab.fails(2, &["claude", "--team", "-p", "go"]).contains("no agent to join"));
    assert!(lab.listed(&["--all"], "id").is_empty() && !lab.path("project/ran").exists());
    assert!(lab.ok(&["skill"]).starts_with("---\nname: aye\ndescription: "));
}

mod real_clis {
    use aye_testkit::model::Model;

    use super::*;
    use crate::real_clis::lab;

    fn tool(name: &str, arguments: Value) -> String {
        format!("@tool{{mcp__aye__{name} {arguments}}}")
    }

    /// What the tools gave the model, in the latest request that holds `mark`.
    fn results(model: &Model, mark: &str) -> Vec<String> {
        let request = model.requests().into_iter().rfind(|it| it.said.concat().contains(mark)).unwrap();
        let body: Value = serde_json::from_str(&request.body).unwrap();
        let items = body.get("messages").unwrap_or(&body["input"]).as_array().unwrap();
        let parts = items.iter().flat_map(|item| item["content"].as_array().into_iter().flatten());
        let of_claude = parts.filter(|part| part["type"] == "tool_result").map(|part| &part["content"]);
        of_claude.chain(items.iter().filter_map(|item| item.get("output"))).map(Value::to_string).collect()
    }

    #[track_caller]
    fn assert_results(model: &Model, mark: &str, expected: &[&str]) {
        let results = results(model, mark);
        let latest = &results[results.len().saturating_sub(expected.len())..];
        let fits =
            latest.len() == expected.len() && latest.iter().zip(expected).all(|(it, part)| it.contains(part));
        assert!(fits, "{results:#?}");
    }

    fn claude_asks_codex_and_cannot_approve_its_own_task(claude: &[&str], codex: &[&str]) {
        let (mut lab, model) = lab();
        lab.set("AYE_HOME", lab.path("home/elsewhere").to_str().unwrap());
        lab.idle("codex", "oracle", &[codex, &["--team"]].concat());
        let question = format!("Which port? {}", tool("answer", json!({"id": "T1", "text": "port 8731"})));
        let steps = ["merged", "shipped", "verifying"]
            .map(|to| tool("todo_transition", json!({"id": "T2", "state": to})));
        let script = [
            tool("ask", json!({"agent": "oracle", "question": question, "wait": true, "timeout": "90s"})),
            tool("todo_new", json!({"summary": "my own work"})),
            steps.concat(),
            tool("todo_approve", json!({"id": "T2", "gate": "verify-green", "validator": "oracle"})),
            tool("todo_approve", json!({"id": "T2", "gate": "verify-green"})),
        ];
        lab.idle(
            "claude",
            "asker",
            &[claude, &["--team", "--", &format!("Begin {}", script.concat())]].concat(),
        );
        let refusals = ["asker, which cannot act as oracle", "asker worked on T2"];
        assert_results(
            &model,
            "Begin",
            &[&["port 8731", "T2", "merged", "shipped", "verifying"][..], &refusals].concat(),
        );
        assert_eq!(lab.json(&["todo", "get", "T2"])["state"], "verifying");

        let approval = tool("todo_approve", json!({"id": "T2", "gate": "verify-green"}));
        lab.ok(&["send", "oracle", "--wait", &format!("Check it {approval}")]);
        assert!(lab.ok(&["todo", "get", "T2"]).contains("oracle"));
        assert!(lab.each("answered", "dialog").iter().all(|dialog| dialog != "permission"));
        lab.ok(&["stop", "--all"]);
        lab.assert_no_process_is_left();
    }

    #[test]
    fn claude_asks_codex_by_default() {
        claude_asks_codex_and_cannot_approve_its_own_task(&["--permission-mode", "default"], &[]);
    }

    #[test]
    fn claude_asks_codex_in_the_sandbox_with_permissions_skipped() {
        claude_asks_codex_and_cannot_approve_its_own_task(&["-y", "--sandbox"], &["-y", "--sandbox"]);
    }

    fn keeps_the_persons_servers_and_comes_back(cli: &str, own_server: &[&str]) {
        let (lab, model) = lab();
        let script =
            |mark: &str| format!("{mark} {} @tool{{mcp__own__todo_ls {{}}}}", tool("whoami", json!({})));
        lab.ok(&["todo", "new", "in this project"]);
        let mut add = lab.command(cli);
        add.args(["mcp", "add"]).args(own_server).args(["--", AY, "mcp"]);
        assert_eq!(lab.run(add).0, 0);
        lab.idle(cli, "member", &["--team", "-y", &script("First")]);
        assert!(results(&model, "First")[0].contains("member"));
        lab.ok(&["stop", "member"]);
        lab.ok(&["resume", "member"]);
        lab.ok(&["send", "member", "--wait", &format!("Again {}", tool("whoami", json!({})))]);
        assert_results(&model, "Again", &["member"]);
        // The CLI connects to the person's server in the background, and says nothing when it has.
        until("the person's server", || {
            lab.ok(&["send", "member", "--wait", &script("Both")]);
            results(&model, "Both").pop().filter(|it| it.contains("in this project"))
        });
        assert_results(&model, "Both", &["member", "in this project"]);
        let mut list = lab.command(cli);
        list.args(["mcp", "get", "aye"]);
        assert_ne!(lab.run(list).0, 0);
    }

    #[test]
    fn claude_keeps_the_persons_servers_and_comes_back() {
        keeps_the_persons_servers_and_comes_back("claude", &["--scope", "user", "own"]);
    }

    #[test]
    fn codex_keeps_the_persons_servers_and_comes_back() {
        keeps_the_persons_servers_and_comes_back("codex", &["own"]);
    }

    #[test]
    fn codex_starts_an_agent_with_its_own_variables_and_folder() {
        let (lab, model) = lab();
        lab.write("project/part/file", "");
        let script = [
            tool("start", json!({"cli": "claude", "name": "child"})),
            tool("send", json!({"agent": "child", "text": "@say{born}", "wait": true, "timeout": "90s"})),
        ];
        let id =
            lab.idle("codex", "parent", &["--team", "-C", "part", &format!("Begin {}", script.concat())]);
        assert_results(&model, "Begin", &["born"]);
        let child = lab.json(&["status", "child"]);
        assert_eq!([&child["parent"], &child["cwd"]], [&json!(id), &json!(lab.path("project/part"))]);
    }

    #[test]
    fn a_headless_loop_has_the_tools() {
        let (lab, _model) = lab();
        for cli in ["claude", "codex"] {
            let task = format!("Go {}", tool("todo_new", json!({"summary": format!("from {cli}")})));
            lab.ok(&["loop", cli, &task, "--team", "--headless", "--loops", "1"]);
            assert!(lab.ok(&["todo", "ls"]).contains(&format!("from {cli}")));
        }
    }
}
