//! `ay ch embed`

use aye_channel::folder::Channel;

use super::args::Embed;
use crate::failure::Failure;
use crate::{sighost, ui};

/// A JavaScript string that cannot end its script element.
fn literal(text: &str) -> String {
    serde_json::Value::from(text).to_string().replace('<', "\\u003c")
}

pub fn run(channel: &Channel, args: &Embed) -> Result<(), Failure> {
    let invite = &channel.invite;
    let host = args.host.as_deref().map_or(Ok(invite.sighost.clone()), sighost::parse)?;
    let (made, note) = match args {
        Embed { from_url: true, .. } => (
            format!(
                "await AyChannel.fromTopic(location.origin + location.pathname, {{ sighost: {} }})",
                literal(&invite.sighost.origin())
            ),
            format!(
                "each page gets a public channel of its own; join one with: ay ch mk TOPIC --topic PAGE_ADDRESS --sighost {}",
                invite.sighost.link()
            ),
        ),
        Embed { placeholder: true, .. } => (
            "new AyChannel(window.AY_CH_LINK)".into(),
            "set window.AY_CH_LINK to the invite before this runs".into(),
        ),
        Embed { with_secret: true, .. } => (
            format!("new AyChannel({})", literal(&invite.to_string())),
            "this holds the secret, so whoever can read the page or its repository has the whole channel"
                .into(),
        ),
        _ => (
            format!("new AyChannel({})", literal(&invite.place())),
            format!(
                "this holds no secret: the widget asks once for the invite, which `{}` prints",
                super::command("invite", channel)
            ),
        ),
    };
    let library = literal(&format!("{}/w/channels.js", host.origin()));
    // A page's own channel is not the one that the topic names.
    let title =
        if args.from_url { String::new() } else { format!("null, {{ title: {} }}", literal(&channel.topic)) };
    ui::out(&format!(
        "<script type=\"module\">\n  import AyChannel from {library};\n  const channel = {made};\n  channel.mount({title});\n</script>"
    ));
    ui::note(&note);
    sighost::mention_loopback(&host, "the snippet");
    Ok(())
}
