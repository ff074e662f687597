//! Writes operations and constants in a device's language.
//!
//! | In a spelling | Stands for |
//! |---|---|
//! | `$0` to `$4` | an operand |
//! | `$T`, `$U`, `$S`, `$W` | the type; its unsigned, signed and twice as wide relatives |
//! | `$B`, `$L` | its width in bits; that less one |
//! | `$m`, `$M` | its least and largest value |
//! | `$t`, `$b`, `$w` | PTX's name for the type, for its bits and for the wide type |
//! | `$s`, `$n` | `s` if it is signed, or else `u`; the number of lanes |

use super::form::{Form, Slot, integer, wrapped};
use crate::device::Language;
use crate::language::Dialect;
use crate::tensor::ElementKind::{Signed, Unsigned};
use crate::tensor::ElementType::{self, I32, I64, U32, U64};

pub fn function_qualifier(dialect: &Dialect, may_inline: bool) -> &'static str {
    match (dialect.language == Language::CudaCpp, may_inline) {
        (true, true) => "static __device__",
        (true, false) => "static __device__ __noinline__",
        (false, true) => "static",
        (false, false) => "static __attribute__((noinline))",
    }
}

/// A constant of exactly this type, since built-ins are overloaded.
pub fn literal(value: i128, element: ElementType, dialect: &Dialect) -> String {
    let value = if element.is_float() { value } else { wrapped(value, element) };
    let long = if dialect.language == Language::CudaCpp { "LL" } else { "L" };
    let suffix = match element {
        I32 => String::new(),
        U32 => "u".into(),
        I64 => long.into(),
        U64 => format!("U{long}"),
        _ if element.is_float() => ".0f".into(),
        _ => return format!("({}){value}", dialect.type_name(element)),
    };
    match value {
        ..0 if !element.is_float() && value == *element.integer_range().start() => {
            format!("({}{suffix} - 1)", value + 1)
        }
        ..0 => format!("({value}{suffix})"),
        0x1000.. if matches!(element, U32 | U64) => format!("{value:#x}{suffix}"),
        _ => format!("{value}{suffix}"),
    }
}

pub fn constant_operand(form: Form, index: usize, value: i128, dialect: &Dialect) -> String {
    let value = form.modulus(index).map_or(value, |modulus| wrapped(value, U32) % modulus);
    match form.meaning.operands[index] {
        Slot::Choice(_, texts) if form.is_assembly() => texts[value as usize].into(),
        Slot::Choice(texts, _) => texts[value as usize].into(),
        Slot::Below(_) => value.to_string(),
        _ => literal(value, form.operand(index), dialect),
    }
}

pub fn variable_operand(form: Form, index: usize, text: String) -> String {
    form.modulus(index).map(|modulus| format!("({text} & {})", modulus - 1)).unwrap_or(text)
}

/// The statement that puts the result in `variable`, for the forms that are no expression.
pub fn statement(form: Form, variable: &str, operands: &[String], dialect: &Dialect) -> String {
    let write = if form.is_assembly() { assembly } else { on_vectors };
    write(form, variable, operands, dialect)
}

/// Lanes are taken apart and joined by shifts, since `as_uchar4` of a scalar is left to the implementation.
fn on_vectors(form: Form, variable: &str, operands: &[String], dialect: &Dialect) -> String {
    let lanes = form.lanes;
    let [lane, unsigned, whole] =
        [form.element, form.element.as_integer(Unsigned), form.result()].map(|it| dialect.type_name(it));
    let each =
        |text: &dyn Fn(u32, u32) -> String| Vec::from_iter((0..lanes).map(|at| text(at, at * form.element.bits())));
    let as_vector = |(text, slot): (&String, &Slot)| match slot {
        Slot::Choice(..) => text.clone(),
        _ => format!("({lane}{lanes})({})", each(&|_, shift| format!("({lane})({text} >> {shift})")).join(", ")),
    };
    let vectors: Vec<_> = operands.iter().zip(form.meaning.operands).map(as_vector).collect();
    let value = expression(form, &vectors, dialect);
    let joined = each(&|at, shift| format!("({whole})lanes.s{at} << {shift}")).join(" | ");
    format!("{{ {unsigned}{lanes} lanes = as_{unsigned}{lanes}({value}); {variable} = {joined}; }}")
}

fn assembly(form: Form, variable: &str, operands: &[String], dialect: &Dialect) -> String {
    let register = |element: ElementType| match element.bits() {
        16 => 'h',
        32 => 'r',
        _ => 'l',
    };
    let in_register = |index: &usize| !matches!(form.meaning.operands[*index], Slot::Below(_) | Slot::Choice(..));
    let input = |index: usize| format!("\"{}\"({})", register(form.operand(index)), operands[index]);
    let inputs: Vec<_> = (0..operands.len()).filter(in_register).map(input).collect();
    let code = expression(form, operands, dialect);
    format!("asm(\"{code}\" : \"={}\"({variable}) : {});", register(form.result()), inputs.join(", "))
}

pub fn expression(form: Form, operands: &[String], dialect: &Dialect) -> String {
    let element = form.element;
    let bits = element.bits();
    let sign = if element.is_signed() { "s" } else { "u" };
    let limit = |value: &i128| literal(*value, if bits < 32 { I32 } else { element }, dialect);
    let mut parts = form.spelling.text.split('$');
    let mut text = parts.next().unwrap_or_default().to_string();
    for (letter, rest) in parts.map(|part| part.split_at(1)) {
        text += &match letter {
            "T" => dialect.type_name(element).into(),
            "U" => dialect.type_name(form.type_of(Slot::Magnitude)).into(),
            "S" => dialect.type_name(integer(Signed, bits)).into(),
            "W" => dialect.type_name(form.type_of(Slot::Wide)).into(),
            "B" => bits.to_string(),
            "L" => (bits - 1).to_string(),
            "m" => limit(element.integer_range().start()),
            "M" => limit(element.integer_range().end()),
            "t" => format!("{sign}{bits}"),
            "b" => format!("b{bits}"),
            "w" => format!("{sign}{}", 2 * bits),
            "s" => sign.into(),
            "n" => form.lanes.to_string(),
            digit => operands[digit.parse::<usize>().expect("a spelling has no other letter")].clone(),
        };
        text += rest;
    }
    text
}
