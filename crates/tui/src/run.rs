//! The loop that waits for input, draws, and tells the terminal what state the agent is in.

use std::collections::VecDeque;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use aye_agent::config::Config;
use aye_agent::keys::Keys;
use aye_agent::places::Places;
use aye_agent::{Event, Fault, Mode, Opening, Options, Prompt, Status};
use aye_sys::Request;

use crate::app::{App, Work};
use crate::commands;
use crate::dialog::Dialog;
use crate::engine::{Engine, Input};
use crate::frame::Frame;
use crate::terminal::{self, Terminal};
use crate::typing::Typing;
use crate::view::{self, TICK};

const FRAME: Duration = Duration::from_millis(33);
const JOBS_POLL: Duration = Duration::from_secs(1);
/// A flood of events holds up the next frame by no more than this many.
const BATCH: usize = 2000;

fn take(app: &mut App, input: Input) -> Result<(), Fault> {
    match input {
        Input::Terminal(event) => app.handle(event),
        Input::Agent(event) => app.hear(event),
        Input::Done(act) => act(app),
        Input::Files(query, paths) => app.typing.offer_files(&query, paths),
        Input::Signal(Request::Terminate(status)) => app.exit = Some(status),
        Input::Signal(Request::HangUp) => app.exit = Some(129),
        Input::Signal(Request::Suspend) => app.suspend(),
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

/// Of the background jobs, and of the turn.
fn reports(app: &App) -> [String; 2] {
    let jobs = if app.status.jobs > 0 { "id=jobs:state=working" } else { "id=jobs:state=clear" };
    let turn = match (&app.dialog, app.busy_since) {
        (Some(Dialog { blocks: Some(kind), title, .. }), _) => {
            terminal::report(&format!("state=blocked:kind={kind}"), title)
        }
        (_, Some(_)) => terminal::report("state=working", ""),
        _ => app.rest.clone(),
    };
    [terminal::report(jobs, ""), turn]
}

fn draw(app: &mut App, reported: &mut [String; 2]) {
    app.typing.drop_old_hint();
    if app.dialog.is_none() && app.waiting_dialog.is_some() && app.typing.has_paused() {
        app.dialog = app.waiting_dialog.take();
        app.pager = None;
    }
    app.commit_reply(false);
    app.terminal.use_alternate_screen(app.pager.is_some());
    let (columns, height) = terminal::size();
    let mut bytes = if app.pager.is_some() {
        let page = view::page(app, columns - 1, height);
        app.frame.page(&page)
    } else {
        let (live, cursor) = view::live(app, columns - 1, height);
        app.frame.draw(&std::mem::take(&mut app.done), live, cursor, columns)
    };
    for (report, last) in reports(app).into_iter().zip(reported) {
        if report != *last {
            bytes += &report;
            *last = report;
        }
    }
    terminal::write(&bytes);
}

/// Whether the screen may change with nothing but time.
fn is_moving(app: &App) -> bool {
    let shows_spinner = app.busy_since.is_some() && app.pager.is_none();
    app.dialog.is_none() && (shows_spinner || app.waiting_dialog.is_some() || !app.typing.hint.is_empty())
}

fn serve(app: &mut App, inputs: &Receiver<Input>, on_mode: impl Fn(Mode)) -> Result<i32, Fault> {
    let (mut drawn, mut due) = (Instant::now(), Some(Instant::now()));
    let (mut mode, mut reported) = (app.engine.controls.mode(), Default::default());
    loop {
        let next = due.or(is_moving(app).then(|| drawn + TICK));
        let received = match next {
            Some(at) => inputs.recv_timeout(at.saturating_duration_since(Instant::now())),
            None if app.status.jobs > 0 => inputs.recv_timeout(JOBS_POLL),
            None => inputs.recv().map_err(Into::into),
        };
        match received {
            Ok(first) => {
                let began = Instant::now();
                for input in [first].into_iter().chain(inputs.try_iter().take(BATCH)) {
                    // A stream is drawn at a steady pace, and all else at once.
                    let at =
                        if matches!(input, Input::Agent(Event::Delta(_))) { drawn + FRAME } else { began };
                    due = Some(due.unwrap_or(at).min(at));
                    take(app, input)?;
                    if app.engine.controls.mode() != mode {
                        mode = app.engine.controls.mode();
                        on_mode(mode);
                    }
                    if let Some(status) = app.exit {
                        return Ok(status);
                    }
                }
            }
            Err(RecvTimeoutError::Timeout) if next.is_none() => app.refresh(),
            Err(_) => due = Some(Instant::now()),
        }
        if due.take_if(|at| *at <= Instant::now()).is_some() {
            draw(app, &mut reported);
            drawn = Instant::now();
        }
    }
}

/// Gives the exit status. `warning` is shown at the start, and `on_mode` hears of each change of mode.
pub fn run(
    options: Options,
    warning: Option<String>,
    first: Option<Prompt>,
    on_mode: impl Fn(Mode),
) -> Result<i32, Fault> {
    let (sender, inputs) = mpsc::channel();
    let places = Places::new(&options.home, &options.cwd);
    let keys = Keys::load(&places, &Config::load(&places)?)?;
    let begins_with_talk = first.is_some() || matches!(options.opening, Opening::Resume(_));
    let engine = Engine::start(options, sender.clone())?;
    let terminal = Terminal::take(&sender)?;
    if begins_with_talk {
        // Rows in the scrollback cannot be painted again.
        terminal.await_background();
    }
    let mut app = App {
        keys,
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
        consulting: 0,
        engine,
        terminal,
        places,
    };
    if let Some(warning) = warning {
        app.note(warning);
    }
    commands::begin(&mut app);
    let status = serve(&mut app, &inputs, on_mode);
    app.end_work();
    if app.status.context > 0 {
        app.note(format!("To go on: ay code --resume {:.8}", app.status.session));
    }
    app.put_away();
    status
}
