pub mod files;
pub mod process;
pub mod pty;
pub mod reactor;
pub mod socket;
pub mod terminal;
