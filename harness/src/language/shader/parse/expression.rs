//! Expressions and literals.

use super::Parser;
use crate::language::shader::Result;
use crate::language::shader::syntax::Expr;
use crate::language::shader::types::Type;
use crate::tensor::ElementType::{F16, F32, F64, I32, I64, U32, U64};

/// From the loosest to the tightest.
const LEVELS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

/// A binary operator's level, and its symbol.
fn operator(text: &str) -> Option<(usize, &'static str)> {
    LEVELS.iter().enumerate().find_map(|(level, symbols)| Some((level, *symbols.iter().find(|it| **it == text)?)))
}

fn binary(operator: &'static str, left: Expr, right: Expr) -> Expr {
    Expr::Binary(operator, Box::new([left, right]))
}

/// `symbol` is `++` or `--`.
fn step(symbol: &str, place: Expr, gives_old: bool) -> Expr {
    let operator = Some(if symbol == "++" { "+" } else { "-" });
    Expr::Assign { operator, sides: Box::new([place, Expr::Number(I32, 1)]), gives_old }
}

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Result<Expr> {
        let mut expr = self.assignment()?;
        while self.take(",") {
            expr = binary(",", expr, self.assignment()?);
        }
        Ok(expr)
    }

    pub(super) fn assignment(&mut self) -> Result<Expr> {
        let left = self.binary(0)?;
        if self.take("?") {
            let then = self.nested(Self::expression)?;
            self.expect(":")?;
            return Ok(Expr::Choice(Box::new([left, then, self.nested(Self::assignment)?])));
        }
        // The comparisons that end in `=` have been taken by now.
        let Some(symbol) = self.peek(0).strip_suffix('=') else { return Ok(left) };
        self.next();
        let sides = Box::new([left, self.nested(Self::assignment)?]);
        Ok(Expr::Assign { operator: operator(symbol).map(|(_, symbol)| symbol), sides, gives_old: false })
    }

    fn binary(&mut self, loosest: usize) -> Result<Expr> {
        let mut expr = self.nested(Self::unary)?;
        while let Some((level, symbol)) = operator(self.peek(0)).filter(|(level, _)| *level >= loosest) {
            self.next();
            expr = binary(symbol, expr, self.binary(level + 1)?);
        }
        Ok(expr)
    }

    fn unary(&mut self) -> Result<Expr> {
        if let Some(symbol) = ["-", "+", "!", "~", "*", "&", "++", "--"].into_iter().find(|symbol| self.take(symbol)) {
            let operand = self.nested(Self::unary)?;
            return Ok(if symbol.len() == 2 {
                step(symbol, operand, false)
            } else {
                Expr::Unary(symbol, operand.into())
            });
        }
        if !(self.starts_type(1) && self.take("(")) {
            return self.postfix();
        }
        let base = self.specifiers()?.base;
        let to = self.pointer(&base);
        self.expect(")")?;
        if matches!(to, Type::Number(_, 2..)) && self.take("(") {
            return Ok(Expr::Vector(to, self.list(")", Self::assignment)?));
        }
        Ok(Expr::Cast(to, self.nested(Self::unary)?.into()))
    }

    fn postfix(&mut self) -> Result<Expr> {
        let mut expr = self.primary()?;
        while let Some(symbol) = ["[", ".", "->", "++", "--"].into_iter().find(|symbol| self.take(symbol)) {
            expr = match symbol {
                "[" => {
                    let index = self.expression()?;
                    self.expect("]")?;
                    Expr::Unary("*", binary("+", expr, index).into())
                }
                "." => Expr::Member(expr.into(), self.name()?),
                "->" => Expr::Member(Expr::Unary("*", expr.into()).into(), self.name()?),
                _ => step(symbol, expr, true),
            };
        }
        Ok(expr)
    }

    fn primary(&mut self) -> Result<Expr> {
        if self.take("(") {
            let inner = self.expression()?;
            return self.expect(")").map(|()| inner);
        }
        if self.peek(0).starts_with(|first: char| first.is_ascii_digit() || first == '.') {
            let text = self.next().to_ascii_lowercase();
            return integer(&text).or_else(|| float(&text)).ok_or_else(|| format!("`{text}` is no number"));
        }
        if !self.rest.first().is_some_and(|token| token.is_name()) {
            return self.unexpected("an expression");
        }
        let name = self.name()?;
        Ok(if self.take("(") { Expr::Call(name, self.list(")", Self::assignment)?) } else { Expr::Name(name) })
    }
}

/// It has the first type that its suffix and its base allow, and that holds it.
fn integer(text: &str) -> Option<Expr> {
    let digits = text.trim_end_matches(['u', 'l']);
    let radix = if digits.starts_with('0') { 8 } else { 10 };
    let (digits, radix) = digits.strip_prefix("0x").map_or((digits, radix), |digits| (digits, 16));
    let value = u64::from_str_radix(digits, radix).ok()?;
    let element = [I32, U32, I64, U64].into_iter().find(|element| {
        let has_sign = if text.contains('u') { !element.is_signed() } else { element.is_signed() || radix != 10 };
        has_sign && (element.bits() == 64 || !text.contains('l')) && element.integer_range().contains(&value.into())
    })?;
    Some(Expr::Number(element, value))
}

fn float(text: &str) -> Option<Expr> {
    let suffixes = [("f", F32), ("h", F16), ("", F64)];
    let (digits, element) = suffixes.into_iter().find_map(|(end, element)| Some((text.strip_suffix(end)?, element)))?;
    let value = match digits.starts_with("0x") {
        true if digits.contains('.') => hexf_parse::parse_hexf64(digits, false).ok()?,
        true => hexf_parse::parse_hexf64(&digits.replacen('p', ".p", 1), false).ok()?,
        false if !digits.contains(['.', 'e']) => return None,
        false if element == F32 => digits.parse::<f32>().ok()?.into(),
        false => digits.parse().ok()?,
    };
    Some(Expr::Number(element, element.round(value)))
}
