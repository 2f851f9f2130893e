//! `ay code -p`

use std::cell::Cell;
use std::io::{self, IsTerminal};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::{Duration, Instant};

use aye_agent::{Agent, Controls, Ending, Event, Mode, Turn};
use aye_llm::Delta;
use aye_proto::text::{beginning, one_line, printable};
use aye_store::Home;
use aye_sys::{Request, terminal};
use serde_json::{Value, json};

use super::args::{Args, Format};
use super::options;
use crate::commands::launch::prompt;
use crate::failure::Failure;
use crate::ui::{self, DIM};

/// A program may leave stdin open with nothing to say.
const FIRST_BYTE: Duration = Duration::from_secs(3);

/// What is piped in follows what is given.
fn prompt_of(args: &Args) -> Result<String, Failure> {
    let given = args
        .prompt
        .iter()
        .chain(&args.words)
        .filter(|it| !["", "-"].contains(&it.as_str()))
        .cloned()
        .collect::<Vec<_>>()
        .join(" ");
    let piped = match io::stdin().is_terminal() {
        true if args.prompt.as_deref() != Some("-") => String::new(),
        _ if given.is_empty() => prompt::from_stdin(false)?,
        _ if prompt::stdin_is_ready(FIRST_BYTE) => prompt::read_stdin()?,
        _ => {
            ui::note(
                "stdin is open but silent, so it is left out; redirect it from /dev/null to spare this wait",
            );
            String::new()
        }
    };
    let whole = format!("{given}\n\n{}", piped.trim_start_matches('\u{feff}').replace("\r\n", "\n"));
    prompt::complete(whole.trim(), None)?
        .ok_or_else(|| Failure::usage("the prompt is empty").with_hint("Give it after -p, or on stdin."))
}

/// `is_in_line` says that stdout ends in the middle of a line.
fn print_text(event: Event, is_in_line: &Cell<bool>) {
    let end_line = || is_in_line.replace(false).then(|| ui::raw(b"\n"));
    let aside =
        |text: String| ui::aside(&format!("{DIM}{}{DIM:#}", printable(&beginning(&one_line(&text), 200))));
    match event {
        Event::Delta(Delta::Text(text)) if !text.is_empty() => {
            is_in_line.set(!text.ends_with('\n'));
            ui::raw(printable(&text.replace('\r', "")).as_bytes());
        }
        Event::Replied(_) => drop(end_line()),
        Event::Retry { why, wait, .. } => {
            end_line();
            ui::note(&format!(
                "{why}; that reply is void, and it tries again in {:.1} s",
                wait.as_secs_f64()
            ));
        }
        Event::Called(call) => aside(format!("▸ {} {}", call.name, call.subject)),
        Event::Finished { outcome, .. } if outcome.is_error => {
            aside(format!("✗ {}", outcome.text.lines().last().unwrap_or_default()))
        }
        Event::Note(text) => ui::note(&text),
        _ => {}
    }
}

fn as_json(event: Event) -> Option<Value> {
    Some(match event {
        Event::Delta(Delta::Text(text)) => json!({"type": "text", "text": text}),
        Event::Delta(Delta::Thinking(text)) => json!({"type": "thinking", "text": text}),
        Event::Replied(text) if !text.is_empty() => json!({"type": "message", "text": text}),
        Event::Retry { why, wait, attempt } => {
            json!({"type": "retry", "text": why, "wait_ms": wait.as_millis() as u64, "attempt": attempt})
        }
        Event::Called(it) => {
            json!({"type": "tool_call", "id": it.id, "name": it.name, "subject": it.subject, "input": it.input})
        }
        Event::Finished { id, outcome, diff } => {
            json!({"type": "tool_result", "id": id, "text": outcome.text, "is_error": outcome.is_error, "diff": diff})
        }
        Event::Spent(usage) => json!({"type": "usage", "usage": usage}),
        Event::Note(text) => json!({"type": "note", "text": text}),
        _ => return None,
    })
}

fn summary(turn: &Turn, agent: &Agent, began: Instant) -> Value {
    let (status, fault) =
        (agent.status(), if let Ending::Failed(fault) = &turn.ending { Some(fault) } else { None });
    let reason = match turn.ending {
        Ending::Done => "done",
        Ending::Interrupted => "interrupted",
        Ending::Refused(_) => "needs_person",
        Ending::OutOfTurns(_) => "max_turns",
        Ending::OutOfMoney(_) => "max_cost",
        Ending::Failed(_) => "error",
    };
    json!({
        "type": "result", "version": 1, "is_error": turn.ending != Ending::Done, "stop_reason": reason, "result": turn.reply,
        "error": turn.ending.problem(), "error_kind": fault.map(|it| it.kind),
        "resets_at": fault.and_then(|it| it.wait).map(|wait| jiff::Timestamp::now().as_second() + wait.as_secs() as i64 + 1),
        "session_id": status.session, "provider": status.provider, "model": status.model, "turns": turn.requests,
        "usage": agent.spent(), "duration_ms": began.elapsed().as_millis() as u64,
    })
}

/// Gives the status that a signal asks for. A second one ends the process at once.
fn stop_on_signals(controls: Arc<Controls>) -> io::Result<Arc<AtomicI32>> {
    let (requests, status) = (terminal::requests(false)?, Arc::new(AtomicI32::new(0)));
    let wanted = status.clone();
    std::thread::spawn(move || {
        for request in requests {
            if let Request::Terminate(status) = request {
                if wanted.swap(status, Ordering::Relaxed) != 0 {
                    std::process::exit(status);
                }
                controls.interrupt();
            }
        }
    });
    Ok(status)
}

pub fn run(args: &Args, home: &Home, cwd: &Path) -> Result<i32, Failure> {
    let (began, prompt, format) = (Instant::now(), prompt_of(args)?, args.output_format);
    let (options, warning) = options::of(args, home, cwd, false)?;
    let (controls, is_in_line) = (Arc::new(Controls::default()), Cell::new(false));
    let (signalled, reader) = (stop_on_signals(controls.clone())?, controls.clone());
    let print = move |event| {
        match (format, event) {
            (Format::Text, event) => print_text(event, &is_in_line),
            (Format::Json, Event::Note(text)) => ui::note(&text),
            (Format::Json, _) => {}
            (Format::StreamJson, event) => as_json(event).iter().for_each(ui::json),
        }
        // Nobody would see what the money buys.
        if ui::output_has_ended() {
            reader.interrupt();
        }
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let (turn, mode) = runtime.block_on(async {
        let agent = Agent::open(options, controls, print)?;
        warning.iter().for_each(|it| ui::note(it));
        if agent.untrusted().is_some() {
            ui::note("the hooks and MCP servers that this repository ships do not run; `ay code trust` shows and allows them");
        }
        if format == Format::StreamJson {
            ui::json(&json!({"type": "start", "version": 1, "session_id": agent.session().id, "mode": agent.controls.mode()}));
        }
        let turn = agent.turn(prompt.as_str().into()).await;
        if format != Format::Text {
            ui::json(&summary(&turn, &agent, began));
        }
        Ok::<_, Failure>((turn, agent.controls.mode()))
    })?;
    runtime.shutdown_background();
    turn.ending.problem().iter().for_each(|it| ui::note(it));
    match turn.ending {
        Ending::Refused(_) if mode == Mode::Normal => {
            ui::hint("NORMAL asks before a change. Pass --mode AUTO, or add an allow rule.")
        }
        Ending::OutOfTurns(_) | Ending::OutOfMoney(_) => ui::hint("`ay code --continue` goes on from there."),
        _ => {}
    }
    Ok(Some(signalled.load(Ordering::Relaxed))
        .filter(|it| *it != 0 && turn.ending == Ending::Interrupted)
        .unwrap_or(turn.ending.status()))
}
