//! Brace expansion, which comes before every other kind.

use crate::limits;
use crate::syntax::Part;
use crate::text::NAME;

/// Braces count only in bare text, so that is taken apart and the rest is kept whole.
#[derive(Clone, Copy)]
pub enum Piece<'a> {
    Bare(char),
    Part(&'a Part),
}

pub fn pieces(word: &[Part]) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    for part in word {
        match part {
            Part::Bare(text) => pieces.extend(text.chars().map(Piece::Bare)),
            other => pieces.push(Piece::Part(other)),
        }
    }
    pieces
}

/// `None` if the word stands for too many. `work` counts the pieces that were handled.
pub fn expand<'a>(word: Vec<Piece<'a>>, work: &mut usize) -> Option<Vec<Vec<Piece<'a>>>> {
    let (mut waiting, mut done) = (vec![word], Vec::new());
    while let Some(word) = waiting.pop() {
        let Some((start, end, choices)) = first_group(&word) else {
            done.push(word);
            continue;
        };
        *work += word.len() * choices.len();
        if waiting.len() + done.len() + choices.len() > limits::BRACE_WORDS || *work > limits::LENGTH {
            return None;
        }
        waiting
            .extend(choices.iter().rev().map(|choice| [&word[..start], choice, &word[end + 1..]].concat()));
    }
    Some(done)
}

/// The first pair of braces to close that holds a list or a range.
fn first_group<'a>(word: &[Piece<'a>]) -> Option<(usize, usize, Vec<Vec<Piece<'a>>>)> {
    let mut open: Vec<Vec<usize>> = Vec::new();
    for (at, piece) in word.iter().enumerate() {
        match piece {
            Piece::Bare('{') => open.push(vec![at]),
            Piece::Bare(',') => open.last_mut().into_iter().for_each(|cuts| cuts.push(at)),
            Piece::Bare('}') => {
                let Some(mut cuts) = open.pop() else { continue };
                cuts.push(at);
                let choices = match cuts[..] {
                    [start, end] => range(&word[start + 1..end]),
                    _ => Some(cuts.windows(2).map(|cut| word[cut[0] + 1..cut[1]].to_vec()).collect()),
                };
                if let Some(choices) = choices {
                    return Some((cuts[0], at, choices));
                }
            }
            _ => {}
        }
    }
    None
}

fn range<'a>(inside: &[Piece]) -> Option<Vec<Vec<Piece<'a>>>> {
    const LONGEST_RANGE: u64 = 16;
    let chars = inside.iter().take(64).map(|piece| if let Piece::Bare(c) = piece { Some(*c) } else { None });
    let inside: String = chars.collect::<Option<_>>()?;
    let (from, to) = inside.split_once("..")?;
    let values: Vec<String> = match (from.parse::<i64>(), to.parse::<i64>(), from.as_bytes(), to.as_bytes()) {
        (Ok(low), Ok(high), ..)
            if low <= high && low.abs_diff(high) < LONGEST_RANGE && !from.starts_with('0') =>
        {
            (low..=high).map(|number| number.to_string()).collect()
        }
        (Ok(_), ..) => vec![NAME.into()],
        (.., [from], [to]) => (*from.min(to)..=*from.max(to)).map(|byte| char::from(byte).into()).collect(),
        _ => return None,
    };
    Some(values.iter().map(|value| value.chars().map(Piece::Bare).collect()).collect())
}
