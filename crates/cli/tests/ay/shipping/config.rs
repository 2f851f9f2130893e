use aye_testkit::{Lab, assert_has};
use serde_json::json;

use crate::AY;

#[test]
fn each_setting_names_its_source_and_no_secret_shows() {
    let mut lab = Lab::new(AY);
    lab.write("home/.aye/config.toml", "\u{feff}cli = 'pi'\r\ntheme = 'sky'\r\nnotify_command = 'curl secret6'\r\nproxy = 'http://me:secret1@host:1'\r\nserver = 'https://hub/#secret2'\r\n");
    lab.write(
        "home/.aye/code.toml",
        "retries = 2\n[mcp.a]\nurl = 'https://a/secret3'\nbearer = 'secret7'\nheaders = { Authorization = 'secret4' }",
    );
    lab.write("project/.aye.toml", "rules.deny = ['Bash(make)']");
    lab.set("AYE_CLI", "codex");
    lab.set("OPENAI_API_KEY", "secret5");
    let (all, file) = (lab.json(&["config"]), |path| lab.path(path).display().to_string());
    for (key, value, from) in [
        ("cli", json!("codex"), "AYE_CLI".into()),
        ("theme", json!("sky"), file("home/.aye/config.toml")),
        ("pause_key", json!("ctrl-]"), "default".into()),
        ("rules.deny", json!(["Bash(make)"]), file("project/.aye.toml")),
        ("code.retries", json!(2), file("home/.aye/code.toml")),
        ("code.providers.openai.key", json!("(hidden)"), "OPENAI_API_KEY".into()),
    ] {
        assert!(
            all.as_array().unwrap().contains(&json!({"key": key, "value": value, "from": from})),
            "{key}: {all}"
        );
    }
    assert!(!(all.to_string() + &lab.ok(&["config"])).contains("secret"));
    assert_has(&lab.ok(&["config", "BG-wait"]), &["bg_wait = \"30m\""]);

    lab.write("home/.aye/config.toml", "\nserver = 'https://hub/#secret");
    let (status, _, stderr) = lab.call(&["config"]);
    assert!(status == 2 && stderr.contains("line 2") && !stderr.contains("secret"), "{stderr}");
}
