//! Only Linux lets one process open another's pipes, so elsewhere a holder has no door.

use std::convert::Infallible;
use std::io;
use std::path::Path;
use std::time::Duration;

pub const EXISTS: bool = false;

pub fn sockets_are_forbidden() -> bool {
    false
}

pub struct Visitor(Infallible);

impl Visitor {
    pub fn knock(_: &Path, _: &str) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn greeting(&mut self, _: Duration) -> io::Result<String> {
        match self.0 {}
    }

    pub fn finish(self, _: &str) -> io::Result<[String; 3]> {
        match self.0 {}
    }
}

pub struct Host {
    pub pid: u32,
    pub request: String,
    never: Infallible,
}

impl Host {
    pub fn answer(_: &str) -> Option<Self> {
        None
    }

    pub fn say(&self, _: &str) -> io::Result<()> {
        match self.never {}
    }

    pub fn input(&self) -> io::Result<String> {
        match self.never {}
    }

    pub fn serve(&self) -> io::Result<()> {
        match self.never {}
    }

    pub fn visitor_can_write(&self, _: &Path) -> bool {
        match self.never {}
    }
}

pub fn write_only_in(_: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
