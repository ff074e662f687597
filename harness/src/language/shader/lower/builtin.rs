//! The built-in functions on numbers, under their names in OpenCL C.

use spirv::GlslStd450Op as Glsl;
use spirv::Op;

use super::arithmetic::{NONE, column, pick};
use super::{Lowering, Value};
use crate::language::shader::Result;
use crate::language::shader::module::{EXTENDED, Id};
use crate::language::shader::syntax::Expr;
use crate::language::shader::types::{Type, UINT};
use crate::tensor::ElementKind::{Signed, Unsigned};
use crate::tensor::ElementType::I32;

/// A function of GLSL.std.450 whose arguments and result have one type: its arity, and its row of instructions.
fn extended(name: &str) -> Option<(usize, [Option<Glsl>; 3])> {
    let (arity, of_floats) = match name {
        "min" => return Some((2, [Glsl::SMin, Glsl::UMin, Glsl::FMin].map(Some))),
        "max" => return Some((2, [Glsl::SMax, Glsl::UMax, Glsl::FMax].map(Some))),
        "clamp" => return Some((3, [Glsl::SClamp, Glsl::UClamp, Glsl::FClamp].map(Some))),
        "fabs" => (1, Glsl::FAbs),
        "sign" => (1, Glsl::FSign),
        "floor" => (1, Glsl::Floor),
        "ceil" => (1, Glsl::Ceil),
        "trunc" => (1, Glsl::Trunc),
        "rint" => (1, Glsl::RoundEven),
        "sqrt" => (1, Glsl::Sqrt),
        "rsqrt" => (1, Glsl::InverseSqrt),
        "exp" => (1, Glsl::Exp),
        "exp2" => (1, Glsl::Exp2),
        "log" => (1, Glsl::Log),
        "log2" => (1, Glsl::Log2),
        "sin" => (1, Glsl::Sin),
        "cos" => (1, Glsl::Cos),
        "atan" => (1, Glsl::Atan),
        "atan2" => (2, Glsl::Atan2),
        "step" => (2, Glsl::Step),
        "fma" => (3, Glsl::Fma),
        _ => return None,
    };
    Some((arity, [None, None, Some(of_floats)]))
}

fn float_test(name: &str) -> Option<(usize, Op)> {
    Some(match name {
        "isnan" => (1, Op::IsNan),
        "isinf" => (1, Op::IsInf),
        "isequal" => (2, Op::FOrdEqual),
        "isnotequal" => (2, Op::FUnordNotEqual),
        "isless" => (2, Op::FOrdLessThan),
        "islessequal" => (2, Op::FOrdLessThanEqual),
        "isgreater" => (2, Op::FOrdGreaterThan),
        "isgreaterequal" => (2, Op::FOrdGreaterThanEqual),
        "islessgreater" => (2, Op::FOrdNotEqual),
        _ => return None,
    })
}

pub fn no_such(name: &str) -> String {
    format!("there is no function `{name}` for these arguments")
}

impl Lowering<'_> {
    /// `values` are those of `arguments`, some of which must be constants.
    pub(super) fn builtin(&mut self, name: &str, arguments: &[Expr], values: &[Value]) -> Result<Value> {
        if let Some(result) = self.of_group(name, arguments, values)? {
            return Ok(result);
        }
        let first = values.first().ok_or_else(|| no_such(name))?;
        let (element, lanes) = first.of.number().map_err(|_| no_such(name))?;
        let first = &self.convert(first, &Type::Number(element, lanes))?;
        let named = |prefix| name.strip_prefix(prefix).and_then(Type::named).filter(|_| values.len() == 1);
        if let Some(to) = named("convert_") {
            return self.convert(first, &to);
        }
        if let Some(to) = named("as_").filter(|to| to.size() == first.of.size()) {
            let is_same = self.module.type_of(&to) == self.module.type_of(&first.of);
            return Ok(if is_same { Value::new(&to, first.id) } else { self.compute(Op::Bitcast, &to, &[first.id]) });
        }
        if let Some((_, op)) = float_test(name).filter(|(arity, _)| *arity == values.len()) {
            let (of, operands) = self.alike(values)?;
            return self.test(pick([NONE, NONE, op], of.number()?.0, name)?, &of, &operands);
        }
        if let Some((_, row)) = extended(name).filter(|(arity, _)| *arity == values.len()) {
            let (of, operands) = self.alike(values)?;
            let (element, _) = of.number()?;
            if name == "fma" {
                self.round_to_nearest(&of);
            }
            let is_transcendental = ["exp", "log", "sin", "cos", "atan"].iter().any(|start| name.starts_with(start));
            let instruction = row[column(element)].filter(|_| element.bits() < 64 || !is_transcendental);
            return Ok(self.extended(instruction.ok_or_else(|| no_such(name))?, &of, &operands));
        }
        match (name, values) {
            ("ldexp", [_, exponent]) if element.is_float() => {
                let exponent = self.convert(exponent, &Type::Number(I32, lanes))?;
                Ok(self.extended(Glsl::Ldexp, &first.of, &[first.id, exponent.id]))
            }
            _ if element.is_float() => Err(no_such(name)),
            ("abs", [_]) if element.is_signed() => {
                Ok(self.extended(Glsl::SAbs, &Type::Number(element.as_integer(Unsigned), lanes), &[first.id]))
            }
            ("abs", [_]) => Ok(first.clone()),
            ("mul_hi", [_, _]) => self.second_half([Op::SMulExtended, Op::UMulExtended, NONE], name, values),
            ("add_carry", [_, _]) => self.second_half([NONE, Op::IAddCarry, NONE], name, values),
            ("sub_borrow", [_, _]) => self.second_half([NONE, Op::ISubBorrow, NONE], name, values),
            _ if element.bits() == 32 => self.of_bits(name, first, &values[1..]),
            _ => Err(no_such(name)),
        }
    }

    /// Vulkan has these only for 32 bits.
    fn of_bits(&mut self, name: &str, base: &Value, rest: &[Value]) -> Result<Value> {
        let of = &base.of;
        let (element, lanes) = of.number()?;
        let (op, kind, mut operands) = match (name, rest) {
            ("popcount", []) => return Ok(self.compute(Op::BitCount, of, &[base.id])),
            ("bit_reverse", []) => return Ok(self.compute(Op::BitReverse, of, &[base.id])),
            // For 0, both instructions find the bit -1.
            ("clz", []) => {
                let highest = self.extended(Glsl::FindUMsb, of, &[base.id]);
                let top = self.whole(of, 31)?;
                return self.binary("-", &top, &highest);
            }
            ("ctz", []) => {
                let operands = [self.extended(Glsl::FindILsb, of, &[base.id]).id, self.whole(of, 32)?.id];
                return Ok(self.extended(Glsl::UMin, of, &operands));
            }
            ("bitfield_extract_signed", [_, _]) => (Op::BitFieldSExtract, Signed, vec![base.id]),
            ("bitfield_extract_unsigned", [_, _]) => (Op::BitFieldUExtract, Unsigned, vec![base.id]),
            ("bitfield_insert", [field, _, _]) => {
                (Op::BitFieldInsert, element.kind(), vec![base.id, self.convert(field, of)?.id])
            }
            _ => return Err(no_such(name)),
        };
        for position in &rest[rest.len() - 2..] {
            operands.push(self.convert(position, &UINT)?.id);
        }
        Ok(self.compute(op, &Type::Number(element.as_integer(kind), lanes), &operands))
    }

    /// The second of an instruction's two results.
    fn second_half(&mut self, row: [Op; 3], name: &str, values: &[Value]) -> Result<Value> {
        let (of, operands) = self.alike(values)?;
        let pair = Type::Struct(vec![(String::new(), of.clone()); 2].into());
        let both = self.compute(pick(row, of.number()?.0, name)?, &pair, &operands);
        Ok(self.compute(Op::CompositeExtract, &of, &[both.id, 1]))
    }

    /// The values in one type. Those that have one already are not promoted.
    fn alike(&mut self, values: &[Value]) -> Result<(Type, Vec<Id>)> {
        let (element, lanes) = values[0].of.number()?;
        let widen = |of: Type, value: &Value| if value.of == of { Ok(of) } else { of.common(&value.of) };
        let of = values.iter().try_fold(Type::Number(element, lanes), widen)?;
        let operands = values.iter().map(|value| Ok(self.convert(value, &of)?.id)).collect::<Result<_>>()?;
        Ok((of, operands))
    }

    fn extended(&mut self, instruction: Glsl, of: &Type, operands: &[Id]) -> Value {
        self.compute(Op::ExtInst, of, &[&[EXTENDED, instruction as u32], operands].concat())
    }
}
