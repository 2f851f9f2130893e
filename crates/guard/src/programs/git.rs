//! The git commands that lose work, here or on a remote.

use super::{Call, Options, quoted};
use crate::disk::Made;
use crate::judge::Judge;
use crate::paths::Access;
use crate::shell::Streams;
use crate::text::{self, among};

const DISCARDS: &str = "it discards uncommitted work";
const FORCES: &str = "it force-pushes, which can overwrite the remote's history";
const UNRECOVERABLE: &str = "it erases git's means of recovering lost commits";

/// Stands for what `git diff` prints: unknown text that may be the only copy of some work.
pub const UNCOMMITTED_DIFF: &str = "\u{FDD0} diff --git";

/// What these lose is all in the repository that they run in.
const LOCAL_VERBS: &str = "reset clean checkout switch checkout-index restore read-tree submodule stash branch \
    update-ref reflog gc prune filter-branch filter-repo";

const VALUED: &[(&str, &str)] = &[
    ("push", "-o --push-option --repo"),
    ("clean", "-e --exclude"),
    ("checkout switch worktree clone", "-b -B -c -C --orphan --branch --depth"),
    ("restore", "-s --source"),
    ("stash commit tag merge update-ref notes", "-m --message"),
    ("archive", "-o --output"),
    ("diff log show", "--output"),
    ("rebase", "-x --exec"),
];

impl Judge<'_> {
    pub(super) fn git(&mut self, call: Call, input: Option<&str>) {
        let (global, rest) =
            Options::leading(call.args, "-C -c --git-dir --work-tree --namespace --config-env");
        let Some((verb, args)) = rest.split_first() else { return };
        let world = global
            .values("-C --work-tree")
            .iter()
            .fold(call.world.clone(), |world, folder| world.in_folder(folder));
        let call = Call { name: "git", args, world: &world };
        // A rule for `git push` also covers `git -C folder push`.
        self.consult_command(&[&["git".to_owned()], rest].concat());
        for (key, value) in global.values("-c").iter().filter_map(|setting| setting.split_once('=')) {
            self.git_setting(call, verb, &key.to_lowercase(), value);
        }
        let options =
            call.options(VALUED.iter().find(|(verbs, _)| among(verb, verbs)).map_or("", |entry| entry.1));
        if options.has("--help --dry-run") {
            return;
        }
        let redirected = global.has("--git-dir --work-tree")
            || global.values("-c").iter().any(|setting| setting.to_lowercase().starts_with("core.worktree"))
            || world.names().any(|name| among(name, "GIT_DIR GIT_WORK_TREE GIT_COMMON_DIR"));
        if verb == "clean" && !redirected && !options.has("-n") && self.are_sub_paths(call, &options.operands)
        {
            return self.touch_all(call, Access::Delete, &options.operands);
        }
        if let Some(reason) = loss(verb, &options)
            .or_else(|| self.checks_out_files(call, verb, &options, redirected).then_some(DISCARDS))
            && (redirected || !among(verb, LOCAL_VERBS) || !self.is_in_scratch_repository(call))
        {
            self.hold(reason);
        }
        let mut streams = Streams::default();
        match (verb.as_str(), options.operand(0)) {
            ("rm", _) if !options.has("--cached -n") => {
                self.touch_all(call, Access::Delete, &options.operands)
            }
            ("apply", _) if !options.has("--cached --check --stat --numstat --summary") => {
                self.reversed_patch(call, &options, &options.operands, input)
            }
            ("worktree", "add") => {
                self.make_folder(call, options.operand(1));
                if let Some(folder) = self.locate(&world, options.operand(1)) {
                    self.disk.record(text::join(&folder, ".git"), Made::File(text::UNKNOWN.into()));
                }
            }
            ("clone", source) => {
                let named = text::file_name(source).trim_end_matches(".git");
                self.make_folder(call, options.operands.get(1).unwrap_or(&named))
            }
            ("init", folder) => self.make_folder(call, folder),
            ("archive" | "diff" | "log" | "show", _) => {
                self.touch_all(call, Access::Write, &options.values("-o --output"))
            }
            ("config", key) => {
                if options.has("--global --system")
                    && options.operands.iter().rev().skip(1).any(|key| {
                        among(&key.to_lowercase(), "core.hookspath core.fsmonitor init.templatedir")
                    })
                {
                    self.hold("it sets code to run in every repository");
                }
                if let Some(alias) = key.strip_prefix("alias.") {
                    self.git_setting(Call { args: &[], ..call }, alias, key, options.operand(1));
                }
            }
            ("rebase", _) => {
                for source in options.values("-x --exec") {
                    self.shell_text(source, world.clone(), &mut streams);
                }
            }
            ("bisect", "run") => self.program(&args[1..], &world, &mut streams),
            ("submodule", "foreach") => {
                let after = args
                    .iter()
                    .skip_while(|arg| *arg != "foreach")
                    .skip(1)
                    .skip_while(|arg| arg.starts_with('-'));
                let source = after.cloned().collect::<Vec<_>>().join(" ");
                self.shell_text(&source, world.in_folder(&text::NAME.to_string()), &mut streams);
            }
            _ if verb.starts_with(text::is_opaque) => self.doubt(super::shells::RUNS_UNKNOWN),
            _ => {}
        }
    }

    /// Undoing a diff that is saved nowhere is `git checkout .` by another name.
    pub(super) fn reversed_patch(
        &mut self,
        call: Call,
        options: &Options,
        files: &[&str],
        input: Option<&str>,
    ) {
        let mut patches = vec![input.unwrap_or_default().to_owned()];
        let pipes = files.iter().filter(|file| file.starts_with("/dev/fd/"));
        patches.extend(pipes.map(|pipe| self.content(call.world, pipe)));
        if options.has_short_for("-R --reverse")
            && patches.iter().any(|patch| patch.contains(UNCOMMITTED_DIFF))
            && !self.is_in_scratch_repository(call)
        {
            self.hold(DISCARDS);
        }
    }

    /// The nearest `.git` decides. One that is a file shares its branches and stash with another checkout.
    fn is_in_scratch_repository(&mut self, call: Call) -> bool {
        let Some(start) = self.locate(call.world, ".") else { return false };
        if !self.folders.is_temporary(&start) || start.contains(|c| text::is_mark(c) && c != text::NAME) {
            return false;
        }
        let mut folder = start.as_str();
        while folder != "/" {
            let dot_git = self.disk.resolve(&text::join(folder, ".git"), true);
            if self.disk.is_folder(&dot_git) {
                return self.folders.is_scratch_repository(&dot_git);
            }
            if self.disk.exists(&dot_git) || self.disk.written(&dot_git).is_some() || !self.spend(1) {
                return false;
            }
            folder = text::parent(folder);
        }
        true
    }

    /// Where a pathspec leads, if it names one path.
    fn plain_path(&mut self, call: Call, spec: &str) -> Option<String> {
        let plain = !spec.starts_with(':') && !spec.contains(['*', '?', '[', '\\']);
        self.locate(call.world, spec).filter(|path| plain && text::is_known(path))
    }

    fn are_sub_paths(&mut self, call: Call, specs: &[&str]) -> bool {
        !specs.is_empty()
            && specs.iter().all(|spec| {
                !among(text::file_name(spec), ". ..")
                    && self.plain_path(call, spec).is_some_and(|path| {
                        self.folders.in_project(&path).is_some_and(|rest| !rest.is_empty())
                    })
            })
    }

    fn are_missing(&mut self, call: Call, specs: &[&str]) -> bool {
        specs.iter().all(|spec| {
            self.plain_path(call, spec).is_some_and(|path| {
                !self.disk.exists(&path) && !self.disk.is_folder(&path) && self.disk.written(&path).is_none()
            })
        })
    }

    /// A setting that stands for a command, or that makes `verb` destructive.
    fn git_setting(&mut self, call: Call, verb: &str, key: &str, value: &str) {
        let source = match (key.strip_prefix("alias."), value.strip_prefix('!')) {
            (Some(alias), _) if !alias.eq_ignore_ascii_case(verb) => return,
            (Some(_), Some(source)) => format!("{source} {}", quoted(call.args)),
            (Some(_), None) => format!("git {value} {}", quoted(call.args)),
            _ if among(key, "core.pager core.editor core.sshcommand core.fsmonitor sequence.editor") => {
                value.to_owned()
            }
            _ if verb == "push" && (key.ends_with(".mirror") || value.starts_with('+')) => {
                return self.hold(FORCES);
            }
            _ => return,
        };
        self.shell_text(&source, call.world.clone(), &mut Streams::default());
    }

    /// `git checkout NAME` takes a branch or a file, and only the disk tells which.
    fn checks_out_files(&mut self, call: Call, verb: &str, options: &Options, redirected: bool) -> bool {
        if verb != "checkout" || options.has("-b -B --orphan --ours --theirs -t --track") {
            return false;
        }
        match options.operands[..] {
            [] => options.has("--pathspec-from-file -p --patch"),
            _ if options.separator.is_some_and(|before| before < options.operands.len()) => {
                redirected || !self.are_missing(call, options.operands_from(options.separator.unwrap_or(0)))
            }
            [_] if options.separator.is_some() => false,
            [name] => {
                let looks_like_path = name.starts_with(['.', ':', '/']) || name.ends_with('/');
                looks_like_path
                    || name.contains(|c| text::is_wild(c) || c == '*' || c == text::SOME)
                    || self.locate(call.world, name).is_some_and(|path| self.disk.exists(&path))
            }
            _ => redirected || !self.are_missing(call, &options.operands),
        }
    }
}

fn loss(verb: &str, options: &Options) -> Option<&'static str> {
    let (has, first) = (|names| options.has_short_for(names), options.operand(0));
    let forced = has("-f --force");
    let any_operand = |test: fn(&str) -> bool| options.operands.iter().any(|operand| test(operand));
    let writes_refs = among(verb, "update-ref symbolic-ref fetch push");
    Some(match verb {
        "push" | "clean" | "prune" if has("-n") => return None,
        _ if writes_refs && any_operand(|name| name.contains("refs/aye")) => {
            "it changes the snapshots that `ay undo` needs"
        }
        "reset" if has("--hard --merge") => DISCARDS,
        "clean" => "it deletes untracked files",
        "checkout" | "switch" | "checkout-index" if forced || has("--discard-changes") => DISCARDS,
        "restore" if !has("-S --staged --ours --theirs") || has("-W --worktree") => DISCARDS,
        "read-tree" if has("--reset") && has("-u") => DISCARDS,
        "worktree" | "submodule" if forced && among(first, "remove deinit update") => DISCARDS,
        "stash" if among(first, "drop clear") => "it discards stashed work",
        "branch" if has("-D") || (forced && has("-d --delete")) => {
            "it deletes a branch that may not be merged"
        }
        "update-ref" if has("-d --stdin") => "it deletes a reference",
        "reflog" if among(first, "expire delete drop") => UNRECOVERABLE,
        "gc" if options.value("--prune").is_some_and(|age| age != "never") => UNRECOVERABLE,
        "prune" => UNRECOVERABLE,
        "filter-branch" | "filter-repo" if !has("--analyze") => "it rewrites the whole history",
        "push" | "send-pack"
            if has("-f --force --force-with-lease --mirror") || any_operand(|name| name.starts_with('+')) =>
        {
            FORCES
        }
        "push"
            if has("-d --delete --prune") || any_operand(|name| name.len() > 1 && name.starts_with(':')) =>
        {
            "it deletes a branch or tag on the remote"
        }
        _ if verb.starts_with("credential") && among(first, "fill get") => "it prints a credential",
        _ => return None,
    })
}
