//! Measures `ay code` beside Claude Code, Codex and Pi. Linux only. `scripts/bench code` runs it.
#![cfg_attr(not(unix), no_main)]
#![cfg(unix)]

use std::time::{Duration, Instant};

use aye_testkit::model::Model;
use aye_testkit::{HOLD, Lab, Terminal};
use serde_json::Value;

const RUNS: usize = 5;
const CALLS: usize = 50;

struct Agent {
    name: &'static str,
    program: &'static [&'static str],
    headless: &'static [&'static str],
    /// It shows once the input box does.
    sign: &'static str,
}

const AGENTS: [Agent; 4] = [
    Agent { name: "code", program: &["ay", "code"], headless: &["--mode=auto", "-p"], sign: "❯" },
    Agent { name: "claude", program: &["claude"], headless: &["--allowedTools=Bash", "-p"], sign: "❯" },
    Agent {
        name: "codex",
        program: &["codex"],
        headless: &["exec", "--sandbox=danger-full-access"],
        sign: "›",
    },
    Agent { name: "pi", program: &["pi"], headless: &["-p"], sign: "───" },
];

fn ms(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

fn share(mut values: Vec<f64>, share: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    values[((values.len() - 1) as f64 * share).round() as usize]
}

fn command(lab: &Lab, agent: &Agent, args: &[&str]) -> std::process::Command {
    let mut command = lab.command(agent.program[0]);
    command.args(&agent.program[1..]).args(args);
    command
}

/// A field of a file in /proc, summed over the lab's processes but for the shell that waits.
fn mebibytes(lab: &Lab, file: &str, field: &str) -> f64 {
    let read =
        |pid: u32, file: &str| std::fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap_or_default();
    let own = lab
        .processes()
        .into_iter()
        .filter(|pid| !["bash", "sh", "sleep"].contains(&read(*pid, "comm").trim()));
    let size = |pid| read(pid, file).split_once(field)?.1.split_whitespace().next()?.parse::<f64>().ok();
    own.filter_map(size).sum::<f64>() / 1024.0
}

fn cpu_ms(lab: &Lab) -> f64 {
    let threads = lab
        .processes()
        .into_iter()
        .flat_map(|pid| std::fs::read_dir(format!("/proc/{pid}/task")))
        .flatten()
        .flatten();
    let time = |it: std::fs::DirEntry| {
        std::fs::read_to_string(it.path().join("schedstat")).ok()?.split(' ').next()?.parse::<f64>().ok()
    };
    threads.filter_map(time).sum::<f64>() / 1e6
}

fn pause(terminal: &mut Terminal, ms: u64) {
    let began = Instant::now();
    terminal.until("a pause", |_| (began.elapsed() >= Duration::from_millis(ms)).then_some(()));
}

fn timed(terminal: &mut Terminal, keys: &str, shown: &str) -> f64 {
    let began = Instant::now();
    terminal.send(keys);
    terminal.expect(shown);
    ms(began.elapsed())
}

/// The first request, the whole task, and the peak memory.
fn headless(lab: &Lab, model: &Model, agent: &Agent) -> [f64; 3] {
    let task: String = (0..CALLS).map(|it| format!("then @run{{echo {it} >> log; seq 200}} ")).collect();
    let start = |task: &str| lab.start(command(lab, agent, &[agent.headless, &[task]].concat()));
    let (mut first, mut total) = (Vec::new(), Vec::new());
    for _ in 0..RUNS {
        lab.write("project/log", "");
        let (before, began) = (model.requests().len(), Instant::now());
        let (status, _, stderr) = start(&task).wait();
        total.push(ms(began.elapsed()));
        assert!(status == 0 && lab.read("project/log").lines().count() == CALLS, "{}: {stderr}", agent.name);
        first.push(ms(model.requests()[before].at - began));
    }
    let run = start(&format!("{task} @run{{{HOLD}}}"));
    lab.await_file("project/held");
    let peak = mebibytes(lab, "status", "VmHWM:");
    lab.release();
    run.wait();
    [share(first, 0.5), share(total, 0.5), peak]
}

/// Also gives how long it took until a key showed. Some drop the first ones.
fn open(lab: &Lab, agent: &Agent, args: &[&str]) -> (Terminal, f64) {
    let began = Instant::now();
    let (mut terminal, mut typed) = (lab.terminal(command(lab, agent, args)), None::<Instant>);
    terminal.expect(agent.sign);
    terminal.until("a key to show", |it| {
        if typed.is_none_or(|at| at.elapsed() > Duration::from_millis(100)) {
            it.send("Ж");
            typed = Some(Instant::now());
        }
        it.text().find('Ж')
    });
    (terminal, ms(began.elapsed()))
}

fn close(lab: &Lab, terminal: Terminal) {
    aye_sys::tree::end(&lab.processes(), true);
    terminal.close();
}

/// The median and the 99th percentile.
fn echo_while_streaming(terminal: &mut Terminal) -> [f64; 2] {
    pause(terminal, 500);
    terminal.send("\x15\x1b[200~@drip{} go\x1b[201~");
    pause(terminal, 500);
    timed(terminal, "\r", "A dripping line");
    let mut times = Vec::new();
    for key in ('\u{4e00}'..).take(200).map(String::from) {
        pause(terminal, 25);
        times.push(timed(terminal, &key, &key));
    }
    [share(times.clone(), 0.5), share(times, 0.99)]
}

/// The usable prompt, memory and CPU at rest, and the echo.
fn interactive(lab: &Lab, agent: &Agent) -> [f64; 5] {
    // It answers the dialogs of a first run.
    lab.ok(&[agent.name, "--exit-on-idle=1s", "--no-sandbox", "--guard=off", "hello"]);
    let launch = |_| {
        let (terminal, time) = open(lab, agent, &[]);
        close(lab, terminal);
        time
    };
    let (ready, mut terminal) = (share((0..RUNS).map(launch).collect(), 0.5), open(lab, agent, &[]).0);
    pause(&mut terminal, 5000);
    let before = cpu_ms(lab);
    pause(&mut terminal, 5000);
    let (cpu, memory) = ((cpu_ms(lab) - before).max(0.0), mebibytes(lab, "smaps_rollup", "Pss:"));
    let [median, tail] = echo_while_streaming(&mut terminal);
    close(lab, terminal);
    [ready, memory, cpu, median, tail]
}

fn long_conversation(lab: &Lab) {
    lab.ok(&["code", "-p", "@rows{3}"]);
    let project =
        std::fs::read_dir(lab.path("home/.aye/code/projects")).unwrap().next().unwrap().unwrap().path();
    let path = std::fs::read_dir(project.join("sessions")).unwrap().next().unwrap().unwrap().path();
    let lines: Vec<Value> =
        std::fs::read_to_string(&path).unwrap().lines().map(|it| serde_json::from_str(it).unwrap()).collect();
    let turn = lines.iter().filter(|it| it["type"] == "prompt" || it["type"] == "reply");
    let numbered =
        lines.iter().chain(turn.cycle().take(4998)).cloned().enumerate().map(|(number, mut line)| {
            line["number"] = number.into();
            format!("{line}\n")
        });
    std::fs::write(path, numbered.collect::<String>()).unwrap();
    let (mut terminal, ready) = open(lab, &AGENTS[0], &["--continue"]);
    let [median, tail] = echo_while_streaming(&mut terminal);
    println!("5,000 messages: prompt {ready:.0} ms, echo {median:.1} ms, 99th percentile {tail:.1} ms");
    close(lab, terminal);
}

fn many_files(lab: &Lab) {
    let name =
        |number: usize| format!("src/part{}/module{}/widget{number}.rs", number / 1000, number / 50 % 20);
    (0..100_000).for_each(|it| lab.write(&format!("project/{}", name(it)), ""));
    let mut terminal = open(lab, &AGENTS[0], &[]).0;
    let cold = timed(&mut terminal, "\x15@widget99999", &name(99_999));
    let search = |number: usize| {
        terminal.send(format!("\x15@wid{}", number / 10));
        pause(&mut terminal, 150);
        terminal.send(format!("\x15\x1b[200~@wid{}\x1b[201~", number / 10));
        pause(&mut terminal, 50);
        timed(&mut terminal, &(number % 10).to_string(), &name(number))
    };
    let times: Vec<f64> = (10_007..100_000).step_by(3001).map(search).collect();
    println!(
        "@ over 100,000 files: {:.0} ms, at worst {:.0} ms; right after the start {cold:.0} ms",
        share(times.clone(), 0.5),
        share(times, 1.0)
    );
    close(lab, terminal);
}

fn main() {
    let ay = std::fs::canonicalize(std::env::args().nth(1).expect("name the ay to measure")).unwrap();
    let with_lab = || {
        let model = Model::start();
        (Lab::with_real_clis(ay.to_str().unwrap(), &model), model)
    };
    println!("         first ms   task ms  peak MiB prompt ms  rest MiB  CPU ms/5s  echo ms    p99 ms");
    for agent in &AGENTS {
        let (lab, model) = with_lab();
        let figures = [&headless(&lab, &model, agent)[..], &interactive(&lab, agent)].concat();
        println!("{:7}{}", agent.name, figures.iter().map(|it| format!("{it:10.1}")).collect::<String>());
    }
    long_conversation(&with_lab().0);
    many_files(&with_lab().0);
}
