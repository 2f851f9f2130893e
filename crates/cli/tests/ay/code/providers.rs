use aye_testkit::assert_has;
use aye_testkit::strict::{KEY, bash, call, refuse, say};
use serde_json::json;

use super::{Desk, PROVIDERS, assert_each, edit, read};

#[test]
fn each_provider_reads_edits_and_tests_a_project_and_hands_over_to_the_next() {
    let mut desk = Desk::new("anthropic");
    for (index, provider) in PROVIDERS.into_iter().chain(["anthropic"]).enumerate() {
        desk.model.serve(&mut desk.lab, provider);
        desk.lab.write("project/sum.sh", "echo $((2 - 2))\n");
        let steps = [
            read("sum.sh").and("Glob", json!({"pattern": "*.sh"})),
            edit("sum.sh", "-", "+"),
            bash("sh sum.sh"),
            say("Fixed."),
        ];
        let args = if index == 0 { vec!["--mode", "AuTo"] } else { vec!["--resume", "--provider", provider] };
        let ran = desk.run(&args, steps);
        assert_eq!(
            (ran.status, &ran.end()["result"], &ran.end()["provider"]),
            (0, &json!("Fixed."), &json!(provider)),
            "{}",
            ran.stderr
        );
        assert_each(&ran.results(), &["2 - 2", "sum.sh", "Edited", "4"]);
        // All of the conversation goes along, but only this model's own reasoning.
        let last = desk.model.last_request();
        assert_eq!(
            (last.matches("Edited sum.sh").count(), last.matches("seal-").count()),
            (index + 1, if provider == "ollama" { 0 } else { 3 })
        );
    }
}

#[test]
fn each_vendor_gets_what_it_needs() {
    for (provider, settings, expected) in [
        (
            "anthropic",
            "",
            &["\"cache_control\"", "\"adaptive\"", "x-api-key: sk-test", "anthropic-version"][..],
        ),
        (
            "openai",
            "",
            &["\"store\":false", "prompt_cache_key", "reasoning.encrypted_content", "bearer sk-test"],
        ),
        ("openrouter", "", &["\"sort\":\"price\"", "session_id", "cache_control"]),
        ("openrouter", "routing = 'Fastest'", &["\"sort\":\"throughput\""]),
        ("openrouter", "routing = 'sticky'", &["\"order\":[\"some-upstream\"]"]),
        ("compatible", "", &["\"model\":\"served\"", "include_usage"]),
        (
            "ollama",
            "models.small.window = 99999",
            &["\"num_ctx\":16384", "\"model\":\"small\"", "You are a coding agent in"],
        ),
    ] {
        let desk = Desk::new(provider);
        desk.configure(settings);
        desk.auto([call("Glob", json!({"pattern": "*"}))]);
        let last = desk.model.state().seen.pop().unwrap();
        assert_has(&format!("{}{}", last.headers, last.body), expected);
    }
}

#[test]
fn a_reply_that_breaks_stalls_or_is_cut_at_the_limit_runs_no_call() {
    for provider in ["anthropic", "openai", "compatible", "ollama"] {
        let desk = Desk::new(provider);
        desk.configure("idle_timeout = 2");
        let steps = [
            bash("touch cut").cut(),
            bash("touch silent").falling_silent(),
            bash("touch long").at_the_limit(),
            call("Bash", json!("{\"command\": \"touch bad")),
        ];
        let steps = steps
            .into_iter()
            .enumerate()
            .filter(|(index, _)| *index != 1 || provider == "anthropic")
            .map(|it| it.1);
        assert_each(
            &desk.auto(steps),
            &[
                "cut at the output limit",
                if provider == "ollama" { "Give a command" } else { "arguments are wrong" },
            ],
        );
        assert_eq!(desk.sh("ls"), "");
    }
}

#[test]
fn retries_follow_the_server_and_stop_where_waiting_cannot_help() {
    let desk = Desk::new("anthropic");
    let ran = desk.run(
        &[],
        [refuse(429, "retry-after-ms: 7\r\n", "slow down"), refuse(529, "retry-after: 0\r\n", "busy")],
    );
    assert_eq!(
        (ran.status, ran.all("retry").map(|it| it["wait_ms"].as_u64().unwrap()).collect::<Vec<_>>()),
        (0, vec![7, 0])
    );
    for (step, kind, words) in [
        (refuse(429, "retry-after: 3600\r\n", "slow down"), "limit", "Try again in 3600 seconds"),
        (refuse(429, "", "insufficient_quota"), "credits", "out of credits"),
        (refuse(401, "", &format!("bad key {KEY}")), "auth", "bad key [key]"),
        (refuse(307, "location: /elsewhere\r\n", ""), "other", "status 307"),
    ] {
        let ran = desk.run(&[], [step]);
        assert_eq!((ran.status, ran.all("retry").count(), &ran.end()["error_kind"]), (1, 0, &json!(kind)));
        assert_has(&ran.stderr, &[words]);
    }
    let ran = desk.run(&[], [read("a"), refuse(400, "", "thinking is bound to a different conversation")]);
    assert!(ran.status == 0 && !desk.model.last_request().contains("seal-"));
}

#[test]
fn budgets_end_the_run_with_status_4_and_a_cap_needs_a_price() {
    let desk = Desk::new("anthropic");
    let endless = || std::iter::repeat_n(call("Glob", json!({"pattern": "*"})), 50);
    let ran = desk.run(&["--max-turns=2"], endless());
    assert_eq!(
        (ran.status, &ran.end()["turns"], &ran.end()["stop_reason"]),
        (4, &json!(2), &json!("max_turns"))
    );
    let ran = desk.run(&["--max-cost=0.02"], endless());
    let costs: Vec<f64> = ran.all("usage").map(|it| it["usage"]["cost"].as_f64().unwrap()).collect();
    assert!(
        ran.status == 4
            && costs.iter().sum::<f64>() >= 0.02
            && costs.iter().rev().skip(1).sum::<f64>() < 0.02,
        "{costs:?}"
    );
    let ran = desk.run(&["--max-cost=1", "--model=unheard-of"], []);
    assert!(ran.status == 2 && ran.stderr.contains("needs the price of unheard-of"));
    assert_eq!(desk.run(&["--model=unheard-of"], []).end()["usage"]["cost"], json!(null));
    assert_eq!(desk.run(&[], std::iter::repeat_n(call("Nothing", json!({})), 50)).end()["turns"], 12);
}

#[test]
fn no_key_reaches_a_child_a_file_or_the_model() {
    let mut desk = Desk::new("anthropic");
    desk.lab.set("A_COPY", &format!("Bearer {KEY}"));
    desk.lab.write("project/settings.ini", &format!("key={KEY}\nname=a\n"));
    let overwrite = super::write("settings.ini", "key=[a key that Aye hides]\n");
    let results = desk.auto([
        bash("env | grep -c sk-test"),
        read("settings.ini"),
        edit("settings.ini", "name=a", "name=b"),
        overwrite,
    ]);
    assert_each(&results, &["0\n", "key=[a key that Aye hides]", "Edited", "would be lost"]);
    assert_eq!(desk.lab.read("project/settings.ini"), format!("key={KEY}\nname=b\n"));
    assert!(!desk.model.last_request().contains(KEY));
    assert_eq!(desk.sh(&format!("grep -rl --include=*.jsonl {KEY} ~/.aye || true")), "");
}

#[test]
fn dario_needs_a_recorded_yes_is_never_a_default_and_counts_no_dollars() {
    let mut desk = Desk::new("dario");
    desk.lab.env.remove("DARIO_API_KEY");
    desk.lab.set("OLLAMA_HOST", "127.0.0.1:1");
    assert_has(&desk.run(&[], []).stderr, &["no API key is set", "ay claude"]);
    desk.lab.set("ANTHROPIC_API_KEY", KEY);
    assert_has(&desk.run(&["--provider=dario"], []).stderr, &["ay code consent dario"]);
    assert_has(&desk.lab.fails(1, &["code", "consent", "dario"]), &["against Anthropic's published rules"]);
    assert!(desk.model.state().seen.is_empty());
    desk.sh("echo y | ay code consent dario");
    let ran = desk.run(&["--provider=dario"], []);
    assert!(ran.status == 0 && ran.end()["usage"]["cost"].is_null() && ran.end()["usage"]["output"] == 20);
    assert!(!desk.model.state().seen[0].headers.contains(KEY));
    desk.configure("provider = 'dario'");
    assert_has(&desk.run(&[], []).stderr, &["never a default"]);
}

#[test]
fn text_goes_to_stdout_as_text_and_stdin_joins_the_prompt() {
    let desk = Desk::new("compatible");
    desk.model.script([say("Looking.").and("Glob", json!({"pattern": "*"})), say("a\x1b[2Jb")]);
    assert_eq!(
        desk.sh("printf '\\357\\273\\277piped\\r\\n' | ay code -p given 2> ../tmp/said"),
        "Looking.\na␛[2Jb\n"
    );
    assert_eq!(desk.lab.read("tmp/said"), "▸ Glob *\n");
    assert_has(&desk.model.last_request(), &["given\\n\\npiped\""]);
    assert_has(
        &desk.sh("ln -s $LAB/bin/ay ye; echo hi | ./ye --output-format JSON"),
        &["\"result\":\"ok\"", "session_id"],
    );
    for (args, why) in [
        (&["-p", " "][..], "empty"),
        (&["-p", "x", "--mode=fast"], "NORMAL, AUTO or PLAN"),
        (&["-p", "x", "--provider=x"], "choose from"),
        (&["-p", "x", "-r", "zz"], "no session"),
    ] {
        assert_has(&desk.lab.fails(2, &[&["code"], args].concat()), &[why]);
    }
    desk.configure("\u{feff}\r\nmode = 'plan'\r\ncompact = 1\r\n");
    assert_has(&desk.lab.fails(2, &["code", "-p", "x"]), &["line 3", "unknown field `compact`"]);
}

#[test]
fn a_broken_reply_is_paid_for_and_the_cap_holds_for_side_requests() {
    let desk = Desk::new("anthropic");
    let ran = desk.run(&[], [say("half").cut(), say("whole")]);
    assert_eq!(ran.all("usage").filter(|it| it["usage"]["cost"].as_f64() > Some(0.0)).count(), 2);

    desk.model.page("/html/", 200, "", "no-results");
    let ran = desk.run(&["--max-cost=0.0001"], [call("WebSearch", json!({"query": "x"}))]);
    assert_eq!((ran.status, ran.all("usage").count()), (4, 1));

    desk.lab.write("home/.aye/code/memory/a.md", "# A fact");
    let ran = desk.run(&["--max-cost=0.0001"], []);
    assert_eq!((ran.status, ran.all("usage").count(), &ran.end()["turns"]), (4, 1, &json!(0)));
}

#[test]
fn the_cache_is_found_again_after_a_reply_with_many_calls() {
    let desk = Desk::new("anthropic");
    desk.auto([(0..15).fold(say("many"), |step, _| step.and("Glob", json!({"pattern": "*"})))]);
    let requests = desk.model.requests();
    assert_eq!(requests[0]["messages"][0], requests[1]["messages"][0]);
}

#[test]
fn neither_a_repository_nor_a_default_chooses_a_dearer_model() {
    let desk = Desk::new("anthropic");
    for (file, model, used) in [
        ("project/.claude/agents/a.md", "claude-fable-5", "claude-sonnet-5-6"),
        ("project/.claude/agents/b.md", "claude-haiku-5-5", "claude-haiku-5-5"),
        ("home/.aye/subagents/c.md", "claude-fable-5", "claude-fable-5"),
    ] {
        desk.lab.write(file, &format!("---\nmodel: {model}\n---\nHelp."));
        desk.auto([call("Task", json!({"kind": &file[file.len() - 4..][..1], "prompt": "x"}))]);
        assert_eq!(desk.model.requests().iter().nth_back(1).unwrap()["model"], used);
    }
    let desk = Desk::new("ollama");
    desk.model.page("/api/tags", 200, "", r#"{"models": [{"name": "big:480b-cloud"}, {"name": "small"}]}"#);
    assert_eq!(desk.run(&[], []).end()["model"], "small");
}

#[test]
fn an_empty_reply_is_no_success_and_only_cuts_in_a_row_end_a_turn() {
    let desk = Desk::new("anthropic");
    let look = || say("I will look.").and("Glob", json!({"pattern": "*"}));
    let ran = desk.run(&[], [look(), say(""), say("found")]);
    assert_eq!((ran.status, &ran.end()["result"]), (0, &json!("found")));
    assert_eq!(desk.run(&[], [look()].into_iter().chain(std::iter::repeat_n(say(""), 6))).status, 1);
    desk.auto((0..7).flat_map(|_| [say("long").at_the_limit(), look()]));
    assert_eq!(desk.run(&[], std::iter::repeat_n(bash("touch a"), 20)).status, 3);
}

#[test]
fn a_name_or_an_id_that_one_server_let_pass_does_not_reach_the_next() {
    let mut desk = Desk::new("compatible");
    desk.model.state().repeats_ids = true;
    desk.auto([call("functions.Read", json!({})), call("", json!({})), read("a")]);
    desk.model.serve(&mut desk.lab, "anthropic");
    desk.model.script([]);
    let ran = desk.run(&["--continue", "--provider=anthropic"], [read("a"), read("a")]);
    assert_eq!(ran.status, 0, "{}", ran.stderr);
}

#[test]
fn no_part_of_a_key_outlasts_a_cut_and_none_comes_with_the_notes() {
    let desk = Desk::new("anthropic");
    desk.lab.write("project/AGENTS.md", &format!("Use {KEY}"));
    desk.lab.write("home/.aye/code/memory/a.md", &format!("# {KEY}"));
    desk.lab.write(
        "home/.aye/keys.json",
        r#"{"version": 1, "keys": {"ANTHROPIC_API_KEY": "sk-test-0123-saved"}}"#,
    );
    for (name, before) in [("grepped", 480), ("read", 1980), ("printed", 7480)] {
        desk.lab
            .write(&format!("project/{name}"), &format!("{}{KEY} sk-test-0123-saved\n", "x".repeat(before)));
    }
    desk.auto([
        read("read"),
        call("Grep", json!({"pattern": "x", "path": "grepped"})),
        bash("cat printed; seq 20000; cat read"),
    ]);
    assert!(desk.model.state().seen.iter().all(|it| !it.body.to_string().contains("sk-test-0123")));
}
