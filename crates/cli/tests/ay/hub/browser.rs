//! The dashboard in a real Chromium. The steps are in `browser.js`.

use aye_testkit::Lab;

use super::{AY, Port};

fn play(lab: &Lab, story: &str) {
    let tool = |name| std::env::var(name).expect("run scripts/test, which installs Chromium");
    let (port, mut node) = (Port::new(), lab.command(tool("AYE_TEST_CLIS") + "/node"));
    node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/ay/hub/browser.js"));
    node.args([story, &port.0.to_string(), &tool("AYE_TEST_CHROMIUM")]);
    assert!(node.status().unwrap().success());
}

#[test]
fn what_agents_say_stays_text() {
    play(&Lab::with_fake(AY), "text");
}

#[test]
fn views_keys_tasks_and_a_phone() {
    play(&Lab::with_fake(AY), "views");
}

mod real_clis {
    #[test]
    fn a_person_steers_claude_and_outlasts_a_restart() {
        let (lab, _model) = crate::real_clis::lab();
        super::play(&lab, "steer");
    }
}
