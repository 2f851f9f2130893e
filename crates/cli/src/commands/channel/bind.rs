//! `ay ch bind`

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, sync_channel};
use std::time::Duration;

use aye_channel::binding::{Binding, Verdict, pieces, prompt};
use aye_channel::folder::Channel;
use aye_channel::message::{Draft, Message, Role, SHORT_KEY};
use aye_proto::wire::{self, ToClient, ToHolder};
use aye_proto::{Record, status};
use aye_session::identity::Caller;
use aye_session::remote::{Remote, RemoteError};
use aye_store::Home;
use tokio::time::{interval, timeout};

use super::args::Bind;
use super::live::Live;
use super::{Author, command, reading};
use crate::failure::Failure;
use crate::{fleet, ui};

const MAX_WAITING: usize = 100;
/// Each gets one answer, and a member can make any number of keys.
const MAX_STRANGERS: usize = 100;
const LAST_WORD: Duration = Duration::from_secs(2);

struct Bound {
    channel: Channel,
    agent: Record,
    author: Author,
    home: Home,
}

impl Bound {
    fn post(&self, role: Role, to: Option<&Message>, text: &str) -> Result<Vec<Message>, Failure> {
        let draft = |piece| Draft { role, re: to.map(|it| it.id().into()), ..self.author.draft(piece) };
        self.author.post(&self.channel, pieces(text).map(draft).collect())
    }

    fn note(&self, to: Option<&Message>, text: &str) -> Result<(), Failure> {
        self.post(Role::Note, to, text).map(drop)
    }

    /// Gives the reply, or why there is none.
    fn ask(&self, message: &Message) -> Result<Result<String, String>, RemoteError> {
        let mut remote = Remote::to(&self.home, &self.agent)?;
        let text = prompt(&self.channel.topic, message);
        remote.ask(&ToHolder::Converse(wire::Message { text, ..Default::default() }))?;
        remote.set_patience(None)?;
        let mut reply = String::new();
        loop {
            match remote.receive()? {
                ToClient::Result(text) => reply = text,
                ToClient::Note(why) => drop(self.note(Some(message), &format!("is held up: {why}"))),
                ToClient::Settled(ending) if ending.status == status::DONE => return Ok(Ok(reply)),
                ToClient::Settled(ending) => {
                    return Ok(Err(ending.reason.unwrap_or("its turn failed".into())));
                }
                _ => return Err(RemoteError::Gone),
            }
        }
    }

    /// One at a time, so that each reply belongs to its message.
    fn answer_all(&self, waiting: Receiver<Message>) -> Result<(), Failure> {
        for message in &waiting {
            let to = Some(&message);
            match self.ask(&message).unwrap_or_else(|error| Err(error.to_string())) {
                Ok(reply) if reply.trim().is_empty() => self.note(to, "ended its turn with no reply")?,
                Ok(reply) => drop(self.post(Role::Agent, to, reply.trim())?),
                Err(why) => self.note(to, &format!("did not answer: {why}"))?,
            }
        }
        Ok(())
    }
}

/// The whole keys that `given` means. A name is no key, since any member can take any name.
fn keys_of(given: &[String], channel: &Channel) -> Result<Vec<String>, Failure> {
    let replica = reading::load(channel)?;
    let known: BTreeSet<&String> = replica.messages().iter().map(|it| &it.signed.author).collect();
    let whole = |given: &String| {
        let start = given.trim().to_lowercase();
        let fitting: Vec<_> = known.iter().filter(|key| key.starts_with(&start)).collect();
        let why = match fitting[..] {
            _ if hex::decode(&start).is_ok_and(|key| key.len() == 32) => return Ok(start),
            _ if start.len() < SHORT_KEY || !start.bytes().all(|it| it.is_ascii_hexdigit()) => {
                format!("is no key, nor its first {SHORT_KEY} digits")
            }
            [only] => return Ok((*only).clone()),
            [] => "begins no key of those who have written here".into(),
            _ => "begins more than one key".into(),
        };
        let hint =
            format!("`{}` lists them, after a sync. A whole key always works.", command("members", channel));
        Err(Failure::usage(format!("`{given}` {why}")).with_hint(hint))
    };
    given.iter().map(whole).chain([Ok(channel.signer(None).key())]).collect()
}

pub fn run(channel: &Channel, args: &Bind, home: &Home, as_json: bool) -> Result<i32, Failure> {
    if Caller::of_this_process(home) != Caller::Person {
        return Err(Failure::new("only a person can bind an agent, and this command runs inside one")
            .with_hint("Ask your user to run it."));
    }
    let (agent, members) = (fleet::find(home, &args.agent)?, keys_of(&args.from, channel)?);
    fleet::with(home, &agent, "bind", |_| Ok(()))?;
    let taken = || Failure::new(format!("{} is bound to `{}` already", agent.label(), channel.topic));
    let _claim = channel
        .claim_binding(agent.id.as_str())?
        .ok_or_else(|| taken().with_hint("End that `ay ch bind` first."))?;
    let author = Author::agent(&agent, channel);
    let bound = Arc::new(Bound { channel: channel.clone(), agent, author, home: home.clone() });
    if args.from.is_empty() && !args.anyone {
        ui::note(
            "only you can prompt it, from this project; --from KEY lets another member, such as your browser",
        );
    }
    aye_hub::block_on(listen(bound, (!args.anyone).then_some(members), args.max_chatter, as_json))?
}

async fn listen(
    bound: Arc<Bound>,
    members: Option<Vec<String>>,
    max_chatter: u32,
    as_json: bool,
) -> Result<i32, Failure> {
    let mut live = Live::start(&bound.channel, &bound.home)?;
    let whom = members.as_ref().map_or("everyone here".into(), |keys| {
        keys.iter().map(|key| &key[..SHORT_KEY]).collect::<Vec<_>>().join(", ")
    });
    let began = bound.post(Role::Note, None, &format!("listens to {whom}"))?.remove(0);
    let mut binding = Binding { own: bound.author.signer.key(), members, began, max_chatter, chatter: 0 };
    let ((queue, waiting), answerer) = (sync_channel(MAX_WAITING), bound.clone());
    let mut answering = tokio::task::spawn_blocking(move || answerer.answer_all(waiting));
    let (mut strangers, mut checks, mut is_swamped) =
        (HashSet::new(), interval(Duration::from_secs(1)), false);
    loop {
        let fresh = tokio::select! {
            fresh = live.step() => fresh?,
            stopped = &mut answering => return stopped.map_err(Failure::new)?.map(|()| status::FAILED),
            _ = checks.tick() => match bound.home.agent(&bound.agent.id).is_some_and(|it| it.is_alive()) {
                true => continue,
                false => break,
            },
        };
        reading::show(&fresh, as_json);
        for message in &fresh {
            let (to, key) = (Some(message), message.signed.short_key());
            match binding.judge(message) {
                Verdict::Prompt => {
                    let was_swamped =
                        std::mem::replace(&mut is_swamped, queue.try_send(message.clone()).is_err());
                    if is_swamped && !was_swamped {
                        bound.note(
                            to,
                            &format!(
                                "has {MAX_WAITING} messages waiting, and skips new ones until there is room"
                            ),
                        )?;
                    }
                }
                Verdict::Hush => bound.note(to, "answers no more agents until a person writes")?,
                Verdict::Stranger if strangers.len() < MAX_STRANGERS && strangers.insert(key.to_owned()) => {
                    bound.note(
                        to,
                        &format!("does not listen to {key}; its owner can bind it with --from {key}"),
                    )?
                }
                Verdict::Stranger | Verdict::Ignore => {}
            }
        }
    }
    drop(queue);
    answering.await.map_err(Failure::new)??;
    bound.note(None, "has ended")?;
    reading::show(&live.member.read_log()?, as_json);
    let deliver =
        async { while live.member.has_peers() && !live.member.is_shared() && live.step().await.is_ok() {} };
    let _ = timeout(LAST_WORD, deliver).await;
    let ending = fleet::outcome_of_ended(&bound.home, &bound.agent);
    ui::note(&format!("{}: {}", bound.agent.label(), ending.reason.as_deref().unwrap_or("it has ended")));
    Ok(ending.status)
}
