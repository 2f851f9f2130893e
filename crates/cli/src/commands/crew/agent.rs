//! A crew's agents. Each is a detached loop of one round, and so outlasts limits and crashes, and counts its cost.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use aye_cruise::Tally;
use aye_proto::run::{EndedBy, Entry, Work};
use aye_proto::{Record, status};
use aye_store::crew::Crew;
use aye_store::{Home, RunLog};

use crate::failure::Failure;
use crate::names::AS_AY;
use crate::ui;

/// `seat` is a CLI, with `:MODEL` or without.
fn launch(
    crew: &Crew,
    seat: &str,
    folder: &Path,
    options: &[String],
    prompt: &str,
) -> Result<String, Failure> {
    let mut command = Command::new(aye_sys::own_program()?);
    let (cli, model) = seat.split_once(':').map_or((seat, None), |(cli, model)| (cli, Some(model)));
    let ((cost, tokens), orders) = (crew.spent(), &crew.orders);
    // These hold even if the crew's own process is killed.
    let cost = orders.max_cost.map(|limit| (limit - cost.unwrap_or(0.0)).max(0.01));
    let tokens = orders.max_tokens.map(|limit| limit.saturating_sub(tokens.unwrap_or(0)).max(1));
    command
        .args([
            AS_AY,
            "loop",
            &format!("--agent={}", cli.trim()),
            "--command=-",
            "--loops=1",
            "--exit-on-done",
        ])
        .args(model.map(|model| format!("--model={model}")))
        .args(cost.map(|cost| format!("--max-cost={cost}")))
        .args(tokens.map(|tokens| format!("--max-tokens={tokens}")))
        .args(orders.passed_on.iter().chain(options))
        .current_dir(folder);
    // A start that was cut off could leave an agent that the crew does not know.
    aye_sys::process::shield(&mut command);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
    // If it does not read this, it says why.
    let _ = child.stdin.take().map(|mut stdin| stdin.write_all(prompt.as_bytes()));
    let output = child.wait_with_output()?;
    let said = String::from_utf8_lossy(&output.stderr);
    let said = said.lines().map(for_a_crew).collect::<Vec<_>>().join("\n");
    if output.status.success() {
        Ok(said)
    } else {
        Err(Failure::usage(format!("cannot start {seat}")).with_hint(said))
    }
}

/// Finds what is wrong with the options before any agent starts, and says who pays.
pub fn rehearse(crew: &Crew) -> Result<(), Failure> {
    for seat in &crew.orders.agents {
        launch(crew, seat, &crew.origin, &["--dry-run".into()], "nothing")?.lines().for_each(ui::note);
    }
    Ok(())
}

/// A line of the loop's, which may advise options that a crew lacks.
fn for_a_crew(line: &str) -> &str {
    match line.contains("--loops") {
        true => "Choose another budget, or leave that CLI out of --agents.",
        false => line.trim().trim_start_matches("ay: "),
    }
}

pub fn start(crew: &Crew, seat: &str, name: &str, folder: &Path, prompt: &str) -> Result<(), Failure> {
    launch(crew, seat, folder, &["--detach".into(), format!("--name={name}")], prompt).map(drop)
}

pub fn find(name: &str, home: &Home) -> Option<Record> {
    home.agents().into_iter().find(|agent| agent.is_named(name))
}

#[derive(Default)]
pub struct Account {
    pub cost: Option<f64>,
    pub tokens: Option<u64>,
    /// Its reply, if it ended its turn by itself.
    pub said: Option<String>,
}

pub fn account(agent: &Record, home: &Home) -> Account {
    let (mut tally, mut said) = (Tally::default(), None);
    for line in RunLog::read(&home.agent_folder(&agent.id)).into_iter().flatten() {
        tally.apply(&line);
        if let Entry::Worked { work: Work { ended_by, said: words }, .. } = line.entry {
            said = Some(words).filter(|_| !matches!(ended_by, EndedBy::Failure | EndedBy::Cut));
        }
    }
    Account { cost: tally.cost, tokens: tally.tokens, said }
}

/// Its status is its CLI's, which does not tell.
pub fn was_stopped(agent: &Record) -> bool {
    !agent.is_alive() && agent.why.starts_with("it was stopped")
}

/// The next agent would fare no better: the account is out of credit or limited for days.
pub fn ended_for_all(agent: &Record) -> Option<i32> {
    match agent.exit_status? {
        status::FAILED if agent.why.starts_with("no credit is left") => Some(status::NEEDS_PERSON),
        status => [status::NEEDS_PERSON, status::OUT_OF_TIME].contains(&status).then_some(status),
    }
}
