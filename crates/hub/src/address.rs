//! A hub's address as people pass it around: `https://host:8787/#token=…&pin=…`.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use url::{Host, Url};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Address {
    pub is_secure: bool,
    /// An IPv6 address is in brackets.
    pub host: String,
    pub port: u16,
    pub token: Option<String>,
    /// The SHA-256 of the one certificate to accept.
    pub pin: Option<String>,
    /// A private network stands in for TLS.
    pub is_private: bool,
}

pub fn ip_of(host: &str) -> Option<IpAddr> {
    host.trim_start_matches('[').trim_end_matches(']').parse().ok()
}

pub fn is_loopback(host: &str) -> bool {
    ["localhost", "aye.localhost"].contains(&host) || ip_of(host).is_some_and(|ip| ip.is_loopback())
}

impl Address {
    pub fn authority(&self) -> String {
        format!("{}:{}", self.host, self.port)
    }

    /// It holds no secret.
    pub fn origin(&self) -> String {
        format!("{}://{}", if self.is_secure { "https" } else { "http" }, self.authority())
    }

    pub fn with_token(&self, token: &str) -> Self {
        Self { token: Some(token.into()), ..self.clone() }
    }
}

impl FromStr for Address {
    type Err = String;

    /// An error never repeats the text, which may hold a token.
    fn from_str(text: &str) -> Result<Self, String> {
        let refuse = |why: &dyn fmt::Display| format!("{why}; write a hub's address like https://host:8787");
        let text = text.trim();
        let url = Url::parse(&if text.contains("://") { text.into() } else { format!("http://{text}") });
        let url = url.map_err(|error| refuse(&error))?;
        let is_secure = match url.scheme() {
            "https" | "wss" => true,
            "http" | "ws" => false,
            _ => return Err(refuse(&"its scheme is not http or https")),
        };
        if !["/", "/agent", "/dashboard"].contains(&url.path()) || !url.username().is_empty() {
            return Err(refuse(&"it has a path or a user"));
        }
        let field = |name: &str| {
            let mut fields = url::form_urlencoded::parse(url.fragment()?.as_bytes());
            fields.find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
        };
        let pin = field("pin").map(|pin| pin.to_lowercase());
        if pin.as_ref().is_some_and(|pin| !hex::decode(pin).is_ok_and(|it| it.len() == 32) || !is_secure) {
            return Err("its pin is cut short, or it is not https; copy the whole link".into());
        }
        Ok(Self {
            is_secure,
            host: url.host().as_ref().map(Host::to_string).ok_or_else(|| refuse(&"it has no host"))?,
            port: url.port_or_known_default().unwrap_or_default(),
            token: field("token"),
            pin,
            is_private: field("private").is_some(),
        })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let private = self.is_private.then(|| "1".to_owned());
        let fields = [("token", &self.token), ("pin", &self.pin), ("private", &private)];
        let fields = fields.into_iter().filter_map(|(name, value)| Some((name, value.as_ref()?)));
        let fragment = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        write!(out, "{}/{}{fragment}", self.origin(), if fragment.is_empty() { "" } else { "#" })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn an_address_reads_back_as_it_was_printed(
            host in r"[a-z]{1,9}(\.[a-z]{2})?|10\.0\.0\.[1-9]|\[::1\]",
            port: u16, token: Option<String>, is_private: bool,
            pin in proptest::option::of("[0-9a-f]{64}"),
        ) {
            let address = Address { is_secure: pin.is_some(), host, port, token, pin, is_private };
            prop_assert_eq!(address.to_string().parse(), Ok(address));
        }

        #[test]
        fn an_error_holds_no_token(start in r"(https?://|ftp://|[a-z:/@\[. ]){0,8}") {
            prop_assert!(!(start + "#token=secret&pin=1").parse::<Address>().unwrap_err().contains("secret"));
        }
    }
}
