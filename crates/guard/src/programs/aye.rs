//! Aye's own commands that loosen it, open it to the network or run a line of shell.

use super::Call;
use crate::judge::Judge;
use crate::shell::Streams;
use crate::text::{self, among};

const NAMES: &str = "ay aye cy ye cruise agentcruise";
const LOOSENING_OPTIONS: &str = "--no-sandbox --no-guard --allow-write";
/// Starts of the variables that choose the protection, or the folder that it is read from.
const LOOSENING_VARIABLES: [&str; 7] =
    ["AYE_GUARD", "AYE_SANDBOX", "AYE_HOME", "AYE_ALLOW", "AYE_HOOKS", "AYE_AGENT", "AYE_SERVER"];

const RUN_LATER: &str = "--done-when --metric --condition --verify";

const SUBCOMMANDS: &[(&str, &str)] = &[
    ("approve", "it approves a held act, which is for a person to do"),
    ("undo", "it puts the working tree back to a snapshot"),
    ("serve link share", "it opens Aye to the network"),
];

impl Judge<'_> {
    pub(super) fn aye(&mut self, call: Call) {
        if !call.is(NAMES) && !call.name.ends_with("-yes") {
            return;
        }
        let options = call.options("--guard --sandbox");
        if options.has("--help") || options.operands.starts_with(&["guard", "check"]) {
            return;
        }
        let turns_off =
            |value: &&str| among(&value.to_lowercase(), "off false no none 0") || !text::is_known(value);
        // `--sandbox` may take no value, and must not swallow the option after it.
        let plain = call.options("--guard");
        if plain.has(LOOSENING_OPTIONS)
            || [&options, &plain]
                .iter()
                .any(|options| options.values("--guard --sandbox").iter().any(turns_off))
        {
            self.hold("it starts an agent with less protection");
        }
        let set = call.args.iter().filter_map(|arg| arg.trim_start_matches("--set=").split_once('='));
        let is_run =
            |key: &str| among(&format!("--{}", key.trim().to_lowercase().replace('_', "-")), RUN_LATER);
        let set = set.filter(|(key, _)| is_run(key.trim().trim_start_matches('-'))).map(|(_, line)| line);
        for line in set.chain(call.options(RUN_LATER).values(RUN_LATER)) {
            self.shell_text(line, call.world.clone(), &mut Streams::default());
        }
        let loosens = |name: &&str| LOOSENING_VARIABLES.iter().any(|start| name.starts_with(start));
        if let Some(name) = call.world.names().find(loosens) {
            self.hold(format!("it sets {name}, which can lift Aye's protection"));
        }
        if let Some((_, reason)) = SUBCOMMANDS.iter().find(|(verbs, _)| among(plain.operand(0), verbs)) {
            self.hold(*reason);
        }
        if plain.has("--server") && !among(plain.operand(0), "ls tail") {
            self.hold("it reaches agents through a hub, or opens Aye to one");
        }
        if plain.operand(0) == "ch" && plain.operand(1) == "bind" {
            self.hold("it lets the members of a channel prompt an agent");
        }
        let of_code =
            plain.operands.iter().skip_while(|it| **it == "code").copied().next().unwrap_or_default();
        if (plain.operand(0) == "code" || call.is("ye"))
            && (among(of_code, "trust consent") || plain.has("--trust"))
        {
            self.hold("it gives a consent that is a person's to give");
        }
        if plain.operand(0) == "stop" && plain.has("--all") {
            self.hold("it stops every agent, the person's own included");
        }
        if plain.operand(0) == "config" && among(plain.operand(1), "set unset edit") {
            self.hold("it changes Aye's settings");
        }
    }
}
