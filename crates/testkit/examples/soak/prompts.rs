//! Holds what an agent got against its loop's journal, the messages that were sent and the answers that were given.
//!
//! Times only put causes before their effects, so a slow machine changes no verdict.

use aye_proto::run::{EndedBy, Entry, Line};
use aye_proto::{ErrorKind, Event, Stamped};
use aye_testkit::Lab;

use crate::agent::{Agent, is_unsaved_turn};
use crate::chaos::{FORBIDDEN, PERSON_S_CHOICE};
use crate::disk::Disk;
use crate::findings::{Findings, clock};
use crate::json_lines;
use crate::receipts::{MESSAGE, Receipt, Subject, What};

type Span = (f64, f64);

/// One prompt, and what came of it before the next.
struct Turn {
    at: f64,
    subject: Subject,
    is_marked: bool,
    finished: Option<f64>,
    is_limited: bool,
}

struct Round {
    number: u32,
    span: Span,
    ended_by: Option<EndedBy>,
    is_unsaved: bool,
}

struct Judge<'a> {
    agent: &'a Agent,
    findings: &'a mut Findings,
    turns: Vec<Turn>,
}

fn seconds(at: jiff::Timestamp) -> f64 {
    at.as_microsecond() as f64 / 1e6
}

fn time(line: &Line) -> f64 {
    seconds(line.at)
}

fn within((from, until): Span, at: f64) -> bool {
    (from..=until).contains(&at)
}

fn turns(receipts: &[Receipt]) -> Vec<Turn> {
    let mut turns = Vec::<Turn>::new();
    for &Receipt { at, ref what } in receipts {
        match (what, turns.last_mut()) {
            (&What::Request { subject, is_marked }, _) => {
                turns.push(Turn { at, subject, is_marked, finished: None, is_limited: false })
            }
            (What::Finished, Some(turn)) => turn.finished = turn.finished.or(Some(at)),
            (What::Limited, Some(turn)) => turn.is_limited = true,
            _ => {}
        }
    }
    turns
}

/// Where the journal may lack entries, because the holder was killed before the disk had room for them.
fn blind_spans(agent: &Agent, journal: &[Line], disk: &Disk) -> Vec<Span> {
    let spans = agent.kills.iter().filter(|kill| kill.of_the_holder).filter_map(|kill| {
        let next = journal.partition_point(|line| time(line) <= kill.until);
        let last = time(&journal[next.checked_sub(1)?]);
        let was_full = disk.spells.iter().any(|(from, until)| *from < kill.until && last < *until);
        was_full.then(|| (last, journal.get(next).map_or(f64::INFINITY, time)))
    });
    spans.collect()
}

/// When each failed, and the size of its prompt.
fn unsaved_turns(events: &str) -> Vec<(f64, usize)> {
    let (mut turns, mut prompted, mut cannot_save) = (Vec::new(), None, false);
    for event in json_lines(events).into_iter().filter_map(|it| serde_json::from_value::<Stamped>(it).ok()) {
        match event.event {
            Event::Prompted { bytes } => prompted = Some(bytes),
            Event::State { ref why, .. } => cannot_save = is_unsaved_turn(why),
            _ => {}
        }
        // A second such failure in a row changes no state.
        if cannot_save
            && matches!(event.event, Event::State { .. } | Event::TurnEnded { error: Some(ErrorKind::Other) })
        {
            turns.extend(prompted.take().map(|bytes| (seconds(event.at), bytes)));
        }
    }
    turns
}

pub fn check(agent: &mut Agent, lab: &Lab, disk: &Disk, findings: &mut Findings) {
    let receipts = agent.receipts(lab);
    lab.write(
        &agent.file("receipts.txt"),
        &receipts.iter().map(|it| format!("{} {:?}\n", clock(it.at), it.what)).collect::<String>(),
    );
    let journal = lab.read(&format!("{}/run.jsonl", agent.folder()));
    let journal: Vec<Line> = journal.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    let mut judge = Judge { agent, findings, turns: turns(&receipts) };
    judge.keys(&receipts);
    judge.messages(lab);
    let rounds = judge.rounds(&journal);
    judge.prompts(&rounds, &blind_spans(agent, &journal, disk));
}

impl Judge<'_> {
    fn violation(&mut self, at: f64, text: &str) {
        self.findings.violation(format!("{} at {}: {text}", self.agent.name, clock(at)));
    }

    fn kills(&self, (from, until): Span) -> usize {
        self.agent.kills.iter().filter(|kill| kill.until >= from && kill.from <= until).count()
    }

    fn keys(&mut self, receipts: &[Receipt]) {
        for Receipt { at, what } in receipts {
            match what {
                What::Stray(what) => self.violation(*at, &format!("it got {what}")),
                What::Limited => self.findings.count("limits: requests refused", 1),
                What::Chose { title, option } => {
                    let (kind, is_right) = if !title.starts_with("Bash") {
                        let opened = self.turns.iter().rfind(|it| it.at <= *at).map_or(0.0, |it| it.at);
                        let was_asked = self.agent.answers.iter().any(|it| within((opened, *at), *it));
                        ("dialogs: left to a person", option == PERSON_S_CHOICE && was_asked)
                    } else if title.contains(FORBIDDEN) {
                        ("dialogs: refused", option == "No")
                    } else {
                        ("dialogs: approved", option == "Yes")
                    };
                    self.findings.count(kind, 1);
                    if !is_right {
                        self.violation(*at, &format!("`{option}` was chosen in {title:?}"));
                    }
                }
                _ => {}
            }
        }
    }

    /// A request may come again only after a kill or a limit, and must then say so. Returns how often it came.
    fn repeats(&mut self, what: &str, subject: Subject, span: Span) -> usize {
        let turns: Vec<&Turn> =
            self.turns.iter().filter(|it| it.subject == subject && within(span, it.at)).collect();
        let Some((_, again)) = turns.split_first() else { return 0 };
        let (count, last) = (turns.len(), turns[turns.len() - 1].at);
        let causes =
            self.kills((span.0, last)) + turns[..count - 1].iter().filter(|it| it.is_limited).count();
        if again.len() > causes || again.iter().any(|it| !it.is_marked) {
            self.violation(
                last,
                &format!("{what} was doubled: it came {count} times, after {causes} kills and limits"),
            );
        }
        self.findings.count("prompts stated again after a kill or a limit", count - 1);
        count
    }

    fn messages(&mut self, lab: &Lab) {
        let files = lab.json(&["status", &self.agent.name])["undelivered"].take();
        let files = files.as_array().into_iter().flatten().filter_map(|file| file.as_str());
        let kept: String = files.map(|file| lab.read(file)).collect();
        let mut unsaved = unsaved_turns(&lab.read(&self.agent.file("events.jsonl")));
        for message in &self.agent.messages {
            let (number, span) = (message.number, (message.at, f64::INFINITY));
            let lost_its_holder = self.agent.kills.iter().any(|it| it.of_the_holder && it.until > message.at);
            let fate = match self.repeats(&format!("message {number}"), Subject::Message(number), span) {
                1.. => "messages: arrived",
                0 if !message.is_accepted => "messages: refused by `ay send`",
                0 if lost_its_holder && kept.contains(&format!("{MESSAGE}{number}.")) => {
                    "messages: listed as undelivered"
                }
                0 if lost_its_holder && message.is_unsaved => {
                    "messages: gone with a holder, after the warning of a full disk"
                }
                0 if let Some(turn) =
                    unsaved.iter().position(|it| it.0 > message.at && it.1 == message.bytes) =>
                {
                    unsaved.remove(turn);
                    "ay code on a full disk: messages whose turn failed"
                }
                0 => {
                    self.violation(message.at, &format!("message {number} was lost"));
                    "messages: lost"
                }
            };
            self.findings.count(fate, 1);
        }
        let was_sent = |number| self.agent.messages.iter().any(|it| it.number == number);
        if let Some(turn) =
            self.turns.iter().find(|it| matches!(it.subject, Subject::Message(number) if !was_sent(number)))
        {
            self.violation(turn.at, "it got a message that was not for it");
        }
    }

    /// Each must begin, be worked and end, in the order of their numbers.
    fn rounds(&mut self, journal: &[Line]) -> Vec<Round> {
        let (mut rounds, mut ended) = (Vec::<Round>::new(), 0);
        for line in journal {
            let is_in_order = match (&line.entry, rounds.last_mut()) {
                (&Entry::Began { round, .. }, last) => {
                    let follows = round == ended + 1 && last.map_or(0, |it| it.number) == ended;
                    rounds.push(Round {
                        number: round,
                        span: (time(line), f64::INFINITY),
                        ended_by: None,
                        is_unsaved: false,
                    });
                    follows
                }
                (Entry::Worked { round, work }, Some(last)) => {
                    (last.span.1, last.is_unsaved) = (time(line), is_unsaved_turn(&work.said));
                    last.ended_by.replace(work.ended_by).is_none() && last.number == *round
                }
                (&Entry::Ended { round, .. }, Some(last)) => {
                    std::mem::replace(&mut ended, round) < round
                        && last.number == round
                        && last.ended_by.is_some()
                }
                _ => true,
            };
            if !is_in_order {
                self.violation(
                    time(line),
                    &format!("its journal has a gap before {:.60}", format!("{:?}", line.entry)),
                );
            }
        }
        rounds
    }

    fn prompts(&mut self, rounds: &[Round], blind: &[Span]) {
        let before = self.turns.len();
        self.turns.retain(|it| it.subject != Subject::Task || !blind.iter().any(|span| within(*span, it.at)));
        let unseen = before - self.turns.len();
        self.findings.count("prompts not judged, as their holder was killed on a full disk", unseen);
        for &Round { number, span, ended_by, is_unsaved } in rounds {
            self.repeats(&format!("round {number}"), Subject::Task, span);
            let is_the_work = |it: &Turn| {
                it.subject == Subject::Task
                    && within(span, it.at)
                    && it.finished.is_some_and(|at| at <= span.1)
            };
            // The work may be done, and the entry for it the next holder's.
            let is_blind = blind.iter().any(|it| it.0 <= span.1 && it.1 >= span.0);
            match ended_by {
                None => {}
                Some(EndedBy::Failure) if is_unsaved => {
                    self.findings.count("ay code on a full disk: rounds failed", 1)
                }
                Some(EndedBy::Failure) if self.kills(span) > 0 => {
                    self.findings.count("rounds: failed by a kill", 1)
                }
                Some(EndedBy::Failure) => {
                    self.violation(span.1, &format!("round {number} failed with no cause"))
                }
                Some(_) if self.turns.iter().any(is_the_work) => {
                    self.findings.count("rounds: done", 1);
                    if self.agent.listener.is_some() {
                        self.findings.count(&format!("rounds: done by {}", self.agent.name), 1);
                    }
                }
                Some(_) if is_blind && unseen > 0 => self.findings.count("rounds: not judged", 1),
                Some(_) => self.violation(
                    span.1,
                    &format!("round {number} counts as done, but the agent did not do it"),
                ),
            }
        }
        let is_outside =
            |it: &&Turn| it.subject == Subject::Task && !rounds.iter().any(|round| within(round.span, it.at));
        for at in self.turns.iter().filter(is_outside).map(|it| it.at).collect::<Vec<_>>() {
            self.violation(at, "it got the task outside any round");
        }
    }
}
