//! Which agents a loop runs, and who pays for each.

use std::path::Path;

use aye_pilot::args::value_of;
use aye_pilot::profile::{Library, Profile, ProfileError};
use aye_proto::plan::Seat;
use aye_session::account::Payer;
use aye_session::{hooks, seat};
use aye_store::Home;

use super::options::{Options, Pay};
use crate::commands::launch::{check_team, check_variables, program};
use crate::failure::Failure;
use crate::ui;

pub struct Agent {
    pub profile: Profile,
    pub launcher: Option<String>,
    pub args: Vec<String>,
}

/// `text` is a CLI, an alias or a wrapper, with any arguments. `cli` is what `--cli` says a wrapper runs.
pub fn find(text: &str, cli: Option<&str>, home: &Home) -> Result<Agent, Failure> {
    let library = Library::new(home.profiles());
    let failure = |error| Failure::of_profile(error, home, library.names());
    let words = shlex::split(text).unwrap_or_default();
    let Some((first, args)) = words.split_first() else {
        return Err(failure(ProfileError::Unknown(text.into())));
    };
    let (args, name) =
        (args.to_vec(), Path::new(first).file_name().unwrap_or_default().to_string_lossy().to_lowercase());
    match library.load(first) {
        Err(ProfileError::Unknown(_)) => {}
        loaded => return Ok(Agent { profile: loaded.map_err(failure)?, launcher: None, args }),
    }
    let quoted = shlex::try_quote(first).map_err(Failure::usage)?.into_owned();
    let launcher = program::find(&quoted).is_ok().then_some(quoted);
    let is_meant = |profile: &Profile| match cli {
        Some(cli) => launcher.is_some() && profile.name.eq_ignore_ascii_case(cli),
        None => {
            profile.aliases.contains(&name)
                || launcher.is_some() && name.split(['-', '_', '.']).any(|part| part == profile.name)
        }
    };
    let mut profiles: Vec<Profile> =
        library.names().into_iter().filter_map(|name| library.load(name).ok()).filter(is_meant).collect();
    // A profile inherits the aliases of the one that it extends.
    profiles.sort_by_key(|profile| profile.extends.is_none());
    match profiles.pop() {
        // A wrapper's own arguments come before Aye's.
        Some(profile) if launcher.is_some() => {
            Ok(Agent { profile, launcher: Some(text.into()), args: Vec::new() })
        }
        Some(profile) => Ok(Agent { profile, launcher, args }),
        None if launcher.is_some() => Err(Failure::usage(format!(
            "Aye cannot tell which CLI `{first}` runs"
        ))
        .with_hint("Say so, as in --cli codex. If it is the start of the task, put the task in quotes.")),
        None => Err(failure(ProfileError::Unknown(first.clone()))),
    }
}

/// `given` is the first seat's arguments.
pub fn seats(
    first: &Profile,
    given: &[String],
    options: &Options,
    has_hooks: bool,
    home: &Home,
) -> Result<Vec<Seat>, Failure> {
    let model = options.model.clone().or(value_of(given, &first.args.model, &first.args).map(str::to_owned));
    let smaller =
        first.limits.smaller_model.clone().filter(|_| model.is_none() && options.fallback.is_empty());
    let mut seats = vec![Seat { cli: first.name.clone(), model, ..Seat::default() }];
    seats.extend(smaller.map(|model| Seat {
        cli: first.name.clone(),
        model: Some(model),
        steps_down: true,
        ..Seat::default()
    }));
    for text in &options.fallback {
        let (name, model) = text
            .trim()
            .split_once(':')
            .map_or((text.trim(), None), |(name, model)| (name, Some(model.to_owned())));
        let Agent { profile, launcher, .. } = find(name, None, home)?;
        let seat = Seat { cli: profile.name, model, launcher, ..Seat::default() };
        if seat.model.as_ref().is_some_and(|it| it.is_empty() || it.starts_with('-'))
            || seats.contains(&seat)
            || name.contains(char::is_whitespace)
        {
            return Err(Failure::usage(format!("`{text}` is no other agent or model"))
                .with_hint("Write it like --fallback codex,claude:sonnet."));
        }
        seats.push(seat);
    }
    for seat in &mut seats {
        let profile = seat::profile(seat, home).map_err(|error| Failure::of_profile(error, home, []))?;
        let lacks = match options.headless {
            true => profile.headless.is_none().then_some(("has no headless mode", "Leave out --headless.")),
            false => {
                profile.input.is_none().then_some(("has no input box that Aye knows", "Add --headless."))
            }
        };
        if let Some((what, hint)) = lacks {
            return Err(Failure::usage(format!("{} {what}", seat.cli)).with_hint(hint));
        }
        check_team(&profile, &options.launch)?;
        let args = seat::args(seat, &profile, (given, first), options.headless);
        seat.gauges = hooks::gauges(&profile, &args, &std::env::current_dir()?, has_hooks, options.headless);
        if options.pay == Some(Pay::Subscription) {
            if !Payer::of(&profile).has_subscription && !profile.account.subscription.is_empty() {
                return Err(Failure::usage(format!("{} is not signed in to a subscription", seat.cli))
                    .with_hint("Sign in with the CLI itself, or leave out --pay."));
            }
            seat.unset.clone_from(&profile.account.overriding);
        }
    }
    Ok(seats)
}

/// Finds each fallback's program, and says who pays. `key_may_pay` lets a key outrank a subscription.
pub fn ready(
    seats: &mut [Seat],
    launcher: Option<&String>,
    key_may_pay: bool,
    hint: &str,
    home: &Home,
) -> Result<Vec<String>, Failure> {
    let (first, mut lines) = (seats[0].cli.clone(), Vec::new());
    for seat in seats {
        let profile = seat::profile(seat, home).map_err(|error| Failure::of_profile(error, home, []))?;
        check_variables(&profile)?;
        if seat.cli != first || seat.launcher.is_some() {
            seat.command = program::of(seat.launcher.as_deref(), &profile)?;
        }
        let payer = Payer::of(&profile);
        if let Some(key) = payer.key.as_ref().filter(|_| payer.has_subscription && !key_may_pay) {
            return Err(Failure::usage(format!(
                "{key} is set, so {} would bill that account and not your subscription",
                seat.cli
            ))
            .with_hint(hint));
        }
        lines.push(format!(
            "{seat}{}: {}",
            if seat.steps_down { ", if the usual model is refused" } else { "" },
            if seat.launcher.is_some() || launcher.is_some() && seat.cli == first {
                format!("its launcher may choose the account. Otherwise {}", payer.describe())
            } else {
                payer.describe()
            }
        ));
    }
    Ok(lines)
}

pub fn tell(lines: &[String]) {
    lines.iter().for_each(|line| ui::note(line));
}
