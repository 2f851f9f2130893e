//! A terminal with a margin shows what a shorter one would, and the margin.

use aye_proto::Size;
use aye_screen::{Margin, Screen};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const BAR: &str = "THE BAR";

struct Rig {
    margin: Margin,
    terminal: Screen,
    alone: Screen,
}

impl Rig {
    fn new(size: Size) -> Self {
        let taller = Size { rows: size.rows + 1, ..size };
        let mut rig = Self {
            margin: Margin::new(taller, 1, None),
            terminal: Screen::new(taller),
            alone: Screen::new(size),
        };
        rig.terminal.feed("$ ay\r\n".repeat(100).as_bytes());
        rig.margin.set_lines(vec![BAR.into()]);
        rig.flush();
        assert_eq!(rig.terminal.take_scrolled(), "$ ay\n".repeat(100));
        rig
    }

    fn flush(&mut self) {
        self.terminal.feed(&self.margin.take_output());
    }

    fn feed(&mut self, bytes: &[u8]) {
        self.alone.feed(bytes);
        self.margin.feed(bytes);
        // Each read is followed by a tick.
        self.margin.set_lines(Vec::new());
        self.margin.set_lines(vec![BAR.into()]);
        self.flush();
    }

    fn cover(&mut self) {
        self.margin.cover();
        self.flush();
        self.terminal.feed(b"\x1b[H\x1b[7mthe panel\x1b[?25l");
    }

    fn check(&mut self) {
        self.margin.uncover();
        self.flush();
        let rows = |screen: &Screen| -> Vec<String> {
            screen.page().rows.iter().map(|row| row.text.trim_end().to_owned()).collect()
        };
        assert_eq!(rows(&self.terminal), [rows(&self.alone), vec![BAR.into()]].concat());
        assert_eq!(self.terminal.page().cursor, self.alone.page().cursor);
        let scrolled = |screen: &mut Screen| screen.take_scrolled().replace(['\n', ' '], "");
        assert_eq!(scrolled(&mut self.terminal), scrolled(&mut self.alone));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_output_split_anywhere_stays_above_the_margin(
        mut pieces in prop::collection::vec(
            concat!(
                r"[a-z]{1,14}|\r\n|\n|\r\n検🙂\r\n|\x1b[78DEMc]|\x1b\[[0-9]?[ABCEdeLMST]|\x1b\[[0-9]{1,2};[0-9]{1,2}H",
                r"|\x1b\[[012]?[JK]|\x1b\[([12];[3-9])?r|\x1b\[\?(7|25|1049|2026)[hl]|\x1b\[4[hl]|\x1b\[(7|31|44)?m|\x1b\([0B]"
            ),
            0..60,
        ),
        step in 1..12usize,
        covered_at in 0..40usize,
        has_wide: bool,
    ) {
        // Editing in the middle of a wide character leaves half of one, which no terminal can be told to draw.
        let edits = |piece: &str| piece == "\x1b[4h" || piece.ends_with(['J', 'K']) && !piece.contains('2');
        pieces.retain(|piece| if has_wide { !edits(piece) } else { piece.is_ascii() });
        let mut rig = Rig::new(Size { columns: 10, rows: 5 });
        for (index, read) in pieces.concat().as_bytes().chunks(step).enumerate() {
            if index == covered_at {
                rig.cover();
            }
            rig.feed(read);
        }
        rig.check();
        rig.terminal.feed(rig.margin.undo().as_bytes());
        prop_assert!(!rig.terminal.page().text().contains(BAR));
        prop_assert_eq!(rig.terminal.undo(), "");
    }
}

#[test]
fn origin_mode_and_a_wrap_pending_after_a_wide_character_survive_a_tick() {
    let mut rig = Rig::new(Size { columns: 10, rows: 5 });
    for read in ["12345678検", "a", "\x1b[2;4r\x1b[?6h", "b\r\n", "c\x1b[9H", "d\n", "\x1b[r\x1b[9H", "e\n"]
    {
        rig.feed(read.as_bytes());
        rig.check();
    }
}

#[test]
fn queries_are_answered_once_and_for_the_shorter_terminal() {
    let mut rig = Rig::new(Size { columns: 10, rows: 5 });
    rig.feed(b"\x1b[99;99H\x1b[6n");
    assert_eq!(rig.terminal.take_replies()[0].bytes, b"\x1b[5;10R");
    assert_eq!(rig.margin.correct_replies(b"a\x1b[8;6;10t\x1b"), b"a\x1b[8;5;10t\x1b");
    rig.cover();
    rig.feed(b"\x1b[6n");
    assert_eq!(rig.margin.take_replies(), b"\x1b[5;10R");
    rig.check();
    assert_eq!(rig.terminal.take_replies(), []);
}

#[test]
fn a_resize_loses_no_row_and_leaves_no_second_bar() {
    let mut rig = Rig::new(Size { columns: 10, rows: 5 });
    for rows in [3, 8, 4] {
        rig.feed(b"1\r\n2\r\n3\r\n4\r\n5\r\n6");
        rig.alone.resize(Size { columns: 10, rows });
        rig.terminal.resize(Size { columns: 10, rows: rows + 1 });
        rig.margin.resize(rig.terminal.size(), 1);
        rig.check();
    }
}

#[test]
fn real_clis_stay_above_the_margin() {
    for name in ["claude-full-40", "claude-inline-80", "codex-full-40", "codex-inline-80", "opencode-40"] {
        let path = format!("{}/../pilot/tests/casts/{name}.cast", env!("CARGO_MANIFEST_DIR"));
        let cast = std::fs::read_to_string(path).unwrap();
        let mut lines = cast.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
        let header = lines.next().unwrap();
        let number = |key: &str| header[key].as_u64().unwrap() as u16;
        let mut rig = Rig::new(Size { columns: number("width"), rows: number("height") });
        for (index, event) in lines.filter(|event| event[1] == "o").enumerate() {
            if index % 7 == 3 {
                rig.cover();
            }
            event[2].as_str().unwrap().as_bytes().chunks(61).for_each(|read| rig.feed(read));
            rig.check();
        }
    }
}
