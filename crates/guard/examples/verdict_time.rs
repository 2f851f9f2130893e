//! Prints how long a verdict takes over the everyday commands. Run it with `--release`.

use std::hint::black_box;
use std::time::Instant;

#[path = "../tests/guard/scene.rs"]
mod scene;
#[path = "../tests/guard/sets.rs"]
#[allow(dead_code, reason = "only the everyday commands are timed")]
mod sets;

fn main() {
    let scene = scene::Scene::new();
    let time = |command: &String| {
        let start = Instant::now();
        black_box(scene.command(command));
        start.elapsed()
    };
    // Each command is judged once, with no warm-up, as in a hook.
    let mut times: Vec<_> = sets::everyday().iter().map(time).collect();
    let (first, count) = (times[0], times.len());
    times.sort();
    let (median, p99, max) = (times[count / 2], times[count * 99 / 100], times[count - 1]);
    println!("{count} commands: first {first:.0?}, median {median:.0?}, p99 {p99:.0?}, max {max:.0?}");
}
