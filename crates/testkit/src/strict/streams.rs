//! A step as each format streams it, in small pieces.

use serde_json::{Value, json};

use super::checks::THOUGHT;
use super::{End, Format, Step};

const OUTPUT: usize = 20;

fn pieces(text: &str) -> Vec<String> {
    text.chars().collect::<Vec<_>>().chunks(7.max(text.len() / 200)).map(String::from_iter).collect()
}

fn messages(step: &Step, seal: &str, id: impl Fn(usize) -> String, input: usize) -> Vec<Value> {
    let deltas = |kind: &str, field: &str, text: &str| {
        pieces(text).into_iter().map(|it| json!({"type": kind, field: it})).collect::<Vec<_>>()
    };
    let thinking =
        [deltas("thinking_delta", "thinking", THOUGHT), deltas("signature_delta", "signature", seal)]
            .concat();
    let mut blocks = vec![
        (json!({"type": "thinking", "thinking": ""}), thinking),
        (json!({"type": "text", "text": ""}), deltas("text_delta", "text", &step.text)),
    ];
    for (index, (name, arguments)) in step.calls.iter().enumerate() {
        blocks.push(match name.as_str() {
            "web_search" => (json!({"type": "web_search_tool_result", "content": serde_json::from_str::<Value>(arguments).unwrap()}), Vec::new()),
            _ => (json!({"type": "tool_use", "id": id(index), "name": name, "input": {}}), deltas("input_json_delta", "partial_json", arguments)),
        });
    }
    let mut events = vec![json!({"type": "message_start", "message": {"usage": {"input_tokens": input}}})];
    for (index, (block, deltas)) in blocks.into_iter().enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events.extend(
            deltas
                .into_iter()
                .map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})),
        );
    }
    let stop = if step.end == End::AtTheLimit { "max_tokens" } else { "end_turn" };
    events.extend([
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": OUTPUT}}),
        json!({"type": "message_stop"}),
    ]);
    events
}

fn responses(step: &Step, seal: &str, id: impl Fn(usize) -> String, input: usize) -> Vec<Value> {
    let mut items =
        vec![json!({"type": "reasoning", "summary": [{"text": THOUGHT}], "encrypted_content": seal})];
    items.extend((!step.text.is_empty()).then(|| json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step.text}]})));
    items.extend(step.calls.iter().enumerate().map(|(index, (name, it))| json!({"type": "function_call", "call_id": id(index), "name": name, "arguments": it})));
    let text =
        pieces(&step.text).into_iter().map(|it| json!({"type": "response.output_text.delta", "delta": it}));
    let done = items.into_iter().enumerate().map(
        |(index, item)| json!({"type": "response.output_item.done", "output_index": index, "item": item}),
    );
    let status = if step.end == End::AtTheLimit { "incomplete" } else { "completed" };
    let end = json!({"type": format!("response.{status}"), "response": {"status": status, "usage": {"input_tokens": input, "output_tokens": OUTPUT}}});
    text.chain(done).chain([end]).collect()
}

fn chat(step: &Step, seal: &str, id: impl Fn(usize) -> String, input: usize) -> Vec<Value> {
    let detail = |field: &str, text: &str| json!([{"type": "reasoning.text", "index": 0, field: text}]);
    let mut deltas = vec![
        json!({"reasoning_content": THOUGHT, "reasoning_details": detail("text", THOUGHT)}),
        json!({"reasoning_details": detail("signature", seal)}),
    ];
    deltas.extend(pieces(&step.text).into_iter().map(|it| json!({"content": it})));
    for (index, (name, arguments)) in step.calls.iter().enumerate() {
        deltas.push(json!({"tool_calls": [{"index": index, "id": id(index), "function": {"name": name}}]}));
        deltas.extend(
            pieces(arguments)
                .into_iter()
                .map(|it| json!({"tool_calls": [{"index": index, "function": {"arguments": it}}]})),
        );
    }
    let finish =
        json!([{"delta": {}, "finish_reason": if step.end == End::AtTheLimit { "length" } else { "stop" }}]);
    let end = json!({"choices": finish, "provider": "Some Upstream", "usage": {"prompt_tokens": input, "completion_tokens": OUTPUT}});
    deltas
        .into_iter()
        .map(|delta| json!({"choices": [{"delta": delta}]}))
        .chain([end, json!("[DONE]")])
        .collect()
}

fn ollama(step: &Step, input: usize) -> Vec<Value> {
    let call = |(name, it): &(String, String)| json!({"function": {"name": name, "arguments": serde_json::from_str::<Value>(it).unwrap_or_default()}});
    let message = json!({"thinking": THOUGHT, "content": step.text, "tool_calls": step.calls.iter().map(call).collect::<Vec<_>>()});
    let reason = if step.end == End::AtTheLimit { "length" } else { "stop" };
    vec![
        json!({"message": message}),
        json!({"done": true, "done_reason": reason, "prompt_eval_count": input, "eval_count": OUTPUT}),
    ]
}

pub fn stream(format: Format, step: &Step, seal: &str, serial: usize, input: usize) -> String {
    // Another provider would refuse such an id.
    let id = |index| {
        if format == Format::Chat {
            format!("functions.call:{serial}:{index}")
        } else {
            format!("call_{serial}_{index}")
        }
    };
    let mut events = match format {
        Format::Messages => messages(step, seal, id, input),
        Format::Responses => responses(step, seal, id, input),
        Format::Chat => chat(step, seal, id, input),
        Format::Ollama => ollama(step, input),
    };
    events.pop_if(|_| matches!(step.end, End::Cut | End::Silent));
    let frame = |event: &Value| match (format, event.as_str()) {
        (Format::Ollama, _) => format!("{event}\n"),
        (_, text) => format!("data: {}\n\n", text.map_or(event.to_string(), Into::into)),
    };
    events.iter().map(frame).collect()
}
