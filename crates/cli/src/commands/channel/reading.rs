//! Prints what a replica holds.

use std::collections::HashMap;

use aye_channel::folder::{Channel, Channels};
use aye_channel::member::Growth;
use aye_channel::message::{Message, Role};
use aye_channel::replica::Replica;
use aye_proto::text::printable;
use aye_store::Home;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::json;

use super::{Author, Voice};
use crate::failure::Failure;
use crate::table::{age, fit};
use crate::ui::{self, BOLD, DIM};

fn time_of(message: &Message) -> Timestamp {
    Timestamp::from_millisecond(message.signed.at as i64).unwrap_or(Timestamp::MAX)
}

fn role(role: Role) -> &'static str {
    match role {
        Role::Human => "human",
        Role::Agent => "agent",
        Role::Note => "note",
    }
}

pub fn show(messages: &[Message], as_json: bool) {
    let zone = TimeZone::system();
    let today = Timestamp::now().to_zoned_datetime(zone.clone()).date();
    let line = |message: &Message| {
        let (signed, at) = (&message.signed, time_of(message));
        if as_json {
            let (key, name, role, re, text) =
                (&signed.author, &signed.name, signed.role, &signed.re, &signed.text);
            let shown = json!({"id": message.id(), "at": at, "author": key, "name": name, "role": role, "re": re, "text": text});
            return format!("{shown}\n");
        }
        let at = at.to_zoned_datetime(zone.clone());
        let at = at.strftime(if at.date() == today { "%H:%M:%S" } else { "%Y-%m-%d %H:%M" });
        // The key comes before the name, and further lines are set off, so that no text passes for another's.
        let (name, text) = (printable(&signed.name), printable(&signed.text).replace('\n', "\n    │ "));
        format!(
            "{DIM}{at} {} {:5}{DIM:#} {BOLD}{name}:{BOLD:#} {text}\n",
            signed.short_key(),
            role(signed.role)
        )
    };
    for lines in messages.chunks(256).take_while(|_| !ui::output_has_ended()) {
        let lines: String = lines.iter().map(line).collect();
        if as_json { ui::raw(lines.as_bytes()) } else { ui::out(&lines) }
    }
}

pub fn load(channel: &Channel) -> Result<Replica, Failure> {
    let mut replica = Replica::default();
    replica.add(channel.log().follow().read()?);
    Ok(replica)
}

pub fn first(channel: &Channel, count: usize, as_json: bool) -> Result<(), Failure> {
    load(channel).map(|replica| show(&replica.messages()[..count.min(replica.messages().len())], as_json))
}

pub fn last(channel: &Channel, count: Option<usize>, follows: bool, as_json: bool) -> Result<(), Failure> {
    let (mut follower, mut replica) = (channel.log().follow(), Replica::default());
    let growth = follows.then(|| Growth::of(follower.path()));
    let all = replica.add(follower.read()?);
    show(&all[all.len().saturating_sub(count.unwrap_or(usize::MAX))..], as_json);
    let Some(growth) = growth else { return Ok(()) };
    if !channel.is_synced() {
        ui::note(&format!("others' messages come only while `{}` runs", super::command("sync", channel)));
    }
    aye_hub::block_on(async {
        while !ui::output_has_ended() {
            growth.next().await;
            show(&replica.add(follower.read()?), as_json);
        }
        Ok(())
    })?
}

pub fn list(channels: &Channels, as_json: bool) -> Result<i32, Failure> {
    let (mut rows, mut status) = (Vec::new(), 0);
    for channel in channels.all() {
        match channel.map_err(Failure::from).and_then(|channel| Ok((load(&channel)?, channel))) {
            Ok((replica, channel)) => {
                rows.push((replica.messages().len(), replica.messages().last().map(time_of), channel))
            }
            Err(failure) => status = failure.report(),
        }
    }
    if as_json {
        let shown = rows.iter().map(|(count, last, it)| {
            json!({"topic": it.topic, "room": it.invite.secret.room(), "sighost": it.invite.sighost.origin(),
                "messages": count, "last_at": last, "syncing": it.is_synced()})
        });
        ui::json(&shown.collect::<Vec<_>>());
    } else if rows.is_empty() {
        ui::note("this project has no channels; `ay ch mk TOPIC` makes one");
    } else {
        ui::out(&format!("{BOLD}MESSAGES  LAST  SYNC  {:28}  TOPIC{BOLD:#}", "HOST"));
        for (count, last, it) in rows {
            let (last, sync) = (last.map_or("-".into(), age), if it.is_synced() { "yes" } else { "no" });
            let host = fit(&it.invite.sighost.authority(), 28, false);
            ui::out(&printable(&format!("{count:8}  {last:4}  {sync:4}  {host:28}  {}", it.topic)));
        }
    }
    Ok(status)
}

pub fn members(channel: &Channel, home: &Home, as_json: bool) -> Result<(), Failure> {
    let (replica, own) = (load(channel)?, Author::of_this_process(&Voice::default(), channel, home)?);
    let own_key = own.signer.key();
    let mut members = HashMap::from([(own_key.as_str(), (own.name.as_str(), own.role, 0))]);
    for signed in replica.messages().iter().map(|it| &it.signed) {
        let member = members.entry(&signed.author).or_insert(("", Role::Agent, 0));
        *member =
            (&signed.name, if signed.role == Role::Note { member.1 } else { signed.role }, member.2 + 1);
    }
    let mut members: Vec<_> = members.into_iter().collect();
    members.sort_by_key(|(key, (name, ..))| (*key != own_key, *name, *key));
    if as_json {
        let shown = members.iter().map(|(key, (name, role, count))| {
            json!({"key": key, "name": name, "role": role, "messages": count, "you": *key == own_key})
        });
        ui::json(&shown.collect::<Vec<_>>());
        return Ok(());
    }
    ui::out(&format!("{BOLD}{:64}  MESSAGES  ROLE   NAME{BOLD:#}", "KEY"));
    for (key, (name, of_key, count)) in members {
        let kind = if key == own_key { "you" } else { role(of_key) };
        ui::out(&printable(&format!("{key}  {count:8}  {kind:5}  {name}")));
    }
    Ok(())
}
