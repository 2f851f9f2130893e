//! A loop's settings as people write them: as flags, in the panel and to `ay set`.

use std::time::Duration;

use aye_proto::duration;
use aye_proto::plan::{Plan, THEMES};

pub use crate::window::parse as window;

const NONE: &str = "none";

pub fn count(text: &str) -> Result<u32, String> {
    text.trim()
        .parse()
        .ok()
        .filter(|count| *count > 0)
        .ok_or_else(|| format!("`{text}` is not a whole number above 0"))
}

pub fn span(text: &str) -> Result<Duration, String> {
    duration::parse(text)
        .map_err(|error| error.to_string())
        .and_then(|span| if span.is_zero() { Err("it must be longer than 0".into()) } else { Ok(span) })
}

fn positive(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|number: &f64| number.is_finite() && *number > 0.0)
}

pub fn minutes(text: &str) -> Result<Duration, String> {
    positive(text)
        .and_then(|minutes| span(&(minutes * 60.0).to_string()).ok())
        .ok_or_else(|| format!("`{text}` is not a number of minutes above 0"))
}

pub fn dollars(text: &str) -> Result<f64, String> {
    positive(text.trim().trim_start_matches('$'))
        .ok_or_else(|| format!("`{text}` is not a sum of dollars above 0, such as 5 or 0.50"))
}

pub fn tokens(text: &str) -> Result<u64, String> {
    let lower = text.trim().to_lowercase().replace([',', '_'], "");
    let (number, scale) = [("k", 1e3), ("m", 1e6)]
        .into_iter()
        .find_map(|(unit, scale)| Some((lower.strip_suffix(unit)?, scale)))
        .unwrap_or((&lower, 1.0));
    positive(number)
        .map(|number| (number * scale).ceil() as u64)
        .ok_or_else(|| format!("`{text}` is not a number of tokens, such as 500k or 2m"))
}

pub fn percent(text: &str) -> Result<f64, String> {
    // `0.8` is more likely a fraction than 0.8%, and guessing either way would be wrong for someone.
    let number = positive(text.trim().trim_end_matches('%')).filter(|it| (1.0..=100.0).contains(it));
    number.ok_or_else(|| format!("`{text}` is not a percentage from 1 to 100, such as 80%"))
}

pub fn theme(text: &str) -> Result<String, String> {
    let found = THEMES.iter().find(|theme| theme.eq_ignore_ascii_case(text.trim()));
    found
        .map(|theme| (*theme).to_owned())
        .ok_or_else(|| format!("`{text}` is not a theme; choose from {}", THEMES.join(", ")))
}

pub fn sentinel(text: &str) -> Result<String, String> {
    Some(text.trim().to_owned())
        .filter(|it| !it.is_empty() && !it.contains('\n'))
        .ok_or("a sentinel is one line of text".into())
}

pub fn words(text: &str) -> Result<String, String> {
    Some(text.to_owned()).filter(|it| !it.trim().is_empty()).ok_or("it is empty".into())
}

pub fn switch(text: &str) -> Result<bool, String> {
    match text.trim().to_lowercase().as_str() {
        "on" | "true" | "yes" | "1" => Ok(true),
        "off" | "false" | "no" | "0" => Ok(false),
        _ => Err(format!("`{text}` is neither on nor off")),
    }
}

pub fn on_or_off(is_on: bool) -> String {
    if is_on { "on" } else { "off" }.into()
}

/// Each setting that can change in mid-run, with its value as `set` reads it.
pub fn list(plan: &Plan) -> Vec<(&'static str, String)> {
    fn or_none<T>(value: Option<T>, show: impl FnOnce(T) -> String) -> String {
        value.map_or(NONE.into(), show)
    }
    let bounds = &plan.bounds;
    vec![
        ("loops", or_none(bounds.loops, |it| it.to_string())),
        ("delay", duration::show(plan.delay)),
        ("timeout", or_none(plan.timeout, duration::show)),
        ("hard-timeout", or_none(plan.hard_timeout, duration::show)),
        ("command", plan.task.clone()),
        ("clear", on_or_off(plan.clear)),
        ("restart", on_or_off(plan.restart)),
        ("theme", plan.theme.clone()),
        ("until", or_none(plan.until.clone(), |it| it)),
        ("bg-wait", duration::show(plan.bg_wait)),
        ("time", or_none(plan.window, |it| it.to_string())),
        ("condition", or_none(plan.condition.clone(), |it| it)),
        ("done-when", or_none(plan.done_when.clone(), |it| it)),
        ("minutes", or_none(bounds.minutes, |it| (it.as_secs_f64() / 60.0).to_string())),
        ("for", or_none(bounds.wall, duration::show)),
        ("max-cost", or_none(bounds.cost, |it| it.to_string())),
        ("max-tokens", or_none(bounds.tokens, |it| it.to_string())),
        ("max-usage", or_none(bounds.usage, |it| format!("{it}%"))),
        ("stall", or_none(bounds.stall, |it| it.to_string())),
        ("exit-on-done", on_or_off(plan.exit_on_done)),
    ]
}

/// `key` in the spelling of `list`.
pub fn canonical(key: &str) -> String {
    let key = key.trim().trim_start_matches('-').to_lowercase().replace('_', "-");
    if key == "task" { "command".into() } else { key }
}

/// `begun` is how many rounds are done or running.
pub fn set(plan: &mut Plan, key: &str, text: &str, begun: u32) -> Result<(), String> {
    fn optional<T>(text: &str, parse: impl FnOnce(&str) -> Result<T, String>) -> Result<Option<T>, String> {
        if text.trim().is_empty() || text.trim().eq_ignore_ascii_case(NONE) {
            Ok(None)
        } else {
            parse(text).map(Some)
        }
    }
    let any_span = |text: &str| duration::parse(text).map_err(|error| error.to_string());
    let bounds = &mut plan.bounds;
    match key {
        "loops" => bounds.loops = optional(text, |text| loops(text, bounds.loops.unwrap_or(begun), begun))?,
        "delay" => plan.delay = any_span(text)?,
        "timeout" => plan.timeout = optional(text, span)?,
        "hard-timeout" => plan.hard_timeout = optional(text, any_span)?.filter(|it| !it.is_zero()),
        "command" if plan.brief.is_some() => plan.task = text.into(),
        "command" => plan.task = words(text)?,
        "clear" => plan.clear = switch(text)?,
        "restart" => plan.restart = switch(text)?,
        "theme" => plan.theme = theme(text)?,
        "until" => plan.until = optional(text, sentinel)?,
        "bg-wait" => plan.bg_wait = any_span(text)?,
        "time" => plan.window = optional(text, window)?,
        "condition" => plan.condition = optional(text, words)?,
        "done-when" => plan.done_when = optional(text, words)?,
        "minutes" => bounds.minutes = optional(text, minutes)?,
        "for" => bounds.wall = optional(text, span)?,
        "max-cost" => bounds.cost = optional(text, dollars)?,
        "max-tokens" => bounds.tokens = optional(text, tokens)?,
        "max-usage" => bounds.usage = optional(text, percent)?,
        "stall" => bounds.stall = optional(text, count)?,
        "exit-on-done" => plan.exit_on_done = switch(text)?,
        _ => {
            let keys: Vec<&str> = list(plan).into_iter().map(|(key, _)| key).collect();
            return Err(format!(
                "there is no such setting; choose from paused, launcher, {}",
                keys.join(", ")
            ));
        }
    }
    check(plan)
}

fn loops(text: &str, present: u32, begun: u32) -> Result<u32, String> {
    let text = text.trim();
    let loops = match (text.strip_prefix('+'), text.strip_prefix('-')) {
        (Some(more), _) => present.saturating_add(count(more)?),
        (_, Some(fewer)) => present.saturating_sub(count(fewer)?),
        _ => count(text)?,
    };
    if loops < begun.max(1) {
        Err(format!("it cannot be below {}, the round that the loop has reached", begun.max(1)))
    } else {
        Ok(loops)
    }
}

pub fn is_bounded(plan: &Plan) -> bool {
    let bounds = &plan.bounds;
    bounds.loops.is_some()
        || bounds.minutes.or(bounds.wall).is_some()
        || bounds.cost.is_some()
        || bounds.tokens.is_some()
}

/// Finds a brake that could never act.
pub fn check(plan: &Plan) -> Result<(), String> {
    let bounds = &plan.bounds;
    for seat in &plan.seats {
        let needs = [
            ("cost", bounds.cost.is_some() && !seat.gauges.cost),
            ("tokens", bounds.tokens.is_some() && !seat.gauges.tokens),
            ("usage", bounds.usage.is_some() && !seat.gauges.usage),
        ];
        if let Some((what, _)) = needs.iter().find(|(_, is_lacking)| *is_lacking) {
            return Err(format!("{} reports no {what} here, so --max-{what} could never stop it", seat.cli));
        }
    }
    if is_bounded(plan) {
        Ok(())
    } else {
        Err("a loop needs a bound: loops, minutes, for, max-cost or max-tokens".into())
    }
}
