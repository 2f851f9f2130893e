//! `ay hook`: what an agent CLI runs when one of Aye's hooks fires.

use std::io::{self, Read};
use std::path::PathBuf;
use std::process::Command;

use aye_proto::wire::MAX_PAYLOAD;
use aye_session::hooks;

/// Pass a hook's news to the agent's holder
#[derive(clap::Args)]
pub struct Args {
    socket: PathBuf,
    /// The person's own command, as a JSON array, to run with the same news
    #[arg(long)]
    then: Option<String>,
    /// The news, for a CLI that does not write it to stdin
    told: Option<String>,
}

/// It prints nothing and does not fail, since a CLI shows a hook's output and may act on its status.
pub fn run(args: &Args) -> i32 {
    let mut told = args.told.clone().unwrap_or_default().into_bytes();
    if args.told.is_none() {
        let _ = io::stdin().take(MAX_PAYLOAD as u64).read_to_end(&mut told);
    }
    let _ = hooks::forward(&args.socket, &told);
    let theirs: Vec<String> =
        args.then.as_deref().and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
    let Some((program, words)) = theirs.split_first() else { return 0 };
    aye_sys::process::replace_with(Command::new(program).args(words).args(&args.told)).unwrap_or(0)
}
