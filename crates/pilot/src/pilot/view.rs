//! What the pilot can tell of an agent on request.

use aye_proto::text::letters;
use aye_proto::wire::View;
use aye_screen::Row;

use super::Pilot;
use crate::read::Menu;
use crate::signals::Hooked;
use crate::transcript::text_of;

impl Pilot {
    /// The text on screen that is not in the log yet: the end of the conversation, and an open dialog.
    pub fn unlogged(&self) -> String {
        self.transcript.unfinished() + &self.in_place_of_the_box()
    }

    /// What the open menu asks.
    pub fn question(&self) -> Option<String> {
        self.flight
            .seen
            .reading
            .menu
            .as_ref()
            .map(Menu::question)
            .filter(|it| !it.is_empty() && self.held().is_none())
    }

    pub(super) fn in_place_of_the_box(&self) -> String {
        let seen = &self.flight.seen;
        if seen.shows_conversation() || self.flight.ending {
            return String::new();
        }
        let is_new = |row: &&Row| !letters(&row.text).is_empty() && !self.transcript.shows(row);
        text_of(&seen.page.rows.iter().filter(is_new).cloned().collect::<Vec<_>>())
    }

    /// `logged` and `settings` are left for the holder to fill in.
    pub fn view(&self) -> View {
        let seen = &self.flight.seen;
        let report = seen.signals.blocked().or(seen.signals.session.as_ref());
        let hook = seen.signals.hook.as_ref().map(|(hooked, _)| match hooked {
            Hooked::Working => "a prompt was submitted".into(),
            Hooked::Stopped => "the turn stopped".into(),
            Hooked::Failed { name, message } => format!("the turn failed: {name} {message}"),
        });
        let parts = [
            seen.reading.input.as_ref().map(|_| "an input box"),
            seen.reading.menu.as_ref().map(|_| "a menu"),
        ];
        View {
            logged: 0,
            held: self.held_in_full(),
            settings: Vec::new(),
            unlogged: self.unlogged(),
            is_still: self.rest().is_some(),
            screen: seen.page.text(),
            options: seen.reading.menu.as_ref().map(|menu| menu.choices.clone()).unwrap_or_default(),
            report: report.map(|it| {
                format!("{} {} {}", format!("{:?}", it.state).to_lowercase(), it.kind, it.message)
                    .trim()
                    .into()
            }),
            hook,
            signs: parts.into_iter().flatten().map(str::to_owned).chain(seen.reading.sign_ids()).collect(),
        }
    }
}
