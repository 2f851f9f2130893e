//! Reads one word: its quotes, escapes and expansions.

use super::lexer::Lexer;
use super::{Parameter, Part, Unreadable, Word, unescape};
use crate::text::is_identifier_char;

/// Longest first, so that `##` is not read as `#`.
const PARAMETER_OPERATORS: [&str; 12] = [":-", ":=", ":?", ":+", "-", "=", "?", "+", "##", "#", "%%", "%"];
const SPECIAL_PARAMETERS: &str = "@*#?$!-0123456789";

impl Lexer<'_> {
    /// Fails unless it reads something, so that a caller's loop always advances.
    pub fn word(&mut self) -> Result<Word, Unreadable> {
        let mut word = Word::new();
        loop {
            let last = if let Some(Part::Bare(text)) = word.last() { text.chars().next_back() } else { None };
            if self.rest.starts_with("<(") || self.rest.starts_with(">(") {
                let written = self.rest.starts_with('>');
                self.rest = &self.rest[2..];
                word.push(Part::Process { script: self.nested(|lexer| lexer.script(true))?, written });
            } else if last == Some('=') && self.eat("(") {
                word.push(Part::Array(self.nested(Self::array)?));
            } else if last.is_some_and(|c| "!@?*+".contains(c)) && self.eat("(") {
                self.extended_glob(&mut word)?;
            } else if !self.unquoted(&mut word, " \t\n;&|()<>")? {
                return if word.is_empty() { Err(Unreadable::Syntax) } else { Ok(word) };
            }
        }
    }

    /// `!(…)` and its kin may match anything, so each stands as a `*`.
    fn extended_glob(&mut self, word: &mut Word) -> Result<(), Unreadable> {
        let mut inside = Word::new();
        while self.unquoted(&mut inside, "()")? {}
        if !self.eat(")") {
            return Err(Unreadable::Syntax);
        }
        if let Some(Part::Bare(text)) = word.last_mut() {
            // Without the option, `!(a b)` is a negated subshell.
            if text == "!" && inside.iter().any(|part| matches!(part, Part::Bare(text) if text.contains(' ')))
            {
                return Err(Unreadable::Syntax);
            }
            text.pop();
            text.push('*');
        }
        word.extend(inside.into_iter().filter(|part| !matches!(part, Part::Bare(_) | Part::Quoted(_))));
        Ok(())
    }

    fn array(&mut self) -> Result<Vec<Word>, Unreadable> {
        let mut items = Vec::new();
        loop {
            self.skip_blanks();
            if self.eat(")") {
                return Ok(items);
            } else if !self.eat("\n") {
                self.count_token()?;
                items.push(self.word()?);
            }
        }
    }

    /// Reads one part outside quotes. False at one of `stops` or at the end.
    fn unquoted(&mut self, word: &mut Word, stops: &str) -> Result<bool, Unreadable> {
        if self.rest.is_empty() || self.rest.starts_with(|c| stops.contains(c)) {
            return Ok(false);
        }
        if self.eat("\\\n") {
        } else if self.eat("\\") {
            let escaped = self.next_char().unwrap_or('\\');
            push_quoted(word, escaped.encode_utf8(&mut [0; 4]));
        } else if self.eat("'") {
            let (text, rest) = self.rest.split_once('\'').ok_or(Unreadable::Syntax)?;
            self.rest = rest;
            push_quoted(word, text);
        } else if self.eat("$'") {
            let text = self.escaped_until('\'', |_| false)?;
            push_quoted(word, unescape(&text).split('\0').next().unwrap_or_default());
        } else if self.eat("\"") || self.eat("$\"") {
            self.quoted(word, true)?;
        } else if !self.expansion(word, false)? {
            let text = if self.eat("$") {
                "$"
            } else {
                self.take_while(|c| !stops.contains(c) && !"\\'\"$`".contains(c))
            };
            match word.last_mut() {
                Some(Part::Bare(last)) => last.push_str(text),
                _ => word.push(Part::Bare(text.to_owned())),
            }
        }
        Ok(true)
    }

    /// The body of a here-document whose end marker has no quotes.
    pub fn document(&mut self) -> Result<Word, Unreadable> {
        let mut word = Word::new();
        self.quoted(&mut word, false)?;
        Ok(word)
    }

    fn quoted(&mut self, word: &mut Word, to_quote: bool) -> Result<(), Unreadable> {
        if self.rest.starts_with('"') {
            push_quoted(word, "");
        }
        loop {
            let text = self.take_while(|c| !(matches!(c, '\\' | '$' | '`') || to_quote && c == '"'));
            if !text.is_empty() {
                push_quoted(word, text);
            }
            if self.eat("\\\n") || self.expansion(word, true)? {
                continue;
            }
            let escapes = |c| matches!(c, '\\' | '$' | '`') || to_quote && c == '"';
            let c = match self.next_char() {
                None if to_quote => return Err(Unreadable::Syntax),
                None | Some('"') => return Ok(()),
                Some('\\') if self.rest.starts_with(escapes) => self.next_char().unwrap_or('\\'),
                Some(c) => c,
            };
            push_quoted(word, c.encode_utf8(&mut [0; 4]));
        }
    }

    /// Reads an expansion if one starts here.
    fn expansion(&mut self, word: &mut Word, quoted: bool) -> Result<bool, Unreadable> {
        if self.eat("`") {
            let source = self.escaped_until('`', |c| matches!(c, '`' | '\\' | '$') || quoted && c == '"')?;
            let script = self.inner(&source).nested(|lexer| lexer.script(false))?;
            word.push(Part::Output { script, quoted });
            return Ok(true);
        }
        let before = self.rest;
        if !self.eat("$") {
            return Ok(false);
        }
        let part = if self.opens_arithmetic() {
            self.arithmetic()?
        } else if self.eat("(") {
            Part::Output { script: self.nested(|lexer| lexer.script(true))?, quoted }
        } else if self.eat("{") {
            Part::Parameter(self.nested(|lexer| lexer.braced_parameter(quoted))?)
        } else if let Some(name) = self.parameter_name(false) {
            Part::Parameter(Parameter { name, index: None, operator: "", operand: Word::new(), quoted })
        } else {
            self.rest = before;
            return Ok(false);
        };
        word.push(part);
        self.count_token().map(|()| true)
    }

    fn parameter_name(&mut self, braced: bool) -> Option<String> {
        if self.rest.starts_with(|c| is_identifier_char(c) && (braced || !c.is_ascii_digit())) {
            Some(self.take_while(is_identifier_char).to_owned())
        } else if self.rest.starts_with(|c| SPECIAL_PARAMETERS.contains(c)) {
            self.next_char().map(String::from)
        } else {
            None
        }
    }

    fn braced_parameter(&mut self, quoted: bool) -> Result<Parameter, Unreadable> {
        // `${ command; }` runs the command in newer shells.
        if self.rest.starts_with([' ', '\t', '\n', '|']) {
            return Err(Unreadable::Syntax);
        }
        let name = self.parameter_name(true).unwrap_or_default();
        let mut index = None;
        if self.eat("[") {
            let index = index.insert(Word::new());
            while self.unquoted(index, "]}")? {}
            self.eat("]");
        }
        let known = PARAMETER_OPERATORS.into_iter().find(|operator| self.eat(operator));
        let operator = known.unwrap_or(if self.rest.starts_with('}') { "" } else { "other" });
        let mut operand = Word::new();
        while self.unquoted(&mut operand, "}")? {}
        if self.eat("}") {
            Ok(Parameter { name, index, operator, operand, quoted })
        } else {
            Err(Unreadable::Syntax)
        }
    }

    /// `((` opens a sum only if its second bracket closes right before its first. Else it is two subshells.
    pub fn opens_arithmetic(&self) -> bool {
        const LONGEST_SUM: usize = 1024;
        let Some(inside) = self.rest.strip_prefix("((") else { return false };
        let mut open = 1;
        let end = inside.bytes().take(LONGEST_SUM).position(|byte| {
            open += i32::from(byte == b'(') - i32::from(byte == b')');
            open == 0
        });
        end.is_some_and(|end| inside[end..].starts_with("))"))
    }

    pub fn arithmetic(&mut self) -> Result<Part, Unreadable> {
        self.nested(|lexer| {
            let (mut word, mut open) = (Word::new(), 0);
            loop {
                if lexer.eat("(") {
                    open += 1;
                } else if lexer.eat(")") {
                    open -= 1;
                    if open == 0 {
                        return Ok(Part::Arithmetic(word));
                    }
                } else if !lexer.unquoted(&mut word, "()")? {
                    return Err(Unreadable::Syntax);
                }
            }
        })
    }

    /// Reads through `end`, and drops the backslash before each character that `unescapes` picks.
    fn escaped_until(&mut self, end: char, unescapes: impl Fn(char) -> bool) -> Result<String, Unreadable> {
        let mut text = String::new();
        loop {
            match self.next_char().ok_or(Unreadable::Syntax)? {
                '\\' => {
                    let escaped = self.next_char().ok_or(Unreadable::Syntax)?;
                    text.extend((!unescapes(escaped)).then_some('\\'));
                    text.push(escaped);
                }
                c if c == end => return Ok(text),
                c => text.push(c),
            }
        }
    }

    fn next_char(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }
}

fn push_quoted(word: &mut Word, text: &str) {
    match word.last_mut() {
        Some(Part::Quoted(last)) => last.push_str(text),
        _ => word.push(Part::Quoted(text.to_owned())),
    }
}
