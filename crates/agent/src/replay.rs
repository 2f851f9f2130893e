//! Shows a resumed session.

use aye_llm::Delta;

use crate::session::Entry;
use crate::{Agent, Event, tools};

impl Agent {
    /// The conversation so far, as the events that would show it.
    pub fn replay(&self) -> Vec<Event> {
        let (session, mut events, mut calls) = (self.session.borrow(), Vec::new(), &[][..]);
        for line in session.history().0 {
            match &line.entry {
                Entry::Prompt(prompt) => events.push(Event::Prompted(prompt.text.clone())),
                Entry::Reply(reply) => {
                    calls = &reply.calls;
                    events.extend(
                        [Delta::Thinking(reply.thinking.clone()), Delta::Text(reply.text.clone())]
                            .map(Event::Delta),
                    );
                    events.push(Event::Replied(reply.text.clone()));
                }
                Entry::Result { call, outcome, diff } => {
                    events.extend(
                        calls
                            .iter()
                            .find(|it| it.id == *call)
                            .map(|it| Event::Called(tools::view(it, &self.places))),
                    );
                    events.push(Event::Finished {
                        id: call.clone(),
                        outcome: outcome.clone(),
                        diff: diff.clone(),
                    });
                }
                Entry::Compacted { .. } => {
                    events.push(Event::Note("the conversation was compacted here".into()))
                }
                _ => {}
            }
        }
        events.push(Event::Todos(session.history().todos().into()));
        events
    }
}
