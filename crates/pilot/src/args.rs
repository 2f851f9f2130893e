//! A CLI's own arguments: which words are flags, which are their values, and which are the prompt.

use crate::profile::{Args, Profile, matches};

/// One flag or subcommand with its values, or one bare word.
#[derive(Clone, Debug, PartialEq)]
pub struct Item<'a> {
    pub words: &'a [String],
    pub is_bare: bool,
}

impl<'a> Item<'a> {
    pub fn name(&self) -> &'a str {
        let first = self.words[0].as_str();
        if self.is_bare { "" } else { first.split('=').next().unwrap_or(first) }
    }

    pub fn value(&self) -> Option<&'a str> {
        self.words[0].split_once('=').map(|(_, value)| value).or(self.words.get(1).map(String::as_str))
    }

    pub fn is_any(&self, names: &[String]) -> bool {
        names.iter().any(|name| name == self.name())
    }
}

/// A flag has no white space before its `=`. So `-v is broken` is a prompt.
pub fn is_flag(word: &str) -> bool {
    word.len() > 1
        && word.starts_with('-')
        && !word.split('=').next().unwrap_or(word).contains(char::is_whitespace)
}

/// Whether `flag` takes the next word, whatever that looks like.
pub fn takes_a_value(flag: &str, rules: &Args) -> bool {
    [&rules.values, &rules.lists, &rules.prompt].into_iter().flatten().any(|name| name == flag)
}

pub fn items<'a>(mut words: &'a [String], rules: &Args) -> Vec<Item<'a>> {
    let mut items: Vec<Item<'a>> = Vec::new();
    while let Some((first, rest)) = words.split_first() {
        let is_subcommand = (rules.subcommands.contains(first) || rules.direct.contains(first))
            && items.iter().all(|item| is_flag(&item.words[0]));
        // A sentence at the very end is the prompt, unless a flag is known to need it.
        let could_be_values = |from: usize| {
            let last = rest.len().saturating_sub(1);
            (from..rest.len())
                .take_while(|at| !is_flag(&rest[*at]) && (*at < last || !is_sentence(&rest[*at])))
                .count()
        };
        let is_bare = !is_flag(first) && !is_subcommand;
        let values = match first {
            _ if is_bare || first.contains('=') || rules.switches.contains(first) => 0,
            _ if rules.lists.contains(first) => rest.len().min(1) + could_be_values(1),
            _ if takes_a_value(first, rules) => rest.len().min(1),
            _ => could_be_values(0).min(1),
        };
        let (taken, after) = words.split_at(1 + values);
        items.push(Item { words: taken, is_bare });
        words = after;
    }
    items
}

/// Several words, and not a path, JSON, or a rule such as `Bash(git *)`.
fn is_sentence(word: &str) -> bool {
    let is_rule = word.ends_with(')') && word.split('(').next().is_some_and(|name| !name.contains(' '));
    word.contains(char::is_whitespace) && !word.starts_with(['/', '.', '~', '{']) && !is_rule
}

/// The arguments ask for something other than the CLI's usual interface, such as its version.
pub fn is_direct(words: &[String], rules: &Args) -> bool {
    items(words, rules).iter().any(|item| item.is_any(&rules.direct))
}

/// Of those, the ones that put the model to work.
pub fn does_work(words: &[String], rules: &Args) -> bool {
    items(words, rules).iter().any(|item| item.is_any(&rules.works)) || skips_permissions(words, rules)
}

/// The last flag would take a word after it as one more of its values.
pub fn ends_in_a_list(words: &[String], rules: &Args) -> bool {
    items(words, rules).last().is_some_and(|item| item.is_any(&rules.lists))
}

/// Parts the prompt from the CLI's arguments. A word that no flag takes is part of the prompt if
/// `may_be_prompt` holds for its position.
pub fn take_prompt(
    words: &[String],
    rules: &Args,
    may_be_prompt: impl Fn(usize) -> bool,
) -> (Vec<String>, Vec<String>) {
    let (mut kept, mut prompt, mut position) = (Vec::new(), Vec::new(), 0);
    for item in items(words, rules) {
        match item.value().filter(|_| item.is_any(&rules.prompt)) {
            Some(text) => prompt.push(text.to_owned()),
            None if item.is_bare && may_be_prompt(position) => prompt.extend_from_slice(item.words),
            None => kept.extend_from_slice(item.words),
        }
        position += item.words.len();
    }
    (kept, prompt)
}

/// The value of the last of these flags.
pub fn value_of<'a>(words: &'a [String], flags: &[String], rules: &Args) -> Option<&'a str> {
    items(words, rules).iter().rfind(|item| item.is_any(flags))?.value()
}

pub fn skips_permissions(words: &[String], rules: &Args) -> bool {
    words.iter().any(|word| rules.skip_permissions.contains(word) || matches(&rules.skips_permissions, word))
}

/// What a confined CLI needs besides `words`.
pub fn for_sandbox<'a>(words: &[String], profile: &'a Profile) -> &'a [String] {
    if skips_permissions(words, &profile.args) { &[] } else { &profile.sandbox.args }
}

/// The arguments, changed so that the agent starts read-only.
pub fn read_only(words: &[String], profile: &Profile) -> Vec<String> {
    let change = &profile.conversation.read_only;
    let kept = items(words, &profile.args).into_iter().filter(|item| !item.is_any(&change.remove));
    change.add.iter().chain(kept.flat_map(|item| item.words)).cloned().collect()
}

/// The arguments without those that pick a conversation, which by now may pick a neighbour's.
pub fn without_conversation(words: &[String], profile: &Profile) -> Vec<String> {
    let rules = &profile.conversation;
    let picks = |item: &Item<'_>| {
        item.is_any(&rules.chosen_by) || item.is_any(&rules.first_launch_only) || item.is_bare
    };
    items(words, &profile.args)
        .into_iter()
        .filter(|item| !picks(item))
        .flat_map(|item| item.words)
        .cloned()
        .collect()
}

/// Which conversation a process opens.
#[derive(Clone, Debug, PartialEq)]
pub enum Opening {
    /// The one that the person's own arguments pick.
    AsGiven,
    /// A new one, under this id if the CLI can be given one.
    New(String),
    Resume(String),
}

/// The whole argument list. `added` comes before the person's own words, so that no list flag of
/// theirs swallows it and their choice wins where the last flag counts.
pub fn assemble(profile: &Profile, given: &[String], opening: &Opening, added: &[String]) -> Vec<String> {
    let (rules, conversation) = (&profile.args, &profile.conversation);
    let filled =
        |template: &[String], id: &str| template.iter().map(|word| word.replace("{id}", id)).collect();
    let mut items = items(given, rules);
    let mut words: Vec<String> = match opening {
        Opening::AsGiven => Vec::new(),
        Opening::New(id) => filled(&conversation.new, id),
        Opening::Resume(id) => {
            items.retain(|item| !item.is_any(&conversation.first_launch_only) && !item.is_bare);
            filled(&conversation.resume, id)
        }
    };
    if *opening != Opening::AsGiven {
        items.retain(|item| !item.is_any(&conversation.chosen_by));
    }
    let (subcommand, rest): (Vec<_>, Vec<_>) = items.iter().partition(|item| item.is_any(&rules.subcommands));
    words.extend(subcommand.iter().flat_map(|item| item.words).cloned());
    if rules.always.first().is_some_and(|flag| !given.contains(flag)) {
        words.extend_from_slice(&rules.always);
    }
    words.extend_from_slice(added);
    words.extend(rest.iter().flat_map(|item| item.words).cloned());
    words
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::Library;

    fn words(line: &str) -> Vec<String> {
        shlex::split(line).unwrap()
    }

    #[test]
    fn the_prompt_is_told_from_the_values_of_flags() {
        for (cli, line, kept, prompt) in [
            ("claude", "'fix it'", "", "fix it"),
            ("claude", "fix the tests", "", "fix the tests"),
            ("claude", "--model opus go", "--model opus", "go"),
            ("claude", "go --model=opus", "--model=opus", "go"),
            ("claude", "-c go", "-c", "go"),
            ("claude", "--resume 'fix it'", "--resume", "fix it"),
            ("claude", "--unheard-of value 'fix it'", "--unheard-of value", "fix it"),
            ("claude", "--append-system-prompt 'be brief'", "--append-system-prompt 'be brief'", ""),
            ("claude", "--allowedTools Edit Read 'fix it'", "--allowedTools Edit Read", "fix it"),
            ("claude", "--allowedTools Edit 'Bash(git *)'", "--allowedTools Edit 'Bash(git *)'", ""),
            ("claude", "'-v is broken'", "", "-v is broken"),
            ("claude", "please update", "", "please update"),
            ("codex", "-c a=b resume --last go", "-c a=b resume --last", "go"),
            ("gemini", "-i 'fix it' -m pro", "-m pro", "fix it"),
        ] {
            let (args, text) =
                take_prompt(&words(line), &Library::default().load(cli).unwrap().args, |_| true);
            assert_eq!((args, text.join(" ")), (words(kept), prompt.to_owned()), "{line}");
        }
    }

    #[test]
    fn a_resumed_launch_keeps_every_flag_but_the_choice_of_conversation() {
        for (cli, given, resumed) in [
            ("claude", "--model opus -c --fork-session", "--resume ID ADDED --model opus"),
            ("claude", "--session-id=old --verbose", "--resume ID ADDED --verbose"),
            ("codex", "-m big resume --last", "resume ID --no-daemon ADDED -m big"),
            ("codex", "--no-daemon -i a.png", "resume ID ADDED --no-daemon"),
        ] {
            let profile = Library::default().load(cli).unwrap();
            let opening = Opening::Resume("ID".into());
            assert_eq!(assemble(&profile, &words(given), &opening, &words("ADDED")), words(resumed));
        }
    }

    #[test]
    fn headless_runs_and_housekeeping_are_direct() {
        let rules = Library::default().load("claude").unwrap().args;
        assert!(
            ["-p hi", "--verbose mcp list", "--version"].iter().all(|line| is_direct(&words(line), &rules))
        );
        assert!(
            !["'mcp is down'", "fix mcp", "--name -p"].iter().any(|line| is_direct(&words(line), &rules))
        );
    }
}
