use aye_agent::tools::document::Document;
use aye_agent::tools::output::{Output, both_ends};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn edited(text: &str, old: &str, new: &str) -> Result<String, String> {
    Document::new(text).edited(old, new, false).map(|(document, _)| document.text)
}

#[test]
fn a_match_is_exact_or_differs_only_in_line_ends_trailing_space_and_punctuation() {
    assert_eq!(edited("a\r\nb\nc\n", "b\nc", "x\ny"), Ok("a\r\nx\ny\n".into()));
    assert_eq!(edited("keep  \nsay “hi” \nnext\n", "say \"hi\"\nnext", "x"), Ok("keep  \nx\n".into()));
    assert_eq!(edited("it’s it's", "it's", "x"), Ok("it’s x".into()));
    for (text, old) in [("aaa", "aa"), ("    if a {\n  b }", "if a {\n\tb }"), ("a", " "), ("a", "")] {
        assert!(edited(text, old, "x").is_err(), "{old:?}");
    }
}

#[test]
fn replacing_all_of_one_long_line_takes_bounded_time_and_memory() {
    let document = Document::new(&format!("a{};", "a".repeat(39)).repeat(300_000));
    assert_eq!(document.edited(";", ";\n", true).unwrap().1, 300_000);
    assert!(document.edited(";", &"x".repeat(100_000), true).is_err());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_bytes_that_decode_come_back_the_same(start in prop::sample::select(vec![&b""[..], b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff"]), rest in vec(1..=255u8, 0..12)) {
        let bytes = [start, &rest].concat();
        prop_assert!(Document::decode(&bytes).is_none_or(|it| it.encode() == bytes));
    }

    #[test]
    fn an_edit_keeps_every_byte_around_its_match(before in "[a検’ \r\n]{0,12}", after in "[a検’ \r\n]{0,12}", end in "\r?\n") {
        prop_assert_eq!(edited(&format!("{before}<{end}>{after}"), "<\n>", "1\n2"), Ok(format!("{before}1{end}2{after}")));
    }

    #[test]
    fn no_edit_panics(text in "[a検“ \r\n]{0,12}", old in "[a検\" \r\n]{0,5}", is_all: bool) {
        prop_assert!(Document::new(&text).edited(&old, "x\n", is_all).map_or(true, |(it, count)| it.text.matches('x').count() == count));
    }

    #[test]
    fn output_keeps_its_start_and_its_end_however_it_comes(text in "[a-z]{0,300}", step in 1..80usize) {
        let folder = tempfile::tempdir().unwrap();
        let mut output = Output::new(100, folder.path().join("all"), Default::default());
        text.as_bytes().chunks(step).for_each(|piece| output.push(piece));
        let (shown, expected) = (output.take(), both_ends(&text, 100));
        prop_assert_eq!((shown.lines().next(), shown.lines().last()), (expected.lines().next(), expected.lines().last()));
        prop_assert_eq!(std::fs::read_to_string(folder.path().join("all")).ok(), Some(text).filter(|it| it.len() > 100));
    }
}
