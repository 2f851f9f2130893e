use aye_channel::binding::{Binding, Verdict, pieces};
use aye_channel::message::{MAX_TEXT, Message, Role};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::{draft, seeded, signer};

const NOW: u64 = 1_800_000_000_000;

fn said(who: &str, role: Role, latest: u64, now: u64) -> Message {
    Message::sign(draft(role, "text"), &signer(who), None, latest, now)
}

fn binding() -> Binding {
    let members = Some(vec![signer("owner").key(), signer("peer").key()]);
    Binding {
        own: signer("own").key(),
        members,
        began: said("own", Role::Note, 0, NOW),
        max_chatter: 3,
        chatter: 0,
    }
}

#[test]
fn history_is_no_prompt_but_a_message_from_a_slow_clock_is() {
    let verdicts = [(0, NOW - 1), (2 * NOW, NOW / 2), (NOW, NOW - 60_000)]
        .map(|(latest, now)| binding().judge(&said("owner", Role::Human, latest, now)));
    assert_eq!(verdicts, [Verdict::Ignore, Verdict::Ignore, Verdict::Prompt]);
}

#[test]
fn a_long_reply_is_cut_between_characters() {
    let text = "検".repeat(MAX_TEXT / 2);
    assert!(pieces(&text).all(|it| it.len() <= MAX_TEXT));
    assert_eq!(pieces(&text).collect::<String>(), text);
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn only_members_prompt_and_agents_only_so_often(speakers in vec(0..6usize, 0..40)) {
        let (mut binding, mut in_a_row) = (binding(), 0);
        for speaker in speakers {
            let (who, role) = [
                ("owner", Role::Human), ("peer", Role::Agent), ("peer", Role::Agent),
                ("peer", Role::Note), ("own", Role::Agent), ("stranger", Role::Human),
            ][speaker];
            in_a_row = match speaker { 0 => 0, 1 | 2 => in_a_row + 1, _ => in_a_row };
            prop_assert_eq!(binding.judge(&said(who, role, NOW, NOW)) == Verdict::Prompt, speaker < 3 && in_a_row <= 3);
        }
    }
}
