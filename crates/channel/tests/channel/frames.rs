use aye_channel::frames::{MAX_FRAME, MAX_MESSAGE, MAX_PIECE, Opener, Sealer};
use aye_channel::invite::Invite;
use aye_channel::keys::Secret;
use aye_channel::signal::Notice;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;

use crate::seeded;

fn ends() -> (Sealer, Opener) {
    let key = || Secret([1; 32]).frame_key(b"agreed", b"a", b"b");
    (Sealer::new(key()), Opener::new(key()))
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn each_message_comes_once_and_in_order_among_damaged_and_replayed_frames(
        sizes in vec(prop_oneof![1..9usize, MAX_PIECE - 1..MAX_PIECE + 2, Just(40_000)], 1..6),
        meddling in vec((any::<Index>(), any::<Index>(), proptest::option::of(any::<Index>())), 0..12),
    ) {
        let (mut sealer, mut opener) = ends();
        let messages: Vec<Vec<u8>> = sizes.iter().zip(1..).map(|(size, byte)| vec![byte; *size]).collect();
        let frames: Vec<Vec<u8>> = messages.iter().flat_map(|it| sealer.seal(it)).collect();
        prop_assert!(frames.iter().all(|it| it.len() <= MAX_FRAME));
        let mut wire = frames.clone();
        for (which, place, damage) in meddling {
            let mut copy = which.get(&frames).clone();
            damage.iter().for_each(|at| *at.get_mut(&mut copy) ^= 1);
            wire.insert(place.index(wire.len()), copy);
        }
        prop_assert_eq!(wire.iter().flat_map(|it| opener.open(it)).collect::<Vec<_>>(), messages);
    }

    #[test]
    fn noise_opens_nothing(noise in vec(0..3u8, 0..60)) {
        prop_assert!(ends().1.open(&noise).is_empty());
        prop_assert!(Notice::decode(&noise).is_none_or(|it| noise.starts_with(&it.encode()[..1])));
    }

    #[test]
    fn an_invite_reads_back_and_no_error_holds_its_secret(
        host in r"(https?://)?([a-z]{1,6}\.[a-z]{2}|localhost|10\.0\.0\.[1-9]|\[::1\])(:(80|443|8787))?",
        secret: [u8; 32], cut: Index,
    ) {
        let invite = Invite { sighost: host.parse().unwrap(), secret: Secret(secret) };
        let mut text = invite.to_string();
        prop_assert_eq!(text.parse(), Ok(invite));
        text.remove(cut.index(text.len()));
        prop_assert!(text.parse::<Invite>().err().is_none_or(|why| !why.contains(&hex::encode(secret)[..8])));
    }
}

#[test]
fn an_oversized_message_is_dropped_and_the_next_one_comes() {
    let (mut sealer, mut opener) = ends();
    let frames = [sealer.seal(&vec![0; MAX_MESSAGE + 1]), sealer.seal(b"next")].concat();
    assert_eq!(frames.iter().flat_map(|it| opener.open(it)).collect::<Vec<_>>(), [b"next"]);
}

#[test]
fn a_frame_opens_only_with_its_secret_its_link_and_its_direction() {
    let frame = ends().0.seal(b"text").remove(0);
    let (own, other) = (Secret([1; 32]), Secret([2; 32]));
    for key in [
        other.frame_key(b"agreed", b"a", b"b"),
        own.frame_key(b"later", b"a", b"b"),
        own.frame_key(b"agreed", b"b", b"a"),
    ] {
        assert!(Opener::new(key).open(&frame).is_empty());
    }
}
