//! The rows that show a held act or a message.

use aye_proto::Size;
use aye_proto::wire::Held;
use aye_screen::fit;

const MAX_ROWS: usize = 4;
const KEYS: &str = "Ctrl+Y allows, Ctrl+N refuses";

fn room(terminal: Size) -> (usize, usize) {
    (usize::from(terminal.columns.saturating_sub(2)), usize::from(terminal.rows / 2).clamp(1, MAX_ROWS))
}

fn banded(lines: Vec<String>, columns: usize) -> Vec<String> {
    let band = |line: String| {
        format!("\x1b[7m {line}{} \x1b[m", " ".repeat(columns.saturating_sub(fit::width(&line))))
    };
    lines.into_iter().map(band).collect()
}

pub fn message(text: &str, terminal: Size) -> Vec<String> {
    let (columns, rows) = room(terminal);
    banded(fit::wrap(&format!("Aye: {text}"), columns, rows), columns)
}

pub fn held(Held { reason, act }: &Held, terminal: Size) -> Vec<String> {
    let (columns, rows) = room(terminal);
    let reason = format!("Aye holds this: {reason}");
    if rows < 3 {
        return banded(fit::wrap(&format!("{reason}: {act}. {KEYS}"), columns, rows), columns);
    }
    let act = fit::wrap(act, columns, rows - 2);
    let reason = fit::wrap(&reason, columns, rows - 1 - act.len());
    banded([reason, act, vec![fit::start(KEYS, columns)]].concat(), columns)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_act_keeps_both_ends_and_shows_the_cut() {
        let act = format!("echo {}\nrm -rf ~", "検".repeat(200));
        let rows = held(&Held { reason: "it deletes".into(), act }, Size { columns: 40, rows: 24 });
        let wanted = ["it deletes", "echo 検", "…", KEYS];
        assert!(rows.len() == 4 && rows.iter().zip(wanted).all(|(row, text)| row.contains(text)), "{rows:?}");
        assert!(rows[2].contains("↵rm -rf ~"));
    }
}
