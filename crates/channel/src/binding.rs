//! Decides which messages of a channel become prompts of a bound agent.

use std::time::Duration;

use aye_proto::text::one_line;

use crate::message::{MAX_TEXT, Message, Role};

/// A message that is dated this long before the binding is history, whatever its clock says.
const SKEW: Duration = Duration::from_hours(1);

pub struct Binding {
    /// The agent's key.
    pub own: String,
    /// The keys that may prompt it. `None` is anyone's.
    pub members: Option<Vec<String>>,
    /// The note that announced the binding. Only what follows it counts.
    pub began: Message,
    /// How many messages of agents it takes before a person must speak again.
    pub max_chatter: u32,
    pub chatter: u32,
}

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Prompt,
    Ignore,
    Stranger,
    /// The first message past the limit on chatter.
    Hush,
}

impl Binding {
    pub fn judge(&mut self, message: &Message) -> Verdict {
        let signed = &message.signed;
        let is_history =
            message.place < self.began.place || signed.at + (SKEW.as_millis() as u64) < self.began.signed.at;
        if is_history || signed.author == self.own || signed.role == Role::Note {
            return Verdict::Ignore;
        }
        if self.members.as_ref().is_some_and(|keys| !keys.contains(&signed.author)) {
            return Verdict::Stranger;
        }
        self.chatter = if signed.role == Role::Human { 0 } else { self.chatter.saturating_add(1) };
        match self.chatter.saturating_sub(self.max_chatter) {
            0 => Verdict::Prompt,
            1 => Verdict::Hush,
            _ => Verdict::Ignore,
        }
    }
}

/// The heading comes first, so no text passes for one of the CLI's own commands.
pub fn prompt(topic: &str, message: &Message) -> String {
    let (signed, quoted) = (&message.signed, |text: &str| serde_json::Value::from(one_line(text)));
    format!(
        "[A message in the channel {} from {} ({}, key {}). Your answer is posted there, for all its members.]\n{}",
        quoted(topic),
        quoted(&signed.name),
        if signed.role == Role::Human { "a person" } else { "an agent" },
        signed.short_key(),
        signed.text,
    )
}

/// A long reply as several messages.
pub fn pieces(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let piece;
        (piece, text) = text.split_at(text.floor_char_boundary(MAX_TEXT));
        Some(piece).filter(|it| !it.is_empty())
    })
}
