//! Runs the calls of one reply. Neighbours that only read run side by side, and all else in order.

use aye_llm::{Call, Outcome, Reply, Stop};
use futures_util::{StreamExt, stream};
use serde_json::json;

use crate::config::HookEvent;
use crate::context::{memory, notes, skills};
use crate::session::Entry;
use crate::tools::{self, Effect, Tool, files, output, search};
use crate::turn::Thread;
use crate::{Agent, CallView, Event, Fault, TodoState};

const SIDE_BY_SIDE: usize = 8;
const CUT: &str = "Your reply was cut at the output limit, so none of its calls was run. Make them again, in smaller pieces.";

#[derive(Default)]
pub(crate) struct Done {
    pub outcome: Outcome,
    pub diff: Option<String>,
}

impl<T: Into<String>> From<T> for Done {
    fn from(text: T) -> Self {
        Self { outcome: Outcome { text: text.into(), ..Outcome::default() }, diff: None }
    }
}

impl Agent {
    /// Gives whether any of them came as far as running.
    pub(crate) async fn run_calls(&self, thread: &Thread<'_>, reply: &Reply) -> Result<bool, Fault> {
        let offered: Vec<_> =
            thread.session.borrow().history().setup().map(|it| it.tools.clone()).unwrap_or_default();
        let parse =
            |call| if reply.stop == Stop::Length { Err(CUT.into()) } else { tools::parse(call, &offered) };
        let calls: Vec<(&Call, Result<Tool, String>)> =
            reply.calls.iter().map(|call| (call, parse(call))).collect();
        let is_parallel =
            |tool: &Result<Tool, String>| tool.as_ref().is_ok_and(|it| it.effect() == Effect::Reads);
        let mut any_ran = false;
        for group in calls.chunk_by(|a, b| is_parallel(&a.1) && is_parallel(&b.1)) {
            let mut running = stream::iter(group)
                .map(|(call, tool)| self.run_call(thread, call, tool))
                .buffer_unordered(SIDE_BY_SIDE);
            while let Some(has_run) = running.next().await {
                any_ran |= has_run?;
            }
        }
        Ok(any_ran)
    }

    async fn run_call(
        &self,
        thread: &Thread<'_>,
        call: &Call,
        tool: &Result<Tool, String>,
    ) -> Result<bool, Fault> {
        let view = tools::view(call, &self.places);
        self.show(thread, Event::Called(view.clone()));
        let attempt = match tool {
            Ok(tool) => self.attempt(thread, tool, &view).await,
            Err(why) => Err(why.clone()),
        };
        let has_run = attempt.is_ok();
        let Done { mut outcome, diff } = attempt.unwrap_or_else(|text| Done {
            outcome: Outcome { text, is_error: true, images: Vec::new() },
            diff: None,
        });
        // It is cut once, here, since history never changes.
        outcome.text = output::both_ends(&self.hide_keys(&outcome.text), thread.room() + 1000);
        if outcome.text.trim().is_empty() {
            outcome.text = "(no output)".into();
        }
        let diff = diff.map(|it| self.hide_keys(&it));
        self.record(
            thread,
            Entry::Result { call: call.id.clone(), outcome: outcome.clone(), diff: diff.clone() },
        )?;
        self.show(thread, Event::Finished { id: call.id.clone(), outcome, diff });
        Ok(has_run)
    }

    /// `Err` is for the model.
    async fn attempt(&self, thread: &Thread<'_>, tool: &Tool, call: &CallView) -> Result<Done, String> {
        if thread.is_over.get() {
            return Err("This was not run, since the turn has ended.".into());
        }
        if thread.barred.borrow().contains(&call.name) {
            return Err(format!("The skill in use does not allow {}.", call.name));
        }
        let change = self.plan_change(thread, tool)?;
        self.permit(thread, tool, call, change.as_ref().map(|it| it.diff.as_str())).await?;
        let path = if let Tool::Read { path, .. } = tool {
            Some(self.places.resolve(path))
        } else {
            change.as_ref().map(|it| it.path.clone())
        };
        let paths: Vec<_> = path.iter().map(|it| it.to_string_lossy()).collect();
        let mut told = json!({"tool_name": call.name, "tool_args": call.input, "tool_input": call.input, "file_paths": paths});
        self.hooks(HookEvent::PreToolUse, Some(&call.name), told.clone())
            .await
            .map_err(|why| format!("A hook refused this: {why}"))?;
        self.record(thread, Entry::Started { call: call.id.clone() }).map_err(|fault| fault.message)?;
        let mut done = match change {
            Some(change) => self.apply(thread, change)?,
            None => self.execute(thread, tool, call).await?,
        };
        told["tool_response"] = done.outcome.text.as_str().into();
        if !done.outcome.is_error
            && let Err(why) = self.hooks(HookEvent::PostToolUse, Some(&call.name), told).await
        {
            done.outcome.text += &format!("\n\nIt was done, and then a hook objected: {why}");
        }
        Ok(done)
    }

    async fn read(
        &self,
        thread: &Thread<'_>,
        path: &str,
        first: usize,
        count: usize,
    ) -> Result<Done, String> {
        let path = self.places.resolve(path);
        let (file, room, keys) = (path.clone(), thread.room(), self.keys.borrow().clone());
        let read = tokio::task::spawn_blocking(move || files::read(&file, first, count, room, &keys)).await;
        let files::Read { text, image, hash } = read.map_err(|error| error.to_string())??;
        for (file, text) in self.permitted(notes::below(&self.places, &path)) {
            let source = file.display().to_string();
            if thread.session.borrow().history().reminder(&source).is_none() {
                let text = format!("Notes for that folder, from {source}:\n{text}");
                self.remind(thread, &text, Some(&source)).map_err(|fault| fault.message)?;
            }
        }
        self.record(thread, Entry::Seen { path, hash }).map_err(|fault| fault.message)?;
        Ok(Done {
            outcome: Outcome { text, is_error: false, images: image.into_iter().collect() },
            diff: None,
        })
    }

    async fn execute(&self, thread: &Thread<'_>, tool: &Tool, call: &CallView) -> Result<Done, String> {
        let record = |entry| self.record(thread, entry).map_err(|fault| fault.message);
        Ok(match tool {
            Tool::Read { path, offset, limit } => {
                self.read(thread, path, offset.unwrap_or(1), limit.unwrap_or(files::LINES)).await?
            }
            Tool::Grep(grep) => search::Search::new(self, thread.room()).grep(grep.clone()).await?.into(),
            Tool::Glob { pattern, path } => {
                search::Search::new(self, thread.room()).glob(pattern.clone(), path.clone()).await?.into()
            }
            Tool::Bash(bash) => self.bash(thread, bash, &call.id).await?,
            Tool::TodoWrite { todos } => {
                if todos.iter().filter(|it| it.status == TodoState::InProgress).count() > 1
                    || todos.len() > 200
                {
                    return Err("A list has up to 200 items, and at most one of them is in_progress.".into());
                }
                record(Entry::Todos { todos: todos.clone() })?;
                self.show(thread, Event::Todos(todos.clone()));
                "The list is updated.".into()
            }
            Tool::Task(task) => Box::pin(self.delegate(thread, task, &call.id)).await?.into(),
            Tool::WebFetch { url, prompt, offset } => {
                self.fetch(thread, call, url, prompt.as_deref(), offset.unwrap_or(0)).await?.into()
            }
            Tool::WebSearch(search) => self.web_search(thread, search).await?.into(),
            Tool::Skill { command, args } => {
                let skill = skills::for_the_model(&self.places, command)?;
                thread.narrow(&skill);
                skill.filled(args.as_deref().unwrap_or_default()).into()
            }
            Tool::SaveMemory { title, hook, content } => {
                memory::save(&self.places, title, hook, &self.hide_keys(content))?.into()
            }
            Tool::AskUserQuestion(choice) => self.ask_choice(thread, call, choice).await?.into(),
            Tool::EnterPlanMode {} => self.enter_plan_mode(thread, call).await?.into(),
            Tool::ExitPlanMode { plan } => self.present_plan(thread, call, plan).await?.into(),
            Tool::Mcp => {
                Done { outcome: self.servers().await.call(&call.name, &call.input).await?, diff: None }
            }
            Tool::Edit(_) | Tool::Write { .. } => return Err("The change was not planned.".into()),
        })
    }
}
