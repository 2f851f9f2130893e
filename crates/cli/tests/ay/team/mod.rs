//! The task list, questions, MCP and crews.

mod crew;
mod gates;
mod journal;
mod mcp;
mod questions;
mod sandboxes;
mod tasks;

use aye_testkit::{Lab, assert_has, until};

use crate::AY;

fn words(line: &str) -> Vec<String> {
    shlex::split(&format!("todo {line}")).unwrap()
}

/// `ay todo LINE`, which must succeed.
#[track_caller]
fn todo(lab: &Lab, line: &str) -> String {
    lab.ok(&words(line).iter().map(String::as_str).collect::<Vec<_>>())
}

#[track_caller]
fn refused(lab: &Lab, status: i32, line: &str) -> String {
    lab.fails(status, &words(line).iter().map(String::as_str).collect::<Vec<_>>())
}

fn git(lab: &Lab, line: &str) -> String {
    let mut git = lab.command("git");
    git.args(line.split(' '));
    lab.run(git).1
}

/// One field of each task, with `-` for none.
#[track_caller]
fn each(lab: &Lab, field: &str) -> Vec<String> {
    let tasks = lab.json(&["todo", "ls"]);
    tasks.as_array().unwrap().iter().map(|task| task[field].as_str().unwrap_or("-").to_owned()).collect()
}

/// With two idle fake agents, `one` and `two`.
fn pair() -> Lab {
    let lab = Lab::with_fake(AY);
    lab.idle("claude", "one", &[]);
    lab.idle("claude", "two", &[]);
    lab
}

#[track_caller]
fn prompt_with(lab: &Lab, part: &str) -> String {
    until(part, || lab.prompts().into_iter().find(|it| it.contains(part)))
}
