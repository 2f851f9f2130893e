//! One turn: ask the model, run its calls, and go round until it has no more.

use std::cell::{Cell, RefCell};

use aye_llm::{Client, Progress, Reply, Request, Stop};
use aye_proto::ErrorKind;
use serde_json::json;

use crate::config::HookEvent;
use crate::context::prompt::reminder;
use crate::context::skills::Skill;
use crate::session::{Entry, Session};
use crate::{Agent, Ending, Event, Fault, Prompt, Turn};

/// How often in a row a reply may be cut or empty, and how often a hook may send the model back to work.
const MAX_NUDGES: u32 = 5;
/// Rounds in a row in which every call was malformed or failed before it ran.
const MAX_FUTILE: u32 = 12;

/// A conversation that is running: the person's, or a subagent's.
pub(crate) struct Thread<'a> {
    pub session: &'a RefCell<Session>,
    pub client: Client,
    /// The call that started this subagent.
    pub parent: Option<&'a str>,
    /// Tools that are listed, but that a skill or the parent's has taken away for this turn.
    pub barred: RefCell<Vec<String>>,
    pub max_requests: u32,
    pub requests: Cell<u32>,
    pub said: RefCell<String>,
    /// A call has asked for the turn to end after its round.
    pub is_over: Cell<bool>,
    /// No compaction is tried below this size.
    pub compacts_from: Cell<u64>,
    pub failed_compactions: Cell<u32>,
}

impl<'a> Thread<'a> {
    pub fn new(session: &'a RefCell<Session>, client: Client, max_requests: u32) -> Self {
        Self {
            session,
            client,
            parent: None,
            barred: RefCell::default(),
            max_requests,
            requests: 0.into(),
            said: RefCell::default(),
            is_over: false.into(),
            compacts_from: 0.into(),
            failed_compactions: 0.into(),
        }
    }

    pub fn narrow(&self, skill: &Skill) {
        let session = self.session.borrow();
        let names = session.history().setup().into_iter().flat_map(|it| &it.tools).map(|it| it.name.clone());
        self.barred.borrow_mut().extend(names.filter(|name| skill.bars(name)));
    }

    /// The most bytes of one result, which a small window makes fewer.
    pub fn room(&self) -> usize {
        (self.client.target.model.window as usize / 3).clamp(2000, 50_000)
    }
}

impl Agent {
    pub async fn turn(&self, prompt: Prompt) -> Turn {
        self.holder.tell(json!({"event": "prompt"}));
        self.refused.replace(None);
        let mut thread = None;
        let work = async {
            let client = self.client().await?;
            self.check_budget(&client)?;
            self.prepare(&client).await?;
            let most = self.options.max_turns.unwrap_or(self.config().max_turns);
            let thread = &*thread.insert(Thread::new(&self.session, client, most));
            self.take_in(thread, prompt).await?;
            self.converse(thread).await
        };
        let ending = match self.controls.unless_interrupted(work).await {
            Some(Ok(())) => self.refused.take().map_or(Ending::Done, Ending::Refused),
            Some(Err(ending)) => ending,
            None if thread.is_none() => Ending::Interrupted,
            None => self.note_interruption().map_or_else(Ending::Failed, |()| Ending::Interrupted),
        };
        let (reply, requests) = thread.map(|it| (it.said.take(), it.requests.get())).unwrap_or_default();
        self.holder.tell(match ending.problem().filter(|_| ending != Ending::Interrupted) {
            Some(problem) => json!({"event": "failure", "reply": problem}),
            None => json!({"event": "stop", "reply": reply}),
        });
        self.tell_status();
        Turn { ending, reply, requests }
    }

    fn note_interruption(&self) -> Result<(), Fault> {
        let output = self
            .shell
            .take_interrupted()
            .map(|it| format!(" The command that was running had printed:\n{it}"));
        let text = reminder(
            &self.hide_keys(&format!("The user interrupted you here.{}", output.unwrap_or_default())),
        );
        self.log(Entry::Reminder { text, source: None })
    }

    pub(crate) fn record(&self, thread: &Thread, entry: Entry) -> Result<(), Fault> {
        thread.session.borrow_mut().add(entry, &self.keys.borrow())
    }

    /// A subagent's steps show only as the progress of its call.
    pub(crate) fn show(&self, thread: &Thread, event: Event) {
        match (thread.parent, event) {
            (None, event) => self.tell(event),
            (Some(id), Event::Called(call)) => {
                self.tell(Event::Progress { id: id.into(), text: format!("{} {}", call.name, call.subject) })
            }
            (Some(id), Event::Retry { why, .. }) => self.tell(Event::Progress { id: id.into(), text: why }),
            _ => {}
        }
    }

    pub(crate) async fn converse(&self, thread: &Thread<'_>) -> Result<(), Ending> {
        let (mut nudges, mut sent_back, mut futile) = (0, 0, 0);
        loop {
            if thread.requests.get() >= thread.max_requests {
                return Err(Ending::OutOfTurns(thread.max_requests));
            }
            let reply = self.next_reply(thread).await?;
            let nudge = match (reply.stop, reply.calls.is_empty()) {
                (Stop::Refusal, _) => return Err(Fault::new("the model declined to go on").into()),
                (_, false) => {
                    (nudges, futile) =
                        if self.run_calls(thread, &reply).await? { (0, 0) } else { (nudges, futile + 1) };
                    match (thread.is_over.get(), futile) {
                        (true, _) => return Ok(()),
                        (_, MAX_FUTILE..) => return Err(self.futility()),
                        _ => continue,
                    }
                }
                (Stop::Paused, _) => continue,
                (Stop::Length, _) => {
                    "Your reply was cut at the output limit. Go on from there, in smaller steps.".into()
                }
                (Stop::Done, _) if reply.text.trim().is_empty() => {
                    "Your reply was empty. Answer the user, or call a tool.".into()
                }
                (Stop::Done, _) => {
                    let event =
                        if thread.parent.is_some() { HookEvent::SubagentStop } else { HookEvent::Stop };
                    match self
                        .hooks(event, None, json!({"stop_hook_active": sent_back > 0, "reply": reply.text}))
                        .await
                    {
                        Ok(_) => return Ok(()),
                        Err(why) => {
                            sent_back += 1;
                            format!("A hook says that you are not done: {why}")
                        }
                    }
                }
            };
            nudges += 1;
            if nudges.max(sent_back) > MAX_NUDGES {
                return Err(
                    Fault::new(format!("the turn did not end in {MAX_NUDGES} more tries. {nudge}")).into()
                );
            }
            self.remind(thread, &nudge, None)?;
        }
    }

    fn futility(&self) -> Ending {
        let failed =
            || Fault::new(format!("the model's last {MAX_FUTILE} rounds of calls all failed")).into();
        self.refused.borrow().clone().map_or_else(failed, Ending::Refused)
    }

    /// What has happened since the last request.
    async fn catch_up(&self, thread: &Thread<'_>) -> Result<(), Fault> {
        if thread.parent.is_none() {
            self.shell.take_news().iter().try_for_each(|news| self.remind(thread, news, None))?;
            let next = || self.controls.waiting().pop_front();
            while let Some(prompt) = next() {
                self.take_in(thread, prompt).await?;
            }
        }
        self.compact_if_due(thread).await?;
        self.orient(thread)
    }

    /// It recovers once each from an overflow, and from reasoning or images that the server does not take.
    async fn next_reply(&self, thread: &Thread<'_>) -> Result<Reply, Ending> {
        let (mut has_compacted, mut has_stripped) = (false, false);
        self.check_budget(&thread.client)?;
        let mut reply = loop {
            self.catch_up(thread).await?;
            // A compaction or a failed try may have spent the rest.
            self.check_budget(&thread.client)?;
            let request = {
                let session = thread.session.borrow();
                let (history, setup) = (
                    session.history(),
                    session.history().setup().ok_or_else(|| Fault::new("the session has no setup"))?,
                );
                let (items, size, upstream) = (&history.items(), history.size(), history.upstream());
                thread.client.prepare(&Request {
                    system: &setup.system,
                    tools: &setup.tools,
                    items,
                    session: &session.id,
                    size,
                    upstream,
                })
            };
            let mut tell = |progress| match progress {
                Progress::Delta(delta) => self.show(thread, Event::Delta(delta)),
                Progress::Wasted(_) => self.pay_for_waste(&thread.client, &progress),
                Progress::Retry { error, wait, attempt } => {
                    self.show(thread, Event::Retry { why: error.message, wait, attempt })
                }
            };
            match thread.client.reply(&request, &mut tell).await {
                Ok(reply) => break reply,
                Err(error)
                    if error.kind == ErrorKind::Context && !std::mem::replace(&mut has_compacted, true) =>
                {
                    self.show(
                        thread,
                        Event::Retry { why: error.to_string(), wait: Default::default(), attempt: 1 },
                    );
                    self.check_budget(&thread.client)?;
                    self.compact_thread(thread, "", true).await.map_err(|fault| Fault {
                        kind: error.kind,
                        ..Fault::new(format!("{error}, and {fault}"))
                    })?;
                }
                Err(error) if error.rejects_reasoning() && !std::mem::replace(&mut has_stripped, true) => {
                    self.note("the provider refused its earlier reasoning, so that is left out from here on");
                    let setup = thread.session.borrow().history().setup().cloned();
                    setup.into_iter().try_for_each(|setup| self.record(thread, Entry::Setup(setup)))?;
                }
                Err(error) if error.rejects_images() && thread.session.borrow().history().has_images() => {
                    self.note(format!("the images so far are left out, since {error}"));
                    self.record(thread, Entry::ImagesRefused)?;
                }
                Err(error) => return Err(Fault::from(error).into()),
            }
        };
        thread.requests.update(|count| count + 1);
        reply.make_ids_unique(thread.session.borrow().history().call_ids());
        self.pay(&thread.client, reply.usage)?;
        // An empty message would be refused in every later request.
        if reply.stop != Stop::Refusal && (!reply.text.trim().is_empty() || !reply.calls.is_empty()) {
            self.record(thread, Entry::Reply(reply.clone()))?;
        }
        if !reply.text.trim().is_empty() {
            thread.said.replace(reply.text.clone());
        }
        self.show(thread, Event::Replied(reply.text.clone()));
        self.tell_status();
        Ok(reply)
    }
}
