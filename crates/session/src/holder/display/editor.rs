//! Edits one value on one line. Its line breaks stay in it, and show as marks.

use aye_screen::fit;
use aye_screen::typing::Stroke;

pub struct Editor {
    before: String,
    after: String,
    /// Until the first key, a sign replaces a number instead of following it.
    is_untouched: bool,
    pasted_return: bool,
}

impl Editor {
    pub fn new(value: &str) -> Self {
        Self { before: value.into(), after: String::new(), is_untouched: true, pasted_return: false }
    }

    pub fn text(&self) -> String {
        format!("{}{}", self.before, self.after)
    }

    pub fn press(&mut self, stroke: Stroke) {
        let is_untouched = std::mem::take(&mut self.is_untouched);
        let follows_return = std::mem::replace(&mut self.pasted_return, stroke == Stroke::Pasted('\r'));
        let Self { before, after, .. } = self;
        match stroke {
            Stroke::Character(typed) | Stroke::Pasted(typed) if !typed.is_control() => {
                let is_relative = matches!(typed, '+' | '-') && before.parse::<u32>().is_ok();
                if is_untouched && (is_relative || before == "none") {
                    before.clear();
                }
                before.push(typed);
            }
            Stroke::Pasted('\n') if follows_return => {}
            Stroke::Pasted('\r' | '\n') => before.push('\n'),
            Stroke::Pasted('\t') => before.push('\t'),
            Stroke::Backspace => drop(before.pop()),
            Stroke::Delete | Stroke::Control('d') if !after.is_empty() => drop(after.remove(0)),
            Stroke::Left | Stroke::Control('b') => {
                before.pop().into_iter().for_each(|it| after.insert(0, it))
            }
            Stroke::Right | Stroke::Control('f') if !after.is_empty() => before.push(after.remove(0)),
            Stroke::Home | Stroke::Control('a') => after.insert_str(0, &std::mem::take(before)),
            Stroke::End | Stroke::Control('e') => before.push_str(&std::mem::take(after)),
            Stroke::Control('u') => before.clear(),
            Stroke::Control('k') => after.clear(),
            Stroke::Control('w') => {
                before.truncate(before.trim_end().trim_end_matches(|it: char| !it.is_whitespace()).len())
            }
            _ => {}
        }
    }

    /// What fits around the cursor, and the cursor's column in that.
    pub fn view(&self, columns: usize) -> (String, usize) {
        let ahead = fit::width(&fit::start(&self.after, columns / 3));
        let before = fit::end(&self.before, columns - ahead);
        let cursor = fit::width(&before);
        (before + &fit::start(&self.after, columns - cursor), cursor)
    }
}
