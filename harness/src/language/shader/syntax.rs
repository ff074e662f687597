//! A source, once it is parsed.

use spirv::{FunctionControl, LoopControl};

use super::Result;
use super::types::Type;
use crate::tensor::ElementType;

pub struct Unit {
    pub(super) functions: indexmap::IndexMap<String, Function>,
}

pub struct Function {
    pub is_kernel: bool,
    pub control: FunctionControl,
    pub result: Type,
    pub parameters: Vec<(String, Type)>,
    /// A body that is not in the subset spoils only the kernels that use it.
    pub body: Result<Block>,
}

/// Statements, each with its line.
pub type Block = Vec<(i64, Statement)>;

pub enum Statement {
    Declare {
        name: String,
        of: Type,
        is_shared: bool,
        initial: Option<Expr>,
    },
    Evaluate(Expr),
    Block(Block),
    If(Expr, Block, Block),
    Loop(Loop),
    /// An arm with no label is the default.
    Switch(Expr, Vec<(Option<i128>, Block)>),
    Break,
    Continue,
    Return(Option<Expr>),
}

#[derive(Default)]
pub struct Loop {
    pub control: Option<LoopControl>,
    /// The condition, if it is tested before the body.
    pub before: Option<Expr>,
    pub body: Block,
    pub step: Option<Expr>,
    pub after: Option<Expr>,
}

/// `a[i]` is held as `*(a + i)`, `p->m` as `(*p).m`, and `++x` as `x += 1`.
pub enum Expr {
    /// A literal's bits.
    Number(ElementType, u64),
    Name(String),
    Unary(&'static str, Box<Expr>),
    Binary(&'static str, Box<[Expr; 2]>),
    Assign {
        operator: Option<&'static str>,
        sides: Box<[Expr; 2]>,
        gives_old: bool,
    },
    Choice(Box<[Expr; 3]>),
    Cast(Type, Box<Expr>),
    Vector(Type, Vec<Expr>),
    Call(String, Vec<Expr>),
    Member(Box<Expr>, String),
    /// An initialiser in braces.
    List(Vec<Expr>),
}

impl Expr {
    /// The value of a size, a label or a condition of the preprocessor.
    pub fn constant(&self) -> Result<i128> {
        let value = match self {
            Self::Number(element, bits) if !element.is_float() => Some(element.to_i128(*bits)),
            Self::Unary("-", operand) => operand.constant()?.checked_neg(),
            Self::Unary("!", operand) => Some((operand.constant()? == 0).into()),
            Self::Binary(operator, sides) => fold(operator, sides[0].constant()?, sides[1].constant()?),
            _ => None,
        };
        value.ok_or_else(|| "a constant whole number is needed here".into())
    }

    /// Whether evaluating it when C would not can do no harm.
    pub fn is_harmless(&self) -> bool {
        match self {
            Self::Number(..) | Self::Name(_) => true,
            Self::Unary("*", _) | Self::Binary("/" | "%", _) | Self::Assign { .. } | Self::Call(..) => false,
            Self::Unary(_, inner) | Self::Cast(_, inner) | Self::Member(inner, _) => inner.is_harmless(),
            Self::Binary(_, parts) => parts.iter().all(Self::is_harmless),
            Self::Choice(parts) => parts.iter().all(Self::is_harmless),
            Self::Vector(_, parts) | Self::List(parts) => parts.iter().all(Self::is_harmless),
        }
    }
}

fn fold(operator: &str, a: i128, b: i128) -> Option<i128> {
    match operator {
        "+" => a.checked_add(b),
        "-" => a.checked_sub(b),
        "*" => a.checked_mul(b),
        "/" => a.checked_div(b),
        "%" => a.checked_rem(b),
        "<<" => a.checked_shl(b.try_into().ok()?),
        ">>" => a.checked_shr(b.try_into().ok()?),
        "&" => Some(a & b),
        "|" => Some(a | b),
        "&&" => Some((a != 0 && b != 0).into()),
        "||" => Some((a != 0 || b != 0).into()),
        "==" => Some((a == b).into()),
        "!=" => Some((a != b).into()),
        "<" => Some((a < b).into()),
        ">" => Some((a > b).into()),
        "<=" => Some((a <= b).into()),
        ">=" => Some((a >= b).into()),
        _ => None,
    }
}
