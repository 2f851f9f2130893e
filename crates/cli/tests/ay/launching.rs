//! The command line, profiles and settings, and what is said of bad input.

use std::process::Command;

use aye_testkit::Lab;

use crate::AY;

const IDLE: &str = "--exit-on-idle=0";

/// Every CLI is a script that notes its name, arguments and environment.
fn lab() -> Lab {
    let lab = Lab::new(AY);
    for name in ["claude", "codex", "agy", "dsh", "wrapper"] {
        lab.script(name, &format!(r#"echo {name} "$@" > "$TMPDIR/called"; env > "$TMPDIR/env""#));
    }
    lab
}

/// The call that a command line leads to, with a fresh id left out.
fn call(lab: &Lab, command: Command) -> String {
    lab.write("tmp/called", "");
    lab.run(command);
    let called = lab.read("tmp/called");
    called
        .split_whitespace()
        .map(|word| if word.len() == 36 { "ID" } else { word })
        .collect::<Vec<_>>()
        .join(" ")
}

fn ay(lab: &Lab, line: &str) -> Command {
    let mut command = lab.command(AY);
    command.args(shlex::split(line).unwrap());
    command
}

#[test]
fn each_form_of_the_command_line_reaches_the_right_cli() {
    let mut lab = lab();
    lab.set("AYE_HOOKS", "off");
    for (line, expected) in [
        ("claude --model opus 'fix it'", "claude --session-id ID --model opus"),
        ("-- fix it", "claude --session-id ID"),
        ("-y claude -c", "claude -c --dangerously-skip-permissions"),
        ("--cli=codex -y 'fix it'", "codex --no-daemon --dangerously-bypass-approvals-and-sandbox"),
        ("CODEX resume --last --cli-arg=--proxy --cli-arg x", "codex resume --no-daemon --last --proxy x"),
        ("claude --launcher 'wrapper --fast' -c", "wrapper --fast -c"),
        ("agy -- -x and  more", "agy -i -x and more"),
        ("dsh-legacy go", "dsh --profile tui -- go"),
        ("claude -p hello", "claude -p hello"),
        ("codex exec -- hello", "codex exec hello"),
    ] {
        assert_eq!(call(&lab, ay(&lab, line)), expected, "{line}");
    }
}

#[test]
fn under_another_name_it_starts_that_cli() {
    let lab = lab();
    for (name, cli) in [("cy", "claude"), ("codex-yes", "codex")] {
        std::os::unix::fs::symlink(AY, lab.path(name)).unwrap();
        assert!(call(&lab, lab.command(lab.path(name))).starts_with(cli));
    }
}

#[test]
fn the_words_after_two_dashes_are_the_prompt() {
    let lab = Lab::with_fake(AY);
    assert_eq!(lab.run(lab.ay(&[IDLE, "--", "--fix", "the", "-y", "flag", "@run{true}"])).0, 0);
    assert_eq!(lab.prompts(), ["--fix the -y flag @run{true}"]);
}

#[test]
fn skills_come_first_and_the_most_specific_of_them_first() {
    let lab = Lab::with_fake(AY);
    lab.write("SKILL.md", "outside the repository");
    lab.write("project/SKILL.md", "\u{feff}# General\r\n\r## Details\r\nleft out");
    lab.write("project/a/b/skill.md", "---\nname: specific\n---\n```\n## kept\n```\n## left out");
    let mut command = lab.ay(&["claude", IDLE, "--use-skills", "the task"]);
    command.current_dir(lab.path("project/a/b"));
    assert_eq!(lab.run(command).0, 0);
    let expected = "\n\n---\nname: specific\n---\n```\n## kept\n```\n\n---\n\n# General\n\n---\n\nthe task";
    assert!(
        lab.prompts()[0].ends_with(expected) && !lab.prompts()[0].contains("outside"),
        "{:?}",
        lab.prompts()
    );
}

#[test]
fn glm_gets_its_own_key_and_none_of_anthropic_s() {
    let mut lab = lab();
    lab.set("ZAI_API_KEY", "zai");
    lab.set("ANTHROPIC_API_KEY", "secret");
    assert!(call(&lab, ay(&lab, "glm --proxy 127.0.0.1:7897")).starts_with("claude"));
    let env = lab.read("tmp/env");
    for expected in [
        "ANTHROPIC_AUTH_TOKEN=zai",
        "ANTHROPIC_BASE_URL=https://api.z.ai/api/anthropic",
        "HTTPS_PROXY=http://127.0.0.1:7897",
    ] {
        assert!(env.lines().any(|line| line == expected), "{expected}");
    }
    assert!(!env.contains("secret"));
}

#[test]
fn a_person_s_profile_adds_a_cli_and_the_config_makes_it_the_default() {
    let lab = lab();
    lab.write("home/.aye/profiles/mine.toml", "extends = 'codex'\ncommand = 'wrapper \"two words\"'");
    lab.write("home/.aye/config.toml", "cli = 'mine'\nhooks = false");
    assert_eq!(call(&lab, ay(&lab, "-- go")), "wrapper two words --no-daemon");
}

#[test]
fn bad_input_names_the_cause_and_the_fix_and_starts_nothing() {
    let lab = lab();
    lab.write("home/.aye/profiles/broken.toml", "command = [");
    lab.write("project/notes.txt", "precious");
    let refuses = |line: &str, cause: &str, fix: &str| {
        let (status, stdout, stderr) = lab.run(ay(&lab, line));
        assert!(
            status == 2 && stdout.is_empty() && stderr.contains(cause) && stderr.contains(fix),
            "{line}: {status} {stderr}"
        );
        assert!(!lab.path("tmp/called").exists(), "{line}");
    };
    refuses("cluade", "no CLI named `cluade`", "Did you mean `claude`?");
    refuses("'fix the tests'", "no CLI named", "after `--`");
    refuses("--frobnicate", "`--frobnicate`", "Name the CLI");
    refuses("claude --cli=codex", "both claude and --cli=codex", "Leave one out");
    refuses("claude --exit-on-idle=soon", "`soon` is not a duration", "90s");
    refuses("claude --proxy host:port", "`host:port`", "127.0.0.1:7897");
    refuses("claude --log-file no/such/folder", "no/such/folder", "--log-file");
    refuses("claude --record notes.txt", "not a recording", "another name");
    refuses("claude ''", "the prompt is empty", "leave it out");
    refuses("glm", "ZAI_API_KEY is not set", "Export");
    refuses("broken", "line 1", "profiles/broken.toml");
    lab.write("home/.aye/config.toml", "restart = 'sometimes'");
    refuses("claude", "config.toml", "Fix the file");
    assert_eq!(lab.read("project/notes.txt"), "precious");
}

#[test]
fn a_missing_cli_is_installed_only_after_a_yes() {
    let lab = Lab::new(AY);
    let profile = "extends = 'claude'\ncommand = 'newcli'\ninstall = 'ln -s installer ../bin/newcli'";
    lab.write("home/.aye/profiles/new.toml", profile);
    lab.script("installer", "echo it runs");
    let (status, _, stderr) = lab.run(lab.ay(&["new", "-y"]));
    assert!(status == 1 && stderr.contains("ln -s installer"), "{stderr}");
    for (answer, status) in [("\r", 1), ("y\r", 0)] {
        assert!(!lab.path("bin/newcli").exists());
        let mut terminal = lab.terminal(lab.ay(&["new"]));
        terminal.expect("[y/N]");
        terminal.send(answer);
        assert_eq!(
            (terminal.wait().code(), terminal.text().contains("it runs")),
            (Some(status), status == 0)
        );
    }
}
