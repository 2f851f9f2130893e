//! Hands tokens to brush-parser, and turns its tree into ours.
//!
//! It sees keywords and operators as they are, and a numbered ticket for each word and redirection.

use std::rc::Rc;

use brush_parser::ast::{self, CommandPrefixOrSuffixItem as Item, CompoundCommand as Compound};
use brush_parser::{ParserOptions, SourceSpan, Token};

use super::{Node, Redirect, Unreadable, Word, literal};

#[derive(Default)]
pub struct Tokens {
    tokens: Vec<Token>,
    words: Vec<Option<Word>>,
    redirects: Vec<Option<Redirect>>,
}

impl Tokens {
    pub fn keyword(&mut self, keyword: &str) {
        self.tokens.push(Token::Word(keyword.to_owned(), SourceSpan::default()));
    }

    pub fn operator(&mut self, operator: &str) {
        // The grammar would take two subshells for a sum, even with a space between them.
        if operator == "(" && self.tokens.last().is_some_and(|last| last.to_str() == "(") {
            self.operator("\n");
        }
        self.tokens.push(Token::Operator(operator.to_owned(), SourceSpan::default()));
    }

    pub fn word(&mut self, word: Word) {
        self.keyword(&format!("#{}", self.words.len()));
        self.words.push(Some(word));
    }

    pub fn redirect(&mut self, redirect: Redirect) {
        self.operator(">");
        self.keyword(&format!("#{}", self.redirects.len()));
        self.redirects.push(Some(redirect));
    }

    pub fn parse(mut self) -> Result<Node, Unreadable> {
        if self.tokens.is_empty() {
            return Ok(Node::Sequence(Vec::new()));
        }
        let program = brush_parser::parse_tokens(&self.tokens, &ParserOptions::default());
        let lists = program.map_err(|_| Unreadable::Syntax)?.complete_commands;
        self.list(ast::CompoundList(lists.into_iter().flat_map(|list| list.0).collect()))
            .ok_or(Unreadable::Syntax)
    }

    fn list(&mut self, list: ast::CompoundList) -> Option<Node> {
        let nodes = list.0.into_iter().map(|ast::CompoundListItem(chain, separator)| {
            let node = self.chain(chain)?;
            Some(match separator {
                ast::SeparatorOperator::Async => Node::Subshell(node.into()),
                ast::SeparatorOperator::Sequence => node,
            })
        });
        Some(one_or(nodes.collect::<Option<_>>()?, Node::Sequence))
    }

    fn chain(&mut self, chain: ast::AndOrList) -> Option<Node> {
        let first = self.pipeline(chain.first)?;
        let rest = chain.additional.into_iter().map(|link| match link {
            ast::AndOr::And(next) => Some((true, self.pipeline(next)?)),
            ast::AndOr::Or(next) => Some((false, self.pipeline(next)?)),
        });
        let rest: Vec<_> = rest.collect::<Option<_>>()?;
        Some(if rest.is_empty() { first } else { Node::Chain(first.into(), rest) })
    }

    fn pipeline(&mut self, pipeline: ast::Pipeline) -> Option<Node> {
        let stages = pipeline.seq.into_iter().map(|command| self.command(command));
        let node = one_or(stages.collect::<Option<_>>()?, Node::Pipeline);
        Some(if pipeline.bang { Node::Not(node.into()) } else { node })
    }

    fn command(&mut self, command: ast::Command) -> Option<Node> {
        match command {
            ast::Command::Simple(simple) => self.simple(simple),
            ast::Command::Compound(compound, redirects) => self.redirected(compound, redirects),
            ast::Command::Function(function) => {
                let name = literal(&redeem(&mut self.words, &function.fname.value)?)?;
                Some(Node::Function(name, Rc::new(self.redirected(function.body.0, function.body.1)?)))
            }
            ast::Command::ExtendedTest(..) => None,
        }
    }

    fn simple(&mut self, simple: ast::SimpleCommand) -> Option<Node> {
        let before = simple.prefix.into_iter().flat_map(|prefix| prefix.0);
        let after = simple.suffix.into_iter().flat_map(|suffix| suffix.0);
        let (mut words, mut redirects) = (Vec::new(), Vec::new());
        for item in before.chain(simple.word_or_name.map(Item::Word)).chain(after) {
            match item {
                Item::Word(word) => words.push(redeem(&mut self.words, &word.value)?),
                Item::IoRedirect(redirect) => self.collect_redirect(redirect, &mut redirects)?,
                Item::AssignmentWord(..) | Item::ProcessSubstitution(..) => return None,
            }
        }
        Some(Node::Simple(words, redirects))
    }

    fn collect_redirect(&mut self, redirect: ast::IoRedirect, into: &mut Vec<Redirect>) -> Option<()> {
        // Any other kind is the `2>&1` that the grammar adds for `|&`.
        if let ast::IoRedirect::File(_, _, ast::IoFileRedirectTarget::Filename(ticket)) = redirect {
            into.push(redeem(&mut self.redirects, &ticket.value)?);
        }
        Some(())
    }

    fn redirected(&mut self, compound: Compound, list: Option<ast::RedirectList>) -> Option<Node> {
        let node = self.compound(compound)?;
        let mut redirects = Vec::new();
        for redirect in list.into_iter().flat_map(|list| list.0) {
            self.collect_redirect(redirect, &mut redirects)?;
        }
        Some(if redirects.is_empty() { node } else { Node::Redirected(node.into(), redirects) })
    }

    fn compound(&mut self, compound: Compound) -> Option<Node> {
        Some(match compound {
            Compound::BraceGroup(group) => self.list(group.list)?,
            Compound::Subshell(subshell) => Node::Subshell(self.list(subshell.list)?.into()),
            Compound::WhileClause(clause) | Compound::UntilClause(clause) => {
                Node::While(self.list(clause.0)?.into(), self.list(clause.1.list)?.into())
            }
            Compound::ForClause(clause) => {
                let name = literal(&redeem(&mut self.words, &clause.variable_name)?)?;
                let values = clause.values.and_then(|values| self.all_words(&values));
                Node::For(name, values, self.list(clause.body.list)?.into())
            }
            Compound::IfClause(clause) => self.branches(clause)?,
            Compound::CaseClause(clause) => {
                let subject = redeem(&mut self.words, &clause.value.value)?;
                let arms = clause.cases.into_iter().map(|arm| {
                    let body = self.list(arm.cmd.unwrap_or(ast::CompoundList(Vec::new())))?;
                    Some((self.all_words(&arm.patterns)?, body))
                });
                Node::Case(subject, arms.collect::<Option<_>>()?)
            }
            Compound::Arithmetic(_) | Compound::ArithmeticForClause(_) | Compound::Coprocess(_) => {
                return None;
            }
        })
    }

    fn branches(&mut self, clause: ast::IfClauseCommand) -> Option<Node> {
        let mut branches = vec![(self.list(clause.condition)?, self.list(clause.then)?)];
        let mut otherwise = Node::Sequence(Vec::new());
        for branch in clause.elses.into_iter().flatten() {
            match branch.condition {
                Some(condition) => branches.push((self.list(condition)?, self.list(branch.body)?)),
                None => otherwise = self.list(branch.body)?,
            }
        }
        Some(Node::If(branches, otherwise.into()))
    }

    fn all_words(&mut self, tickets: &[ast::Word]) -> Option<Vec<Word>> {
        tickets.iter().map(|ticket| redeem(&mut self.words, &ticket.value)).collect()
    }
}

fn redeem<T>(store: &mut [Option<T>], ticket: &str) -> Option<T> {
    store.get_mut(ticket.strip_prefix('#')?.parse::<usize>().ok()?)?.take()
}

fn one_or(mut nodes: Vec<Node>, several: fn(Vec<Node>) -> Node) -> Node {
    if nodes.len() == 1 { nodes.remove(0) } else { several(nodes) }
}
