use aye_testkit::strict::{bash, call, refuse, say};
use aye_testkit::{Signal, assert_has, kill};
use serde_json::{Value, json};

use super::{Desk, assert_each, edit, read};

fn log_of(desk: &Desk) -> String {
    desk.sh("ls ~/.aye/code/projects/*/sessions/*.jsonl").trim().into()
}

#[test]
fn a_log_that_ends_at_any_line_or_inside_one_resumes_with_a_history_that_is_accepted() {
    for provider in ["anthropic", "openai", "deepseek"] {
        let desk = Desk::new(provider);
        desk.lab.write("project/a", "one");
        desk.auto([
            read("a").and("Glob", json!({"pattern": "*"})),
            edit("a", "one", "two").and("Bash", json!({"command": "echo >> ran"})),
        ]);
        let (path, whole) = (log_of(&desk), std::fs::read_to_string(log_of(&desk)).unwrap());
        // A torn line counts as none, so every other cut is made inside one.
        for (index, (end, _)) in whole.match_indices('\n').enumerate() {
            std::fs::write(&path, &whole.as_bytes()[..(end + 1 + index % 2 * 40).min(whole.len())]).unwrap();
            let ran = desk.run(&["--continue"], []);
            assert_eq!(ran.status, 0, "line {index}: {}", ran.stderr);
        }
        assert_eq!(desk.lab.read("project/ran"), "\n");
    }
}

#[test]
fn a_damaged_number_in_a_log_hides_no_later_prompt() {
    for damage in [
        json!({"number": 900, "type": "compacted", "summary": "all", "keeps_from": 9000}),
        json!({"number": u64::MAX - 1, "type": "images_refused"}),
    ] {
        let (desk, mut line) = (Desk::new("anthropic"), damage);
        desk.auto([]);
        (line["version"], line["at"]) = (json!(1), json!("2027-01-01T00:00:00Z"));
        let log = std::fs::read_to_string(log_of(&desk)).unwrap();
        std::fs::write(log_of(&desk), format!("{log}{line}\n")).unwrap();
        for prompt in ["first after it", "second after it"] {
            desk.model.script([say("done")]);
            let (_, _, stderr) = desk.lab.call(&["code", "--continue", "-p", prompt]);
            assert_has(&stderr, &["torn or damaged"]);
        }
        assert_has(&desk.model.last_request(), &["first after it", "second after it"]);
    }
}

#[test]
fn after_a_kill_the_model_learns_what_may_have_run_and_a_signal_leaves_no_process() {
    let desk = Desk::new("anthropic");
    for (signal, file) in [(Signal::KILL, "killed"), (Signal::TERM, "ended")] {
        desk.model.script([bash(&format!("echo partial; touch {file}; exec sleep 600"))
            .and("Bash", json!({"command": "touch never"}))]);
        let run = desk.lab.start(desk.lab.ay(&["code", "-p", "go", "-y"]));
        desk.lab.await_file(&format!("project/{file}"));
        assert_has(&desk.run(&["--resume"], []).stderr, &["has it open"]);
        kill(run.pid(), signal);
        assert_eq!(run.wait().0, if file == "killed" { -1 } else { 143 });
        aye_testkit::until("the command to end", || desk.lab.processes().is_empty().then_some(()));
        let id = desk.lab.json(&["code", "sessions"])[0]["id"].as_str().unwrap()[..8].to_owned();
        assert_eq!(desk.run(&["--resume", &id], []).status, 0);
        assert_has(&desk.model.last_request(), &["may have run in part", "before it started"]);
    }
    assert!(!desk.lab.path("project/never").exists());
}

fn without_markers(request: &Value) -> Vec<String> {
    let text = |it: &Value| it.to_string().replace(",\"cache_control\":{\"type\":\"ephemeral\"}", "");
    [&request["system"], &request["tools"]]
        .into_iter()
        .chain(request["messages"].as_array().unwrap())
        .map(text)
        .collect()
}

#[test]
fn five_hundred_turns_keep_a_stable_prefix_between_compactions() {
    let desk = Desk::new("anthropic");
    desk.configure("models.claude-sonnet-5-6.window = 14000");
    desk.lab.write("project/a", "0\n");
    let todos = call("TodoWrite", json!({"todos": [{"content": "count on", "status": "in_progress"}]}));
    let counting = (0..498).map(|number| edit("a", &format!("{number}\n"), &format!("{}\n", number + 1)));
    desk.auto([read("a"), todos].into_iter().chain(counting));
    assert_eq!(desk.lab.read("project/a"), "498\n");

    let requests: Vec<Vec<String>> = desk.model.requests().iter().map(without_markers).collect();
    let breaks = requests.windows(2).filter(|pair| !pair[1].starts_with(&pair[0])).count();
    let log = std::fs::read_to_string(log_of(&desk)).unwrap();
    assert_eq!((requests.len(), breaks), (501, log.matches("\"type\":\"compacted\"").count()));
    assert!((5..40).contains(&breaks) && log.matches("\"type\":\"reply\"").count() == 501, "{breaks}");
    assert_has(
        &desk.model.last_request(),
        &[
            "the summary",
            "What the user said\\ngo",
            "project/a\\n",
            "count on",
            "mode is AUTO",
            "The working folder",
        ],
    );
}

#[test]
fn an_overflow_compacts_once_and_a_failed_summary_keeps_the_history() {
    let desk = Desk::new("openai");
    let (overflow, long) = (|| refuse(400, "", "This exceeds the context window"), || bash("seq 3000"));
    assert_each(&desk.auto([long(), long(), overflow(), say("went on")]), &["3000", "3000"]);
    assert_has(&desk.model.last_request(), &["the summary"]);
    let ran = desk.run(&["-y"], [long(), overflow(), overflow()]);
    assert_eq!((ran.status, &ran.end()["error_kind"]), (1, &json!("context")));

    desk.configure("compact_at = 10\nmodels.'gpt-6.2-sol'.window = 40000");
    desk.model.state().aside = say("half a summ").at_the_limit();
    let ran = desk.run(&["-y"], std::iter::repeat_with(long).take(9));
    assert!(
        ran.status == 0 && ran.notes().matches("whole conversation is kept").count() == 3,
        "{}",
        ran.notes()
    );
    assert_eq!(desk.model.last_request().matches("seq 3000").count(), 9);
}

#[test]
fn neither_a_refused_image_nor_a_prompt_that_is_too_long_spoils_a_session() {
    let desk = Desk::new("anthropic");
    let image = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/dashboard.png");
    std::fs::copy(image, desk.lab.path("project/a.png")).unwrap();
    let bad_image = || refuse(400, "", "Could not process image");
    desk.auto([read("a.png"), bad_image(), say("went on")]);
    assert_eq!(desk.run(&["--continue"], []).status, 0);
    assert!(!desk.model.last_request().contains("image/png"));
    assert_eq!(desk.run(&["--continue"], [bad_image()]).status, 1);

    let desk = Desk::new("ollama");
    desk.lab.fails(1, &["code", "-p", &"word ".repeat(20_000)]);
    let ran = desk.run(&["--continue"], []);
    assert_eq!(ran.status, 0, "{}", ran.stderr);
}

#[test]
fn a_killed_agent_leaves_nothing_of_its_commands_hooks_and_servers() {
    let desk = Desk::new("anthropic");
    // The hook's child holds its pipes, which must not hold up the turn.
    desk.configure("hook = [{ event = 'SessionStart', command = 'sleep 600 &', timeout = '10m' }]\nmcp.a = { command = 'sh', args = ['-c', 'sleep 600 & ay mcp'] }");
    desk.model.script([bash("setsid sleep 600 &"), bash("sleep 600 | cat & touch began; wait")]);
    let run = desk.lab.start(desk.lab.ay(&["code", "-p", "go", "-y"]));
    desk.lab.await_file("project/began");
    kill(run.pid(), Signal::KILL);
    aye_testkit::until("every process to end", || desk.lab.processes().is_empty().then_some(()));
    assert!(!desk.sh("ls $LAB/tmp").contains("aye-code"));
}
