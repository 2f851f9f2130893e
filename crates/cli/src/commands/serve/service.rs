//! The hub as a service of the user: systemd's on Linux, and launchd's on macOS.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs};

use aye_hub::server::{self, Place};
use aye_proto::status;
use aye_proto::text::{one_line, printable};
use aye_store::{Home, save_privately};
use serde_json::json;

use super::Options;
use crate::failure::Failure;
use crate::{names, ui};

const UNIT: &str = "aye-hub.service";
const LABEL: &str = "aye.hub";
/// The agents that it starts need the PATH. Keys stay out of the file.
const VARIABLES: [&str; 5] = ["PATH", "AYE_HOME", "AYE_NATS", "LANG", "SHELL"];
const LOG_LINES: usize = 200;

fn log(home: &Home) -> PathBuf {
    aye_hub::storage::folder(home).join("service.log")
}

fn file() -> Result<PathBuf, Failure> {
    let user = env::home_dir().ok_or_else(|| Failure::new("a service needs a home folder"))?;
    let config = env::var_os("XDG_CONFIG_HOME")
        .filter(|it| !it.is_empty())
        .map_or(user.join(".config"), PathBuf::from);
    match env::consts::OS {
        "macos" => Ok(user.join(format!("Library/LaunchAgents/{LABEL}.plist"))),
        "linux" => Ok(config.join("systemd/user").join(UNIT)),
        _ => Err(Failure::usage("Aye installs a service only on Linux and macOS")
            .with_hint("Have the system run `ay serve` when you sign in.")),
    }
}

/// Stopping it must leave the agents that it started, hence `KillMode`.
fn unit(words: &[String], variables: &[(&str, String)], folder: &str, log: &str) -> String {
    let plain = |text: &str| text.replace('%', "%%");
    let quoted = |text: &str| format!("\"{}\"", plain(text).replace('\\', "\\\\").replace('"', "\\\""));
    let command: Vec<String> = words.iter().map(|word| quoted(&word.replace('$', "$$"))).collect();
    let variables: String = variables
        .iter()
        .map(|(name, value)| format!("Environment={}\n", quoted(&format!("{name}={value}"))))
        .collect();
    format!(
        "[Unit]\nDescription=Aye's hub\n\n[Service]\nExecStart={}\nWorkingDirectory={}\n{variables}KillMode=process\n\
         Restart=on-failure\nRestartSec=5\nStandardOutput=append:{}\n\n[Install]\nWantedBy=default.target\n",
        command.join(" "),
        plain(folder),
        plain(log),
    )
}

fn property_list(words: &[String], variables: &[(&str, String)], folder: &str, log: &str) -> String {
    let string = |text: &str| {
        format!("<string>{}</string>", text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"))
    };
    let words: String = words.iter().map(|word| string(word)).collect();
    let variables: String =
        variables.iter().map(|(name, value)| format!("<key>{name}</key>{}", string(value))).collect();
    let (folder, log) = (string(folder), string(log));
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<plist version=\"1.0\"><dict>\n<key>Label</key><string>{LABEL}</string>\n\
         <key>ProgramArguments</key><array>{words}</array>\n<key>EnvironmentVariables</key><dict>{variables}</dict>\n\
         <key>WorkingDirectory</key>{folder}\n<key>StandardErrorPath</key>{log}\n\
         <key>KeepAlive</key><true/>\n<key>AbandonProcessGroup</key><true/>\n</dict></plist>\n"
    )
}

fn manager(systemd: &[&str], launchd: &[&str], file: &Path) -> Result<(), Failure> {
    let mut command = Command::new(if file.ends_with(UNIT) { "systemctl" } else { "launchctl" });
    match file.ends_with(UNIT) {
        true => command.arg("--user").args(systemd),
        false if launchd.is_empty() => return Ok(()),
        false => command.args(launchd).arg(file),
    };
    let why = match command.output() {
        Ok(output) if output.status.success() => return Ok(()),
        Ok(output) => one_line(&String::from_utf8_lossy(&output.stderr)),
        Err(error) => error.to_string(),
    };
    Err(Failure::new(format!("{} failed: {why}", command.get_program().display()))
        .with_hint("With no service manager, as in a container, run `ay serve` itself."))
}

pub fn install(options: &Options, home: &Home) -> Result<(), Failure> {
    options.checked(home)?;
    if options.password.is_some() || options.open {
        return Err(Failure::usage("a service takes neither --password nor --open")
            .with_hint("Set a password on the page."));
    }
    if options.terms.are_of_one_link() {
        return Err(Failure::usage("a service makes no link, so it takes neither --read-only nor --expires")
            .with_hint("Give them to `ay serve share` once it runs."));
    }
    let (file, text) = (file()?, |path: &Path| path.to_string_lossy().into_owned());
    let earlier = fs::read(&file).ok();
    if earlier.is_none() && server::is_running(home) {
        return Err(Failure::new("a hub runs already").with_hint("End that `ay serve` first."));
    }
    let own =
        names::own_program()?.into_iter().map(|word| text(&word)).chain(["serve".into(), "--service".into()]);
    let words: Vec<String> = own.chain(env::args().skip_while(|word| word != "install").skip(1)).collect();
    let variables: Vec<_> =
        VARIABLES.into_iter().filter_map(|name| Some((name, env::var(name).ok()?))).collect();
    let (folder, log) = (text(&env::current_dir()?), log(home));
    if words
        .iter()
        .chain(variables.iter().map(|it| &it.1))
        .chain([&folder, &text(&log)])
        .any(|it| it.contains(char::is_control))
    {
        return Err(Failure::usage("an option, a variable or a folder holds a control character")
            .with_hint("Remove it."));
    }
    let write = if file.ends_with(UNIT) { unit } else { property_list };
    save_privately(&log, b"")?;
    save_privately(&file, write(&words, &variables, &folder, &text(&log)).as_bytes())?;
    let _ = manager(&["stop", UNIT], &["unload"], &file);
    let started = manager(&["daemon-reload"], &[], &file)
        .and_then(|()| manager(&["enable", "--now", UNIT], &["load", "-w"], &file));
    if started.is_err() {
        earlier.map_or_else(|| fs::remove_file(&file), |bytes| fs::write(&file, bytes))?;
        return started;
    }
    let began = Instant::now();
    while !fs::read_to_string(&log).is_ok_and(|it| it.contains("listens at")) {
        if began.elapsed() > Duration::from_secs(30) {
            return Err(Failure::new(format!(
                "{} is installed, but the hub has not started",
                file.display()
            ))
            .with_hint("`ay serve logs` says why."));
        }
        std::thread::sleep(Duration::from_millis(50));
    }
    ui::note(&format!("installed {}; it runs while you are signed in", file.display()));
    Place::of(home)
        .filter(|_| !options.no_auth)
        .map(|place| super::print_sign_in(&place.address, home))
        .transpose()
        .map(drop)
}

pub fn uninstall() -> Result<(), Failure> {
    let file = file()?;
    if !file.exists() {
        ui::note("no service is installed");
        return Ok(());
    }
    manager(&["disable", "--now", UNIT], &["unload"], &file)?;
    fs::remove_file(&file)?;
    ui::note(&format!("removed {}; the agents carry on", file.display()));
    manager(&["daemon-reload"], &[], &file)
}

pub fn status(as_json: bool, home: &Home) -> Result<i32, Failure> {
    let (is_running, service) = (server::is_running(home), file().ok().filter(|it| it.exists()));
    let url = Place::of(home).filter(|_| is_running).map(|place| place.address.origin());
    if as_json {
        ui::json(&json!({"running": is_running, "url": url, "service": service}));
    } else {
        ui::out(&url.map_or("the hub is not running".into(), |url| format!("the hub is running at {url}")));
        ui::out(
            &service.map_or("no service is installed".into(), |file| {
                format!("its service is {}", file.display())
            }),
        );
    }
    Ok(if is_running { status::DONE } else { status::FAILED })
}

pub fn logs(home: &Home) -> Result<(), Failure> {
    let text = fs::read_to_string(log(home)).map_err(|error| {
        Failure::new(format!("the service has no log: {error}")).with_hint("`ay serve install` sets it up.")
    })?;
    let lines: Vec<&str> = text.lines().collect();
    ui::out(&printable(&lines[lines.len().saturating_sub(LOG_LINES)..].join("\n")));
    Ok(())
}
