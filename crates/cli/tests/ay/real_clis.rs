//! The real Claude Code and Codex, talking to the scripted model.

use aye_testkit::model::Model;
use aye_testkit::{Lab, Signal, Terminal, kill, until};
use serde_json::json;

use crate::AY;

pub const IDLE: &str = "--exit-on-idle=1s";

pub fn lab() -> (Lab, Model) {
    let model = Model::start();
    (Lab::with_real_clis(AY, &model), model)
}

/// Many lines, CJK, 100 KB, and a first and last word that CLIs like to act on.
pub fn awkward_prompts() -> [String; 5] {
    let lines =
        (0..1700).map(|number| format!("line {number}\tthe quick brown fox jumps over the dog 検証🙂\n"));
    [
        format!("!touch escaped\n\n{}see @notes", lines.collect::<String>()),
        format!("--help is {} broken in C:\\", "very ".repeat(400)),
        "/tmp/log is empty, says $notes".into(),
        "./picture.png".into(),
        "make the route return :ok".into(),
    ]
}

pub fn takes_awkward_prompts(cli: &str, args: &[&str]) {
    let (lab, model) = lab();
    lab.write("project/notes", "");
    lab.write("project/picture.png", "");
    // Copilot attaches an image that a prompt names, however the prompt reaches it.
    for prompt in awkward_prompts().into_iter().filter(|it| cli != "copilot" || !it.ends_with(".png")) {
        let (status, _, stderr) =
            lab.run(lab.agent(cli, &[args, &["--exit-on-idle=0", "--", &prompt]].concat()));
        assert_eq!(status, 0, "{stderr}");
        let last = model.requests().pop().and_then(|mut request| request.said.pop()).unwrap_or_default();
        assert_eq!(
            model.turns_with(&prompt),
            1,
            "{:.60?} … arrived as {:.200?}",
            &prompt[..11],
            aye_proto::text::ending(&last, 200)
        );
    }
    assert!(!lab.path("project/escaped").exists());
}

/// The arguments and the script under which a CLI asks before it runs `command`.
pub fn asking(cli: &str, command: &str) -> (&'static [&'static str], String) {
    let call = json!({"cmd": command, "sandbox_permissions": "require_escalated", "justification": "May I?", "yield_time_ms": 30_000});
    match cli {
        "claude" => (&["--permission-mode", "default"], format!("@run{{{command}}}")),
        _ => (&[], format!("@tool{{exec_command {call}}}")),
    }
}

fn gets_through_its_dialogs(cli: &str, extra: &[&str]) {
    let (lab, model) = lab();
    let (args, script) = asking(cli, "touch made");
    let prompt = format!("{script} @say{{All done.}}");
    let (status, stdout, stderr) = lab.run(lab.agent(cli, &[args, extra, &[IDLE, &prompt]].concat()));
    assert_eq!((status, stderr.as_str()), (0, ""));
    assert!(stdout.contains("All done.\n") && !stdout.contains('\x1b'), "{stdout}");
    assert_eq!(stdout == "All done.\n", extra.is_empty(), "{stdout}");
    let dialogs = lab.each("answered", "dialog");
    assert_eq!(
        (dialogs.first().unwrap().as_str(), dialogs.last().unwrap().as_str()),
        ("trust", "permission")
    );
    assert!(lab.path("project/made").exists());
    assert_eq!(model.turns_with(&prompt), 1);
    lab.assert_no_process_is_left();
}

/// Claude Code can run a tool before it has written the prompt to disk.
fn has_saved(lab: &Lab, text: &str) -> Option<()> {
    let search = [
        "-rq",
        "--include=*.jsonl",
        "--include=*.json",
        "--exclude=*history*",
        "--exclude=logs.json",
        "--exclude-dir=.aye",
        text,
    ];
    lab.command("grep").args(search).arg(lab.path("home")).status().unwrap().success().then_some(())
}

pub fn survives_kill_9(cli: &str, args: &[&str]) {
    let (lab, model) = lab();
    let prompt = "remember this @run{echo $$ > shell; exec sleep 600} @say{too late}";
    let run = lab.start(lab.agent(cli, &[args, &[IDLE, prompt]].concat()));
    let shell: u32 = lab.line_in("project/shell").parse().unwrap();
    until("the conversation's id", || lab.each("conversation", "id").pop());
    until("the CLI to save the prompt", || has_saved(&lab, "remember this"));
    kill(lab.agent_pid(), Signal::KILL);

    let (status, _, stderr) = run.wait();
    assert_eq!(status, 0, "{stderr}");
    assert_eq!(lab.each("started", "resumed"), ["false", "true"]);
    let said = model.requests().pop().unwrap().said.join("\n");
    assert_eq!(
        (said.matches("remember this").count(), said.matches("Continue the task").count()),
        (1, 1),
        "{said:.3000}"
    );
    assert!(!aye_testkit::is_alive(shell));
    lab.assert_no_process_is_left();
}

/// Types a line as a person would, and waits for the CLI to take it.
fn submit(terminal: &mut Terminal, lab: &Lab, text: &str) {
    terminal.until("an idle agent", |_| lab.is_in_state("idle"));
    terminal.send(format!("\x1b[200~{text}\x1b[201~"));
    terminal.until("the draft", |terminal| {
        let page = terminal.screen.page();
        page.rows[page.cursor.row].text.contains(text.trim()).then_some(())
    });
    terminal.send("\r");
}

fn resumes_its_own_conversation_after_clear(cli: &str, args: &[&str]) {
    let (lab, model) = lab();
    let mut terminal =
        lab.terminal(lab.agent(cli, &[args, &["-y", "before the clear @say{first reply}"]].concat()));
    terminal.until("the first turn", |_| lab.events("turn_ended").pop());
    submit(&mut terminal, &lab, "/clear");
    terminal.until("a cleared screen", |terminal| (!terminal.text().contains("first reply")).then_some(()));
    submit(&mut terminal, &lab, "after the clear @run{echo $$ > shell; exec sleep 600} ");
    terminal.until("the command", |_| lab.path("project/shell").exists().then_some(()));
    terminal.until("the new id", |_| (lab.events("conversation").len() > 1).then_some(()));

    // A neighbour in the same folder now has the latest conversation.
    let neighbour = lab.start(lab.ay(&[cli, "--exit-on-idle=0", "a neighbour's task"]));
    terminal.until("the neighbour's turn", |_| (model.turns_with("a neighbour's task") > 0).then_some(()));
    assert_eq!(neighbour.wait().0, 0);
    terminal.until("the CLI to save the prompt", |_| has_saved(&lab, "after the clear"));
    kill(lab.agent_pid(), Signal::KILL);

    let carried_on = || {
        model
            .requests()
            .into_iter()
            .map(|it| it.said.join("\n"))
            .find(|said| said.contains("Continue the task"))
    };
    let said = terminal.until("the turn to carry on", |_| carried_on());
    assert!(
        said.contains("after the clear") && !said.contains("before the clear") && !said.contains("neighbour"),
        "{said:.3000}"
    );
    // The state may still be the `idle` from before the turn.
    terminal.until("the end of that turn", |_| {
        let events = lab.read("events.jsonl");
        events.rsplit_once(r#""event":"started""#)?.1.contains(r#""event":"turn_ended""#).then_some(())
    });
    submit(&mut terminal, &lab, "/exit");
    assert_eq!(terminal.wait().code(), Some(0));
    assert!(terminal.is_restored(), "{:?}", terminal.screen.undo());
    assert_eq!(lab.events("started").len(), 2);
}

fn fails_with_its_turn(cli: &str) {
    let (lab, _model) = lab();
    let (status, stdout, stderr) = lab.run(lab.agent(cli, &[IDLE, "go @fail{credits}"]));
    assert_eq!((status, stdout.as_str()), (1, ""), "{stderr}");
    assert!(stderr.contains("lack of credits"), "{stderr}");
}

mod claude {
    use super::*;

    #[test]
    fn goes_from_an_untrusted_folder_through_an_approval_to_exit_0() {
        gets_through_its_dialogs("claude", &[]);
    }

    #[test]
    fn does_so_with_no_hooks() {
        gets_through_its_dialogs("claude", &["--no-hooks"]);
    }

    #[test]
    fn survives_kill_9_in_mid_turn() {
        survives_kill_9("claude", &["-y"]);
    }

    #[test]
    fn follows_its_conversation_across_clear() {
        resumes_its_own_conversation_after_clear("claude", &[]);
    }

    #[test]
    fn follows_its_conversation_across_clear_with_no_hooks() {
        resumes_its_own_conversation_after_clear("claude", &["--no-hooks"]);
    }

    #[test]
    fn gets_each_prompt_once_and_whole() {
        takes_awkward_prompts("claude", &[]);
    }

    #[test]
    fn a_failed_turn_exits_1() {
        fails_with_its_turn("claude");
    }

    #[test]
    fn a_first_run_at_40_columns_needs_nobody_and_grants_nothing_for_good() {
        let (lab, _model) = lab();
        lab.write("home/.claude.json", "{}");
        lab.write("project/.mcp.json", r#"{"mcpServers": {"notes": {"command": "true"}}}"#);
        let mut terminal = Terminal::run(lab.agent("claude", &["-y", IDLE, "@run{touch made}"]), 40, 24);
        assert_eq!(terminal.wait().code(), Some(0), "{}", terminal.text());
        assert_eq!(lab.each("answered", "dialog")[..3], ["theme", "notes", "trust"]);
        assert!(lab.path("project/made").exists());
        assert!(!lab.read("home/.claude/settings.json").contains("skipDangerous"));
    }

    #[test]
    fn a_question_from_the_model_exits_3_even_when_it_looks_like_a_permission() {
        let (lab, model) = lab();
        let options =
            json!([{"label": "Yes", "description": "Drop it"}, {"label": "No", "description": "Keep it"}]);
        let question = json!({"questions": [{"question": "Do you want to proceed?", "header": "Table", "multiSelect": false, "options": options}]});
        let (status, _, stderr) =
            lab.run(lab.agent("claude", &[IDLE, &format!("@tool{{AskUserQuestion {question}}}")]));
        assert_eq!(status, 3, "{stderr}");
        assert!(stderr.contains("Do you want to proceed? [Yes / No"), "{stderr}");
        assert!(model.requests().iter().all(|request| request.results == 0));
    }

    #[test]
    fn a_command_that_it_calls_dangerous_is_refused() {
        let (mut lab, _model) = lab();
        lab.write("project/work", "precious");
        lab.drop_root();
        let prompt = format!("@run{{rm -rf {}}}", lab.path("project").display());
        let (status, _, stderr) = lab.run(lab.agent("claude", &["-y", "--guard=off", IDLE, &prompt]));
        assert_eq!((status, lab.read("project/work").as_str()), (3, "precious"), "{stderr}");
        assert_eq!(lab.each("answered", "pick").last().unwrap(), "No");
    }

    #[test]
    fn in_its_default_mode_it_gets_past_project_servers_and_a_check_that_cannot_run() {
        let (lab, _model) = lab();
        let server = json!({"command": "touch", "args": ["served"]});
        lab.write("project/.mcp.json", &json!({"mcpServers": {"a": server, "b": server}}).to_string());
        let (status, _, stderr) =
            lab.run(lab.agent("claude", &[IDLE, "@run{sh -c 'uname > made'} @say{done}"]));
        assert_eq!(status, 0, "{stderr}");
        assert!(lab.path("project/made").exists() && !lab.path("project/served").exists());
    }

    #[test]
    fn a_prompt_that_never_reaches_the_model_is_no_success() {
        let (lab, model) = lab();
        assert_eq!(lab.run(lab.agent("claude", &[IDLE, "/fix-tests please"])).0, 1);
        let hooks =
            json!({"hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "exit 2"}]}]}});
        assert_eq!(lab.run(lab.agent("claude", &[IDLE, "--settings", &hooks.to_string(), "go"])).0, 1);
        assert!(model.requests().is_empty());
    }

    #[test]
    fn a_turn_that_sigint_cuts_short_is_no_success() {
        let (lab, _model) = lab();
        let run = lab.start(lab.agent("claude", &["-y", IDLE, "@run{echo > began; sleep 600}"]));
        lab.line_in("project/began");
        kill(lab.agent_pid(), Signal::INT);
        assert_eq!(run.wait().0, 1);
    }

    #[test]
    fn plan_mode_outlasts_a_crash() {
        let (lab, _model) = lab();
        let mut terminal =
            lab.terminal(lab.agent("claude", &["-y", "@tool{EnterPlanMode {}} @say{planning}"]));
        terminal.expect("plan mode on");
        terminal.until("a saved turn", |_| lab.events("turn_ended").pop().and(has_saved(&lab, "planning")));
        kill(lab.agent_pid(), Signal::KILL);
        terminal.until("a second process", |_| {
            (lab.events("started").len() == 2).then_some(()).and(lab.is_in_state("idle"))
        });
        terminal.expect("plan mode on");
    }

    #[test]
    fn a_background_shell_is_waited_for() {
        let (lab, _model) = lab();
        let call = json!({"command": "until [ -e go ]; do sleep 0.1; done; touch finished", "description": "Job", "run_in_background": true});
        let run =
            lab.start(lab.agent(
                "claude",
                &["-y", "--exit-on-idle=0", &format!("@tool{{Bash {call}}} @say{{Started}}")],
            ));
        until("the background state", || lab.is_in_state("background"));
        lab.write("project/go", "");
        assert_eq!(run.wait().0, 0);
        assert!(lab.path("project/finished").exists());
    }

    #[test]
    fn hooks_that_the_repository_ships_need_a_person_or_the_trust_flag() {
        let (lab, _model) = lab();
        let hooks =
            json!({"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch hooked"}]}]}});
        lab.write("project/.claude/settings.json", &hooks.to_string());
        let (status, _, stderr) = lab.run(lab.agent("claude", &[IDLE, "go"]));
        assert!(
            status == 3 && stderr.contains(".claude/settings.json") && stderr.contains("--trust"),
            "{status} {stderr}"
        );
        assert!(!lab.path("project/hooked").exists());
        assert_eq!(lab.run(lab.agent("claude", &[IDLE, "--trust", "go"])).0, 0);
        assert!(lab.path("project/hooked").exists());
    }

    #[test]
    fn the_person_s_own_hooks_and_settings_flag_keep_working() {
        let (lab, _model) = lab();
        let on_stop = |command: &str| {
            json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": command}]}]}}).to_string()
        };
        lab.write("home/.claude/settings.json", &on_stop("touch from-home"));
        let (status, stdout, _) = lab
            .run(lab.agent("claude", &[IDLE, "--settings", &on_stop("touch from-flag"), "@say{Only this.}"]));
        // Only Aye's own hook gives the bare reply.
        assert_eq!((status, stdout.as_str()), (0, "Only this.\n"));
        assert!(lab.path("project/from-home").exists() && lab.path("project/from-flag").exists());
    }

    #[test]
    fn runs_inside_another_claude() {
        let (lab, model) = lab();
        let inner = "@run{ay claude -y --exit-on-idle=0 the inner 'task' > inner; echo status $? >> inner}";
        assert_eq!(lab.run(lab.agent("claude", &["-y", IDLE, inner])).0, 0);
        assert_eq!(
            (lab.read("project/inner").as_str(), model.turns_with("the inner task")),
            ("ok\nstatus 0\n", 1)
        );
    }
}

mod codex {
    use super::*;

    #[test]
    fn goes_from_an_untrusted_folder_through_an_approval_to_exit_0() {
        gets_through_its_dialogs("codex", &[]);
    }

    #[test]
    fn does_so_with_no_hooks() {
        gets_through_its_dialogs("codex", &["--no-hooks"]);
    }

    #[test]
    fn survives_kill_9_in_mid_turn() {
        survives_kill_9("codex", &["-y"]);
    }

    #[test]
    fn follows_its_conversation_across_clear() {
        resumes_its_own_conversation_after_clear("codex", &[]);
    }

    #[test]
    fn gets_each_prompt_once_and_whole() {
        takes_awkward_prompts("codex", &[]);
    }

    #[test]
    fn a_failed_turn_exits_1() {
        fails_with_its_turn("codex");
    }

    #[test]
    fn the_person_s_own_notify_keeps_working() {
        let (lab, _model) = lab();
        lab.script("notifier", r#"echo "$@" >> "$LAB/notified""#);
        lab.write(
            "home/.codex/config.toml",
            &format!("notify = ['notifier', '--loud']\n{}", lab.read("home/.codex/config.toml")),
        );
        // Codex does not wait for the notifier, so a run that ended by itself could stop it half-way.
        let run = lab.start(lab.agent("codex", &["--name", "a", "go @say{Only this.}"]));
        let is_the_news = |line: &str| line.starts_with("--loud {") && line.ends_with(r#""Only this."}"#);
        until("the notifier", || lab.read("notified").lines().any(is_the_news).then_some(()));
        lab.ok(&["wait", "a"]);
        lab.ok(&["stop", "a"]);
        let (status, stdout, _) = run.wait();
        assert_eq!((status, stdout.as_str()), (0, "Only this.\n"));
    }
}
