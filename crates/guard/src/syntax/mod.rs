//! Shell text in, a small tree out.
//!
//! The grammar is brush-parser's. Words are read here, because its word parser ends a `$(…)` at a
//! bracket inside a here-document, and backtracks without bound on nested substitutions.

use std::cell::OnceCell;
use std::rc::Rc;

mod escapes;
mod grammar;
mod lexer;
mod word;

pub use escapes::unescape;

#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error("it does not parse as a shell command")]
    Syntax,
    #[error("it is nested too deeply to judge")]
    TooDeep,
    #[error("it is too long to judge")]
    TooLong,
}

/// `depth` is how far inside other commands this text already lies.
pub fn parse(source: &str, depth: usize) -> Result<Node, Unreadable> {
    lexer::Lexer::new(source, depth).script(false)
}

pub enum Node {
    Simple(Vec<Word>, Vec<Redirect>),
    Sequence(Vec<Node>),
    /// Each later command runs only after success (`true`) or failure.
    Chain(Box<Node>, Vec<(bool, Node)>),
    Pipeline(Vec<Node>),
    Not(Box<Node>),
    Subshell(Box<Node>),
    Redirected(Box<Node>, Vec<Redirect>),
    /// Conditions with their bodies, then the `else`.
    If(Vec<(Node, Node)>, Box<Node>),
    While(Box<Node>, Box<Node>),
    For(String, Option<Vec<Word>>, Box<Node>),
    Case(Word, Vec<(Vec<Word>, Node)>),
    Function(String, Rc<Node>),
}

pub type Word = Vec<Part>;

pub enum Part {
    Bare(String),
    Quoted(String),
    Parameter(Parameter),
    Output {
        script: Node,
        quoted: bool,
    },
    /// `<(…)`, or `>(…)` if it is written to.
    Process {
        script: Node,
        written: bool,
    },
    Arithmetic(Word),
    /// The brackets of `name=(…)`.
    Array(Vec<Word>),
}

pub struct Parameter {
    pub name: String,
    pub index: Option<Word>,
    /// Such as `:-` or `%%`. Empty for a plain `$name`.
    pub operator: &'static str,
    pub operand: Word,
    pub quoted: bool,
}

pub enum Redirect {
    Read(Word),
    Write {
        target: Word,
        append: bool,
        stdout: bool,
    },
    HereString(Word),
    /// The body comes on a later line than the command.
    HereDocument(Rc<OnceCell<Word>>),
}

/// The text of a word that has no expansions.
pub fn literal(word: &[Part]) -> Option<String> {
    let texts = word.iter().map(|part| match part {
        Part::Bare(text) | Part::Quoted(text) => Some(text.as_str()),
        _ => None,
    });
    texts.collect()
}
