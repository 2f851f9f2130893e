//! A loop's status bar, as one line.

use std::time::Duration;

use aye_proto::plan::Progress;
use aye_screen::fit;

const GAUGE: usize = 10;
const SEPARATOR: &str = " · ";

#[derive(Clone, Default)]
pub struct Bar {
    pub progress: Progress,
    pub idle: Duration,
    /// No colours.
    pub is_plain: bool,
}

/// The background, the text and the gauge, out of 256 colours.
fn palette(theme: &str) -> [u8; 3] {
    match theme {
        "paper" => [230, 58, 94],
        "sky" => [153, 17, 25],
        "mint" => [158, 22, 28],
        "rose" => [224, 52, 125],
        "dark" => [236, 253, 114],
        _ => [254, 235, 25],
    }
}

/// A terminal that is too small to spare a row has no bar.
pub fn rows(terminal: aye_proto::Size) -> u16 {
    u16::from(terminal.rows >= 6 && terminal.columns >= 20)
}

/// What the bar had no room for, from the start of the word that it cut.
pub fn rest_of(flash: &str, columns: usize) -> Option<String> {
    let (flash, room) = (fit::inert(flash), columns.saturating_sub(" Aye:  ".len()));
    let shown = fit::start(&flash, room);
    let shown = shown.strip_suffix('…').filter(|it| !it.is_empty() && fit::width(&flash) > room)?;
    Some(flash[shown.rfind(' ').map_or(shown.len(), |space| space + 1)..].to_owned())
}

fn clock(span: Duration) -> String {
    match span.as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

fn tokens(count: u64) -> String {
    match count {
        ..1000 => format!("{count} tokens"),
        1000..1_000_000 => format!("{}k tokens", count / 1000),
        _ => format!("{:.1}M tokens", count as f64 / 1e6),
    }
}

impl Bar {
    /// From left to right, each with its rank. The highest rank is the first to be dropped.
    fn parts(&self, flash: Option<&str>) -> Vec<(u8, String)> {
        let it = &self.progress;
        let round = format!("round {}{}", it.round, it.loops.map_or(String::new(), |all| format!("/{all}")));
        if let Some(flash) = flash {
            return vec![(1, round), (0, format!("Aye: {flash}"))];
        }
        let gauge = it.fraction.map(|fraction| {
            let full = (fraction.clamp(0.0, 1.0) * GAUGE as f64) as usize;
            "█".repeat(full) + &"░".repeat(GAUGE - full)
        });
        let parts = [
            (4, gauge),
            (0, Some(round)),
            (8, Some(it.agent.clone())),
            (2, Some(it.doing.clone())),
            (1, it.countdown.map(|wait| format!("resumes in {}", clock(wait)))),
            (3, it.time_left.map(|left| format!("{} left", clock(left)))),
            (7, Some(format!("idle {}", clock(self.idle)))),
            (5, it.cost.map(|cost| format!("${cost:.2}")).or(it.tokens.map(tokens))),
            (6, it.best.map(|best| format!("best {best}"))),
            (9, Some("Ctrl+O settings".into())),
        ];
        parts.into_iter().filter_map(|(rank, text)| Some((rank, text?))).collect()
    }

    pub fn line(&self, columns: usize, flash: Option<&str>) -> String {
        let (mut parts, room) = (self.parts(flash), columns.saturating_sub(2));
        let join = |parts: &[(u8, String)]| {
            parts.iter().map(|(_, text)| text.as_str()).collect::<Vec<_>>().join(SEPARATOR)
        };
        while let Some(least) = parts.iter().map(|(rank, _)| *rank).max().filter(|rank| *rank > 0)
            && fit::width(&join(&parts)) > room
        {
            parts.retain(|(rank, _)| *rank != least);
        }
        let text = fit::start(&join(&parts), room);
        if self.is_plain {
            return format!(" {text}");
        }
        let [background, ink, accent] = palette(&self.progress.theme);
        let (gauge, rest) = text.split_at(text.len() - text.trim_start_matches(['█', '░']).len());
        // Erasing colours the row without blanks, which a narrower window would wrap.
        format!("\x1b[48;5;{background};38;5;{accent}m\x1b[K {gauge}\x1b[38;5;{ink}m{rest}\x1b[m")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_narrower_bar_drops_what_matters_least() {
        let progress = Progress {
            round: 3,
            loops: Some(5),
            fraction: Some(0.4),
            agent: "claude".into(),
            doing: "working".into(),
            time_left: Some(Duration::from_secs(90)),
            cost: Some(1.5),
            ..Progress::default()
        };
        let bar = Bar { progress, idle: Duration::from_secs(2), is_plain: true };
        assert_eq!(
            bar.line(80, None),
            " ████░░░░░░ · round 3/5 · claude · working · 1m30s left · idle 2s · $1.50"
        );
        assert_eq!(bar.line(30, None), " round 3/5 · working");
        assert_eq!(bar.line(30, Some("a\x1b[2J")), " round 3/5 · Aye: a\u{fffd}[2J");
        assert_eq!(rest_of("one two three", 17).as_deref(), Some("three"));
        assert_eq!(rest_of("one two three", 20), None);
        assert!((1..100).all(|columns| fit::width(&bar.line(columns, Some("検証検証"))) <= columns));
    }
}
