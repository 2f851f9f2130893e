//! Sends a request, and tries again as the server advises.

use std::error::Error;
use std::time::Duration;

use aye_proto::ErrorKind;
use jiff::Timestamp;
use reqwest::header::HeaderValue;
use reqwest::{ClientBuilder, Method, RequestBuilder, Response, redirect};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use crate::provider::{DARIO, OLLAMA, Provider};
use crate::wire::{Parser, Target, Wire};
use crate::{Delta, Item, LlmError, Reply, Request, Usage};

const CONNECTING: Duration = Duration::from_secs(20);
/// A longer wait is for the person, or for a loop, to decide on.
const MAX_WAIT: Duration = Duration::from_secs(60);
const MAX_ERROR: usize = 64 << 10;
/// Dollars for one search of Anthropic's.
const SEARCH_PRICE: f64 = 0.01;

/// It follows no redirect, which could carry a key to another host.
#[expect(deprecated, reason = "ring has no post-quantum key exchange, but needs no more than a C compiler")]
pub fn http_builder(url: &str) -> ClientBuilder {
    // It fails only if that has been done.
    let _ = tokio_rustls::rustls::crypto::ring::default_provider().install_default();
    let builder = reqwest::Client::builder()
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECTING)
        .user_agent(concat!("aye/", env!("CARGO_PKG_VERSION")));
    let is_local = url
        .parse()
        .is_ok_and(|url: reqwest::Url| matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")));
    let builder = if is_local { builder.no_proxy() } else { builder };
    // Reading the system's certificates takes longer than all else before the first request.
    if url.starts_with("http:") { builder.tls_certs_only([]) } else { builder }
}

/// The start of a body, and whether that is all of it.
pub async fn read_up_to(response: &mut Response, limit: usize) -> reqwest::Result<(Vec<u8>, bool)> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend(&chunk[..chunk.len().min(limit + 1 - body.len())]);
        if body.len() > limit {
            return Ok((body, false));
        }
    }
    Ok((body, true))
}

/// Where a provider is, and how it is paid.
#[derive(Clone)]
pub struct Endpoint {
    pub provider: &'static Provider,
    pub base_url: String,
    pub key: Option<String>,
    /// The key is a gateway's token, which Anthropic's format too takes as a bearer.
    pub is_bearer: bool,
    /// How long a reply may be silent.
    pub patience: Duration,
    pub retries: u32,
    http: reqwest::Client,
}

impl Endpoint {
    pub fn new(provider: &'static Provider, base_url: &str, key: Option<String>) -> Result<Self, String> {
        let given = base_url.trim().trim_end_matches('/').trim_end_matches(provider.wire.path());
        let mut base_url = match given {
            _ if given.contains("://") => given.to_owned(),
            _ if provider == OLLAMA && !given.contains(':') => format!("http://{given}:11434"),
            _ if provider == OLLAMA || given.starts_with("localhost") || given.starts_with("127.") => {
                format!("http://{given}")
            }
            _ => format!("https://{given}"),
        };
        if matches!(provider.wire, Wire::Messages | Wire::Ollama) {
            base_url = base_url.trim_end_matches("/v1").into();
        }
        if !base_url.parse().is_ok_and(|url: reqwest::Url| ["http", "https"].contains(&url.scheme())) {
            return Err(format!("the address of {} is no http or https URL", provider.name));
        }
        if key.as_ref().is_some_and(|key| !key.bytes().all(|byte| byte.is_ascii_graphic())) {
            return Err(format!(
                "the key of {} has characters that no key has; copy it again",
                provider.name
            ));
        }
        let http = http_builder(&base_url).build().map_err(|error| cause(&error))?;
        Ok(Self {
            provider,
            base_url,
            key,
            is_bearer: false,
            patience: Duration::from_mins(5),
            retries: 6,
            http,
        })
    }

    pub(crate) fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self
            .http
            .request(method, format!("{}{path}", self.base_url))
            .header("content-type", "application/json");
        let is_anthropics = self.provider.wire == Wire::Messages;
        let request = if is_anthropics { request.header("anthropic-version", "2023-06-01") } else { request };
        let key = self.key.as_deref().or((self.provider == DARIO).then_some("dario"));
        match key.map(|key| (key, HeaderValue::from_str(key))) {
            Some((_, Ok(mut value))) if is_anthropics && !self.is_bearer => {
                value.set_sensitive(true);
                request.header("x-api-key", value)
            }
            Some((key, _)) => request.bearer_auth(key),
            None => request,
        }
    }

    /// Gives a response with a good status.
    pub(crate) async fn send(&self, request: RequestBuilder) -> Result<Response, LlmError> {
        let mut response = self.patiently(request.send()).await?;
        if response.status().is_success() {
            return Ok(response);
        }
        let (body, _) = self.patiently(read_up_to(&mut response, MAX_ERROR)).await.unwrap_or_default();
        let body = self.without_key(&String::from_utf8_lossy(&body));
        Err(LlmError::of_response(response.status().as_u16(), response.headers(), &body, Timestamp::now()))
    }

    fn without_key(&self, text: &str) -> String {
        self.key.as_ref().filter(|key| key.len() >= 8).map_or(text.into(), |key| text.replace(key, "[key]"))
    }

    pub(crate) async fn patiently<T>(
        &self,
        step: impl Future<Output = reqwest::Result<T>>,
    ) -> Result<T, LlmError> {
        let host = || {
            self.base_url
                .parse()
                .map(|url: reqwest::Url| url.origin().ascii_serialization())
                .unwrap_or_default()
        };
        match timeout(self.patience, step).await {
            Ok(Ok(value)) => Ok(value),
            Ok(Err(error)) if error.is_connect() => {
                // A server on this machine that is not running will not be in a moment.
                let may_pass = !(self.provider == OLLAMA || self.provider == DARIO);
                Err(LlmError {
                    may_pass,
                    ..LlmError::broken(format!("cannot reach {}: {}", host(), cause(&error)))
                })
            }
            Ok(Err(error)) => {
                Err(LlmError::broken(format!("the connection to {} broke: {}", host(), cause(&error))))
            }
            Err(_) => {
                Err(LlmError::broken(format!("{} was silent for {} s", host(), self.patience.as_secs())))
            }
        }
    }
}

/// The innermost error, which holds no address.
pub fn cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |it| (*it).source())
        .last()
        .map(ToString::to_string)
        .unwrap_or_default()
}

pub enum Progress {
    Delta(Delta),
    /// What has come of the reply is void.
    Retry {
        error: LlmError,
        wait: Duration,
        attempt: u32,
    },
    /// A reply that failed or was given up had cost at least this much.
    Wasted(Usage),
}

/// Tells what an attempt has cost, however it ends without a reply.
struct Meter<'a> {
    target: &'a Target,
    usage: Usage,
    tell: &'a mut dyn FnMut(Progress),
}

impl Drop for Meter<'_> {
    fn drop(&mut self) {
        if self.usage.tokens() > 0 {
            (self.tell)(Progress::Wasted(self.target.priced(self.usage)));
        }
    }
}

/// A request that no longer borrows its history.
pub struct Prepared {
    body: Vec<u8>,
    size: u64,
}

#[derive(Clone)]
pub struct Client {
    pub endpoint: Endpoint,
    pub target: Target,
}

impl Client {
    pub fn prepare(&self, request: &Request) -> Prepared {
        let body = self.target.provider.wire.body(request, &self.target);
        Prepared { body: serde_json::to_vec(&body).unwrap_or_default(), size: request.size }
    }

    pub async fn reply(&self, request: &Prepared, tell: &mut dyn FnMut(Progress)) -> Result<Reply, LlmError> {
        let window = self.target.model.window;
        // An older Ollama would cut it and say nothing.
        if self.target.provider == OLLAMA && request.size > window {
            return Err(LlmError::new(
                ErrorKind::Context,
                format!("about {} tokens do not fit the window of {window}", request.size),
            ));
        }
        let mut attempt = 0;
        loop {
            attempt += 1;
            let error = match self.attempt(request, tell).await {
                Ok(reply) => return Ok(reply),
                Err(error) => LlmError { message: self.endpoint.without_key(&error.message), ..error },
            };
            let jitter = 0.75 + f64::from(getrandom::u32().unwrap_or(0) % 256) / 1024.0;
            let wait = error.wait.unwrap_or(Duration::from_millis(250 << attempt.min(5)).mul_f64(jitter));
            if !error.may_pass || wait > MAX_WAIT || attempt > self.endpoint.retries {
                return Err(error);
            }
            tell(Progress::Retry { error, wait, attempt });
            sleep(wait).await;
        }
    }

    async fn attempt(&self, request: &Prepared, tell: &mut dyn FnMut(Progress)) -> Result<Reply, LlmError> {
        let (endpoint, wire) = (&self.endpoint, self.target.provider.wire);
        let mut response =
            endpoint.send(endpoint.request(Method::POST, wire.path()).body(request.body.clone())).await?;
        let mut parser = Parser::new(wire);
        let mut meter = Meter { target: &self.target, usage: Usage::default(), tell };
        let say = &mut |delta| (meter.tell)(Progress::Delta(delta));
        while !parser.has_ended()
            && let Some(chunk) = endpoint.patiently(response.chunk()).await?
        {
            let pushed = parser.push(&chunk, say);
            meter.usage = parser.usage();
            pushed?;
        }
        // Only a body that was read to its end leaves the connection for the next request.
        tokio::spawn(timeout(Duration::from_secs(1), async move {
            while let Ok(Some(_)) = response.chunk().await {}
        }));
        let reply = parser.finish(say)?;
        meter.usage = Usage::default();
        Ok(Reply { usage: self.target.priced(reply.usage), ..reply })
    }

    /// By Anthropic's own tool. Gives the reply for its usage, and each result's title and address.
    pub async fn search(
        &self,
        query: &str,
        tell: &mut dyn FnMut(Progress),
    ) -> Result<(Reply, Vec<(String, String)>), LlmError> {
        let system = "Search the web once for the user's query. Then reply with one word.";
        let mut body = Wire::Messages
            .body(&Request { system, items: &[Item::User(query)], ..Request::default() }, &self.target);
        body["tools"] = json!([{"type": "web_search_20250305", "name": "web_search", "max_uses": 1}]);
        let mut reply = self.reply(&Prepared { body: body.to_string().into(), size: 0 }, tell).await?;
        reply.usage.cost = reply.usage.cost.map(|cost| cost + SEARCH_PRICE);
        let results =
            reply.native.as_array().into_iter().flatten().filter_map(|block| block["content"].as_array());
        let hit = |it: &Value| Some((it["title"].as_str()?.to_owned(), it["url"].as_str()?.to_owned()));
        let hits = results.flatten().filter_map(hit).collect();
        Ok((reply, hits))
    }
}
