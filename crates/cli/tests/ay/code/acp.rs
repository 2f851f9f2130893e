use aye_testkit::assert_has;
use aye_testkit::strict::{bash, say};

use super::{Desk, node, write};

#[test]
fn a_client_on_the_sdk_allows_refuses_cancels_and_loads() {
    let desk = Desk::new("anthropic");
    desk.model.script([
        write("allowed", "text"),
        say("written"),
        bash("touch refused"),
        say("for ever").falling_silent(),
        say("in haste"),
        say("loaded"),
    ]);
    let (status, stdout, stderr) = desk.lab.run(node(&desk.lab, "acp-client.js"));
    assert_eq!((status, stderr.as_str()), (0, ""), "{stdout}");
    assert_has(
        &stdout,
        &[
            "asked edit Write allowed",
            "asked execute Bash touch refused",
            "ended end_turn end_turn cancelled end_turn end_turn",
            "shown diff text",
            "is in a turn",
            "replayed one two three",
            "said loaded",
        ],
    );
    assert!(desk.lab.read("project/allowed") == "text" && !desk.lab.path("project/refused").exists());
    desk.lab.assert_no_process_is_left();
}
