//! `vectors.json` was made with OpenSSL. The browser's tests read it too.

use aye_channel::frames::{Opener, Sealer};
use aye_channel::invite::Invite;
use aye_channel::keys::{Secret, Signer};
use aye_channel::message::{Draft, Message, Signed};
use aye_channel::replica::{Replica, print};
use serde_json::{Value, from_value, json};

#[test]
fn keys_messages_frames_and_invites_are_as_in_the_shared_vectors() {
    let vectors: Value = serde_json::from_str(include_str!("../vectors.json")).unwrap();
    let (text, list) =
        (|it: &Value| it.as_str().unwrap().to_owned(), |it: &Value| it.as_array().unwrap().clone());
    let bytes = |it: &Value| hex::decode(text(it)).unwrap();
    let (secret, room) = (Secret::of_topic(&text(&vectors["topic"])), text(&vectors["room"]));
    assert_eq!((json!(secret), secret.room()), (vectors["secret"].clone(), room.clone()));
    assert_eq!(secret.token()[..], bytes(&vectors["token"]));

    let mut replica = Replica::default();
    for case in list(&vectors["messages"]) {
        let signed: Signed = from_value(case["signed"].clone()).unwrap();
        let signer =
            Signer::new(&from_value(vectors["seed"].clone()).unwrap(), &text(&case["who"]), room.clone());
        let Signed { name, role, re, text, prev, at, .. } = signed.clone();
        let own = Message::sign(
            Draft { name, role, re, text },
            &signer,
            prev,
            case["latest"].as_u64().unwrap(),
            at,
        );
        assert_eq!((&own.signed, &json!(own.id())), (&signed, &case["id"]));
        replica.merge(vec![signed], &room);
    }
    assert_eq!(replica.merge(from_value(vectors["refused"].clone()).unwrap(), &room), []);
    assert_eq!(json!(replica.messages().iter().map(Message::id).collect::<Vec<_>>()), vectors["order"]);
    assert_eq!(print(replica.messages()), vectors["print"]);

    let link = &vectors["link"];
    let key =
        || secret.frame_key(&bytes(&link["agreed"]), &bytes(&link["sender"]), &bytes(&link["receiver"]));
    let (mut sealer, mut opener) = (Sealer::new(key()), Opener::new(key()));
    for case in list(&link["frames"]) {
        assert_eq!(sealer.seal(text(&case["text"]).as_bytes()), [bytes(&case["frame"])]);
        assert_eq!(opener.open(&bytes(&case["frame"])), [text(&case["text"]).into_bytes()]);
    }
    for case in list(&vectors["invites"]) {
        assert_eq!(
            json!(text(&case[0]).parse::<Invite>().ok().map(|it| it.sighost.origin())),
            case[1],
            "{case}"
        );
    }
}
