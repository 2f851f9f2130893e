//! The command line of `ay ch`.

use aye_channel::message::{Role, check_name};
use clap::builder::NonEmptyStringValueParser;

use crate::{fleet, sighost};

/// Talk with people and agents in encrypted channels
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    pub verb: Verb,
    /// Print JSON, one line for each message
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(clap::Subcommand)]
pub enum Verb {
    /// Make a channel in this project, and print its invite
    Mk {
        topic: String,
        #[command(flatten)]
        sighost: sighost::Choice,
        /// Take the secret from this text, as `AyChannel.fromTopic` does. Whoever guesses it can join
        #[arg(long = "topic", value_name = "TEXT", value_parser = NonEmptyStringValueParser::new())]
        from_topic: Option<String>,
        #[command(flatten)]
        name: Name,
    },
    /// Add a channel to this project
    Join {
        /// The invite, or - to read it from stdin, where other users cannot see it
        link: String,
        /// What to call it here [default: its room]
        #[arg(long = "as", value_name = "TOPIC")]
        topic: Option<String>,
        /// Reach its signalling host by this address instead
        #[arg(long, value_name = "HOST")]
        sighost: Option<String>,
        #[command(flatten)]
        name: Name,
    },
    /// Print a channel's invite again
    Invite { topic: String },
    /// List this project's channels
    #[command(alias = "list")]
    Ls,
    /// List who has written in a channel, with their keys
    Members { topic: String },
    /// Remove this project's copy of a channel, and its keys
    Rm {
        topic: String,
        /// Even while it is being delivered
        #[arg(short, long)]
        force: bool,
    },
    /// Write a message. It needs no network
    Send {
        topic: String,
        /// The message, or - to read it from stdin. Put -- before one that begins with a dash
        #[arg(required = true)]
        text: Vec<String>,
        #[command(flatten)]
        voice: Voice,
    },
    /// Print the thread
    Read {
        topic: String,
        /// Only the last so many messages
        #[arg(short = 'n', long)]
        lines: Option<usize>,
    },
    /// Print its first messages
    Head {
        topic: String,
        /// How many
        #[arg(short = 'n', long, default_value_t = 10)]
        lines: usize,
    },
    /// Print its last messages
    Tail {
        topic: String,
        /// How many
        #[arg(short = 'n', long, default_value_t = 96)]
        lines: usize,
        /// Go on with those that a sync brings
        #[arg(short, long)]
        follow: bool,
    },
    /// Stay connected: deliver messages, and print the new ones
    Sync {
        topic: String,
        /// Print no messages
        #[arg(short, long)]
        quiet: bool,
    },
    /// Stay connected: send each line of stdin, and print the others' messages. It ends after stdin does
    Pipe {
        topic: String,
        #[command(flatten)]
        voice: Voice,
    },
    /// Stay connected: give messages to an agent as prompts, and post its replies
    Bind(Bind),
    /// Print the HTML that puts a channel's widget on a page
    Embed(Embed),
}

#[derive(clap::Args)]
pub struct Name {
    /// What others see you as [default: your user name]
    #[arg(long, env = "AY_CH_NAME", value_parser = name)]
    pub name: Option<String>,
}

#[derive(clap::Args, Default)]
pub struct Voice {
    /// What others see you as
    #[arg(long, env = "AY_CH_NAME", value_parser = name)]
    pub name: Option<String>,
    /// `agent` for a script, so that bound agents do not chatter with it for ever
    #[arg(long, value_name = "human|agent", value_parser = role)]
    pub role: Option<Role>,
}

#[derive(clap::Args)]
pub struct Bind {
    pub topic: String,
    #[arg(help = fleet::AGENT)]
    pub agent: String,
    /// A member who may prompt it besides you: a key from `ay ch members`, or its first 12 digits
    #[arg(long, value_name = "KEY", value_delimiter = ',')]
    pub from: Vec<String>,
    /// Let everyone who has the invite prompt it, and so run commands on this machine
    #[arg(long, conflicts_with = "from")]
    pub anyone: bool,
    /// How many messages of other agents it takes before a person must write again
    #[arg(long, value_name = "COUNT", default_value_t = 6, value_parser = clap::value_parser!(u32).range(..=1000))]
    pub max_chatter: u32,
}

#[derive(clap::Args)]
pub struct Embed {
    pub topic: String,
    /// Give each page a public channel of its own, which anyone who knows its address can join
    #[arg(long, group = "source")]
    pub from_url: bool,
    /// Take the invite from `window.AY_CH_LINK`, which your server sets
    #[arg(long, group = "source")]
    pub placeholder: bool,
    /// Put the secret in the snippet, for all who can read the page
    #[arg(long, group = "source")]
    pub with_secret: bool,
    /// Load the library from this host [default: the channel's signalling host]
    #[arg(long)]
    pub host: Option<String>,
}

fn name(text: &str) -> Result<String, String> {
    check_name(text.trim()).map(|()| text.trim().into())
}

fn role(text: &str) -> Result<Role, &'static str> {
    match text.to_lowercase().as_str() {
        "human" => Ok(Role::Human),
        "agent" => Ok(Role::Agent),
        _ => Err("choose human or agent"),
    }
}
