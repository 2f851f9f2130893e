//! Runs a subagent: the same loop with a log of its own, in its parent's mode and with no tool that its parent lacks.

use std::cell::RefCell;

use aye_llm::Client;

use crate::connect::Choice;
use crate::context::kinds::{self, Kind};
use crate::session::{Entry, Session, Setup};
use crate::tools::Task;
use crate::turn::Thread;
use crate::{Agent, Ending, Fault};

/// They speak to the person or start more agents, which only the main one does.
const WITHHELD: [&str; 5] = ["Task", "AskUserQuestion", "EnterPlanMode", "ExitPlanMode", "SaveMemory"];

impl Agent {
    /// A repository may choose a cheaper model, and never a dearer one.
    async fn client_of(&self, kind: &Kind, parent: &Client) -> Result<Client, Fault> {
        let Some(model) = &kind.model else { return Ok(parent.clone()) };
        let choice =
            Choice { provider: Some(parent.target.provider.name.into()), model: Some(model.clone()) };
        let own = self.connect_to(&choice).await?;
        let prices = own.target.model.price.zip(parent.target.model.price);
        let is_no_dearer =
            prices.is_some_and(|(own, its)| own.input <= its.input && own.output <= its.output);
        if !kind.is_shipped || is_no_dearer || *model == parent.target.model.id {
            return Ok(own);
        }
        self.note_once([format!(
            "the project's subagent {} runs on your model, since {model} may cost more",
            kind.name
        )]);
        Ok(parent.clone())
    }

    /// Gives its last message.
    pub(crate) async fn delegate(
        &self,
        parent: &Thread<'_>,
        task: &Task,
        call: &str,
    ) -> Result<String, String> {
        let (all, problems) = kinds::all(&self.places);
        self.note_once(problems);
        let kind = all.iter().find(|it| it.name.eq_ignore_ascii_case(task.kind.trim())).ok_or_else(|| {
            format!(
                "There is no kind `{}`. Choose from {}.",
                task.kind,
                all.iter().map(|it| &*it.name).collect::<Vec<_>>().join(", ")
            )
        })?;
        let client = self.client_of(kind, &parent.client).await.map_err(|fault| fault.message)?;
        let (folder, mut tools) = {
            let session = parent.session.borrow();
            (
                session.path.with_extension(""),
                session.history().setup().map(|it| it.tools.clone()).unwrap_or_default(),
            )
        };
        tools.retain(|it| {
            kind.has(&it.name)
                && !WITHHELD.contains(&it.name.as_str())
                && !parent.barred.borrow().contains(&it.name)
        });
        let system = self.system_prompt(&client.target, Some(&kind.prompt));
        let setup = Setup {
            provider: client.target.provider.name.into(),
            model: client.target.model.id.clone(),
            system,
            tools,
        };
        let session = RefCell::new(Session::new(&folder, None));
        let mut thread = Thread {
            parent: Some(call),
            ..Thread::new(&session, client, kind.max_turns(task.thoroughness.as_deref())?)
        };
        let entries = [Entry::Setup(setup), Entry::Prompt(task.prompt.as_str().into())];
        entries
            .into_iter()
            .try_for_each(|entry| self.record(&thread, entry))
            .map_err(|fault| fault.message)?;

        let mut ended = self.converse(&thread).await;
        let is_unfinished = matches!(ended, Err(Ending::OutOfTurns(_)));
        if is_unfinished {
            thread.max_requests += 1;
            thread.is_over.set(true);
            self.remind(
                &thread,
                "You have no steps left. Report what you found, and what is still open.",
                None,
            )
            .map_err(|it| it.message)?;
            ended = self.converse(&thread).await;
        } else if thread.is_over.get() {
            parent.is_over.set(true);
            return Err(
                "The user said no to one of the subagent's calls. Wait for what they say next.".into()
            );
        }
        match (ended.err().and_then(|it| it.problem()), thread.said.take()) {
            (Some(problem), said) => {
                Err(format!("The subagent did not finish: {problem}. Its last words: {said}"))
            }
            (None, said) if is_unfinished => {
                Ok(format!("The subagent ran out of steps, so this may be incomplete.\n{said}"))
            }
            (None, said) => Ok(said),
        }
    }
}
