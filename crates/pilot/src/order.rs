//! Finds the option that a person means by `approve`, `deny`, a number or a few words.

use std::sync::LazyLock;

use aye_proto::wire::Choice;

use crate::choose::NEVER;
use crate::observer::Observer;
use crate::profile::{DialogKind, Pattern};
use crate::read::Menu;
use crate::verdict::{Answer, Way};

pub const RULE: &str = "person";

static YES: LazyLock<Pattern> =
    LazyLock::new(|| r"(?i)^(yes|allow|approve|accept|proceed|trust)\b".to_owned().into());
static NO: LazyLock<Pattern> =
    LazyLock::new(|| r"(?i)^(no|deny|reject|decline|don.t|do not)\b".to_owned().into());

static BOX: LazyLock<Pattern> = LazyLock::new(|| r"^\[.\] ".to_owned().into());

pub fn says_yes(pick: &str) -> bool {
    !NO.is_match(pick) && pick != "Esc"
}

/// `Err` says why the choice cannot be made, and what can.
pub fn answer(choice: &Choice, seen: &Observer) -> Result<Answer, String> {
    let by_person = |pick: &str, way| Answer {
        rule: RULE.into(),
        kind: DialogKind::Offer,
        pick: pick.to_owned(),
        asked: String::new(),
        way,
    };
    let own = seen.verdict.answer.as_ref().filter(|answer| answer.kind != DialogKind::Dangerous);
    if let (Choice::Approve, Some(own)) = (choice, own) {
        return Ok(by_person(&own.pick, own.way.clone()));
    }
    let Some(menu) = seen.reading.menu.as_ref().filter(|menu| menu.selected.is_some()) else {
        return Err(format!("it shows no menu: it is {}, since {}", seen.verdict.state, seen.verdict.why));
    };
    let index = match choice {
        Choice::Approve => {
            menu.choices.iter().position(|label| YES.is_match(label) && !NEVER.is_match(label))
        }
        Choice::Deny => {
            match menu.choices.iter().position(|label| NO.is_match(label) && !NEVER.is_match(label)) {
                None => return Ok(by_person("Esc", Way::Press("\x1b".into()))),
                found => found,
            }
        }
        Choice::Option(wanted) => named(menu, wanted),
    };
    index.map(|index| by_person(&menu.choices[index], Way::Select(index))).ok_or_else(|| {
        let options =
            menu.choices.iter().enumerate().map(|(index, label)| format!("\n  {}. {label}", index + 1));
        format!("name one of its options, by its number or its text:{}", options.collect::<String>())
    })
}

/// The whole label wins over a number, and a number over the start of one label.
fn named(menu: &Menu, wanted: &str) -> Option<usize> {
    let wanted = wanted.trim().to_lowercase();
    let without_box =
        |label: &str| BOX.capture(label).map_or(label, |found| &label[found.end()..]).to_lowercase();
    let labels: Vec<String> = menu.choices.iter().map(|label| without_box(label)).collect();
    let by_number = || wanted.parse::<usize>().ok()?.checked_sub(1).filter(|index| *index < labels.len());
    let by_start = || match (0..labels.len())
        .filter(|index| labels[*index].starts_with(&wanted))
        .collect::<Vec<_>>()[..]
    {
        [only] => Some(only),
        _ => None,
    };
    labels.iter().position(|label| *label == wanted).or_else(by_number).or_else(by_start)
}
