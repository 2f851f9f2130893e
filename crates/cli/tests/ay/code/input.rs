//! The input box.

use aye_testkit::assert_has;

use super::{Desk, ask, at_rest};

#[test]
fn lines_readline_keys_and_a_large_paste_arrive_whole() {
    let desk = Desk::new("anthropic");
    let pasted: String = (0..2000).map(|it| format!("line {it}\r")).collect();
    let mut terminal = desk.open(&[], 100, 40);
    terminal.send("wrong\x17世界 🙂\x01こんにちは \x05\nsecond \x1b[13;2u");
    terminal.expect("❯ こんにちは 世界 🙂");
    for part in format!("\x1b[200~{pasted}\x1b[201~").as_bytes().chunks(1000) {
        terminal.send(part);
    }
    terminal.expect("[Pasted 2000 lines");
    terminal.send("end\r");
    at_rest(&mut terminal, "● ok");
    assert_has(
        &desk.model.last_request(),
        &[&format!("こんにちは 世界 🙂\\nsecond \\n{}end", pasted.replace('\r', "\\n"))],
    );
}

#[test]
fn a_mention_finds_a_file_or_an_image_and_attaches_it() {
    let desk = Desk::new("anthropic");
    desk.lab.write("project/src/deep folder/parser.rs", "fn parse() {}");
    desk.lab.write("project/.gitignore", "built");
    desk.lab.write("project/built/parser.rs", "");
    std::fs::write(
        desk.lab.path("project/shot.png"),
        b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\0\0\0\0",
    )
    .unwrap();
    let mut terminal = desk.open(&[], 100, 40);
    terminal.send("see @prsr");
    terminal.expect("deep folder/parser.rs");
    assert!(!terminal.text().contains("built"));
    terminal.send("\t");
    ask(&mut terminal, "shot.png", "● ok");
    assert_has(&desk.model.last_request(), &["fn parse() {}", "image/png"]);
}

#[test]
fn the_shell_the_editor_and_the_search_fill_the_conversation() {
    let mut desk = Desk::new("anthropic");
    desk.lab.script("editor", "read -r -p 'in the editor: ' more; echo \"$(cat \"$1\") $more\" > \"$1\"");
    desk.lab.set("EDITOR", "editor");
    let mut terminal = desk.open(&[], 100, 40);
    ask(&mut terminal, "!expr 6 \\* 7000", "42000");
    at_rest(&mut terminal, "42000");
    terminal.send("a draft\x07");
    terminal.expect("in the editor:");
    terminal.send("and more\n");
    at_rest(&mut terminal, "❯ a draft and more");
    terminal.send("\r");
    at_rest(&mut terminal, "● ok");
    assert_has(&desk.model.last_request(), &["42000", "a draft and more"]);

    let mut other = desk.open(&[], 100, 40);
    other.send("\x12expr\r");
    at_rest(&mut other, "❯ !expr 6");
}
