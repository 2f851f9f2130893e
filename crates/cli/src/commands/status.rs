//! `ay status`

use std::path::PathBuf;

use aye_proto::text::{beginning, one_line, printable};
use aye_proto::{AgentId, Record};
use aye_store::{Home, worktree};
use serde::Serialize;

use crate::failure::Failure;
use crate::ui::{self, DIM};
use crate::{fleet, table};

/// Show what one agent is doing, and how to reach it
#[derive(clap::Args)]
pub struct Args {
    #[arg(help = fleet::AGENT)]
    agent: String,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Status {
    #[serde(flatten)]
    agent: Record,
    /// Those of the open menu.
    options: Vec<String>,
    children: Vec<AgentId>,
    worktree: Option<PathBuf>,
    /// The files that hold messages which never arrived.
    undelivered: Vec<PathBuf>,
}

pub fn run(args: &Args, home: &Home) -> Result<i32, Failure> {
    let agent = fleet::find(home, &args.agent)?;
    let folder = home.agent_folder(&agent.id);
    let status = Status {
        options: aye_session::reading::view(home, &agent).options,
        children: home
            .living()
            .into_iter()
            .filter(|it| it.parent.as_ref() == Some(&agent.id))
            .map(|it| it.id)
            .collect(),
        worktree: worktree::of(&folder).ok().flatten().map(|it| it.path),
        undelivered: folder.undelivered(agent.is_alive()),
        agent,
    };
    if args.json {
        ui::json(&status)
    } else {
        show(&status)
    }
    Ok(0)
}

fn show(Status { agent, options, children, worktree, undelivered }: &Status) {
    let style = table::style(agent.state);
    let field = |label: &str, value: Option<String>| {
        value
            .into_iter()
            .for_each(|value| ui::out(&format!("{DIM}{label:12}{DIM:#} {}", one_line(&printable(&value)))));
    };
    let path = |path: &PathBuf| path.display().to_string();
    field("id", Some(agent.id.to_string()));
    field("name", agent.name.clone());
    ui::out(&format!(
        "{DIM}{:12}{DIM:#} {style}{}{style:#} for {}",
        "state",
        agent.state,
        table::age(agent.state_since)
    ));
    field("why", Some(agent.why.clone()));
    options
        .iter()
        .enumerate()
        .for_each(|(index, label)| field("option", Some(format!("{}. {label}", index + 1))));
    field("loop", table::progress(agent));
    field("cli", Some(agent.cli.clone()));
    field("pid", agent.pid.filter(|_| agent.is_alive()).map(|pid| pid.to_string()));
    field("exit status", agent.exit_status.map(|status| status.to_string()));
    field("protection", Some(agent.protection.clone()).filter(|it| !it.is_empty()));
    field("folder", Some(agent.cwd.clone()));
    field("branch", agent.branch.clone().filter(|_| worktree.is_some()));
    field("prompt", agent.prompt.as_deref().map(|prompt| beginning(prompt, 200)));
    field("started", Some(format!("{} ago", table::age(agent.started_at))));
    field("conversation", agent.conversation.clone());
    field("parent", agent.parent.as_ref().map(AgentId::to_string));
    children.iter().for_each(|child| field("child", Some(child.to_string())));
    field("queued", (agent.queued > 0 && agent.is_alive()).then(|| agent.queued.to_string()));
    undelivered.iter().for_each(|file| field("undelivered", Some(path(file))));
    field("pipe", agent.pipe.as_ref().map(path));
}
