//! The dashboard and the channel widget in a real Chromium. The steps are in `browser.js` and `channels.js`.

use aye_testkit::Lab;

use super::{AY, Port};

/// `wrapper` is the start of the command line.
fn play_under(wrapper: &[&str], lab: &Lab, file: &str, story: &str) {
    let tool = |name| std::env::var(name).expect("run scripts/test, which installs Chromium");
    let (port, mut node) = (Port::new(), lab.command("env"));
    node.args(wrapper).arg(tool("AYE_TEST_CLIS") + "/node");
    node.arg(format!("{}/tests/ay/hub/{file}.js", env!("CARGO_MANIFEST_DIR")));
    node.args([story, &port.0.to_string(), &tool("AYE_TEST_CHROMIUM")]);
    assert!(node.status().unwrap().success());
}

fn play(lab: &Lab, file: &str, story: &str) {
    play_under(&[], lab, file, story);
}

#[test]
fn what_agents_say_stays_text() {
    play(&Lab::with_fake(AY), "browser", "text");
}

#[test]
fn views_keys_tasks_and_a_phone() {
    play(&Lab::with_fake(AY), "browser", "views");
}

#[test]
fn two_terminals_and_a_widget_converge_over_data_channels() {
    play(&Lab::new(AY), "channels", "direct");
}

#[test]
#[cfg(target_os = "linux")]
fn they_converge_between_networks_that_block_udp() {
    let lab = Lab::new(AY);
    let path = format!("PATH={}:/usr/sbin:/sbin", lab.env["PATH"]);
    play_under(&[&path, "unshare", "--map-root-user", "--net", "--mount"], &lab, "channels", "relayed");
}

#[test]
fn the_browser_agrees_with_the_shared_vectors_and_on_a_long_history() {
    play(&Lab::new(AY), "channels", "vectors");
}

#[test]
fn a_script_starts_and_closes_a_mounted_channel_without_waiting() {
    play(&Lab::new(AY), "channels", "lifetime");
}

#[test]
fn a_shared_link_steers_from_afar_until_it_ends() {
    play(&Lab::with_fake(AY), "channels", "share");
}

mod real_clis {
    #[test]
    fn a_person_steers_claude_and_outlasts_a_restart() {
        let (lab, _model) = crate::real_clis::lab();
        super::play(&lab, "browser", "steer");
    }

    #[test]
    fn the_widget_prompts_claude_and_shows_its_reply() {
        let (lab, _model) = crate::real_clis::lab();
        super::play(&lab, "channels", "claude");
    }
}
