//! Fuses the three sources into one verdict: status reports first, then hooks, then the screen.
//!
//! Dialogs belong to `choose`. Only the screen shows their options, and reports vouch for them.

use std::time::{Duration, Instant};

use aye_proto::text::ending;
use aye_proto::{ErrorKind, State};
use aye_screen::{Report, ReportState};

use crate::choose::judge_dialog;
use crate::clock::{Clock, seconds};
use crate::profile::{Meaning, Profile, matches};
use crate::read::Reading;
use crate::signals::{Hooked, Signals};
use crate::verdict::{Fault, Verdict};

/// A report can come a moment before its dialog is drawn, and outlast it by a moment.
const DIALOG_DELAY: Duration = seconds(2);
/// A hook can announce a turn before the report does. None follows if another hook blocks the prompt.
const REPORT_DELAY: Duration = seconds(10);
/// How long a sign of loading is believed once nothing moves.
const LOADING: Duration = seconds(6);
/// How long an unknown screen may stand still before it is taken to wait for a person.
const UNKNOWN_SCREEN: Duration = seconds(20);
const BLANK_SCREEN: Duration = seconds(120);
/// How long a CLI may take to show its input box, however much its screen moves.
const START_UP: Duration = seconds(180);
/// How long a hook's word that a turn runs is believed against a screen at rest.
const HOOK_SILENCE: Duration = seconds(120);

pub struct Evidence<'a> {
    pub profile: &'a Profile,
    pub reading: &'a Reading,
    pub signals: &'a Signals,
    /// This process has been at rest before.
    pub has_been_ready: bool,
    /// The file by which the folder would run programs, if it must not be trusted unasked.
    pub untrusted: Option<&'a str>,
    /// When the screen last changed, and when a report or a dialog last came or went.
    pub changed: Instant,
    pub signalled: Instant,
    pub began: Instant,
}

pub fn judge(evidence: &Evidence<'_>, clock: &mut Clock) -> Verdict {
    if let Some(verdict) = judge_dialog(evidence) {
        return verdict;
    }
    let reported = match (evidence.signals.blocked(), &evidence.signals.session) {
        (Some(report), _) => Some(blocked(report, evidence, clock)),
        (None, Some(report)) => by_report(report, evidence, clock),
        (None, None) => None,
    };
    reported.map(Verdict::reported).unwrap_or_else(|| by_hooks_and_screen(evidence, clock))
}

fn blocked(report: &Report, evidence: &Evidence<'_>, clock: &mut Clock) -> Verdict {
    if report.kind == "auth" && evidence.reading.input.is_some() {
        let fault = Fault { kind: ErrorKind::Auth, ..Fault::of(&report.message, evidence.profile) };
        Verdict::faulty(fault, "the CLI reports")
    } else if clock.elapsed(evidence.signalled, DIALOG_DELAY) {
        let what = [&report.message, &report.kind].into_iter().find(|it| !it.is_empty());
        Verdict::new(
            State::NeedsInput,
            format!(
                "the CLI waits for a person ({}) {}",
                what.map_or("no reason given", |it| it),
                ending(&evidence.reading.bare_text, 400)
            ),
        )
    } else {
        Verdict::new(moving(evidence), "the CLI reports a dialog that is not on screen")
    }
}

/// `None` where the report does not settle it.
fn by_report(report: &Report, evidence: &Evidence<'_>, clock: &mut Clock) -> Option<Verdict> {
    let Evidence { profile, reading, signals, .. } = evidence;
    if let Some((Hooked::Working, since)) = signals.hook
        && signals.report_lags
        && !clock.elapsed(since, REPORT_DELAY)
    {
        return Some(Verdict::new(State::Busy, "a hook says that a turn has begun"));
    }
    Some(match report.state {
        ReportState::Working => {
            if matches(&profile.reports.background, &report.message) && reading.sign(Meaning::Busy).is_none()
            {
                Verdict::new(State::Background, format!("the CLI reports: {}", report.message))
            } else {
                retrying(evidence)
                    .unwrap_or_else(|| Verdict::new(State::Busy, "the CLI reports that it is working"))
            }
        }
        ReportState::Error => {
            let own = (!report.message.is_empty()).then(|| fault(&report.message, evidence));
            let faults = [own, hook_fault(evidence), screen_fault(evidence)].into_iter().flatten();
            let best = faults.min_by_key(|fault| fault.kind == ErrorKind::Other);
            Verdict::faulty(
                best.unwrap_or_else(|| fault("the turn failed", evidence)),
                "the CLI reports an error",
            )
        }
        ReportState::Idle | ReportState::Done => {
            let in_view =
                profile.input.is_none() || reading.input.is_some() || reading.sign(Meaning::Viewer).is_some();
            if !in_view {
                return Some(unknown_screen(evidence, clock));
            }
            // Some CLIs go from `error` to `idle` at the first key, with the error still standing.
            if let Some(fault) = screen_fault(evidence).filter(|_| report.state == ReportState::Idle) {
                Verdict::faulty(fault, "the screen ends in an error")
            } else if signals.has_running_task() || reading.sign(Meaning::Background).is_some() {
                Verdict::new(State::Background, "the CLI reports no turn, but a task still runs")
            } else {
                Verdict::new(State::Idle, "the CLI reports that no turn is running")
            }
        }
        ReportState::Blocked | ReportState::Clear => return None,
    })
}

fn by_hooks_and_screen(evidence: &Evidence<'_>, clock: &mut Clock) -> Verdict {
    let Evidence { reading, signals, .. } = evidence;
    let by_sign = |meaning, state| {
        reading
            .sign(meaning)
            .map(|sign| Verdict::new(state, format!("the screen shows the sign `{}`", sign.id)))
    };
    if let Some(loading) = by_sign(Meaning::Loading, State::Starting)
        && !evidence.has_been_ready
        && !clock.elapsed(evidence.changed, LOADING)
    {
        return loading;
    }
    // A stop hook is not final: one of the person's own hooks can make the turn go on.
    if let Some(verdict) = retrying(evidence).or(by_sign(Meaning::Busy, State::Busy)) {
        return verdict;
    }
    if let Some(fault) = hook_fault(evidence) {
        return Verdict::faulty(fault, "a hook reports an error").reported();
    }
    if reading.input.is_none() && reading.sign(Meaning::Idle).or(reading.sign(Meaning::Viewer)).is_none() {
        return unknown_screen(evidence, clock);
    }
    if let Some(fault) = screen_fault(evidence) {
        return Verdict::faulty(fault, "the screen ends in an error");
    }
    // No hook fires after an interruption.
    if let Some((Hooked::Working, since)) = signals.hook
        && reading.sign(Meaning::Interrupted).is_none()
    {
        return match clock.elapsed(since.max(evidence.changed), HOOK_SILENCE) {
            true => {
                Verdict::faulty(fault("the turn stopped with no word of its end", evidence), "no hook came")
            }
            false => {
                Verdict::new(State::Busy, "a hook reported a prompt, and none the end of its turn").reported()
            }
        };
    }
    let at_rest = by_sign(Meaning::Background, State::Background)
        .unwrap_or_else(|| Verdict::new(State::Idle, "the screen shows an input box and no sign of work"));
    Verdict { reported: matches!(signals.hook, Some((Hooked::Stopped, _))), ..at_rest }
}

/// No input box and no dialog: the CLI is starting, redrawing, or showing something that Aye does not know.
fn unknown_screen(evidence: &Evidence<'_>, clock: &mut Clock) -> Verdict {
    let text = &evidence.reading.bare_text;
    let patience = match text.is_empty() {
        true => BLANK_SCREEN,
        false if matches(&evidence.profile.menu.hint, &ending(text, 80)) => DIALOG_DELAY,
        false => UNKNOWN_SCREEN,
    };
    let awaits_its_box = !evidence.has_been_ready && evidence.profile.input.is_some();
    if clock.elapsed(evidence.changed.max(evidence.signalled), patience)
        || awaits_its_box && clock.elapsed(evidence.began.max(evidence.signalled), START_UP)
    {
        let shown = if text.is_empty() { "it is blank".into() } else { ending(text, 240) };
        Verdict::new(State::NeedsInput, format!("no rule knows this screen: {shown}"))
    } else {
        Verdict::new(moving(evidence), "the screen shows no input box")
    }
}

fn moving(evidence: &Evidence<'_>) -> State {
    if evidence.has_been_ready { State::Busy } else { State::Starting }
}

fn fault(message: &str, evidence: &Evidence<'_>) -> Fault {
    Fault {
        carries_on: evidence.reading.sign(Meaning::CarriesOn).is_some(),
        ..Fault::of(message, evidence.profile)
    }
}

fn screen_fault(evidence: &Evidence<'_>) -> Option<Fault> {
    evidence.reading.sign(Meaning::Error).map(|sign| fault(&sign.text, evidence))
}

fn hook_fault(evidence: &Evidence<'_>) -> Option<Fault> {
    let Some((Hooked::Failed { name, message }, _)) = &evidence.signals.hook else { return None };
    let by_text = fault(if message.is_empty() { name } else { message }, evidence);
    let kind =
        if by_text.kind == ErrorKind::Other { Fault::of(name, evidence.profile).kind } else { by_text.kind };
    Some(Fault { kind, ..by_text })
}

/// Retrying after any other error is ordinary work.
fn retrying(evidence: &Evidence<'_>) -> Option<Verdict> {
    let fault = Fault::of(&evidence.reading.sign(Meaning::Retrying)?.text, evidence.profile);
    (fault.kind == ErrorKind::Limit)
        .then(|| Verdict::faulty(Fault { carries_on: true, ..fault }, "the CLI is retrying"))
}
