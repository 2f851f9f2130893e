//! `ay report`: what a loop did, for a terminal, a program or a browser.

mod chart;
mod html;
mod model;
mod text;
mod words;

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use aye_proto::Record;
use aye_store::{Home, RunLog, worktree};
use aye_sys::files;
use jiff::tz::TimeZone;

use crate::failure::Failure;
use crate::{fleet, table, ui};
use model::Report;

/// Say what a loop did: its outcome, rounds, waits and held acts
#[derive(clap::Args)]
pub struct Args {
    /// The loop's agent: its id, name or another word of it [default: the latest loop, preferring this folder]
    run: Option<String>,
    /// Print everything as one JSON object
    #[arg(long)]
    json: bool,
    /// Write a page with a chart
    #[arg(long, value_name = "FILE", conflicts_with = "json")]
    html: Option<PathBuf>,
}

pub fn run(args: &Args, home: &Home) -> Result<i32, Failure> {
    let agent = match &args.run {
        Some(keyword) => fleet::find(home, keyword)?,
        None => latest(home).ok_or_else(|| {
            Failure::usage("no loop has run yet").with_hint("Start one with `ay loop` or `ay research`.")
        })?,
    };
    let (folder, label) = (home.agent_folder(&agent.id), agent.label());
    if !RunLog::exists(&folder) {
        return Err(Failure::usage(format!("{label} is not a loop"))
            .with_hint(format!("`ay read {label}` and `ay diff {label}` show what it did.")));
    }
    let report = Report::read(&agent, &folder)
        .map_err(|error| Failure::new(format!("cannot read the journal of {label}: {error}")))?;
    let zone = TimeZone::system();
    match &args.html {
        Some(path) => {
            save(path, &html::render(&report, &zone))?;
            ui::note(&format!("wrote {}", path.display()));
        }
        None if args.json => ui::json(&report),
        None => ui::out(&text::render(&report, &zone, table::width().unwrap_or(120))),
    }
    Ok(0)
}

fn latest(home: &Home) -> Option<Record> {
    let here = std::env::current_dir().unwrap_or_default();
    let loops = home.agents().into_iter().filter(|agent| RunLog::exists(&home.agent_folder(&agent.id)));
    loops.max_by_key(|agent| {
        let origin = worktree::of(&home.agent_folder(&agent.id)).ok().flatten().map(|it| it.origin);
        let mut folders = origin.into_iter().chain([PathBuf::from(&agent.cwd)]);
        let is_here = folders.any(|folder| folder.canonicalize().is_ok_and(|it| here.starts_with(it)));
        (is_here, agent.started_at)
    })
}

fn save(path: &Path, page: &str) -> Result<(), Failure> {
    let is_a_report = || {
        let mut start = [0; html::SIGNATURE.len()];
        path.is_file()
            && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
            && start == html::SIGNATURE.as_bytes()
    };
    let written = match files::private().write(true).create_new(true).open(path) {
        Ok(mut file) => file.write_all(page.as_bytes()),
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        Err(_) if is_a_report() => fs::write(path, page),
        Err(_) => {
            return Err(Failure::usage(format!("{} exists, and is not a report", path.display()))
                .with_hint("Name another file, or remove that one first."));
        }
    };
    written.map_err(|error| Failure::new(format!("cannot write {}: {error}", path.display())))
}
