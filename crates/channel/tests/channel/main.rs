mod binding;
mod frames;
mod replicas;
mod storage;
mod vectors;

use aye_channel::keys::{Secret, Signer};
use aye_channel::message::{Draft, Message, Role};
use proptest::test_runner::{Config, RngSeed};

const ROOM: &str = "c000000000000";

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn signer(who: &str) -> Signer {
    Signer::new(&Secret([7; 32]), who, ROOM.into())
}

fn draft(role: Role, text: &str) -> Draft {
    Draft { name: "member".into(), role, re: None, text: text.into() }
}

/// One message for each author and time, each vouching for its author's last. Nobody has seen another's.
fn history(writes: impl IntoIterator<Item = (usize, u64)>) -> Vec<Message> {
    let (signers, mut last) = (["a", "b", "c"].map(signer), [None, None, None]);
    let write = |(number, (author, time)): (usize, (usize, u64))| {
        let draft = draft(Role::Human, &number.to_string());
        let message = Message::sign(draft, &signers[author], last[author].take(), 0, time);
        last[author] = Some(message.id().to_owned());
        message
    };
    writes.into_iter().enumerate().map(write).collect()
}
