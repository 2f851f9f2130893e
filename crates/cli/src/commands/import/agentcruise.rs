//! AgentCruise's settings.

use aye_proto::plan::THEMES;

use super::importer::{Importer, fields, leave, read};
use crate::failure::Failure;

pub fn settings(to: &mut Importer) -> Result<(), Failure> {
    for (key, value) in fields(&read(&to.user.join(".agentcruise/config.json"))?) {
        let what = format!("AgentCruise's {key}");
        match (key.as_str(), value.as_str().map(str::to_lowercase)) {
            ("theme", Some(name)) if THEMES.contains(&name.as_str()) => {
                to.set("config.toml", &["theme"], Some(name))?
            }
            ("theme", _) => leave(&what, "Aye has no such theme"),
            ("bgWait", text) => {
                to.set("config.toml", &["bg_wait"], Some(format!("{}s", text.unwrap_or(value.to_string()))))?
            }
            ("server" | "name", _) => {
                leave(&what, "Aye's hub is another; `ay serve invite NAME` links a machine to it")
            }
            _ => leave(&what, "Aye has no such setting"),
        }
    }
    Ok(())
}
