//! `--server`: reaching agents through a hub.

use std::io::{PipeReader, PipeWriter};
use std::time::{Duration, Instant};

use aye_hub::address::Address;
use aye_hub::client::ClientError;
use aye_proto::Record;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::failure::Failure;

/// Longer than the hub's own for a machine.
const PATIENCE: Duration = Duration::from_secs(100);
const FAILOVER: Duration = Duration::from_secs(30);
const PAUSE: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
pub struct Server {
    /// Go through this hub, with the token in AYE_TOKEN or in the link. Commas part hubs that share a fleet
    #[arg(long, value_name = "URL")]
    server: Option<String>,
}

impl Server {
    pub fn hubs(&self) -> Result<Option<Hubs>, Failure> {
        self.server.as_deref().map(|links| addresses(links).map(Hubs)).transpose()
    }
}

/// Hubs that share a fleet share their tokens too.
pub fn addresses(links: &str) -> Result<Vec<Address>, Failure> {
    let parsed = links.split(',').map(str::parse).collect::<Result<Vec<Address>, _>>();
    let mut hubs = parsed.map_err(|why| Failure::usage(format!("that is no hub: {why}")))?;
    let of_variable =
        || std::env::var("AYE_TOKEN").ok().map(|it| it.trim().to_owned()).filter(|it| !it.is_empty());
    let token = hubs.iter().find_map(|hub| hub.token.clone()).or_else(of_variable);
    if token.as_ref().is_some_and(|it| !it.bytes().all(|byte| byte.is_ascii_graphic())) {
        return Err(Failure::usage("the token has characters that none has").with_hint("Copy it again."));
    }
    for hub in &mut hubs {
        hub.token.clone_from(&token);
        hub.check_is_safe()?;
    }
    Ok(hubs)
}

pub fn escaped(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes())
        .collect::<String>()
        .replace('+', "%20")
        .replace('.', "%2E")
}

#[derive(Deserialize)]
pub struct Agent {
    pub key: String,
    pub machine_name: String,
    pub online: bool,
    #[serde(flatten)]
    pub record: Record,
}

pub struct Hubs(Vec<Address>);

impl Hubs {
    /// Also gives the hub that answered. A request's key makes it safe to repeat at the next one.
    fn request(&self, path: &str, body: Option<(&Value, &str)>) -> Result<(Value, &Address), Failure> {
        aye_hub::block_on(async {
            let (mut last, mut doubt, mut give_up_at) = (Failure::usage("no hub is named"), None, None);
            // A machine needs a moment to dial the next hub.
            for (turn, hub) in self.0.iter().cycle().enumerate() {
                let waits = body.and_then(|(body, _)| body["wait"].as_u64()).unwrap_or(0);
                let answer =
                    tokio::time::timeout(PATIENCE + Duration::from_secs(waits), hub.request(path, body))
                        .await;
                match answer.unwrap_or_else(|_| Err(ClientError::Broken("it does not answer".into()))) {
                    Err(error @ ClientError::Refused { status: ..500, .. }) => return Err(error.into()),
                    Err(error @ (ClientError::Broken(_) | ClientError::Refused { status: 504, .. })) => {
                        doubt = Some(error.into())
                    }
                    Err(error) => last = error.into(),
                    Ok(answer) => return Ok((answer, hub)),
                }
                if self.0.len() == 1 || Instant::now() > *give_up_at.get_or_insert(Instant::now() + FAILOVER)
                {
                    break;
                }
                tokio::time::sleep(PAUSE * u32::from(turn + 1 >= self.0.len())).await;
            }
            // That a later try did nothing does not undo an earlier one.
            Err(doubt.unwrap_or(last))
        })?
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, Failure> {
        serde_json::from_value(self.request(path, None)?.0).map_err(|error| {
            Failure::new(format!("cannot read the hub's answer: {error}")).with_hint("Update the older side.")
        })
    }

    pub fn post(&self, path: &str, body: &Value) -> Result<Value, Failure> {
        Ok(self.request(path, Some((body, &aye_hub::random(16)?)))?.0)
    }

    pub fn find(&self, keyword: &str) -> Result<Agent, Failure> {
        self.get(&format!("/api/agents/{}", escaped(keyword)))
    }

    pub fn terminal(&self, key: &str) -> Result<(PipeReader, PipeWriter), Failure> {
        let (_, hub) = self.request(&format!("/api/agents/{key}"), None)?;
        Ok(aye_hub::attach::terminal(hub.clone(), key.into())?)
    }
}

impl From<ClientError> for Failure {
    fn from(error: ClientError) -> Self {
        match error {
            ClientError::Plain(_) => Self::usage(error)
                .with_hint("Use https. If a private network encrypts it, add `#private=1`, as the hub's own links do."),
            ClientError::Unreachable(_) => Self::new(error)
                .with_hint("`ay serve status` there shows its address. A hub with its own certificate needs the `pin` of its link."),
            ClientError::Broken(_) => Self::new(error).with_hint("Look at the agent before you repeat this."),
            ClientError::Refused { status: 401, .. } => Self::new(error).with_hint("Put a token in AYE_TOKEN, or use a link that holds one."),
            ClientError::Refused { status: 400 | 404, .. } => Self::usage(error),
            ClientError::Refused { .. } => Self::new(error),
        }
    }
}
