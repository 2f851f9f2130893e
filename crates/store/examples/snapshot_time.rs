//! Times a snapshot beside `git status`, in a scratch repository of 50,000 files with a few changes.

use std::error::Error;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant, SystemTime};

use aye_proto::AgentId;
use aye_store::snapshot::Repository;

const FILES: usize = 50_000;
const ROUNDS: usize = 15;

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result {
    let folder = tempfile::tempdir()?;
    let (root, agent) = (folder.path(), AgentId::random()?);
    build(root)?;
    let take = || -> Result {
        Repository::at(root)?.ok_or("no repository")?.take(&agent, "a prompt")?;
        Ok(())
    };
    let (mut statuses, mut firsts, mut laters) = (Vec::new(), Vec::new(), Vec::new());
    for round in 0..ROUNDS {
        change(root, 2 * round)?;
        firsts.push(time(take)?);
        change(root, 2 * round + 1)?;
        laters.push(time(take)?);
        statuses.push(time(|| git(root, &["status", "--porcelain"]))?);
        fs::remove_file(root.join(".git/aye/index"))?;
    }
    let status = median(statuses);
    println!("{FILES} files, medians of {ROUNDS} rounds");
    for (name, took) in
        [("git status", status), ("snapshot", median(laters)), ("first snapshot", median(firsts))]
    {
        println!("{name:15} {:4} ms  {:.2}x", took.as_millis(), took.div_duration_f64(status));
    }
    Ok(())
}

fn file(root: &Path, number: usize) -> PathBuf {
    root.join(format!("package{}/module{}/file{number}.txt", number / 1000, number / 20))
}

fn build(root: &Path) -> Result {
    // Git reads a file anew if it is as young as the index, which would slow `git status` unfairly.
    let earlier = SystemTime::now() - Duration::from_hours(1);
    for number in 0..FILES {
        let path = file(root, number);
        fs::create_dir_all(path.parent().unwrap_or(root))?;
        fs::write(&path, format!("line of file {number}\n").repeat(20))?;
        File::options().write(true).open(path)?.set_modified(earlier)?;
    }
    git(root, &["init", "-q"])?;
    git(root, &["add", "-A"])?;
    git(root, &["commit", "-q", "-m", "Start"])?;
    git(root, &["gc", "-q"])
}

/// Edits three files, adds one and deletes one.
fn change(root: &Path, round: usize) -> Result {
    for number in [100, 20_000, 40_000] {
        fs::write(file(root, number + round), format!("edit {round}\n"))?;
    }
    fs::write(root.join(format!("new{round}.txt")), "new\n")?;
    Ok(fs::remove_file(file(root, 30_000 + round))?)
}

fn git(root: &Path, args: &[&str]) -> Result {
    let mut command = Command::new("git");
    command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path))).current_dir(root);
    command.args(["-c", "user.name=Aye", "-c", "user.email=aye@localhost", "-c", "gc.auto=0"]);
    let output = command.args(args).output()?;
    if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into()) }
}

fn time(work: impl FnOnce() -> Result) -> Result<Duration> {
    let start = Instant::now();
    work().map(|()| start.elapsed())
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}
