//! Moving a task through its steps, and passing the gates between them.

use crate::editing::{name, text};
use crate::{Block, Evidence, Kind, Party, Refusal, Stage, Step, Task, TaskId, Turn};

/// The journal keeps the rest.
const KEPT_EVIDENCE: usize = 20;

#[derive(Clone, Debug, Default)]
pub struct Proof {
    pub note: Option<String>,
    pub link: Option<String>,
}

impl Task {
    pub(crate) fn enter(&mut self, stage: Stage) {
        (self.stage, self.approved) = (stage, None);
        if self.is_closed() {
            (self.block, self.orphaned) = (None, false);
        }
    }

    fn step(&self, is_meant: impl Fn(&Step) -> bool) -> Result<Step, Refusal> {
        let refusal =
            || Refusal::NoSuchStep { id: self.id, stage: self.stage, allowed: self.steps().collect() };
        self.steps().find(is_meant).ok_or_else(refusal)
    }

    /// The command that has to run for it to move on.
    pub fn due_check(&self) -> Result<&str, Refusal> {
        let command = self.check.as_deref().ok_or(Refusal::NoCheck(self.id))?;
        self.step(|step| step.gate.is_some()).map(|_| command)
    }
}

impl Turn<'_> {
    pub fn transition(&mut self, id: TaskId, to: &str) -> Result<(), Refusal> {
        let (task, caller) = (self.board.open(id)?, self.caller);
        let step = task.step(|step| step.to.name().eq_ignore_ascii_case(to))?;
        if let Some(gate) = step.gate.filter(|gate| task.approved.as_deref() != Some(gate)) {
            return Err(Refusal::GateShut { id, gate, has_check: task.check.is_some() });
        }
        // A person who moves a task along keeps its books. An agent that does has most likely done the work.
        let hands_in = step.gate.is_none() && step.from == task.kind.first_stage() && caller.agent.is_some();
        let task = self.change(id)?;
        if hands_in {
            task.count_as_worker(caller);
        }
        task.enter(step.to);
        Ok(())
    }

    /// A person may sign with a name. An agent is who it is.
    pub fn approve(
        &mut self,
        id: TaskId,
        gate: &str,
        signed: Option<Party>,
        proof: Proof,
    ) -> Result<(), Refusal> {
        let task = self.board.open(id)?;
        let step = task.step(|step| step.gate.is_some_and(|own| own.eq_ignore_ascii_case(gate)))?;
        let validator = signed.unwrap_or_else(|| self.caller.clone());
        if self.caller.agent.is_some() && validator.agent != self.caller.agent {
            return Err(Refusal::Impostor { agent: self.caller.name.clone(), name: validator.name });
        }
        if task.check.is_some() {
            return Err(Refusal::HasCheck(id));
        }
        // The owner of a decision is the one who has to make it.
        let is_own_work = |party: &&Party| {
            (task.kind.is_work() || task.kind == Kind::Question) && task.workers.iter().any(|it| it.is(party))
        };
        if let Some(name) = [self.caller, &validator].into_iter().find(is_own_work).map(|it| it.name.clone())
        {
            return Err(match task.kind {
                Kind::Question => Refusal::OwnQuestion { id, name },
                _ => Refusal::OwnWork { id, name },
            });
        }
        if step.needs_a_person() && self.caller.agent.is_some() {
            return Err(Refusal::NeedsAPerson(format!("pass the gate {}", gate.to_lowercase())));
        }
        self.record(id, &gate.to_lowercase(), name(&validator.name)?, proof)?.approved =
            step.gate.map(Into::into);
        Ok(())
    }

    /// Takes the outcome of the command of `ran`, which is the task as it was when that began.
    pub fn verify(&mut self, ran: &Task, passed: bool, report: String) -> Result<(), Refusal> {
        let task = self.board.open(ran.id)?;
        if task.revision != ran.revision {
            return Err(Refusal::Changed(ran.id));
        }
        task.due_check()?;
        let step = task.steps().filter(|step| step.gate.is_some()).nth(usize::from(!passed));
        if let Some(Step { gate: Some(gate), to, .. }) = step {
            self.record(ran.id, gate, "command".into(), Proof { note: Some(report), link: None })?.enter(to);
        }
        Ok(())
    }

    /// Closes a question, or clears a block that waits for a person's word.
    pub fn answer(&mut self, id: TaskId, words: &str) -> Result<(), Refusal> {
        let task = self.board.open(id)?;
        let proof = Proof { note: Some(text(Some(words))?.ok_or(Refusal::Empty("the answer"))?), link: None };
        if matches!(task.block, Some(Block::BlockedByHuman { .. })) {
            if self.caller.agent.is_some() {
                return Err(Refusal::NeedsAPerson(format!("answer {id}")));
            }
            self.record(id, "human-replied", self.caller.name.clone(), proof)?.block = None;
            return Ok(());
        }
        let gate = task.kind.steps()[0].gate.ok_or(Refusal::NoQuestion(id))?;
        self.approve(id, gate, None, proof)?;
        self.change(id)?.enter(Stage::Done);
        Ok(())
    }

    /// For work that a crew has verified, had reviewed and merged. A gate that is a person's stays shut.
    pub fn land(&mut self, id: TaskId, reviewer: &Party, note: String) -> Result<(), Refusal> {
        let task = self.board.open(id)?;
        let Some(last) = task.kind.steps().iter().find(|step| step.to == Stage::Done) else { return Ok(()) };
        match last.gate.filter(|_| !last.needs_a_person() || task.check.is_some()) {
            Some(gate) => self
                .record(id, gate, reviewer.name.clone(), Proof { note: Some(note), link: None })?
                .enter(Stage::Done),
            None => self.change(id)?.enter(last.from),
        }
        self.hand(id, None)
    }

    pub fn leave_to_a_person(&mut self, id: TaskId, why: String) -> Result<(), Refusal> {
        let (who, options) = (Party::person().name, Vec::new());
        self.block(id, Some(Block::BlockedByHuman { who, question: Some(why), options, action_link: None }))?;
        self.hand(id, None)
    }

    fn record(
        &mut self,
        id: TaskId,
        gate: &str,
        validator: String,
        proof: Proof,
    ) -> Result<&mut Task, Refusal> {
        let (note, link, passed_at) = (text(proof.note.as_deref())?, text(proof.link.as_deref())?, self.now);
        let task = self.change(id)?;
        let acceptance_criteria_at_approval = task.criteria.clone();
        task.evidence.drain(..task.evidence.len().saturating_sub(KEPT_EVIDENCE - 1));
        task.evidence.push(Evidence {
            gate: gate.into(),
            passed_at,
            validator,
            note,
            link,
            acceptance_criteria_at_approval,
        });
        Ok(task)
    }
}
