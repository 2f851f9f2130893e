//! The state of one judgement: what has been found, and how much work is left.
//!
//! The walk goes on after a hold, since a deny rule may match further along.

use std::collections::HashMap;
use std::rc::Rc;

use aye_proto::guard::{Ground, Ruling, Verdict};

use crate::disk::Disk;
use crate::limits;
use crate::paths::Folders;
use crate::rules::{Anchors, List, RuleBook, Subject};
use crate::shell::World;
use crate::syntax::{Node, Unreadable};

pub struct Judge<'a> {
    pub folders: Folders,
    pub rules: RuleBook<'a>,
    pub disk: Disk,
    pub functions: HashMap<String, Rc<Node>>,
    pub aliases: HashMap<String, String>,
    /// The functions and aliases that are being run.
    pub calls: Vec<String>,
    /// Each `trap` of the current shell, with the world that it was set in.
    pub traps: Vec<(String, World)>,
    /// Worlds that left the current function or loop early. `None` outside both.
    pub jumps: Option<Vec<World>>,
    pub depth: usize,
    /// An allow rule matches the simple command that is being judged.
    pub freed: bool,
    /// Some command or change was met that no allow rule matches.
    pub is_unruled: bool,
    /// Inside a script file, where only plain harm is held.
    in_script_file: bool,
    doubts: bool,
    steps: usize,
    script_steps: usize,
    verdict: Verdict,
}

impl<'a> Judge<'a> {
    pub fn new(ground: &'a Ground, folder: &str) -> Self {
        let folders = Folders::new(ground);
        let project = folders.project.clone().unwrap_or_else(|| folder.to_owned());
        let mut judge = Self {
            rules: RuleBook::new(&ground.rules, Anchors { home: folders.home.clone(), project }),
            folders,
            disk: Disk::default(),
            functions: HashMap::new(),
            aliases: HashMap::new(),
            calls: Vec::new(),
            traps: Vec::new(),
            jumps: None,
            depth: 0,
            freed: false,
            is_unruled: false,
            in_script_file: false,
            doubts: true,
            steps: limits::STEPS,
            script_steps: limits::SCRIPT_STEPS,
            verdict: Verdict { ruling: Ruling::Allow, reason: "it is everyday work".into() },
        };
        if let Some(cause) = judge.rules.broken.take() {
            judge.hold(cause.to_string());
        }
        judge
    }

    pub fn verdict(self) -> Verdict {
        self.verdict
    }

    fn rule(&mut self, ruling: Ruling, reason: String) {
        if ruling > self.verdict.ruling {
            self.verdict = Verdict { ruling, reason };
        }
    }

    pub fn hold(&mut self, reason: impl Into<String>) {
        if !self.freed {
            self.rule(Ruling::Hold, reason.into());
        }
    }

    /// Holds what cannot be worked out. Script files are full of that, so it passes there.
    pub fn doubt(&mut self, reason: impl Into<String>) {
        if self.doubts && !self.in_script_file {
            self.hold(reason);
        }
    }

    /// True while code is judged out of turn, as a function is where it is defined.
    pub fn is_out_of_turn(&self) -> bool {
        !self.doubts
    }

    pub fn without_doubts<T>(&mut self, judge: impl FnOnce(&mut Self) -> T) -> T {
        let doubts = std::mem::take(&mut self.doubts);
        let result = judge(self);
        self.doubts = doubts;
        result
    }

    /// No allow rule frees text that was not read, since anything could be in it.
    pub fn give_up(&mut self, cause: Unreadable) {
        if !self.in_script_file {
            self.rule(Ruling::Hold, cause.to_string());
        }
    }

    /// Applies the person's rules. True if an allow rule frees the subject.
    pub fn consult(&mut self, subject: Subject) -> bool {
        match self.rules.find(subject) {
            Some((List::Deny, rule)) => self.rule(Ruling::Deny, format!("the rule {rule} forbids it")),
            Some((List::Ask, rule)) => self.rule(Ruling::Hold, format!("the rule {rule} asks for a person")),
            Some((List::Allow, rule)) => {
                if self.verdict.ruling == Ruling::Allow {
                    self.verdict.reason = format!("the rule {rule} allows it");
                }
                return true;
            }
            None => {}
        }
        false
    }

    /// Notes a step of the act itself, as against one in a script that the act runs.
    pub fn note_step(&mut self, is_ruled: bool) {
        self.is_unruled |= !is_ruled && !self.in_script_file;
    }

    /// Counts work. False once the limit is passed, and the caller must then stop.
    pub fn spend(&mut self, steps: usize) -> bool {
        self.steps = self.steps.saturating_sub(steps + std::mem::take(&mut self.disk.looks));
        if self.steps == 0 {
            self.give_up(Unreadable::TooLong);
        }
        self.steps > 0
    }

    pub fn spend_on(&mut self, text: &str) -> bool {
        self.spend(1 + text.len() / limits::BYTES_PER_STEP)
    }

    pub fn spend_on_all(&mut self, texts: &[String]) -> bool {
        self.spend(texts.len() + texts.iter().map(String::len).sum::<usize>() / limits::BYTES_PER_STEP)
    }

    /// Runs `judge` one level further in, unless that passes a limit.
    pub fn deeper<T>(&mut self, judge: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.depth >= limits::NESTING {
            self.give_up(Unreadable::TooDeep);
            return None;
        }
        self.depth += 1;
        let result = self.spend(1).then(|| judge(self));
        self.depth -= 1;
        result
    }

    pub fn is_in_script_file(&self) -> bool {
        self.in_script_file
    }

    /// Script files have their own steps, so that a long one cannot use up those of the command.
    pub fn in_script_file<T>(&mut self, name: &str, judge: impl FnOnce(&mut Self) -> T) -> T {
        if self.in_script_file {
            return judge(self);
        }
        let (steps, before) = (self.steps, self.verdict.ruling);
        (self.in_script_file, self.steps) = (true, self.script_steps);
        let result = judge(self);
        (self.in_script_file, self.script_steps, self.steps) = (false, self.steps, steps);
        if self.verdict.ruling > before {
            self.verdict.reason = format!("{} (in {name})", self.verdict.reason);
        }
        result
    }
}
