//! Many agents, and the commands that act on them.

mod attaching;
mod listing;
mod messages;
mod notices;
mod real_clis;
mod resuming;
mod sturdiness;
mod worktrees;
