//! Operators and conversions.

use spirv::{Decoration, ExecutionMode, Op};

use super::{Lowering, Value};
use crate::language::shader::Result;
use crate::language::shader::types::{BOOL, Type, UINT};
use crate::tensor::{ElementKind, ElementType};

/// Marks a kind of number that has no such instruction.
pub const NONE: Op = Op::Nop;

/// A row of instructions is for signed, unsigned and floating-point numbers.
pub fn column(element: ElementType) -> usize {
    if element.is_float() { 2 } else { usize::from(!element.is_signed()) }
}

pub fn pick(row: [Op; 3], element: ElementType, name: &str) -> Result<Op> {
    Some(row[column(element)]).filter(|op| *op != NONE).ok_or_else(|| format!("`{name}` does not take {element}"))
}

fn comparison(operator: &str) -> Option<[Op; 3]> {
    Some(match operator {
        "==" => [Op::IEqual, Op::IEqual, Op::FOrdEqual],
        "!=" => [Op::INotEqual, Op::INotEqual, Op::FUnordNotEqual],
        "<" => [Op::SLessThan, Op::ULessThan, Op::FOrdLessThan],
        ">" => [Op::SGreaterThan, Op::UGreaterThan, Op::FOrdGreaterThan],
        "<=" => [Op::SLessThanEqual, Op::ULessThanEqual, Op::FOrdLessThanEqual],
        ">=" => [Op::SGreaterThanEqual, Op::UGreaterThanEqual, Op::FOrdGreaterThanEqual],
        _ => return None,
    })
}

fn calculation(operator: &str) -> [Op; 3] {
    match operator {
        "+" => [Op::IAdd, Op::IAdd, Op::FAdd],
        "-" => [Op::ISub, Op::ISub, Op::FSub],
        "*" => [Op::IMul, Op::IMul, Op::FMul],
        "/" => [Op::SDiv, Op::UDiv, Op::FDiv],
        "%" => [Op::SRem, Op::UMod, NONE],
        "&" => [Op::BitwiseAnd, Op::BitwiseAnd, NONE],
        "|" => [Op::BitwiseOr, Op::BitwiseOr, NONE],
        "^" => [Op::BitwiseXor, Op::BitwiseXor, NONE],
        "<<" => [Op::ShiftLeftLogical, Op::ShiftLeftLogical, NONE],
        ">>" => [Op::ShiftRightArithmetic, Op::ShiftRightLogical, NONE],
        _ => [NONE; 3],
    }
}

impl Lowering<'_> {
    pub(super) fn number(&mut self, element: ElementType, bits: u64) -> Value {
        let literal = (!element.is_float()).then(|| element.to_i128(bits));
        Value { literal, ..Value::new(&Type::Number(element, 1), self.module.constant(element, bits)) }
    }

    /// A small whole number, in every lane of a type.
    pub(super) fn whole(&mut self, of: &Type, value: i32) -> Result<Value> {
        let (element, _) = of.number()?;
        let bits = if element.is_float() { element.round(value.into()) } else { element.wrap(value.into()) };
        let scalar = self.number(element, bits);
        self.convert(&scalar, of)
    }

    pub(super) fn convert(&mut self, value: &Value, to: &Type) -> Result<Value> {
        match (&value.of, to) {
            (Type::Array(..), _) | (_, Type::Array(..)) => Err("an array cannot be copied".into()),
            (from, _) if from == to => Ok(value.clone()),
            (Type::Pointer(_), Type::Pointer(to)) => self.cast_pointer(value, to),
            (Type::Number(_, 1), &BOOL) => {
                let zero = self.whole(&value.of, 0)?;
                self.binary("!=", value, &zero)
            }
            (&BOOL, Type::Number(_, 1)) => self.choose(value, to, 1),
            (&BOOL | Type::Number(_, 1), &Type::Number(element, lanes @ 2..)) => {
                let lane = self.convert(value, &Type::Number(element, 1))?;
                Ok(self.compute(Op::CompositeConstruct, to, &vec![lane.id; lanes as usize]))
            }
            (&Type::Number(from, lanes), &Type::Number(element, wanted)) if lanes == wanted => {
                let op = match (from.is_float(), element.is_float(), value.literal) {
                    (_, false, Some(literal)) => return Ok(self.number(element, element.wrap(literal))),
                    (false, false, _) if from.bits() == element.bits() => return Ok(Value::new(to, value.id)),
                    (false, false, _) => [Op::SConvert, Op::UConvert][column(from)],
                    (false, true, _) => [Op::ConvertSToF, Op::ConvertUToF][column(from)],
                    (true, ..) => [Op::ConvertFToS, Op::ConvertFToU, Op::FConvert][column(element)],
                };
                Ok(self.calculate(op, to, &[value.id]))
            }
            _ => Err("this value cannot be converted to the type that is needed".into()),
        }
    }

    /// `truth` where the condition holds, and 0 elsewhere.
    fn choose(&mut self, condition: &Value, of: &Type, truth: i32) -> Result<Value> {
        let operands = [condition.id, self.whole(of, truth)?.id, self.whole(of, 0)?.id];
        Ok(self.compute(Op::Select, of, &operands))
    }

    /// A test of numbers of type `of`. As in OpenCL C, a lane of a vector gives all ones for true.
    pub(super) fn test(&mut self, op: Op, of: &Type, operands: &[u32]) -> Result<Value> {
        let (element, lanes) = of.number()?;
        let holds = self.compute(op, &Type::Bool(lanes), operands);
        if lanes == 1 {
            Ok(holds)
        } else {
            self.choose(&holds, &Type::Number(element.as_integer(ElementKind::Signed), lanes), -1)
        }
    }

    /// Forbids the driver to fuse or reorder floating-point arithmetic, as Vulkan otherwise lets it.
    pub(super) fn calculate(&mut self, op: Op, of: &Type, operands: &[u32]) -> Value {
        let result = self.compute(op, of, operands);
        if matches!(op, Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FNegate) {
            self.module.decorate(result.id, Decoration::NoContraction, &[]);
        }
        if matches!(op, Op::FAdd | Op::FSub | Op::FMul | Op::FConvert | Op::ConvertSToF | Op::ConvertUToF) {
            self.round_to_nearest(of);
        }
        result
    }

    /// Vulkan otherwise allows either neighbour of the true result.
    pub(super) fn round_to_nearest(&mut self, of: &Type) {
        self.module.controls.extend(of.number().map(|(element, _)| (ExecutionMode::RoundingModeRTE, element.bits())));
    }

    pub(super) fn unary(&mut self, operator: &str, operand: &Value) -> Result<Value> {
        if operator == "!" {
            let holds = self.convert(operand, &BOOL)?;
            return Ok(self.compute(Op::LogicalNot, &BOOL, &[holds.id]));
        }
        let operand = self.convert(operand, &operand.of.promoted()?)?;
        let (element, _) = operand.of.number()?;
        let row = match (operator, operand.literal) {
            ("-", Some(literal)) => return Ok(self.number(element, element.wrap(-literal))),
            ("-", None) => [Op::SNegate, Op::SNegate, Op::FNegate],
            ("~", _) => [Op::Not, Op::Not, NONE],
            _ => return Ok(operand),
        };
        Ok(self.calculate(pick(row, element, operator)?, &operand.of, &[operand.id]))
    }

    pub(super) fn binary(&mut self, operator: &str, left: &Value, right: &Value) -> Result<Value> {
        if let (Type::Pointer(pointee), "+" | "-") = (&left.of, operator) {
            let steps = self.convert(right, &UINT)?;
            let leaves = self.scaled(Op::IMul, steps.id, pointee.leaves());
            return Ok(Value {
                id: self.compute(calculation(operator)[1], &UINT, &[left.id, leaves]).id,
                ..left.clone()
            });
        }
        let is_shift = matches!(operator, "<<" | ">>");
        let of = if is_shift { left.of.promoted()? } else { left.of.common(&right.of)? };
        let (element, _) = of.number()?;
        let left = self.convert(left, &of)?;
        let mut right = self.convert(right, &of)?;
        if let Some(row) = comparison(operator) {
            return self.test(row[column(element)], &of, &[left.id, right.id]);
        }
        let op = pick(calculation(operator), element, operator)?;
        // OpenCL C takes a count modulo the width, where SPIR-V leaves a large one undefined.
        if is_shift && !right.literal.is_some_and(|count| (0..element.bits().into()).contains(&count)) {
            let mask = self.whole(&of, element.bits() as i32 - 1)?;
            right = self.binary("&", &right, &mask)?;
        }
        // Vulkan leaves a remainder undefined if an operand is negative.
        if op == Op::SRem {
            let quotient = self.binary("/", &left, &right)?;
            let multiple = self.binary("*", &quotient, &right)?;
            return self.binary("-", &left, &multiple);
        }
        Ok(self.calculate(op, &of, &[left.id, right.id]))
    }
}
