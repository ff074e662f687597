//! Expressions over matrix names, with C's operators and checked arithmetic.

use std::borrow::Cow;

use super::tree::Value;
use super::tree::Value::{Boolean, Float, Integer, Text};
use crate::text::suggest;

const MAX_DEPTH: usize = 64;
const UNITS: [(&str, i128); 3] = [("KiB", 1 << 10), ("MiB", 1 << 20), ("GiB", 1 << 30)];
/// By precedence, lowest first. Within a level, `<=` must come before its prefix `<`.
const OPERATORS: [&[&str]; 7] =
    [&["||"], &["&&"], &["==", "!="], &["<=", ">=", "<", ">"], &["<<", ">>"], &["+", "-"], &["*", "/", "%"]];

/// The names that an expression may use.
pub type Names<'a> = [(&'a str, &'a Value)];

/// The value of an expression over the names of a case's matrix.
pub fn evaluate(text: &str, names: &Names) -> Result<Value, String> {
    evaluate_with(text, names, "a name in [matrix]")
}

/// Like [`evaluate`], for other names. An unknown name is reported as "`x` is not {allowed}".
pub fn evaluate_with(text: &str, names: &Names, allowed: &str) -> Result<Value, String> {
    let mut parser = Parser { rest: text, names, allowed, depth: 0 };
    let value = parser.choice()?;
    match parser.rest.trim() {
        "" => value,
        rest => Err(format!("unexpected `{rest}` in the expression")),
    }
}

/// Replaces each `${expression}` in `text`. Text that is one of them and nothing else keeps the
/// expression's type. `$${` stands for `${`.
pub fn substitute(text: &str, names: &Names) -> Result<Value, String> {
    let mut result = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once("${") {
        if let Some(before) = before.strip_suffix('$') {
            result.extend([before, "${"]);
            rest = after;
            continue;
        }
        let (expression, after) = after.split_once('}').ok_or("`${` has no closing `}`")?;
        let value = evaluate(expression, names)?;
        if expression.len() + "${}".len() == text.len() {
            return Ok(value);
        }
        result.extend([before, &value.to_string()]);
        rest = after;
    }
    Ok(Text(result + rest))
}

/// An error of arithmetic counts only if the value is used: `n > 0 ? 8 / n : 0` is fine.
type Outcome = Result<Value, String>;
/// The outer error is one of syntax, which always counts.
type Parsed = Result<Outcome, String>;

struct Parser<'a> {
    rest: &'a str,
    names: &'a Names<'a>,
    allowed: &'a str,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, token: &str) -> Result<(), String> {
        if self.eat(token) { Ok(()) } else { Err(format!("the expression lacks a `{token}`")) }
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) = self.rest.split_at(self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    fn nested(&mut self, parse: fn(&mut Self) -> Parsed) -> Parsed {
        if self.depth == MAX_DEPTH {
            return Err(format!("the expression nests more than {MAX_DEPTH} deep"));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    fn choice(&mut self) -> Parsed {
        let condition = self.binary(0)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        let yes = self.nested(Self::choice)?;
        self.expect(":")?;
        let no = self.nested(Self::choice)?;
        Ok(truth(condition).and_then(|holds| if holds { yes } else { no }))
    }

    fn binary(&mut self, level: usize) -> Parsed {
        let Some(operators) = OPERATORS.get(level) else { return self.operand() };
        let mut left = self.binary(level + 1)?;
        while let Some(&operator) = operators.iter().find(|operator| self.eat(operator)) {
            let right = self.binary(level + 1)?;
            left = match operator {
                "||" => truth(left).and_then(|holds| Ok(Boolean(holds || truth(right)?))),
                "&&" => truth(left).and_then(|holds| Ok(Boolean(holds && truth(right)?))),
                _ => left.and_then(|left| apply(operator, &left, &right?)),
            };
        }
        Ok(left)
    }

    fn operand(&mut self) -> Parsed {
        if self.eat("-") {
            return Ok(self.nested(Self::operand)?.and_then(|value| apply("*", &Integer(-1), &value)));
        }
        if self.eat("!") {
            return Ok(truth(self.nested(Self::operand)?).map(|holds| Boolean(!holds)));
        }
        if self.eat("(") {
            let inner = self.nested(Self::choice)?;
            return self.expect(")").map(|()| inner);
        }
        if self.eat("'") {
            let text = self.take_while(|c| c != '\'');
            return self.expect("'").map(|()| Ok(Text(text.into())));
        }
        if self.rest.starts_with(|c: char| c.is_ascii_digit()) {
            return self.number();
        }
        match self.word() {
            "" => Err("the expression lacks a number or a name".into()),
            function if self.eat("(") => self.call(function),
            name => self.name(name),
        }
    }

    fn word(&mut self) -> &'a str {
        self.take_while(|c| c.is_alphanumeric() || c == '_')
    }

    fn number(&mut self) -> Parsed {
        let radix = if self.eat("0x") { 16 } else { 10 };
        let mut digits = self.take_while(|c| c.is_digit(radix) || "_.e".contains(c)).replace('_', "");
        if radix == 10 && digits.ends_with('e') {
            digits += self.take_while(|c| c == '-');
            digits += self.take_while(|c| c.is_ascii_digit());
        }
        let real = || digits.parse().ok().filter(|_| radix == 10 && digits.contains(['.', 'e'])).map(Float);
        let value = i128::from_str_radix(&digits, radix).ok().map(Integer).or_else(real);
        let value = value.ok_or_else(|| format!("`{digits}` is not a number, or is too large"))?;
        let unit = UNITS.iter().find(|(unit, _)| self.eat(unit));
        Ok(apply("*", &value, &Integer(unit.map_or(1, |unit| unit.1))))
    }

    fn call(&mut self, function: &str) -> Parsed {
        const FUNCTIONS: [&str; 4] = ["min", "max", "ceil_div", "round_up"];
        if !FUNCTIONS.contains(&function) {
            return Err(format!("unknown function `{function}`; {}", suggest(function, FUNCTIONS)));
        }
        let first = self.nested(Self::choice)?;
        self.expect(",")?;
        let second = self.nested(Self::choice)?;
        self.expect(")")?;
        Ok(first.and_then(|first| apply(function, &first, &second?)))
    }

    fn name(&mut self, name: &str) -> Parsed {
        let Some((_, value)) = self.names.iter().find(|(known, _)| *known == name) else {
            let unit = UNITS.iter().find(|(unit, _)| *unit == name).map(|(_, size)| Integer(*size));
            let help = || suggest(name, self.names.iter().map(|name| name.0));
            let constant = name.parse().ok().map(Boolean).or(unit);
            return constant.map(Ok).ok_or_else(|| format!("`{name}` is not {}; {}", self.allowed, help()));
        };
        let mut value = Ok(Cow::Borrowed(*value));
        while self.eat(".") {
            let field = self.word();
            value = value.and_then(|whole| part_of(&whole, field).map(Cow::Owned));
        }
        Ok(value.map(Cow::into_owned))
    }
}

fn part_of(whole: &Value, field: &str) -> Outcome {
    let part = whole.part(field);
    let keys = whole.entries().iter().map(|entry| entry.key.as_str());
    part.map(|node| node.value.clone()).ok_or_else(|| format!("`{whole}` has no `{field}`; {}", suggest(field, keys)))
}

fn truth(outcome: Outcome) -> Result<bool, String> {
    match outcome? {
        Boolean(holds) => Ok(holds),
        other => Err(format!("a condition must be true or false, not `{other}`")),
    }
}

fn apply(operator: &str, left: &Value, right: &Value) -> Outcome {
    let real = |value: &Value| match value {
        Integer(whole) => Some(*whole as f64),
        Float(real) => Some(*real),
        _ => None,
    };
    // A matrix may hold sizes as text, such as "4 KiB".
    let number = |text: &str| evaluate(text, &[]).ok().filter(|value| real(value).is_some());
    let result = match (left, right, real(left), real(right)) {
        (Integer(a), Integer(b), ..) => ordered(operator, a, b).or_else(|| whole(operator, *a, *b).map(Integer)),
        (.., Some(a), Some(b)) => ordered(operator, &a, &b).or_else(|| fractional(operator, a, b).map(Float)),
        _ if operator == "==" || operator == "!=" => ordered(operator, &left.to_string(), &right.to_string()),
        (Text(text), ..) => number(text).and_then(|left| apply(operator, &left, right).ok()),
        (_, Text(text), ..) => number(text).and_then(|right| apply(operator, left, &right).ok()),
        _ => None,
    };
    result.ok_or_else(|| {
        format!("`{left} {operator} {right}` has no value: it overflows, divides by zero, or is not arithmetic")
    })
}

fn ordered<T: PartialOrd>(operator: &str, a: &T, b: &T) -> Option<Value> {
    Some(Boolean(match operator {
        "==" => a == b,
        "!=" => a != b,
        "<" => a < b,
        "<=" => a <= b,
        ">" => a > b,
        ">=" => a >= b,
        _ => return None,
    }))
}

fn whole(operator: &str, a: i128, b: i128) -> Option<i128> {
    let ceil_div = || a.checked_add(b.checked_sub(1)?)?.checked_div(b);
    match operator {
        "+" => a.checked_add(b),
        "-" => a.checked_sub(b),
        "*" => a.checked_mul(b),
        "/" => a.checked_div(b),
        "%" => a.checked_rem(b),
        "<<" => a.checked_mul(2i128.checked_pow(b.try_into().ok()?)?),
        ">>" => a.checked_shr(b.try_into().ok()?),
        "min" => Some(a.min(b)),
        "max" => Some(a.max(b)),
        "ceil_div" => ceil_div(),
        "round_up" => ceil_div()?.checked_mul(b),
        _ => None,
    }
}

fn fractional(operator: &str, a: f64, b: f64) -> Option<f64> {
    match operator {
        "+" => Some(a + b),
        "-" => Some(a - b),
        "*" => Some(a * b),
        "/" if b != 0.0 => Some(a / b),
        "min" => Some(a.min(b)),
        "max" => Some(a.max(b)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn show(text: &str) -> String {
        substitute(text, &[("n", &Integer(5)), ("t", &Text("f32".into())), ("big", &Text("4 KiB".into()))])
            .map_or_else(|error| error, |value| value.to_string())
    }

    #[test]
    fn examples() {
        assert_eq!(show("${1 + n * 2 << 1} ${round_up(n, 4)} ${16 MiB - 1} ${big + 1}"), "22 8 16777215 4097");
        assert_eq!(show("${t == 'f32' && n >= 5 ? 0x10 : 1 / 0} $${n} ${-1.5e-1}"), "16 ${n} -0.15");
        assert!(show("${n / 0}").contains("divides by zero"));
        assert!(show("${1 << 127}").contains("overflows"));
        assert!(show("${bgi}").contains("did you mean `big`"));
        assert!(show(&format!("${{{}}}", "(".repeat(9999))).contains("nests"));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn arithmetic_agrees_with_rust(a in -999i128..999, b in -999i128..999, c in 1i128..999) {
            let value = evaluate(&format!("{a} - {b} * ({a} + {c}) / {c} % 7 - {b}"), &[]);
            prop_assert_eq!(value, Ok(Integer(a - b * (a + c) / c % 7 - b)));
        }

        #[test]
        fn any_text_gives_a_value_or_a_message(text in "[-+*/%<>=!&|?:(),.' 0-9exné]{0,24}") {
            prop_assert!(evaluate(&text, &[("n", &Integer(3))]).err().is_none_or(|message| !message.is_empty()));
        }
    }
}
