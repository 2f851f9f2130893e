//! The page's charts. Places are percentages, so a chart fits any width while its text keeps its size.

use aye_proto::plan::Goal;
use aye_proto::run::Fate;

use super::model::{Report, Round, Score};
use super::words::{length, money, number};

/// More marks than this would only cover each other.
const MAX_MARKS: usize = 1000;
/// How far beyond the baseline the scale goes, in multiples of the gain. One wild round must not flatten it.
const MAX_LOSS: f64 = 1.0;
const TIME_STEPS: [f64; 12] = [1.0, 2.0, 5.0, 15.0, 30.0, 60.0, 120.0, 300.0, 600.0, 900.0, 1800.0, 3600.0];

/// Every value is inside `low..=high`, which are multiples of `step`.
struct Scale {
    low: f64,
    high: f64,
    step: f64,
    last_round: f64,
}

/// The least of 1, 2, 5, 10, 20… that is at least `rough`.
fn round_step(rough: f64) -> f64 {
    let power = 10f64.powf(rough.log10().floor());
    [1.0, 2.0, 5.0].into_iter().map(|it| it * power).find(|step| *step >= rough).unwrap_or(10.0 * power)
}

impl Scale {
    fn new(low: f64, high: f64, steps: &[f64], rounds: &[Round]) -> Self {
        let rough = if high > low { (high - low) / 5.0 } else { low.abs().max(1.0) / 10.0 };
        let step = steps.iter().copied().find(|step| *step >= rough).unwrap_or_else(|| round_step(rough));
        let low = (low / step).floor() * step;
        let last_round = rounds.last().map_or(1, |last| last.round.max(1)).into();
        Self { low, high: ((high / step).ceil() * step).max(low + step), step, last_round }
    }

    fn x(&self, round: f64) -> f64 {
        (round + 0.5) / (self.last_round + 1.0) * 100.0
    }

    fn y(&self, value: f64) -> f64 {
        ((self.high - value) / (self.high - self.low) * 100.0).clamp(0.0, 100.0)
    }

    fn figure(&self, title: &str, legend: &str, marks: &str, show: fn(f64) -> String) -> String {
        let (mut axes, mut widest) = (String::new(), 0);
        let values = (0..10).map(|index| self.low + f64::from(index) * self.step);
        for value in values.take_while(|value| *value < self.high + self.step / 2.0) {
            let label = show((value / self.step).round() * self.step + 0.0).replace('<', "&lt;");
            let y = self.y(value);
            widest = widest.max(label.len());
            axes += &format!(
                r#"<line x2="100%" y1="{y:.2}%" y2="{y:.2}%"/><text x="-8" y="{y:.2}%" dy="4" text-anchor="end">{label}</text>"#
            );
        }
        let step = round_step(self.last_round / 6.0).max(1.0);
        for round in (0..8).map(|index| f64::from(index) * step).take_while(|round| *round <= self.last_round)
        {
            let x = self.x(round);
            axes += &format!(r#"<text x="{x:.2}%" y="100%" dy="20" text-anchor="middle">{round}</text>"#);
        }
        format!(
            "<figure><figcaption><h2>{title}</h2>{legend}</figcaption><div class=plot style=\"padding-left:{}ch\">\
             <svg role=\"img\" aria-label=\"{title}\">{axes}{marks}</svg></div></figure>\n",
            widest + 2
        )
    }
}

pub fn render(report: &Report) -> String {
    let rounds = &report.rounds;
    report.metric.as_ref().and_then(|score| metric(score, rounds)).unwrap_or_else(|| {
        let time = bars("Time by round", rounds, |round| Some(round.active_seconds), &TIME_STEPS, length);
        let cost = bars("Cost by round", rounds, |round| round.cost, &[0.01], money);
        time.into_iter().chain(cost).collect()
    })
}

fn metric(score: &Score, rounds: &[Round]) -> Option<String> {
    let baseline = score.baseline.filter(|_| !rounds.is_empty())?;
    let bests = || rounds.iter().filter_map(|round| round.best).chain([baseline]);
    let ends = |(low, high): (f64, f64), value: f64| (low.min(value), high.max(value));
    let (low, high) = bests().fold((baseline, baseline), ends);
    let reach = if high > low { (high - low) * MAX_LOSS } else { f64::INFINITY };
    let near =
        rounds.iter().filter_map(|it| it.metric).filter(|it| (low - reach..=high + reach).contains(it));
    let (low, high) = near.fold((low, high), ends);
    let scale = Scale::new(low, high, &[], rounds);

    let (mut line, mut best) = (format!("M{:.2} {:.2}", scale.x(0.0), scale.y(baseline)), baseline);
    let (mut kept, mut reverted, mut has_strays) = (String::new(), String::new(), false);
    let (stride, radius) = (rounds.len().div_ceil(MAX_MARKS), if rounds.len() > 150 { 2 } else { 4 });
    for (index, round) in rounds.iter().enumerate() {
        let (x, is_kept) = (scale.x(round.round.into()), round.fate == Some(Fate::Kept));
        if let Some(new) = round.best.filter(|new| *new != best) {
            line += &format!("H{x:.2}V{:.2}", scale.y(new));
            best = new;
        }
        if !is_kept && (index % stride != 0 || matches!(round.fate, None | Some(Fate::Unchanged))) {
            continue;
        }
        let value = round.metric.map(number).unwrap_or_else(|| "no score".into());
        let title = format!("<title>Round {}: {value}, {}</title>", round.round, round.outcome);
        let marks = if is_kept { &mut kept } else { &mut reverted };
        *marks += &match round.metric.filter(|it| (low..=high).contains(it)).map(|it| scale.y(it)) {
            Some(y) => format!(r#"<circle cx="{x:.2}%" cy="{y:.2}%" r="{radius}">{title}</circle>"#),
            None => {
                has_strays = true;
                let y = if score.goal == Goal::Min { 0 } else { 100 };
                format!(
                    r#"<text class="stray" x="{x:.2}%" y="{y}%" dy="5" text-anchor="middle">×{title}</text>"#
                )
            }
        };
    }
    let marks = format!(
        r#"<g class="reverted">{reverted}</g><svg viewBox="0 0 100 100" preserveAspectRatio="none"><path d="{line}H100"/></svg><g class="kept">{kept}</g>"#
    );
    let legend = format!(
        "<span><i class=good>━</i> best so far</span><span><i class=good>●</i> kept</span><span><i>○</i> reverted</span>{}\
         <span>{} is better</span>",
        if has_strays { "<span><i class=bad>×</i> no score, or off the scale</span>" } else { "" },
        if score.goal == Goal::Min { "lower" } else { "higher" },
    );
    Some(scale.figure("Metric by round", &legend, &marks, number))
}

fn bars(
    title: &str,
    rounds: &[Round],
    value: fn(&Round) -> Option<f64>,
    steps: &[f64],
    show: fn(f64) -> String,
) -> Option<String> {
    let values: Vec<(u32, f64)> =
        rounds.iter().filter_map(|round| Some((round.round, value(round)?))).collect();
    let high = values.iter().map(|(_, value)| *value).reduce(f64::max)?;
    let (scale, stride) = (Scale::new(0.0, high, steps, rounds), values.len().div_ceil(MAX_MARKS));
    let width = (stride as f64 * 80.0 / (scale.last_round + 1.0)).min(8.0);
    let highest = values.chunks(stride).filter_map(|chunk| chunk.iter().max_by(|a, b| a.1.total_cmp(&b.1)));
    let marks = highest.map(|(round, value)| {
        let (x, y) = (scale.x((*round).into()) - width / 2.0, scale.y(*value));
        format!(
            r#"<rect x="{x:.2}%" y="{y:.2}%" width="{width:.3}%" height="{:.2}%"><title>Round {round}: {}</title></rect>"#,
            100.0 - y,
            show(*value).replace('<', "&lt;")
        )
    });
    let legend =
        if stride > 1 { format!("<span>the highest of each {stride}</span>") } else { String::new() };
    Some(scale.figure(title, &legend, &marks.collect::<String>(), show))
}
