//! One line of a session's log.

use std::path::PathBuf;

use aye_llm::{Outcome, Reply, ToolSpec, Usage};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Mode, Prompt, Todo};

pub const VERSION: u32 = 1;

/// What every request begins with. It stays the same until the next one, so that caches and signatures hold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    pub provider: String,
    pub model: String,
    pub system: String,
    pub tools: Vec<ToolSpec>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Entry {
    /// No reasoning from before it is sent again.
    Setup(Setup),
    Prompt(Prompt),
    /// Aye's own word to the model. What has a `source` is said once between two compactions.
    Reminder {
        text: String,
        source: Option<String>,
    },
    Mode {
        mode: Mode,
    },
    Reply(Reply),
    /// The call is about to have its effect.
    Started {
        call: String,
    },
    Result {
        call: String,
        outcome: Outcome,
        diff: Option<String>,
    },
    /// The model knows the file as it was with this hash.
    Seen {
        path: PathBuf,
        hash: String,
    },
    /// A file is about to change. The hash `before` names a checkpoint, and `None` is no file.
    Changed {
        path: PathBuf,
        before: Option<String>,
        after: Option<String>,
    },
    Todos {
        todos: Vec<Todo>,
    },
    Planned {
        path: PathBuf,
        text: String,
    },
    /// The summary stands for all before the line `keeps_from`.
    Compacted {
        summary: String,
        keeps_from: u64,
    },
    /// The provider has refused an image, so none from before this is sent again.
    ImagesRefused,
    /// The line `to` and those after it no longer count.
    Rewound {
        to: u64,
    },
    Spent {
        model: String,
        usage: Usage,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Line {
    pub version: u32,
    pub number: u64,
    pub at: Timestamp,
    #[serde(flatten)]
    pub entry: Entry,
}

impl Line {
    /// Lost lines leave a gap in the numbers. Any other wrong number would hide the lines after it.
    pub(super) fn can_come_at(&self, next: u64) -> bool {
        let follows = self.number.checked_sub(next).is_some_and(|gap| gap <= u32::MAX.into());
        let points_ahead =
            matches!(self.entry, Entry::Compacted { keeps_from, .. } if keeps_from > self.number);
        self.version == VERSION && follows && !points_ahead
    }
}
