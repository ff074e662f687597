//! Statements.

use spirv::LoopControl;

use super::{Parser, Specifiers};
use crate::language::shader::Result;
use crate::language::shader::macros::{KEEP_LOOP, UNROLL};
use crate::language::shader::syntax::{Block, Expr, Loop, Statement};
use crate::language::shader::types::Type;

impl Parser<'_> {
    /// One statement of C. A declaration gives one for each of its names.
    pub(super) fn statement(&mut self) -> Result<Block> {
        let hints = [(UNROLL, LoopControl::UNROLL), (KEEP_LOOP, LoopControl::DONT_UNROLL)];
        let control = hints.into_iter().find(|(mark, _)| self.take(mark)).map(|(_, control)| control);
        let line = self.rest.first().map_or(self.line, |token| token.line);
        let statement = if self.take("{") {
            let block = self.statements_until(&["}"])?;
            self.next();
            Statement::Block(block)
        } else if self.take("if") {
            let condition = self.bracketed()?;
            let then = self.inner()?;
            Statement::If(condition, then, if self.take("else") { self.inner()? } else { Block::new() })
        } else if self.take("for") {
            self.expect("(")?;
            let mut block = self.simple()?;
            let before = self.expression_until(";")?;
            let step = self.expression_until(")")?;
            block.push((line, Statement::Loop(Loop { control, before, step, body: self.inner()?, after: None })));
            Statement::Block(block)
        } else if self.take("while") {
            Statement::Loop(Loop { control, before: Some(self.bracketed()?), body: self.inner()?, ..Loop::default() })
        } else if self.take("do") {
            let body = self.inner()?;
            self.expect("while")?;
            Statement::Loop(Loop { control, body, after: self.expression_until(";")?, ..Loop::default() })
        } else if self.take("switch") {
            Statement::Switch(self.bracketed()?, self.arms()?)
        } else if self.take("break") {
            self.expect(";").map(|()| Statement::Break)?
        } else if self.take("continue") {
            self.expect(";").map(|()| Statement::Continue)?
        } else if self.take("return") {
            Statement::Return(self.expression_until(";")?)
        } else {
            return self.simple();
        };
        Ok(vec![(line, statement)])
    }

    fn inner(&mut self) -> Result<Block> {
        self.nested(Self::statement)
    }

    fn statements_until(&mut self, ends: &[&str]) -> Result<Block> {
        let mut block = Block::new();
        while !ends.contains(&self.peek(0)) {
            block.extend(self.inner()?);
        }
        Ok(block)
    }

    fn arms(&mut self) -> Result<Vec<(Option<i128>, Block)>> {
        let mut arms = Vec::new();
        self.expect("{")?;
        while !self.take("}") {
            let label = match self.take("default") {
                true => None,
                false => Some(self.expect("case").and_then(|()| self.expression()?.constant())?),
            };
            self.expect(":")?;
            if arms.iter().any(|(earlier, _)| *earlier == label) {
                return Err("the switch has this label already".into());
            }
            arms.push((label, self.statements_until(&["case", "default", "}"])?));
        }
        Ok(arms)
    }

    /// A declaration, an expression or nothing, with its semicolon.
    fn simple(&mut self) -> Result<Block> {
        if !self.starts_type(0) {
            let expr = self.expression_until(";")?;
            return Ok(Block::from_iter(expr.map(|expr| (self.line, Statement::Evaluate(expr)))));
        }
        let Specifiers { base, words } = self.specifiers()?;
        self.list(";", |parser| {
            let (name, of) = parser.declarator(&base)?;
            let is_shared = words.contains(&"local") && !matches!(of, Type::Pointer(_));
            let initial = parser.take("=").then(|| parser.initialiser()).transpose()?;
            Ok((parser.line, Statement::Declare { name, of, is_shared, initial }))
        })
    }

    fn initialiser(&mut self) -> Result<Expr> {
        match self.take("{") {
            true => self.list("}", |parser| parser.nested(Self::initialiser)).map(Expr::List),
            false => self.assignment(),
        }
    }

    fn bracketed(&mut self) -> Result<Expr> {
        self.expect("(")?;
        self.expression_until(")")?.ok_or_else(|| "the brackets are empty".into())
    }

    fn expression_until(&mut self, end: &str) -> Result<Option<Expr>> {
        let expr = (self.peek(0) != end).then(|| self.expression()).transpose()?;
        self.expect(end).map(|()| expr)
    }
}
