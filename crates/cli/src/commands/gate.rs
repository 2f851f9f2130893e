//! `ay gate`: what an agent CLI runs before each tool and each prompt.

use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use aye_proto::wire::MAX_PAYLOAD;
use aye_session::hooks;
use aye_session::remote::RemoteError;

/// With this status and a reason on stderr, a CLI leaves the tool unrun and tells its model why.
const BLOCKED: i32 = 2;

/// Ask the agent's holder whether an act may go ahead
#[derive(clap::Args)]
pub struct Args {
    socket: PathBuf,
    /// Also print this on a refusal, with the reason as a JSON string in place of `{reason}`
    #[arg(long)]
    refusal: Option<String>,
    /// Refuse if there is no answer in this many seconds
    #[arg(long)]
    patience: Option<u64>,
}

pub fn run(args: &Args) -> i32 {
    let (start, patience) = (Instant::now(), args.patience.map(Duration::from_secs));
    let mut told = Vec::new();
    let read = io::stdin().take(MAX_PAYLOAD as u64).read_to_end(&mut told).map_err(RemoteError::from);
    let why = match read.and_then(|_| hooks::ask(&args.socket, &told, patience)) {
        Ok(()) => return 0,
        Err(RemoteError::Refused(why)) => why,
        Err(_) if told.len() == MAX_PAYLOAD => {
            "This is over the 16 MiB that Aye's guard can judge. Do it in parts.".into()
        }
        // A socket's timeout can come a moment early.
        Err(_) if patience.is_some_and(|it| start.elapsed() > it / 2) => {
            "Aye's guard held this for your user, who did not answer in time. Do not try it another way. Go on with the rest of the task.".into()
        }
        Err(error) => format!(
            "Aye's guard could not be asked ({error}), so nothing can run. Stop here, and tell your user."
        ),
    };
    if let Some(template) = &args.refusal {
        let _ =
            writeln!(io::stdout(), "{}", template.replace("{reason}", &serde_json::json!(why).to_string()));
    }
    let _ = writeln!(io::stderr(), "{why}");
    BLOCKED
}
