//! Splits shell text into tokens, in one pass.
//!
//! Every block is counted as it opens, so the grammar never sees more nesting than the limit.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use super::grammar::Tokens;
use super::{Node, Part, Redirect, Unreadable, Word, literal};
use crate::limits;

pub struct Lexer<'a> {
    pub rest: &'a str,
    pub depth: usize,
    awaited: Vec<HereDocument>,
    /// Tokens and expansions so far, shared with the lexers of backticks and here-documents.
    count: Rc<Cell<usize>>,
}

struct HereDocument {
    end: String,
    strip_tabs: bool,
    expands: bool,
    body: Rc<OnceCell<Word>>,
}

/// What the next word would be. A word such as `done` is a keyword only where a command can start.
#[derive(Clone, Copy, PartialEq)]
enum Expect {
    Command,
    Argument,
    FunctionName,
    LoopName,
    LoopIn,
    CaseWord,
    CaseIn,
    Pattern,
}

/// The state of one script or substitution.
struct Line {
    tokens: Tokens,
    expect: Expect,
    /// The token that will close each open block.
    open: Vec<&'static str>,
}

const KEYWORDS: [&str; 17] = [
    "if", "then", "elif", "else", "fi", "while", "until", "for", "select", "do", "done", "case", "esac", "{",
    "}", "!", "function",
];
const OPERATORS: [&str; 11] = [";;&", ";;", ";&", ";", "&&", "||", "|&", "|", "&", "(", ")"];
const REDIRECTIONS: [&str; 12] = ["<<<", "<<-", "<<", "<>", "<&", "<", "&>>", "&>", ">>", ">|", ">&", ">"];

impl<'a> Lexer<'a> {
    pub fn new(source: &'a str, depth: usize) -> Self {
        Self { rest: source, depth, awaited: Vec::new(), count: Rc::default() }
    }

    /// A lexer for text that was taken out of this one's.
    pub fn inner<'b>(&self, source: &'b str) -> Lexer<'b> {
        Lexer { count: self.count.clone(), ..Lexer::new(source, self.depth) }
    }

    pub fn count_token(&self) -> Result<(), Unreadable> {
        self.count.set(self.count.get() + 1);
        if self.count.get() > limits::TOKENS { Err(Unreadable::TooLong) } else { Ok(()) }
    }

    pub fn eat(&mut self, start: &str) -> bool {
        self.rest.strip_prefix(start).map(|rest| self.rest = rest).is_some()
    }

    pub fn take_while(&mut self, keep: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) = self.rest.split_at(self.rest.find(|c| !keep(c)).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    pub fn nested<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T, Unreadable>,
    ) -> Result<T, Unreadable> {
        self.descend()?;
        let result = read(self)?;
        self.depth -= 1;
        Ok(result)
    }

    fn descend(&mut self) -> Result<(), Unreadable> {
        self.depth += 1;
        if self.depth > limits::NESTING { Err(Unreadable::TooDeep) } else { Ok(()) }
    }

    /// Skips blanks, joined lines and a comment.
    pub fn skip_blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\\\n") {}
        if self.rest.starts_with('#') {
            self.take_while(|c| c != '\n');
        }
    }

    /// Reads to the end of the text, or through the `)` that closes a substitution.
    pub fn script(&mut self, in_brackets: bool) -> Result<Node, Unreadable> {
        let outer_documents = std::mem::take(&mut self.awaited);
        let mut line = Line { tokens: Tokens::default(), expect: Expect::Command, open: Vec::new() };
        loop {
            self.skip_blanks();
            self.count_token()?;
            if in_brackets && line.open.is_empty() && self.eat(")") {
                break;
            } else if !self.rest.is_empty() {
                self.token(&mut line)?;
            } else if in_brackets || !line.open.is_empty() {
                return Err(Unreadable::Syntax);
            } else {
                break;
            }
        }
        let unread = std::mem::replace(&mut self.awaited, outer_documents);
        self.awaited.extend(unread);
        line.tokens.parse()
    }

    fn token(&mut self, line: &mut Line) -> Result<(), Unreadable> {
        if self.eat("\n") {
            line.tokens.operator("\n");
            if line.expect == Expect::Argument {
                line.expect = Expect::Command;
            }
            return self.here_documents();
        }
        if matches!(line.expect, Expect::Command | Expect::LoopName) && self.opens_arithmetic() {
            return self.arithmetic_command(line);
        }
        if let Some(redirect) = self.redirect()? {
            line.tokens.redirect(redirect);
            line.expect = Expect::Argument;
            return Ok(());
        }
        if let Some(operator) = OPERATORS.into_iter().find(|operator| self.eat(operator)) {
            return self.operator(operator, line);
        }
        let word = self.word()?;
        self.place(word, line)
    }

    fn operator(&mut self, operator: &'static str, line: &mut Line) -> Result<(), Unreadable> {
        match operator {
            "(" | "|" if line.expect == Expect::Pattern => {}
            ")" if line.expect == Expect::Pattern => line.expect = Expect::Command,
            "(" => self.open(")", line)?,
            ")" => self.close(")", line)?,
            ";;" | ";&" | ";;&" => line.expect = Expect::Pattern,
            _ => line.expect = Expect::Command,
        }
        line.tokens.operator(operator);
        Ok(())
    }

    fn open(&mut self, closer: &'static str, line: &mut Line) -> Result<(), Unreadable> {
        line.open.push(closer);
        line.expect = Expect::Command;
        if line.open.iter().filter(|closer| **closer == "esac").count() > limits::CASE_NESTING {
            return Err(Unreadable::TooDeep);
        }
        self.descend()
    }

    fn close(&mut self, closer: &str, line: &mut Line) -> Result<(), Unreadable> {
        line.open.pop_if(|awaited| *awaited == closer).ok_or(Unreadable::Syntax)?;
        line.expect = Expect::Command;
        self.depth -= 1;
        Ok(())
    }

    /// Passes a word on as a keyword or as a plain word, by where it stands.
    fn place(&mut self, word: Word, line: &mut Line) -> Result<(), Unreadable> {
        let bare = if let [Part::Bare(text)] = word.as_slice() { text.as_str() } else { "" };
        match (line.expect, bare) {
            (Expect::Command, "[[") => return self.condition(line),
            (Expect::Command, "time" | "coproc") if !self.rest.trim_start().starts_with('-') => {}
            (Expect::Command, _) if KEYWORDS.contains(&bare) => return self.keyword(bare, line),
            (Expect::LoopIn, "do") | (Expect::Pattern, "esac") => return self.keyword(bare, line),
            (Expect::LoopIn | Expect::CaseIn, "in") => {
                line.tokens.keyword("in");
                line.expect = if line.expect == Expect::CaseIn { Expect::Pattern } else { Expect::Argument };
            }
            _ => {
                line.tokens.word(word);
                line.expect = match line.expect {
                    Expect::FunctionName => Expect::Command,
                    Expect::LoopName => Expect::LoopIn,
                    Expect::CaseWord => Expect::CaseIn,
                    Expect::Pattern => Expect::Pattern,
                    _ => Expect::Argument,
                };
            }
        }
        Ok(())
    }

    fn keyword(&mut self, keyword: &str, line: &mut Line) -> Result<(), Unreadable> {
        match keyword {
            "if" => self.open("fi", line)?,
            "{" => self.open("}", line)?,
            "case" => self.open("esac", line)?,
            "while" | "until" | "for" | "select" => self.open("done", line)?,
            "fi" | "}" | "esac" | "done" => self.close(keyword, line)?,
            _ => {}
        }
        line.expect = match keyword {
            "for" | "select" => Expect::LoopName,
            "case" => Expect::CaseWord,
            "function" => Expect::FunctionName,
            _ => Expect::Command,
        };
        line.tokens.keyword(if keyword == "select" { "for" } else { keyword });
        Ok(())
    }

    /// `((…))` becomes a command that only expands it, and `for ((…))` a loop over it.
    fn arithmetic_command(&mut self, line: &mut Line) -> Result<(), Unreadable> {
        let sum = vec![self.arithmetic()?];
        let in_loop = line.expect == Expect::LoopName;
        line.tokens.word(vec![Part::Bare("let".into())]);
        if in_loop {
            line.tokens.keyword("in");
        }
        line.tokens.word(sum);
        line.expect = Expect::Command;
        self.skip_blanks();
        if self.rest.starts_with(char::is_alphabetic) {
            line.tokens.operator(";");
        } else {
            line.expect = Expect::Argument;
        }
        Ok(())
    }

    /// `[[ … ]]` becomes a `test` of its words. The operators in it start nothing.
    fn condition(&mut self, line: &mut Line) -> Result<(), Unreadable> {
        line.tokens.word(vec![Part::Bare("test".into())]);
        loop {
            self.skip_blanks();
            self.count_token()?;
            let substitutes = self.rest.starts_with("<(") || self.rest.starts_with(">(");
            if !substitutes && ["\n", "&", "|", "(", ")", "<", ">"].iter().any(|sign| self.eat(sign)) {
                continue;
            }
            match self.word()? {
                word if matches!(word.as_slice(), [Part::Bare(text)] if text == "]]") => break,
                word => line.tokens.word(word),
            }
        }
        self.skip_blanks();
        line.expect = Expect::Argument;
        if self.rest.starts_with(|c: char| c.is_alphabetic() || c == '}') {
            line.tokens.operator(";");
            line.expect = Expect::Command;
        }
        Ok(())
    }

    fn redirect(&mut self) -> Result<Option<Redirect>, Unreadable> {
        let sign = self.rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let descriptor = &self.rest[..self.rest.len() - sign.len()];
        let Some(operator) = REDIRECTIONS.into_iter().find(|operator| sign.starts_with(operator)) else {
            return Ok(None);
        };
        if sign.starts_with("<(")
            || sign.starts_with(">(")
            || (sign.starts_with('&') && !descriptor.is_empty())
        {
            return Ok(None);
        }
        self.rest = &sign[operator.len()..];
        self.skip_blanks();
        let before = self.rest;
        let target = self.word()?;
        let is_descriptor = |text: String| text.chars().all(|c| c.is_ascii_digit() || c == '-');
        Ok(Some(match operator {
            "<<<" => Redirect::HereString(target),
            "<<" | "<<-" => {
                let written = &before[..before.len() - self.rest.len()];
                let body = Rc::new(OnceCell::new());
                self.awaited.push(HereDocument {
                    end: literal(&target).ok_or(Unreadable::Syntax)?,
                    strip_tabs: operator == "<<-",
                    expands: !written.replace("\\\n", "").contains(['\'', '"', '\\']),
                    body: body.clone(),
                });
                Redirect::HereDocument(body)
            }
            "<" | "<&" => Redirect::Read(target),
            ">&" if literal(&target).is_some_and(is_descriptor) => Redirect::Write {
                target: vec![Part::Bare("/dev/stderr".into())],
                append: true,
                stdout: false,
            },
            _ => Redirect::Write {
                target,
                append: operator.ends_with(">>"),
                stdout: matches!(descriptor, "" | "1"),
            },
        }))
    }

    /// Like the shell, this takes the end of the text for the end of an unclosed here-document.
    fn here_documents(&mut self) -> Result<(), Unreadable> {
        for document in std::mem::take(&mut self.awaited) {
            let mut body = String::new();
            while !self.rest.is_empty() {
                let start = if document.strip_tabs { self.rest.trim_start_matches('\t') } else { self.rest };
                let (row, rest) = start.split_once('\n').unwrap_or((start, ""));
                self.rest = rest;
                if row == document.end {
                    break;
                }
                body.push_str(row);
                body.push('\n');
            }
            let word = match document.expands {
                true => self.inner(&body).nested(Lexer::document)?,
                false => vec![Part::Quoted(body)],
            };
            document.body.get_or_init(|| word);
        }
        Ok(())
    }
}
