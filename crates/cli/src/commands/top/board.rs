//! What `ay top` shows, and what each key does to it. There is no I/O here.

use aye_proto::wire::Choice;
use aye_proto::{AgentId, Record, State};
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

pub enum Intent {
    Quit,
    Attach(Record),
    Act(Record, Act),
}

pub enum Act {
    Send(String),
    Choose(Choice),
    Stop,
}

/// A question keeps the agent that it was asked about, whatever the list does meanwhile.
#[derive(Default)]
pub enum Mode {
    #[default]
    List,
    Writing(Box<Record>, String),
    Stopping(Box<Record>),
}

#[derive(Default)]
pub struct Board {
    pub agents: Vec<Record>,
    /// The selection follows the agent as the order changes.
    selected: Option<AgentId>,
    pub mode: Mode,
    pub said: String,
}

impl Board {
    /// Returns whether an agent has newly come to need a person.
    pub fn update(&mut self, agents: Vec<Record>) -> bool {
        let was_fine = |agent: &Record| {
            self.agents.iter().any(|old| old.id == agent.id && old.state != State::NeedsInput)
        };
        let rings = agents.iter().any(|agent| agent.state == State::NeedsInput && was_fine(agent));
        self.agents = agents;
        // When the selected agent ends, a key that was meant for it must not reach another.
        if self.selected.is_none() {
            self.selected = self.agents.first().map(|agent| agent.id.clone());
        }
        rings
    }

    pub fn position(&self) -> Option<usize> {
        self.agents.iter().position(|agent| Some(&agent.id) == self.selected.as_ref())
    }

    pub fn selected(&self) -> Option<&Record> {
        self.position().map(|position| &self.agents[position])
    }

    pub fn paste(&mut self, pasted: &str) -> Option<Intent> {
        if let Mode::Writing(_, text) = &mut self.mode {
            text.push_str(pasted);
        }
        None
    }

    pub fn key(&mut self, key: KeyEvent) -> Option<Intent> {
        let is_control = key.modifiers.contains(KeyModifiers::CONTROL);
        self.said.clear();
        match (std::mem::take(&mut self.mode), key.code) {
            (Mode::List, KeyCode::Char('c')) if is_control => return Some(Intent::Quit),
            (Mode::List, code) if !is_control => return self.list_key(code),
            (Mode::Stopping(agent), KeyCode::Char('y' | 'Y')) => return Some(Intent::Act(*agent, Act::Stop)),
            (Mode::Writing(agent, text), KeyCode::Enter) => {
                return Some(Intent::Act(*agent, Act::Send(text)));
            }
            (Mode::Writing(..), KeyCode::Esc) => {}
            (Mode::Writing(..), KeyCode::Char('c')) if is_control => {}
            (Mode::Writing(agent, mut text), code) => {
                match code {
                    KeyCode::Char('u') if is_control => text.clear(),
                    KeyCode::Char(c) if !is_control => text.push(c),
                    KeyCode::Backspace => drop(text.pop()),
                    _ => {}
                }
                self.mode = Mode::Writing(agent, text);
            }
            _ => {}
        }
        None
    }

    fn list_key(&mut self, code: KeyCode) -> Option<Intent> {
        let step = match code {
            KeyCode::Char('q') | KeyCode::Esc => return Some(Intent::Quit),
            KeyCode::Down | KeyCode::Char('j') => 1,
            KeyCode::Up | KeyCode::Char('k') => -1,
            KeyCode::PageDown => 10,
            KeyCode::PageUp => -10,
            KeyCode::End => isize::MAX,
            KeyCode::Home => isize::MIN,
            code => return self.agent_key(self.selected()?.clone(), code),
        };
        let position = self.position().map_or(0, |position| position.saturating_add_signed(step));
        self.selected = self.agents.get(position).or(self.agents.last()).map(|agent| agent.id.clone());
        None
    }

    fn agent_key(&mut self, agent: Record, code: KeyCode) -> Option<Intent> {
        let choice = match code {
            KeyCode::Enter => return Some(Intent::Attach(agent)),
            KeyCode::Char('a') => Choice::Approve,
            KeyCode::Char('d') => Choice::Deny,
            KeyCode::Char(digit @ '1'..='9') => Choice::Option(digit.into()),
            KeyCode::Char('s') => {
                self.mode = Mode::Writing(agent.into(), String::new());
                return None;
            }
            KeyCode::Char('x') => {
                self.mode = Mode::Stopping(agent.into());
                return None;
            }
            _ => return None,
        };
        Some(Intent::Act(agent, Act::Choose(choice)))
    }
}
