//! `ay ch`

mod args;
mod bind;
mod embed;
mod live;
mod reading;

use aye_channel::folder::{Channel, Channels, FolderError};
use aye_channel::invite::Invite;
use aye_channel::keys::{Secret, Signer};
use aye_channel::message::{Draft, Message, Role, check_name, check_text};
use aye_proto::Record;
use aye_session::identity::Caller;
use aye_store::Home;
use serde_json::json;

use super::launch::prompt;
use crate::failure::Failure;
use crate::{sighost, ui};
pub use args::Args;
use args::{Verb, Voice};

/// Who writes, and with which key.
struct Author {
    signer: Signer,
    name: String,
    role: Role,
}

impl Author {
    fn agent(agent: &Record, channel: &Channel) -> Self {
        let name = agent.name.clone().unwrap_or_else(|| format!("{} {}", agent.cli, agent.id));
        let name = name[..name.floor_char_boundary(aye_channel::message::MAX_NAME)].into();
        Self { signer: channel.signer(Some(agent.id.as_str())), name, role: Role::Agent }
    }

    /// An agent never writes with the person's key.
    fn of_this_process(voice: &Voice, channel: &Channel, home: &Home) -> Result<Self, Failure> {
        let mut author = match Caller::of_this_process(home) {
            Caller::Agent { id, .. } if let Some(agent) = home.agent(&id) => Self::agent(&agent, channel),
            Caller::Person => {
                let user = ["USER", "USERNAME", "LOGNAME"].iter().find_map(|name| std::env::var(name).ok());
                let name = channel.name.clone().or(user).filter(|it| check_name(it).is_ok());
                Self {
                    signer: channel.signer(None),
                    name: name.unwrap_or("someone".into()),
                    role: Role::Human,
                }
            }
            _ => return Err(Failure::new("cannot tell whether a person or an agent runs this command")),
        };
        match voice.role {
            Some(Role::Human) if author.role != Role::Human => {
                return Err(
                    Failure::usage("an agent cannot write as a person").with_hint("Leave out --role.")
                );
            }
            role => author.role = role.unwrap_or(author.role),
        }
        author.name = voice.name.clone().unwrap_or(author.name);
        Ok(author)
    }

    fn draft(&self, text: &str) -> Draft {
        Draft { name: self.name.clone(), role: self.role, re: None, text: text.into() }
    }

    fn post(&self, channel: &Channel, drafts: Vec<Draft>) -> Result<Vec<Message>, Failure> {
        let posted = channel.log().post(&self.signer, drafts);
        posted.map_err(|error| {
            Failure::new(format!("cannot write to the channel `{}`: {error}", channel.topic))
        })
    }
}

pub fn run(args: &Args, home: &Home) -> Result<i32, Failure> {
    let (channels, as_json) = (Channels::of(&std::env::current_dir()?), args.json);
    match &args.verb {
        Verb::Mk { topic, sighost, from_topic, name } => {
            let secret =
                from_topic.as_deref().map_or_else(Secret::random, |text| Ok(Secret::of_topic(text)))?;
            let invite = Invite { sighost: sighost.resolve(home)?, secret };
            show_invite(&channels.join(topic, invite, name.name.clone())?, as_json);
            if from_topic.is_some() {
                ui::note("it is public: whoever guesses the text of --topic has the invite");
            }
        }
        Verb::Join { link, topic, sighost, name } => {
            let link = if link == "-" { prompt::read_stdin()? } else { link.clone() };
            let mut invite: Invite = link.parse().map_err(|why| {
                Failure::usage(format!("that is no invite: {why}")).with_hint(
                    "Copy it whole, and put it in quotes. It looks like ay://ch/HOST/ROOM#e1.SECRET.",
                )
            })?;
            invite.sighost = sighost.as_deref().map_or(Ok(invite.sighost), sighost::parse)?;
            let known = || channels.find(&invite.secret.room()).map_or(invite.secret.room(), |it| it.topic);
            let channel = channels.join(&topic.clone().unwrap_or_else(known), invite, name.name.clone())?;
            match as_json {
                true => ui::json(&json!({"topic": channel.topic, "key": channel.signer(None).key()})),
                false => ui::out(&channel.topic),
            }
            ui::note(&format!("joined; `{}` fetches its messages", command("sync", &channel)));
            sighost::mention_loopback(&channel.invite.sighost, "the invite");
        }
        Verb::Invite { topic } => show_invite(&channels.find(topic)?, as_json),
        Verb::Ls => return reading::list(&channels, as_json),
        Verb::Members { topic } => reading::members(&channels.find(topic)?, home, as_json)?,
        Verb::Rm { topic, force } => remove(channels.find(topic)?, *force, home)?,
        Verb::Send { topic, text, voice } => send(&channels.find(topic)?, text, voice, home, as_json)?,
        Verb::Read { topic, lines } => reading::last(&channels.find(topic)?, *lines, false, as_json)?,
        Verb::Head { topic, lines } => reading::first(&channels.find(topic)?, *lines, as_json)?,
        Verb::Tail { topic, lines, follow } => {
            reading::last(&channels.find(topic)?, Some(*lines), *follow, as_json)?
        }
        Verb::Sync { topic, quiet } => live::sync(&channels.find(topic)?, *quiet, home, as_json)?,
        Verb::Pipe { topic, voice } => return live::pipe(&channels.find(topic)?, voice, home, as_json),
        Verb::Bind(bind) => return bind::run(&channels.find(&bind.topic)?, bind, home, as_json),
        Verb::Embed(embed) => embed::run(&channels.find(&embed.topic)?, embed)?,
    }
    Ok(0)
}

/// For a person to copy.
fn command(verb: &str, channel: &Channel) -> String {
    format!("ay ch {verb} {}", shlex::try_quote(&channel.topic).unwrap_or_default())
}

fn show_invite(channel: &Channel, as_json: bool) {
    let invite = channel.invite.to_string();
    match as_json {
        true => {
            ui::json(&json!({"topic": channel.topic, "invite": invite, "key": channel.signer(None).key()}))
        }
        false => ui::out(&invite),
    }
    ui::note("whoever has this invite can read and write the whole channel");
    sighost::mention_loopback(&channel.invite.sighost, "it");
}

fn send(
    channel: &Channel,
    words: &[String],
    voice: &Voice,
    home: &Home,
    as_json: bool,
) -> Result<(), Failure> {
    let text = if words == ["-"] { prompt::read_stdin()? } else { words.join(" ") };
    let text = text.trim_start_matches('\u{feff}').trim_end().replace("\r\n", "\n");
    check_text(&text).map_err(|why| Failure::usage(why).with_hint("Send 1 to 65,536 bytes at a time."))?;
    let author = Author::of_this_process(voice, channel, home)?;
    let posted = author.post(channel, vec![author.draft(&text)])?;
    if as_json {
        reading::show(&posted, true);
    }
    if !channel.is_synced() {
        ui::note(&format!("saved here; it goes out once `{}` runs", command("sync", channel)));
    }
    Ok(())
}

fn remove(channel: Channel, is_forced: bool, home: &Home) -> Result<(), Failure> {
    if Caller::of_this_process(home) != Caller::Person {
        return Err(Failure::new("only a person can remove a channel").with_hint("Ask your user to run it."));
    }
    if channel.is_synced() && !is_forced {
        return Err(Failure::new(format!("a process is delivering `{}`", channel.topic))
            .with_hint("End that sync, pipe or bind first, or add --force."));
    }
    let topic = channel.topic.clone();
    channel.remove()?;
    ui::note(&format!("removed `{topic}` from this project; other members keep their copies"));
    Ok(())
}

impl From<FolderError> for Failure {
    fn from(error: FolderError) -> Self {
        match error {
            FolderError::BadTopic => Self::usage(error).with_hint("Choose another."),
            FolderError::Unknown(_) => {
                Self::usage(error).with_hint("`ay ch ls` lists them. `ay ch mk` and `ay ch join` add one.")
            }
            FolderError::Taken(_) => Self::usage(error)
                .with_hint("`ay ch invite` prints its invite. Choose another topic for a new one."),
            FolderError::Damaged { .. } => Self::new(error).with_hint(
                "Move that file away, and join with the invite again. The messages beside it are kept.",
            ),
            FolderError::Io(_) => Self::new(error),
        }
    }
}
