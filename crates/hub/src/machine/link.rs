//! Keeps a machine dialled in to one of its hubs.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, sleep_until};

use super::{Machine, QUEUE};
use crate::address::Address;
use crate::client::ClientError;
use crate::protocol::{Down, SILENCE, Up, VERSION};

const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

pub enum News<'a> {
    /// `token` is the machine's own, to be used from now on.
    Joined {
        hub: &'a Address,
        name: &'a str,
        token: Option<&'a str>,
    },
    Lost(&'a ClientError),
}

/// Returns only when every hub has refused the machine.
pub async fn run(
    machine: Arc<Machine>,
    mut hubs: Vec<Address>,
    name: &str,
    mut tell: impl FnMut(News),
) -> ClientError {
    let (mut pause, mut refusals, mut turn) = (FIRST_PAUSE, 0, 0);
    loop {
        let (hub, began) = (hubs[turn % hubs.len()].clone(), Instant::now());
        let Err(error) = session(&machine, &hub, name, |name, token| {
            hubs.iter_mut().for_each(|hub| hub.token = token.map(String::from).or(hub.token.take()));
            tell(News::Joined { hub: &hub, name, token });
        })
        .await;
        let is_final =
            matches!(error, ClientError::Refused { status: 401 | 403, .. } | ClientError::Plain(_));
        refusals = if is_final { refusals + 1 } else { 0 };
        if refusals == hubs.len() {
            return error;
        }
        tell(News::Lost(&error));
        turn += 1;
        pause = if began.elapsed() > LONGEST_PAUSE { FIRST_PAUSE } else { LONGEST_PAUSE.min(pause * 3 / 2) };
        // The machines of a hub that restarts should not all come back at once.
        sleep(pause.mul_f64(0.5 + f64::from(getrandom::u32().unwrap_or(0)) / f64::from(u32::MAX))).await;
    }
}

async fn session(
    machine: &Arc<Machine>,
    hub: &Address,
    name: &str,
    mut joined: impl FnMut(&str, Option<&str>),
) -> Result<std::convert::Infallible, ClientError> {
    let mut socket = hub.socket("/agent").await?;
    socket.send(&Up::Hello { version: VERSION, name: name.into() }).await?;
    let ((up, mut reports), (orders, down)) = (mpsc::channel(QUEUE), mpsc::channel(QUEUE));
    let (mut ends, mut heard) = (Some((up, down)), Instant::now());
    loop {
        tokio::select! {
            message = socket.receive() => {
                heard = Instant::now();
                match message? {
                    Some(Down::Welcome { name, cursor, token }) => {
                        joined(&name, token.as_deref());
                        ends.take().map(|(up, down)| tokio::spawn(machine.clone().serve(cursor, up, down)));
                    }
                    Some(Down::Refused { why }) => return Err(ClientError::Refused { status: 403, why }),
                    Some(message) => drop(orders.send(message).await),
                    None => {}
                }
            }
            Some(report) = reports.recv() => socket.send(&report).await?,
            () = sleep_until(heard + SILENCE) => return Err(ClientError::Broken("the hub is silent".into())),
        }
    }
}
