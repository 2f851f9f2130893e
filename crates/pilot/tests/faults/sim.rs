//! Stands in for the holder: shows the pilot screens, moves its clock, and notes what it does.

use std::rc::Rc;
use std::time::{Duration, Instant};

use aye_pilot::profile::Library;
use aye_pilot::{Action, Audience, Judged, Next, Pilot, Process};
use aye_proto::guard::{Act, Ruling, Verdict};
use aye_proto::{Ending, Event, Policy, Size, State};
use aye_screen::input::Scanner;
use serde_json::Value;

pub const RULE: &str = "────────────────────────────────────────";
pub const UP: &str = "\x1b[A";
pub const DOWN: &str = "\x1b[B";
pub const HOUR: u64 = 3_600_000;

pub const TERMINAL: Audience = Audience { terminal: true, script: false, abandoned: false };
pub const SCRIPT: Audience = Audience { terminal: false, script: true, abandoned: false };

pub fn policy() -> Policy {
    Policy {
        exit_on_idle: None,
        bg_wait: Duration::from_mins(30),
        detached_idle: Duration::from_mins(10),
        dangerous_wait: Duration::from_mins(1),
        max_wait: Duration::from_hours(6),
        guard: true,
        guard_wait: Duration::from_mins(5),
        snapshots: false,
        pause_key: Some(0x1d),
        restart: true,
        trust: false,
    }
}

/// Claude Code's screen, with the cursor after the draft.
pub fn input_box(above: &str, draft: &str, footer: &str) -> String {
    format!("{above}\n\n{RULE}\n❯ {draft}\x1b7\n{RULE}\n  {footer}\x1b8")
}

pub fn idle(above: &str) -> String {
    input_box(above, "", "? for shortcuts")
}

pub fn busy() -> String {
    input_box("❯ go", "", "esc to interrupt")
}

pub fn menu(title: &str, options: &[&str], selected: usize) -> String {
    let row =
        |(index, label)| format!(" {} {}. {label}\n", if index == selected { '❯' } else { ' ' }, index + 1);
    let rows: String = options.iter().enumerate().map(row).collect();
    format!("{RULE}\n {title}\n{rows}\n Enter to confirm · Esc to cancel")
}

pub fn permission() -> String {
    menu("touch a\n Do you want to proceed?", &["Yes", "No"], 0)
}

/// Stands in for the guard: it holds `rm` and what it sees in part, and forbids `dd`.
pub fn judged(acts: &[Act]) -> Judged {
    let on = |act: &Act| match act.to_string() {
        text if text.contains("dd ") => (Ruling::Deny, text),
        text if text.contains("rm ") || matches!(act, Act::Partial(_)) => (Ruling::Hold, text),
        text => (Ruling::Allow, text),
    };
    let (ruling, act) = acts.iter().map(on).max().unwrap();
    Judged { act, verdict: Verdict { ruling, reason: "it is a test".into() } }
}

pub struct Sim {
    pub pilot: Pilot,
    pub now: Instant,
    /// The CLI has stopped reading its input.
    pub stalled: bool,
    /// The test itself answers each error.
    pub outlasts: bool,
    /// Each write to the CLI since `keys` was last called.
    pub writes: Vec<String>,
    pub events: Vec<Event>,
    pub results: Vec<String>,
    pub ending: Option<Ending>,
    pub log: String,
    /// What became of messages and choices.
    pub news: Vec<Action>,
}

impl Sim {
    pub fn new(cli: &str, audience: Audience, policy: Policy, process: Process) -> Self {
        let (profile, now) = (Rc::new(Library::default().load(cli).unwrap()), Instant::now());
        let mut pilot = Pilot::new(profile, policy, audience, Size { columns: 80, rows: 24 }, now);
        pilot.process_started(process, now);
        Self {
            pilot,
            now,
            stalled: false,
            outlasts: false,
            writes: Vec::new(),
            events: Vec::new(),
            results: Vec::new(),
            ending: None,
            log: String::new(),
            news: Vec::new(),
        }
    }

    /// With a person's terminal.
    pub fn attended(cli: &str) -> Self {
        Self::new(cli, TERMINAL, policy(), Process::default())
    }

    /// As under `--exit-on-idle=2s` with no terminal.
    pub fn script(cli: &str) -> Self {
        let process = Process { conversation: Some("first".into()), ..Process::default() };
        Self::new(cli, SCRIPT, Policy { exit_on_idle: Some(Duration::from_secs(2)), ..policy() }, process)
    }

    /// A script whose prompt Claude Code has taken and is working on.
    pub fn in_turn() -> Self {
        let mut sim = Self::script("claude");
        sim.prompt("go").take_prompt();
        sim
    }

    /// Plays a CLI that takes whatever prompt is waiting. Returns what was pasted.
    pub fn take_prompt(&mut self) -> String {
        let pasted = self.show(&idle("")).wait(200).keys().replace("\x1b[200~", "").replace("\x1b[201~", "");
        assert_eq!(self.show(&input_box("", "typed", "")).wait(300).keys(), "\r");
        assert_eq!(self.show(&busy()).wait(100).state(), State::Busy);
        pasted
    }

    pub fn prompt(&mut self, prompt: &str) -> &mut Self {
        self.pilot.prompt(Some(prompt.into()), self.now);
        self
    }

    pub fn output(&mut self, output: &str) -> &mut Self {
        self.pilot.output(output.as_bytes(), self.now);
        self.collect()
    }

    pub fn show(&mut self, screen: &str) -> &mut Self {
        self.output(&format!("\x1b[?2004h\x1b[2J\x1b[H{}", screen.replace('\n', "\r\n")))
    }

    pub fn report(&mut self, fields: &str) -> &mut Self {
        self.output(&format!("\x1b]7501;state={fields}\x07"))
    }

    pub fn hook(&mut self, told: &Value) -> &mut Self {
        self.pilot.hook(told, self.now);
        self.collect()
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.pilot.input(Scanner::default().scan(keys.as_bytes(), &[0x1d]), self.now);
        self.collect()
    }

    pub fn wait(&mut self, milliseconds: u64) -> &mut Self {
        let end = self.now + Duration::from_millis(milliseconds);
        let mut ticks_with_no_wait = 0;
        while let Some(due) = self.pilot.deadline(self.now).filter(|due| *due <= end) {
            ticks_with_no_wait = if due <= self.now { ticks_with_no_wait + 1 } else { 0 };
            assert!(ticks_with_no_wait < 10, "the pilot spins");
            self.now = self.now.max(due);
            self.pilot.tick(self.now, self.stalled);
            self.collect();
        }
        self.now = end;
        self
    }

    pub fn collect(&mut self) -> &mut Self {
        for action in self.pilot.take_actions() {
            match action {
                Action::Keys(keys) => self.writes.push(String::from_utf8(keys).unwrap()),
                Action::TakeBackKeys => self.stalled = self.writes.pop().is_none(),
                Action::Event(event) => self.events.push(event),
                Action::Result(text) => self.results.push(text),
                Action::Leave { then: Next::End(ending), .. } => self.ending = Some(ending),
                Action::Log(text) => self.log.push_str(&text),
                Action::FindConversation => {}
                Action::Stumbled(it) if !it.carries_on && !self.outlasts => {
                    self.pilot.let_the_error_stand(None)
                }
                Action::Resumed if !self.outlasts => {}
                Action::Judge(acts) => self.pilot.judged(judged(&acts)),
                other => self.news.push(other),
            }
        }
        self
    }

    /// Waits for a key that the CLI then leaves unread.
    pub fn stall_at_the_next_key(&mut self) -> &mut Self {
        while self.writes.is_empty() {
            self.wait(1);
        }
        self.stalled = true;
        self
    }

    pub fn keys(&mut self) -> String {
        std::mem::take(&mut self.writes).concat()
    }

    pub fn state(&self) -> State {
        self.events
            .iter()
            .rev()
            .find_map(|event| if let Event::State { state, .. } = event { Some(*state) } else { None })
            .unwrap()
    }

    pub fn status(&self) -> Option<i32> {
        self.ending.as_ref().map(|ending| ending.status)
    }

    pub fn reason(&self) -> &str {
        self.ending.as_ref().and_then(|ending| ending.reason.as_deref()).unwrap_or_default()
    }
}
