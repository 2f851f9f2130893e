//! Other machines, and the commands that go through a hub.

use aye_testkit::{Lab, assert_has, until};
use serde_json::json;

use super::{AY, Hub};

#[test]
fn a_machine_carries_on_without_its_hub_and_fills_in_what_was_missed() {
    let (mut hub, other) = (Hub::new(&[]), Lab::with_fake(AY));
    other.idle("claude", "a", &["before the link"]);
    other.ok(&["link", "-d", &hub.invite("box")]);
    assert_eq!(hub.sees("a", "state", "idle")["machine_name"], "box");
    hub.kill();
    other.ok(&["send", "a", "--wait", "with no hub"]);
    other.idle("claude", "b", &[]);
    hub.start();
    hub.sees("box:b", "online", true);
    hub.has_the_events_of(&other, "box");

    other.ok(&["link", "--stop"]);
    hub.kill();
    hub.start();
    hub.sees("b", "online", false);
    hub.has_the_events_of(&other, "box");
    assert_eq!(hub.post("agents/a/send", json!({"text": "lost"})).0, 503);
    assert_has(&other.call(&["ls", "--server", &hub.server()]).2, &["box is offline"]);
    assert_has(&other.call(&["link", "-d", &hub.url()]).2, &["as box"]);
}

#[test]
fn server_starts_one_link_and_keeps_only_the_machine_s_token() {
    let (hub, mut other) = (Hub::new(&[]), Lab::with_fake(AY));
    other.set("AYE_TOKEN", &hub.token);
    other.idle("claude", "a", &["--server", &hub.url().replace("http", "ws")]);
    hub.sees("a", "online", true);
    let link = other.json(&["link"])[0]["pid"].clone();
    other.set("AYE_SERVER", &hub.url());
    other.ok(&["loop", "go", "--name", "b"]);
    hub.sees("b", "state", "exited");
    assert_eq!((&other.json(&["link"])[0]["pid"], hub.get("machines").as_array().unwrap().len()), (&link, 2));
    let kept = other.read(&format!("home/.aye/links/127-0-0-1-{}.json", hub.port.0));
    assert!(kept.contains("aym_") && !kept.contains(&hub.token));
    assert_eq!(hub.get("agents/b/report")["outcome"], "done");
    other.ok(&["link", "--stop"]);
    hub.sees("b", "online", false);
    assert_eq!(hub.get("agents/b/report")["outcome"], "done");

    hub.lab.idle("claude", "own", &["--server", &hub.url()]);
    assert_eq!(hub.lab.json(&["link"]), json!([]));
}

#[test]
fn a_resume_starts_the_link_to_the_configured_hub_as_after_a_reboot() {
    let (hub, other) = (Hub::new(&[]), Lab::with_fake(AY));
    other.ok(&["link", "-d", &hub.invite("box")]);
    other.ok(&["link", "--stop"]);
    other.idle("claude", "a", &[]);
    other.ok(&["stop", "a"]);
    other.write("home/.aye/config.toml", &format!("server = '{}'", hub.url()));
    other.ok(&["resume", "a"]);
    hub.sees("a", "state", "idle");
}

#[test]
fn a_machine_starts_programs_only_if_it_opted_in_and_is_dropped_when_revoked() {
    let (hub, other) = (Hub::new(&[]), Lab::with_fake(AY));
    other.ok(&["link", "-d", &hub.invite("box")]);
    other.ok(&["loop", "go", "-l", "5", "-d", "1h", "--detach", "--name", "night"]);
    assert_eq!(hub.sees("night", "doing", "between rounds")["round"], 1);
    let launch =
        json!({"cli": "claude", "folder": other.path("project"), "name": "new", "prompt": "--guard=off"});
    other.script("wrapper", "touch $LAB/wrapped; exec claude \"$@\"");
    let wrap = json!({"changes": {"launcher": "wrapper"}});
    assert_has(&hub.post("machines/box/launch", launch.clone()).1, &["--allow-launch"]);
    assert_eq!(hub.post("agents/night/set", wrap.clone()).0, 403);
    assert_eq!(hub.post("agents/night/set", json!({"changes": {"Done_When": "true"}})).0, 400);
    assert_eq!(hub.post("agents/night/set", json!({"changes": {"loops": "+2"}})).0, 200);
    hub.sees("night", "loops", 7);
    let mut terminal = other.terminal(other.ay(&["attach", "--server", &hub.server(), "night"]));
    terminal.expect("round 1/7");
    terminal.send("\x0fxyz");
    terminal.expect("xyz");
    terminal.send("\r");
    until("the prompt", || other.prompts().contains(&"xyz".into()).then_some(()));
    terminal.send("\x1c");
    terminal.wait();

    other.ok(&["link", "-d", "--allow-launch", &hub.url()]);
    until("the new link", || {
        hub.get("machines")
            .as_array()?
            .iter()
            .all(|it| it["accepts_launches"] == true && it["online"] == true)
            .then_some(())
    });
    assert_eq!(hub.post("machines/box/launch", launch).0, 200);
    until("the prompt", || other.prompts().iter().any(|it| it.trim() == "--guard=off").then_some(()));
    other.await_state("night", "idle");
    let (status, body) = hub.post("agents/night/set", wrap);
    assert_eq!(status, 200, "{body}");
    other.await_file("wrapped");

    hub.lab.ok(&["serve", "token", "revoke", "box"]);
    until("the link to end", || other.json(&["link"])[0]["pid"].is_null().then_some(()));
    assert_has(&other.ok(&["link"]), &["refused"]);
    until("its agents to go", || (hub.get("agents") == json!([])).then_some(()));
}

#[test]
fn ls_send_tail_and_attach_go_through_a_hub_until_it_stops() {
    let (mut hub, mut other) = (Hub::new(&[]), Lab::new(AY));
    hub.lab.idle("claude", "a", &[]);
    hub.sees("a", "state", "idle");
    let server = &format!("--server=http://aye.localhost:{}", hub.port.0);
    assert_has(&other.fails(1, &["ls", server]), &["AYE_TOKEN"]);
    other.set("AYE_TOKEN", &hub.token);
    assert_has(&other.ok(&["ls", server]), &["hub:a", "idle"]);
    assert_eq!(other.listed(&[server, "claude"], "name"), ["a"]);
    assert_has(&other.fails(2, &["send", server, "no/one?", "x"]), &["no/one?"]);
    let following = other.start(other.ay(&["tail", server, "a", "-f"]));
    assert_has(&other.ok(&["send", server, "a", "--wait", "-", "@say{検証 done}"]), &["検証 done"]);
    until("the reply", || following.printed()[0].contains("検証 done").then_some(()));
    assert_eq!(other.ok(&["tail", server, "a"]), hub.lab.ok(&["tail", "a"]));

    for detaches in [true, false] {
        let mut terminal = other.terminal(other.ay(&["attach", server, "a"]));
        terminal.expect("? for shortcuts");
        terminal.send(format!("@say{{{detaches} x}}"));
        terminal.expect(&format!("{detaches} x}}"));
        terminal.send("\r");
        terminal.expect(&format!("● {detaches} x"));
        if detaches {
            terminal.send("\x1c")
        } else {
            hub.kill()
        }
        assert_eq!(terminal.wait().code(), Some(i32::from(!detaches)));
    }
    assert_eq!(following.wait().0, 1);
    assert_has(&other.fails(1, &["ls", server]), &["cannot reach"]);
    hub.lab.ok(&["send", "a", "--wait", "still here"]);
}

#[test]
fn a_held_act_is_shown_in_full_and_a_late_answer_misses_the_next() {
    let hub = Hub::new(&[]);
    hub.lab.write("home/.aye/config.toml", crate::safety::ASK_FOR_TOUCH);
    let acts = ["one", "two"].map(|end| format!("touch held; : {} {end}", "long ".repeat(300)));
    hub.lab.detach("claude", "a", &[&format!("@gated{{{}}} @gated{{{}}}", acts[0], acts[1])]);
    let asking = |act: &str| {
        until("the act", || {
            let agent = hub.sees("a", "state", "needs_input");
            // For a moment the hub can show the new act with the last one's state, which `asking` depends on.
            let is_current = || agent["state_since"] == hub.lab.json(&["status", "a"])["state_since"];
            (agent["held"]["act"] == act && is_current()).then(|| json!({"asking": agent["asking"]}))
        })
    };
    let first = asking(&acts[0]);
    assert_eq!(hub.post("agents/a/deny", first.clone()).0, 200);
    let second = asking(&acts[1]);
    assert_eq!((hub.post("agents/a/approve", first).0, hub.lab.path("project/held").exists()), (409, false));
    assert_eq!(hub.post("agents/a/approve", second).0, 200);
    hub.lab.await_file("project/held");
}

#[test]
fn a_machine_stays_itself_after_a_mistyped_invitation_and_a_hub_of_its_own() {
    let (mut earlier, lab) = (Hub::new(&[]), Lab::new(AY));
    earlier.kill();
    let Hub { lab: machine, port, token, .. } = earlier;
    let own = format!("127.0.0.1:{}/#token={token}", port.0);
    assert_has(&machine.call(&["link", "-d", &own]).2, &["own hub"]);
    // As through a tunnel, another hub has the same address.
    let hub = Hub::at(lab, port, &[]);
    let invitation = hub.invite("box");
    assert_has(&machine.call(&["link", "-d", &invitation]).2, &["as box"]);
    machine.fails(1, &["link", &invitation[..invitation.len() - 1]]);
    assert_has(&machine.call(&["link", "-d", &hub.url()]).2, &["as box"]);
}
