//! The person's own rules: their syntax, and what each one matches.

use aye_proto::guard::Rules;
use aye_proto::text::one_line;

use crate::{glob, text};

/// Why a rule cannot be used.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum BadRule {
    #[error("the rule `{0}` does not start with a tool's name, as in `Bash(rm:*)` or `WebFetch`")]
    NoTool(String),
    #[error("the rule `{0}` does not end with `)`, as in `Bash(rm:*)`")]
    Unclosed(String),
    #[error("the rule `{0}` has empty brackets; leave them out, or fill them as in `Bash(rm:*)`")]
    Empty(String),
    #[error("the rule `{0}` has `:*` before its end; use a plain `*` there, as in `Bash(git * main)`")]
    EarlyPrefix(String),
    #[error("the rule `{0}` names several commands; write a rule for each, as in `Bash(make clean)`")]
    Compound(String),
    #[error("the rule `{0}` has a pattern, which only Bash, Edit, Write and Read take, as in `Edit(src/**)`")]
    NoPattern(String),
    #[error("the rule `{0}` misspells its tool; start with a capital, as in `Bash(rm:*)`")]
    Case(String),
}

#[derive(Clone, Copy)]
pub enum Subject<'a> {
    /// One simple command, with a space between its words.
    Command(&'a str),
    Edit(&'a str),
    Read(&'a str),
    Tool(&'a str),
}

pub struct Rule<'a> {
    pub source: &'a str,
    tool: &'a str,
    pattern: Option<&'a str>,
}

const EDITORS: &str = "Edit Write MultiEdit NotebookEdit";

impl<'a> Rule<'a> {
    pub fn parse(source: &'a str) -> Result<Self, BadRule> {
        let bad = |cause: fn(String) -> BadRule| Err(cause(source.to_owned()));
        let (tool, pattern) = match source.trim().split_once('(') {
            None => (source.trim(), None),
            Some((tool, rest)) => match rest.strip_suffix(')') {
                Some(pattern) => (tool, Some(pattern.trim())),
                None => return bad(BadRule::Unclosed),
            },
        };
        if tool.is_empty() || !tool.chars().all(|c| text::is_identifier_char(c) || "-.*".contains(c)) {
            return bad(BadRule::NoTool);
        }
        match pattern {
            _ if text::among(tool, "bash edit write read") => bad(BadRule::Case),
            Some("") => bad(BadRule::Empty),
            Some(pattern) if tool == "Bash" && pattern.contains(":* ") => bad(BadRule::EarlyPrefix),
            Some(pattern) if tool == "Bash" && is_compound(pattern) => bad(BadRule::Compound),
            Some(_) if !text::among(tool, "Bash Read") && !text::among(tool, EDITORS) => {
                bad(BadRule::NoPattern)
            }
            _ => Ok(Self { source, tool, pattern }),
        }
    }

    fn matches(&self, subject: Subject, anchors: &Anchors) -> bool {
        let covers = |path| self.pattern.is_none_or(|pattern| anchors.cover(pattern, path));
        match subject {
            Subject::Command(line) => {
                self.tool == "Bash" && self.pattern.is_none_or(|pattern| names(pattern, line, &anchors.home))
            }
            Subject::Edit(path) => text::among(self.tool, EDITORS) && covers(path),
            Subject::Read(path) => self.tool == "Read" && covers(path),
            Subject::Tool(name) => {
                let of_server = name.strip_prefix(self.tool).is_some_and(|rest| rest.starts_with("__"));
                self.pattern.is_none() && (of_server || glob::starred(self.tool, name))
            }
        }
    }
}

fn is_compound(pattern: &str) -> bool {
    let mut unquoted = pattern.split(['"', '\'']).step_by(2);
    unquoted
        .any(|part| part.contains("&&") || part.contains(" | ") || part.contains("||") || part.contains("; "))
}

/// The command has been through the shell's expansion, so the pattern loses its quotes too.
fn names(pattern: &str, line: &str, home: &str) -> bool {
    let pattern = one_line(&pattern.replace(['"', '\''], ""));
    let expanded = pattern.replace(" ~", " $HOME").replace("$HOME", home);
    let line = line.replace(['"', '\''], "");
    [pattern, expanded].iter().any(|pattern| {
        match pattern.strip_suffix(":*").or(pattern.strip_suffix(" *")) {
            Some(start) => {
                let is_path = start.ends_with('/');
                glob::starred(start, &line)
                    || glob::starred(&format!("{start}{}*", if is_path { "" } else { " " }), &line)
                    || (pattern.ends_with(":*") && glob::starred(pattern, &line))
            }
            None => glob::starred(pattern, &line),
        }
    })
}

/// Where the paths in rules start.
pub struct Anchors {
    pub home: String,
    pub project: String,
}

impl Anchors {
    fn cover(&self, pattern: &str, path: &str) -> bool {
        let inside =
            |folder, pattern: &str| text::below(path, folder).is_some_and(|rest| glob::covers(pattern, rest));
        if let Some(rest) = text::below(pattern, "~") {
            inside(&self.home, rest)
        } else if pattern.starts_with("//") {
            glob::covers(pattern, path)
        } else if pattern.starts_with('/') {
            // Claude Code starts this form at the project, and most people mean the root.
            glob::covers(pattern, path) || inside(&self.project, pattern)
        } else if pattern.trim_end_matches('/').contains('/') {
            inside(&self.project, pattern.trim_start_matches("./"))
        } else {
            inside(&self.project, &format!("**/{pattern}"))
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum List {
    Deny,
    Ask,
    Allow,
}

/// All the rules, strictest first.
pub struct RuleBook<'a> {
    rules: Vec<(List, Rule<'a>)>,
    anchors: Anchors,
    /// A deny or ask rule that does not parse. What it was meant to stop is not known.
    pub broken: Option<BadRule>,
}

impl<'a> RuleBook<'a> {
    pub fn new(rules: &'a Rules, anchors: Anchors) -> Self {
        let mut book = Self { rules: Vec::new(), anchors, broken: None };
        for (list, sources) in
            [(List::Deny, &rules.deny), (List::Ask, &rules.ask), (List::Allow, &rules.allow)]
        {
            for source in sources {
                match Rule::parse(source) {
                    Ok(rule) => book.rules.push((list, rule)),
                    Err(cause) if list != List::Allow => book.broken = Some(cause),
                    Err(_) => {}
                }
            }
        }
        book
    }

    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    /// The strictest rule that matches.
    pub fn find(&self, subject: Subject) -> Option<(List, &'a str)> {
        let found = self.rules.iter().find(|(_, rule)| rule.matches(subject, &self.anchors));
        found.map(|(list, rule)| (*list, rule.source))
    }
}
