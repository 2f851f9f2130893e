//! `ay tail` and `ay read`

use std::collections::HashMap;
use std::time::{Duration, Instant};

use aye_proto::Record;
use aye_proto::text::{letters, printable};
use aye_session::reading::Page;
use aye_store::{Home, TextReader};
use serde_json::json;

use crate::failure::Failure;
use crate::hubs::Server;
use crate::{fleet, ui};

const POLL: Duration = Duration::from_millis(150);
/// A row of a running turn is printed once it has stood this long, which a ticking clock never does.
const STEADY: Duration = Duration::from_millis(1200);

/// Print the end of an agent's conversation
#[derive(clap::Args)]
pub struct Tail {
    #[arg(help = fleet::AGENT)]
    agent: String,
    /// How many lines
    #[arg(short = 'n', long, default_value_t = 96, value_name = "N")]
    lines: usize,
    /// Keep printing until the agent ends
    #[arg(short, long)]
    follow: bool,
    /// Print JSON objects with `id` and `text`
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: Server,
}

/// Print all that is kept of an agent's conversation
#[derive(clap::Args)]
pub struct Read {
    #[arg(help = fleet::AGENT)]
    agent: String,
    /// Print one JSON object with `id` and `text`
    #[arg(long)]
    json: bool,
}

fn print(agent: &Record, lines: &[&str], as_json: bool) {
    let text = printable(&lines.join("\n"));
    match as_json {
        true => ui::json(&json!({"id": agent.id, "text": text})),
        false if lines.is_empty() => {}
        false => ui::out(&(text + "\n")),
    }
}

pub fn read(args: &Read, home: &Home) -> Result<i32, Failure> {
    let agent = fleet::find(home, &args.agent)?;
    let view = aye_session::reading::view(home, &agent);
    let reader = TextReader::of(&home.agent_folder(&agent.id));
    if reader.start() > 0 {
        ui::note(&format!("the first {} MiB are no longer kept", reader.start() >> 20));
    }
    let text = String::from_utf8_lossy(&reader.between(0, view.logged)).into_owned() + &view.unlogged;
    print(&agent, &text.trim_end().lines().collect::<Vec<_>>(), args.json);
    Ok(0)
}

pub fn tail(args: &Tail, home: &Home) -> Result<i32, Failure> {
    let Some(hubs) = args.server.hubs()? else {
        let agent = fleet::find(home, &args.agent)?;
        return follow(args, &agent, |after| Ok(Page::of(home, &agent, after, args.lines)));
    };
    let agent = hubs.find(&args.agent)?;
    follow(args, &agent.record, |after| {
        let query =
            after.map_or(format!("lines={}", args.lines.min(1_000_000)), |after| format!("after={after}"));
        hubs.get(&format!("/api/agents/{}/text?{query}", agent.key))
    })
}

fn follow(
    args: &Tail,
    agent: &Record,
    read: impl Fn(Option<u64>) -> Result<Page, Failure>,
) -> Result<i32, Failure> {
    let mut page = read(None)?;
    let text = page.last_lines(args.lines);
    print(agent, &text.lines().collect::<Vec<_>>(), args.json);
    let (mut logged, mut follower) = (page.logged, Follower::default());
    follower.news("", &page.unlogged, true, Instant::now());
    while args.follow && page.is_alive && !ui::output_has_ended() {
        std::thread::sleep(POLL);
        page = read(Some(logged))?;
        logged = logged.max(page.logged);
        let news = follower.news(&page.finished, &page.unlogged, page.is_still, Instant::now());
        if !news.is_empty() {
            print(agent, &news, args.json);
        }
    }
    Ok(0)
}

/// Prints each line once, though it is first seen on the screen and later in the log.
#[derive(Default)]
struct Follower {
    /// For each row on screen, by its letters: since when it has stood there, or `None` once it is printed.
    rows: HashMap<String, Vec<Option<Instant>>>,
    /// The log ended in a blank line, which is printed before whatever follows it.
    after_blank: bool,
}

impl Follower {
    fn news<'a>(
        &mut self,
        finished: &'a str,
        unlogged: &'a str,
        is_still: bool,
        now: Instant,
    ) -> Vec<&'a str> {
        let mut before = std::mem::take(&mut self.rows);
        let lines =
            finished.lines().map(|line| (line, true)).chain(unlogged.lines().map(|line| (line, false)));
        let (mut news, mut gap) = (Vec::new(), false);
        for (line, is_finished) in lines {
            if line.trim().is_empty() {
                gap = true;
                continue;
            }
            let key = Some(letters(line)).filter(|it| !it.is_empty()).unwrap_or_else(|| line.to_owned());
            let known = before.get_mut(&key).filter(|rows| !rows.is_empty()).map(|rows| rows.remove(0));
            let mut since = known.unwrap_or(Some(now));
            if since.take_if(|since| is_finished || is_still || now >= *since + STEADY).is_some() {
                news.extend((gap || self.after_blank).then_some("").into_iter().chain([line]));
                self.after_blank = false;
            }
            if !is_finished {
                self.rows.entry(key).or_default().push(since);
            }
            gap = false;
        }
        self.after_blank |= gap && unlogged.trim().is_empty() && !finished.is_empty();
        news
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_line_is_printed_once_and_a_ticking_one_only_in_its_last_form() {
        let (mut follower, start) = (Follower::default(), Instant::now());
        let steps = [
            ("", "ask\nrun 1s\n", false),
            ("", "ask\nrun 2s\n", false),
            ("", "ask\nrun 3s\n", false),
            ("ask\n", "ran\n\nok\n", true),
            ("ran\n\nok\n", "ok\n", true),
        ];
        let at = |second: usize| start + Duration::from_secs(second as u64);
        let printed = steps
            .iter()
            .enumerate()
            .flat_map(|(second, step)| follower.news(step.0, step.1, step.2, at(second)));
        assert_eq!(printed.collect::<Vec<_>>(), ["ask", "ran", "", "ok", "ok"]);
    }
}
