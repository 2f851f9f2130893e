//! The samples here are written by hand, in the shapes of recorded replies. With `AYE_TEST_STREAMS` naming a
//! folder of recordings, each of those must also read the same however it is split.

use aye_llm::wire::{Parser, Wire};
use aye_llm::{Delta, LlmError, Reply, Stop};
use aye_proto::ErrorKind;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

fn parse<'a>(wire: Wire, pieces: impl IntoIterator<Item = &'a [u8]>) -> Result<Reply, LlmError> {
    let (mut parser, mut streamed) = (Parser::new(wire), String::new());
    let mut say = |delta| streamed.extend(if let Delta::Text(text) = delta { Some(text) } else { None });
    pieces.into_iter().try_for_each(|piece| parser.push(piece, &mut say))?;
    let reply = parser.finish(&mut say)?;
    assert_eq!(streamed, reply.text);
    Ok(reply)
}

fn framed(wire: Wire, events: &[Value]) -> String {
    let frame = |event: &Value| match event.as_str() {
        _ if wire == Wire::Ollama => format!("{event}\n"),
        Some(done) => format!("data: {done}\n\n"),
        None => format!(": keep-alive\n\nevent: x\ndata:{event}   \n\n"),
    };
    events.iter().map(frame).collect()
}

/// Each thinks, says a word, and makes a call with arguments and one without.
fn samples() -> [(Wire, Vec<Value>); 4] {
    let start =
        |index: u8, block| json!({"type": "content_block_start", "index": index, "content_block": block});
    let more = |index: u8, kind: &str, field: &str, text: &str| json!({"type": "content_block_delta", "index": index, "delta": {"type": kind, field: text}});
    let messages = vec![
        json!({"type": "message_start", "message": {"usage": {"input_tokens": 6, "cache_read_input_tokens": 4, "output_tokens": 1}}}),
        start(0, json!({"type": "thinking", "thinking": "", "signature": ""})),
        more(0, "thinking_delta", "thinking", "hm"),
        more(0, "signature_delta", "signature", "sealed"),
        json!({"type": "something_new"}),
        start(1, json!({"type": "text", "text": ""})),
        more(1, "text_delta", "text", "検証 🙂"),
        start(2, json!({"type": "tool_use", "id": "a", "name": "Read", "input": {}, "unknown": "kept"})),
        more(2, "input_json_delta", "partial_json", "{\"path\":"),
        more(2, "input_json_delta", "partial_json", "\"é\"}"),
        start(3, json!({"type": "tool_use", "id": "b", "name": "Glob", "input": {}})),
        json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"input_tokens": null, "output_tokens": 5}}),
        json!({"type": "message_stop"}),
    ];
    let done =
        |index: u8, item| json!({"type": "response.output_item.done", "output_index": index, "item": item});
    let responses = vec![
        json!({"type": "response.output_item.added", "output_index": 0, "item": {"type": "reasoning", "encrypted_content": "partial"}}),
        done(
            0,
            json!({"type": "reasoning", "encrypted_content": "sealed", "summary": [{"text": "hm"}], "unknown": "kept"}),
        ),
        json!({"type": "response.output_text.delta", "output_index": 1, "delta": "検証 🙂"}),
        done(1, json!({"type": "message", "content": [{"type": "output_text", "text": "検証 🙂"}]})),
        done(
            2,
            json!({"type": "function_call", "call_id": "a", "name": "Read", "arguments": "{\"path\":\"é\"}"}),
        ),
        done(3, json!({"type": "function_call", "call_id": "b", "name": "Glob", "arguments": ""})),
        json!({"type": "response.completed", "response": {"usage": {"input_tokens": 10, "input_tokens_details": {"cached_tokens": 4}, "output_tokens": 5}}}),
    ];
    let chunk = |delta| json!({"choices": [{"delta": delta, "finish_reason": null}], "usage": null});
    let detail = |field: &str, text: &str| json!([{"type": "reasoning.text", "index": 0, field: text, "unknown": "kept"}]);
    let chat = vec![
        chunk(json!({"reasoning": "h", "reasoning_details": detail("text", "h"), "content": null})),
        chunk(json!({"reasoning": "m", "reasoning_details": detail("text", "m")})),
        chunk(json!({"reasoning_details": detail("signature", "sealed"), "content": "検証 🙂"})),
        chunk(
            json!({"tool_calls": [{"index": 0, "id": "a", "function": {"name": "Read", "arguments": "{\"path\":"}}]}),
        ),
        chunk(
            json!({"tool_calls": [{"index": 1, "id": "b", "function": {"name": "Glob", "arguments": null}}]}),
        ),
        chunk(json!({"tool_calls": [{"index": 0, "id": null, "function": {"arguments": "\"é\"}"}}]})),
        json!({"choices": [{"delta": {}, "finish_reason": "tool_calls"}]}),
        json!({"choices": [], "usage": {"prompt_tokens": 10, "prompt_tokens_details": {"cached_tokens": 4}, "completion_tokens": 5}}),
        json!("[DONE]"),
    ];
    let ollama = vec![
        json!({"message": {"thinking": "hm", "content": ""}}),
        json!({"message": {"content": "検証 🙂", "tool_calls": [{"id": "a", "function": {"name": "Read", "arguments": {"path": "é"}}}]}}),
        json!({"message": {"tool_calls": [{"id": "b", "function": {"name": "Glob", "arguments": {}}}]}}),
        json!({"done": true, "done_reason": "stop", "prompt_eval_count": 10, "eval_count": 5}),
    ];
    [(Wire::Messages, messages), (Wire::Responses, responses), (Wire::Chat, chat), (Wire::Ollama, ollama)]
}

#[test]
fn each_format_reads_the_same_split_at_any_byte_and_with_any_line_end() {
    for ((wire, events), end) in
        samples().into_iter().flat_map(|it| ["\n", "\r\n", "\r"].map(|end| (it.clone(), end)))
    {
        let bytes = format!("\u{feff}{}", framed(wire, &events)).replace('\n', end).into_bytes();
        let reply = parse(wire, bytes.chunks(1)).unwrap();
        let calls: Vec<String> =
            reply.calls.iter().map(|it| format!("{} {} {}", it.id, it.name, it.arguments)).collect();
        assert_eq!(calls, ["a Read {\"path\":\"é\"}", "b Glob {}"]);
        assert_eq!((&*reply.text, &*reply.thinking, reply.stop), ("検証 🙂", "hm", Stop::Done));
        assert_eq!((reply.usage.prompt(), reply.usage.output), (10, 5));
        let native = reply.native.to_string();
        assert!(
            wire == Wire::Ollama
                || native.matches("sealed").count() == 1
                    && native.matches("kept").count() == 1
                    && reply.usage.input == 6
        );
        for at in (0..bytes.len()).filter(|_| end == "\r\n") {
            assert_eq!(parse(wire, [&bytes[..at], &bytes[at..]]).as_ref(), Ok(&reply));
        }
    }
}

#[test]
fn a_stream_that_is_cut_anywhere_gives_no_reply() {
    for (wire, events) in samples() {
        let text = framed(wire, &events);
        for at in 0..text.trim_end().len() {
            assert!(parse(wire, [&text.as_bytes()[..at]]).is_err_and(|it| it.may_pass), "{wire:?} {at}");
        }
    }
}

#[test]
fn an_error_before_the_end_marker_is_the_outcome() {
    for (wire, mut events) in samples() {
        events
            .insert(events.len() - 1, json!({"type": "error", "error": {"code": "context_length_exceeded"}}));
        assert_eq!(parse(wire, [framed(wire, &events).as_bytes()]).unwrap_err().kind, ErrorKind::Context);
    }
}

#[test]
fn a_flood_of_calls_is_not_compared_pair_by_pair() {
    let calls = Vec::from_iter((0..100_000).map(|id| json!({"id": format!("{:06}", id % 99_999)})));
    let stream = framed(Wire::Ollama, &[json!({"message": {"tool_calls": calls}, "done": true})]);
    let began = std::time::Instant::now();
    let calls = parse(Wire::Ollama, [stream.as_bytes()]).unwrap().calls;
    assert!(calls[0].id != calls[99_999].id && began.elapsed().as_secs() < 20);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_field_of_another_type_or_event_out_of_order_panics(which in 0..4usize, event: prop::sample::Index, field: prop::sample::Index, odd in 0..6usize) {
        fn pointers(value: &Value, at: String, all: &mut Vec<String>) {
            value.as_object().into_iter().flatten().for_each(|(key, it)| pointers(it, format!("{at}/{key}"), all));
            value.as_array().into_iter().flatten().enumerate().for_each(|(key, it)| pointers(it, format!("{at}/{key}"), all));
            all.push(at);
        }
        let ((wire, mut events), mut all) = (samples()[which].clone(), Vec::new());
        let changed = event.get_mut(&mut events);
        pointers(changed, String::new(), &mut all);
        *changed.pointer_mut(&all[field.index(all.len())]).unwrap() = json!([null, "x", u64::MAX, -1, [[]], {}])[odd].clone();
        let mut parser = Parser::new(wire);
        let reply = parser.push(framed(wire, &events).as_bytes(), &mut drop).and_then(|()| parser.finish(&mut drop));
        prop_assert!(reply.iter().flat_map(|it| &it.calls).all(|call| !call.id.is_empty() && !call.arguments.is_empty()));
    }
}

#[test]
#[ignore = "it needs a folder of recordings"]
fn recordings_read_the_same_however_they_are_split() {
    let mut paths: Vec<_> = std::fs::read_dir(std::env::var("AYE_TEST_STREAMS").unwrap())
        .unwrap()
        .map(|it| it.unwrap().path())
        .collect();
    paths.sort();
    for path in paths.iter().filter(|it| it.extension().is_some_and(|it| it != "md")) {
        let (name, bytes) = (path.file_name().unwrap().to_str().unwrap(), std::fs::read(path).unwrap());
        let wires =
            [("anthropic", Wire::Messages), ("openai-responses", Wire::Responses), ("ollama", Wire::Ollama)];
        let wire = wires.into_iter().find(|(start, _)| name.starts_with(start)).map_or(Wire::Chat, |it| it.1);
        let whole = parse(wire, [&bytes[..]]);
        for size in 1..=64 {
            assert_eq!(parse(wire, bytes.chunks(size)), whole, "{name}");
        }
        let shown =
            whole.map(|it| (it.stop, format!("{:.40}", it.text), it.thinking.len(), it.calls, it.usage));
        println!("{name}: {shown:?}");
    }
}
