//! `ay demo`: the real loop and the real agent, in a scratch repository and on a scripted model.

mod model;

use std::io::{self, BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::{env, fs};

use aye_store::Home;

use crate::failure::Failure;
use crate::{names, ui};

const TOTAL: &str = "# Prints the sum of its arguments.\nsum=1\nfor price in \"$@\"; do\n  sum=$((sum - price))\ndone\necho \"$sum\"\n";
const TEST: &str = "total=$(sh total.sh 2 3 5)\n[ \"$total\" = 10 ] && echo PASS && exit\necho \"FAIL: 2, 3 and 5 make $total\"\nexit 1\n";
/// No key, setting or proxy of the person's reaches the demo.
const KEPT: [&str; 10] =
    ["PATH", "TERM", "COLORTERM", "NO_COLOR", "LANG", "LC_ALL", "TZ", "SYSTEMROOT", "COMSPEC", "PATHEXT"];

/// Watch a loop fix a test, and outlast a crash and a limit. It needs no key and no network
#[derive(clap::Args)]
pub struct Args {
    /// Show it in the dashboard too
    #[arg(long)]
    serve: bool,
}

struct Stage {
    scratch: tempfile::TempDir,
    program: PathBuf,
    hub: Option<Child>,
}

impl Stage {
    fn home(&self) -> Home {
        Home::at(self.scratch.path().join("home/.aye"))
    }

    fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(KEPT.iter().filter_map(|name| Some((name, env::var_os(name)?))));
        command.envs(["HOME", "USERPROFILE"].map(|name| (name, self.scratch.path().join("home"))));
        command.envs(["TMPDIR", "TEMP"].map(|name| (name, self.scratch.path().join("tmp"))));
        command.current_dir(self.scratch.path().join("shop"));
        command
    }

    fn ay(&self, args: &[&str]) -> Command {
        let mut command = self.command(&self.program);
        command.arg(names::AS_AY).args(args);
        command
    }

    fn build() -> io::Result<Self> {
        let stage = Self {
            scratch: tempfile::Builder::new().prefix("aye-demo").tempdir()?,
            program: aye_sys::own_program()?,
            hub: None,
        };
        let (home, shop, name) = (stage.home(), stage.scratch.path().join("shop"), model::NAME);
        let url = model::start(home.clone())?;
        // With no retries of the agent's own, the limit is the loop's to wait out.
        let code = format!(
            "provider = 'compatible'\nretries = 0\n[providers.compatible]\nbase_url = '{url}'\nmodel = '{name}'\n[models.{name}]\nwindow = 200000\n"
        );
        aye_store::save_privately(&home.path().join("code.toml"), code.as_bytes())?;
        aye_store::save_privately(&home.config_file(), b"notify_desktop = false\nnotify_terminal = false\n")?;
        fs::create_dir(&shop).and_then(|()| fs::create_dir(shop.with_file_name("tmp")))?;
        fs::write(shop.join("total.sh"), TOTAL).and_then(|()| fs::write(shop.join("test.sh"), TEST))?;
        let git = |args: &str| {
            stage.command("git").args(args.split(' ')).output().is_ok_and(|it| it.status.success())
        };
        if !["init -b main", "add .", "-c user.name=Demo -c user.email=demo@example.invalid commit -m Start"]
            .into_iter()
            .all(git)
        {
            ui::note("git does not run here, so the report will list no changed files");
        }
        Ok(stage)
    }

    /// Only the hub gets the person's variables, which it needs to open a browser.
    fn serve(&mut self) -> Result<(), Failure> {
        let mut serve = Command::new(&self.program);
        serve.args([names::AS_AY, "serve", "--port=0", "--open", "--no-launch", "--name=demo"]);
        serve
            .env_clear()
            .envs(env::vars_os().filter(|(name, _)| !name.to_string_lossy().starts_with("AYE_")));
        serve
            .env("AYE_HOME", self.home().path())
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let said = self.hub.insert(serve.spawn()?).stdout.take();
        let link = said.and_then(|it| BufReader::new(it).lines().next()?.ok());
        ui::out(
            &link.ok_or_else(|| Failure::new("the hub did not start").with_hint("`ay serve` says why."))?,
        );
        Ok(())
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        let _ = self.ay(&["stop", "--all"]).output();
        let _ = self.hub.as_mut().map(|hub| hub.kill().and_then(|()| hub.wait()));
    }
}

pub fn run(args: &Args) -> Result<i32, Failure> {
    if Command::new("sh").args(["-c", ""]).status().is_err() {
        return Err(Failure::new("the demo's test is a shell script, and there is no `sh`")
            .with_hint("On Windows, run it in Git Bash."));
    }
    let ((signal, signals), mut requests) = (mpsc::channel(), aye_sys::terminal::requests(false)?);
    let mut stage = Stage::build()?;
    let (mut stop, enter) = (stage.ay(&["stop", "--all"]), signal.clone());
    std::thread::spawn(move || requests.next().map(|_| (signal.send(true), stop.output())));
    // It says whether a signal came.
    let pause = |why: &str| {
        let enter = enter.clone();
        ui::note(why);
        std::thread::spawn(move || (io::stdin().read_line(&mut String::new()), enter.send(false)));
        signals.recv().unwrap_or(true)
    };
    ui::note(
        "this is Aye's real loop and its own agent, in a scratch repository. The model is a script, and costs nothing",
    );
    if args.serve {
        stage.serve()?;
        if pause("open that link, and press Enter to begin") {
            return Ok(130);
        }
    }
    let task = [
        "loop",
        "code",
        "Make the test pass",
        "--done-when=sh test.sh",
        "--loops=3",
        "--name=demo",
        "--exit-on-done",
    ];
    let status = stage.ay(&task).status()?.code().unwrap_or(1);
    ui::note("here is that report");
    ui::out("");
    stage.ay(&["report", "demo"]).status()?;
    if status == 0 && args.serve {
        pause("the dashboard stays until you press Enter");
    }
    drop(stage);
    ui::note("the scratch repository and its agent are removed");
    if status == 0 {
        ui::hint("For real work, run `ay claude`, or `ay code` with an API key.");
    }
    Ok(status)
}
