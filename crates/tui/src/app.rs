//! The interface's state, and how a piece of work begins and ends.

use std::collections::{BTreeMap, VecDeque};
use std::sync::mpsc::Sender;
use std::time::Instant;

use aye_agent::keys::Keys;
use aye_agent::places::Places;
use aye_agent::{Agent, CallView, Ending, Fault, Prompt, Status, Todo, Turn};
use aye_proto::ErrorKind;

use crate::blocks::Block;
use crate::commands;
use crate::dialog::Dialog;
use crate::engine::{Engine, Input, Then};
use crate::frame::Frame;
use crate::settling::Settling;
use crate::terminal::{self, Terminal};
use crate::text::Row;
use crate::typing::Typing;

const KEPT_BLOCKS: usize = 300;

/// What is under way.
#[derive(Default)]
pub struct Work {
    pub reply: Settling,
    pub thinking: Option<(String, Instant)>,
    /// The name and the arguments so far of each call that is being written.
    pub drafts: BTreeMap<u64, (String, String)>,
    /// Each with its latest progress.
    pub calls: Vec<(CallView, String)>,
    pub doing: String,
    /// Why it waits, and until when.
    pub retry: Option<(String, Instant)>,
}

pub struct App {
    pub engine: Engine,
    pub terminal: Terminal,
    pub inputs: Sender<Input>,
    pub places: Places,
    pub keys: Keys,
    pub status: Status,
    pub todos: Vec<Todo>,
    pub typing: Typing,
    pub work: Work,
    pub busy_since: Option<Instant>,
    /// Commands that were typed during a turn, and whatever followed them.
    pub later: VecDeque<Prompt>,
    pub dialog: Option<Dialog>,
    /// The first row that the pager shows.
    pub pager: Option<usize>,
    pub blocks: VecDeque<Block>,
    /// Rows on their way into the scrollback.
    pub done: Vec<Row>,
    pub exit: Option<i32>,
    /// A question of the agent's, held back while the person types.
    pub waiting_dialog: Option<Dialog>,
    pub frame: Frame,
    /// The report for when nothing runs.
    pub rest: String,
    /// Short jobs that have yet to answer. One may open a dialog, so what is queued waits for them.
    pub consulting: usize,
}

pub fn then(act: impl FnOnce(&mut App) + Send + 'static) -> Then {
    Box::new(act)
}

impl App {
    /// The last column stays free, where terminals differ in when they wrap.
    pub fn width(&self) -> usize {
        terminal::size().0 - 1
    }

    pub fn keep(&mut self, block: Block) {
        self.blocks.push_back(block);
        self.blocks.drain(..self.blocks.len().saturating_sub(KEPT_BLOCKS));
    }

    pub fn show(&mut self, block: Block) {
        self.done.push(Row::default());
        self.done.extend(block.rows(self.width(), false));
        self.keep(block);
    }

    pub fn note(&mut self, text: impl ToString) {
        self.show(Block::Note(text.to_string()));
    }

    pub fn fail(&mut self, problem: impl ToString) {
        self.show(Block::Problem(problem.to_string()));
    }

    /// It counts as work: Esc ends it, and what is typed meanwhile waits.
    pub fn start(&mut self, doing: &str, job: impl AsyncFnOnce(&Agent) -> Then + Send + 'static) {
        self.busy_since = Some(Instant::now());
        self.work.doing = doing.into();
        self.rest = terminal::report("state=done", "");
        self.engine.controls.resume();
        self.engine.run(async move |agent| {
            let act = job(agent).await;
            then(|app| {
                app.end_work();
                act(app);
                app.go_on();
            })
        });
    }

    /// The same for a job that may fail or be dropped half way.
    pub fn attempt(
        &mut self,
        doing: &str,
        job: impl AsyncFnOnce(&Agent) -> Result<Then, Fault> + Send + 'static,
    ) {
        self.start(doing, async move |agent| match agent.controls.unless_interrupted(job(agent)).await {
            Some(Ok(act)) => act,
            Some(Err(fault)) => then(|app| {
                // Only the provider's trouble is something for a holder to wait out.
                let state = if fault.kind == ErrorKind::Other { "state=idle" } else { "state=error" };
                app.rest = terminal::report(state, &fault.message);
                app.fail(fault);
            }),
            None => then(App::interrupted),
        });
    }

    /// For a job that is over at once.
    pub fn consult(&mut self, job: impl FnOnce(&Agent) -> Result<Then, Fault> + Send + 'static) {
        self.consulting += 1;
        self.engine.run(async |agent| {
            let act = job(agent).unwrap_or_else(|fault| then(|app| app.fail(fault)));
            then(|app| {
                app.consulting -= 1;
                act(app);
                app.go_on();
            })
        });
    }

    pub fn prompt(&mut self, prompt: Prompt) {
        self.start("", async |agent| {
            let turn = agent.turn(prompt).await;
            then(|app| app.end_turn(turn))
        });
    }

    pub fn end_work(&mut self) {
        self.end_reply();
        for (call, _) in std::mem::take(&mut self.work).calls {
            self.show(Block::Call(
                call,
                aye_llm::Outcome { text: "Not finished".into(), is_error: true, images: Vec::new() },
                None,
            ));
        }
        self.busy_since = None;
        self.dialog.take_if(|it| it.blocks.is_some());
        self.waiting_dialog = None;
    }

    /// What was queued was meant for a turn that went otherwise, so it returns to the input box.
    fn return_queue(&mut self) {
        let queued: Vec<Prompt> =
            self.engine.controls.waiting().drain(..).chain(self.later.drain(..)).collect();
        self.typing.put_back(queued);
    }

    fn interrupted(&mut self) {
        self.rest = terminal::report("state=idle", "");
        self.note("Interrupted");
        self.return_queue();
    }

    fn end_turn(&mut self, turn: Turn) {
        match turn.ending.problem() {
            None => {}
            Some(_) if turn.ending == Ending::Interrupted => self.interrupted(),
            Some(problem) => {
                self.rest = terminal::report("state=error", &problem);
                self.fail(problem);
                self.return_queue();
            }
        }
    }

    pub fn go_on(&mut self) {
        while self.busy_since.is_none()
            && self.consulting == 0
            && self.dialog.is_none()
            && self.exit.is_none()
        {
            let waiting = self.engine.controls.waiting().pop_front();
            let Some(prompt) = waiting.or_else(|| self.later.pop_front()) else { return };
            commands::dispatch(self, prompt);
        }
    }

    /// Leaves the finished rows, and nothing below them.
    pub fn put_away(&mut self) {
        self.pager = None;
        self.terminal.use_alternate_screen(false);
        terminal::write(&self.frame.draw(
            &std::mem::take(&mut self.done),
            Vec::new(),
            None,
            terminal::size().0,
        ));
    }

    pub fn suspend(&mut self) {
        self.put_away();
        self.terminal.lend(aye_sys::terminal::suspend);
    }

    pub fn refresh(&mut self) {
        self.consult(|agent| {
            let status = agent.status();
            Ok(then(|app| app.status = status))
        });
    }
}
