//! The journals of a loop, of tasks and of events. The first byte of an input chooses which.

#![no_main]

use std::fs;
use std::io::Write;
use std::sync::LazyLock;
use std::time::Duration;

use aye_cruise::{Assessed, Engine, Input, Now, Order, Prepared, Tally, Turn};
use aye_fuzz::{prepare, reads};
use aye_proto::plan::{Bounds, Goal, Metric, Plan, Seat, Window};
use aye_proto::run::{EndedBy, Entry, Line, Work};
use aye_proto::{AgentId, Stamped};
use aye_store::task_list::TaskList;
use aye_store::{Home, Journal, RunLog};
use aye_tasks::{Draft, Edit, Party, Task};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use tempfile::TempDir;

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());

const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);

const ROUND: &str = r#""entry":"baseline","metric":2.5
"entry":"began","round":1,"agent":"claude"
"entry":"saved","round":1,"start":{"snapshot":1,"head":"a","branch":"main"}
"entry":"waited","since":AT,"reason":"limit"
"entry":"halted","since":AT
"entry":"continued"
"entry":"spent","round":1,"cost":0.5,"tokens":9
"entry":"worked","round":1,"work":{"ended_by":"failure","said":"no"}
"entry":"judged","round":1,"verdict":{"fate":"worse","feedback":""}
"entry":"changed","round":1,"changes":{"files":1,"added":2,"removed":3}
"entry":"ended","round":1,"verdict":{"fate":"kept","metric":1,"is_done":false,"feedback":"more","left":["a","b"]}
"entry":"finished","ending":{"status":1},"complete":false"#;
const TASKS: &str = r#"{"version":1,"task":{"id":"T1","revision":1,"kind":"code","stage":"doing","summary":"a","owner":{"name":"b"},"createdAt":AT,"updatedAt":AT},"by":{}}
{"version":1,"task":{"id":"T2","revision":2,"kind":"doc","stage":"review","summary":"b","dependencies":["T1"],"block":{"type":"blocked-by-task","taskId":"T1"},"createdAt":AT,"updatedAt":AT},"by":{}}
"#;
const EVENTS: &str = r#"{"version":1,"at":AT,"agent":"abcd1234","event":"started","cli":"claude","pid":1,"resumed":false}
{"version":1,"at":AT,"agent":"abcd1234","event":"decided","act":"ls","allowed":true,"by":"guard","reason":"a"}
"#;

fn seeds() -> Vec<String> {
    let time = Duration::from_secs(600);
    let plain = Plan { task: "a".into(), seats: vec![Seat::default()], ..Plan::default() };
    let (minutes, wall, cost) = (Some(time), Some(time), Some(9.0));
    let full = Plan {
        timeout: Some(time),
        hard_timeout: Some(time),
        window: Some(Window { opens: 60, closes: 1200 }),
        done_when: Some("true".into()),
        metric: Some(Metric { command: "score".into(), goal: Goal::Min }),
        bounds: Bounds { loops: Some(9), minutes, wall, cost, tokens: Some(99), usage: cost, stall: Some(3) },
        ..plain.clone()
    };
    let run = |plan: Plan| {
        let planned = format!(r#""entry":"planned","plan":{}"#, serde_json::to_string(&plan).unwrap());
        let line =
            |entry| format!("{{\"version\":1,\"at\":AT,\"active\":{{\"secs\":1,\"nanos\":0}},{entry}}}\n");
        format!("0{}", String::from_iter([&*planned].into_iter().chain(ROUND.lines()).map(line)))
    };
    let seeds = [run(plain), run(full), format!("1{TASKS}"), format!("2{EVENTS}")];
    seeds.map(|seed| seed.replace("AT", &format!("\"{NOW}\""))).into()
}

/// Whatever the file holds, the loop resumes, and a later line is read back.
fn check_run(home: &Home, bytes: &[u8]) {
    let folder = home.agent_folder(&AgentId::try_from(String::from("abcd1234")).unwrap());
    fs::create_dir_all(folder.path()).unwrap();
    fs::write(folder.path().join("run.jsonl"), bytes).unwrap();
    let Ok(lines) = RunLog::read(&folder) else { return };
    let mut lines = Vec::from_iter(lines);
    let mut tally = Tally::default();
    lines.iter().for_each(|line| tally.apply(line));
    tally.summary(NOW);
    resume(tally);
    let line = Line { version: Line::VERSION, at: NOW, active: Duration::ZERO, entry: Entry::Continued };
    RunLog::open(&folder).unwrap().append(&line).unwrap();
    lines.push(line);
    assert_eq!(Vec::from_iter(RunLog::read(&folder).unwrap()), lines);
}

fn resume(tally: Tally) {
    let at = |step| {
        let steady = Duration::from_secs(step);
        Now { wall: NOW + steady, steady }
    };
    let mut engine = Engine::plain(Duration::from_secs(60), TimeZone::UTC, at(1));
    engine.run(tally.plan.clone(), tally, NOW);
    for now in (2..10).map(at) {
        engine.tick(now);
        drop((engine.progress(), engine.settings(), engine.money_left()));
        for order in engine.take_orders() {
            let input = match order {
                Order::Prepare(_) => Input::Prepared(Ok(Prepared::nothing())),
                Order::Assess(_) => Input::Assessed(Ok(Assessed::default())),
                Order::Prompt { .. } => {
                    Input::Turn(Turn::Over(Work { ended_by: EndedBy::Report, said: "done".into() }))
                }
                _ => continue,
            };
            engine.input(input, now);
        }
    }
}

/// A new task harms no other, and the checkpoint says what the journal does.
fn check_tasks(home: &Home, bytes: &[u8]) {
    fs::create_dir_all(home.path().join(".aye-todo")).unwrap();
    let list = TaskList::of(home.path());
    fs::write(list.journal(), bytes).unwrap();
    let read = || list.read().map(|contents| contents.board.tasks().cloned().collect::<Vec<Task>>());
    let Ok(mut tasks) = read() else { return };
    let draft = Draft {
        words: Edit { summary: Some("new".into()), ..Edit::default() },
        dependencies: tasks.iter().map(|task| task.id).take(3).collect(),
        ..Draft::default()
    };
    let Ok(changed) = list.change(&Party::person(), |turn| turn.create(draft)) else { return };
    tasks.push(changed.contents.board.get(changed.outcome).unwrap().clone());
    assert_eq!(read().unwrap(), tasks);
    fs::remove_file(list.folder().join("todo-checkpoint.json")).unwrap();
    assert_eq!(read().unwrap(), tasks);
}

/// One who follows the file as it grows gets what a later reader does.
fn check_events(home: &Home, bytes: &[u8]) {
    let journal = Journal::of(home);
    let mut file = fs::File::create(journal.path()).unwrap();
    let (mut follower, mut events) = (Journal::of(home).follow(), Vec::new());
    let mut rest = bytes;
    for read in reads(bytes).take(8) {
        file.write_all(rest.split_off(..read.len()).unwrap()).unwrap();
        events.extend(follower.entries());
    }
    file.write_all(rest).unwrap();
    journal.append(r#"{"event":"last"}"#).unwrap();
    events.extend(follower.entries());
    assert_eq!(events.last().unwrap()["event"], "last");
    assert_eq!(events, journal.follow().entries());
    for event in events.into_iter().filter_map(|event| serde_json::from_value::<Stamped>(event).ok()) {
        assert_eq!(serde_json::from_str::<Stamped>(&serde_json::to_string(&event).unwrap()).unwrap(), event);
    }
}

libfuzzer_sys::fuzz_target!(
    init: prepare(seeds(), &["tasks/src/kind.rs", "store/src/task_list"], &["\u{feff}", " (abandoned)\n"]),
    |input: &[u8]| {
        let Some((choice, bytes)) = input.split_first() else { return };
        let home = Home::at(FOLDER.path().join("home"));
        fs::create_dir(home.path()).unwrap();
        [check_run, check_tasks, check_events][usize::from(*choice) % 3](&home, bytes);
        fs::remove_dir_all(home.path()).unwrap();
    }
);
libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    aye_fuzz::json::mutate(data, size, max_size, seed)
});
