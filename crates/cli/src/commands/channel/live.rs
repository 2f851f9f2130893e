//! `ay ch sync` and `ay ch pipe`, and the connection that `bind` holds too.

use std::io::{self, BufRead, Read};
use std::time::Duration;

use aye_channel::folder::Channel;
use aye_channel::member::{Member, News};
use aye_channel::mesh::{Options, Part};
use aye_channel::message::{MAX_TEXT, Message, check_text};
use aye_hub::address::is_loopback;
use aye_hub::server::Sharing;
use aye_proto::status;
use aye_proto::text::printable;
use aye_store::Home;
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout_at};

use super::{Author, Voice, command, reading};
use crate::failure::Failure;
use crate::{sighost, ui};

/// After its input has ended, a pipe waits this long for a peer to come, and this long for one to catch up.
const FOR_A_PEER: Duration = Duration::from_secs(3);
const FOR_DELIVERY: Duration = Duration::from_secs(60);

pub struct Live<'a> {
    pub member: Member,
    channel: &'a Channel,
}

impl<'a> Live<'a> {
    pub fn start(channel: &'a Channel, home: &Home) -> Result<Self, Failure> {
        let Sharing { is_direct, servers } = sighost::paths(home)?;
        let options =
            Options { secret: channel.invite.secret.clone(), part: Part::Member, is_direct, servers };
        Ok(Self {
            member: Member::new(channel, aye_hub::signalling::join(&channel.invite.sighost, options))?,
            channel,
        })
    }

    /// Waits for one thing to happen. It tells of the connection itself, and gives the new messages.
    pub async fn step(&mut self) -> Result<Vec<Message>, Failure> {
        let (topic, host, mut messages) = (&self.channel.topic, &self.channel.invite.sighost, Vec::new());
        let failed = |error| Failure::new(format!("cannot keep the messages of `{topic}`: {error}"));
        for news in self.member.step().await.map_err(failed)? {
            match news {
                News::Messages(fresh) => messages.extend(fresh),
                News::Online => ui::note(&format!("connected to {}", host.origin())),
                News::Offline(why) => {
                    ui::note(&format!("cannot reach the signalling host {}: {why}", host.origin()));
                    let cure =
                        if is_loopback(&host.host) { "`ay serve` is that host" } else { "Aye keeps trying" };
                    ui::hint(&format!("What is sent stays here and goes out later. {cure}."));
                }
                News::Peers { linked, direct } => {
                    ui::note(&format!("peers: {direct} direct, {} relayed", linked - direct))
                }
                News::Full => ui::note(&format!(
                    "`{topic}` is full, at a million messages or 1 GiB; make a new channel"
                )),
            }
        }
        Ok(messages)
    }
}

pub fn sync(channel: &Channel, is_quiet: bool, home: &Home, as_json: bool) -> Result<(), Failure> {
    aye_hub::block_on(async {
        let mut live = Live::start(channel, home)?;
        while !ui::output_has_ended() {
            let fresh = live.step().await?;
            if !is_quiet && !fresh.is_empty() {
                reading::show(&fresh, as_json);
            }
        }
        Ok(())
    })?
}

fn read_lines(lines: &mpsc::Sender<Result<String, String>>) -> io::Result<()> {
    let (mut stdin, mut line) = (io::stdin().lock(), Vec::new());
    let limit = MAX_TEXT as u64 + 2;
    for number in 1.. {
        line.clear();
        let size = (&mut stdin).take(limit).read_until(b'\n', &mut line)? as u64;
        let text = match str::from_utf8(&line).map(|it| it.trim_start_matches('\u{feff}').trim_end()) {
            _ if size == 0 => break,
            _ if size == limit && !line.ends_with(b"\n") => {
                stdin.skip_until(b'\n')?;
                Err(format!("it is over the limit of {MAX_TEXT} bytes"))
            }
            Ok("") => continue,
            Ok(text) => check_text(text).map(|()| text.to_owned()),
            Err(_) => Err("it is not UTF-8".into()),
        };
        if lines.blocking_send(text.map_err(|why| format!("line {number} was not sent: {why}"))).is_err() {
            break;
        }
    }
    Ok(())
}

pub fn pipe(channel: &Channel, voice: &Voice, home: &Home, as_json: bool) -> Result<i32, Failure> {
    let author = Author::of_this_process(voice, channel, home)?;
    let (key, (sender, mut lines)) = (author.signer.key(), mpsc::channel(1024));
    std::thread::spawn(move || {
        read_lines(&sender)
            .or_else(|error| sender.blocking_send(Err(format!("cannot read stdin: {error}"))))
            .is_ok()
    });
    let show = |mut fresh: Vec<Message>| {
        fresh.retain(|message| message.signed.author != key);
        match as_json {
            true => reading::show(&fresh, true),
            false => fresh.iter().for_each(|message| ui::out(&printable(&message.signed.text))),
        }
    };
    aye_hub::block_on(async {
        let (mut live, mut batch, mut status) = (Live::start(channel, home)?, Vec::new(), status::DONE);
        loop {
            tokio::select! {
                fresh = live.step() => show(fresh?),
                count = lines.recv_many(&mut batch, 1024) => {
                    if count == 0 {
                        break;
                    }
                    let texts = batch.drain(..).flat_map(|line| line.map_err(|why| status = Failure::usage(why).report()));
                    author.post(channel, texts.map(|text| author.draft(&text)).collect())?;
                }
            }
        }
        show(live.member.read_log()?);
        let ended = Instant::now();
        while !live.member.is_shared() {
            let patience = if live.member.has_peers() { FOR_DELIVERY } else { FOR_A_PEER };
            let Ok(fresh) = timeout_at(ended + patience, live.step()).await else {
                ui::note(&format!(
                    "no peer has all of it yet; it is saved, and `{}` delivers it",
                    command("sync", channel)
                ));
                break;
            };
            show(fresh?);
        }
        Ok(status)
    })?
}
