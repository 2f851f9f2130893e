//! The command line of a loop, and who pays.

use super::{ends, fake_lab};

#[test]
fn a_wrong_option_is_named_before_any_agent_starts() {
    let lab = fake_lab();
    lab.write("project/.gitignore", "ignored");
    lab.write("project/ignored", "");
    for (line, named) in [
        ("", "no task"),
        ("claude", "no task"),
        ("clade go", "in quotes"),
        ("go -c again", "go"),
        ("go -l 0", "--loops"),
        ("go -t 0", "--timeout"),
        ("go -d soon", "--delay"),
        ("go --time 25:00-06:00", "22:00-06:00"),
        ("go --max-cots 5", "Did you mean --max-cost"),
        ("go --max-usage 0.8", "80%"),
        ("go --max-cost 5 --no-hooks", "reports no cost"),
        ("go --condition aiwithcode", "no such command"),
        ("go --done-when 'if [ x'", "--done-when cannot work"),
        ("go --metric true", "--goal"),
        ("go --protect ignored", "git ignores it"),
        ("go --fallback claude", "no other agent"),
        ("go --fallback nobody", "nobody"),
        ("go --theme pink", "paper"),
        ("go --cwd absent", "absent"),
        ("--brief absent.md", "absent.md"),
        ("--brief ignored", "it is empty"),
    ] {
        let args = shlex::split(line).unwrap();
        let stderr = ends(&lab, 2, &args.iter().map(String::as_str).collect::<Vec<_>>());
        assert!(stderr.contains(named), "{line}: {stderr}");
    }
    assert_eq!(lab.read("tmp/fake.jsonl"), "");
}

#[test]
fn aliases_wrappers_and_the_older_names_start_the_right_cli() {
    let lab = fake_lab();
    for name in ["cch", "my-claude", "wrapper"] {
        lab.script(name, &format!(r#"echo {name} >> $TMPDIR/wrapped; exec claude "$@""#));
    }
    std::os::unix::fs::symlink(crate::AY, lab.path("bin/cruise")).unwrap();
    for line in [
        "cld go",
        "cch -c go",
        "'my-claude --fast' go -p 127.0.0.1:9",
        "wrapper go --cli claude --permission-mode plan",
        "-- --help",
    ] {
        let mut command = lab.command(lab.path("bin/cruise"));
        command.arg("--headless").args(shlex::split(line).unwrap());
        assert_eq!(lab.run(command).0, 0, "{line}");
    }
    assert_eq!(lab.prompts(), ["go", "go", "go", "go", "--help"]);
    assert_eq!(lab.read("tmp/wrapped"), "cch\nmy-claude\nwrapper\n");
    let starts = lab.entries("tmp/fake.jsonl", "start");
    assert_eq!(
        (&starts[2]["args"][0], &starts[2]["env"]["HTTPS_PROXY"]),
        (&"--fast".into(), &"http://127.0.0.1:9".into())
    );
    let skips = |index: usize| starts[index]["args"].to_string().contains("--dangerously-skip-permissions");
    assert!(skips(0) && !skips(3));
}

#[test]
fn a_key_that_would_outrank_the_subscription_needs_a_choice() {
    let mut lab = fake_lab();
    lab.set("ANTHROPIC_API_KEY", "secret");
    assert!(
        ends(&lab, 0, &["go", "--headless"]).contains("behind ANTHROPIC_API_KEY pays, by use. --max-cost")
    );
    lab.write("home/.claude.json", r#"{"oauthAccount": {"accountUuid": "1"}}"#);
    assert!(ends(&lab, 2, &["go", "--headless"]).contains("--pay subscription or --pay key"));
    assert!(ends(&lab, 0, &["go", "--headless", "--pay", "subscription"]).contains("your subscription pays"));
    ends(&lab, 0, &["go", "--headless", "--pay", "key"]);
    let keys: Vec<bool> = lab
        .entries("tmp/fake.jsonl", "start")
        .iter()
        .map(|start| start["env"]["ANTHROPIC_API_KEY"].is_string())
        .collect();
    assert_eq!(keys, [true, false, true]);
}

#[test]
fn agy_researches_in_the_working_folder() {
    let lab = fake_lab();
    let result = r#"{"event": "result", "result": {"status": "SUCCESS"}}"#;
    lab.script("agy", &format!("printf '%s\\n' \"$@\" > args; echo '{result}'"));
    lab.write("project/program.md", "Make it faster.");
    let (status, _, stderr) = lab.run(lab.agent("research", &["program.md", "--agent", "agy", "-l", "1"]));
    assert_eq!(status, 0, "{stderr}");
    let (args, folder) = (lab.read("project/args"), lab.path("project").canonicalize().unwrap());
    assert!(args.contains(&format!("--add-dir\n{}\n", folder.display())), "{args}");
    let (flags, prompt) = args.split_once("--print\n").unwrap();
    assert!(flags.contains("--dangerously-skip-permissions") && prompt.contains("Make it faster."), "{args}");
}
