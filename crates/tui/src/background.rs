//! Whether the terminal's background is light. Its answer comes among the keys, so the start waits for nothing.

use std::sync::atomic::{AtomicBool, Ordering};

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};

pub const QUESTION: &str = "\x1b]11;?\x1b\\";
const OPENING: &str = "11;rgb";

static IS_LIGHT: AtomicBool = AtomicBool::new(false);

pub fn is_light() -> bool {
    IS_LIGHT.load(Ordering::Relaxed)
}

/// Of an answer such as `11;rgb:ffff/ffff/dddd`.
fn brightness(answer: &str) -> Option<f32> {
    let share = |hex: &str| {
        Some(f32::from(u16::from_str_radix(hex, 16).ok()?) / (16f32.powi(hex.len() as i32) - 1.0))
    };
    answer
        .split_once(':')?
        .1
        .split('/')
        .zip([0.3, 0.6, 0.1])
        .map(|(hex, weight)| Some(share(hex)? * weight))
        .sum()
}

#[derive(Debug, PartialEq)]
pub enum Heard {
    /// It is the person's.
    Other,
    Part,
    End,
}

/// Picks the answer out of the events, where it looks like Alt+] and typing.
#[derive(Default)]
pub struct Listener(Option<String>);

impl Listener {
    pub fn hear(&mut self, event: &Event) -> Heard {
        let &Event::Key(KeyEvent { code: KeyCode::Char(c), modifiers, .. }) = event else {
            return Heard::Other;
        };
        match (self.0.take(), c, modifiers) {
            (_, ']', KeyModifiers::ALT) => self.0 = Some(String::new()),
            (Some(answer), '\\', KeyModifiers::ALT) | (Some(answer), 'g', KeyModifiers::CONTROL) => {
                IS_LIGHT.store(brightness(&answer).is_some_and(|it| it > 0.5), Ordering::Relaxed);
                return Heard::End;
            }
            (Some(mut answer), ..) => {
                answer.push(c);
                let goes_on = answer.len() > OPENING.len() && (c.is_ascii_hexdigit() || ":/".contains(c));
                self.0 = (OPENING.starts_with(&answer) || goes_on).then_some(answer);
            }
            (None, ..) => {}
        }
        if self.0.is_some() { Heard::Part } else { Heard::Other }
    }
}
