//! `ay update`: replaces this program with the one in a release's folder.

use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use aye_proto::digest;
use aye_store::Home;
use semver::Version;
use url::Url;

use crate::failure::Failure;
use crate::spawning::only_a_person;
use crate::ui;

const MAX_PROGRAM: usize = 512 << 20;
const MAX_SUMS: usize = 1 << 20;
const MAX_REDIRECTS: usize = 10;
const SILENCE: Duration = Duration::from_secs(30);
const OWN_VERSION: &str = env!("CARGO_PKG_VERSION");

/// Replace this program with the latest release. Running agents go on
#[derive(clap::Args)]
pub struct Args {
    /// The address of a release's folder [default: where this build was published]
    #[arg(long, value_name = "URL", env = "AYE_RELEASES", hide_env_values = true)]
    from: Option<String>,
    /// Only say whether that release differs from this program
    #[arg(long)]
    check: bool,
    /// Take an older version too
    #[arg(long)]
    force: bool,
}

/// Whoever could change the program on its way could change its checksum too.
fn is_safe(url: &Url) -> bool {
    url.scheme() == "https"
        || url.scheme() == "http" && url.host_str().is_some_and(aye_hub::address::is_loopback)
}

async fn fetch(folder: &Url, name: &str, limit: usize) -> Result<Vec<u8>, Failure> {
    let cannot = |why: String| {
        Failure::new(format!("cannot fetch {name}: {why}"))
            .with_hint("Nothing was changed. Check the address, or try later.")
    };
    let mut url = folder.join(name).map_err(|it| cannot(it.to_string()))?;
    for _ in 0..MAX_REDIRECTS {
        if !is_safe(&url) {
            return Err(cannot("its address is not https".into()));
        }
        let asked = async {
            aye_llm::http_builder(url.as_str()).read_timeout(SILENCE).build()?.get(url.clone()).send().await
        };
        let mut response = asked.await.map_err(|it| cannot(aye_llm::cause(&it)))?;
        let next = response.headers().get("location").and_then(|it| url.join(it.to_str().ok()?).ok());
        match (response.status(), next) {
            (status, Some(next)) if status.is_redirection() => url = next,
            (status, _) if !status.is_success() => return Err(cannot(format!("the server says {status}"))),
            _ => {
                let (bytes, is_whole) = aye_llm::read_up_to(&mut response, limit)
                    .await
                    .map_err(|it| cannot(aye_llm::cause(&it)))?;
                return if is_whole {
                    Ok(bytes)
                } else {
                    Err(cannot(format!("it is over {} MiB", limit >> 20)))
                };
            }
        }
    }
    Err(cannot("it redirects too often".into()))
}

fn sum_of(name: &str, sums: &[u8]) -> Option<String> {
    let sums = String::from_utf8_lossy(sums);
    let mut lines = sums
        .trim_start_matches('\u{feff}')
        .lines()
        .filter_map(|it| it.trim().split_once(char::is_whitespace));
    lines.find(|(_, file)| file.trim_start_matches([' ', '*']) == name).map(|(sum, _)| sum.to_lowercase())
}

/// The new one must run here before it takes the old one's place.
fn swap(program: &Path, bytes: &[u8], takes_older: bool) -> Result<Version, Failure> {
    let stage = || {
        let mut new = tempfile::Builder::new()
            .prefix(".ay-")
            .suffix(EXE_SUFFIX)
            .tempfile_in(program.parent().unwrap_or(program))?;
        new.write_all(bytes)?;
        aye_sys::files::inherit_access(new.as_file(), &program.metadata()?)?;
        new.as_file().sync_all().map(|()| new.into_temp_path())
    };
    let cannot = |error| {
        Failure::new(format!("cannot replace {}: {error}", program.display()))
            .with_hint("Run it as the user who owns that folder.")
    };
    let new = stage().map_err(cannot)?;
    let said = Command::new(&new).arg("--version").output().ok().filter(|it| it.status.success());
    let version = said
        .and_then(|it| Version::parse(String::from_utf8(it.stdout).ok()?.strip_prefix("ay ")?.trim()).ok());
    let version = version.ok_or_else(|| {
        Failure::new("the new program does not run on this machine").with_hint("Nothing was changed.")
    })?;
    if !takes_older && Version::parse(OWN_VERSION).is_ok_and(|own| version < own) {
        return Err(Failure::new(format!(
            "that release is {version}, which is older than this {OWN_VERSION}"
        ))
        .with_hint("--force takes it all the same."));
    }
    aye_sys::files::replace_program(&new, program).map_err(cannot)?;
    Ok(version)
}

pub fn run(args: &Args, home: &Home) -> Result<i32, Failure> {
    let program = aye_sys::own_program()?;
    if program.iter().any(|part| part == "node_modules") {
        return Err(Failure::usage("npm installed this program").with_hint("Update its package with npm."));
    }
    let folder =
        args.from.as_deref().or(option_env!("AYE_RELEASES")).filter(|it| !it.is_empty()).ok_or_else(
            || {
                Failure::usage("this build knows of no releases")
                    .with_hint("Run `cargo install` again, or name a release's folder with --from.")
            },
        )?;
    let folder = Url::parse(&format!("{}/", folder.trim().trim_end_matches('/'))).map_err(|error| {
        Failure::usage(format!("the release's address is wrong: {error}"))
            .with_hint("It begins with https://.")
    })?;
    let name = format!("ay-{OS}-{}{EXE_SUFFIX}", ARCH.replace("x86_64", "x64").replace("aarch64", "arm64"));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let wanted =
        sum_of(&name, &runtime.block_on(fetch(&folder, "SHA256SUMS", MAX_SUMS))?).ok_or_else(|| {
            Failure::new(format!("that release has no {name}")).with_hint("Build it with `cargo install`.")
        })?;
    match digest(fs::read(&program)?) == wanted {
        true => ui::out(&format!("ay {OWN_VERSION} is that release already.")),
        false if args.check => {
            ui::out("That release differs from this program. `ay update` takes it, unless it is older.")
        }
        false => {
            only_a_person("update Aye", home)?;
            let bytes = runtime.block_on(fetch(&folder, &name, MAX_PROGRAM))?;
            if digest(&bytes) != wanted {
                return Err(Failure::new(format!("{name} does not match its checksum"))
                    .with_hint("Nothing was changed. Try again later."));
            }
            ui::out(&format!("Updated from {OWN_VERSION} to {}.", swap(&program, &bytes, args.force)?));
            ui::note("running agents and hubs go on with the old version until they are started anew");
        }
    }
    Ok(0)
}
