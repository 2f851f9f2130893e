//! Matches a program's arguments against a pattern from `catalog`.
//!
//! | Term | Meaning |
//! |---|---|
//! | `a\|b*` | The next operand is one of these. `*` is a wildcard. |
//! | `..` | Any operands may come before the next term. |
//! | `-f\|--force` | One of these options is present, anywhere. |
//! | `!term` | No argument matches the term. |

use crate::glob;

pub fn matches(pattern: &str, args: &[String]) -> bool {
    // Every place where the next operand may be looked for.
    let (mut starts, mut skips) = (vec![0], false);
    pattern.split_ascii_whitespace().all(|term| {
        if let Some(unwanted) = term.strip_prefix('!') {
            !args.iter().any(|arg| is_one_of(unwanted, arg))
        } else if term.starts_with('-') {
            args.iter().any(|arg| is_one_of(term, arg))
        } else if term == ".." {
            skips = true;
            true
        } else {
            starts = after_operand(term, args, &starts, std::mem::take(&mut skips));
            !starts.is_empty()
        }
    })
}

/// Which options take a value is not known, so any word after an option may be passed over.
fn after_operand(term: &str, args: &[String], starts: &[usize], skips: bool) -> Vec<usize> {
    let (mut ends, mut in_reach) = (Vec::new(), false);
    for (at, arg) in args.iter().enumerate() {
        in_reach |= starts.binary_search(&at).is_ok();
        if in_reach && !arg.starts_with(['-', '+']) {
            ends.extend(is_one_of(term, arg).then_some(at + 1));
            in_reach = skips || (at > 0 && args[at - 1].starts_with('-') && !args[at - 1].contains('='));
        }
    }
    ends
}

fn is_one_of(term: &str, arg: &str) -> bool {
    let is_cluster = arg.len() <= 5 && arg.starts_with('-') && !arg.starts_with("--");
    term.split('|').any(|choice| match choice.strip_prefix('-') {
        Some(letter) if letter.len() == 1 && is_cluster => arg.contains(letter),
        Some(_) => {
            glob::starred(choice, arg)
                || arg.split_once('=').is_some_and(|(name, value)| name == choice && value != "false")
        }
        None => glob::starred(choice, arg),
    })
}
