//! From tokens to a [`Unit`]: here types and functions, and in the other files what is inside functions.

mod expression;
mod statement;

use std::collections::HashMap;

use spirv::FunctionControl;

use super::Result;
use super::lex::Token;
use super::syntax::{Block, Function, Unit};
use super::types::Type;

/// Words of a declaration. A pointer's address space follows from what it points into, so few of them matter.
const QUALIFIERS: [&str; 9] =
    ["kernel", "local", "global", "constant", "private", "const", "restrict", "static", "inline"];

/// Deeper nesting could overflow the stack.
const MAX_DEPTH: usize = 200;

struct Parser<'a> {
    rest: &'a [Token<'a>],
    /// Of the token that was taken last.
    line: i64,
    depth: usize,
    typedefs: HashMap<String, Type>,
}

/// The part of a declaration before its names.
struct Specifiers<'a> {
    base: Type,
    /// Qualifiers and attributes, without leading underscores.
    words: Vec<&'a str>,
}

pub fn unit(tokens: &[Token]) -> Result<Unit> {
    let mut parser = Parser::new(tokens);
    let mut functions = indexmap::IndexMap::new();
    while !parser.rest.is_empty() {
        functions.extend(parser.definition().map_err(|why| format!("line {}: {why}", parser.line))?);
    }
    Ok(Unit { functions })
}

pub fn constant(tokens: &[Token]) -> Result<i128> {
    let mut parser = Parser::new(tokens);
    let value = parser.expression()?.constant()?;
    parser.expect("").map(|()| value)
}

fn is_qualifier(word: &str) -> bool {
    QUALIFIERS.contains(&word.strip_prefix("__").unwrap_or(word))
}

impl<'a> Parser<'a> {
    fn new(rest: &'a [Token<'a>]) -> Self {
        Self { rest, line: 1, depth: 0, typedefs: HashMap::new() }
    }

    /// Empty at the end.
    fn peek(&self, ahead: usize) -> &'a str {
        self.rest.get(ahead).map_or("", |token| token.text)
    }

    fn next(&mut self) -> &'a str {
        let Some(token) = self.rest.split_off_first() else { return "" };
        self.line = token.line;
        token.text
    }

    fn take(&mut self, text: &str) -> bool {
        self.peek(0) == text && self.next() == text
    }

    fn unexpected<T>(&mut self, wanted: &str) -> Result<T> {
        Err(match self.next() {
            "" => format!("expected {wanted}, and the source ends"),
            found => format!("expected {wanted}, not `{found}`"),
        })
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.take(text) { Ok(()) } else { self.unexpected(&format!("`{text}`")) }
    }

    fn name(&mut self) -> Result<String> {
        if self.rest.first().is_some_and(Token::is_name) { Ok(self.next().into()) } else { self.unexpected("a name") }
    }

    /// Items with commas between them, up to and including `end`.
    fn list<T>(&mut self, end: &str, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.take(end) {
            items.push(item(self)?);
            if self.peek(0) != end && !self.take(",") {
                return self.unexpected(&format!("`,` or `{end}`"));
            }
        }
        Ok(items)
    }

    fn nested<T>(&mut self, parse: fn(&mut Self) -> Result<T>) -> Result<T> {
        self.depth += 1;
        let parsed = if self.depth > MAX_DEPTH { Err("this nests too deeply".into()) } else { parse(self) };
        self.depth -= 1;
        parsed
    }

    fn type_named(&self, name: &str) -> Option<Type> {
        self.typedefs.get(name).cloned().or_else(|| Type::named(name))
    }

    fn starts_type(&self, ahead: usize) -> bool {
        is_qualifier(self.peek(ahead)) || self.type_named(self.peek(ahead)).is_some()
    }

    fn specifiers(&mut self) -> Result<Specifiers<'a>> {
        let mut words = Vec::new();
        let mut base = None;
        loop {
            if is_qualifier(self.peek(0)) {
                words.push(self.next().trim_start_matches('_'));
            } else if self.take("__attribute__") {
                ["(", "(", "noinline", ")", ")"].into_iter().try_for_each(|part| self.expect(part))?;
                words.push("noinline");
            } else if let Some(base) = base {
                return Ok(Specifiers { base, words });
            } else if self.take("struct") {
                base = Some(self.nested(Self::members)?);
            } else if let Some(named) = self.type_named(self.peek(0)) {
                self.next();
                base = Some(named);
            } else {
                return self.unexpected("a type");
            }
        }
    }

    fn members(&mut self) -> Result<Type> {
        let mut members = Vec::new();
        self.expect("{")?;
        while !self.take("}") {
            let base = self.specifiers()?.base;
            members.extend(self.list(";", |parser| parser.declarator(&base))?);
        }
        if members.iter().any(|(_, member)| !matches!(member, Type::Number(..) | Type::Struct(_))) {
            return Err("a struct holds only numbers and structs".into());
        }
        Ok(Type::Struct(members.into()))
    }

    /// `base`, or a pointer to it if a star follows.
    fn pointer(&mut self, base: &Type) -> Type {
        if !self.take("*") {
            return base.clone();
        }
        while self.take("const") || self.take("restrict") {}
        Type::Pointer(base.clone().into())
    }

    fn declarator(&mut self, base: &Type) -> Result<(String, Type)> {
        let leaf = self.pointer(base);
        let name = self.name()?;
        let mut lengths = Vec::new();
        while self.take("[") {
            let length = u32::try_from(self.expression()?.constant()?).ok().filter(|length| *length > 0);
            lengths.push(length.filter(|_| leaf == *base).ok_or("an array holds at least one thing, and no pointers")?);
            self.expect("]")?;
        }
        Ok((name, lengths.into_iter().rfold(leaf, |inner, length| Type::Array(inner.into(), length))))
    }

    /// `None` for a typedef or a prototype.
    fn definition(&mut self) -> Result<Option<(String, Function)>> {
        let is_typedef = self.take("typedef");
        let Specifiers { base, words } = self.specifiers()?;
        let (name, result) = self.declarator(&base)?;
        if is_typedef {
            self.typedefs.insert(name, result);
            return self.expect(";").map(|()| None);
        }
        if !self.take("(") || !matches!(result, Type::Void | Type::Bool(_) | Type::Number(..) | Type::Struct(_)) {
            return Err(format!(
                "`{name}`: outside functions there are only typedefs, and no function gives a pointer"
            ));
        }
        if self.peek(1) == ")" {
            self.take("void");
        }
        let parameters = self.list(")", |parser| parser.specifiers().and_then(|it| parser.declarator(&it.base)))?;
        if self.take(";") {
            return Ok(None);
        }
        let control = if words.contains(&"noinline") { FunctionControl::DONT_INLINE } else { FunctionControl::NONE };
        let is_kernel = words.contains(&"kernel");
        Ok(Some((name, Function { is_kernel, control, result, parameters, body: self.body()? })))
    }

    /// The outer error is for braces that do not match, which leave nothing to go on from.
    fn body(&mut self) -> Result<Result<Block>> {
        if self.peek(0) != "{" {
            return self.unexpected("`{`");
        }
        let mut depth = 0;
        let closes = |token: &Token| {
            depth += i32::from(token.text == "{") - i32::from(token.text == "}");
            depth == 0
        };
        let after = &self.rest[self.rest.iter().position(closes).ok_or("a brace is not closed")? + 1..];
        let body = self.statement().map_err(|why| format!("line {}: {why}", self.line));
        self.rest = after;
        Ok(body)
    }
}
