//! `ay code skill`

use std::io::IsTerminal;
use std::path::PathBuf;

use aye_agent::context::install::{self, Source};
use aye_agent::context::skills;
use aye_agent::places::Places;
use aye_proto::text::printable;
use aye_store::Home;
use serde_json::json;

use crate::failure::Failure;
use crate::spawning::only_a_person;
use crate::{table, ui};

#[derive(clap::Subcommand)]
pub enum Verb {
    /// Show what a source holds, and copy its skills
    Add {
        /// A folder, a git URL, or OWNER/REPO on GitHub. It may be a marketplace of plugins
        source: String,
        /// Only the skill of this name
        #[arg(long = "skill", value_name = "NAME")]
        names: Vec<String>,
        /// Put them in this project's .ye/skills
        #[arg(long)]
        project: bool,
        /// Only show them
        #[arg(long)]
        dry_run: bool,
        /// Do not ask
        #[arg(short, long)]
        yes: bool,
    },
    /// List the skills that are in use here
    #[command(alias = "list")]
    Ls {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Remove a skill that was installed
    #[command(alias = "remove")]
    Rm {
        name: String,
        /// From this project's .ye/skills
        #[arg(long)]
        project: bool,
    },
}

fn folder(places: &Places, is_of_project: bool, home: &Home) -> Result<PathBuf, Failure> {
    let own = places.root.join(".ye/skills");
    match is_of_project {
        false => only_a_person("change the skills of all projects", home).map(|()| places.skills()),
        true if aye_session::ground::real(&own) != own => {
            Err(Failure::new(".ye/skills is a link, and Aye writes through none"))
        }
        true => Ok(own),
    }
}

fn list(places: &Places, as_json: bool) {
    let (all, problems) = skills::all(places);
    problems.iter().for_each(|it| ui::note(it));
    if as_json {
        return ui::json(
            &all.iter()
                .map(|it| json!({"name": it.name, "description": it.description, "file": it.file}))
                .collect::<Vec<_>>(),
        );
    }
    for skill in all {
        let level = skill.file.map_or("built-in", |file| {
            if file.starts_with(&places.home) {
                "user"
            } else if file.starts_with(&places.root) {
                "project"
            } else {
                "managed"
            }
        });
        ui::out(&table::fit(
            &printable(&format!("{:20}  {level:8}  {}", skill.name, skill.description)),
            table::width().unwrap_or(1200),
            false,
        ));
    }
}

pub fn run(verb: &Verb, places: &Places, home: &Home) -> Result<(), Failure> {
    match verb {
        Verb::Ls { json } => list(places, *json),
        Verb::Rm { name, project } => ui::out(&printable(&format!(
            "removed {}",
            install::remove(&folder(places, *project, home)?, name)?.display()
        ))),
        Verb::Add { source, names, project, dry_run, yes } => {
            let source = Source::fetch(source)?;
            let (packs, problems) = source.packs(names)?;
            problems.iter().for_each(|it| ui::note(it));
            for pack in &packs {
                ui::out(&format!(
                    "{}{}{:#}: {}",
                    ui::BOLD,
                    pack.skill.name,
                    ui::BOLD,
                    printable(&pack.skill.description)
                ));
                pack.files.iter().for_each(|(path, size)| {
                    ui::out(&printable(&format!("  {size:>8}  {}", path.display())))
                });
            }
            if *dry_run {
                return Ok(());
            }
            let target = folder(places, *project, home)?;
            packs.iter().try_for_each(|pack| pack.check_room(&target))?;
            let question =
                format!("A skill can tell the agent to do anything. Copy these to {}?", target.display());
            if !(*yes || std::io::stdin().is_terminal() && ui::confirm(&question)) {
                return Err(Failure::new("nothing was installed")
                    .with_hint("Pass --yes to install without the question."));
            }
            for pack in &packs {
                ui::note(&format!("installed /{} in {}", pack.skill.name, pack.install(&target)?.display()));
            }
        }
    }
    Ok(())
}
