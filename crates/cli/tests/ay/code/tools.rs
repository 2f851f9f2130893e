use aye_testkit::assert_has;
use aye_testkit::strict::{bash, call};
use serde_json::json;

use super::{Desk, assert_each, edit, read, write};

#[test]
fn a_change_needs_a_read_and_never_overwrites_a_later_one() {
    let desk = Desk::new("anthropic");
    desk.lab.write("project/a", "one\ntwo\ntwo\n");
    let results = desk.auto([
        write("a", "x"),
        edit("a", "one", "1"),
        read("a"),
        edit("a", "two", "2"),
        edit("a", "one\ntwa", "x"),
        bash("echo person >> a"),
        write("a", "x"),
        edit("a", "one", "1"),
        write("a", "x"),
        // A read that follows an edit in one reply sees it.
        edit("a", "person", "kept").and("Read", json!({"path": "a", "offset": 4})),
        write("new/deep/b", "b"),
    ]);
    let stale = "has changed since you read it";
    assert_each(
        &results,
        &[
            "Read a before",
            "Read a before",
            "2\ttwo",
            "in lines 2, 3",
            "up to line 2",
            "",
            stale,
            stale,
            stale,
            "Edited",
            "4\tkept",
            "Wrote",
        ],
    );
    assert_eq!(
        (desk.lab.read("project/a"), desk.lab.read("project/new/deep/b")),
        ("1\ntwo\ntwo\nkept\n".into(), "b".into())
    );
}

#[test]
fn line_ends_bom_encoding_permissions_and_links_are_kept() {
    let desk = Desk::new("anthropic");
    desk.sh(r"printf '\357\273\277a\r\nb\r\n' > dos; cp dos whole; chmod 750 dos; ln -s dos link; printf 'caf\351\nb\n' > latin; printf '\377\376a\0\n\0' > wide; mkfifo pipe; printf 'a\0' > binary");
    let reads = ["link", "whole", "latin", "wide", "pipe", "binary", "."].map(read);
    let changes = [
        edit("link", "a\nb", "a\nx\nb"),
        write("whole", "c\nd\n"),
        edit("latin", "b", "c"),
        edit("latin", "c\n", "検\n"),
        edit("wide", "a", "é"),
    ];
    let results = desk.auto(reads.into_iter().chain(changes));
    assert_each(
        &results,
        &[
            "1\ta\n",
            "",
            "",
            "1\ta",
            "no regular file",
            "binary file",
            "a folder",
            "Edited",
            "Wrote",
            "Edited",
            "only ASCII",
            "Edited",
        ],
    );
    for (name, bytes) in [
        ("dos", &b"\xef\xbb\xbfa\r\nx\r\nb\r\n"[..]),
        ("whole", b"\xef\xbb\xbfc\r\nd\r\n"),
        ("latin", b"caf\xe9\nc\n"),
        ("wide", b"\xff\xfe\xe9\0\n\0"),
    ] {
        assert_eq!(std::fs::read(desk.lab.path("project").join(name)).unwrap(), bytes, "{name}");
    }
    assert_eq!(
        desk.sh("readlink link; ls -l dos | cut -c1-10; ls -A | wc -l | tr -d ' '"),
        "dos\n-rwxr-x---\n8\n"
    );
}

#[test]
fn grep_and_glob_skip_what_git_ignores_and_what_a_rule_forbids() {
    let desk = Desk::new("anthropic");
    for (path, text) in [
        (".gitignore", "out\n"),
        ("out/a.rs", "-x"),
        ("src/a.rs", "a\r\n-x\r\n"),
        (".hidden.md", "-X\n"),
        ("secret.rs", "-x"),
    ] {
        desk.lab.write(&format!("project/{path}"), text);
    }
    desk.lab.write("home/.aye/config.toml", "rules.deny = ['Read(secret.rs)']");
    let grep = |arguments| call("Grep", arguments);
    let results = desk.auto([
        grep(json!({"pattern": "-x$", "context": 1})),
        grep(json!({"pattern": "-x", "ignore_case": true, "output_mode": "count"})),
        grep(json!({"pattern": "-x", "-i": true, "type": "md", "output_mode": "files_with_matches"})),
        call("Glob", json!({"pattern": "a.rs"})),
        grep(json!({"pattern": "("})),
    ]);
    assert_eq!(
        results[..4],
        ["src/a.rs-1-a\nsrc/a.rs:2:-x\n", ".hidden.md:1\nsrc/a.rs:1\n", ".hidden.md\n", "src/a.rs\n"]
    );
    assert_has(&results[4], &["The pattern is wrong"]);
}

#[test]
fn bash_bounds_its_time_and_its_output_and_leaves_no_process() {
    let desk = Desk::new("anthropic");
    let job = |arguments| call("Bash", arguments);
    let results = desk.auto([
        job(json!({"command": "echo began; setsid sleep 600 & (env -i sleep 600 &); sleep 600", "timeout": 3000})),
        bash("seq 300000; printf '\\033[31mred\\033[0m\\n1%%\\r99%%' >&2; exit 3"),
        bash("grep -c . $LAB/tmp/aye-code-*/job-2.txt; read line || echo no stdin; sleep 600 &"),
        job(json!({"command": "until [ -e go ]; do sleep 0.05; done; echo late", "run_in_background": true})),
        job(json!({"command": "sleep 600", "run_in_background": true})),
        job(json!({"job": 4})),
        bash("touch go; kill -9 $$"),
        job(json!({"job": 4, "timeout": 80000})),
        job(json!({"job": 5, "kill": true})),
        job(json!({"command": "sleep 600", "run_in_background": true})),
    ]);
    assert_each(
        &results,
        &[
            "it was killed after 3.0 s",
            "300000\nred\n99%\n[exit status: 3]",
            "300002\nno stdin",
            "job 4",
            "job 5",
            "still runs",
            "signal: 9",
            "late",
            "has ended",
            "job 7",
        ],
    );
    assert!(results[1].starts_with("1\n2\n") && results[1].len() < 31_000);
    aye_testkit::until("every process to end", || desk.lab.processes().is_empty().then_some(()));
}

#[test]
fn an_image_reaches_each_provider() {
    for provider in ["anthropic", "openai", "compatible"] {
        let desk = Desk::new(provider);
        std::fs::copy(
            concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/dashboard.png"),
            desk.lab.path("project/a.png"),
        )
        .unwrap();
        desk.auto([read("a.png").and("Glob", json!({"pattern": "*"}))]);
        assert_has(&desk.model.last_request(), &["image/png", "iVBORw0KGgo"]);
    }
}
