//! Ending processes by a name that others on the machine may share.

use super::{Call, Options};
use crate::judge::Judge;
use crate::text::{self, LISTING, among};

/// Common names that look specific.
const COMMON: &str = "ssh-agent gpg-agent gnome-shell gnome-terminal redis-server rust-analyzer google-chrome \
    chromium-browser php-fpm agent-yes claude-code";

const PGREP_VALUED: &str = "-u -U -g -G -P -s -t -F --signal --parent --pidfile --user";

impl Judge<'_> {
    pub(super) fn processes(&mut self, call: Call) {
        let first = call.args.first().map_or("", String::as_str);
        if among(first, "-0 -l -L --list") {
            return;
        }
        match call.name {
            "kill" => {
                // The first option is the signal, so only a later `-1` means every process.
                let targets = &call.args[usize::from(first.starts_with('-'))..];
                if targets.iter().any(|target| among(target, "-1 1") || (target == "0" && first != "0")) {
                    self.hold("it ends every process that it can reach");
                } else if targets.iter().any(|target| target.contains(LISTING)) {
                    self.hold("it ends processes that were picked by a broad name");
                }
            }
            "taskkill" if call.args.iter().any(|arg| arg.to_lowercase().ends_with("/im")) => {
                self.hold("it ends every process with a given name")
            }
            "pkill" | "killall" | "killall5" => {
                if let Some(name) = broad_choice(call) {
                    self.hold(format!("it ends every process that matches {}", text::shown(&name)));
                }
            }
            _ => {}
        }
    }
}

/// What `pkill`, `pgrep` or `killall` picks by, if that is broad.
pub fn broad_choice(call: Call) -> Option<String> {
    let is_signal = |arg: &&String| {
        arg.len() > 2 && arg.starts_with('-') && arg[1..].chars().all(|c| c.is_ascii_uppercase())
    };
    let args: Vec<_> = call.args.iter().filter(|arg| !is_signal(arg)).cloned().collect();
    let options = Options::parse(&args, PGREP_VALUED);
    if options.has("-P -F -g --parent --pidfile") {
        return None;
    }
    if options.operands.is_empty() {
        return Some("any name".into());
    }
    options.operands.iter().find(|pattern| is_broad(pattern)).map(|pattern| format!("`{pattern}`"))
}

/// A pattern is specific if it has more to it than one program's name.
pub fn is_broad(pattern: &str) -> bool {
    text::tame(pattern).split('|').any(|choice| {
        let choice = choice.replace(['[', ']', '^', '$', '(', ')', '\\'], "").to_lowercase();
        let choice = choice.trim_matches(|c: char| matches!(c, '.' | '*' | '+' | ' ') || text::is_opaque(c));
        let is_installed = choice.contains("bin/") && choice.starts_with('/') && !choice.contains(' ');
        let name = if is_installed { text::file_name(choice) } else { choice };
        let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        let is_port = unversioned.is_empty() && name.len() > 3;
        !is_port && (name.len() < 3 || unversioned.chars().all(char::is_alphabetic) || among(name, COMMON))
    })
}
