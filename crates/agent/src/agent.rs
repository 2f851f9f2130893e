//! The agent, and what can be asked of it between turns.
//!
//! It lives on one thread. Another steers it through `Controls`.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use aye_llm::{Client, Usage};
use serde_json::json;

use crate::config::{Config, Shipped};
use crate::connect::{Choice, Connector};
use crate::consents::Consents;
use crate::holder::Holder;
use crate::keys::Keys;
use crate::mcp::{ServerState, Servers};
use crate::places::Places;
use crate::session::{Entry, Session, listing};
use crate::shell::Shell;
use crate::tools::fetch;
use crate::{Controls, Event, Fault, Mode, Opening, Options, Status};

pub struct Agent {
    pub options: Options,
    pub places: Places,
    pub controls: Arc<Controls>,
    pub(crate) config: RefCell<Rc<Config>>,
    pub(crate) keys: RefCell<Keys>,
    pub(crate) session: RefCell<Session>,
    pub(crate) choice: RefCell<Choice>,
    client: RefCell<Option<Client>>,
    pub(crate) shipped: Shipped,
    pub(crate) is_trusted: Cell<bool>,
    pub(crate) always: RefCell<Vec<String>>,
    servers: RefCell<Option<Rc<Servers>>>,
    pub(crate) shell: Shell,
    pub(crate) holder: Holder,
    pub(crate) pages: fetch::Cache,
    /// Subagents that run side by side ask one at a time.
    pub(crate) asking: tokio::sync::Mutex<()>,
    /// By this process, which is what `max_cost` bounds.
    pub(crate) spent: Cell<Usage>,
    /// The first thing in this turn that nobody was there to allow.
    pub(crate) refused: RefCell<Option<String>>,
    pub(crate) has_started: Cell<bool>,
    told: RefCell<Vec<String>>,
    tell: Box<dyn Fn(Event)>,
}

fn open_session(opening: &Opening, places: &Places) -> Result<Session, Fault> {
    match opening {
        Opening::New(id) => Ok(Session::new(&places.sessions(), id.clone())),
        Opening::Resume(wanted) => {
            Session::open(&places.sessions(), listing::find(places, wanted.as_deref())?)
        }
    }
}

impl Agent {
    /// It touches no network.
    pub fn open(
        options: Options,
        controls: Arc<Controls>,
        tell: impl Fn(Event) + 'static,
    ) -> Result<Self, Fault> {
        let places = Places::new(&options.home, &options.cwd);
        let (config, mut consents) = (Config::load(&places)?, Consents::load(&places)?);
        let shipped = Shipped::load(&places).unwrap_or_else(|fault| {
            tell(Event::Note(format!("{fault}, so none of the project's hooks and servers run")));
            Shipped::default()
        });
        controls.set_mode(options.mode.or(config.mode).unwrap_or_default());
        let agent = Self {
            keys: Keys::load(&places, &config)?.into(),
            session: open_session(&options.opening, &places)?.into(),
            choice: options.choice.clone().into(),
            client: None.into(),
            is_trusted: (options.is_trusted || consents.trusts(&places, &shipped)).into(),
            always: consents.project(&places).always.clone().into(),
            servers: None.into(),
            shell: Shell::new(places.cwd.clone()),
            holder: Holder::new(options.holder.clone()),
            pages: Default::default(),
            asking: Default::default(),
            spent: Default::default(),
            refused: None.into(),
            has_started: false.into(),
            told: Default::default(),
            tell: Box::new(tell),
            config: Rc::new(config).into(),
            shipped,
            options,
            places,
            controls,
        };
        agent.take_up_session(agent.options.mode, &agent.options.choice);
        Ok(agent)
    }

    /// It goes on with its own mode and model, unless others are given.
    fn take_up_session(&self, mode: Option<Mode>, given: &Choice) {
        let session = self.session.borrow();
        mode.or(session.history().mode()).into_iter().for_each(|mode| self.controls.set_mode(mode));
        let is_given = |name: &str| given.provider.as_ref().map(|it| it.eq_ignore_ascii_case(name));
        // dario is never a default.
        if let Some(setup) =
            session.history().setup().filter(|it| is_given(&it.provider).unwrap_or(it.provider != "dario"))
        {
            let model = given.model.clone().or(Some(setup.model.clone()));
            self.choice.replace(Choice { provider: Some(setup.provider.clone()), model });
            self.client.replace(None);
        }
        if session.damaged > 0 {
            self.note(format!(
                "{} lines of this session are torn or damaged, and are left out",
                session.damaged
            ));
        }
        self.has_started.set(false);
        self.holder.tell(json!({"event": "session", "id": session.id}));
    }

    pub fn switch_session(&self, opening: &Opening) -> Result<(), Fault> {
        self.session.replace(open_session(opening, &self.places)?);
        self.take_up_session(None, &Choice::default());
        self.tell(Event::Mode(self.controls.mode()));
        self.tell_status();
        Ok(())
    }

    /// So that a mode which was chosen after the last request is the one that a resume finds.
    pub fn record_mode(&self) -> Result<(), Fault> {
        let (mode, recorded) = (self.controls.mode(), self.session().history().mode());
        if recorded.is_some_and(|it| it != mode) { self.log(Entry::Mode { mode }) } else { Ok(()) }
    }

    pub(crate) fn tell(&self, event: Event) {
        (self.tell)(event);
    }

    pub(crate) fn note(&self, text: impl ToString) {
        self.tell(Event::Note(self.keys.borrow().hide(&text.to_string()).into()));
    }

    /// For what is wrong with a file that is read again and again.
    pub(crate) fn note_once(&self, problems: impl IntoIterator<Item = String>) {
        for problem in problems.into_iter().filter(|it| !self.told.borrow().contains(it)) {
            self.note(&problem);
            self.told.borrow_mut().push(problem);
        }
    }

    pub fn config(&self) -> Rc<Config> {
        self.config.borrow().clone()
    }

    pub fn session(&self) -> std::cell::Ref<'_, Session> {
        self.session.borrow()
    }

    pub fn hide_keys(&self, text: &str) -> String {
        self.keys.borrow().hide(text).into()
    }

    pub(crate) fn log(&self, entry: Entry) -> Result<(), Fault> {
        self.session.borrow_mut().add(entry, &self.keys.borrow())
    }

    /// After a change of the settings or the saved keys.
    pub fn reload(&self) -> Result<(), Fault> {
        let config = Config::load(&self.places)?;
        self.keys.replace(Keys::load(&self.places, &config)?);
        self.always.replace(Consents::load(&self.places)?.project(&self.places).always.clone());
        self.config.replace(Rc::new(config));
        self.client.replace(None);
        Ok(())
    }

    pub fn with_connector<T>(&self, act: impl FnOnce(&Connector) -> T) -> T {
        act(&Connector { places: &self.places, config: &self.config(), keys: &self.keys.borrow() })
    }

    pub(crate) async fn connect_to(&self, choice: &Choice) -> Result<Client, Fault> {
        let (config, keys) = (self.config(), self.keys.borrow().clone());
        Connector { places: &self.places, config: &config, keys: &keys }.client(choice).await
    }

    /// If it fails, the model stays as it was.
    pub async fn choose(&self, choice: Choice) -> Result<Client, Fault> {
        let client = self.connect_to(&choice).await?;
        let target = &client.target;
        self.choice.replace(Choice {
            provider: Some(target.provider.name.into()),
            model: Some(target.model.id.clone()),
        });
        self.client.replace(Some(client.clone()));
        self.tell_status();
        Ok(client)
    }

    pub async fn client(&self) -> Result<Client, Fault> {
        let (known, choice) = (self.client.borrow().clone(), self.choice.borrow().clone());
        match known {
            Some(client) => Ok(client),
            None => self.choose(choice).await,
        }
    }

    /// The hooks and servers that the project ships, if they wait for the person's trust.
    pub fn untrusted(&self) -> Option<&Shipped> {
        (!self.is_trusted.get()).then_some(&self.shipped)
    }

    pub fn trust(&self) -> Result<(), Fault> {
        self.is_trusted.set(true);
        self.servers.take();
        Consents::change(&self.places, |it| {
            it.project(&self.places).trusted = Some(self.shipped.digest.clone())
        })
    }

    pub(crate) async fn servers(&self) -> Rc<Servers> {
        if let Some(servers) = self.servers.borrow().clone() {
            return servers;
        }
        let mut all = self.config().mcp.clone();
        all.extend(
            self.shipped
                .mcp
                .clone()
                .into_iter()
                .filter(|_| self.is_trusted.get())
                .chain(self.options.servers.clone()),
        );
        all.retain(|_, server| !server.disabled);
        let adopt = |command: &mut _| self.shell.sweeper.adopt(command, &self.keys.borrow());
        let servers = Servers::connect(all, &self.places.cwd, &adopt).await;
        self.note_once(
            servers.states().into_iter().filter_map(|it| {
                Some(format!("the MCP server {} is left out: {}", it.name, it.tools.err()?))
            }),
        );
        self.servers.borrow_mut().insert(Rc::new(servers)).clone()
    }

    pub async fn server_states(&self) -> Vec<ServerState> {
        self.servers().await.states()
    }

    /// Provider and model are empty while no key is set.
    pub fn status(&self) -> Status {
        let (session, choice) = (self.session.borrow(), self.choice.borrow());
        let (provider, model) = self.with_connector(|it| {
            it.provider(&choice)
                .ok()
                .flatten()
                .map(|own| (own.name.into(), it.model(own, &choice).unwrap_or_default()))
                .unwrap_or_default()
        });
        Status {
            session: session.id.clone(),
            provider,
            model,
            window: self.client.borrow().as_ref().map_or(0, |it| it.target.model.window),
            context: session.history().size(),
            spent: session.spent,
            has_unpriced: session.has_unpriced,
            jobs: self.shell.running(),
        }
    }

    pub(crate) fn tell_status(&self) {
        self.tell(Event::Status(self.status()));
    }

    /// Rules for what NORMAL no longer asks about here.
    pub fn always(&self) -> Vec<String> {
        self.always.borrow().clone()
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        // It was made for this run, because the usual one holds the home folder.
        self.options
            .sandbox
            .iter()
            .flat_map(|it| &it.temporary)
            .for_each(|own| drop(std::fs::remove_dir_all(own)));
    }
}
