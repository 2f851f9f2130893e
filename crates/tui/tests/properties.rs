use aye_proto::Size;
use aye_screen::Screen;
use aye_tui::composer::Composer;
use aye_tui::frame::Frame;
use aye_tui::markdown::render;
use aye_tui::settling::Settling;
use aye_tui::text::Row;
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

const BLOCKS: [&str; 9] = [
    "# A heading",
    "Some **bold** words, `code` and a [link](https://example.com) that go on for more than a row.\nA second line.",
    "```rust\nfn main() {\n\n    // 検証\n}\n```",
    "- one\n- two\n  - nested\n- three",
    "1. first\n\n2. second\n   ```\n   inside\n   ```\n3. third",
    "| a | b |\n|---|---|\n| 1 | a long cell that has to wrap somewhere |",
    "> quoted\n> on",
    "---",
    "検証検証検証検証検証検証検証検証検証検証検証検証 🙂",
];

fn plain(rows: &[Row]) -> Vec<String> {
    rows.iter().map(|it| it.plain().trim_end().to_owned()).collect()
}

fn rows(texts: &[String]) -> Vec<Row> {
    texts.iter().map(|it| Row::of(Default::default(), it)).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_reply_looks_the_same_streamed_as_whole(blocks in vec(select(&BLOCKS[..]), 0..6), step in 1..30usize, width in 20..70usize) {
        let (text, mut settling, mut streamed) = (blocks.join("\n\n"), Settling::default(), Vec::new());
        for piece in text.chars().collect::<Vec<_>>().chunks(step) {
            settling.push(&String::from_iter(piece));
            streamed.extend(settling.settle(width));
        }
        streamed.extend(settling.open(width));
        prop_assert_eq!(plain(&streamed), plain(&render(&text, width)));
    }

    #[test]
    fn any_text_fits_its_width_and_holds_no_control(text in r"([a検 \n\t|`>*#\[\]\x1b\r\x{9b}\x{202e}-]|```sh\n|\|-\|-\||&#27;|1\. ){0,80}", width in 16..40usize) {
        let mut settling = Settling::default();
        settling.push(&text);
        for row in [settling.settle(width), settling.open(width)].concat() {
            prop_assert!(row.width() <= width && !row.plain().contains(|c: char| c.is_control() || c == '\u{202e}'), "{row:?}");
        }
    }

    #[test]
    fn a_terminal_ends_up_with_every_finished_row_once_and_the_last_live_ones(frames in vec((vec("[a-c検]{0,4}", 0..4), vec("[a-c検]{0,4}", 0..5), any::<bool>()), 1..8)) {
        let (mut screen, mut frame, mut finished) = (Screen::new(Size { columns: 10, rows: 5 }), Frame::new(true), Vec::new());
        let mut scrolled = String::new();
        for (done, live, has_cursor) in frames {
            screen.feed(frame.draw(&rows(&done), rows(&live), (has_cursor && !live.is_empty()).then_some((0, 1)), 10).as_bytes());
            finished.extend(done);
            scrolled += &screen.take_scrolled();
            let words = |text: String| text.split_whitespace().map(str::to_owned).collect::<Vec<_>>();
            prop_assert_eq!(words(format!("{scrolled}\n{}", screen.page().text())), words([&finished[..], &live].concat().join("\n")));
        }
    }

    #[test]
    fn no_keys_put_the_cursor_outside_the_box(keys in vec((0..24usize, 0..3u8), 0..60), width in 4..12usize) {
        let letters = "ab 検e\u{301}🙂\twkuyjdf_\\".chars().map(KeyCode::Char);
        let codes: Vec<KeyCode> = letters.chain([KeyCode::Left, KeyCode::Right, KeyCode::Backspace, KeyCode::Enter, KeyCode::Up, KeyCode::Down, KeyCode::Tab]).collect();
        let mut composer = Composer::default();
        for (index, modifier) in keys {
            match codes[index] {
                code @ (KeyCode::Up | KeyCode::Down) => drop(composer.move_by_row(if code == KeyCode::Up { -1 } else { 1 }, width + 2)),
                KeyCode::Tab => composer.paste(&"line\r\n".repeat(20)),
                code => drop(composer.press(KeyEvent::new(code, [KeyModifiers::NONE, KeyModifiers::CONTROL, KeyModifiers::ALT][usize::from(modifier)]))),
            }
            let (rows, (row, column)) = composer.rows(width + 2, 3);
            prop_assert!(row < rows.len() && rows.len() <= 3 && column <= rows[row].width() + 1);
        }
    }
}

#[test]
fn readline_keys_edit_and_a_label_stands_for_a_long_paste() {
    let (mut composer, long) = (Composer::default(), "row [Pasted 20 lines #1]\n".repeat(20));
    composer.paste("one 検証 two");
    for key in "wayeh".chars() {
        composer.press(KeyEvent::new(KeyCode::Char(key), KeyModifiers::CONTROL));
    }
    composer.paste(&long);
    assert_eq!(
        (composer.text(), composer.prompt().text),
        ("twoone 検証[Pasted 20 lines #1]", format!("twoone 検証{long}"))
    );
    composer.press(KeyCode::Backspace.into());
    assert_eq!(composer.take().text, "twoone 検証");
}

#[test]
fn a_label_is_never_cut_into() {
    let (mut composer, long) = (Composer::default(), "row\n".repeat(20));
    composer.paste(&long);
    composer.press(KeyEvent::new(KeyCode::Char('w'), KeyModifiers::CONTROL));
    assert_eq!(composer.text(), "");
    composer.press(KeyEvent::new(KeyCode::Char('y'), KeyModifiers::CONTROL));
    composer.press(KeyEvent::new(KeyCode::Left, KeyModifiers::ALT));
    composer.insert("x");
    assert_eq!(composer.take().text, long + "x");
}

#[test]
fn a_prompt_that_comes_back_can_be_edited_and_has_each_image_once() {
    let mut composer = Composer::default();
    composer.insert(&"line\n".repeat(20));
    composer.paste_image(
        aye_agent::tools::files::image_of(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\0\0\0\0")
            .unwrap()
            .unwrap(),
    );
    let prompt = composer.take();
    composer.restore(prompt.clone());
    assert_eq!(composer.text(), prompt.text);
    assert_eq!(composer.take(), prompt);
}
