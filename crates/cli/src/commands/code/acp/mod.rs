//! `ay code --acp`: version 1 of the Agent Client Protocol, as JSON-RPC on stdin and stdout.
//!
//! The tools work on the disk and in Aye's sandbox, not through the editor, so the guard holds as anywhere else.

mod shapes;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::io::{self, BufRead, Read};
use std::path::Path;
use std::rc::Rc;

use aye_agent::context::skills;
use aye_agent::{Agent, Answer, Ending, Event, Mode, Opening};
use aye_proto::ErrorKind;
use aye_store::Home;
use serde_json::{Value, json};
use tokio::sync::{Mutex, mpsc, oneshot};

use super::args::Args;
use super::options;
use crate::failure::Failure;
use crate::ui;

const MAX_MESSAGE: u64 = 32 << 20;
const NO_JSON: i32 = -32700;
const NO_METHOD: i32 = -32601;
const BAD_PARAMETERS: i32 = -32602;
const FAILED: i32 = -32603;
const NEEDS_A_KEY: i32 = -32000;

type Refusal = (i32, String);
/// What each option of a question means, and where the answer goes.
type Open = (Vec<Answer>, oneshot::Sender<Answer>);

struct Session {
    agent: Agent,
    /// Held for a turn.
    busy: Mutex<()>,
    /// How often the editor has cancelled. That ends every prompt that came before it, begun or not.
    cancels: Cell<u64>,
}

/// The questions that the editor has yet to answer.
#[derive(Default)]
struct Questions {
    last: Cell<u64>,
    open: RefCell<HashMap<u64, Open>>,
}

fn update(session: &str, update: &Value) {
    ui::json(
        &json!({"jsonrpc": "2.0", "method": "session/update", "params": {"sessionId": session, "update": update}}),
    );
}

fn respond(id: &Value, outcome: Result<Value, Refusal>) {
    ui::json(&match outcome {
        Ok(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
        Err((code, message)) => {
            json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}})
        }
    });
}

impl Questions {
    fn tell(&self, session: &str, event: Event, cwd: &Path) {
        match event {
            Event::Ask(question, reply) => {
                let (mut asked, answers) = shapes::question(question, cwd);
                asked["sessionId"] = session.into();
                self.last.update(|it| it + 1);
                self.open.borrow_mut().insert(self.last.get(), (answers, reply));
                ui::json(
                    &json!({"jsonrpc": "2.0", "id": self.last.get(), "method": "session/request_permission", "params": asked}),
                );
            }
            // The editor shows what its own user has typed.
            Event::Prompted(_) => {}
            Event::Note(text) => ui::note(&text),
            event => shapes::update(event, cwd).iter().for_each(|it| update(session, it)),
        }
    }

    /// Anything but one of the options is a no.
    fn answer(&self, message: &Value) {
        let Some((answers, reply)) = message["id"].as_u64().and_then(|id| self.open.borrow_mut().remove(&id))
        else {
            return;
        };
        let outcome = &message["result"]["outcome"];
        let index = outcome["optionId"]
            .as_str()
            .filter(|_| outcome["outcome"] == "selected")
            .and_then(|it| it.parse::<usize>().ok());
        if let Some(answer) = index.and_then(|it| answers.get(it)) {
            let _ = reply.send(answer.clone());
        }
    }
}

struct Server<'a> {
    args: &'a Args,
    home: &'a Home,
    sessions: HashMap<String, Rc<Session>>,
    questions: Rc<Questions>,
}

/// `cancels` is the session's count when the prompt came.
async fn prompt(session: Rc<Session>, blocks: Value, cancels: u64) -> Result<Value, Refusal> {
    let _alone = session.busy.lock().await;
    let is_cancelled = || session.cancels.get() != cancels;
    if is_cancelled() {
        return Ok(json!({"stopReason": "cancelled"}));
    }
    // Any sooner, it would take back the interrupt of the turn before.
    session.agent.controls.resume();
    let reason = match session.agent.turn(shapes::prompt(&blocks)).await.ending {
        _ if is_cancelled() => "cancelled",
        Ending::Done | Ending::Refused(_) => "end_turn",
        Ending::Interrupted => "cancelled",
        Ending::OutOfTurns(_) => "max_turn_requests",
        Ending::Failed(fault) if fault.kind == ErrorKind::Auth => return Err((NEEDS_A_KEY, fault.message)),
        ending => return Err((FAILED, ending.problem().unwrap_or_default())),
    };
    Ok(json!({"stopReason": reason}))
}

impl Server<'_> {
    fn open(&mut self, id: &Value, params: &Value, resumes: Option<&str>) -> Result<(), Refusal> {
        let cwd = params["cwd"].as_str().map(Path::new).filter(|it| it.is_absolute() && it.is_dir());
        let cwd = cwd.ok_or((BAD_PARAMETERS, "cwd is not the whole path of a folder".to_owned()))?.to_owned();
        let (mut options, warning) =
            options::of(self.args, self.home, &cwd, true).map_err(|it| (FAILED, it.in_one_line()))?;
        warning.iter().for_each(|it| ui::note(it));
        options.servers.extend(shapes::servers(&params["mcpServers"]));
        options.opening = resumes.map_or(Opening::New(None), |it| Opening::Resume(Some(it.into())));
        let (name, questions) = (Rc::new(RefCell::new(String::new())), self.questions.clone());
        let (known, folder) = (name.clone(), cwd.clone());
        let agent = Agent::open(options, Default::default(), move |event| {
            questions.tell(&known.borrow(), event, &folder)
        });
        let agent =
            agent.map_err(|fault| (if fault.is_usage { BAD_PARAMETERS } else { FAILED }, fault.message))?;
        let session = agent.session().id.clone();
        name.replace(session.clone());
        if resumes.is_some() {
            agent
                .replay()
                .into_iter()
                .filter_map(|it| shapes::update(it, &cwd))
                .for_each(|it| update(&session, &it));
        }
        respond(id, Ok(json!({"sessionId": session, "modes": shapes::modes(agent.controls.mode())})));
        let skills = skills::all(&agent.places).0.into_iter().filter(|it| it.is_for_people);
        let commands: Vec<Value> = skills
            .map(|it| json!({"name": it.name, "description": it.description, "input": {"hint": it.hint}}))
            .collect();
        update(
            &session,
            &json!({"sessionUpdate": "available_commands_update", "availableCommands": commands}),
        );
        self.sessions
            .insert(session, Rc::new(Session { agent, busy: Mutex::default(), cancels: Cell::new(0) }));
        Ok(())
    }

    /// It responds itself, unless it fails.
    fn serve(&mut self, method: &str, id: &Value, params: &Value) -> Result<(), Refusal> {
        let named = params["sessionId"].as_str().unwrap_or_default();
        let session =
            self.sessions.get(named).cloned().ok_or((BAD_PARAMETERS, "there is no such session".to_owned()));
        match method {
            "initialize" => respond(id, Ok(shapes::capabilities())),
            "session/new" => self.open(id, params, None)?,
            "session/load" if !named.is_empty() => {
                // Its log is locked for as long as it is open here, and each prompt holds it open.
                drop(session);
                if self.sessions.get(named).is_some_and(|it| Rc::strong_count(it) > 1) {
                    return Err((FAILED, "that session is in a turn; cancel it first".into()));
                }
                self.sessions.remove(named);
                self.open(id, params, Some(named))?;
            }
            "session/set_mode" => {
                let mode = Mode::try_from(params["modeId"].as_str().unwrap_or_default().to_owned())
                    .map_err(|why| (BAD_PARAMETERS, why))?;
                session?.agent.controls.set_mode(mode);
                respond(id, Ok(json!({})));
            }
            "session/cancel" => {
                let session = session?;
                session.cancels.update(|it| it + 1);
                session.agent.controls.interrupt();
            }
            "session/prompt" => {
                let (session, id, blocks) = (session?, id.clone(), params["prompt"].clone());
                let cancels = session.cancels.get();
                tokio::task::spawn_local(async move { respond(&id, prompt(session, blocks, cancels).await) });
            }
            _ => return Err((NO_METHOD, format!("Aye has no method {method}"))),
        }
        Ok(())
    }
}

/// `None` ends the server.
fn read_messages(messages: &mpsc::UnboundedSender<Option<Vec<u8>>>) {
    let (mut stdin, mut line) = (io::stdin().lock(), Vec::new());
    while let Ok(size @ 1..) = (&mut stdin).take(MAX_MESSAGE).read_until(b'\n', &mut line) {
        if size as u64 == MAX_MESSAGE {
            let _ = stdin.skip_until(b'\n');
        }
        let _ = messages.send(Some(std::mem::take(&mut line)));
    }
    let _ = messages.send(None);
}

pub fn run(args: &Args, home: &Home) -> Result<(), Failure> {
    let ((sender, mut messages), mut requests) =
        (mpsc::unbounded_channel(), aye_sys::terminal::requests(false)?);
    let stop = sender.clone();
    std::thread::spawn(move || read_messages(&sender));
    std::thread::spawn(move || requests.next().map(|_| stop.send(None)));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let mut server = Server { args, home, sessions: HashMap::new(), questions: Rc::default() };
    tokio::task::LocalSet::new().block_on(&runtime, async move {
        while let Some(Some(line)) = messages.recv().await {
            let Ok(message) = serde_json::from_slice::<Value>(&line) else {
                if !line.trim_ascii().is_empty() {
                    respond(&Value::Null, Err((NO_JSON, "that is no JSON, or is over 32 MiB".into())));
                }
                continue;
            };
            match message["method"]
                .as_str()
                .map(|method| server.serve(method, &message["id"], &message["params"]))
            {
                None => server.questions.answer(&message),
                Some(Err(refusal)) if !message["id"].is_null() => respond(&message["id"], Err(refusal)),
                Some(_) => {}
            }
        }
    });
    runtime.shutdown_background();
    Ok(())
}
