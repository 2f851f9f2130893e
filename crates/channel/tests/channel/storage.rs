use std::fs;

use aye_channel::log::Log;
use aye_channel::message::{Message, Role};

use crate::{draft, history, signer};

fn texts(log: &Log) -> Vec<String> {
    log.follow().read().unwrap().into_iter().map(|it| it.signed.text).collect()
}

#[test]
fn a_log_outlasts_an_editor_a_changed_line_and_a_torn_one() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let log = Log(file.path().into());
    log.post(&signer("a"), ["one", "two", "three"].map(|it| draft(Role::Human, it)).into()).unwrap();
    let saved = fs::read_to_string(&log.0).unwrap().replace('\n', "\r\n\r\n").replace("two", "owt");
    fs::write(&log.0, format!("\u{feff}{saved}{{\"version\":1,\"id")).unwrap();
    log.post(&signer("a"), vec![draft(Role::Human, "four")]).unwrap();
    assert_eq!(texts(&log), ["one", "three", "four"]);
}

#[test]
fn two_processes_store_a_message_once_and_a_post_follows_the_latest_clock() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let (log, all) = (Log(file.path().into()), history([(0, 1 << 50), (1, 5)]));
    let (mut first, mut second) = (log.follow(), log.follow());
    assert_eq!(first.store(&all[..1]).unwrap(), []);
    assert_eq!(second.store(&all).unwrap(), all[..1]);
    let posted: Vec<Message> = log.post(&signer("c"), vec![draft(Role::Human, "late")]).unwrap();
    assert_eq!(posted[0].signed.clock, (1 << 50) + 1);
    assert_eq!(second.read().unwrap(), posted);
    assert_eq!(texts(&log), ["0", "1", "late"]);
}
