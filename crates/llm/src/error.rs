//! What a provider's refusal means, and whether to try again.

use std::fmt;
use std::time::Duration;

use aye_proto::ErrorKind;
use aye_proto::text::{beginning, one_line};
use jiff::Timestamp;
use reqwest::header::HeaderMap;
use serde_json::Value;

const NO_CREDIT: [&str; 6] = [
    "insufficient_quota",
    "spend_limit_reached",
    "credit balance",
    "billing_error",
    "insufficient balance",
    "dario_overage_guard",
];
const LIMITED: [&str; 4] = ["rate_limit", "rate limit", "usage_limit", "too many requests"];
const TOO_LONG: [&str; 11] = [
    "prompt is too long",
    "request_too_large",
    "context_length_exceeded",
    "context_window_exceeded",
    "exceeds the context",
    "maximum context length",
    "longer than the context length",
    "exceeds the available context",
    "exceed_context_size",
    "exceeds the maximum number of tokens",
    "maximum prompt length",
];
const PASSING: [&str; 5] =
    ["overloaded", "api_error", "timeout", "server_error", "insufficient_system_resource"];
const STALE_REASONING: [&str; 4] = [
    "bound to a different conversation",
    "invalid `signature`",
    "invalid_encrypted_content",
    "thought signature",
];

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub struct LlmError {
    pub kind: ErrorKind,
    pub message: String,
    pub may_pass: bool,
    /// How long the server asks to be left alone.
    pub wait: Option<Duration>,
}

/// It begins with words that a profile's rules know.
impl fmt::Display for LlmError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let cause = match self.kind {
            ErrorKind::Limit => "rate limit reached",
            ErrorKind::Credits => "out of credits",
            ErrorKind::Overloaded => "service unavailable",
            ErrorKind::Auth => "authentication failed",
            ErrorKind::Context => "the conversation is too long",
            ErrorKind::Other => "the request failed",
        };
        write!(out, "{cause}: {}", self.message)?;
        self.wait.map_or(Ok(()), |wait| write!(out, ". Try again in {} seconds", wait.as_secs().max(1)))
    }
}

impl LlmError {
    pub fn new(kind: ErrorKind, message: impl ToString) -> Self {
        Self { kind, message: message.to_string(), may_pass: kind == ErrorKind::Overloaded, wait: None }
    }

    pub(crate) fn broken(message: impl ToString) -> Self {
        Self::new(ErrorKind::Overloaded, message)
    }

    /// The server will not take the reasoning that the history holds.
    pub fn rejects_reasoning(&self) -> bool {
        STALE_REASONING.iter().any(|text| self.message.to_lowercase().contains(text))
    }

    /// It cannot decode an image, takes fewer or smaller ones, or has a model that cannot see.
    pub fn rejects_images(&self) -> bool {
        let message = self.message.to_lowercase();
        matches!(self.kind, ErrorKind::Other | ErrorKind::Overloaded)
            && ["image", "multimodal", "too much media"].iter().any(|text| message.contains(text))
    }

    /// `error` is the object, or the text, that stands for it in a body or a stream.
    pub(crate) fn of_value(error: &Value, status: Option<u64>) -> Self {
        let (status, whole) = (status.or(error["code"].as_u64()), error.to_string().to_lowercase());
        let says = |texts: &[&str]| texts.iter().any(|text| whole.contains(text));
        let kind = match status {
            _ if status == Some(402) || says(&NO_CREDIT) => ErrorKind::Credits,
            // A rate limit speaks of tokens too.
            _ if status == Some(429) || says(&LIMITED) => ErrorKind::Limit,
            _ if status == Some(413) || says(&TOO_LONG) => ErrorKind::Context,
            _ if status == Some(401) || says(&["authentication_error", "invalid_api_key"]) => ErrorKind::Auth,
            Some(408 | 409 | 500..) => ErrorKind::Overloaded,
            None if says(&PASSING) => ErrorKind::Overloaded,
            _ => ErrorKind::Other,
        };
        let text =
            error["message"].as_str().or(error.as_str()).map_or_else(|| error.to_string(), str::to_owned);
        let details =
            error.get("metadata").filter(|it| !it.is_null()).map(|it| format!(" {it}")).unwrap_or_default();
        let status = status.map(|status| format!(" (status {status})")).unwrap_or_default();
        let message =
            beginning(&one_line(&format!("{}{details}", text.trim_end_matches('.'))), 600) + &status;
        Self {
            may_pass: matches!(kind, ErrorKind::Limit | ErrorKind::Overloaded),
            ..Self::new(kind, message)
        }
    }

    pub(crate) fn of_response(status: u16, headers: &HeaderMap, body: &str, now: Timestamp) -> Self {
        let body: Value = serde_json::from_str(body).unwrap_or_else(|_| body.into());
        let inner = body.get("error").unwrap_or(&body);
        let mut error = Self::of_value(inner, Some(status.into()));
        let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
        let seconds =
            |text: &str, scale: f64| Duration::try_from_secs_f64(text.parse::<f64>().ok()? * scale).ok();
        let until = |moment: Timestamp| now.duration_until(moment).try_into().unwrap_or_default();
        let date = |text| jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok().map(until);
        let reset = header("anthropic-ratelimit-unified-reset").and_then(|it| it.parse().ok());
        error.wait = (header("retry-after-ms").and_then(|text| seconds(text, 0.001)))
            .or_else(|| header("retry-after").and_then(|text| seconds(text, 1.0).or_else(|| date(text))))
            .or_else(|| Timestamp::from_second(inner["resets_at"].as_i64().or(reset)?).ok().map(until))
            .filter(|_| error.may_pass || status == 402)
            .map(|wait| wait.min(Duration::from_hours(365 * 24)));
        error.may_pass = match (error.kind, header("x-should-retry")) {
            (ErrorKind::Credits, _) => status == 402 && error.wait.is_some(),
            (_, Some(word)) => word == "true",
            _ => error.may_pass,
        };
        error
    }
}

#[cfg(test)]
mod tests {
    use ErrorKind::*;

    use super::*;

    #[test]
    fn a_refusal_is_told_by_its_status_its_words_and_the_servers_hints() {
        for (status, header, body, expected) in [
            (
                429,
                ("retry-after", "7"),
                r#"{"error": {"message": "prompt is too long for the rate limit"}}"#,
                (Limit, true, Some(7)),
            ),
            (
                429,
                ("retry-after", "1"),
                r#"{"error": {"code": "insufficient_quota"}}"#,
                (Credits, false, None),
            ),
            (
                429,
                ("x-should-retry", "true"),
                r#"{"error": {"details": {"error_code": "org_spend_limit_reached"}}}"#,
                (Credits, false, None),
            ),
            (503, ("retry-after", "Thu, 01 Jan 1970 00:01:30 GMT"), "<html>", (Overloaded, true, Some(90))),
            (
                503,
                ("retry-after", "1"),
                r#"{"error": {"type": "dario_overage_guard"}}"#,
                (Credits, false, None),
            ),
            (529, ("x-should-retry", "false"), "", (Overloaded, false, None)),
            (402, ("retry-after-ms", "2500"), "", (Credits, true, Some(2))),
            (
                400,
                ("retry-after", "-1"),
                r#"{"error": "input is longer than the context length"}"#,
                (Context, false, None),
            ),
            (401, ("a", "b"), "[]", (Auth, false, None)),
            (403, ("retry-after", "1e400"), "moderation", (Other, false, None)),
        ] {
            let headers = HeaderMap::from_iter([(header.0.parse().unwrap(), header.1.parse().unwrap())]);
            let error = LlmError::of_response(status, &headers, body, Timestamp::UNIX_EPOCH);
            assert_eq!((error.kind, error.may_pass, error.wait.map(|it| it.as_secs())), expected, "{body}");
        }
    }
}
