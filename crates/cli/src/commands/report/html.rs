//! The report as one page that loads nothing and runs nothing.

use aye_proto::text::{beginning, one_line, printable};
use jiff::tz::TimeZone;

use super::chart;
use super::model::{Report, Round};
use super::words::{HEADINGS, OUTCOME, Tone, is_a_figure, length, moment};

/// How every report begins, by which a file may be replaced.
pub const SIGNATURE: &str = "<!doctype html>\n<!-- Written by ay report. -->\n";
const HEAD: &str = r#"<html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"#;
/// A longer list starts folded.
const MAX_UNFOLDED: usize = 200;

fn escape(text: &str) -> String {
    printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

fn class(tone: Tone) -> &'static str {
    match tone {
        Tone::Good => "good",
        Tone::Plain => "plain",
        Tone::Doubtful => "doubtful",
        Tone::Bad => "bad",
    }
}

pub fn render(report: &Report, zone: &TimeZone) -> String {
    let (label, (headline, tone)) = (escape(report.label()), report.headline());
    let mut page = format!(
        "{SIGNATURE}{HEAD}\n<title>{headline}: {label}</title>\n<style>\n{}</style>\n<main>\n\
         <header><p class=dim>Aye · {label}</p><h1 class={}>{headline}</h1><p class=cause>{}</p>",
        include_str!("page.css"),
        class(tone),
        escape(report.cause()),
    );
    page.extend(
        report.next_step().map(|(command, effect)| format!("<p><code>{command}</code> {effect}.</p>")),
    );
    page += "</header>\n<dl class=totals>";
    for [name, figure, remark] in report.totals().iter().map(|total| total.each_ref().map(|it| escape(it))) {
        page += &format!("<div><dt>{name}<dd><b>{figure}</b><span class=dim>{remark}</span></div>");
    }
    page += "</dl>\n";
    page += &chart::render(report);

    page += &list("Held acts", &report.held, |held| {
        let [act, reason] = [&held.decision.act, &held.decision.reason].map(|text| escape(text));
        (
            moment(held.at, zone),
            format!("<b>{}</b> <code>{act}</code> <span class=dim>{reason}</span>", held.ruling()),
        )
    });
    page += &section("Rounds", report.rounds.len(), &rounds(&report.rounds, zone));
    let reverted: Vec<_> =
        report.rounds.iter().filter_map(|round| Some((round, round.reference.as_ref()?))).collect();
    page += &list("Reverted rounds", &reverted, |(round, reference)| {
        (
            format!("{}, {}", round.round, round.outcome),
            format!("<code>git show {}</code>", escape(reference)),
        )
    });
    page += &list("Waits", &report.waits, |wait| {
        (moment(wait.since, zone), format!("<b>{}</b> {}", length(wait.seconds), wait.reason))
    });
    page += &list("Switches", &report.switches, |switch| {
        (moment(switch.at, zone), format!("to <b>{}</b>: {}", escape(&switch.agent), escape(&switch.why)))
    });
    let mut setting = report.setting(zone);
    setting.extend(zone.iana_name().map(|name| ("Time zone", name.to_owned())));
    page +=
        &format!("<h2>The run</h2>{}", pairs(&setting, |(name, value)| (name.to_string(), escape(value))));
    page + "</main>\n"
}

fn section(title: &str, count: usize, body: &str) -> String {
    let open = if count <= MAX_UNFOLDED { " open" } else { "" };
    match count {
        0 => String::new(),
        _ => format!(
            "<details{open}><summary><h2>{title} <span class=dim>{count}</span></h2></summary>{body}</details>\n"
        ),
    }
}

fn list<T>(title: &str, items: &[T], show: impl Fn(&T) -> (String, String)) -> String {
    section(title, items.len(), &pairs(items, show))
}

/// `show` gives markup.
fn pairs<T>(items: &[T], show: impl Fn(&T) -> (String, String)) -> String {
    let rows: String =
        items.iter().map(show).map(|(name, value)| format!("<dt>{name}<dd>{value}\n")).collect();
    format!("<dl class=pairs>{rows}</dl>")
}

fn rounds(rounds: &[Round], zone: &TimeZone) -> String {
    let rows: Vec<[String; 9]> = rounds.iter().map(|round| round.cells(zone)).collect();
    let columns: Vec<usize> =
        (0..9).filter(|column| rows.iter().any(|row| !row[*column].is_empty())).collect();
    let cell = |tag: &str, column: usize, tone: &str, text: &str| {
        let side = if is_a_figure(column) { "figure" } else { "" };
        format!("<{tag} class=\"{} {side} {tone}\">{}", HEADINGS[column].to_lowercase(), escape(text))
    };
    let mut table = String::from("<div class=scrolls><table><thead><tr>");
    table.extend(columns.iter().map(|column| cell("th", *column, "", HEADINGS[*column])));
    for (round, row) in rounds.iter().zip(&rows) {
        table += "\n<tbody><tr>";
        let tone = |column| if column == OUTCOME { class(round.tone()) } else { "" };
        table.extend(columns.iter().map(|column| cell("td", *column, tone(*column), &row[*column])));
        table.extend(
            reply(round).map(|reply| format!("<tr><td class=reply colspan={}>{reply}", columns.len())),
        );
    }
    table + "</table></div>"
}

fn reply(round: &Round) -> Option<String> {
    let commit = round.commit.as_ref().map(|commit| format!("Committed as {commit}")).unwrap_or_default();
    let parts: Vec<&str> = [&round.said, &round.feedback, &commit]
        .map(|it| it.trim())
        .into_iter()
        .filter(|it| !it.is_empty())
        .collect();
    let gist = escape(&beginning(&one_line(parts.first()?), 160));
    Some(format!("<details><summary>{gist}</summary><pre>{}</pre></details>", escape(&parts.join("\n\n"))))
}
