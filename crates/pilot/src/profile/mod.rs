//! Everything that differs between CLIs, as data. docs/profiles.md describes each field.

mod guarding;
mod launching;
mod limits;
mod load;
mod looping;
mod pattern;
mod reading;

use std::collections::BTreeMap;

use serde::Deserialize;

pub use guarding::{ActKind, Guard, Off, Sandbox};
pub use launching::{
    Account, Args, Conversation, HookMeaning, Hooks, OpenFile, PidFile, Prompt, Replaced, Route, TrustFile,
    Variable,
};
pub use limits::Limits;
pub use load::{Library, ProfileError};
pub use looping::{EventMeaning, EventRule, Headless, Meter, Source};
pub use pattern::{Pattern, matches};
pub use reading::{
    DialogKind, DialogRule, ErrorRule, Input, Meaning, Menu, Region, Reports, Sign, Transcript,
};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Profile {
    #[serde(skip)]
    pub name: String,
    pub version: u32,
    pub extends: Option<String>,
    pub title: String,
    /// Other names for it in `ay loop`. A program of that name is taken as its launcher.
    pub aliases: Vec<String>,
    /// The program, or a wrapper launcher, with its arguments as a shell would split them.
    pub command: String,
    pub install: Option<String>,
    pub install_page: Option<String>,
    /// The version that was run for real, or empty.
    pub tested: String,

    pub env: BTreeMap<String, Variable>,
    pub args: Args,
    pub prompt: Prompt,
    pub conversation: Conversation,
    pub trust: Vec<TrustFile>,
    pub account: Account,
    pub hooks: Hooks,
    pub guard: Guard,
    pub sandbox: Sandbox,
    pub limits: Limits,

    pub headless: Option<Headless>,
    pub meter: Meter,
    pub reports: Reports,
    pub input: Option<Input>,
    pub menu: Menu,
    pub transcript: Transcript,
    #[serde(rename = "sign")]
    pub signs: Vec<Sign>,
    #[serde(rename = "dialog")]
    pub dialogs: Vec<DialogRule>,
    #[serde(rename = "error")]
    pub errors: Vec<ErrorRule>,
}

impl Profile {
    fn patterns(&self) -> impl Iterator<Item = &Pattern> {
        let Self { args, conversation, transcript, .. } = self;
        let optional = [
            &args.skips_permissions,
            &args.refused,
            &self.prompt.special_start,
            &self.prompt.special_end,
            &conversation.id,
            &conversation.missing,
            &conversation.left_by,
            &self.reports.background,
            &self.guard.hook_off.flag,
            &self.sandbox.own_off.flag,
            &self.guard.cut,
            &self.limits.wraps_up,
            &self.menu.hint,
            &self.menu.buttons,
            &transcript.entry,
            &transcript.aside,
            &transcript.notice,
        ];
        let optional = optional
            .into_iter()
            .chain(self.input.iter().map(|input| &input.placeholder))
            .chain(self.signs.iter().flat_map(|sign| [&sign.unless, &sign.unless_after, &sign.unless_before]))
            .chain(self.errors.iter().map(|error| &error.unless))
            .chain(self.dialogs.iter().flat_map(|dialog| [&dialog.title, &dialog.option]));
        optional
            .flatten()
            .chain(conversation.open_file.iter().flat_map(|file| [&file.name, &file.unless]))
            .chain(self.hooks.ignore.values())
            .chain(self.headless.iter().flat_map(|it| &it.events).flat_map(|event| event.when.0.values()))
            .chain(self.meter.rules.iter().flat_map(|rule| rule.when.0.values()))
            .chain(self.guard.fields.iter().map(|field| &field.tool))
            .chain(self.guard.shown.iter().map(|shown| &shown.pattern))
            .chain(self.input.iter().flat_map(|input| [&input.above, &input.prompt, &input.below]))
            .chain(self.signs.iter().map(|sign| &sign.pattern))
            .chain(self.errors.iter().map(|error| &error.pattern))
    }

    /// Finds what the types cannot rule out.
    pub fn check(&self) -> Result<(), String> {
        if let Some(problem) = self.patterns().find_map(Pattern::problem).or_else(|| self.limits.problem()) {
            return Err(problem);
        }
        if shlex::split(&self.command).is_none_or(|words| words.is_empty()) {
            return Err("`command` must name the program to run, with its quotes balanced".into());
        }
        if self.input.is_none() && self.prompt.args.is_empty() {
            return Err(
                "Aye needs `[input]` to type a prompt, or `prompt.args` to pass it as an argument".into()
            );
        }
        match self.dialogs.iter().find(|dialog| dialog.title.is_none() && dialog.option.is_none()) {
            Some(dialog) => {
                Err(format!("the dialog `{}` needs a `title` or an `option` to know it by", dialog.id))
            }
            None => Ok(()),
        }
    }
}
