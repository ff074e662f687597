//! Expressions: the order in which their parts are evaluated, and whether they are.

use spirv::{Op, StorageClass};

use super::{Lowering, Value};
use crate::language::shader::Result;
use crate::language::shader::module::{Id, Words};
use crate::language::shader::syntax::Expr;
use crate::language::shader::types::{BOOL, Type};

/// A value, and the code for it, which has not been put anywhere yet.
type Aside = (Value, Words);

impl Lowering<'_> {
    pub(super) fn value(&mut self, expr: &Expr) -> Result<Value> {
        match expr {
            Expr::Number(element, bits) => Ok(self.number(*element, *bits)),
            Expr::Name(_) | Expr::Unary("*", _) => self.place(expr).and_then(|place| self.load(&place)),
            Expr::Unary("&", place) => self.address_of(place),
            Expr::Unary(operator, operand) => self.value(operand).and_then(|operand| self.unary(operator, &operand)),
            Expr::Binary(",", sides) => self.value(&sides[0]).and_then(|_| self.value(&sides[1])),
            Expr::Binary(operator @ ("&&" | "||"), sides) => self.logical(*operator == "&&", sides),
            Expr::Binary(operator, sides) => {
                let left = self.value(&sides[0])?;
                let right = self.value(&sides[1])?;
                self.binary(operator, &left, &right)
            }
            Expr::Assign { operator, sides, gives_old } => {
                let value = self.value(&sides[1])?;
                let place = self.place(&sides[0])?;
                let Some(operator) = operator else { return self.store(&place, &value) };
                let old = self.load(&place)?;
                let new = self.binary(operator, &old, &value)?;
                self.store(&place, &new).map(|new| if *gives_old { old } else { new })
            }
            Expr::Choice(parts) => self.choice(parts),
            Expr::Cast(to, operand) => self.value_as(operand, to),
            Expr::Vector(of, parts) => self.vector(of, parts),
            Expr::Call(name, arguments) => {
                let values = arguments.iter().map(|argument| self.value(argument)).collect::<Result<Vec<_>>>()?;
                match self.unit.functions.get(name) {
                    Some(function) => self.call(name, function, &values),
                    None => self.builtin(name, arguments, &values),
                }
            }
            Expr::Member(whole, name) => {
                let whole = self.value(whole)?;
                whole.of.member(name).map(|(index, of)| self.compute(Op::CompositeExtract, &of, &[whole.id, index]))
            }
            Expr::List(_) => Err("braces only give an array or a struct its first value".into()),
        }
    }

    pub(super) fn value_as(&mut self, expr: &Expr, to: &Type) -> Result<Value> {
        self.value(expr).and_then(|value| self.convert(&value, to))
    }

    pub(super) fn condition(&mut self, expr: &Expr) -> Result<Id> {
        Ok(self.value_as(expr, &BOOL)?.id)
    }

    fn vector(&mut self, of: &Type, parts: &[Expr]) -> Result<Value> {
        let (element, lanes) = of.number()?;
        if let [all] = parts {
            return self.value_as(all, of);
        } else if parts.len() != lanes as usize {
            return Err(format!("this vector takes one scalar or {lanes}"));
        }
        let parts = parts.iter().map(|part| Ok(self.value_as(part, &Type::Number(element, 1))?.id));
        let parts = parts.collect::<Result<Vec<_>>>()?;
        Ok(self.compute(Op::CompositeConstruct, of, &parts))
    }

    fn logical(&mut self, needs_both: bool, [left, right]: &[Expr; 2]) -> Result<Value> {
        let first = self.value_as(left, &BOOL)?;
        if right.is_harmless() {
            let second = self.condition(right)?;
            return Ok(self.compute(
                if needs_both { Op::LogicalAnd } else { Op::LogicalOr },
                &BOOL,
                &[first.id, second],
            ));
        }
        let undecided = self.aside(right)?;
        let decided = (first.clone(), Words::new());
        self.either(first.id, &BOOL, if needs_both { [undecided, decided] } else { [decided, undecided] })
    }

    fn choice(&mut self, [condition, then, otherwise]: &[Expr; 3]) -> Result<Value> {
        let condition = self.condition(condition)?;
        let arms = [self.aside(then)?, self.aside(otherwise)?];
        let of = arms[0].0.of.common(&arms[1].0.of)?;
        if !(then.is_harmless() && otherwise.is_harmless() && of.number()?.1 == 1) {
            return self.either(condition, &of, arms);
        }
        let mut operands = vec![condition];
        for (value, code) in arms {
            self.body.code.extend(code);
            operands.push(self.convert(&value, &of)?.id);
        }
        Ok(self.compute(Op::Select, &of, &operands))
    }

    fn aside(&mut self, expr: &Expr) -> Result<Aside> {
        let start = self.body.code.len();
        Ok((self.value(expr)?, self.body.code.split_off(start)))
    }

    /// Evaluates only the arm that the condition picks.
    fn either(&mut self, condition: Id, of: &Type, arms: [Aside; 2]) -> Result<Value> {
        let result = self.variable(of, StorageClass::Function);
        self.branch(condition, &mut |this, arm| {
            this.body.code.extend(&arms[arm].1);
            this.store(&result, &arms[arm].0).map(drop)
        })?;
        self.load(&result)
    }
}
