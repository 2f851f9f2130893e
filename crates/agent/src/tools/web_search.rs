//! WebSearch: Anthropic's with that provider, else Brave's with its key, else DuckDuckGo's page.

use std::time::Duration;

use aye_llm::provider::ANTHROPIC;
use aye_llm::{cause, http_builder, read_up_to};
use regex_lite::Regex;
use serde_json::Value;
use url::Url;

use super::WebSearch;
use super::fetch::{is_among, markdown};
use crate::Agent;
use crate::keys::{BRAVE, variable};
use crate::turn::Thread;

const MAX_HITS: usize = 10;

type Hits = Vec<(String, String)>;

async fn get(
    variable_name: &str,
    usual: &str,
    path: &str,
    query: &str,
    key: Option<&str>,
) -> Result<String, String> {
    let base = variable(variable_name).unwrap_or(usual.into());
    let url = Url::parse_with_params(&format!("{}{path}", base.trim_end_matches('/')), [("q", query)])
        .map_err(|error| error.to_string())?;
    let fetch = async {
        let request = http_builder(&base).timeout(Duration::from_secs(20)).build()?.get(url);
        let request =
            key.into_iter().fold(request, |request, key| request.header("x-subscription-token", key));
        read_up_to(&mut request.send().await?.error_for_status()?, 2 << 20).await
    };
    fetch
        .await
        .map(|(body, _)| String::from_utf8_lossy(&body).into())
        .map_err(|error| cause(&error.without_url()))
}

async fn brave(query: &str, key: &str) -> Result<Hits, String> {
    let body =
        get("BRAVE_BASE_URL", "https://api.search.brave.com", "/res/v1/web/search", query, Some(key)).await?;
    let found: Value = serde_json::from_str(&body).map_err(|error| error.to_string())?;
    let hit = |it: &Value| Some((it["title"].as_str()?.to_owned(), it["url"].as_str()?.to_owned()));
    Ok(found["web"]["results"].as_array().into_iter().flatten().filter_map(hit).collect())
}

async fn duckduckgo(query: &str) -> Result<Hits, String> {
    let page = get("DUCKDUCKGO_BASE_URL", "https://html.duckduckgo.com", "/html/", query, None).await?;
    let links = Regex::new(r#"(?s)<a[^>]*class="result__a"[^>]*href="([^"]*)"[^>]*>(.*?)</a>"#)
        .map_err(|error| error.to_string())?;
    let mut hits = Vec::new();
    for (_, [href, title]) in links.captures_iter(&page).take(3 * MAX_HITS).map(|it| it.extract()) {
        let link = Url::parse(&href.replace("&amp;", "&").replacen(
            "//duckduckgo",
            "https://duckduckgo",
            usize::from(href.starts_with("//")),
        ));
        // A result leads through the engine, and an advertisement stays there.
        let target = link.ok().map(|link| {
            link.query_pairs().find(|(name, _)| name == "uddg").map_or(link.to_string(), |(_, it)| it.into())
        });
        if let Some(target) = target.filter(|it| !it.contains("duckduckgo.com/y.js")) {
            hits.push((markdown(title.into()).await?.replace(['\\', '*'], ""), target));
        }
    }
    // Its page for robots has a good status too.
    if hits.is_empty() && !page.contains("no-results") {
        Err("its page has no results that Aye can read".into())
    } else {
        Ok(hits)
    }
}

impl Agent {
    async fn hits(&self, thread: &Thread<'_>, query: &str) -> Result<Hits, String> {
        let mut failures = Vec::new();
        if thread.client.target.provider == ANTHROPIC && self.may_spend(&thread.client).is_ok() {
            match thread.client.search(query, &mut |it| self.pay_for_waste(&thread.client, &it)).await {
                Ok((reply, hits)) => {
                    self.pay(&thread.client, reply.usage).map_err(|fault| fault.message)?;
                    if !hits.is_empty() {
                        return Ok(hits);
                    }
                }
                Err(error) => failures.push(format!("Anthropic: {error}")),
            }
        }
        let key = self.keys.borrow().get(BRAVE).map(str::to_owned);
        if let Some(key) = key {
            match brave(query, &key).await {
                Ok(hits) => return Ok(hits),
                Err(why) => failures.push(format!("Brave: {why}")),
            }
        }
        duckduckgo(query)
            .await
            .map_err(|why| format!("The search failed. {} DuckDuckGo: {why}.", failures.join(". ")))
    }

    pub(crate) async fn web_search(&self, thread: &Thread<'_>, search: &WebSearch) -> Result<String, String> {
        let sites: Vec<String> = search.allowed_domains.iter().map(|it| format!("site:{it}")).collect();
        let hits = self.hits(thread, format!("{} {}", search.query, sites.join(" OR ")).trim()).await?;
        let is_wanted = |url: &str| {
            let host =
                Url::parse(url).ok().and_then(|it| Some(it.host_str()?.to_owned())).unwrap_or_default();
            (sites.is_empty() || is_among(&host, &search.allowed_domains))
                && !is_among(&host, &search.blocked_domains)
                && !is_among(&host, &self.config().web.deny)
        };
        let lines: String = hits
            .iter()
            .filter(|(_, url)| is_wanted(url))
            .take(MAX_HITS)
            .map(|(title, url)| format!("{title}\n{url}\n"))
            .collect();
        Ok(if lines.is_empty() { "Nothing was found.".into() } else { lines })
    }
}
