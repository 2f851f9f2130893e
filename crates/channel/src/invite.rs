//! An invite, `ay://ch/<host>/<room>#e1.<secret>`, and the signalling host in it.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use url::{Host, Url};

use crate::keys::Secret;

const START: &str = "ay://ch/";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sighost {
    /// An IPv6 address is in brackets.
    pub host: String,
    pub port: u16,
    pub is_secure: bool,
    /// The SHA-256 of the one certificate to accept.
    pub pin: Option<String>,
}

fn field(fields: &str, name: &str) -> Option<String> {
    url::form_urlencoded::parse(fields.as_bytes())
        .find(|(key, _)| key == name)
        .map(|(_, it)| it.to_lowercase())
}

/// No public certificate is likely for these. TLS only hides from a listener what the host itself sees.
fn is_plain_unless_said(host: &str) -> bool {
    !matches!(Host::parse(host), Ok(Host::Domain(name)) if name != "localhost" && !name.ends_with(".localhost"))
}

impl Sighost {
    pub fn authority(&self) -> String {
        match (self.is_secure, self.port) {
            (true, 443) | (false, 80) => self.host.clone(),
            (_, port) => format!("{}:{port}", self.host),
        }
    }

    pub fn origin(&self) -> String {
        format!("{}://{}", if self.is_secure { "https" } else { "http" }, self.authority())
    }

    /// As `--sighost` and the browser library take it.
    pub fn link(&self) -> String {
        self.origin() + &self.pin.as_ref().map(|pin| format!("/#pin={pin}")).unwrap_or_default()
    }
}

impl FromStr for Sighost {
    type Err = String;

    /// An error never repeats the text, which may be a hub's link with a token.
    fn from_str(text: &str) -> Result<Self, String> {
        let refuse =
            |why: &dyn fmt::Display| format!("{why}; write a host like chat.example.com or 10.0.0.5:8787");
        let parse = |text: &str| Url::parse(text).map_err(|error| refuse(&error));
        let text = text.trim();
        let url = match text.contains("://") {
            true => parse(text)?,
            false => match parse(&format!("http://{text}"))? {
                url if url.host_str().is_some_and(is_plain_unless_said) => url,
                _ => parse(&format!("https://{text}"))?,
            },
        };
        let is_secure = match url.scheme() {
            "https" | "wss" => true,
            "http" | "ws" => false,
            _ => return Err(refuse(&"its scheme is not http or https")),
        };
        let host = url.host_str().unwrap_or_default().to_owned();
        let is_name = host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_[:]".contains(&byte));
        if url.path() != "/" || !url.username().is_empty() || !is_name {
            return Err(refuse(&"it is more than a host and a port"));
        }
        let pin = field(url.fragment().unwrap_or_default(), "pin");
        if pin.as_ref().is_some_and(|pin| !is_secure || !hex::decode(pin).is_ok_and(|it| it.len() == 32)) {
            return Err("its pin is cut short, or it is not https; copy the whole link".into());
        }
        Ok(Self { host, port: url.port_or_known_default().unwrap_or_default(), is_secure, pin })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Invite {
    pub sighost: Sighost,
    pub secret: Secret,
}

impl Invite {
    /// The invite without its secret.
    pub fn place(&self) -> String {
        let Sighost { host, is_secure, pin, .. } = &self.sighost;
        let query = match pin {
            Some(pin) => format!("?tls=1&pin={pin}"),
            None if *is_secure == is_plain_unless_said(host) => format!("?tls={}", u8::from(*is_secure)),
            None => String::new(),
        };
        format!("{START}{}/{}{query}", self.sighost.authority(), self.secret.room())
    }
}

impl fmt::Display for Invite {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}#e1.{}", self.place(), hex::encode(self.secret.0))
    }
}

impl FromStr for Invite {
    type Err = String;

    /// An error never repeats the text.
    fn from_str(text: &str) -> Result<Self, String> {
        // A mail or a chat breaks long lines, and puts marks around a link.
        let text = text.replace(|c: char| c.is_whitespace() || c == '\u{feff}', "").to_lowercase();
        let text = text.trim_matches(['<', '>', '"', '\'', '`', '.', ',', '(', ')']);
        let rest = text.strip_prefix(START).ok_or("it does not begin with ay://ch/")?;
        let (place, fragment) = rest.split_once('#').ok_or("its secret, the part after #, is missing")?;
        let (place, query) = place.split_once('?').unwrap_or((place, ""));
        let (authority, room) = place.split_once('/').ok_or("its host or its room is missing")?;
        let digits = fragment
            .strip_prefix("e1.")
            .ok_or("its secret is not of the kind e1; a newer Aye may read it")?;
        let secret =
            Secret(hex::FromHex::from_hex(digits).map_err(|_| "its secret is not 64 hexadecimal digits")?);
        if secret.room() != room {
            return Err("its secret does not belong to its room, so one of them is mistyped".into());
        }
        let scheme = match field(query, "tls").as_deref() {
            Some("0") => "http://",
            Some(_) => "https://",
            None => "",
        };
        let pin = field(query, "pin").map(|pin| format!("/#pin={pin}")).unwrap_or_default();
        let sighost =
            format!("{scheme}{authority}{pin}").parse().map_err(|why| format!("its host is wrong: {why}"))?;
        Ok(Self { sighost, secret })
    }
}
