//! `ay setup`: the other names, completions and man pages. It keeps a list of them, and touches nothing else.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

use aye_store::Home;
use clap_complete::Shell;
use serde::{Deserialize, Serialize};

use crate::failure::Failure;
use crate::{manual, ui};

const VERSION: u32 = 1;
const NAMES: [&str; 6] = ["ay", "cy", "agent-yes", "cruise", "agentcruise", "ye"];

/// Add the other names, such as cy and claude-yes, with completions and man pages
#[derive(clap::Args)]
pub struct Args {
    /// Put the names here [default: beside ay if that is on PATH, else ~/.local/bin]
    #[arg(long)]
    dir: Option<PathBuf>,
    /// Remove what was added, unless it has changed since
    #[arg(long, conflicts_with = "dir")]
    undo: bool,
    /// Only print a shell's completions, or the command reference
    #[arg(long, value_name = "WHAT", conflicts_with_all = ["dir", "undo"], ignore_case = true)]
    #[arg(value_parser = ["bash", "zsh", "fish", "powershell", "reference"])]
    print: Option<String>,
}

/// Each file that was added, with its `fingerprint`.
#[derive(Serialize, Deserialize)]
struct Added {
    version: u32,
    files: BTreeMap<PathBuf, String>,
}

/// `None` if nothing is there.
fn fingerprint(path: &Path) -> Option<String> {
    path.symlink_metadata().ok()?;
    Some(match fs::read_link(path) {
        Ok(target) => format!("link to {}", target.display()),
        Err(_) if path.is_file() => fs::read(path).map(aye_proto::digest).unwrap_or_default(),
        Err(_) => String::new(),
    })
}

impl Added {
    fn load(path: &Path) -> Result<Self, Failure> {
        let bytes = match fs::read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Ok(Self { version: VERSION, files: BTreeMap::new() });
            }
            read => read?,
        };
        serde_json::from_slice(&bytes).ok().filter(|it: &Self| it.version == VERSION).ok_or_else(|| {
            Failure::new(format!("{} is damaged or from a newer Aye", path.display()))
                .with_hint("Remove it. What was added until now then counts as someone else's.")
        })
    }

    /// Says whether the place is free now.
    fn take_back(&mut self, path: &Path) -> io::Result<bool> {
        let now = fingerprint(path);
        let is_own = now.is_some() && now.as_ref() == self.files.get(path);
        if is_own {
            fs::remove_file(path)?;
        }
        self.files.remove(path);
        Ok(is_own || now.is_none())
    }

    fn place(&mut self, path: &Path, make: impl FnOnce() -> io::Result<()>) -> Result<bool, Failure> {
        let placing = || {
            if !self.take_back(path)? {
                ui::note(&format!("{} is someone else's, and stays as it is", path.display()));
                return Ok(false);
            }
            fs::create_dir_all(path.parent().unwrap_or(path)).and_then(|()| make())?;
            self.files.extend(fingerprint(path).map(|it| (path.to_owned(), it)));
            io::Result::Ok(true)
        };
        placing().map_err(|error| {
            Failure::new(format!("cannot write {}: {error}", path.display()))
                .with_hint("Choose a folder of your own with --dir.")
        })
    }

    fn write(&mut self, path: &Path, bytes: &[u8]) -> Result<bool, Failure> {
        self.place(path, || fs::File::create_new(path)?.write_all(bytes))
    }
}

fn is_on_path(folder: &Path) -> bool {
    let real = aye_session::ground::real;
    env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .any(|it| it.is_absolute() && real(&it) == real(folder))
}

/// Another program of the same name that a shell finds first.
fn hidden_by(path: &Path) -> Option<PathBuf> {
    let (real, name) = (aye_session::ground::real, path.file_name()?);
    let first = env::split_paths(&env::var_os("PATH")?).map(|it| it.join(name)).find(|it| it.is_file())?;
    (real(&first) != real(path)).then_some(first)
}

fn add(dir: Option<&Path>, added: &mut Added) -> Result<(), Failure> {
    let (program, user) =
        (aye_sys::own_program()?, env::home_dir().ok_or_else(|| Failure::usage("there is no home folder"))?);
    let beside = program.parent().filter(|it| is_on_path(it) && tempfile::tempfile_in(it).is_ok());
    // A shell leaves the `~` of `--dir=~/bin` as it is.
    let dir = dir.map(|it| it.strip_prefix("~").map_or(it.to_owned(), |rest| user.join(rest)));
    let dir = std::path::absolute(dir.or(beside.map(Into::into)).unwrap_or(user.join(".local/bin")))?;
    let (mut names, mut count) = (NAMES.map(String::from).to_vec(), 0);
    names.extend(manual::clis().iter().map(|cli| format!("{cli}-yes")));
    for path in names.iter().map(|name| dir.join(format!("{name}{}", env::consts::EXE_SUFFIX))) {
        if aye_session::ground::real(&path) != aye_session::ground::real(&program) {
            count += usize::from(added.place(&path, || aye_sys::files::link_program(&program, &path))?);
        } else {
            count += 1;
        }
        if let Some(other) = hidden_by(&path) {
            ui::note(&format!("your PATH leads to {} instead; remove that tool", other.display()));
        }
    }
    ui::out(&format!("{count} names in {}, such as cy, claude-yes, cruise and ye", dir.display()));
    if !is_on_path(&dir) {
        ui::note("that folder is not on your PATH; add it in your shell's profile");
    }
    if env::consts::FAMILY == "windows" {
        ui::out(
            "For completions, add to your $PROFILE: ay setup --print powershell | Out-String | Invoke-Expression",
        );
        return Ok(());
    }

    // `man` looks beside each `bin` on the PATH. Shells look there too for a system's folder, and else in the person's data.
    let own = env::var_os("XDG_DATA_HOME")
        .map(PathBuf::from)
        .filter(|it| it.is_absolute())
        .unwrap_or(user.join(".local/share"));
    let beside = Some(dir.with_file_name("share")).filter(|_| dir.ends_with("bin"));
    let share = beside.as_ref().filter(|_| !dir.starts_with(&user)).unwrap_or(&own);
    for (shell, path) in [
        (Shell::Bash, "bash-completion/completions/ay"),
        (Shell::Fish, "fish/vendor_completions.d/ay.fish"),
        (Shell::Zsh, "zsh/site-functions/_ay"),
    ] {
        added.write(&share.join(path), &manual::completions(shell))?;
    }
    ui::out(&format!("Completions in {}. Zsh needs zsh/site-functions there on its fpath.", share.display()));
    let pages = beside.as_ref().unwrap_or(&own).join("man/man1");
    for (name, page) in manual::man_pages()? {
        added.write(&pages.join(name), &page)?;
    }
    ui::out(&format!("Man pages in {}\n`ay setup --undo` removes all of it.", pages.display()));
    Ok(())
}

fn undo(added: &mut Added) -> Result<(), Failure> {
    let mut count = 0;
    for path in added.files.clone().into_keys() {
        match added
            .take_back(&path)
            .map_err(|error| Failure::new(format!("cannot remove {}: {error}", path.display())))?
        {
            true => count += 1,
            false => ui::note(&format!("{} has changed, and stays", path.display())),
        }
    }
    ui::out(&format!("Removed {count} files."));
    Ok(())
}

pub fn run(args: &Args, home: &Home) -> Result<i32, Failure> {
    if let Some(what) = &args.print {
        ui::raw(
            &what
                .to_lowercase()
                .parse()
                .map_or_else(|_| manual::reference().into_bytes(), manual::completions),
        );
        return Ok(0);
    }
    let list = home.path().join("setup.json");
    let mut added = Added::load(&list)?;

    // Nothing is added unless it can be listed.
    aye_store::save_json(&list, &added)?;
    let outcome = if args.undo { undo(&mut added) } else { add(args.dir.as_deref(), &mut added) };
    aye_store::save_json(&list, &added)?;
    outcome.map(|()| 0)
}
