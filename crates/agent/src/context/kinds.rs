//! The kinds of subagent: three of Aye's, and those in the person's and the project's files.

use std::path::Path;

use aye_proto::text::{beginning, one_line};

use super::front_matter::{Matter, lists};
use super::skills::plain_name;
use crate::places::{Places, entries, is_markdown, read_text};

const TURNS: u32 = 50;
const BUILT_IN: [(&str, &str, &[&str], &str); 3] = [
    (
        "explore",
        "Finds things in the code, and changes nothing",
        &["Read", "Grep", "Glob"],
        "Find what is asked for. Search widely, then read only what matters. Report with paths and line numbers.",
    ),
    (
        "general",
        "Does a piece of work that stands alone",
        &["*"],
        "Do the work that is asked for, and check it. Report what you changed.",
    ),
    (
        "verification",
        "Checks a finished change by running it",
        &["Read", "Grep", "Glob", "Bash"],
        "Try to show that the change is wrong: build it, run its tests, and try its edges. Fix nothing. \
         Begin your report with PASS or FAIL, and give the commands and output that show it.",
    ),
];

#[derive(Clone, Debug)]
pub struct Kind {
    pub name: String,
    pub description: String,
    pub model: Option<String>,
    pub(crate) prompt: String,
    /// The repository has defined it.
    pub(crate) is_shipped: bool,
    tools: Vec<String>,
    withheld: Vec<String>,
    turns: Option<u32>,
}

impl Kind {
    fn load(file: &Path, is_shipped: bool) -> Result<Self, String> {
        let wrong = |why: String| format!("the subagent in {} is left out: {why}", file.display());
        let matter = Matter::parse(&read_text(file)?.unwrap_or_default()).map_err(wrong)?;
        let turns = matter
            .text("maxturns")
            .map(|it| it.parse().map_err(|_| wrong("its maxTurns is no number".into())));
        Ok(Self {
            name: plain_name(
                &matter.text("name").unwrap_or(file.file_stem().unwrap_or_default().to_string_lossy().into()),
            ),
            description: beginning(&one_line(&matter.text("description").unwrap_or_default()), 1024),
            // Claude Code's short names are no provider's ids.
            model: matter
                .text("model")
                .filter(|it| !["inherit", "sonnet", "opus", "haiku"].contains(&it.as_str())),
            tools: matter.tools("tools").unwrap_or(vec!["*".into()]),
            withheld: matter.tools("disallowedtools").unwrap_or_default(),
            turns: turns.transpose()?,
            prompt: matter.body,
            is_shipped,
        })
    }

    pub(crate) fn has(&self, tool: &str) -> bool {
        lists(&self.tools, tool) && !lists(&self.withheld, tool)
    }

    pub(crate) fn max_turns(&self, thoroughness: Option<&str>) -> Result<u32, String> {
        match thoroughness.map(|it| it.to_lowercase().replace([' ', '-'], "_")).as_deref() {
            _ if self.name != "explore" || self.turns.is_some() => {
                Ok(self.turns.unwrap_or(TURNS).clamp(1, 1000))
            }
            Some("quick") => Ok(5),
            Some("medium" | "") | None => Ok(15),
            Some("very_thorough") => Ok(25),
            Some(other) => {
                Err(format!("`{other}` is no thoroughness. Choose quick, medium or very_thorough."))
            }
        }
    }
}

/// With what was wrong with those that are left out. A later one takes an earlier one's name.
pub fn all(places: &Places) -> (Vec<Kind>, Vec<String>) {
    let own = |(name, description, tools, prompt): (&str, &str, &[&str], &str)| Kind {
        name: name.into(),
        description: description.into(),
        model: None,
        prompt: prompt.into(),
        tools: tools.iter().map(|it| it.to_string()).collect(),
        withheld: Vec::new(),
        turns: None,
        is_shipped: false,
    };
    let (mut kinds, mut problems) = (Vec::from(BUILT_IN.map(own)), Vec::new());
    let folders =
        [places.home.join("subagents"), places.root.join(".claude/agents"), places.root.join(".ye/agents")];
    for file in folders
        .iter()
        .flat_map(|it| entries(it))
        .filter(|it| is_markdown(it) && !places.links_astray(it))
        .take(200)
    {
        match Kind::load(&file, places.is_of_the_project(&file)) {
            Ok(kind) => {
                kinds.retain(|other| other.name != kind.name);
                kinds.push(kind);
            }
            Err(problem) => problems.push(problem),
        }
    }
    (kinds, problems)
}
