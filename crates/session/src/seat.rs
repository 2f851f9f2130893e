//! How a seat of a loop is run: its program, its profile and its arguments.

use aye_pilot::args::{items, skips_permissions, without_conversation};
use aye_pilot::profile::{Library, Profile, ProfileError, Variable};
use aye_proto::plan::Seat;
use aye_store::Home;

use crate::environment::{Unset, expand};

const OWN_PROGRAM: &str = "{ay}";

#[derive(Debug, thiserror::Error)]
pub enum ProgramError {
    #[error("`{0}` is not a command; check its quotes")]
    Unbalanced(String),
    #[error(transparent)]
    Unset(#[from] Unset),
    #[error("`{0}` is not installed, or not on PATH")]
    Missing(String),
}

/// The words of `command`, with the program's full path first.
pub fn program(command: &str) -> Result<Vec<String>, ProgramError> {
    let words = shlex::split(command)
        .filter(|words| !words.is_empty())
        .ok_or_else(|| ProgramError::Unbalanced(command.into()))?;
    let mut words = words.iter().map(|word| expand(word)).collect::<Result<Vec<_>, _>>()?;
    if words[0] == OWN_PROGRAM {
        let own = aye_sys::own_program().map_err(|_| ProgramError::Missing("ay".into()))?;
        words[0] = own.to_string_lossy().into_owned();
    }
    words[0] = which::which(&words[0])
        .map_err(|_| ProgramError::Missing(words[0].clone()))?
        .to_string_lossy()
        .into_owned();
    Ok(words)
}

/// Without the variables that the seat must not get.
pub fn profile(seat: &Seat, home: &Home) -> Result<Profile, ProfileError> {
    let mut profile = Library::new(home.profiles()).load(&seat.cli)?;
    profile.env.extend(seat.unset.iter().map(|name| (name.clone(), Variable::Inherit(false))));
    Ok(profile)
}

/// `first` is the arguments and the profile of the first seat. Another CLI takes over only `-y`.
pub fn args(seat: &Seat, profile: &Profile, first: (&[String], &Profile), is_headless: bool) -> Vec<String> {
    let (given, first_profile) = first;
    let mut words =
        if profile.name == first_profile.name { without_conversation(given, profile) } else { Vec::new() };
    if let Some((model, flag)) = seat.model.as_ref().zip(profile.args.model.first()) {
        let others =
            items(&words, &profile.args).into_iter().filter(|item| !item.is_any(&profile.args.model));
        words = others.flat_map(|item| item.words).chain([flag, model]).cloned().collect();
    }
    let chooses = |flags: &[String]| items(&words, &profile.args).iter().any(|item| item.is_any(flags));
    // A headless call can ask nobody, so the guard and the sandbox take the place of its dialogs.
    let must_not_ask = (is_headless || profile.headless.as_ref().is_some_and(|it| it.skips_in_any_loop))
        && !profile.headless.as_ref().is_some_and(|headless| chooses(&headless.permissions));
    if (must_not_ask || skips_permissions(given, &first_profile.args))
        && !skips_permissions(&words, &profile.args)
    {
        words.extend_from_slice(&profile.args.skip_permissions);
    }
    words
}
