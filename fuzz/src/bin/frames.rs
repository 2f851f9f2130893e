//! The frames between a holder and its clients, and the sealed ones of a channel's link.

#![no_main]

// The channel's crate would bring WebRTC along.
#[allow(dead_code)]
#[path = "../../../crates/channel/src/frames.rs"]
mod sealed;

use std::fmt::Debug;

use aye_fuzz::{Dice, prepare, reads};
use aye_proto::wire::{self, Decoder, Frame, ToClient, ToHolder};
use ring::aead::{AES_256_GCM, LessSafeKey, UnboundKey};
use serde::Serialize;
use serde::de::DeserializeOwned;

const MESSAGES: &str = r#"{"launch":{"client":{"terminal":{"size":{"columns":80,"rows":24},"device":3}},"launch":{"id":"abcd1234","cli":"claude","command":["claude"],"args":[],"hooks":true,"policy":{"bg_wait":TIME,"max_wait":TIME,"detached_idle":TIME,"dangerous_wait":TIME,"guard":true,"guard_wait":TIME,"snapshots":true,"restart":true,"trust":false},"sandbox":{"allow_write":["/a"]},"variables":[["A","b"]],"notify":{"terminal":true,"desktop":false}}}}
{"hook":{"tool_name":"Bash","tool_input":{"command":"ls"}}}
{"attach":{"size":null,"read_only":true}}
{"send":{"message":{"text":"hi","steers":true,"forces":false},"wait":true}}
{"notify":{"task":1,"news":"freed"}}
{"wait":{"bg_wait":TIME}}
{"answer":{"option":"1"}}
{"set":[["delay","1s"]]}
{"ended":{"status":1,"reason":"why"}}
{"queued":{"position":1,"unsaved":null}}
{"view":{"logged":1,"unlogged":"","is_still":true,"screen":"","options":["a"],"held":{"act":"a","reason":"b"},"signs":[],"settings":[]}}"#;

fn seeds() -> Vec<Vec<u8>> {
    let messages = MESSAGES.replace("TIME", r#"{"secs":1,"nanos":0}"#);
    let stream = [wire::bytes(b"ls\r"), wire::message(&ToHolder::Quit), wire::message(&ToClient::HungUp)];
    messages.lines().map(Vec::from).chain([stream.concat()]).collect()
}

/// Each frame as it would be sent on, up to the first error.
fn decode<'a, M: Serialize + DeserializeOwned>(
    reads: impl IntoIterator<Item = &'a [u8]>,
) -> (Vec<Vec<u8>>, Option<String>) {
    let (mut decoder, mut frames) = (Decoder::default(), Vec::new());
    for read in reads {
        decoder.push(read);
        loop {
            match decoder.pop::<M>() {
                Ok(Some(Frame::Bytes(bytes))) => frames.push(wire::bytes(bytes)),
                Ok(Some(Frame::Message(message))) => frames.push(wire::message(&message)),
                Ok(None) => break,
                Err(error) => return (frames, Some(error.to_string())),
            }
        }
    }
    (frames, None)
}

fn check_holder<M: Serialize + DeserializeOwned + PartialEq + Debug>(input: &[u8]) {
    assert_eq!(decode::<M>(reads(input)), decode::<M>([input]));
    let messages = input.split(|byte| *byte == b'\n').filter_map(|it| serde_json::from_slice::<M>(it).ok());
    let frames = Vec::from_iter(messages.map(|message| wire::message(&message)).chain([wire::bytes(input)]));
    let (decoded, error) = decode::<M>(reads(&frames.concat()));
    assert_eq!((decoded.len(), decoded.last(), error), (frames.len(), frames.last(), None));
}

/// Whatever comes between the frames, and in whatever order, each message arrives once and in its place.
fn check_channel(input: &[u8]) {
    let key = || LessSafeKey::new(UnboundKey::new(&AES_256_GCM, &[7; 32]).unwrap());
    let (mut sealer, mut opener, mut dice) =
        (sealed::Sealer::new(key()), sealed::Opener::new(key()), Dice::of(input));
    let lines = input.split(|byte| *byte == b'\n').filter(|line| !line.is_empty()).take(8);
    let grown = |line: &[u8]| if line[0] == b'+' { line.repeat(40_000 / line.len()) } else { line.into() };
    let messages: Vec<Vec<u8>> = lines.map(grown).collect();
    let mut frames = vec![input.to_vec()];
    for frame in messages.iter().flat_map(|message| sealer.seal(message)) {
        let mut damaged = frame.clone();
        damaged[dice.below(frame.len())] ^= 1 << dice.below(8);
        for copy in [frame[..dice.below(frame.len())].to_vec(), damaged, frame.clone(), frame] {
            frames.insert(dice.below(frames.len() + 1), copy);
        }
    }
    assert_eq!(Vec::from_iter(frames.iter().flat_map(|frame| opener.open(frame))), messages);
}

libfuzzer_sys::fuzz_target!(
    init: prepare(seeds(), &["proto/src/wire.rs"], &["\x01\x00", "\x01\x01", "\x02\0\0\0\0\0\0\0\0"]),
    |input: &[u8]| {
        check_holder::<ToHolder>(input);
        check_holder::<ToClient>(input);
        check_channel(input);
    }
);
libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    aye_fuzz::json::mutate(data, size, max_size, seed)
});
