use std::collections::VecDeque;
use std::time::{Duration, Instant};

use aye_channel::message::{Message, Role, Signed};
use aye_channel::replica::{Replica, print};
use aye_channel::sync::{PeerId, Say, Sync};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::{ROOM, draft, history, seeded, signer};

fn signed<'a>(messages: impl IntoIterator<Item = &'a Message>) -> Vec<Signed> {
    messages.into_iter().map(|it| it.signed.clone()).collect()
}

fn merged(a: &Replica, b: &Replica) -> Replica {
    let mut both = a.clone();
    both.merge(signed(b.messages()), ROOM);
    both
}

fn holding<'a>(messages: impl IntoIterator<Item = &'a Message>) -> Replica {
    let mut replica = Replica::default();
    replica.add(messages.into_iter().cloned().collect());
    replica
}

/// Three replicas. Each message is in those that the bits of its mask name. Few times make many ties.
fn replicas(most: usize) -> impl Strategy<Value = [Replica; 3]> {
    vec((0..3usize, 0..40u64, 1..8u8), 0..most).prop_map(|writes| {
        let all = history(writes.iter().map(|(author, time, _)| (*author, *time)));
        [1, 2, 4].map(|bit| holding(all.iter().zip(&writes).filter(|(_, it)| it.2 & bit != 0).map(|it| it.0)))
    })
}

/// Lets all talk until none has more to say. Gives how many messages and bytes went.
fn reconcile(replicas: &mut [Replica]) -> (usize, usize) {
    let (count, now) = (replicas.len(), Instant::now());
    let mut syncs: Vec<Sync> = (0..count).map(|_| Sync::default()).collect();
    let mut wire = VecDeque::new();
    for (from, replica) in replicas.iter().enumerate() {
        let others = (0..count).filter(|to| *to != from);
        wire.extend(others.map(|to| (from, to, Say::Have { print: print(replica.messages()) })));
    }
    let (mut messages, mut bytes) = (0, 0);
    while let Some((from, to, say)) = wire.pop_front() {
        bytes += serde_json::to_vec(&say).unwrap().len();
        messages += if let Say::Found { messages, .. } = &say { messages.len() } else { 0 };
        let outcome = syncs[to].hear(from as PeerId, say, &mut replicas[to], ROOM, now);
        wire.extend(outcome.answer.map(|answer| (to, from, answer)));
        wire.extend(syncs[to].ask(&replicas[to], now).map(|(peer, question)| (to, peer as usize, question)));
    }
    (messages, bytes)
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn merging_is_commutative_associative_and_idempotent([a, b, c] in replicas(24)) {
        prop_assert_eq!(merged(&a, &b), merged(&b, &a));
        prop_assert_eq!(merged(&merged(&a, &b), &c), merged(&a, &merged(&b, &c)));
        prop_assert_eq!(&merged(&a, &a), &a);
        prop_assert!(merged(&a, &b).messages().is_sorted_by_key(|it| &it.place));
    }

    #[test]
    fn peers_converge_and_only_what_is_missing_is_sent(mut all in replicas(300)) {
        let union = holding(all.iter().flat_map(Replica::messages));
        let missing: usize = all.iter().map(|it| union.messages().len() - it.messages().len()).sum();
        prop_assert_eq!(reconcile(&mut all).0, missing);
        prop_assert!(all.iter().all(|replica| *replica == union));
    }

    #[test]
    fn a_gap_in_the_middle_is_filled(start in 1..150usize, length in 1..40usize) {
        let all = history((0..200).map(|time| (0, time)));
        let mut pair = [holding(&all), holding(all[..start].iter().chain(&all[start + length..]))];
        prop_assert_eq!(reconcile(&mut pair).0, length);
        prop_assert_eq!(&pair[0], &pair[1]);
    }

    #[test]
    fn an_answer_follows_its_question_whatever_the_clocks_say(asked in 0..1u64 << 52, answered in 0..1u64 << 52) {
        let question = Message::sign(draft(Role::Human, "?"), &signer("a"), None, 0, asked);
        let answer = Message::sign(draft(Role::Human, "!"), &signer("b"), None, question.signed.clock, answered);
        prop_assert!(question.place < answer.place);
    }

    #[test]
    fn no_changed_message_gets_in(index in 0..6usize, change in 0..5) {
        let all = history((0..6).map(|time| (time as usize % 2, time)));
        let mut batch = signed(&all);
        match (change, &mut batch[index]) {
            (0, it) => it.text.push('!'),
            (1, it) => it.author = signer("c").key(),
            (2, it) => it.clock += 1,
            (3, it) => it.name = "owner".into(),
            (_, it) => it.sig = all[(index + 2) % 6].signed.sig.clone(),
        }
        let mut expected = all.clone();
        expected.remove(index);
        prop_assert_eq!(Replica::default().merge(batch, ROOM), expected);
    }
}

#[test]
fn a_member_can_vouch_for_no_other_and_no_message_fits_another_room() {
    let mut forged = Message::sign(draft(Role::Human, "pay"), &signer("b"), None, 0, 1).signed;
    forged.author = signer("a").key();
    let voucher =
        Message::sign(draft(Role::Human, "x"), &signer("b"), Some(Message::of(forged.clone()).place.2), 0, 2);
    let mut replica = Replica::default();
    assert_eq!(
        replica.merge(vec![forged.clone(), voucher.signed.clone()], ROOM),
        std::slice::from_ref(&voucher)
    );
    assert_eq!(replica.merge(vec![forged], ROOM), []);
    assert_eq!(Replica::default().merge(vec![voucher.signed], "c111111111111"), []);
}

#[test]
fn a_long_history_goes_in_batches_and_ten_more_cost_little() {
    let all = history((0..5010).map(|time| (time as usize % 3, time)));
    let mut pair = [holding(&all[..5000]), Replica::default()];
    assert_eq!(reconcile(&mut pair).0, 5000);
    pair[0].add(all[5000..].to_vec());
    let (messages, bytes) = reconcile(&mut pair);
    assert!(messages == 10 && bytes < 10_000, "{messages} messages in {bytes} bytes");
}

#[test]
fn a_peer_that_does_not_answer_loses_its_turn() {
    let (mut sync, mut replica, now) = (Sync::default(), Replica::default(), Instant::now());
    for peer in [1, 2] {
        sync.hear(peer, Say::Have { print: "other".into() }, &mut replica, ROOM, now);
    }
    let asked =
        [0, 1, 4, 60].map(|second| sync.ask(&replica, now + Duration::from_secs(second)).map(|it| it.0));
    assert_eq!((asked, sync.deadline()), ([Some(1), None, Some(2), None], None));
}
