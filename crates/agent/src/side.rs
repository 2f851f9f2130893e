//! Requests that stay out of the history.

use aye_llm::{Client, Item, Reply, Request};

use crate::compaction::{as_text, both_ends};
use crate::connect::Choice;
use crate::session::tokens;
use crate::{Agent, Fault};

impl Agent {
    /// One question with no tools, which stays out of the history.
    pub(crate) async fn ask_model(&self, client: &Client, system: &str, text: &str) -> Result<Reply, Fault> {
        self.may_spend(client)?;
        let text = &self.hide_keys(text);
        let request =
            Request { system, items: &[Item::User(text)], size: tokens(text), ..Request::default() };
        let reply =
            client.reply(&client.prepare(&request), &mut |it| self.pay_for_waste(client, &it)).await?;
        self.pay(client, reply.usage).map(|()| reply)
    }

    /// The same, to the small model if one is set.
    pub(crate) async fn side_request(
        &self,
        client: &Client,
        system: &str,
        text: &str,
    ) -> Result<Reply, Fault> {
        let provider = client.target.provider;
        match self.with_connector(|it| it.small_model(provider)) {
            None => self.ask_model(client, system, text).await,
            model => {
                self.ask_model(
                    &self.connect_to(&Choice { provider: Some(provider.name.into()), model }).await?,
                    system,
                    text,
                )
                .await
            }
        }
    }

    /// Answers a question about the conversation, and leaves no trace in it.
    pub async fn aside(&self, question: &str) -> Result<String, Fault> {
        let client = self.client().await?;
        let so_far =
            both_ends(&as_text(self.session().history().0, 1500), client.target.model.window as usize);
        let system = "You are a coding agent, and the user has a side question about the conversation. Answer briefly. You have no tools.";
        Ok(self
            .ask_model(&client, system, &format!("<conversation>{so_far}</conversation>\n{question}"))
            .await?
            .text)
    }
}
