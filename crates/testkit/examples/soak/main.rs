//! Twenty loops under a hub, with faults at random. Linux only. `scripts/soak` runs it.
//!
//! `world` and `agent` set it up and keep it going, `chaos` does the harm, `receipts` reads what the agents
//! got, and `prompts`, `events` and `gauges` judge.
#![cfg_attr(not(unix), no_main)]
#![cfg(unix)]

mod agent;
mod chaos;
mod disk;
mod events;
mod findings;
mod gauges;
mod hub;
mod prompts;
mod receipts;
mod window;
mod world;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use serde_json::Value;

use chaos::Chaos;
use world::World;

/// Only a run that fails waits this long, in seconds.
const PATIENCE: f64 = 300.0;

#[derive(Parser)]
#[command(name = "scripts/soak", bin_name = "scripts/soak")]
struct Options {
    #[arg(long, default_value_t = 60)]
    minutes: u32,
    /// It chooses the faults [default: a random one]
    #[arg(long)]
    seed: Option<u64>,
    /// The binary to test [default: the debug build]
    #[arg(long, value_name = "PATH")]
    ay: Option<PathBuf>,
    /// The mean time between two acts. The pause between rounds is six times that
    #[arg(long, default_value_t = 3.0, value_name = "SECONDS")]
    pace: f64,
}

/// Seconds on the wall clock, which Aye's journal and the agents' logs share.
fn now() -> f64 {
    std::time::UNIX_EPOCH.elapsed().unwrap().as_secs_f64()
}

fn rest(seconds: f64) {
    std::thread::sleep(Duration::from_secs_f64(seconds));
}

/// Without those that a full disk or a kill has torn.
fn json_lines(text: &str) -> Vec<Value> {
    text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

fn soak(world: &mut World, options: &Options, seed: u64) {
    world.launch(options.pace * 6.0);
    world.settle();
    let (mut chaos, began) = (Chaos::new(seed, options.pace), now());
    while let progress @ ..1.0 = (now() - began) / f64::from(options.minutes * 60) {
        world.tend();
        chaos.act(world, progress);
    }
    world.free_the_disks();
    world.settle();
    world.stop_the_agents();
    events::check(world);
    world.stop_the_rest();
}

fn main() -> ExitCode {
    let options = Options::parse();
    let built = std::env::current_exe().unwrap().ancestors().nth(2).unwrap().to_owned();
    let ay = options.ay.clone().unwrap_or(built.join("ay")).canonicalize().expect("there is no such ay");
    let seed = options.seed.unwrap_or_else(|| fastrand::u64(..1_000_000));
    let mut world = World::new(ay.to_str().unwrap(), built.join("fake-agent"));
    println!("{} minutes with the seed {seed}, in {}", options.minutes, world.lab.path("").display());
    if catch_unwind(AssertUnwindSafe(|| soak(&mut world, &options, seed))).is_err() {
        world.findings.violation("the soak could not go on");
    }
    for agent in &mut world.agents {
        prompts::check(agent, &world.lab, &world.disks[0], &mut world.findings);
    }
    world.gauges.check(&mut world.findings);
    if world.findings.summarize() {
        return ExitCode::SUCCESS;
    }
    world.keep();
    ExitCode::FAILURE
}
