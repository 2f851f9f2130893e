//! Whatever the order of a menu, and however slow or deaf the CLI, Enter lands only on the right option.

use std::collections::VecDeque;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::sim::*;

const WAIT: &str = "Stop and wait for limit to reset";
const OPTIONS: [&str; 5] = [WAIT, "Upgrade your plan", "Switch to extra usage", "Add funds", "Stop"];
const STEP: u64 = 20;

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 96, ..ProptestConfig::default() })]

    #[test]
    fn enter_lands_once_and_only_on_the_wait(
        options in Just(OPTIONS.to_vec()).prop_shuffle(),
        mut selected in 0..OPTIONS.len(),
        deaf_for in 0..1500u64,
        // How long each key lies unread, and how long its effect then takes to be drawn.
        delays in prop::collection::vec((0..4000u64, 0..900u64), 8),
    ) {
        let mut sim = Sim::attended("claude");
        sim.show(&menu("What do you want to do?", &options, selected));
        let (mut unread, mut frames) = (VecDeque::new(), VecDeque::new());
        let (mut delays, mut chosen) = (delays.into_iter().cycle(), Vec::new());
        for now in (0..60_000).step_by(STEP as usize) {
            sim.stalled = !unread.is_empty();
            for key in std::mem::take(&mut sim.wait(STEP).writes) {
                let (read, drawn) = delays.next().unwrap();
                unread.push_back((now + read, drawn, key));
            }
            if let Some((_, drawn, key)) = unread.pop_front_if(|(due, ..)| *due <= now).filter(|_| now >= deaf_for) {
                match key.as_str() {
                    UP => selected = (selected + options.len() - 1) % options.len(),
                    DOWN => selected = (selected + 1) % options.len(),
                    _ => chosen.push(options[selected]),
                }
                let frame = if chosen.is_empty() { menu("What do you want to do?", &options, selected) } else { idle("") };
                frames.push_back((now + drawn, frame));
            }
            if let Some((_, frame)) = frames.pop_front_if(|(due, _)| *due <= now) {
                sim.show(&frame);
            }
        }
        prop_assert_eq!(chosen, [WAIT]);
    }
}
