//! Bounds on the work for one verdict. An act that passes one is held.

/// Bytes in a command.
pub const LENGTH: usize = 8 << 20;
/// Words, operators and expansions in one piece of shell text.
pub const TOKENS: usize = 100_000;
/// Levels of brackets, blocks, substitutions and wrappers.
pub const NESTING: usize = 48;
/// Levels of `case`. The grammar reads an arm up to twice, so each level can double the time.
pub const CASE_NESTING: usize = 4;
/// Steps of judging: a command, a word, a look at a path, or `BYTES_PER_STEP` of text.
pub const STEPS: usize = 200_000;
pub const BYTES_PER_STEP: usize = 256;
/// Words that one word's braces may stand for. Longer number ranges count as one unknown name.
pub const BRACE_WORDS: usize = 1024;
/// Bytes in a path.
pub const PATH: usize = 4096;
/// Links followed in one path.
pub const LINKS: usize = 40;
/// States of the shell that are kept apart. More are merged, and what differs becomes unknown.
pub const WORLDS: usize = 12;
/// Bytes in a script file. A longer one counts as an unknown program.
pub const SCRIPT_LENGTH: u64 = 64 << 10;
/// Steps for all script files together.
pub const SCRIPT_STEPS: usize = 20_000;
