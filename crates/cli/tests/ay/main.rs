//! The real binary, in a scratch home. One test program, so that it links once.
#![cfg(unix)]

macro_rules! for_claude_and_codex {
    ($($name:ident: $test:ident $($args:expr)?;)*) => {
        mod claude { $(#[test] fn $name() { super::$test("claude" $(, $args)?) })* }
        mod codex { $(#[test] fn $name() { super::$test("codex" $(, $args)?) })* }
    };
}

mod all_clis;
mod code;
mod commands;
mod crashes;
mod fleet;
mod hub;
mod launching;
mod limit_messages;
mod looping;
mod real_clis;
mod report;
mod safety;
mod scripts;
mod shipping;
mod team;
mod terminal;
mod undo;

const AY: &str = env!("CARGO_BIN_EXE_ay");
