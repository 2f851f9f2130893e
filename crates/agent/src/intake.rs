//! Takes a prompt in, with all that the model should know beside it.

use std::path::Path;

use aye_llm::{Client, Image};
use aye_proto::text::beginning;
use serde_json::json;

use crate::config::HookEvent;
use crate::context::{memory, prompt, skills};
use crate::session::{Entry, Setup};
use crate::tools::{self, files};
use crate::turn::Thread;
use crate::{Agent, Event, Fault, Prompt};

const MAX_MENTIONS: usize = 20;
const MENTION_LINES: usize = 1000;
const MAX_MENTIONED: usize = 256 << 10;

/// Each `@path` or `@"a path"`.
fn mentions(text: &str) -> impl Iterator<Item = &str> {
    let starts = text
        .match_indices('@')
        .filter(|(at, _)| text[..*at].chars().next_back().is_none_or(|c| c.is_whitespace() || c == '('));
    starts.filter_map(|(at, _)| match text[at + 1..].strip_prefix('"') {
        Some(rest) => rest.split(['"', '\n']).next(),
        None => text[at + 1..]
            .split(char::is_whitespace)
            .next()
            .map(|it| it.trim_end_matches([',', '.', ';', ':', '?', '!', ')'])),
    })
}

impl Agent {
    pub(crate) async fn setup(&self, client: &Client) -> Setup {
        let system = self.system_prompt(&client.target, None);
        let tools = tools::specs().into_iter().chain(self.servers().await.specs()).collect();
        Setup {
            provider: client.target.provider.name.into(),
            model: client.target.model.id.clone(),
            system,
            tools,
        }
    }

    pub(crate) async fn prepare(&self, client: &Client) -> Result<(), Fault> {
        let (target, served) = (&client.target, self.servers().await.specs());
        // A new tool is worth a new start of the cache.
        let is_same = |it: &Setup| {
            it.provider == target.provider.name
                && it.model == target.model.id
                && served.iter().all(|new| it.tools.iter().any(|old| old.name == new.name))
        };
        if !self.session().history().setup().is_some_and(is_same) {
            self.log(Entry::Setup(self.setup(client).await))?;
        }
        Ok(())
    }

    pub(crate) async fn take_in(&self, thread: &Thread<'_>, mut prompt: Prompt) -> Result<(), Fault> {
        prompt.text = self.hide_keys(&prompt.text);
        self.tell(Event::Prompted(prompt.text.clone()));
        let mut added = Vec::new();
        if !self.has_started.replace(true) {
            added.extend(self.hooks(HookEvent::SessionStart, None, json!({})).await);
        }
        let submitted = self.hooks(HookEvent::UserPromptSubmit, None, json!({"prompt": prompt.text})).await;
        added.push(submitted.map_err(|why| Fault::new(format!("a hook refused the prompt: {why}")))?);
        self.holder.ask(json!({"prompt": prompt.text})).await.map_err(Fault::new)?;

        self.orient(thread)?;
        added
            .iter()
            .filter(|it| !it.trim().is_empty())
            .try_for_each(|text| self.remind(thread, text, None))?;
        let (attached, images) = self.mentioned(&prompt.text);
        prompt.images.extend(images);
        if !prompt.images.is_empty() && !thread.client.target.model.sees {
            self.note("this model cannot see, so it gets no image");
        }
        let text = prompt.text.clone();
        self.log(Entry::Prompt(prompt))?;
        for (path, read) in attached {
            self.remind(
                thread,
                &format!("The user mentioned {}:\n{}", self.places.shown(&path), read.text),
                None,
            )?;
            self.log(Entry::Seen { path, hash: read.hash })?;
        }
        let (name, arguments) = text
            .strip_prefix('/')
            .map(|rest| rest.split_once(char::is_whitespace).unwrap_or((rest, "")))
            .unwrap_or_default();
        if let Some(skill) = (!name.is_empty())
            .then(|| skills::find(&self.places, name))
            .flatten()
            .filter(|it| it.is_for_people)
        {
            thread.narrow(&skill);
            self.remind(
                thread,
                &format!("The user runs the skill {}. Follow it:\n{}", skill.name, skill.filled(arguments)),
                None,
            )?;
        }
        self.recall(thread, &text).await
    }

    fn mentioned(&self, text: &str) -> (Vec<(std::path::PathBuf, files::Read)>, Vec<Image>) {
        let (mut attached, mut images, mut room) = (Vec::new(), Vec::new(), MAX_MENTIONED);
        let paths = mentions(text).take(1000).map(|it| self.places.named(it)).filter(|it| it.is_file());
        for named in paths.take(MAX_MENTIONS) {
            let path = aye_session::ground::real(&named);
            match self
                .may_attach(named)
                .and_then(|()| files::read(&path, 1, MENTION_LINES, room, &self.keys.borrow()))
            {
                Ok(files::Read { image: Some(image), .. }) => images.push(image),
                Ok(read) => {
                    room = room.saturating_sub(read.text.len());
                    attached.push((path, read));
                }
                Err(why) => self.note(format!("{} is not attached: {why}", self.places.shown(&path))),
            }
        }
        (attached, images)
    }

    /// A model picks the memories that bear on the prompt.
    async fn recall(&self, thread: &Thread<'_>, text: &str) -> Result<(), Fault> {
        let source = |path: &Path| path.display().to_string();
        let mut all = memory::all(&self.places);
        all.retain(|it| thread.session.borrow().history().reminder(&source(&it.path)).is_none());
        if all.is_empty() {
            return Ok(());
        }
        let question = memory::question(&all, &beginning(text, 4000));
        let answer = tokio::time::timeout(
            memory::PATIENCE,
            self.side_request(&thread.client, memory::CHOOSER, &question),
        )
        .await;
        match answer.unwrap_or_else(|_| Err(Fault::new("the model took too long"))) {
            Ok(reply) => memory::chosen(&all, &reply.text).try_for_each(|it| {
                self.remind(
                    thread,
                    &format!("From your memory, in {}:\n{}", it.path.display(), it.text),
                    Some(&source(&it.path)),
                )
            }),
            Err(fault) => {
                self.note(format!("no memory was chosen: {fault}"));
                Ok(())
            }
        }
    }

    pub(crate) fn remind(&self, thread: &Thread, text: &str, source: Option<&str>) -> Result<(), Fault> {
        self.record(
            thread,
            Entry::Reminder { text: prompt::reminder(&self.hide_keys(text)), source: source.map(Into::into) },
        )
    }

    /// Says where it is and in which mode, when that is new or a compaction has dropped it.
    pub(crate) fn orient(&self, thread: &Thread) -> Result<(), Fault> {
        let now = prompt::surroundings(&self.places);
        if thread.session.borrow().history().reminder("surroundings") != Some(&prompt::reminder(&now)) {
            self.remind(thread, &now, Some("surroundings"))?;
        }

        let mode = self.controls.mode();
        let told = crate::session::History(thread.session.borrow().history().live().1).mode();
        if told == Some(mode) { Ok(()) } else { self.record(thread, Entry::Mode { mode }) }
    }
}
