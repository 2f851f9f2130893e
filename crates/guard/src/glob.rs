//! Wildcard matching, in time bounded by the product of the two lengths.

use crate::text::{self, ANY, CLASS, STAR};

/// Matches a pattern whose wildcards are marks.
pub fn matches(pattern: &str, name: &str) -> bool {
    let (pattern, name): (Vec<char>, Vec<char>) = (pattern.chars().collect(), name.chars().collect());
    sequence(&pattern, &name, |c| *c == STAR, one_char)
}

/// Matches a pattern in which only `*` is special.
pub fn starred(pattern: &str, text: &str) -> bool {
    let same = |pattern: &[u8], byte: &u8| (pattern[0] == *byte).then_some(1);
    sequence(pattern.as_bytes(), text.as_bytes(), |byte| *byte == b'*', same)
}

/// Matches a path, where `**` spans folders. A pattern covers everything inside what it names.
pub fn covers(pattern: &str, path: &str) -> bool {
    fn parts(path: &str) -> impl Iterator<Item = &str> {
        path.split('/').filter(|part| !part.is_empty())
    }
    let pattern: Vec<&str> = parts(pattern).chain(["**"]).collect();
    let path: Vec<&str> = parts(path).collect();
    let same = |pattern: &[&str], part: &&str| matches(&text::wild(pattern[0]), part).then_some(1);
    sequence(&pattern, &path, |part| *part == "**", same)
}

/// `step` says how much of the pattern one item uses up. Only the latest star is ever retried.
fn sequence<T>(
    pattern: &[T],
    items: &[T],
    is_star: impl Fn(&T) -> bool,
    step: impl Fn(&[T], &T) -> Option<usize>,
) -> bool {
    let (mut at, mut item, mut retry) = (0, 0, None);
    while item < items.len() {
        if pattern.get(at).is_some_and(&is_star) {
            at += 1;
            retry = Some((at, item));
        } else if let Some(used) = pattern.get(at).and_then(|_| step(&pattern[at..], &items[item])) {
            (at, item) = (at + used, item + 1);
        } else if let Some((after_star, from)) = retry {
            (at, item) = (after_star, from + 1);
            retry = Some((at, item));
        } else {
            return false;
        }
    }
    pattern[at..].iter().all(is_star)
}

fn one_char(pattern: &[char], c: &char) -> Option<usize> {
    const LONGEST_CLASS: usize = 64;
    match pattern[0] {
        ANY => Some(1),
        CLASS => match pattern.iter().take(LONGEST_CLASS).skip(2).position(|c| *c == ']') {
            Some(end) => in_class(&pattern[1..end + 2], *c).then_some(end + 3),
            None => (*c == '[').then_some(1),
        },
        literal => (literal == *c).then_some(1),
    }
}

fn in_class(class: &[char], c: char) -> bool {
    let negated = matches!(class[0], '!' | '^');
    let class = &class[usize::from(negated)..];
    let in_range = class.windows(3).any(|range| range[1] == '-' && (range[0]..=range[2]).contains(&c));
    negated != (in_range || class.contains(&c))
}
