use aye_proto::Size;
use aye_screen::{ReportState, Screen};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const SIZE: Size = Size { columns: 20, rows: 5 };

fn after(output: &str) -> Screen {
    let mut screen = Screen::new(SIZE);
    screen.feed(output.as_bytes());
    screen
}

#[test]
fn queries_get_one_reply_each_in_order() {
    let replies = after("ab\x1b]11;?\x07\x1b[6n\x1b]7501;?\x07\x1b[c").take_replies();
    let replies: Vec<_> =
        replies.iter().map(|reply| (str::from_utf8(&reply.bytes).unwrap(), reply.ours)).collect();
    let background = "\x1b]11;rgb:0000/0000/0000\x07";
    assert_eq!(
        replies,
        [(background, false), ("\x1b[1;3R", false), ("\x1b]7501;?\x1b\\", true), ("\x1b[?6c", false)]
    );
}

#[test]
fn reports_are_read_and_unknown_ones_are_skipped() {
    let reports =
        after("\x1b]7501;state=blocked:app=x:kind=auth:msg=aGk=\x1b\\\x1b]7501;state=new\x07").take_reports();
    let [report] = &reports[..] else { panic!("{reports:?}") };
    assert_eq!((report.state, &*report.kind, &*report.message), (ReportState::Blocked, "auth", "hi"));
}

#[test]
fn undo_names_only_what_is_still_on() {
    assert_eq!(
        after("\x1b[?1049h\x1b[>7u\x1b[?25l\x1b[<u\x1b[?25h\x1b[?1049l\x1b[1;5r\x1b[31mx\x1b[m").undo(),
        ""
    );
    assert_eq!(
        after("\x1b[>1u\x1b[?1049h\x1b[>7u\x1b[?1000;2004h\x1b[?25l\x1b[>4;2m\x1b[1m").undo(),
        "\x1b[>4m\x1b[?25h\x1b[?1000l\x1b[?2004l\x1b[<1u\x1b[?1049l\x1b[<1u\x1b(B\x1b[m"
    );
}

#[test]
fn undo_ends_a_style_from_before_the_alternate_screen() {
    let mut screen = after("\x1b[1m\x1b(0\x1b[?1049h\x1b[m\x1b(B");
    screen.feed((screen.undo() + "plain").as_bytes());
    assert_eq!((&*screen.page().text(), &*screen.undo()), ("plain", ""));
}

#[test]
fn a_clear_keeps_what_has_scrolled_and_not_the_old_frame_however_it_is_written() {
    for clear in ["\x1b[2J", "\x1b[02J", "\x1b[2;0J", "\x1b[03J", "\x1b[?1000;1049h"] {
        assert_eq!(after(&format!("gone\r\n\n\n\n\nframe{clear}")).take_scrolled(), "gone\n", "{clear:?}");
    }
}

#[test]
fn every_line_that_scrolls_away_is_kept_once_and_unwrapped() {
    let lines: Vec<String> =
        (0..5000).map(|number| format!("{number} is a line of more than twenty 列")).collect();
    let mut screen = after(&(lines.join("\r\n") + "\r\n\n\n\n\nframe\x1b[2J"));
    assert!(screen.take_scrolled() == lines.join("\n") + "\n");
}

#[test]
fn a_broken_character_or_sequence_leaves_the_text_after_it_alone() {
    for (output, text) in [
        (&b"\xe2some words"[..], "\u{fffd}some words"),
        (b"\x1b\0]some words", "some words"),
        (b"\x1b]0;cut\x1b]7501;state=idle\x07some words", "some words"),
    ] {
        for size in [1, output.len()] {
            let mut screen = Screen::new(SIZE);
            output.chunks(size).for_each(|read| screen.feed(read));
            assert_eq!(screen.page().text(), text, "{output:?} by {size}");
        }
    }
}

#[test]
fn a_repeat_fills_cells_and_never_piles_up_in_one() {
    assert_eq!(after("ab\x1b[3bc\x1b[1b").page().text(), "abbbbcc");
    assert_eq!(after("e\u{301}\x1b[65535b").page().text(), "e\u{301}\u{301}");
}

const OUTPUT: &str = concat!(
    r"([a-z ]{1,12}|é|検証|🙂|e\u{301}|\r\n|\n|\t|\x08|\x1b\[[0-9]{0,2}(;[0-9]{1,2})?[mHJKABCDLMPX@r]",
    r"|\x1b\[\?(7|25|1049|2004)[hl]|\x1b\[4[hl]|\x1b\([0B]|\x1b\[[<>]1u|\x1b\]0;t[a-z]\x07|\x1b[78M]){0,80}",
);

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn the_size_of_reads_changes_nothing(output in OUTPUT, step in 1..7usize) {
        let (mut whole, mut split) = (after(&output), Screen::new(SIZE));
        output.as_bytes().chunks(step).for_each(|read| split.feed(read));
        prop_assert_eq!(split.page(), whole.page());
        prop_assert_eq!(split.undo(), whole.undo());
        prop_assert_eq!(split.take_scrolled().replace(' ', ""), whole.take_scrolled().replace(' ', ""));
    }

    #[test]
    fn a_flood_gives_what_its_lines_give_one_by_one(
        before in OUTPUT,
        modes in r"(\x1b(\(0|\[4h|\[[125];[4-6]r|\[r|\[\?7l|\[\?6h|\[H|\]0;))?",
        floods in prop::collection::vec(
            (r"((([a-c ]{0,6}|検|é|─)(\x1b\[(4[12]|0|1;38:5:3|)m)?){0,3}\r\n){0,40}", r"(x{20}|x{21}|x{19}検|\t|\u{a0}|e\u{301}|\x7f|\u{9b}|\x1b\[K|\x1b\[>4m|)\r?\n"),
            1..4,
        ),
    ) {
        let output = String::from_iter(floods.into_iter().map(|(lines, odd)| lines + &odd));
        let [mut whole, mut split] = [(); 2].map(|()| after(&format!("{before}{modes}")));
        whole.feed(output.as_bytes());
        output.split_inclusive('\n').for_each(|line| split.feed(line.as_bytes()));
        prop_assert_eq!((whole.page(), whole.snapshot()), (split.page(), split.snapshot()));
        prop_assert_eq!(whole.take_scrolled(), split.take_scrolled());
    }

    #[test]
    fn shedding_spare_rows_changes_nothing(outputs in [OUTPUT; 3], rows in 2..9u16) {
        let (mut kept, mut shed) = (after(""), after(""));
        for output in outputs {
            for screen in [&mut kept, &mut shed] {
                screen.feed(output.as_bytes());
                screen.resize(Size { rows, ..SIZE });
            }
            prop_assert!(shed.has_spare_rows());
            shed.shed_spare_rows();
            prop_assert!(!shed.has_spare_rows());
            prop_assert_eq!((shed.page(), shed.snapshot()), (kept.page(), kept.snapshot()));
            prop_assert_eq!(shed.take_scrolled(), kept.take_scrolled());
        }
    }

    #[test]
    fn a_snapshot_makes_the_same_screen_and_undo_leaves_nothing_on(output in OUTPUT) {
        // Editing in the middle of a wide character leaves half of one, which no terminal can be told to draw.
        let mut screen = after(&output.replace(['検', '証', '🙂'], "w"));
        let mut copy = Screen::new(SIZE);
        copy.feed(&screen.snapshot());
        let trimmed = |screen: &Screen| screen.page().rows.iter().map(|row| row.text.trim_end().to_owned()).collect::<Vec<_>>();
        prop_assert_eq!(trimmed(&copy), trimmed(&screen));
        prop_assert_eq!((copy.page().cursor, copy.undo()), (screen.page().cursor, screen.undo()));
        screen.feed(screen.undo().as_bytes());
        prop_assert_eq!(screen.undo(), "");
    }

    #[test]
    fn any_bytes_and_any_size_leave_a_screen_of_that_size(bytes: Vec<u8>, output in OUTPUT, columns in 0..30u16, rows in 0..9u16) {
        let mut screen = after(&output);
        screen.resize(Size { columns, rows });
        screen.feed(&bytes);
        prop_assert_eq!(screen.page().rows.len(), usize::from(rows.max(1)));
    }
}
