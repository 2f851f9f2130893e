//! `ay doctor`: which CLIs are installed, their versions, and what is wrong.

use std::io::{self, Read};
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use aye_pilot::profile::{Library, Profile};
use aye_proto::text::{ending, one_line, printable};
use aye_proto::{AgentId, status};
use aye_session::environment;
use aye_session::identity::Caller;
use aye_store::{Home, Settings};
use aye_sys::{Program, files};
use serde::Serialize;

use super::launch::program;
use crate::failure::Failure;
use crate::ui::{self, BAD, BOLD, DIM, GOOD};

/// Node CLIs that start side by side on a small machine take several seconds.
const VERSION_TIMEOUT: Duration = Duration::from_secs(20);

/// Show which CLIs are installed, their versions, and what is wrong
#[derive(clap::Args)]
pub struct Args {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Findings {
    version: &'static str,
    home: String,
    problems: Vec<String>,
    clis: Vec<Cli>,
}

#[derive(Default, Serialize)]
struct Cli {
    name: String,
    installed: bool,
    path: Option<PathBuf>,
    version: Option<String>,
    /// The version that the profile was run with.
    tested: Option<String>,
    problem: Option<String>,
    note: Option<String>,
}

pub fn run(args: &Args, home: &Home) -> Result<i32, Failure> {
    let library = Library::new(home.profiles());
    let clis: Vec<Cli> = thread::scope(|scope| {
        let library = &library;
        let examine = |name| scope.spawn(move || examine(name, library, home));
        let running: Vec<_> = library.names().into_iter().map(examine).collect();
        running.into_iter().filter_map(|thread| thread.join().ok()).collect()
    });
    let settings = Settings::load(home).err().map(Failure::from);
    let unwritable =
        try_writing(home).err().filter(|_| !Caller::of_this_process(home).is_confined()).map(|error| {
            Failure::new(format!("cannot write in {}: {error}", home.path().display()))
                .with_hint("Free some space, or set AYE_HOME.")
        });
    let problems = [settings, unwritable].iter().flatten().map(in_words).collect();
    let findings = Findings {
        version: env!("CARGO_PKG_VERSION"),
        home: home.path().display().to_string(),
        problems,
        clis,
    };
    if args.json {
        ui::json(&findings)
    } else {
        show(&findings)
    }
    let is_well = findings.problems.is_empty() && findings.clis.iter().all(|cli| cli.problem.is_none());
    Ok(if is_well { status::DONE } else { status::FAILED })
}

fn in_words(failure: &Failure) -> String {
    format!("{}\n{}", failure.message, failure.hint.as_deref().unwrap_or_default()).trim_end().to_owned()
}

fn try_writing(home: &Home) -> io::Result<()> {
    let folder = home.agent_folder(&AgentId::random()?).path().to_owned();
    files::create_private_folder(&folder)?;
    let written = std::fs::write(folder.join("probe"), "probe");
    std::fs::remove_dir_all(folder).and(written)
}

fn examine(name: &str, library: &Library, home: &Home) -> Cli {
    let mut cli = Cli { name: name.to_owned(), ..Cli::default() };
    let profile = match library.load(name) {
        Ok(profile) => profile,
        Err(error) => return Cli { problem: Some(in_words(&Failure::of_profile(error, home, []))), ..cli },
    };
    cli.tested = Some(profile.tested.clone()).filter(|tested| !tested.is_empty());
    let Ok(command) = program::find(&profile.command) else {
        return Cli { note: program::how_to_install(&profile), ..cli };
    };
    (cli.installed, cli.path) = (true, command.first().map(PathBuf::from));
    match version(command, &profile) {
        Ok(version) => cli.version = Some(version),
        Err(problem) => cli.problem = Some(format!("`{} --version` {problem}", profile.command)),
    }
    cli.note = match (environment::of_profile(&profile), &cli.tested) {
        (Err(unset), _) => Some(format!("set {} to use it", unset.0)),
        (_, None) => Some("its profile has not been run with the real CLI".into()),
        (_, Some(tested)) => cli
            .version
            .as_ref()
            .filter(|it| *it != tested)
            .map(|_| format!("its profile was run with {tested}")),
    };
    cli
}

fn version(mut argv: Vec<String>, profile: &Profile) -> Result<String, String> {
    argv.push("--version".into());
    let cannot = |error: io::Error| format!("cannot run: {error}");
    let (reader, writer) = io::pipe().map_err(cannot)?;
    let mut command =
        Program { argv, env: environment::of_profile(profile).unwrap_or_default(), writable: None }.command();
    let spawned =
        command.stdin(Stdio::null()).stdout(writer.try_clone().map_err(cannot)?).stderr(writer).spawn();
    // It holds the pipe's other end.
    drop(command);
    let mut child = spawned.map_err(cannot)?;
    let (done, finished) = mpsc::channel();
    thread::spawn(move || {
        let mut output = Vec::new();
        let _ = reader.take(1 << 16).read_to_end(&mut output);
        done.send(output)
    });
    let output = finished.recv_timeout(VERSION_TIMEOUT).inspect_err(|_| drop(child.kill()));
    let status = child.wait().map_err(cannot)?;
    let output = output.map_err(|_| format!("gave no answer in {} s", VERSION_TIMEOUT.as_secs()))?;
    let output = String::from_utf8_lossy(&output);
    let words =
        output.split_whitespace().map(|word| word.trim_start_matches('v').trim_end_matches(['.', ',']));
    match words.into_iter().find(|word| word.starts_with(|c: char| c.is_ascii_digit()) && word.contains('.'))
    {
        Some(number) if status.success() => Ok(number.to_owned()),
        None if status.success() => Ok(ending(&one_line(&output), 40)),
        _ => Err(format!("failed ({status}): {}", ending(&one_line(&output), 300))),
    }
}

fn show(findings: &Findings) {
    ui::out(&format!(
        "{BOLD}Aye {}{BOLD:#}, with its files in {}",
        findings.version,
        printable(&findings.home)
    ));
    let width = findings.clis.iter().map(|cli| cli.name.len()).max().unwrap_or(0);
    for cli in &findings.clis {
        let (style, sign, version) = match (&cli.problem, &cli.version) {
            (Some(_), _) => (BAD, '✗', "broken"),
            (None, Some(version)) => (GOOD, '✓', version.as_str()),
            (None, None) => (DIM, '-', "not installed"),
        };
        let path = cli.path.as_ref().map(|path| path.display().to_string());
        let remarks = [path, cli.note.clone()].into_iter().flatten().collect::<Vec<_>>().join("; ");
        let [name, version, remarks] = [&cli.name, version, &remarks].map(printable);
        ui::out(&format!("{style}{sign} {name:width$}{style:#}  {version:13}  {DIM}{remarks}{DIM:#}"));
        cli.problem
            .iter()
            .flat_map(|it| it.lines())
            .for_each(|line| ui::out(&format!("    {}", printable(line))));
    }
    findings.problems.iter().for_each(|problem| {
        ui::out(&format!("{BAD}✗{BAD:#} {}", printable(problem).replace('\n', "\n    ")))
    });
}
