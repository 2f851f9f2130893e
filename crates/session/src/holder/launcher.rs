//! Makes the command line for each process of an agent.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::rc::Rc;
use std::{env, io};

use aye_pilot::args::{self, Opening, assemble, items, value_of};
use aye_pilot::profile::{Profile, matches};
use aye_pilot::{Process, plain_words};
use aye_proto::Launch;
use aye_store::Confinement;
use aye_sys::Program;

use crate::errand::Call;
use crate::hooks::{Installed, fill};
use crate::{environment, trust};

pub struct Launcher {
    pub profile: Rc<Profile>,
    pub launch: Launch,
    pub hooks: Option<Installed>,
    /// Found once, since the path reads differently after an upgrade.
    pub own_program: PathBuf,
    pub on_terminal: bool,
    pub confinement: Option<Confinement>,
}

impl Launcher {
    pub fn is_gated(&self) -> bool {
        self.hooks.as_ref().is_some_and(|hooks| hooks.gates)
    }

    fn added_args(&self, given: &[String]) -> io::Result<Vec<String>> {
        let for_sandbox = self.confinement.iter().flat_map(|_| args::for_sandbox(given, &self.profile));
        let for_hooks = self.hooks.iter().flat_map(|hooks| &hooks.args);
        Ok(for_hooks.chain(for_sandbox).cloned().chain(self.team_args()?).collect())
    }

    fn team_args(&self) -> io::Result<Vec<String>> {
        if !self.launch.team {
            return Ok(Vec::new());
        }
        // An agent that the server starts needs the same keys and settings as one from the agent's shell.
        let inherited = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        let names: BTreeSet<String> = inherited
            .chain(self.environment()?.into_iter().map(|(name, _)| name))
            .filter(|name| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_'))
            .collect();
        let values = [
            ("program}", serde_json::to_string(&self.own_program)?),
            ("variables}", serde_json::to_string(&names)?),
        ];
        Ok(self.profile.args.team.iter().map(|template| fill(template, &values)).collect())
    }

    fn environment(&self) -> io::Result<Vec<(String, Option<OsString>)>> {
        let mut env = environment::of_launch(&self.profile, &self.launch).map_err(io::Error::other)?;
        env.extend(self.hooks.iter().flat_map(|hooks| hooks.env.clone()));
        env.extend(
            self.confinement
                .iter()
                .filter_map(|it| Some(("TMPDIR".into(), Some(it.temporary.clone()?.into())))),
        );
        Ok(env)
    }

    /// One headless call, which may spend `money_left` at most if the CLI can be told so.
    pub fn call(&self, prompt: String, money_left: Option<f64>) -> io::Result<Call> {
        let (launch, cli) = (&self.launch, &self.launch.cli);
        let headless = self
            .profile
            .headless
            .as_ref()
            .ok_or_else(|| io::Error::other(format!("{cli} has no headless mode")))?;

        let cap = money_left.iter().flat_map(|left| {
            headless.cap.iter().map(move |word| word.replace("{cost}", &format!("{:.4}", left.max(0.0001))))
        });
        let words = plain_words(&prompt, &self.profile.prompt);
        let as_argument = headless.prompt.iter().map(|word| word.replace("{prompt}", &words));
        let argv = [&launch.command[..], &headless.args, &self.added_args(&launch.args)?].concat();
        Ok(Call {
            cli: cli.clone(),
            argv: argv.into_iter().chain(cap).chain(launch.args.clone()).chain(as_argument).collect(),
            env: self.environment()?,
            stdin: if headless.prompt.is_empty() { prompt } else { String::new() },
        })
    }

    /// `resume` names the conversation to reopen. `prompt` is for a CLI that takes it as an argument.
    pub fn prepare(
        &self,
        resume: Option<String>,
        prompt: Option<&str>,
        read_only: bool,
    ) -> io::Result<(Program, Process)> {
        let profile = &self.profile;
        let given =
            &if read_only { args::read_only(&self.launch.args, profile) } else { self.launch.args.clone() };
        let rules = &profile.conversation;
        let chosen = items(given, &profile.args).into_iter().rfind(|item| item.is_any(&rules.chosen_by));
        let (opening, conversation) = match (resume, &chosen) {
            (Some(id), _) => (Opening::Resume(id.clone()), Some(id)),
            (None, Some(item)) => {
                // A fork is given its parent's id, and `latest` may soon mean a neighbour.
                let forks = given.iter().any(|word| word.contains("fork"));
                (
                    Opening::AsGiven,
                    item.value().filter(|id| !forks && matches(&rules.id, id)).map(str::to_owned),
                )
            }
            (None, None) => {
                let id = uuid::Uuid::new_v4().to_string();
                (Opening::New(id.clone()), (!rules.new.is_empty()).then_some(id))
            }
        };
        let names_a_new_one =
            chosen.is_some_and(|item| rules.new.first().is_some_and(|flag| flag == item.name()));
        let resumed =
            matches!(opening, Opening::Resume(_)) || opening == Opening::AsGiven && !names_a_new_one;

        let mut argv = self.launch.command.clone();
        argv.extend(assemble(profile, given, &opening, &self.added_args(given)?));
        argv.extend(
            prompt
                .iter()
                .flat_map(|prompt| profile.prompt.args.iter().map(|word| word.replace("{prompt}", prompt))),
        );
        let mut env = self.environment()?;
        if !self.on_terminal {
            // The holder is the only terminal, whatever the variables of a script or a CI job say.
            env.push(("TERM".into(), Some("xterm-256color".into())));
            env.extend(["COLUMNS", "LINES"].map(|name| (name.into(), None)));
        }
        let reopened = matches!(opening, Opening::Resume(_));
        let process = Process {
            conversation,
            resumed,
            reopened,
            read_only,
            has_hooks: self.hooks.as_ref().is_some_and(|hooks| hooks.reports),
            is_gated: self.is_gated(),
            untrusted: self.untrusted(),
        };
        Ok((
            Program { argv, env, writable: self.confinement.as_ref().map(|it| it.writable.clone()) },
            process,
        ))
    }

    pub fn untrusted(&self) -> Option<String> {
        let Profile { args, trust, .. } = &*self.profile;
        let folder = PathBuf::from(value_of(&self.launch.args, &args.folder, args).unwrap_or("."));
        let folder = folder.canonicalize().ok().filter(|_| !self.launch.policy.trust)?;
        let home = env::home_dir().and_then(|home| home.canonicalize().ok());
        Some(trust::shipped_hooks(&folder, home.as_deref(), trust)?.display().to_string())
    }
}
