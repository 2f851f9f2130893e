//! Each form of command line in the manuals of the four tools works, or has its replacement on the migration page.

use aye_testkit::Lab;

use crate::AY;

const PAGE: &str = include_str!("../../../../../docs/migrating.md");

fn lab() -> Lab {
    let mut lab = Lab::with_fake(AY);
    lab.ok(&["setup", "--dir", lab.path("bin").to_str().unwrap()]);
    for program in ["codex", "gemini", "qwen", "grok", "copilot", "cursor-agent", "auggie", "pi", "agy"] {
        lab.script(program, "exec sleep 600");
    }
    lab.set("ZAI_API_KEY", "none");
    lab.write("project/program.md", "a brief");
    lab
}

#[track_caller]
fn works(lab: &Lab, line: &str) -> String {
    let mut shell = lab.command("sh");
    shell.args(["-c", line]);
    let (status, stdout, stderr) = lab.run(shell);
    assert_eq!(status, 0, "{line}: {stdout}{stderr}");
    stdout + &stderr
}

#[test]
fn each_name_starts_its_cli_with_the_prompt() {
    let lab = lab();
    let by_name = ["claude", "codex", "grok", "copilot", "cursor", "auggie", "glm", "pi"]
        .map(|it| (format!("{it}-yes"), "-- the task", it));
    let by_word = ["claude", "codex", "grok", "copilot", "cursor", "gemini", "qwen"]
        .map(|it| (format!("agent-yes {it}"), "-- the task", it));
    let others = [
        ("cy", "'the task'", "claude"),
        ("ay claude", "'the task'", "claude"),
        ("ay agy", "-y -- the task", "agy"),
        ("claude-yes", "--exit-on-idle=60s 'the task'", "claude"),
        ("agent-yes claude", "--exit-on-idle=5m 'the task'", "claude"),
        ("agent-yes", "--cli=codex --use-skills -- the task", "codex"),
        ("agent-yes", "-- the task", "claude"),
    ];
    for (program, rest, cli) in
        by_name.into_iter().chain(by_word).chain(others.map(|(a, b, c)| (a.to_owned(), b, c)))
    {
        let id = works(&lab, &format!("{program} --detach {rest} 2>/dev/null"));
        let agent = lab.json(&["status", id.trim()]);
        assert_eq!([&agent["cli"], &agent["prompt"]], [cli, "the task"]);
    }
}

#[test]
fn the_fleet_task_and_channel_commands_work() {
    let lab = lab();
    lab.idle("claude", "lane-2", &[]);
    for line in [
        "ay",
        "cy ls",
        "cy ls claude",
        "cy tail lane",
        "cy read lane",
        "cy send lane 'next: go on'",
        "ay status lane-2",
        "ay todo 2>&1 | grep reconcile",
        "ay todo new mend the test --kind code",
        "ay todo new another --kind doc --owner none",
        "ay todo ls",
        "ay todo ls --owner me --format json",
        "ay todo claim T1",
        "ay todo claim T1 --force",
        "ay todo block T1 --type waiting-on-agent --agent lane-2",
        "ay todo dep add T2 T1",
        "ay todo digest",
        "ay todo reconcile",
        "ay ask lane-2 'is it so?'",
        "ay ask lane-2 'and this?' --force",
        "ay todo get T3 --root .",
        "ay send lane --wait '@run{ay answer T3 --root . yes}' && ay todo get T3 | grep done",
        "cy send lane '' --code=ctrl-c",
        "ay ch mk standup | grep -o 'ay://[^ ]*' > ../invite",
        "cd ../tmp && ay ch join $(cat ../invite)",
        "ay ch send standup 'it is green'",
        "ay ch read standup | grep green",
        "ay ch embed standup",
        "ay ch embed standup --from-url",
        "ay ch embed standup --placeholder --host https://chat.example",
        // These run until they are stopped, and have tests of their own.
        "ay ch tail standup -f --help && ay ch sync standup --help && ay ch pipe standup --help",
        "cy attach lane --help",
        "ay serve --share --port 9000 --sighost h.example --help && ay serve --webrtc --help",
        "for verb in install status logs; do ay serve $verb --help; done",
        "agentcruise serve --port 9000 --no-web --password 12345678 --no-auth --help | grep 'ay serve'",
        "ye --update --help | grep 'ay update'",
        "for mode in AUTO NORMAL PLAN; do ye --mode $mode --resume id -p hello --help | grep 'ay code'; done",
        "cy stop lane",
    ] {
        works(&lab, line);
    }
}

#[test]
fn the_loops_of_agentcruise_are_taken() {
    let lab = lab();
    for rest in [
        "'ls -la'",
        "codex 'ls -la' --proxy 127.0.0.1:7897 --loops 5 --delay 2",
        "gemini 'ls -la'",
        "pwd -l 3 -d 5 -t 30 -p 127.0.0.1:7897",
        "--command 'ls -la' --loops 5 --delay 3 --timeout 30",
        "task --clear -l 10",
        "task --restart -l 10 --no-hooks --exit-on-done --bg-wait 0",
        "task --time 1:00-13:00",
        "task -l 20 --until '<promise>DONE</promise>'",
        "codex -c task",
        "-- --help",
    ] {
        for name in ["agentcruise", "cruise"] {
            works(&lab, &format!("{name} --dry-run {rest}"));
        }
    }
}

#[test]
fn the_rest_has_a_replacement_that_works() {
    let lab = lab();
    for (old, new, tried_with) in [
        ("uv run run.py program.md", "ay research program.md", "--dry-run"),
        (
            "uv run run.py --agent codex --minutes 60 --cwd . program.md",
            "ay research --agent codex --minutes 60 --cwd . program.md",
            "--dry-run",
        ),
        (
            "agentcruise task --condition aiwithcode",
            "cruise task --condition 'test -e has-credit'",
            "--dry-run",
        ),
        ("agentcruise task --server ws://HOST:8787 --name box", "ay serve invite box", "--help"),
        (
            "AGENTCRUISE_HARD_TIMEOUT_SEC=300 agentcruise task",
            "AYE_HARD_TIMEOUT=300 cruise task",
            "--dry-run",
        ),
        ("AGENTCRUISE_BAR_THEME=paper agentcruise task", "AYE_THEME=paper cruise task", "--dry-run"),
        ("echo text > /tmp/agent-yes-ID.stdin", "ay send AGENT text", "--help"),
        ("claude-code-execute claude-yes task", "claude-yes --exit-on-idle=2s task", ""),
        ("bunx claude-yes task", "claude-yes task", "--detach"),
        ("ay serve --no-rust", "ay serve", "--help"),
        ("ay serve --webrtc webrtc://ROOM", "ay serve --share --sighost HOST", "--help"),
    ] {
        assert!(PAGE.contains(&format!("| `{old}` | `{new}`")), "{old}");
        works(&lab, &format!("{new} {tried_with}"));
    }
}

#[test]
fn a_command_of_agent_yes_is_never_taken_for_a_prompt() {
    let lab = lab();
    let rows =
        PAGE.lines().filter_map(|row| row.strip_prefix("| `cy ")?.strip_suffix("` |")?.split_once("` | `"));
    let rows: Vec<_> = rows.collect();
    for (old, new) in &rows {
        works(&lab, &format!("cy {old} 2>&1 | grep 'is a command of agent-yes'"));
        works(&lab, &format!("{} --help", new.split('\\').next().unwrap()));
    }
    assert_eq!((rows.len(), lab.json(&["ls", "--all"])), (17, serde_json::json!([])));
}

#[test]
fn after_a_yes_name_the_commands_of_the_cli_come_first() {
    let lab = lab();
    lab.script("codex", "echo codex got \"$@\"");
    assert_eq!(works(&lab, "codex-yes update; codex-yes mcp list"), "codex got update\ncodex got mcp list\n");
    works(&lab, "codex-yes ls --json && cy update --help | grep 'ay update'");
}
