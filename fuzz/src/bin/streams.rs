//! The providers' streams. The first byte of an input chooses the format.

#![no_main]

use aye_fuzz::{prepare, reads};
use aye_llm::models::Model;
use aye_llm::wire::{Parser, Target, Wire};
use aye_llm::{Delta, Item, LlmError, Outcome, Reply, Request, provider};

const WIRES: [Wire; 4] = [Wire::Messages, Wire::Responses, Wire::Chat, Wire::Ollama];

/// An event a line, in the order of `WIRES`.
const SAMPLES: [&str; 4] = [
    r#"{"type":"message_start","message":{"usage":{"input_tokens":6,"cache_read_input_tokens":4}}}
{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":"","signature":""}}
{"type":"content_block_delta","index":0,"delta":{"type":"thinking_delta","thinking":"hm"}}
{"type":"content_block_start","index":1,"content_block":{"type":"text","text":""}}
{"type":"content_block_delta","index":1,"delta":{"type":"text_delta","text":"検証"}}
{"type":"content_block_start","index":2,"content_block":{"type":"tool_use","id":"a","name":"Read","input":{}}}
{"type":"content_block_delta","index":2,"delta":{"type":"input_json_delta","partial_json":"{\"path\":1}"}}
{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"output_tokens":5}}
{"type":"message_stop","error":{"code":429,"message":"no","metadata":null}}"#,
    r#"{"type":"response.output_item.done","output_index":0,"item":{"type":"reasoning","summary":[{"text":"hm"}]}}
{"type":"response.output_text.delta","output_index":1,"delta":"検証"}
{"type":"response.output_item.done","output_index":1,"item":{"type":"message","content":[{"text":"検証"}]}}
{"type":"response.output_item.added","output_index":2,"item":{"name":"Read"}}
{"type":"response.function_call_arguments.delta","output_index":2,"delta":"{}"}
{"type":"response.output_item.done","output_index":2,"item":{"type":"function_call","call_id":"a","name":"Read","arguments":"{}"}}
{"type":"response.completed","response":{"status":"completed","usage":{"input_tokens":9,"input_tokens_details":{"cached_tokens":4}}}}"#,
    r#"{"choices":[{"delta":{"reasoning":"h","reasoning_details":[{"type":"reasoning.text","index":0,"text":"h"}]}}],"error":null}
{"choices":[{"delta":{"content":"検証","reasoning_content":"m"}}],"provider":"Some One"}
{"choices":[{"delta":{"tool_calls":[{"index":0,"id":"a","function":{"name":"Read","arguments":"{"},"extra_content":{}}]}}]}
{"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"arguments":"}"}}]},"finish_reason":"tool_calls"}]}
{"usage":{"prompt_tokens":9,"cost":0.1,"is_byok":true,"cost_details":{"upstream_inference_cost":1}}}
[DONE]"#,
    r#"{"message":{"thinking":"hm","content":"検証"}}
{"message":{"tool_calls":[{"id":"a","function":{"name":"Read","arguments":{"path":"é"}}}]}}
{"done":true,"done_reason":"stop","prompt_eval_count":9,"eval_count":5}"#,
];

fn seeds() -> impl Iterator<Item = String> {
    SAMPLES.iter().zip(WIRES).enumerate().map(|(index, (sample, wire))| {
        let field = if wire == Wire::Ollama { "" } else { "data: " };
        format!("{index}{}", String::from_iter(sample.lines().map(|event| format!("{field}{event}\n\n"))))
    })
}

fn parse<'a>(wire: Wire, reads: impl IntoIterator<Item = &'a [u8]>) -> (Result<Reply, LlmError>, Vec<Delta>) {
    let (mut parser, mut deltas) = (Parser::new(wire), Vec::new());
    let mut say = |delta| deltas.push(delta);
    let pushed = reads.into_iter().try_for_each(|read| parser.push(read, &mut say));
    let mut reply = pushed.and_then(|()| parser.finish(&mut say));
    if let Ok(reply) = &mut reply {
        check_reply(wire, reply);
        // A missing id is made up at random.
        let made_up = reply.calls.iter().filter(|call| call.id.starts_with("call_"));
        let stored = serde_json::to_string(reply).unwrap();
        let plain = made_up
            .fold(stored, |text, call| text.replace(&serde_json::to_string(&call.id).unwrap(), "\"\""));
        *reply = serde_json::from_str(&plain).unwrap();
    }
    (reply, deltas)
}

fn check_reply(wire: Wire, reply: &Reply) {
    for (index, call) in reply.calls.iter().enumerate() {
        assert!(!call.id.is_empty() && !call.arguments.trim().is_empty());
        assert!(reply.calls[..index].iter().all(|earlier| earlier.id != call.id));
    }
    // A session's log holds it as JSON, and the next request sends it back.
    let stored: Reply = serde_json::from_str(&serde_json::to_string(reply).unwrap()).unwrap();
    assert_eq!((&stored.text, &stored.calls), (&reply.text, &reply.calls));
    assert_eq!(stored.usage.cost.is_some(), reply.usage.cost.is_some());
    let (model, outcome) = (Model::unknown("any"), Outcome::default());
    let target = Target { provider: provider::OPENROUTER, model, effort: None, routing: Default::default() };
    for is_native in [true, false] {
        let results = reply.calls.iter().map(|call| Item::Result { call, outcome: &outcome, is_native });
        let items = Vec::from_iter([Item::Reply { reply, is_native }].into_iter().chain(results));
        wire.body(&Request { items: &items, session: "a", ..Request::default() }, &target);
    }
}

fn check(input: &[u8]) {
    let Some((choice, stream)) = input.split_first() else { return };
    let wire = WIRES[usize::from(*choice) % WIRES.len()];
    let whole = parse(wire, [stream]);
    assert_eq!(parse(wire, reads(stream)), whole);
    if !stream.contains(&b'\r') {
        let with_returns = Vec::from_iter(stream.split(|byte| *byte == b'\n')).join(&b"\r\n"[..]);
        assert_eq!(parse(wire, reads(&with_returns)), whole);
    }
}

libfuzzer_sys::fuzz_target!(
    init: prepare(seeds(), &["llm/src/wire", "llm/src/error.rs"], &["\u{feff}"]),
    |input: &[u8]| check(input)
);
libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    aye_fuzz::json::mutate(data, size, max_size, seed)
});
