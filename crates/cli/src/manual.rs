//! The whole command line as one tree, for completions, man pages and the reference.

use std::fmt::Write;

use aye_pilot::profile::Library;
use clap::{Command, CommandFactory};

use crate::commands::{code, launch, looping};

const LAUNCH: &str = "claude";

/// With the commands that part their own words, and one for each of `clis`.
fn tree_with(clis: &[&'static str]) -> Command {
    let plain = crate::Ay::command();
    let whole = |command: &Command| match command.get_name() {
        "loop" => looping::options::command().name("loop"),
        "research" => looping::options::command().name("research").about(looping::options::ABOUT_RESEARCH),
        "code" => code::args::Args::command().name("code"),
        _ => command.clone(),
    };
    let launches = clis.iter().map(|name| launch::options::Options::command().name(*name));
    let commands = plain.get_subcommands().filter(|it| !it.is_hide_set()).map(whole);
    let mut tree = Command::new("ay")
        .version(env!("CARGO_PKG_VERSION"))
        .about(crate::ABOUT)
        .after_help(crate::AGENTS)
        .disable_help_subcommand(true)
        .subcommands(launches.chain(commands));
    tree.build();
    tree
}

/// The built-in profiles of other makers' CLIs.
pub fn clis() -> Vec<&'static str> {
    Box::leak(Box::<Library>::default()).names().into_iter().filter(|it| *it != "code").collect()
}

pub fn completions(shell: clap_complete::Shell) -> Vec<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut tree_with(&clis()), "ay", &mut script);
    script
}

/// Each command, followed by those below it.
fn walk(command: &Command) -> Vec<&Command> {
    let below = command.get_subcommands().filter(|it| !it.is_hide_set() && it.get_name() != "help");
    [command].into_iter().chain(below.flat_map(walk)).collect()
}

/// By the names of their files.
pub fn man_pages() -> std::io::Result<Vec<(String, Vec<u8>)>> {
    let page = |command: &Command| {
        let (man, mut text) = (clap_mangen::Man::new(command.clone()), Vec::new());
        man.render(&mut text).map(|()| (man.get_filename(), text))
    };
    walk(&tree_with(&[LAUNCH])).into_iter().map(page).collect()
}

fn cell(text: impl ToString) -> String {
    aye_proto::text::one_line(&text.to_string()).replace('|', "\\|")
}

pub fn reference() -> String {
    let mut page = format!(
        "# Commands\n\nMade by `ay setup --print reference`. `ay {LAUNCH}` stands for every [CLI](profiles.md#the-clis). \
         `ay loop` takes its options too, and `ay research` those of `ay loop`.\n"
    );
    let tree = tree_with(&[LAUNCH]);
    for command in walk(&tree).into_iter().skip(1) {
        let about = command.get_about().map(cell).unwrap_or_default();
        let _ = write!(page, "\n## {}\n\n{about}\n", command.get_bin_name().unwrap_or_default());
        let is_own = |arg: &&clap::Arg| {
            let is_repeated =
                arg.is_global_set() && !command.has_subcommands() || command.get_name() == "research";
            let is_shared = arg.get_help_heading() == Some(looping::options::SHARED_HEADING);
            !(arg.is_hide_set()
                || is_repeated
                || is_shared
                || ["help", "version"].contains(&arg.get_id().as_str()))
        };
        for (index, arg) in command.get_arguments().filter(is_own).enumerate() {
            let short = arg.get_short().map(|it| format!("-{it}, ")).unwrap_or_default();
            let default = arg.get_default_values().first().filter(|_| arg.get_action().takes_values());
            let default = default.map(|it| format!(" [default: {}]", it.display())).unwrap_or_default();
            page += if index == 0 { "\n| Argument | Meaning |\n|---|---|\n" } else { "" };
            let _ = writeln!(
                page,
                "| `{short}{}` | {}{default} |",
                cell(arg),
                arg.get_help().map(cell).unwrap_or_default()
            );
        }
    }
    page
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// The profile that the guide for contributors makes.
    const NEW_CLI: &str = "mine";
    const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

    #[test]
    fn the_reference_is_up_to_date() {
        let saved = fs::read_to_string(format!("{ROOT}/docs/commands.md")).unwrap().replace("\r\n", "\n");
        assert!(saved == reference(), "run `ay setup --print reference > docs/commands.md`");
    }

    /// A launch gives the flags that Aye lacks to its CLI, so those must be ones that its profile knows.
    fn check(words: &[String], tree: &Command) -> Result<(), String> {
        let cli = Library::default().load(if words[0] == "--" { "claude" } else { &words[0] });
        let parser = match (words[0].as_str(), &cli) {
            ("loop" | "research", _) => looping::options::command(),
            ("code", _)
                if !words.iter().any(|it| ["-d", "--name", "--exit-on-idle"].contains(&it.as_str())) =>
            {
                return tree
                    .clone()
                    .try_get_matches_from([&["ay".into()], words].concat())
                    .map(drop)
                    .map_err(|it| it.to_string());
            }
            (_, Ok(_)) => launch::options::Options::command(),
            _ => {
                return tree
                    .clone()
                    .try_get_matches_from([&["ay".into()], words].concat())
                    .map(drop)
                    .map_err(|it| it.to_string());
            }
        };
        let rules = cli.map(|it| it.args).unwrap_or_default();
        let before_dashes = words.split(|it| it == "--").next().unwrap();
        let parted = launch::options::part(before_dashes, &rules, &parser);
        match parted
            .theirs
            .iter()
            .find(|it| it.starts_with("--") && !rules.values.contains(it) && !rules.switches.contains(it))
        {
            Some(flag) => Err(format!("nobody takes {flag}")),
            None => parser
                .try_get_matches_from([vec!["ay".into()], parted.ours].concat())
                .map(drop)
                .map_err(|it| it.to_string()),
        }
    }

    #[test]
    fn every_command_and_link_in_the_docs_is_good() {
        let pages =
            [format!("{ROOT}/docs"), ROOT.into()].into_iter().flat_map(|it| fs::read_dir(it).unwrap());
        let (tree, mut faults, mut count) = (tree_with(&[]), Vec::new(), 0);
        let link = regex_lite::Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)").unwrap();
        for path in
            pages.map(|it| it.unwrap().path()).filter(|it| it.extension().is_some_and(|it| it == "md"))
        {
            let text = fs::read_to_string(&path).unwrap().replace("\r\n", "\n").replace("\\\n", "");
            for line in text.split("```sh\n").skip(1).flat_map(|it| it.split("```").next().unwrap().lines()) {
                let words = shlex::split(line).unwrap_or_default();
                for command in words.split(|it| ["&&", "||", "|", "&", "<", ">"].contains(&it.as_str())) {
                    let command: Vec<String> =
                        command.iter().skip_while(|it| it.contains('=')).cloned().collect();
                    if command.len() > 1 && command[0] == "ay" && command[1] != NEW_CLI {
                        count += 1;
                        faults.extend(check(&command[1..], &tree).err().map(|why| format!("{line}: {why}")));
                    }
                }
            }
            for found in link.captures_iter(&text) {
                let target = if found[1].is_empty() { path.clone() } else { path.with_file_name(&found[1]) };
                let anchor = |line: &str| {
                    let title = line.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
                    title.replace(|c: char| !c.is_alphanumeric() && c != '-', "")
                };
                let has = |wanted: &str| {
                    fs::read_to_string(&target)
                        .unwrap()
                        .lines()
                        .any(|it| it.starts_with('#') && anchor(it) == wanted)
                };
                if !target.exists() || found.get(2).is_some_and(|it| !has(it.as_str())) {
                    faults.push(format!("{}: {}", path.display(), &found[0]));
                }
            }
        }
        assert!(faults.is_empty() && count > 50, "{count}: {faults:#?}");
    }
}
