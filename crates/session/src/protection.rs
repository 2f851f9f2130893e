//! Decides which of the guard and the sandbox protect a launch, and says so in one line.

use std::path::Path;

use aye_pilot::args::{items, skips_permissions};
use aye_pilot::profile::{DialogKind, Off, Profile, matches};
use aye_sys::sandbox;

use crate::environment::expand_for;
use crate::project;

/// Whether a flag in `given`, or a setting that holds in the folder `place`, has turned the thing off.
pub(crate) fn is_off(off: &Off, profile: &Profile, given: &[String], place: &Path) -> bool {
    let by_flag = items(given, &profile.args).iter().any(|item| matches(&off.flag, &item.words.join(" ")));
    by_flag
        || off.settings.iter().any(|setting| {
            let files = setting.files.iter().filter_map(|file| expand_for(profile, file).ok());
            let mut paths =
                files.flat_map(|file| project::folders_of_clis(place).map(move |folder| folder.join(&file)));
            paths.any(|path| {
                project::settings_in(&path).is_some_and(|it| it.pointer(&setting.at) == Some(&setting.is))
            })
        })
}

/// How much of what an agent does the guard is asked about.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sight {
    Off,
    Nothing,
    /// What the CLI asks about in a dialog, or tells a hook that it may fail to run.
    Some,
    /// What would leave a sandbox of the CLI's own, which Aye's would have to replace.
    Escalations,
    All,
}

impl Sight {
    pub fn of(profile: &Profile, is_gated: bool, given: &[String], place: &Path) -> Self {
        let has_own_sandbox = !profile.sandbox.args.is_empty();
        let asks = !skips_permissions(given, &profile.args)
            && !is_off(&profile.sandbox.own_off, profile, given, place)
            && profile.dialogs.iter().any(|dialog| dialog.kind == DialogKind::Permission);
        match (is_gated, asks) {
            (true, _) if profile.guard.sees_all => Self::All,
            (false, false) => Self::Nothing,
            (false, true) if has_own_sandbox => Self::Escalations,
            _ => Self::Some,
        }
    }

    pub fn describe(self, confined: bool) -> String {
        let guard = match self {
            Self::Off => "the guard is off",
            Self::Escalations if !confined => {
                return "the guard sees the commands that leave the CLI's own sandbox".into();
            }
            Self::Nothing | Self::Escalations => "the guard sees no command",
            Self::Some => "the guard sees some commands",
            Self::All => "the guard sees every command",
        };
        match confined {
            true => format!("{guard}, and the sandbox ({}) bounds writes", sandbox::NAME),
            false => format!("{guard}, and there is no sandbox"),
        }
    }

    /// Whether to confine. `obstacle` is why that cannot be done here, and is asked only if it matters.
    pub fn needs_sandbox(
        self,
        wanted: Option<bool>,
        obstacle: impl FnOnce() -> Option<String>,
    ) -> Result<bool, String> {
        let obstacle = match (wanted, self) {
            (Some(false), _) => "the sandbox is turned off".to_owned(),
            (None, Self::Off | Self::Escalations | Self::All) => return Ok(false),
            _ => match obstacle() {
                Some(obstacle) => obstacle,
                None => return Ok(true),
            },
        };
        match (wanted, self) {
            (Some(true), _) => Err(format!("there can be no sandbox: {obstacle}. Use a container instead")),
            (_, Self::Nothing) => Err(format!(
                "nothing would protect your files: the guard would see no command, and {obstacle}. Pass --guard=off to run it all the same"
            )),
            _ => Ok(false),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_agent_never_runs_unprotected_unless_the_guard_is_turned_off() {
        for sight in [Sight::Off, Sight::Nothing, Sight::Some, Sight::Escalations, Sight::All] {
            for (wanted, works) in
                [None, Some(true), Some(false)].into_iter().flat_map(|it| [(it, true), (it, false)])
            {
                let confined = sight.needs_sandbox(wanted, || (!works).then(|| "no kernel".into()));
                let case = format!("{sight:?} {wanted:?} {works}: {confined:?}");
                let should = wanted.unwrap_or(matches!(sight, Sight::Nothing | Sight::Some));
                assert_eq!(confined == Ok(true), should && works, "{case}");
                let is_refused =
                    wanted == Some(true) && !works || sight == Sight::Nothing && !(should && works);
                assert_eq!(confined.is_err(), is_refused, "{case}");
            }
        }
    }
}
