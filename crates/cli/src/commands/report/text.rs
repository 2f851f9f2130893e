//! The report for a terminal. It shows only the latest of each list, so any run is short.

use std::collections::BTreeSet;

use anstyle::Style;
use aye_proto::text::{beginning, one_line, printable};
use jiff::tz::TimeZone;
use unicode_width::UnicodeWidthStr;

use super::model::{Report, Round};
use super::words::{HEADINGS, OUTCOME, Tone, is_a_figure, length, moment};
use crate::table::fit;
use crate::ui::{BAD, BOLD, DIM, GOOD, WARN};

const MAX_ROUNDS: usize = 20;
const MAX_LISTED: usize = 5;
/// In a narrow window these columns go, in this order.
const SPARE_COLUMNS: [usize; 6] = [1, 7, 3, 5, 2, 6];
const WIDEST_CELL: usize = 24;
const ROOM_FOR_A_REPLY: usize = 16;

struct Page {
    text: String,
    width: usize,
}

fn clean(text: &str) -> String {
    one_line(&printable(text))
}

fn style(tone: Tone) -> Style {
    match tone {
        Tone::Good => GOOD,
        Tone::Plain => Style::new(),
        Tone::Doubtful => WARN,
        Tone::Bad => BAD,
    }
}

pub fn render(report: &Report, zone: &TimeZone, width: usize) -> String {
    let mut page = Page { text: String::new(), width: width.max(20) };
    let (headline, tone) = report.headline();
    page.paragraph(style(tone).bold(), &format!("{headline}: {}", beginning(report.cause(), 400)));
    if let Some((command, effect)) = report.next_step() {
        page.paragraph(Style::new(), &format!("`{command}` {effect}."));
    }
    page.text.push('\n');
    let totals = report.totals().into_iter().map(|[name, figure, remark]| (name, figure, remark));
    let setting = report.setting(zone).into_iter().map(|(name, value)| (name.into(), value, String::new()));
    for (name, value, remark) in totals.chain(setting) {
        let remark = if remark.is_empty() { remark } else { format!("({remark})") };
        page.line(Style::new(), &format!("{name:10} {} {remark}", clean(&value)));
    }
    page.rounds(&report.rounds, zone);

    let reverted = report.rounds.iter().filter_map(|round| Some((round, round.reference.as_ref()?)));
    page.list("Reverted rounds, for `git show`", reverted, |(round, reference)| {
        format!("{}  {}", clean(reference), round.outcome)
    });
    page.list("Waits", report.waits.iter(), |wait| {
        format!("{}  {:>7}  {}", moment(wait.since, zone), length(wait.seconds), wait.reason)
    });
    page.list("Switches", report.switches.iter(), |switch| {
        format!("{}  to {}: {}", moment(switch.at, zone), clean(&switch.agent), clean(&switch.why))
    });
    page.list("Held acts", report.held.iter(), |held| {
        let [act, reason] = [&held.decision.act, &held.decision.reason].map(|text| clean(text));
        format!("{}  {}  {act}  ({reason})", moment(held.at, zone), held.ruling())
    });
    page.text
}

/// The latest rounds that were kept, and then the latest of all.
fn chosen(rounds: &[Round]) -> BTreeSet<usize> {
    let latest = (0..rounds.len()).rev();
    let kept = latest.clone().filter(|index| rounds[*index].outcome == "kept");
    let mut chosen: BTreeSet<usize> = kept.take(MAX_ROUNDS / 2).collect();
    for index in latest {
        if chosen.len() < MAX_ROUNDS {
            chosen.insert(index);
        }
    }
    chosen
}

impl Page {
    fn line(&mut self, style: Style, text: &str) {
        self.text += &format!("{style}{}{style:#}\n", fit(text.trim_end(), self.width, false));
    }

    fn paragraph(&mut self, style: Style, text: &str) {
        let mut line = String::new();
        for word in clean(text).split(' ') {
            if !line.is_empty() && line.width() + word.width() > self.width {
                self.line(style, &std::mem::take(&mut line));
            }
            line += &format!("{word} ");
        }
        self.line(style, &line);
    }

    fn heading(&mut self, title: &str, shown: usize, all: usize) {
        self.text.push('\n');
        let part = if shown < all { format!(": {shown} of {all} (--html has all)") } else { String::new() };
        self.line(BOLD, &format!("{title}{part}"));
    }

    fn list<T>(&mut self, title: &str, items: impl Iterator<Item = T>, show: impl Fn(&T) -> String) {
        let items: Vec<T> = items.collect();
        if !items.is_empty() {
            self.heading(title, MAX_LISTED, items.len());
        }
        for item in &items[items.len().saturating_sub(MAX_LISTED)..] {
            self.line(Style::new(), &format!("  {}", show(item)));
        }
    }

    fn rounds(&mut self, all: &[Round], zone: &TimeZone) {
        let rounds: Vec<&Round> = chosen(all).into_iter().map(|index| &all[index]).collect();
        match rounds.len() {
            0 => return,
            shown if shown < all.len() => {
                self.heading("The latest rounds, and the latest kept", shown, all.len())
            }
            _ => self.text.push('\n'),
        }
        let cells = |round: &&Round| round.cells(zone).map(|cell| fit(&clean(&cell), WIDEST_CELL, false));
        let rows: Vec<[String; 9]> = rounds.iter().map(cells).collect();
        let mut widths: [usize; 9] = std::array::from_fn(|column| {
            let widest = rows.iter().map(|row| row[column].width()).max().unwrap_or(0);
            if widest == 0 { 0 } else { widest.max(HEADINGS[column].len()) }
        });
        let used = |widths: &[usize; 9]| widths.iter().filter(|it| **it > 0).map(|it| it + 2).sum::<usize>();
        for column in SPARE_COLUMNS {
            widths[column] *= usize::from(used(&widths) <= self.width + 2);
        }
        let room = self.width.saturating_sub(used(&widths));
        let mut add = |cells: &[String; 9], reply: &str, styles: [Style; 3]| {
            let mut line = String::new();
            for (column, cell) in cells.iter().enumerate().filter(|(column, _)| widths[*column] > 0) {
                let padding = " ".repeat(widths[column].saturating_sub(cell.width()));
                let (before, after) = if is_a_figure(column) { (&*padding, "") } else { ("", &*padding) };
                let style = styles[usize::from(column == OUTCOME)];
                line += &format!("{before}{style}{cell}{style:#}{after}  ");
            }
            if room >= ROOM_FOR_A_REPLY {
                line += &format!("{}{}{:#}", styles[2], fit(&clean(reply), room, false), styles[2]);
            }
            self.text += &format!("{}\n", line.trim_end());
        };
        add(&HEADINGS.map(str::to_uppercase), "REPLY", [BOLD; 3]);
        for (round, row) in rounds.iter().zip(&rows) {
            add(row, &round.said, [Style::new(), style(round.tone()), DIM]);
        }
    }
}
