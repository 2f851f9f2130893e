//! Each kind of task, and the steps that it goes through.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

macro_rules! named {
    ($(#[$meta:meta])* $type:ident { $($(#[$inner:meta])* $variant:ident = $name:literal),* $(,)? }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        $(#[$meta])*
        pub enum $type { $($(#[$inner])* #[serde(rename = $name)] $variant),* }

        impl $type {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.write_str(self.name())
            }
        }

        impl FromStr for $type {
            type Err = String;
            fn from_str(name: &str) -> Result<Self, String> {
                let found = Self::ALL.iter().find(|it| it.name().eq_ignore_ascii_case(name));
                found.copied().ok_or_else(|| format!("choose from {}", [$($name),*].join(", ")))
            }
        }
    };
}

named!(#[derive(Default)] Kind {
    #[default] Code = "code",
    Decision = "decision",
    Doc = "doc",
    Investigation = "investigation",
    Human = "human",
    Question = "question",
});

named!(Stage {
    Doing = "doing",
    Merged = "merged",
    Shipped = "shipped",
    Verifying = "verifying",
    VerifyFailed = "verify-failed",
    Deciding = "deciding",
    Decided = "decided",
    Drafting = "drafting",
    Review = "review",
    Investigating = "investigating",
    Reported = "reported",
    Pending = "pending",
    Answered = "answered",
    Done = "done",
    Cancelled = "cancelled",
});

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    pub from: Stage,
    pub gate: Option<&'static str>,
    pub to: Stage,
}

impl Kind {
    /// The first step leaves the first stage. Of two gated steps from one stage, the second is for a failure.
    pub fn steps(self) -> &'static [Step] {
        use Stage::*;
        macro_rules! steps {
            ($($from:ident $([$gate:literal])? $to:ident),*) => {
                &[$(Step { from: $from, gate: steps!(@gate $($gate)?), to: $to }),*]
            };
            (@gate) => { None };
            (@gate $gate:literal) => { Some($gate) };
        }
        match self {
            Self::Code => steps![
                Doing Merged, Merged Shipped, Shipped Verifying,
                Verifying ["verify-green"] Done, Verifying ["verify-red"] VerifyFailed, VerifyFailed Doing
            ],
            Self::Decision => steps![Deciding ["human-decided"] Decided, Decided Done],
            Self::Doc => steps![Drafting Review, Review ["human-approved"] Done, Review Drafting],
            Self::Investigation => steps![
                Investigating Reported, Reported ["human-acknowledged"] Done, Reported Investigating
            ],
            Self::Human => steps![Pending ["human-replied"] Decided, Decided Done],
            Self::Question => steps![Pending ["answer-received"] Answered, Answered Done],
        }
    }

    pub fn first_stage(self) -> Stage {
        self.steps()[0].from
    }

    /// There is work in it for whoever takes it, and not only a wait for someone's word.
    pub fn is_work(self) -> bool {
        self.steps()[0].gate.is_none()
    }
}

impl Step {
    pub fn needs_a_person(&self) -> bool {
        self.gate.is_some_and(|gate| gate.starts_with("human-"))
    }
}

impl fmt::Display for Step {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.gate {
            Some(gate) => write!(out, "{} (by the gate {gate})", self.to),
            None => write!(out, "{}", self.to),
        }
    }
}
