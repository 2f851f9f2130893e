//! The session log of `ay code`.

#![no_main]

use std::fs;
use std::sync::LazyLock;

use aye_agent::keys::Keys;
use aye_agent::session::{Entry, History, Session};
use aye_fuzz::prepare;
use aye_llm::models::Model;
use aye_llm::wire::{Target, Wire};
use aye_llm::{Item, Request, provider};
use tempfile::TempDir;

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());

const ENTRIES: &str = r#""setup","provider":"a","model":"b","system":"c","tools":[{"name":"Read","description":"d","schema":{}}]
"mode","mode":"plan"
"prompt","text":"検証","images":[{"media_type":"image/png","base64":"aGk="}]
"reminder","text":"e","source":"f"
"reply","text":"g","thinking":"h","calls":[{"id":"a","name":"Read","arguments":"{}"},{"id":"b","name":"Edit","arguments":"{"}],"native":[{"type":"tool_use","id":"a"}],"stop":"done","usage":USAGE,"upstream":"i"
"spent","model":"b","usage":USAGE
"result","call":"a","outcome":{"text":"j","images":[{"media_type":"image/png","base64":"aGk="}]}
"started","call":"b"
"changed","path":"k","before":null,"after":"l"
"todos","todos":[{"content":"m","status":"pending"}]
"images_refused"
"compacted","summary":"n","keeps_from":5
"prompt","text":"o"
"rewound","to":13"#;

fn seed() -> String {
    let line = |(entry, number)| {
        format!("{{\"version\":1,\"number\":{number},\"at\":\"2027-01-01T00:00:00Z\",\"type\":{entry}}}\n")
    };
    let usage = r#"{"input":1,"cache_read":2,"cache_write":3,"output":4,"cost":0.5}"#;
    String::from_iter(ENTRIES.lines().zip(1..).map(line)).replace("USAGE", usage)
}

/// Providers refuse a history that starts with a reply, or has a call without its result.
fn check_request(history: History) {
    let items = history.items();
    assert!(matches!(items[0], Item::User(_) | Item::Image(_)));
    let mut rest = items.iter();
    while let Some(item) = rest.next() {
        assert!(!matches!(item, Item::Result { .. }));
        let Item::Reply { reply, .. } = item else { continue };
        for made in &reply.calls {
            assert!(matches!(rest.next(), Some(Item::Result { call, .. }) if *call == made));
        }
    }
    let tools = history.setup().map_or(&[][..], |setup| &setup.tools);
    let (size, upstream) = (history.size(), history.upstream());
    let request = Request { items: &items, session: "a", tools, size, upstream, ..Request::default() };
    let model = Model::unknown("any");
    let target = Target { provider: provider::OPENROUTER, model, effort: None, routing: Default::default() };
    for wire in [Wire::Messages, Wire::Responses, Wire::Chat, Wire::Ollama] {
        wire.body(&request, &target);
    }
}

/// Whatever the file holds, a new prompt is read back and goes to the model.
fn check(log: &[u8]) {
    fs::write(FOLDER.path().join("a.jsonl"), log).unwrap();
    let open = || Session::open(FOLDER.path(), "a".into());
    let Ok(mut session) = open() else { return };
    session.add(Entry::Prompt("go on".into()), &Keys::default()).unwrap();
    let (lines, damaged) = (session.history().0.to_vec(), session.damaged);
    drop(session);
    let session = open().unwrap();
    assert_eq!((session.history().0, session.damaged), (&lines[..], damaged));
    assert!(matches!(session.history().items().last(), Some(Item::User("go on"))));
    check_request(session.history());
}

libfuzzer_sys::fuzz_target!(
    init: prepare([seed()], &["llm/src/wire"], &["\u{feff}"]),
    |input: &[u8]| check(input)
);
libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    aye_fuzz::json::mutate(data, size, max_size, seed)
});
