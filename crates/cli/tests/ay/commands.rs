//! `ay`, `ay explain` and `ay doctor`.

use aye_testkit::Lab;
use serde_json::{Value, json};

use crate::AY;

fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn bare_ay_lists_the_commands_and_every_cli() {
    let lab = Lab::new(AY);
    let (status, stdout, _) = lab.run(lab.ay(&[]));
    assert_eq!(status, 0);
    let library = aye_pilot::profile::Library::default();
    for word in library.names().into_iter().filter(|name| *name != "dsh-legacy").chain(["doctor", "explain"])
    {
        assert!(stdout.contains(word), "{word}");
    }
    assert!(!stdout.contains('\x1b'));
}

#[test]
fn a_recording_replays_to_the_states_that_were_seen_live() {
    let lab = Lab::with_fake(AY);
    for _ in 0..2 {
        lab.write("events.jsonl", "");
        let prompt = "@ask{echo 検証} @menu{}";
        assert_eq!(lab.run(lab.agent("claude", &["--exit-on-idle=0", "--record=run.cast", prompt])).0, 3);
    }
    let (status, stdout, _) =
        lab.run(lab.ay(&["explain", "--cli", "claude", "--cast", "run.cast", "--json"]));
    let lines = json_lines(&stdout);
    let live = lab.events("state");
    assert_eq!((status, lines.len()), (0, live.iter().filter(|it| it["state"] != "exited").count()));
    assert!(lines[0].as_object().unwrap().keys().eq(["at", "state", "pick", "error", "why"]));
    let read: Vec<_> =
        lines.iter().map(|line| (line["state"].as_str().unwrap(), line["pick"].as_str())).collect();
    assert!(
        read.contains(&("idle", None))
            && read.contains(&("dialog", Some("Yes")))
            && read.contains(&("needs_input", None)),
        "{read:?}"
    );
}

#[test]
fn explain_ignores_labels_and_reads_a_file_as_an_editor_saved_it() {
    let lab = Lab::new(AY);
    let header = json!({"version": 2, "width": 40, "height": 9});
    let screen = json!([1, "o", "∷ API Error: 529 Overloaded\r\n────────\r\n❯ \r\n────────"]);
    lab.write(
        "project/a.cast",
        &format!("\u{feff}{header}\r\n\r\n{screen}\r\n[2.5, \"m\", \"idle\"]\r\n[3, \"o\", \"cut sh"),
    );
    let (status, stdout, stderr) = lab.run(lab.ay(&["explain", "--cli=claude", "--cast=a.cast", "--json"]));
    let [line] = &json_lines(&stdout)[..] else { panic!("{stdout}") };
    assert_eq!(
        (status, &line["at"], &line["state"], &line["error"]),
        (0, &json!(2.5), &json!("failed"), &json!("overloaded"))
    );
    assert!(stderr.contains("line 5"), "{stderr}");
}

#[test]
fn explain_names_what_is_wrong_with_a_file() {
    let lab = Lab::new(AY);
    let header = r#"{"version": 2, "width": 0, "height": 65535}"#;
    for (text, cause) in [
        ("", "empty"),
        ("hello\n", "header"),
        ("{\"version\": 3}\n", "version 3"),
        (&format!("{header}\n[1e300, \"o\", \"\"]\n"), "line 2"),
        (&format!("{header}\n[1, \"r\", \"wide\"]\n"), "not a size"),
    ] {
        lab.write("project/a.cast", text);
        let (status, _, stderr) = lab.run(lab.ay(&["explain", "--cli=claude", "--cast=a.cast"]));
        assert!(status == 2 && stderr.contains(cause), "{text}: {stderr}");
    }
}

#[test]
fn doctor_shows_versions_and_what_is_wrong() {
    let mut lab = Lab::with_fake(AY);
    // Only the lab's own programs, whatever this machine has installed.
    lab.set("PATH", &lab.path("bin").display().to_string());
    let doctor = || {
        let (status, stdout, _) = lab.run(lab.ay(&["doctor", "--json"]));
        let findings: Value = serde_json::from_str(&stdout).unwrap();
        let clis = findings["clis"].as_array().unwrap().iter();
        (
            status,
            clis.map(|cli| (cli["name"].as_str().unwrap().to_owned(), cli.clone()))
                .collect::<serde_json::Map<_, _>>(),
        )
    };
    let (status, clis) = doctor();
    assert_eq!(
        (status, &clis["claude"]["version"], &clis["codex"]["installed"]),
        (0, &json!("2.1.358"), &json!(false))
    );
    assert_eq!(clis["glm"]["note"], "set ZAI_API_KEY to use it");

    lab.script("codex", "");
    lab.write("bin/codex", "#!/bin/sh\necho needs Node 24; exit 1");
    lab.write("home/.aye/profiles/pi.toml", "tilte = 'x'");
    let (status, clis) = doctor();
    let problem = |name: &str| clis[name]["problem"].as_str().unwrap().to_owned();
    assert!(
        status == 1 && problem("codex").contains("needs Node 24") && problem("pi").contains("tilte"),
        "{clis:?}"
    );
    assert!(lab.run(lab.ay(&["doctor"])).1.contains("✓ claude"));
}
