//! What an agent is about to do, from what its hook is told or else from its dialog.

use std::path::PathBuf;

use aye_proto::guard::Act;
use serde_json::Value;
use unicode_width::UnicodeWidthStr;

use crate::profile::{ActKind, Guard, matches};
use crate::read::{Menu, WRAP_MARGIN};

/// The acts of one tool call, and the folder that it runs in if the hook says. No acts: a prompt.
pub fn of_hook(told: &Value, rules: &Guard) -> (Vec<Act>, Option<PathBuf>) {
    let text = |pointer: &str| told.pointer(pointer).and_then(Value::as_str);
    let Some(tool) = text(&rules.tool) else { return (Vec::new(), None) };
    let (mut acts, mut folder) = (Vec::new(), text(&rules.folder).map(PathBuf::from));
    for field in rules.fields.iter().filter(|field| field.tool.is_match(tool)) {
        if let Some(own) = field.folder.as_deref().and_then(text) {
            folder = Some(folder.unwrap_or_default().join(own));
        }
        match text(&field.at) {
            Some(text) => acts.extend(of_kind(field.kind, text)),
            None if field.optional => {}
            None => acts.push(Act::Partial(format!("use {tool} on something that its hook did not name"))),
        }
    }
    if acts.is_empty() {
        acts.push(Act::Tool(tool.to_owned()));
    }
    (acts, folder)
}

fn of_kind(kind: ActKind, text: &str) -> Vec<Act> {
    match kind {
        // Codex takes such a command as an edit.
        ActKind::Command if text.contains("apply_patch") => {
            [Act::Command(text.into())].into_iter().chain(of_patch(text)).collect()
        }
        ActKind::Command => vec![Act::Command(text.into())],
        ActKind::Write => vec![Act::Write(text.into())],
        ActKind::Read => vec![Act::Read(text.into())],
        ActKind::Patch => of_patch(text).collect(),
        ActKind::Tool => vec![Act::Tool(text.into())],
    }
}

fn of_patch(patch: &str) -> impl Iterator<Item = Act> {
    patch.lines().filter_map(|line| match line.trim().strip_prefix("*** ")?.split_once(": ")? {
        ("Add File" | "Update File" | "Move to", path) => Some(Act::Write(path.trim().into())),
        ("Delete File", path) => Some(Act::Delete(path.trim().into())),
        _ => None,
    })
}

/// Every way to read the dialog, the likeliest first. A screen does not tell a line break from a wrap.
pub(crate) fn of_dialog(menu: &Menu, rules: &Guard) -> Vec<Act> {
    let heading = menu.heading.iter().filter(|_| rules.headed);
    let rows: Vec<String> = heading.chain(&menu.rows).cloned().collect();
    let text = rows.join("\n");
    let is_cut = matches(&rules.cut, &format!("{text}\n{}", menu.below));
    match rules.shown.iter().find_map(|rule| Some((rule, rule.pattern.capture(&text)?))) {
        Some((rule, found)) if rule.kind != ActKind::Command => {
            let whole = found.as_str();
            let parts: Vec<&str> =
                rule.between.as_ref().map_or(vec![whole], |between| whole.split(between).collect());
            parts
                .iter()
                .flat_map(|part| of_kind(rule.kind, &part.lines().map(str::trim).collect::<String>()))
                .collect()
        }
        _ if is_cut => vec![Act::Partial(menu.question())],
        Some((_, found)) => {
            let first_row = text[..found.start()].matches('\n').count();
            readings(found.as_str(), &rows[first_row..], menu.columns).into_iter().map(Act::Command).collect()
        }
        // Any row of an unknown dialog may be a command. Prose passes as an unknown program.
        None => {
            let rows = menu.rows.iter().map(|row| row.trim().trim_start_matches("$ "));
            let is_shell = |row: &&str| {
                !row.replace("$(", "").contains(['(', '<'])
                    && shlex::split(row).is_some_and(|words| words.len() > 1)
            };
            [Act::Tool(menu.question())]
                .into_iter()
                .chain(rows.filter(is_shell).map(|row| Act::Command(row.into())))
                .collect()
        }
    }
}

/// `rows` are the whole rows that the lines of `command` stand in.
fn readings(command: &str, rows: &[String], columns: usize) -> Vec<String> {
    let lines: Vec<&str> = command.trim_end().lines().map(str::trim).collect();
    let read = |wrap: &dyn Fn(&str, &str, bool) -> &'static str| {
        let mut text = lines.first().copied().unwrap_or_default().to_owned();
        for (pair, row) in lines.windows(2).zip(rows) {
            let next_word = pair[1].split(' ').next().unwrap_or_default();
            let is_full = row.width() + WRAP_MARGIN > columns;
            let may_be_wrapped =
                !next_word.is_empty() && row.width() + 1 + next_word.width() + WRAP_MARGIN > columns;
            text += if may_be_wrapped && !pair[0].ends_with('\\') {
                wrap(pair[0], pair[1], is_full)
            } else {
                "\n"
            };
            text += pair[1];
        }
        text
    };
    let breaks_syntax =
        |before: &str, after: &str| before.ends_with(['<', '>']) || after.starts_with(['&', '|', ';', ')']);
    // Only a word that is longer than a row is sure to be split.
    let splits_a_word = |before: &str, after: &str| {
        let halves = [before.rsplit(' ').next(), after.split(' ').next()];
        halves.into_iter().flatten().map(str::width).sum::<usize>() + 2 * WRAP_MARGIN > columns
    };
    let mut readings = vec![
        read(&|_, _, _| " "),
        read(&|before, after, _| if breaks_syntax(before, after) { " " } else { "\n" }),
        read(&|before, after, is_full| if is_full && splits_a_word(before, after) { "" } else { " " }),
    ];
    if readings[2] == readings[0] {
        readings.pop();
    }
    // Some CLIs also wrap after a hyphen, as in `--` and `force`.
    let joined = read(&|before, _, _| if before.ends_with('-') { "" } else { " " });
    if !readings.contains(&joined) {
        readings.push(joined);
    }
    readings.dedup();
    readings
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::args::skips_permissions;
    use crate::profile::Library;

    #[test]
    fn a_flag_that_is_wrapped_at_its_hyphens_is_read_whole() {
        let rows = ["git push origin a-branch-with-a-rather-long-name --".to_owned(), "force".to_owned()];
        assert!(readings(&rows.join("\n"), &rows, 60).contains(&rows.concat()));
    }

    #[test]
    fn a_command_is_judged_in_the_folder_that_its_call_names() {
        let input = json!({"command": "ls", "directory": "/project/docs"});
        let told = json!({"cwd": "/project", "tool_name": "run_shell_command", "tool_input": input});
        let (_, folder) = of_hook(&told, &Library::default().load("qwen").unwrap().guard);
        assert_eq!(folder, Some("/project/docs".into()));
    }

    #[test]
    fn each_way_to_turn_the_dialogs_off_is_known() {
        for (cli, line, skips) in [
            ("gemini", "--approval-mode yolo", true),
            ("gemini", "--approval-mode auto_edit", false),
            ("qwen", "--approval-mode=yolo", true),
            ("copilot", "--allow-all-tools", true),
            ("copilot", "--allow-all", true),
            ("copilot", "--allow-all-urls", false),
            ("cursor", "-f", true),
        ] {
            let rules = Library::default().load(cli).unwrap().args;
            assert_eq!(skips_permissions(&shlex::split(line).unwrap(), &rules), skips, "{cli} {line}");
        }
    }
}
