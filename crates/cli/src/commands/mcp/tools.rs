//! The tools. None answers a dialog, presses a key or loosens an agent's protection.

use super::tool::Shape::{Count, List, Switch, Text, Timeout};
use super::tool::{Param, Shape, Tool};

const fn flag(name: &'static str, shape: Shape, about: &'static str) -> Param {
    Param { name, about, shape, is_positional: false, is_required: false }
}

const fn word(name: &'static str, about: &'static str) -> Param {
    Param { is_positional: true, is_required: true, ..flag(name, Text, about) }
}

const fn optional(param: Param) -> Param {
    Param { is_required: false, ..param }
}

const fn acts(
    name: &'static str,
    command: &'static str,
    about: &'static str,
    params: &'static [Param],
) -> Tool {
    Tool { name, command, about, params, only_reads: false }
}

const fn reads(
    name: &'static str,
    command: &'static str,
    about: &'static str,
    params: &'static [Param],
) -> Tool {
    Tool { only_reads: true, ..acts(name, command, about, params) }
}

const AGENT: Param = word("agent", "An agent's name or id");
const TIMEOUT: Param = flag("timeout", Timeout, "How long to wait, such as 90s or 5m");
const ID: Param = word("id", "A task's id, such as T4");
const BLOCKER: Param = word("blocker", "The task that it waits for");
const ROOT: Param = flag("root", Text, "The folder after --root, if a message named one");
const KIND: Param = flag("kind", Text, "code, doc, investigation, decision, human or question");
const OWNER: Param = flag("owner", Text, "me, none, or an agent's name");
const TAGS: Param = flag("tag", List, "Tags");
const DESCRIPTION: Param = flag("description", Text, "The task in full");
const CRITERIA: Param = flag("acceptance_criteria", Text, "What must hold for it to be done");

#[rustfmt::skip]
pub const TOOLS: &[Tool] = &[
    reads("whoami", "whoami", "Your own id and name, and the agent that started you", &[]),
    reads("ls", "ls", "List the agents and their states", &[flag("all", Switch, "Include those that have ended")]),
    reads("status", "status", "Show one agent in full", &[AGENT]),
    reads("tail", "tail", "Read the end of an agent's conversation", &[AGENT, flag("lines", Count, "96 by default")]),
    reads("wait", "wait", "Wait until agents have nothing left to do", &[
        Param { shape: List, ..word("agents", "Their names or ids") },
        flag("any", Switch, "Return with the first"),
        TIMEOUT,
    ]),
    acts("send", "send", "Give an agent a message, which it gets after its present turn", &[
        AGENT,
        word("text", "The message"),
        flag("now", Switch, "Steer its running turn instead"),
        flag("wait", Switch, "Wait for its reply"),
        TIMEOUT,
    ]),
    acts("start", "--detach", "Start another agent in this folder, and get its id. It runs until it is stopped", &[
        Param { is_required: true, ..flag("cli", Text, "claude, codex, gemini or another profile") },
        flag("name", Text, "A name to know it by"),
        flag("worktree", Switch, "Give it a git worktree and a branch of its own"),
        flag("team", Switch, "Give it these tools too. For claude and codex"),
        optional(word("prompt", "Its first prompt")),
    ]),
    acts("stop", "stop", "Stop an agent and its processes", &[AGENT]),

    acts("ask", "ask", "Ask an agent a question. Unless a wait returns the answer, it comes as a message", &[
        AGENT,
        word("question", "The question"),
        flag("wait", Switch, "Wait for the answer"),
        TIMEOUT,
        TAGS,
    ]),
    acts("answer", "answer", "Answer a question that you were asked", &[ID, word("text", "The answer"), ROOT]),

    reads("todo_ls", "todo ls", "List the project's tasks", &[
        KIND,
        flag("state", Text, "Only those in this state"),
        OWNER,
        TAGS,
        flag("blocked", Switch, "Only those that wait for something"),
        flag("ready", Switch, "Only those that todo_next could take"),
        flag("open", Switch, "Leave out those that are done or cancelled"),
    ]),
    reads("todo_get", "todo get", "Show one task in full", &[ID, ROOT]),
    reads("todo_tree", "todo tree", "Show what waits for what", &[optional(ID)]),
    reads("todo_digest", "todo digest", "Show the open tasks by tag, and those that can go on", &[]),
    acts("todo_new", "todo new", "Add a task, and get its id. It is yours unless you name an owner", &[
        word("summary", "One line"),
        KIND,
        DESCRIPTION,
        CRITERIA,
        OWNER,
        TAGS,
        flag("dep", List, "The tasks that it waits for"),
    ]),
    acts("todo_next", "todo next", "Claim the best ready task, and show it", &[KIND, TAGS]),
    acts("todo_claim", "todo claim", "Take a task, hand it over, or give it up", &[
        ID,
        OWNER,
        flag("force", Switch, "Even from an owner who is still running"),
    ]),
    acts("todo_edit", "todo edit", "Change a task's words. An empty value clears one", &[
        ID,
        flag("summary", Text, "One line"),
        DESCRIPTION,
        CRITERIA,
        TAGS,
        flag("untag", List, "Tags to remove"),
    ]),
    acts("todo_transition", "todo transition", "Move a task one step", &[
        ID,
        word("state", "For code: doing, merged, shipped, verifying, done. A refusal names the possible steps"),
    ]),
    acts("todo_approve", "todo approve", "Open a gate of a task that you checked and did not work on", &[
        ID,
        word("gate", "Such as verify-green or verify-red"),
        optional(word("validator", "Only your own name is accepted")),
        flag("note", Text, "What you checked"),
        flag("link", Text, "A URL of the proof"),
    ]),
    acts("todo_verify", "todo verify", "Run a task's check, and move the task by its outcome", &[ID]),
    acts("todo_block", "todo block", "Say what a task waits for. Give one of task, signal, agent and who", &[
        ID,
        flag("task", Text, "Another task"),
        flag("signal", Text, "Something outside, such as a release"),
        flag("agent", Text, "An agent, until it has nothing left to do"),
        flag("who", Text, "A person"),
        flag("question", Text, "What that person is asked"),
        flag("options", List, "The answers to choose from"),
        flag("action_link", Text, "A page where that person has to act"),
    ]),
    acts("todo_unblock", "todo unblock", "Clear a task's block", &[ID]),
    acts("todo_dep_add", "todo dep add", "Make a task wait for another", &[ID, BLOCKER]),
    acts("todo_dep_rm", "todo dep rm", "Remove such a dependency", &[ID, BLOCKER]),
    acts("todo_cancel", "todo cancel", "Close a task without doing it", &[ID]),
    acts("todo_reopen", "todo reopen", "Start a closed task again, with no owner", &[ID]),
    acts("todo_reconcile", "todo reconcile", "Orphan the tasks of agents that have exited, and clear stale blocks", &[]),
];

#[cfg(test)]
mod tests {
    use clap::Parser;
    use clap::error::ErrorKind;
    use serde_json::{Value, json};

    use super::*;
    use crate::Ay;
    use crate::commands::launch::options::Options;

    fn sample(param: &Param) -> Value {
        match (param.name, param.shape) {
            ("kind", _) => json!("code"),
            ("state", _) => json!("doing"),
            (_, Text) => json!("T1"),
            (_, List) => json!(["T1", "T2"]),
            (_, Count) => json!(1),
            (_, Switch) => json!(true),
            (_, Timeout) => json!("5m"),
        }
    }

    #[test]
    fn every_argument_is_one_that_its_command_takes() {
        for tool in TOOLS {
            let given = tool.params.iter().map(|param| (param.name.into(), sample(param))).collect();
            let argv = [vec!["ay".into()], tool.argv(&given).unwrap()].concat();
            let error = match tool.name {
                "start" => Options::try_parse_from(argv.iter().take_while(|word| *word != "--")).err(),
                _ => Ay::try_parse_from(&argv).err(),
            };
            // A block has only one cause.
            let expected = (tool.name == "todo_block").then_some(ErrorKind::ArgumentConflict);
            assert_eq!(error.as_ref().map(clap::Error::kind), expected, "{argv:?}: {error:?}");
        }
    }
}
