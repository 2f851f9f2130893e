//! Skills: instructions that are loaded when they are needed, by the model or by `/name`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use aye_proto::text::{beginning, one_line};
use regex_lite::{Captures, Regex};

use super::front_matter::{Matter, lists};
use crate::places::{MANAGED, Places, entries, is_markdown, is_named, read_text};

const MAX_SKILLS: usize = 500;
const MAX_FILES: usize = 50;
/// A list of allowed tools often names only those that would ask.
const HARMLESS: [&str; 7] = ["Read", "Grep", "Glob", "TodoWrite", "Skill", "AskUserQuestion", "ExitPlanMode"];

macro_rules! built_in {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../skills/", $name, ".md")))),*] };
}

const BUILT_IN: [(&str, &str); 6] = built_in!("commit", "debug", "find-skill", "init", "new-skill", "review");

#[derive(Clone, Debug)]
pub struct Skill {
    pub name: String,
    pub description: String,
    pub hint: String,
    /// `None` for a built-in one.
    pub file: Option<PathBuf>,
    pub is_for_people: bool,
    pub is_for_the_model: bool,
    allowed: Option<Vec<String>>,
    disallowed: Vec<String>,
    body: String,
}

/// It names a folder and a command, so it is plain.
pub fn plain_name(name: &str) -> String {
    let words: Vec<String> = name
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|it| !it.is_empty())
        .map(str::to_lowercase)
        .collect();
    words.join("-").chars().take(64).collect()
}

impl Skill {
    pub fn parse(fallback: &str, text: &str, file: Option<PathBuf>) -> Result<Self, String> {
        let matter = Matter::parse(text)?;
        let name = Some(plain_name(&matter.text("name").unwrap_or(fallback.into())))
            .filter(|it| !it.is_empty())
            .ok_or("it has no name")?;
        let description = matter
            .text("description")
            .unwrap_or(matter.body.lines().next().unwrap_or_default().trim_start_matches('#').into());
        Ok(Self {
            name,
            description: beginning(&one_line(&description), 1024),
            hint: matter.text("argumenthint").unwrap_or_default(),
            file,
            is_for_people: matter.switch("userinvocable").unwrap_or(true),
            is_for_the_model: matter.switch("disablemodelinvocation") != Some(true),
            allowed: matter.tools("allowedtools"),
            disallowed: matter.tools("disallowedtools").unwrap_or_default(),
            body: matter.body,
        })
    }

    /// From a `SKILL.md`, or from a command's own file.
    pub fn load(file: &Path) -> Result<Self, String> {
        let is_command = !is_named(file, "SKILL.md");
        let name = if is_command { file.file_stem() } else { file.parent().and_then(Path::file_name) }
            .unwrap_or_default();
        let skill =
            Self::parse(&name.to_string_lossy(), &read_text(file)?.unwrap_or_default(), Some(file.into()));
        let skill = skill.map_err(|why| format!("the skill in {} is left out: {why}", file.display()))?;
        Ok(Self { is_for_the_model: skill.is_for_the_model && !is_command, ..skill })
    }

    /// A skill can take tools away, and never grants one.
    pub(crate) fn bars(&self, tool: &str) -> bool {
        lists(&self.disallowed, tool)
            || self.allowed.as_ref().is_some_and(|it| !lists(it, tool) && !HARMLESS.contains(&tool))
    }

    pub(crate) fn filled(&self, arguments: &str) -> String {
        let (arguments, mut is_used) = (arguments.trim(), false);
        let fill = |found: &Captures| {
            let value =
                found[1].parse().map_or(Some(arguments), |index| arguments.split_whitespace().nth(index));
            is_used |= value.is_some();
            value.unwrap_or(&found[0]).to_owned()
        };
        let mut text = Regex::new(r"\$(ARGUMENTS|\d)\b")
            .map_or(self.body.clone(), |it| it.replace_all(&self.body, fill).into());
        text.extend((!is_used && !arguments.is_empty()).then(|| format!("\n\nArguments: {arguments}")));
        let Some(folder) = self.file.as_deref().filter(|it| is_named(it, "SKILL.md")).and_then(Path::parent)
        else {
            return text;
        };
        let files = crate::tools::search::walker(folder)
            .sort_by_file_name(Ord::cmp)
            .build()
            .flatten()
            .map(|it| it.into_path());
        let others: String = files
            .filter(|it| it.is_file() && Some(it) != self.file.as_ref())
            .take(MAX_FILES)
            .map(|it| format!("\n{}", it.display()))
            .collect();
        if others.is_empty() { text } else { format!("{text}\n\nThe skill's other files:{others}") }
    }
}

pub fn file_in(folder: &Path) -> Option<PathBuf> {
    entries(folder).into_iter().find(|it| is_named(it, "SKILL.md"))
}

/// By name, with what was wrong with those that are left out. A later source takes an earlier one's name.
pub fn all(places: &Places) -> (Vec<Skill>, Vec<String>) {
    let roots = [MANAGED.into(), places.home.clone(), places.root.join(".claude"), places.root.join(".ye")];
    let files = roots.iter().flat_map(|root| {
        let commands = entries(&root.join("commands")).into_iter().filter(|it| is_markdown(it));
        commands
            .chain(entries(&root.join("skills")).into_iter().filter_map(|folder| file_in(&folder)))
            .take(MAX_SKILLS)
    });
    let load = |file: PathBuf| match places.links_astray(&file) {
        true => {
            Err(format!("{} is left out, since it links to no Markdown file of the project", file.display()))
        }
        false => Skill::load(&file),
    };
    let (mut skills, mut problems) = (BTreeMap::new(), Vec::new());
    for skill in BUILT_IN.iter().map(|(name, text)| Skill::parse(name, text, None)).chain(files.map(load)) {
        match skill {
            Ok(skill) => drop(skills.insert(skill.name.clone(), skill)),
            Err(problem) => problems.push(problem),
        }
    }
    (skills.into_values().collect(), problems)
}

pub fn find(places: &Places, name: &str) -> Option<Skill> {
    all(places).0.into_iter().find(|it| it.name == name.trim().trim_start_matches('/').to_lowercase())
}

/// `Err` is for the model.
pub(crate) fn for_the_model(places: &Places, name: &str) -> Result<Skill, String> {
    find(places, name).filter(|it| it.is_for_the_model).ok_or_else(|| {
        let names: Vec<_> =
            all(places).0.into_iter().filter(|it| it.is_for_the_model).map(|it| it.name).collect();
        format!("There is no skill `{name}`. There are: {}.", names.join(", "))
    })
}
