//! Whether a call may run. The guard's verdict comes first, then the mode, then the person.

use std::path::{Path, PathBuf};

use aye_proto::guard::{Act, Decider, Decision, Ruling, Verdict};
use aye_proto::text::{beginning, one_line};
use serde_json::json;
use tokio::sync::oneshot;

use crate::consents::Consents;
use crate::tools::{Effect, Tool};
use crate::turn::Thread;
use crate::{Agent, Answer, CallView, Event, Mode, Permission, Question};

/// After one of these, the next word says nothing of what will run.
const RUNS_ANYTHING: [&str; 22] = [
    "sh", "bash", "zsh", "fish", "env", "sudo", "doas", "xargs", "eval", "exec", "time", "timeout", "nohup",
    "nice", "watch", "ssh", "python", "python3", "node", "perl", "ruby", "npx",
];

#[derive(Debug, PartialEq)]
enum Course {
    Run,
    Ask,
    Forbidden,
    NotInPlan,
}

struct Case {
    mode: Mode,
    effect: Effect,
    ruling: Ruling,
    /// The person's rules, or an earlier "always", cover all of it.
    is_allowed: bool,
    /// It reads outside the project.
    is_elsewhere: bool,
    /// It leaves the sandbox.
    needs_a_person: bool,
}

fn decide(case: &Case) -> Course {
    match *case {
        Case { ruling: Ruling::Deny, .. } => Course::Forbidden,
        Case { mode: Mode::Plan, effect: Effect::Changes, .. } => Course::NotInPlan,
        Case { ruling: Ruling::Hold, .. } | Case { needs_a_person: true, .. } => Course::Ask,
        Case { mode: Mode::Auto, .. } | Case { is_allowed: true, .. } => Course::Run,
        Case { effect: Effect::Changes, .. } | Case { is_elsewhere: true, .. } => Course::Ask,
        _ => Course::Run,
    }
}

/// The rule that would spare the person this question next time.
fn rule_for(act: &Act, root: &Path) -> Option<String> {
    match act {
        Act::Command(line) => {
            let is_word = |word: &&str| {
                word.starts_with(char::is_alphabetic)
                    && word.chars().all(|c| c.is_alphanumeric() || "-_".contains(c))
            };
            let start: Vec<&str> = line.split_whitespace().take(2).take_while(is_word).collect();
            let is_narrow = start.len() == 2 && !RUNS_ANYTHING.contains(&start[0]);
            Some(if is_narrow {
                format!("Bash({}:*)", start.join(" "))
            } else {
                format!("Bash({})", line.trim())
            })
            .filter(|_| !line.contains(['*', '\n']))
        }
        Act::Write(path) => path.starts_with(root).then(|| "Edit(./**)".into()),
        Act::Read(path) => {
            Some(format!("Read(/{}/**)", if path.is_dir() { path } else { path.parent()? }.display()))
        }
        Act::Tool(name) => Some(name.clone()),
        _ => None,
    }
}

impl Agent {
    pub(crate) fn judge(&self, act: &Act) -> Verdict {
        match Verdict::failing_safe(|| aye_guard::judge(act, &self.places.cwd, &self.options.ground)) {
            Verdict { ruling: Ruling::Hold, reason } if !self.options.has_guard => {
                Verdict { ruling: Ruling::Allow, reason }
            }
            verdict => verdict,
        }
    }

    fn is_allowed(&self, act: &Act, more: Option<&String>) -> bool {
        let mut ground = self.options.ground.clone();
        ground.rules.allow.extend(self.always.borrow().iter().chain(more).cloned());
        !ground.rules.allow.is_empty() && aye_guard::is_allowed_by_rules(act, &self.places.cwd, &ground)
    }

    fn is_elsewhere(&self, path: &Path) -> bool {
        let (real, ground) = (aye_session::ground::real(path), &self.options.ground);
        let own = [self.places.skills(), self.places.state.clone(), crate::places::MANAGED.into()]
            .map(|it| aye_session::ground::real(&it));
        // A home folder can lie inside a temporary one.
        let temporary = ground
            .temporary
            .iter()
            .filter(|it| !(ground.home.starts_with(it) && real.starts_with(&ground.home)));
        ![&self.places.root]
            .into_iter()
            .chain(&own)
            .chain(&ground.opened)
            .chain(temporary)
            .any(|folder| real.starts_with(folder))
    }

    /// What is piped in can mention a file too, so with nobody there a mention has only the rights of a Read.
    pub(crate) fn may_attach(&self, path: PathBuf) -> Result<(), String> {
        let is_free =
            self.options.is_attended || self.controls.mode() == Mode::Auto || !self.is_elsewhere(&path);
        let act = Act::Read(path);
        match self.judge(&act) {
            Verdict { ruling: Ruling::Allow, .. } if is_free || self.is_allowed(&act, None) => Ok(()),
            Verdict { ruling: Ruling::Allow, .. } => {
                Err("it is outside the project; pipe it in, or add an allow rule".into())
            }
            verdict => Err(verdict.reason),
        }
    }

    /// Edit and Write run in this process, which no sandbox bounds.
    fn leaves_sandbox(&self, tool: &Tool, act: &Act, ruling: Ruling) -> bool {
        self.options.sandbox.as_ref().is_some_and(|sandbox| match (tool, act) {
            (Tool::Bash(bash), _) => bash.unsandboxed,
            // What the guard holds is asked about anyway.
            (_, Act::Write(path)) if ruling == Ruling::Allow => {
                let real = aye_session::ground::real(path);
                !sandbox.writable.iter().any(|it| real.starts_with(it)) && !self.is_allowed(act, None)
            }
            _ => false,
        })
    }

    /// `None` if nobody is there.
    pub(crate) async fn ask(&self, question: Question) -> Option<Answer> {
        if !self.options.is_attended {
            return None;
        }
        let (_alone, (answer, answered)) = (self.asking.lock().await, oneshot::channel());
        self.tell(Event::Ask(question, answer));
        Some(answered.await.unwrap_or(Answer::No(String::new())))
    }

    /// `Err` is for the model.
    pub(crate) async fn ask_leave(&self, thread: &Thread<'_>, permission: Permission) -> Result<(), String> {
        let (rule, call, warning) =
            (permission.always.clone(), permission.call.clone(), permission.warning.clone());
        match self.ask(Question::Permission(permission)).await {
            Some(Answer::Yes) => Ok(()),
            Some(Answer::Always) => {
                self.always.borrow_mut().extend(rule.clone());
                let saved = Consents::change(&self.places, |it| it.project(&self.places).always.extend(rule));
                saved.unwrap_or_else(|fault| self.note(format!("that holds only for this run: {fault}")));
                Ok(())
            }
            Some(Answer::No(why)) if !why.trim().is_empty() => Err(format!("The user said no: {why}")),
            Some(_) => {
                thread.is_over.set(true);
                Err("The user said no. Wait for what they say next.".into())
            }
            None => {
                let since = warning.map(|it| format!(", since {it}")).unwrap_or_default();
                self.refused.borrow_mut().get_or_insert(format!(
                    "{}({}){since}",
                    call.name,
                    beginning(&one_line(&call.subject), 200)
                ));
                Err(format!(
                    "This was not run. It needs the user's approval{since}, and nobody is there to give it. Do not try to get the same \
                     effect another way. Do what you can without it, and say at the end what you left undone."
                ))
            }
        }
    }

    /// `Err` is for the model.
    pub(crate) async fn permit(
        &self,
        thread: &Thread<'_>,
        tool: &Tool,
        call: &CallView,
        diff: Option<&str>,
    ) -> Result<(), String> {
        let (act, mode) = (tool.act(&call.name, &self.places), self.controls.mode());
        let (of_tool, of_act) = (self.judge(&Act::Tool(call.name.clone())), self.judge(&act));
        // A holder asks the person itself, wherever they are, but it hears only of the act.
        let holder_asks = self.holder.is_there() && of_act.ruling == Ruling::Hold;
        let verdict = std::cmp::max_by_key(of_tool, of_act, |it| it.ruling);
        let leaves_sandbox = self.leaves_sandbox(tool, &act, verdict.ruling);
        let course = decide(&Case {
            mode,
            effect: tool.effect(),
            ruling: if verdict.ruling == Ruling::Hold && holder_asks {
                Ruling::Allow
            } else {
                verdict.ruling
            },
            is_allowed: mode != Mode::Auto && self.is_allowed(&act, None),
            is_elsewhere: matches!(&act, Act::Read(path) if self.is_elsewhere(path)),
            needs_a_person: leaves_sandbox,
        });
        match course {
            Course::Run => {}
            Course::Forbidden => {
                return Err(Decision {
                    act: act.to_string(),
                    allowed: false,
                    by: Decider::Guard,
                    reason: verdict.reason,
                }
                .for_the_agent());
            }
            Course::NotInPlan => return Err(
                "The mode is PLAN, so nothing can be changed or run. Present your plan with ExitPlanMode."
                    .into(),
            ),
            Course::Ask => {
                let warning = (verdict.ruling == Ruling::Hold)
                    .then_some(verdict.reason)
                    .or(leaves_sandbox.then(|| "it reaches outside the sandbox".into()));
                let always = rule_for(&act, &self.places.root)
                    .filter(|rule| warning.is_none() && self.is_allowed(&act, Some(rule)));
                self.ask_leave(
                    thread,
                    Permission { call: call.clone(), diff: diff.map(Into::into), warning, always },
                )
                .await?;
            }
        }
        let (tool, subject) = match &act {
            Act::Command(line) => ("Bash", json!(line)),
            Act::Write(path) => ("Write", json!(path.to_string_lossy())),
            Act::Read(path) => ("Read", json!(path.to_string_lossy())),
            // A shell's job has no command, and has been judged at its start.
            _ if call.name == "Bash" => return Ok(()),
            _ => (call.name.as_str(), json!(null)),
        };
        self.holder
            .ask(json!({"tool": tool, "subject": subject, "cwd": self.places.cwd.to_string_lossy()}))
            .await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn deny_wins_plan_changes_nothing_and_only_auto_or_a_rule_changes_unasked() {
        for bits in 0..16 {
            for (mode, ruling) in Mode::ALL
                .into_iter()
                .flat_map(|mode| [Ruling::Allow, Ruling::Hold, Ruling::Deny].map(|it| (mode, it)))
            {
                let [changes, is_allowed, is_elsewhere, needs_a_person] =
                    [1, 2, 4, 8].map(|bit| bits & bit != 0);
                let effect = if changes { Effect::Changes } else { Effect::Reads };
                let course = decide(&Case { mode, effect, ruling, is_allowed, is_elsewhere, needs_a_person });
                let is_never = ruling == Ruling::Deny || mode == Mode::Plan && changes;
                let is_free = ruling == Ruling::Allow
                    && !needs_a_person
                    && (mode == Mode::Auto || is_allowed || !changes && !is_elsewhere);
                assert_eq!(
                    (course == Course::Run, course == Course::Ask),
                    (is_free && !is_never, !is_free && !is_never)
                );
            }
        }
    }

    #[test]
    fn an_always_is_no_wider_than_a_subcommand() {
        for (line, rule) in [
            ("cargo test -q", Some("Bash(cargo test:*)")),
            ("rm -f a", Some("Bash(rm -f a)")),
            ("sudo make x", Some("Bash(sudo make x)")),
            ("ls *", None),
        ] {
            assert_eq!(rule_for(&Act::Command(line.into()), Path::new("/")).as_deref(), rule);
        }
    }
}
