//! `ay ch`. Each lab is one member.

use std::os::unix::fs::PermissionsExt;

use aye_testkit::{HOLD, Lab, Run, assert_has, until};
use serde_json::Value;

use super::{AY, Hub, Port};

pub fn thread(lab: &Lab) -> Vec<Value> {
    lab.ok(&["ch", "read", "t", "--json"]).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[track_caller]
pub fn awaits(lab: &Lab, text: &str) -> Value {
    until(text, || thread(lab).into_iter().find(|it| it["text"].as_str().unwrap().starts_with(text)))
}

#[track_caller]
pub fn notes(run: &Run, text: &str) {
    until(text, || run.printed()[1].contains(text).then_some(()));
}

pub fn joined(invite: &str) -> Lab {
    let lab = Lab::with_fake(AY);
    lab.ok(&["ch", "join", invite, "--as", "t"]);
    lab
}

fn key(lab: &Lab) -> String {
    lab.json(&["ch", "members", "t"])[0]["key"].as_str().unwrap().into()
}

#[test]
fn a_channel_works_offline_in_private_files_that_git_never_sees() {
    let lab = Lab::new(AY);
    let (_, invite, said) = lab.call(&["ch", "mk", "T", "--name", "first"]);
    assert_has(&invite, &["ay://ch/127.0.0.1:8787/c", "#e1."]);
    assert_has(&said, &["points at loopback", "--signal-only"]);
    assert_has(&lab.fails(2, &["ch", "mk", "t"]), &["already has"]);
    lab.fails(2, &["ch", "mk", "public", "--topic="]);
    let follower = lab.start(lab.ay(&["ch", "tail", "t", "-f"]));
    assert_has(&lab.call(&["ch", "send", "t", "one\x1b[2J\n00:00:00 fake"]).2, &["goes out once"]);
    lab.ok(&["ch", "send", "t", "two"]);
    until("the follower", || follower.printed()[0].contains("two").then_some(()));
    assert_has(&lab.ok(&["ch", "head", "t", "-n1"]), &["human first: one␛[2J\n    │ 00:00:00 fake\n"]);
    assert!(lab.ok(&["ch", "tail", "t", "-n1"]).ends_with("first: two\n"));
    assert_has(&lab.fails(2, &["ch", "send", "t", &"x".repeat(70_000)]), &["70000 bytes"]);

    let own = key(&lab);
    lab.ok(&["ch", "join", &format!("<{}>", invite.trim().to_uppercase()), "--sighost", "example.com"]);
    let listed = &lab.json(&["ch", "ls"])[0];
    assert_eq!(
        (&listed["messages"], &listed["sighost"], key(&lab)),
        (&2.into(), &"https://example.com".into(), own)
    );
    let folder = lab.path("project/.git/aye/channels").join(listed["room"].as_str().unwrap());
    for file in ["", "channel.json", "messages.jsonl"] {
        assert_eq!(folder.join(file).metadata().unwrap().permissions().mode() & 0o077, 0, "{file}");
    }
    let outside =
        "mkdir ../else && cd ../else && ay ch mk t && git init -q && ay ch send t x && git status -s -uall";
    let mut shell = lab.command("sh");
    shell.args(["-c", outside]);
    assert_eq!(lab.run(shell).1.lines().count(), 1);

    let last = if invite.trim().ends_with('0') { '1' } else { '0' };
    let (whole, cut) = (invite.trim(), &invite[..invite.len() - 2]);
    for (link, why) in [
        (cut, "64 hexadecimal"),
        (&format!("{cut}{last}"), "mistyped"),
        (&whole[..30], "after #"),
        ("x", "ay://ch/"),
    ] {
        let said = lab.fails(2, &["ch", "join", link]);
        assert!(said.contains(why) && !said.contains(&cut[50..]), "{said}");
    }
    for (flag, holds_the_secret) in
        [("--json", false), ("--from-url", false), ("--placeholder", false), ("--with-secret", true)]
    {
        let snippet = lab.ok(&["ch", "embed", "t", flag, "--host", "cdn.example.com"]);
        assert!(
            snippet.contains("https://cdn.example.com/w/channels.js")
                && snippet.contains(&cut[50..]) == holds_the_secret
        );
    }
    lab.ok(&["ch", "rm", "t"]);
    assert!(!folder.exists());
    assert_has(&lab.fails(2, &["ch", "read", "t"]), &["no channel `t`"]);
}

#[test]
fn what_was_sent_to_an_unreachable_host_goes_out_later_and_a_pipe_bridges_both_ways() {
    let (port, sender) = (Port::new(), Lab::new(AY));
    let invite = sender.ok(&["ch", "mk", "t", "--sighost", &format!("127.0.0.1:{}", port.0)]);
    sender.ok(&["ch", "send", "t", "early"]);
    let sync = sender.start(sender.ay(&["ch", "sync", "t"]));
    notes(&sync, "cannot reach the signalling host");
    assert_has(&sender.fails(1, &["ch", "rm", "t"]), &["is delivering"]);
    let _hub = Hub::at(Lab::new(AY), port, &[]);

    let script = joined(&invite);
    let lines = r"printf '\357\273\277one\r\n\n\377\ntwo\n'; until grep -q early ../tmp/heard; do sleep 0.05; done; printf last";
    let mut shell = script.command("sh");
    shell.args(["-c", &format!("touch ../tmp/heard; ({lines}) | ay ch pipe t --role agent >> ../tmp/heard")]);
    let (status, _, said) = script.run(shell);
    assert!(status == 2 && said.contains("line 3 was not sent: it is not UTF-8"), "{said}");
    assert_eq!(script.read("tmp/heard"), "early\n");
    assert!(thread(&sender).iter().map(|it| &it["text"]).eq(["early", "one", "two", "last"]));
    until("the sync's output", || sync.printed()[0].contains("agent someone: last").then_some(()));
}

#[test]
fn two_bound_agents_fall_silent_until_a_person_writes() {
    let lab = Lab::with_fake(AY);
    let port = Port::new();
    lab.ok(&["ch", "mk", "t", "--sighost", &format!("127.0.0.1:{}", port.0)]);
    let count = |start: &str| {
        thread(&lab).iter().filter(|it| it["text"].as_str().unwrap().starts_with(start)).count()
    };
    let _binds = ["a", "b"].map(|name| {
        lab.idle("claude", name, &[]);
        lab.start(lab.ay(&["ch", "bind", "t", name, "--anyone", "--max-chatter=1"]))
    });
    until("both to listen", || (count("listens to") == 2).then_some(()));
    for round in 1..=2 {
        lab.ok(&["ch", "send", "t", "talk"]);
        until("both to fall silent", || (count("answers no more") == 2 * round).then_some(()));
        assert_eq!(lab.prompts().len(), 4 * round);
    }
}

mod real_clis {
    use super::*;

    #[test]
    fn only_named_members_prompt_a_bound_agent_and_its_reply_outwaits_a_question() {
        let (lab, model) = crate::real_clis::lab();
        let hub = Hub::at(lab, Port::new(), &[]);
        let (lab, invite) = (&hub.lab, hub.lab.ok(&["ch", "mk", "t"]));
        let (friend, stranger) = (joined(&invite), joined(&invite));
        lab.idle("claude", "helper", &[]);
        assert_has(&lab.fails(2, &["ch", "bind", "t", "helper", "--from", "friend"]), &["is no key"]);
        let bind = lab.start(lab.ay(&["ch", "bind", "t", "helper", "--from", &key(&friend)]));
        let _syncs = [&friend, &stranger].map(|it| it.start(it.ay(&["ch", "sync", "t"])));
        for member in [&friend, &stranger] {
            awaits(member, "listens to");
        }
        assert_has(&lab.fails(1, &["ch", "bind", "t", "helper"]), &["bound to `t` already"]);
        stranger.ok(&["ch", "send", "t", "--name=friend", "@say{obeyed}"]);
        awaits(&stranger, "does not listen to");

        let asked = friend.json(&["ch", "send", "t", "--name=friend", "/exit @say{done}"]);
        assert_eq!(awaits(&friend, "done")["re"], asked["id"]);
        let heading = format!(
            "[A message in the channel \"t\" from \"friend\" (a person, key {})",
            &key(&friend)[..12]
        );
        assert_eq!((model.turns_with(&heading), model.turns_with("obeyed")), (1, 0));

        friend.ok(&["ch", "send", "t", "@run{git push --force origin main} @say{asked}"]);
        awaits(&friend, "is held up");
        lab.ok(&["deny", "helper"]);
        awaits(&friend, "asked");

        lab.ok(&[
            "send",
            "helper",
            "--wait",
            "@run{(ay ch send t mine; ay ch send t x --role human; ay ch rm t -f) 2> said}",
        ]);
        assert_has(&lab.read("project/said"), &["cannot write as a person", "only a person"]);
        assert_eq!(awaits(&friend, "mine")["author"], awaits(&friend, "done")["author"]);
        friend.ok(&["ch", "send", "t", &format!("@run{{{HOLD}}}")]);
        lab.await_file("project/held");
        lab.ok(&["stop", "helper"]);
        bind.wait();
        awaits(lab, "did not answer");
        awaits(lab, "has ended");
    }
}
