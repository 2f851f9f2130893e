//! What requests cost, and the cap on that.

use aye_llm::provider::{DARIO, OPENROUTER};
use aye_llm::{Client, Progress, Usage};
use serde_json::json;

use crate::places::append_line;
use crate::session::Entry;
use crate::{Agent, Ending, Event, Fault};

impl Agent {
    pub(crate) fn check_budget(&self, client: &Client) -> Result<(), Ending> {
        let (Some(cap), target) = (self.options.max_cost, &client.target) else { return Ok(()) };
        if target.model.price.is_none() && ![OPENROUTER, DARIO].contains(&target.provider) {
            let (id, file) = (&target.model.id, self.places.config());
            let line = format!("models.{id:?}.price = {{ input = 1.0, output = 5.0 }}");
            let why = format!(
                "--max-cost needs the price of {id}. Put a line like {line} in {}, in dollars for a million tokens",
                file.display()
            );
            return Err(Fault::usage(why).into());
        }
        if self.spent.get().cost.unwrap_or(0.0) >= cap { Err(Ending::OutOfMoney(cap)) } else { Ok(()) }
    }

    /// The same for a request that the turn can do without.
    pub(crate) fn may_spend(&self, client: &Client) -> Result<(), Fault> {
        self.check_budget(client).map_err(|ending| match ending {
            Ending::Failed(fault) => fault,
            _ => Fault::new("the money that --max-cost allows is spent"),
        })
    }

    pub(crate) fn pay_for_waste(&self, client: &Client, progress: &Progress) {
        if let Progress::Wasted(usage) = progress {
            // A log that cannot be written ends the turn at its next entry.
            let _ = self.pay(client, *usage);
        }
    }

    /// By this process.
    pub fn spent(&self) -> Usage {
        self.spent.get()
    }

    pub(crate) fn pay(&self, client: &Client, usage: Usage) -> Result<(), Fault> {
        self.spent.update(|mut spent| {
            spent += usage;
            spent
        });
        self.tell(Event::Spent(usage));
        // A headless call's own output tells the holder.
        if self.options.is_attended {
            self.holder.tell(json!({"event": "spent", "cost": usage.cost, "tokens": usage.tokens()}));
        }
        let (provider, model) = (client.target.provider.name, client.target.model.id.clone());
        let line = json!({"version": 1, "at": jiff::Timestamp::now(), "provider": provider, "model": model, "usage": usage});
        // The session's own log has it too.
        let _ = append_line(&self.places.usage(), &line);
        self.log(Entry::Spent { model, usage })
    }
}
