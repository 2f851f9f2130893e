//! A prompt is its own script: `@say{text}`, `@run{command}` and the like, played in order.

/// Each `@verb{argument}` in `prompt`. Braces inside an argument must balance.
pub fn directives(prompt: &str) -> Vec<(&str, &str)> {
    let (mut found, mut rest) = (Vec::new(), prompt);
    while let Some((_, after)) = rest.split_once('@') {
        rest = after;
        let is_verb = |verb: &str| !verb.is_empty() && verb.bytes().all(|byte| byte.is_ascii_lowercase());
        let Some((verb, body)) = after.split_once('{').filter(|(verb, _)| is_verb(verb)) else { continue };
        let mut depth = 1;
        let closes = |c: char| {
            depth += i32::from(c == '{') - i32::from(c == '}');
            depth == 0
        };
        if let Some(end) = body.find(closes) {
            found.push((verb, &body[..end]));
            rest = &body[end..];
        }
    }
    found
}
