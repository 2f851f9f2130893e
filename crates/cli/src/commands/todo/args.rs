//! The verbs of `ay todo`, and their options.

use std::path::PathBuf;
use std::time::Duration;

use aye_proto::duration;
use aye_tasks::{Edit, Kind, Stage, Task, TaskId};

use crate::team::Options;

const KINDS: &str = "\
Kinds and their states. A [gate] opens by `approve`, or by `verify` if the task has a --check:
  code           doing > merged > shipped > verifying > [verify-green] done
                 verifying > [verify-red] verify-failed > doing
  doc            drafting > review > [human-approved] done
  investigation  investigating > reported > [human-acknowledged] done
  decision       deciding > [human-decided] decided > done
  human          pending > [human-replied] decided > done
  question       pending > [answer-received] answered > done";

/// Keep the task list that a project's agents share
#[derive(clap::Args)]
#[command(after_help = KINDS)]
pub struct Args {
    #[command(subcommand)]
    pub verb: Verb,
    #[command(flatten)]
    pub options: Options,
}

#[derive(clap::Subcommand)]
pub enum Verb {
    /// Add a task, and print its id
    #[command(alias = "add", after_help = KINDS)]
    New {
        #[arg(required = true)]
        summary: Vec<String>,
        #[command(flatten)]
        new: New,
    },
    /// Add the open items of a Markdown checklist that are not on the list yet
    Import {
        file: PathBuf,
        #[command(flatten)]
        new: New,
    },
    /// List the tasks
    #[command(alias = "list")]
    Ls(Filter),
    /// Show one task in full
    #[command(alias = "show")]
    Get { id: TaskId },
    /// Claim the best ready task and print it. Exits 1 if there is none
    Next {
        /// Who takes it
        #[arg(long, default_value = "me", value_name = "NAME")]
        owner: String,
        /// Only a task of this kind
        #[arg(long)]
        kind: Option<Kind>,
        /// Only a task with this tag
        #[arg(long = "tag", value_name = "TAG")]
        tags: Vec<String>,
    },
    /// Take a task, hand it to another, or give it up with --owner none
    Claim {
        id: TaskId,
        #[arg(long, default_value = "me", value_name = "me|none|NAME")]
        owner: String,
        /// Take it even from an owner who has not exited
        #[arg(long)]
        force: bool,
    },
    /// Change a task's words. An empty value clears one
    Edit {
        id: TaskId,
        #[arg(long)]
        summary: Option<String>,
        #[command(flatten)]
        words: Words,
        /// Remove a tag
        #[arg(long = "untag", value_name = "TAG")]
        untags: Vec<String>,
    },
    /// Say what must hold for a task to be done
    SetCriteria {
        id: TaskId,
        #[arg(required = true)]
        text: Vec<String>,
    },
    /// Move a task one step
    #[command(after_help = KINDS)]
    Transition { id: TaskId, state: String },
    /// Open a gate of a task that you did not work on
    #[command(after_help = KINDS)]
    Approve {
        id: TaskId,
        gate: String,
        /// A person may sign with a name. An agent can give only its own
        validator: Option<String>,
        /// What was checked
        #[arg(long)]
        note: Option<String>,
        /// Where the proof is
        #[arg(long)]
        link: Option<String>,
    },
    /// Run a task's --check here, and move the task by its outcome
    Verify {
        id: TaskId,
        /// The gate that you expect it to be at
        gate: Option<String>,
        /// Count the command as failed after this long
        #[arg(long, default_value = "30m", value_name = "DURATION", value_parser = duration::parse)]
        timeout: Duration,
    },
    /// Close a task without doing it
    Cancel { id: TaskId },
    /// Start a closed task again, with no owner
    Reopen { id: TaskId },
    /// Say what a task waits for
    Block(Blocking),
    /// Clear a task's block
    Unblock { id: TaskId },
    /// Add or remove a dependency: ID waits for BLOCKER
    Dep { change: Link, id: TaskId, blocker: TaskId },
    /// Show what waits for what
    Tree { id: Option<TaskId> },
    /// Show the open tasks by tag, and those that can go on
    Digest,
    /// Orphan the tasks of agents that have exited, and clear stale blocks
    Reconcile,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Link {
    Add,
    Rm,
}

#[derive(clap::Args)]
#[group(skip)]
pub struct New {
    /// code, doc, investigation, decision, human or question
    #[arg(long, default_value = "code")]
    pub kind: Kind,
    /// [default: the agent that runs `new`, else none]
    #[arg(long, value_name = "me|none|NAME")]
    pub owner: Option<String>,
    /// A task that this one waits for
    #[arg(long = "dep", value_name = "ID", value_delimiter = ',')]
    pub dependencies: Vec<TaskId>,
    #[command(flatten)]
    pub words: Words,
}

#[derive(clap::Args)]
pub struct Words {
    /// The task in full
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    description: Option<String>,
    /// What must hold for it to be done
    #[arg(long, visible_alias = "criteria", value_name = "TEXT", allow_hyphen_values = true)]
    acceptance_criteria: Option<String>,
    /// A command that decides its gate, in place of an approval. Only a person can set it
    #[arg(long, value_name = "COMMAND")]
    check: Option<String>,
    /// How far it has to ship, in your own words
    #[arg(long)]
    tier: Option<String>,
    /// Add a tag
    #[arg(long = "tag", value_name = "TAG")]
    tags: Vec<String>,
}

impl Words {
    pub fn edit(&self, summary: Option<String>) -> Edit {
        Edit {
            summary,
            description: self.description.clone(),
            criteria: self.acceptance_criteria.clone(),
            tier: self.tier.clone(),
            check: self.check.clone(),
            tags: self.tags.clone(),
            untags: Vec::new(),
        }
    }
}

#[derive(clap::Args)]
pub struct Filter {
    #[arg(long)]
    pub kind: Option<Kind>,
    #[arg(long, value_parser = state)]
    pub state: Option<&'static str>,
    #[arg(long, value_name = "me|none|NAME")]
    pub owner: Option<String>,
    #[arg(long = "tag", value_name = "TAG")]
    pub tags: Vec<String>,
    /// Only those that wait for something
    #[arg(long)]
    pub blocked: bool,
    /// Only those that `next` could take
    #[arg(long)]
    pub ready: bool,
    /// Leave out those that are done or cancelled
    #[arg(long)]
    pub open: bool,
}

fn state(name: &str) -> Result<&'static str, String> {
    match name.eq_ignore_ascii_case(Task::ORPHANED) {
        true => Ok(Task::ORPHANED),
        false => name.parse().map(Stage::name).map_err(|choices| format!("{choices}, {}", Task::ORPHANED)),
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum BlockType {
    BlockedByTask,
    BlockedByExternal,
    BlockedByHuman,
    WaitingOnAgent,
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("cause").required(true))]
pub struct Blocking {
    pub id: TaskId,
    /// It follows from the other options, and may be left out
    #[arg(long = "type", value_name = "TYPE", ignore_case = true)]
    pub kind: Option<BlockType>,
    /// Another task
    #[arg(long, value_name = "ID", group = "cause", required_if_eq("kind", "blocked-by-task"))]
    pub task: Option<TaskId>,
    /// Something outside, such as a release
    #[arg(long, value_name = "TEXT", group = "cause", required_if_eq("kind", "blocked-by-external"))]
    pub signal: Option<String>,
    /// An agent, until it has nothing left to do
    #[arg(long, group = "cause", required_if_eq("kind", "waiting-on-agent"))]
    pub agent: Option<String>,
    /// A person, who replies with `ay answer`
    #[arg(long, value_name = "NAME", group = "cause", required_if_eq("kind", "blocked-by-human"))]
    pub who: Option<String>,
    /// What that person is asked
    #[arg(long, value_name = "TEXT", conflicts_with_all = ["task", "signal", "agent"])]
    pub question: Option<String>,
    /// The answers to choose from
    #[arg(long, num_args = 1.., value_name = "TEXT", conflicts_with_all = ["task", "signal", "agent"])]
    pub options: Vec<String>,
    /// A page where that person has to act
    #[arg(long, value_name = "URL", conflicts_with_all = ["task", "signal", "agent"])]
    pub action_link: Option<String>,
}
