//! Decides what to do about an open dialog: which option, or that a person must.

use std::sync::LazyLock;

use aye_proto::State;
use aye_proto::text::ending;
use aye_screen::ReportState;

use crate::judge::Evidence;
use crate::profile::{DialogKind, DialogRule, Pattern, matches};
use crate::read::Menu;
use crate::verdict::{Answer, Fault, Verdict, Way};

/// Options that pay, upgrade, sign in, change the model or grant for good. No profile can choose one.
pub static NEVER: LazyLock<Pattern> = LazyLock::new(|| {
    let pays =
        r"\b(upgrade|purchase|buy|pay|subscribe|credits?|bill(s|ed|ing)?|add funds|(extra|paid).usage)\b";
    let changes = r"\b(update now|(sign|log).?in|new model)\b|^switch to";
    let lasts = r"\b(always|ask again|remember|all future|trust all|auto.mode|auto.accept|accept edits|bypass)\b|\ballow\b.*\bsession\b";
    format!("(?i){pays}|{changes}|{lasts}").into()
});

/// A plain "Yes" pays or changes the model too, if this is the question.
static NOT_A_TOOL: LazyLock<Pattern> = LazyLock::new(|| {
    r"(?i)\b(extra.usage|usage.credits|(be|get) (billed|charged)|(upgrade|change) your plan|purchase (more|extra|credits)|pay.as.you.go|default model|switch\w* (to|the) .{0,30}model)\b".to_owned().into()
});

/// `None` if no dialog is open.
pub fn judge_dialog(evidence: &Evidence<'_>) -> Option<Verdict> {
    let Evidence { profile, reading, signals, .. } = evidence;
    let is_notice = |rule: &&DialogRule| rule.press.is_some() && matches(&rule.title, &reading.bare_text);
    if let Some(rule) = profile.dialogs.iter().filter(|_| reading.input.is_none()).find(is_notice) {
        let way =
            rule.choose.first().zip(rule.press.clone()).map(|(pick, keys)| (pick.clone(), Way::Press(keys)));
        return Some(apply(rule, way, &ending(&reading.bare_text, 120), evidence));
    }

    let menu = reading.menu.as_ref()?;
    let asked = describe(menu);
    if signals.session.as_ref().is_some_and(|it| it.state == ReportState::Blocked && it.kind == "question") {
        return Some(Verdict::new(State::NeedsInput, format!("the model asks: {asked}")).reported());
    }
    for rule in profile.dialogs.iter().filter(|rule| fits(rule, menu)) {
        let choice = rule.choose.iter().find_map(|label| Some((label, position(menu, label, rule.kind)?)));
        match (rule.kind, choice) {
            (DialogKind::Error, _) => {
                return Some(Verdict::faulty(
                    Fault::of(&menu.title, profile),
                    &format!("the dialog `{}`", rule.id),
                ));
            }
            (_, Some((_, index))) if NEVER.is_match(&menu.choices[index]) => {
                let why = format!("Aye never chooses “{}”: {asked}", menu.choices[index]);
                return Some(Verdict::new(State::NeedsInput, why));
            }
            (_, Some((label, index))) if menu.selected.is_some() => {
                return Some(apply(rule, Some((label.clone(), Way::Select(index))), &asked, evidence));
            }
            // A dangerous dialog must not fall through to a rule that says yes.
            (DialogKind::Question | DialogKind::Dangerous, _) => {
                return Some(apply(rule, None, &asked, evidence));
            }
            _ => {}
        }
    }
    Some(Verdict::new(State::NeedsInput, format!("no rule knows this menu: {asked}")))
}

fn apply(rule: &DialogRule, way: Option<(String, Way)>, asked: &str, evidence: &Evidence<'_>) -> Verdict {
    let person = |reason: &str| Verdict::new(State::NeedsInput, format!("{reason}: {asked}"));
    let Evidence { signals, reading, .. } = evidence;
    let blocked = signals.blocked();
    let Some((pick, way)) = way.filter(|_| rule.kind != DialogKind::Question) else {
        return person("a person must answer");
    };
    match rule.kind {
        DialogKind::Startup
            if evidence.has_been_ready && blocked.is_none_or(|it| it.kind != "permission") =>
        {
            return person("a start-up dialog was opened later");
        }
        DialogKind::Trust if let Some(file) = evidence.untrusted => {
            let why =
                format!("trusting this folder would run the commands in {file}; read it, then pass --trust");
            return Verdict::new(State::NeedsInput, why);
        }
        DialogKind::Permission if blocked.is_none_or(|it| it.kind != "permission") => {
            if signals.session_is(ReportState::Done) {
                return person("the turn is over, so this may be only prose");
            }
            if reading.menu.as_ref().is_some_and(|menu| NOT_A_TOOL.is_match(&menu.own_words)) {
                return person("this may cost money or change the model");
            }
        }
        _ => {}
    }
    let verdict = Verdict::new(State::Dialog, format!("the dialog `{}` is open: {asked}", rule.id));
    Verdict {
        answer: Some(Answer { rule: rule.id.clone(), kind: rule.kind, pick, asked: asked.to_owned(), way }),
        ..verdict
    }
}

fn fits(rule: &DialogRule, menu: &Menu) -> bool {
    let has_option = |pattern: &Pattern| menu.choices.iter().any(|choice| pattern.is_match(choice));
    rule.press.is_none()
        && rule.title.as_ref().is_none_or(|title| title.is_match(&menu.own_words))
        && rule.option.as_ref().is_none_or(has_option)
}

/// The option with this label, or else one that only adds its key in parentheses, or the folder to trust.
fn position(menu: &Menu, label: &str, kind: DialogKind) -> Option<usize> {
    // A narrow window breaks lines anywhere.
    let squeeze = |text: &str| text.replace('’', "'").replace(char::is_whitespace, "").to_lowercase();
    let wanted = squeeze(label);
    let rest = |choice: &str| squeeze(choice).strip_prefix(&wanted).map(str::to_owned);
    let find = |accept: &dyn Fn(&str) -> bool| {
        menu.choices.iter().position(|it| rest(it).is_some_and(|it| accept(&it)))
    };
    let is_note = |rest: &str| {
        let note = rest.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
        note.is_some_and(|note| {
            kind == DialogKind::Trust || note.len() == 1 || ["esc", "enter", "recommended"].contains(&note)
        })
    };
    find(&str::is_empty).or_else(|| find(&is_note))
}

fn describe(menu: &Menu) -> String {
    format!("{} [{}]", menu.question(), menu.choices.join(" / "))
}
