//! `ay import`: copies over what agent-yes, AgentCruise and Ye have stored. It only reads their files.

mod agent_yes;
mod agentcruise;
mod importer;
mod ye;

use aye_store::Home;

use crate::failure::Failure;
use crate::spawning::only_a_person;
use crate::ui;
use importer::Importer;

/// Copy over the settings, tasks, skills and memory of agent-yes, AgentCruise and Ye
#[derive(clap::Args)]
pub struct Args {
    /// Only say what it would copy
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: &Args, home: &Home) -> Result<i32, Failure> {
    only_a_person("import settings", home)?;
    aye_store::Settings::load(home)?;
    let mut importer = Importer::new(home, args.dry_run)?;
    for part in [agentcruise::settings, agent_yes::settings, agent_yes::tasks, ye::settings, ye::files] {
        // One tool's damaged file does not hold back the rest.
        let outcome = part(&mut importer);
        importer.note(outcome);
        importer.save()?;
    }
    ui::note(&match (importer.count, args.dry_run) {
        (0, _) if importer.status != 0 => "nothing was imported".into(),
        (0, _) => "there is nothing new to import; tasks are looked for only in this project".into(),
        (count, true) => format!("it would import {count} in all"),
        (count, false) => format!("imported {count} in all; `ay config` shows the settings"),
    });
    Ok(importer.status)
}
