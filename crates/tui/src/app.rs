//! The interface's state, and what the agent's events do to it.

use std::collections::{BTreeMap, VecDeque};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use aye_agent::config::Config;
use aye_agent::keys::Keys;
use aye_agent::places::Places;
use aye_agent::{Agent, CallView, Ending, Event, Fault, Options, Prompt, Status, Todo, Turn};
use aye_llm::Delta;
use aye_sys::Request;

use crate::blocks::{Block, marked, reply_mark};
use crate::dialog::Dialog;
use crate::engine::{Engine, Input, Then};
use crate::frame::Frame;
use crate::keys::Typing;
use crate::settling::Settling;
use crate::terminal::{self, Terminal};
use crate::text::Row;
use crate::{commands, questions, view};

const FRAME: Duration = Duration::from_millis(33);
pub const TICK: Duration = Duration::from_millis(125);
const JOBS_POLL: Duration = Duration::from_secs(1);
/// A key that was meant for the input box must not answer a question.
const AFTER_TYPING: Duration = Duration::from_millis(700);
const KEPT_BLOCKS: usize = 300;
const REPLAYED_EVENTS: usize = 200;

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
    waiting_dialog: Option<Dialog>,
    frame: Frame,
    /// The report for when nothing runs, and what was last reported of the turn and of the jobs.
    rest: String,
    reported: [String; 2],
}

pub fn then(act: impl FnOnce(&mut App) + Send + 'static) -> Then {
    Box::new(act)
}

impl App {
    /// The last column stays free, where terminals differ in when they wrap.
    pub fn width(&self) -> usize {
        terminal::size().0 - 1
    }

    fn keep(&mut self, block: Block) {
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
        (self.busy_since, self.work.doing, self.rest) =
            (Some(Instant::now()), doing.into(), terminal::report("state=done", ""));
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
            Some(Err(fault)) => then(|app| app.fail(fault)),
            None => then(App::interrupted),
        });
    }

    /// For a job that is over at once.
    pub fn consult(&mut self, job: impl FnOnce(&Agent) -> Result<Then, Fault> + Send + 'static) {
        self.engine.run(async |agent| job(agent).unwrap_or_else(|fault| then(|app| app.fail(fault))));
    }

    pub fn prompt(&mut self, prompt: Prompt) {
        self.start("", async |agent| {
            let turn = agent.turn(prompt).await;
            then(|app| app.end_turn(turn))
        });
    }

    fn end_work(&mut self) {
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
        while self.busy_since.is_none() && self.dialog.is_none() && self.exit.is_none() {
            let waiting = self.engine.controls.waiting().pop_front();
            let Some(prompt) = waiting.or_else(|| self.later.pop_front()) else { return };
            commands::dispatch(self, prompt);
        }
    }

    fn end_thinking(&mut self) {
        if let Some((text, since)) = self.work.thinking.take().filter(|(text, _)| !text.trim().is_empty()) {
            self.show(Block::Thinking(text, since.elapsed()));
        }
    }

    fn commit_reply(&mut self, is_all: bool) {
        let (width, is_first) = (self.width().saturating_sub(2), !self.work.reply.has_begun());
        let mut rows = self.work.reply.settle(width);
        if is_all {
            rows.extend(std::mem::take(&mut self.work.reply).open(width));
        }
        self.done.extend((is_first && !rows.is_empty()).then(Row::default));
        self.done.extend(marked(rows, is_first.then(reply_mark).as_ref(), 2));
    }

    fn end_reply(&mut self) {
        self.end_thinking();
        self.commit_reply(true);
        self.work.drafts.clear();
    }

    pub fn replay(&mut self, events: Vec<Event>) {
        let skipped = events.len().saturating_sub(REPLAYED_EVENTS);
        if skipped > 0 {
            self.note("Earlier messages are left out here. /export has them all.");
        }
        events.into_iter().skip(skipped).for_each(|event| self.hear(event));
    }

    fn hear(&mut self, event: Event) {
        self.work.retry.take_if(|_| matches!(event, Event::Delta(_)));
        match event {
            Event::Prompted(text) => self.show(Block::Prompt(text)),
            Event::Delta(Delta::Thinking(text)) => {
                self.work.thinking.get_or_insert((String::new(), Instant::now())).0 += &text
            }
            Event::Delta(Delta::Text(text)) => {
                self.end_thinking();
                self.work.reply.push(&text);
            }
            Event::Delta(Delta::Arguments { index, name, text }) => {
                self.end_thinking();
                self.work.drafts.entry(index).or_insert((name, String::new())).1 += &text;
            }
            Event::Replied(text) => {
                self.end_reply();
                (!text.trim().is_empty()).then(|| self.keep(Block::Reply(text)));
            }
            Event::Retry { why, wait, .. } => {
                if std::mem::take(&mut self.work).reply.has_begun() {
                    self.note("That reply broke off, and is asked for again.");
                }
                self.work.retry = Some((why, Instant::now() + wait));
            }
            Event::Called(call) => self.work.calls.push((call, String::new())),
            Event::Progress { id, text } => {
                self.work.calls.iter_mut().filter(|it| it.0.id == id).for_each(|it| it.1.clone_from(&text))
            }
            Event::Finished { id, outcome, diff } => {
                if let Some(index) = self.work.calls.iter().position(|it| it.0.id == id) {
                    let call = self.work.calls.remove(index).0;
                    self.show(Block::Call(call, outcome, diff));
                }
            }
            Event::Todos(todos) => self.todos = todos,
            Event::Status(status) => self.status = status,
            Event::Doing(what) => self.work.doing = what.into(),
            Event::Note(text) => self.note(text),
            Event::Ask(question, reply) => {
                self.waiting_dialog = Some(questions::dialog(self, question, reply))
            }
            Event::Mode(_) | Event::Spent(_) => {}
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

    fn take(&mut self, input: Input) -> Result<(), Fault> {
        match input {
            Input::Terminal(event) => self.handle(event),
            Input::Agent(event) => self.hear(event),
            Input::Done(act) => act(self),
            Input::Files(query, paths) => self.typing.offer_files(&query, paths),
            Input::Signal(Request::Terminate(status)) => self.exit = Some(status),
            Input::Signal(Request::HangUp) => self.exit = Some(129),
            Input::Signal(Request::Suspend) => self.suspend(),
            Input::Signal(Request::Resize | Request::Continue) => {}
            Input::Crashed => {
                return Err(Fault::new(format!(
                    "{}. The session is saved, and `ay code --continue` goes on with it",
                    terminal::last_panic()
                )));
            }
        }
        Ok(())
    }

    fn reports(&mut self) -> String {
        let state = match (&self.dialog, self.busy_since) {
            (Some(Dialog { blocks: Some(kind), title, .. }), _) => {
                terminal::report(&format!("state=blocked:kind={kind}"), title)
            }
            (_, Some(_)) => terminal::report("state=working", ""),
            _ => self.rest.clone(),
        };
        let jobs = terminal::report(
            if self.status.jobs > 0 { "id=jobs:state=working" } else { "id=jobs:state=clear" },
            "",
        );
        let told = std::mem::replace(&mut self.reported, [jobs, state]);
        self.reported
            .iter()
            .zip(told)
            .filter(|(now, told)| *now != told)
            .map(|(now, _)| now.as_str())
            .collect()
    }

    fn draw(&mut self) {
        if self.dialog.is_none()
            && self.typing.last_key.is_none_or(|at| at.elapsed() >= AFTER_TYPING)
            && self.waiting_dialog.is_some()
        {
            (self.dialog, self.pager) = (self.waiting_dialog.take(), None);
        }
        self.commit_reply(false);
        self.terminal.use_alternate_screen(self.pager.is_some());
        let (columns, height) = terminal::size();
        let bytes = match self.pager {
            Some(_) => {
                let page = view::page(self, columns - 1, height);
                self.frame.page(&page)
            }
            None => {
                let (live, cursor) = view::live(self, columns - 1, height);
                self.frame.draw(&std::mem::take(&mut self.done), live, cursor, columns)
            }
        };
        terminal::write(&(bytes + &self.reports()));
    }

    fn serve(&mut self, inputs: &Receiver<Input>) -> Result<i32, Fault> {
        let (mut drawn, mut due) = (Instant::now(), Some(Instant::now()));
        loop {
            let is_moving = self.busy_since.is_some() && self.dialog.is_none() && self.pager.is_none();
            let next = due.or(is_moving.then(|| drawn + TICK));
            let patience = next
                .map(|at| at.saturating_duration_since(Instant::now()))
                .or((self.status.jobs > 0).then_some(JOBS_POLL));
            match patience.map_or_else(|| inputs.recv().map_err(Into::into), |it| inputs.recv_timeout(it)) {
                Ok(first) => {
                    let began = Instant::now();
                    for input in [first].into_iter().chain(inputs.try_iter().take(2000)) {
                        // A stream is drawn at a steady pace, and all else at once.
                        let at = if matches!(input, Input::Agent(Event::Delta(_))) {
                            drawn + FRAME
                        } else {
                            began
                        };
                        due = Some(due.unwrap_or(at).min(at));
                        self.take(input)?;
                        if let Some(status) = self.exit {
                            return Ok(status);
                        }
                    }
                }
                Err(RecvTimeoutError::Timeout) if next.is_none() => self.refresh(),
                Err(_) => due = Some(Instant::now()),
            }
            if due.take_if(|at| *at <= Instant::now()).is_some() {
                self.draw();
                drawn = Instant::now();
            }
        }
    }

    pub fn refresh(&mut self) {
        self.consult(|agent| {
            let status = agent.status();
            Ok(then(|app| app.status = status))
        });
    }
}

/// Gives the exit status. `warning` is shown at the start.
pub fn run(options: Options, warning: Option<String>, first: Option<Prompt>) -> Result<i32, Fault> {
    let ((sender, inputs), places) = (mpsc::channel(), Places::new(&options.home, &options.cwd));
    let (engine, terminal) = (Engine::start(options, sender.clone())?, Terminal::take(&sender)?);
    let mut app = App {
        keys: Keys::load(&places, &Config::load(&places)?)?,
        typing: Typing::new(&places, sender.clone()),
        frame: Frame::new(aye_agent::keys::variable("NO_COLOR").is_none()),
        rest: terminal::report("state=idle", ""),
        later: first.into_iter().collect(),
        done: view::banner(&places, terminal::size().0 - 1),
        inputs: sender,
        status: Status::default(),
        todos: Vec::new(),
        work: Work::default(),
        busy_since: None,
        dialog: None,
        waiting_dialog: None,
        pager: None,
        blocks: VecDeque::new(),
        exit: None,
        reported: Default::default(),
        engine,
        terminal,
        places,
    };
    warning.into_iter().for_each(|it| app.note(it));
    commands::begin(&mut app);
    let status = app.serve(&inputs);
    app.end_work();
    if app.status.context > 0 {
        app.note(format!("To go on: ay code --resume {:.8}", app.status.session));
    }
    app.put_away();
    status
}
