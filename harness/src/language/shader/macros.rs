//! The preprocessor: macros and conditions. A macro can neither paste tokens nor quote them.

use std::collections::HashMap;

use super::lex::Token;
use super::{Result, parse};

/// What `#pragma unroll` and `#pragma unroll 1` leave for the parser.
pub const UNROLL: &str = "#unroll";
pub const KEEP_LOOP: &str = "#keep";

/// Macros that use one another can grow without practical end.
const MAX_TOKENS: usize = 1 << 22;

type Tokens<'a> = Vec<Token<'a>>;

struct Macro<'a> {
    parameters: Option<Vec<&'a str>>,
    body: Tokens<'a>,
}

/// Where the text is, within one `#if`.
#[derive(Clone, Copy, PartialEq)]
enum Branch {
    Awaited,
    Taken,
    Past,
}

#[derive(Default)]
struct Preprocessor<'a> {
    macros: HashMap<&'a str, Macro<'a>>,
    branches: Vec<Branch>,
    /// What `#line` adds to the numbers of lines.
    shift: i64,
}

pub fn preprocess<'a>(tokens: &[Token<'a>]) -> Result<Tokens<'a>> {
    let mut state = Preprocessor::default();
    let mut done = Vec::new();
    let mut pending = Vec::new();
    for line in tokens.split(|token| token.text == "\n") {
        match line {
            [hash, name, rest @ ..] if hash.text == "#" => {
                done.extend(state.expand(&std::mem::take(&mut pending), &[])?);
                let at = hash.line + state.shift;
                let left = state.obey(name, rest).map_err(|why| format!("line {at}: {why}"))?;
                done.extend(left.map(|text| Token { text, ..*hash }));
            }
            _ if state.is_skipping() => {}
            _ => pending.extend(line.iter().map(|token| Token { line: token.line + state.shift, ..*token })),
        }
    }
    done.extend(state.expand(&pending, &[])?);
    if state.branches.is_empty() { Ok(done) } else { Err("an #if has no #endif".into()) }
}

impl<'a> Preprocessor<'a> {
    fn is_skipping(&self) -> bool {
        self.branches.iter().any(|branch| *branch != Branch::Taken)
    }

    /// Gives the token that the directive leaves, if any.
    fn obey(&mut self, name: &Token, rest: &[Token<'a>]) -> Result<Option<&'static str>> {
        let first = rest.first().map_or("", |token| token.text);
        match name.text {
            "if" | "ifdef" | "ifndef" => {
                let branch = if self.is_skipping() { Branch::Past } else { self.branch(name.text, rest)? };
                self.branches.push(branch);
            }
            "elif" | "else" => {
                let before = self.branches.pop().ok_or("there is no #if")?;
                let branch = if before == Branch::Awaited { self.branch(name.text, rest)? } else { Branch::Past };
                self.branches.push(branch);
            }
            "endif" => _ = self.branches.pop().ok_or("there is no #if")?,
            _ if self.is_skipping() => {}
            "define" => self.define(rest)?,
            "undef" => _ = self.macros.remove(first),
            "line" => self.shift = i64::from(first.parse::<u32>().map_err(|_| "#line takes a number")?) - name.line - 1,
            "pragma" if first == "unroll" => {
                return Ok(Some(if rest.get(1).is_some_and(|count| count.text == "1") { KEEP_LOOP } else { UNROLL }));
            }
            "pragma" => {}
            other => return Err(format!("#{other} is not supported")),
        }
        Ok(None)
    }

    fn branch(&self, directive: &str, condition: &[Token<'a>]) -> Result<Branch> {
        let holds = match (directive, condition) {
            ("else", _) => true,
            ("ifdef" | "ifndef", [name]) => self.macros.contains_key(name.text) == (directive == "ifdef"),
            _ => self.evaluate(condition)?,
        };
        Ok(if holds { Branch::Taken } else { Branch::Awaited })
    }

    fn evaluate(&self, mut condition: &[Token<'a>]) -> Result<bool> {
        let mut tokens = Vec::new();
        while let [first, after @ ..] = condition {
            let is_defined = |name: &Token| if self.macros.contains_key(name.text) { "1" } else { "0" };
            let text;
            (text, condition) = match (first.text, after) {
                ("defined", [open, name, _, rest @ ..]) if open.text == "(" => (is_defined(name), rest),
                ("defined", [name, rest @ ..]) => (is_defined(name), rest),
                other => other,
            };
            tokens.push(Token { text, ..*first });
        }
        let mut tokens = self.expand(&tokens, &[])?;
        tokens.iter_mut().filter(|token| token.is_name()).for_each(|token| token.text = "0");
        Ok(parse::constant(&tokens)? != 0)
    }

    fn define(&mut self, line: &[Token<'a>]) -> Result<()> {
        let (name, mut body) = line.split_first().ok_or("#define takes a name")?;
        let mut parameters = None;
        if body.first().is_some_and(|open| open.text == "(" && !open.follows_space) {
            parameters = Some(take_arguments(&mut body)?.concat().iter().map(|token| token.text).collect());
        }
        self.macros.insert(name.text, Macro { parameters, body: body.into() });
        Ok(())
    }

    /// The macros in `open` are being expanded, and so stand for themselves.
    fn expand(&self, mut tokens: &[Token<'a>], open: &[&str]) -> Result<Tokens<'a>> {
        let mut done = Vec::new();
        while let Some(token) = tokens.split_off_first() {
            let is_called = tokens.first().is_some_and(|next| next.text == "(");
            let found = self.macros.get(token.text).filter(|found| is_called || found.parameters.is_none());
            let Some(Macro { parameters, body }) = found.filter(|_| !open.contains(&token.text)) else {
                done.push(*token);
                continue;
            };
            let wrong = |why: &str| format!("line {}: the macro `{}` {why}", token.line, token.text);
            let arguments = if parameters.is_some() { take_arguments(&mut tokens)? } else { Vec::new() };
            let parameters = parameters.as_deref().unwrap_or_default();
            if arguments.len() != parameters.len() {
                return Err(wrong(&format!("takes {}", crate::text::count(parameters.len(), "argument"))));
            }
            let mut filled = Vec::new();
            for part in body {
                match parameters.iter().position(|parameter| *parameter == part.text) {
                    Some(index) => filled.extend(self.expand(arguments[index], open)?),
                    None => filled.push(Token { line: token.line, ..*part }),
                }
            }
            done.extend(self.expand(&filled, &[open, &[token.text]].concat())?);
            if done.len() > MAX_TOKENS {
                return Err(wrong("makes the source too long"));
            }
        }
        Ok(done)
    }
}

/// Takes a list in brackets from the start of `tokens`.
fn take_arguments<'t, 'a>(tokens: &mut &'t [Token<'a>]) -> Result<Vec<&'t [Token<'a>]>> {
    let mut arguments = Vec::new();
    let mut depth = 0;
    let mut start = 1;
    for (at, token) in tokens.iter().enumerate() {
        depth += i32::from(token.text == "(") - i32::from(token.text == ")");
        if (depth == 1 && token.text == ",") || (depth == 0 && at > 1) {
            arguments.push(&tokens[start..at]);
            start = at + 1;
        }
        if depth == 0 {
            *tokens = &tokens[at + 1..];
            return Ok(arguments);
        }
    }
    Err(format!("line {}: a macro's bracket is not closed", tokens[0].line))
}
