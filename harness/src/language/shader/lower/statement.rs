//! Statements, as SPIR-V's structured control flow.

use spirv::{Op, StorageClass};

use super::Lowering;
use crate::language::shader::Result;
use crate::language::shader::module::{Id, literal};
use crate::language::shader::syntax::{Block, Expr, Loop, Statement};
use crate::language::shader::types::Type;

impl Lowering<'_> {
    /// Does nothing if the block has ended already.
    pub(super) fn end_block(&mut self, op: Op, operands: &[u32]) {
        if !std::mem::replace(&mut self.body.has_ended, true) {
            self.perform(op, operands);
        }
    }

    /// The block before falls into it, unless that has ended.
    pub(super) fn start_block(&mut self, label: Id) {
        self.end_block(Op::Branch, &[label]);
        self.perform(Op::Label, &[label]);
        self.body.has_ended = false;
    }

    /// `arm` writes what happens when the condition holds, and then what happens when it does not.
    pub(super) fn branch(&mut self, condition: Id, arm: &mut dyn FnMut(&mut Self, usize) -> Result<()>) -> Result<()> {
        let [then, otherwise, merge] = [(); 3].map(|()| self.module.id());
        self.perform(Op::SelectionMerge, &[merge, 0]);
        self.end_block(Op::BranchConditional, &[condition, then, otherwise]);
        for (index, label) in [then, otherwise].into_iter().enumerate() {
            self.start_block(label);
            arm(self, index)?;
            self.end_block(Op::Branch, &[merge]);
        }
        self.start_block(merge);
        Ok(())
    }

    pub(super) fn block(&mut self, block: &Block) -> Result<()> {
        let outer = self.body.names.len();
        for (line, statement) in block {
            // Nothing reaches what follows a jump.
            if !self.body.has_ended {
                self.line = *line;
                self.statement(statement)?;
            }
        }
        self.body.names.truncate(outer);
        Ok(())
    }

    fn statement(&mut self, statement: &Statement) -> Result<()> {
        match statement {
            Statement::Declare { name, of, is_shared, initial } => {
                self.declare(name, of, *is_shared, initial.as_ref())?
            }
            Statement::Evaluate(expr) => _ = self.value(expr)?,
            Statement::Block(block) => self.block(block)?,
            Statement::If(condition, then, otherwise) => {
                let condition = self.condition(condition)?;
                self.branch(condition, &mut |this, arm| this.block([then, otherwise][arm]))?;
            }
            Statement::Loop(repeated) => self.repeat(repeated)?,
            Statement::Switch(selector, arms) => self.switch(selector, arms)?,
            Statement::Break => self.end_block(Op::Branch, &[self.body.exit.ok_or("there is nothing to leave")?]),
            Statement::Continue => self.end_block(Op::Branch, &[self.body.next_round.ok_or("there is no loop")?]),
            Statement::Return(value) => match (value, self.body.result.clone()) {
                (None, None) => self.end_block(Op::Return, &[]),
                (Some(value), Some(result)) => {
                    let value = self.value_as(value, &result)?;
                    self.end_block(Op::ReturnValue, &[value.id]);
                }
                _ => return Err("this is not what the function returns".into()),
            },
        }
        Ok(())
    }

    fn declare(&mut self, name: &str, of: &Type, is_shared: bool, initial: Option<&Expr>) -> Result<()> {
        match (of, initial) {
            (Type::Pointer(_), Some(initial)) => return self.value_as(initial, of).and_then(|it| self.bind(name, &it)),
            (Type::Pointer(_), None) => return Err(format!("the pointer `{name}` must be given a value here")),
            (_, Some(_)) if is_shared => return Err("local memory has no initial value".into()),
            _ if *of.leaf() == Type::Void => return Err(format!("`{name}` cannot be void")),
            _ => {}
        }
        let place = self.variable(of, if is_shared { StorageClass::Workgroup } else { StorageClass::Function });
        self.body.names.push((name.into(), place.clone()));
        initial.map_or(Ok(()), |initial| self.initialise(&place, initial))
    }

    fn repeat(&mut self, Loop { control, before, body, step, after }: &Loop) -> Result<()> {
        let [header, test, start, next_round, exit] = [(); 5].map(|()| self.module.id());
        self.start_block(header);
        self.perform(Op::LoopMerge, &[exit, next_round, control.map_or(0, |control| control.bits())]);
        self.start_block(test);
        self.go_on_if(before.as_ref(), start, exit)?;

        self.start_block(start);
        let outer = (self.body.exit.replace(exit), self.body.next_round.replace(next_round));
        self.block(body)?;
        (self.body.exit, self.body.next_round) = outer;

        self.start_block(next_round);
        step.as_ref().map(|step| self.value(step)).transpose()?;
        self.go_on_if(after.as_ref(), header, exit)?;
        self.start_block(exit);
        Ok(())
    }

    fn go_on_if(&mut self, condition: Option<&Expr>, onward: Id, exit: Id) -> Result<()> {
        match condition.map(|condition| self.condition(condition)).transpose()? {
            Some(condition) => self.end_block(Op::BranchConditional, &[condition, onward, exit]),
            None => self.end_block(Op::Branch, &[onward]),
        }
        Ok(())
    }

    fn switch(&mut self, selector: &Expr, arms: &[(Option<i128>, Block)]) -> Result<()> {
        let selector = self.value(selector)?;
        let selector = self.convert(&selector, &selector.of.promoted()?)?;
        let element = match selector.of {
            Type::Number(element, 1) if !element.is_float() => element,
            _ => return Err("a switch takes a whole number".into()),
        };
        let exit = self.module.id();
        let starts: Vec<_> = arms.iter().map(|_| self.module.id()).collect();
        let mut operands = vec![selector.id, exit];
        for ((label, _), start) in arms.iter().zip(&starts) {
            match label {
                Some(label) => operands.extend([literal(element, element.wrap(*label)), vec![*start]].concat()),
                None => operands[1] = *start,
            }
        }
        self.perform(Op::SelectionMerge, &[exit, 0]);
        self.end_block(Op::Switch, &operands);
        let outer = self.body.exit.replace(exit);
        for ((_, block), start) in arms.iter().zip(starts) {
            self.start_block(start);
            self.block(block)?;
        }
        self.body.exit = outer;
        self.start_block(exit);
        Ok(())
    }
}
