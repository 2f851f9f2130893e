//! `ay top`: the loop that reads the agents and the keys, and carries out what the keys ask.

mod board;
mod draw;

use std::io::{self, IsTerminal};
use std::process::Command;
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Duration;

use aye_proto::Record;
use aye_proto::wire::{Message, ToHolder};
use aye_session::remote::Remote;
use aye_store::Home;
use aye_sys::{Request, terminal};
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, DisableBracketedPaste, EnableBracketedPaste, Event, KeyEventKind};
use ratatui::crossterm::execute;
use ratatui::crossterm::style::Print;

use super::{answer, send, stop};
use crate::failure::Failure;
use crate::{fleet, table};
use board::{Board, Intent};

const REFRESH: Duration = Duration::from_millis(250);
/// A frozen holder must not freeze the list.
const PREVIEW_PATIENCE: Duration = Duration::from_millis(200);

enum News {
    Said(String),
    Signal(i32),
}

pub fn run(home: &Home) -> Result<i32, Failure> {
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        return Err(Failure::usage("`ay top` needs a terminal").with_hint("`ay ls` prints the same list."));
    }
    let (tell, news) = mpsc::channel();
    let (requests, on_signal) = (terminal::requests(false)?, tell.clone());
    thread::spawn(move || {
        requests.for_each(|it| {
            if let Request::Terminate(status) = it {
                drop(on_signal.send(News::Signal(status)))
            }
        });
    });
    let mut screen = FullScreen::enter()?;
    let mut board = Board::default();
    loop {
        let mut agents = home.living();
        table::sort(&mut agents);
        if board.update(agents) {
            execute!(io::stdout(), Print('\x07'))?;
        }
        for news in news.try_iter() {
            match news {
                News::Said(text) => board.said = text,
                News::Signal(status) => return Ok(status),
            }
        }
        let preview = board.selected().and_then(|agent| {
            let mut remote = Remote::to(home, agent).ok()?;
            remote.set_patience(Some(PREVIEW_PATIENCE)).and_then(|()| remote.view()).ok()
        });
        screen.0.draw(|frame| draw::draw(frame, &board, preview.as_ref()))?;

        let mut wait = REFRESH;
        while event::poll(std::mem::take(&mut wait))? {
            let intent = match event::read()? {
                Event::Key(key) if key.kind != KeyEventKind::Release => board.key(key),
                Event::Paste(text) => board.paste(&text),
                _ => None,
            };
            match intent {
                Some(Intent::Quit) => return Ok(0),
                Some(Intent::Attach(agent)) => {
                    drop(screen);
                    // Its reader of keys ends only with its process.
                    Command::new(aye_sys::own_program()?).args(["attach", agent.id.as_str()]).status()?;
                    screen = FullScreen::enter()?;
                }
                Some(Intent::Act(agent, act)) => carry_out(agent, act, home.clone(), tell.clone()),
                None => {}
            }
        }
    }
}

fn carry_out(agent: Record, act: board::Act, home: Home, tell: Sender<News>) {
    thread::spawn(move || {
        let done = match act {
            board::Act::Choose(choice) => answer::choose(&agent, choice, &home),
            board::Act::Send(text) => {
                let message = Message { text: send::signed(text, &agent, &home), ..Message::default() };
                let request = ToHolder::Send { message, wait: false };
                fleet::with(&home, &agent, "send to", |mut remote| remote.order(&request))
            }
            board::Act::Stop => stop::stop(&agent, &home).map(|()| "stopped".into()),
        };
        tell.send(News::Said(
            done.map_or_else(|failure| failure.message, |text| format!("{}: {text}", agent.label())),
        ))
    });
}

/// Gives the terminal back when it is dropped.
struct FullScreen(DefaultTerminal);

impl FullScreen {
    fn enter() -> io::Result<Self> {
        let screen = Self(ratatui::try_init()?);
        execute!(io::stdout(), EnableBracketedPaste)?;
        Ok(screen)
    }
}

impl Drop for FullScreen {
    fn drop(&mut self) {
        let _ = execute!(io::stdout(), DisableBracketedPaste);
        let _ = ratatui::try_restore();
    }
}
