//! Builds an expression's tree.

use super::lexer::{Token, tokenize, unexpected};
use super::value::Val;
use super::{Result, fail};

/// The most levels in a tree, and in an evaluation. It keeps recursion within a small stack.
pub(super) const MAX_DEPTH: usize = 100;
const MAX_EXPRESSION_BYTES: usize = 64 * 1024;

#[derive(Debug)]
pub(super) enum Expr {
    Literal(Val),
    Word(String),
    Variable(String),
    Unary(&'static str, Box<Expr>),
    Binary(&'static str, Box<Expr>, Box<Expr>),
    /// `optional` is `?.`, which passes a null on.
    Member {
        of: Box<Expr>,
        name: String,
        optional: bool,
    },
    Index(Box<Expr>, Arguments),
    List(Arguments),
    Map(Arguments),
    Call {
        receiver: Option<Box<Expr>>,
        name: String,
        args: Arguments,
        optional: bool,
    },
}

#[derive(Debug, Default)]
pub(super) struct Arguments {
    /// `None` is one that is skipped, as in `f(1,,3)`.
    pub positional: Vec<Option<Expr>>,
    /// `name => value`, or any other pair.
    pub pairs: Vec<(Expr, Expr)>,
}

impl Arguments {
    fn all(&self) -> impl Iterator<Item = &Expr> {
        self.positional
            .iter()
            .flatten()
            .chain(self.pairs.iter().flat_map(|(key, value)| [key, value]))
    }
}

impl Expr {
    pub fn children(&self) -> Vec<&Expr> {
        match self {
            Self::Literal(_) | Self::Word(_) | Self::Variable(_) => Vec::new(),
            Self::Unary(_, of) | Self::Member { of, .. } => vec![of],
            Self::Binary(_, left, right) => vec![left, right],
            Self::Index(of, args) => args.all().chain([&**of]).collect(),
            Self::List(args) | Self::Map(args) => args.all().collect(),
            Self::Call { receiver, args, .. } => args.all().chain(receiver.as_deref()).collect(),
        }
    }
}

/// How tightly an operator binds. Members and indexes bind tighter than any.
fn power(symbol: &str) -> Option<u8> {
    Some(match symbol {
        "->" => 1,
        "or" => 2,
        "and" => 3,
        ">" | "<" | ">=" | "<=" | "!=" | "=" | "in" => 5,
        "+" | "-" => 6,
        "*" | "/" | "mod" => 7,
        "=~" | "!~" => 8,
        _ => return None,
    })
}

const NOT_POWER: u8 = 4;
const SIGN_POWER: u8 = 9;

pub(super) fn parse(text: &str) -> Result<Expr> {
    if text.len() > MAX_EXPRESSION_BYTES {
        return fail(format!("the expression is longer than {MAX_EXPRESSION_BYTES} bytes"));
    }
    let mut parser = Parser { text, tokens: tokenize(text)?, at: 0, depth: 0, height: 0 };
    let tree = parser.expression(0)?;
    match parser.peek() {
        Token::End => Ok(tree),
        _ => parser.unexpected(),
    }
}

struct Parser<'a> {
    text: &'a str,
    tokens: Vec<(Token<'a>, usize)>,
    at: usize,
    depth: usize,
    /// The levels of what has been built of the current expression. A chain of
    /// operators or methods adds levels without any recursion here.
    height: usize,
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Token<'a> {
        self.tokens.get(self.at).map_or(Token::End, |(token, _)| token.clone())
    }

    fn take(&mut self, symbol: &str) -> bool {
        let found = matches!(self.peek(), Token::Symbol(next) if next == symbol);
        self.at += usize::from(found);
        found
    }

    fn unexpected<T>(&self) -> Result<T> {
        Err(unexpected(self.text, self.tokens.get(self.at).map_or(self.text.len(), |(_, at)| *at)))
    }

    fn check_depth(&self) -> Result<()> {
        match self.depth + self.height > MAX_DEPTH {
            true => fail(format!("the expression has more than {MAX_DEPTH} levels")),
            false => Ok(()),
        }
    }

    /// An expression of the operators that bind at least as tightly as `least`.
    fn expression(&mut self, least: u8) -> Result<Expr> {
        let outer = std::mem::take(&mut self.height);
        self.depth += 1;
        self.check_depth()?;
        let mut left = self.operand()?;
        loop {
            self.height += 1;
            self.check_depth()?;
            let Token::Symbol(symbol) = self.peek() else { break };
            left = match (symbol, power(symbol)) {
                ("." | "?.", _) => self.member(left, symbol == "?.")?,
                ("[", _) => Expr::Index(Box::new(left), self.arguments("]")?),
                (_, Some(power)) if power >= least => {
                    self.at += 1;
                    let right = self.expression(power + u8::from(symbol != "->"))?;
                    Expr::Binary(symbol, Box::new(left), Box::new(right))
                }
                _ => break,
            };
        }
        self.depth -= 1;
        self.height = self.height.max(outer);
        Ok(left)
    }

    fn operand(&mut self) -> Result<Expr> {
        let leaf = match self.peek() {
            Token::Literal(value) => Expr::Literal(value),
            Token::Word(word) => Expr::Word(word.to_owned()),
            Token::Variable(name) => {
                Expr::Variable(if name.is_empty() { "1" } else { name }.to_owned())
            }
            Token::Function(name) => {
                let args = self.arguments(")")?;
                return Ok(Expr::Call {
                    receiver: None,
                    name: name.to_owned(),
                    args,
                    optional: false,
                });
            }
            Token::Symbol("[") => return self.arguments("]").map(Expr::List),
            Token::Symbol("{") => return self.arguments("}").map(Expr::Map),
            Token::Symbol(symbol @ ("not" | "-" | "+")) => {
                self.at += 1;
                let operand =
                    self.expression(if symbol == "not" { NOT_POWER } else { SIGN_POWER })?;
                return Ok(Expr::Unary(symbol, Box::new(operand)));
            }
            Token::Symbol("(") => {
                self.at += 1;
                let inner = self.expression(0)?;
                return if self.take(")") { Ok(inner) } else { self.unexpected() };
            }
            Token::Symbol(_) | Token::End => return self.unexpected(),
        };
        self.at += 1;
        Ok(leaf)
    }

    fn member(&mut self, of: Expr, optional: bool) -> Result<Expr> {
        self.at += 1;
        match self.peek() {
            Token::Word(name) => {
                self.at += 1;
                Ok(Expr::Member { of: Box::new(of), name: name.to_owned(), optional })
            }
            Token::Function(name) => {
                let args = self.arguments(")")?;
                Ok(Expr::Call {
                    receiver: Some(Box::new(of)),
                    name: name.to_owned(),
                    args,
                    optional,
                })
            }
            // The grammar takes any operand here, and the failure comes when it is evaluated.
            _ => Ok(Expr::Binary(".", Box::new(of), Box::new(self.operand()?))),
        }
    }

    /// Reads from an opening bracket to its closing one. Pairs come last.
    fn arguments(&mut self, close: &str) -> Result<Arguments> {
        self.at += 1;
        let mut args = Arguments::default();
        if self.take(close) {
            return Ok(args);
        }
        loop {
            if args.pairs.is_empty() && self.take(",") {
                args.positional.push(None);
                continue;
            }
            let first = self.expression(0)?;
            if self.take("=>") {
                args.pairs.push((first, self.expression(0)?));
            } else if args.pairs.is_empty() {
                args.positional.push(Some(first));
            } else {
                return self.unexpected();
            }
            if self.take(close) {
                return Ok(args);
            }
            if !self.take(",") {
                return self.unexpected();
            }
        }
    }
}
