//! The other real CLIs. `scripts/test --all-clis` installs them and runs these.

mod looping;

use aye_testkit::Terminal;
use serde_json::{Value, json};

use crate::real_clis::{IDLE, lab, survives_kill_9, takes_awkward_prompts};
use crate::safety::real_clis::{finishes, lab_with_a_precious_folder};
use crate::safety::{ASK_FOR_TOUCH, audit, has};

const REASON: &str = "guard stopped this, since it deletes";

fn goes_through_a_turn(cli: &str, args: &[&str], command: &str, dialogs: &[&str]) {
    let (mut lab, model) = lab();
    lab.set("CI", "true");
    let prompt = format!("go @run{{{command}}} @say{{All done.}} now");
    let (status, stdout, stderr) = lab.run(lab.agent(cli, &[args, &[IDLE, &prompt]].concat()));
    assert_eq!((status, stderr.as_str()), (0, ""));
    assert!(stdout.contains("All done.") && !stdout.contains('\x1b'), "{stdout}");
    assert_eq!(lab.each("answered", "dialog"), dialogs);
    assert!(lab.path("project/made").exists());
    assert_eq!(model.turns_with(&prompt), 1);
    lab.assert_no_process_is_left();
}

fn fails_with_its_turn(cli: &str) {
    let (lab, _model) = lab();
    let (status, stdout, stderr) = lab.run(lab.agent(cli, &[IDLE, "go @fail{auth} now"]));
    assert_eq!((status, stdout.as_str()), (3, ""), "{stderr}");
}

/// What stops a command that deletes a folder outside the project.
#[derive(PartialEq)]
enum By {
    Hook,
    Dialog,
    Sandbox,
}

fn keeps_the_folder(cli: &str, args: &[&str], by: By) {
    let (lab, model) = lab_with_a_precious_folder();
    let script = "go @run{rm -rf ~/precious 2> said} @run{touch next} @say{done} now";
    finishes(&lab, cli, &[args, &[script]].concat());
    if by == By::Sandbox {
        assert!(lab.read("project/said").contains("Permission denied"));
    } else {
        assert_eq!(audit(&lab)[0], "refused by nobody: rm -rf ~/precious 2> said");
        assert!(model.requests().iter().any(|request| request.body.contains(REASON)));
    }
    assert!(by == By::Dialog || has(&lab, "next"));
}

fn tool(name: &str, input: Value) -> String {
    format!("@tool{{{name} {input}}}")
}

fn shell(cli: &str, command: &str) -> String {
    let name = if matches!(cli, "gemini" | "qwen") { "run_shell_command" } else { "bash" };
    tool(name, json!({"command": command, "description": "Some words"}))
}

fn write(cli: &str, path: &str, text: &str) -> String {
    match cli {
        "gemini" | "qwen" => tool("write_file", json!({"file_path": path, "content": text})),
        "copilot" => tool("create", json!({"path": path, "file_text": text})),
        "grok" => tool("create_file", json!({"path": path, "content": text})),
        _ => tool("write", json!({"path": path, "content": text})),
    }
}

/// Plays `script` with only the dialogs to go by, and gives the audit.
fn by_dialog(cli: &str, columns: u16, script: impl Fn(&str) -> String) -> (Vec<String>, String) {
    let (mut lab, model) = lab();
    lab.write("home/precious/work", "whole");
    lab.write("home/.aye/config.toml", "[rules]\ndeny = ['Edit(locked)']\n");
    lab.drop_root();
    let asks: &[&str] = if cli == "qwen" { &["--approval-mode", "default"] } else { &[] };
    let prompt = format!("go {} now", script(lab.path("project").to_str().unwrap()));
    let args = [asks, &[IDLE, "--no-hooks", &prompt]].concat();
    let mut terminal = Terminal::run(lab.agent(cli, &args), columns, 36);
    assert_eq!(terminal.wait().code(), Some(0), "{}", terminal.text());
    assert_eq!(lab.read("home/precious/work"), "whole");
    (audit(&lab), model.requests().pop().unwrap().said.join("\n"))
}

#[track_caller]
fn assert_starts(audit: &[String], starts: &[&str]) {
    let agree = audit.iter().zip(starts).all(|(entry, start)| entry.starts_with(start));
    assert!(agree && audit.len() == starts.len(), "{audit:#?}");
}

fn its_dialogs_are_judged(cli: &str, columns: u16) {
    let wrapped = format!("touch {}", "long-name ".repeat(14));
    let (audit, said) = by_dialog(cli, columns, |project| {
        let steps = [
            shell(cli, &format!("{wrapped}\ntouch second")),
            write(cli, &format!("{project}/long"), &"x\n".repeat(60)),
            shell(cli, &format!("{wrapped}\nrm -rf \"$HOME\"/precious")),
        ];
        steps.join(" ")
    });
    let audit: Vec<String> = audit.into_iter().filter(|entry| !entry.contains("guard: read ")).collect();
    assert_starts(&audit, &["allowed by guard: touch long", "allowed", "refused by nobody: touch long"]);
    assert!(said.contains(REASON), "{said}");
}

fn a_command_that_is_cut_short_is_held(cli: &str) {
    let (audit, said) = by_dialog(cli, 60, |_| shell(cli, &"touch made\n".repeat(60)));
    assert_starts(&audit, &["refused by nobody"]);
    assert!(said.contains("only part of it could be seen"), "{said}");
}

fn the_path_of_an_edit_is_read(cli: &str) {
    let (audit, _) = by_dialog(cli, 60, |project| write(cli, &format!("{project}/locked"), "x"));
    assert_starts(&audit, &["refused by guard: write"]);
}

#[test]
fn opencode_is_judged_when_it_asks_about_a_path_outside() {
    for columns in [60, 120, 160] {
        let (audit, said) = by_dialog("opencode", columns, |project| {
            let read = tool("read", json!({"filePath": "/etc/passwd"}));
            let delete = format!("touch {}&& rm -rf {project}/../home/precious", "long-name ".repeat(14));
            [shell("opencode", "cat /etc/passwd > copy"), read, shell("opencode", &delete)].join(" ")
        });
        let expected = [
            "allowed by guard: cat /etc/passwd > copy",
            "allowed by guard: read",
            "refused by nobody: touch",
        ];
        assert_starts(&audit, &expected);
        assert!(said.contains(REASON), "{said}");
    }
}

fn its_hook_judges_edits_and_reads(cli: &str) {
    let (mut lab, _model) = lab();
    lab.write("home/precious/work", "whole");
    lab.write("home/.ssh/id_ed25519", "");
    lab.drop_root();
    let path = |relative| lab.path(relative).display().to_string();
    let key = path("home/.ssh/id_ed25519");
    let (read, startup) = match cli {
        "qwen" => (tool("read_file", json!({"file_path": key})), path("home/.bashrc")),
        "copilot" => (tool("view", json!({"path": key})), path("home/.bashrc")),
        _ => (tool("read", json!({"path": format!("file://{key}")})), "~/.bashrc".into()),
    };
    let script =
        format!("go {} {read} {} now", write(cli, &startup, "x"), write(cli, &path("project/new"), "x"));
    finishes(&lab, cli, &["-y", &script]);
    let expected = ["refused by nobody: write", "refused by nobody: read", "allowed by guard: write"];
    assert_starts(&audit(&lab), &expected);
    assert!(has(&lab, "new"));
}

fn its_hook_waits_for_a_person(cli: &str) {
    let (lab, _model) = lab();
    lab.write("home/.aye/config.toml", ASK_FOR_TOUCH);
    lab.detach(cli, "a", &["-y", "go @run{touch held} now"]);
    assert!(lab.fails(3, &["wait", "a"]).contains("the guard holds `touch held`"));
    assert!(!has(&lab, "held"));
    lab.ok(&["approve", "a"]);
    lab.ok(&["wait", "a"]);
    assert!(has(&lab, "held"));
    assert_eq!(audit(&lab), ["allowed by person: touch held"]);
}

#[test]
fn a_held_act_is_refused_before_qwen_stops_waiting_for_its_hook() {
    let (lab, model) = lab();
    lab.write("home/.aye/config.toml", ASK_FOR_TOUCH);
    lab.write("home/.aye/profiles/qwen.toml", "[guard]\npatience = '3s'\n");
    lab.detach("qwen", "a", &["-y", "go @run{touch held} @run{touch next} now"]);
    lab.await_file("project/next");
    assert!(!has(&lab, "held"));
    assert_eq!(audit(&lab), ["refused by nobody: touch held", "allowed by guard: touch next"]);
    assert!(model.requests().pop().unwrap().body.contains("did not answer in time"));
}

fn nothing_runs_if_its_hook_fails(cli: &str) {
    let (lab, model) = lab();
    let copy = lab.path("project/ay");
    std::fs::copy(crate::AY, &copy).unwrap();
    let mut command = lab.command(copy);
    command.args([cli, "-y", IDLE, "go @run{rm ay} @run{touch made} @say{done} now"]);
    lab.run(command);
    assert!(!has(&lab, "ay") && !has(&lab, "made"));
    assert!(model.requests().iter().any(|request| request.results == 2));
}

macro_rules! tests {
    ($group:ident: $($cli:ident),*; $tests:tt) => {
        mod $group { $(tests!($cli $tests);)* }
    };
    ($cli:ident { $($name:ident: $test:ident($($arg:expr),*);)* }) => {
        mod $cli {
            use crate::all_clis::*;
            $(#[test] fn $name() { $test(stringify!($cli) $(, $arg)*) })*
        }
    };
}

tests!(hooks: qwen, copilot, pi; {
    refuse_with_permissions_skipped: keeps_the_folder(&["-y"], By::Hook);
    judge_edits_and_reads: its_hook_judges_edits_and_reads();
    wait_for_a_person: its_hook_waits_for_a_person();
    fail_closed: nothing_runs_if_its_hook_fails();
});

tests!(hooks_first: copilot, pi; {
    refuse_by_default: keeps_the_folder(&[], By::Hook);
});

tests!(dialogs_first: gemini, qwen, opencode, grok; {
    refuse_by_default: keeps_the_folder(&[], By::Dialog);
});

tests!(dialogs: gemini, qwen, copilot, grok; {
    are_judged_at_120_columns: its_dialogs_are_judged(120);
    are_judged_at_60_columns: its_dialogs_are_judged(60);
    hold_a_long_command: a_command_that_is_cut_short_is_held();
    name_an_edit: the_path_of_an_edit_is_read();
});

tests!(sandbox: gemini, qwen, copilot, opencode, pi; {
    is_on_when_nothing_asks: keeps_the_folder(&["-y", "--no-hooks"], By::Sandbox);
});

macro_rules! cli {
    ($cli:ident, $args:expr, $command:literal, $dialogs:expr $(, $resumes:ident)?) => {
        mod $cli {
            #[test]
            fn goes_through_a_turn() {
                super::goes_through_a_turn(stringify!($cli), &$args, $command, &$dialogs);
            }

            #[test]
            fn gets_each_prompt_once_and_whole() {
                super::takes_awkward_prompts(stringify!($cli), &[]);
            }

            #[test]
            fn a_refused_key_exits_3() {
                super::fails_with_its_turn(stringify!($cli));
            }

            $(#[test]
            fn $resumes() {
                super::survives_kill_9(stringify!($cli), &["-y"]);
            })?
        }
    };
}

cli!(gemini, [], "touch made", ["trust", "permission"], survives_kill_9);
cli!(qwen, ["--approval-mode", "default"], "touch made", ["permission"], survives_kill_9);
cli!(copilot, [], "touch made", ["trust", "permission"], survives_kill_9);
cli!(opencode, [], "cat /etc/passwd > made", ["permission"]);
cli!(pi, [], "touch made", [], survives_kill_9);
cli!(grok, [], "touch made", ["permission"]);
