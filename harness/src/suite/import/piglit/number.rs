//! Numbers and truth values as piglit reads them.

use crate::tensor::ElementType;

/// An element's bits. As in C, an integer keeps its low bits, so `int 0xffffffff` is -1.
pub fn element(word: &str, element: ElementType) -> Result<u64, String> {
    if element.is_float() {
        return Ok(element.round(real(word)?));
    }
    Ok(integer(word)? as u64 & element.mask())
}

/// Decimal, hexadecimal, or octal after a leading zero.
pub fn integer(word: &str) -> Result<i128, String> {
    let (negative, digits) = split_sign(word);
    let (radix, digits) = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &digits[2..]),
        [b'0', _, ..] => (8, &digits[1..]),
        _ => (10, digits),
    };
    let magnitude = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'));
    let magnitude = i128::from(magnitude.ok_or_else(|| format!("`{word}` is not a whole number of up to 64 bits"))?);
    Ok(if negative { -magnitude } else { magnitude })
}

pub fn size(word: &str) -> Result<usize, String> {
    usize::try_from(integer(word)?).map_err(|_| format!("`{word}` cannot be negative"))
}

/// Hexadecimal is a value, not a bit pattern: `0x10` is 16.0.
pub fn real(word: &str) -> Result<f64, String> {
    let (negative, digits) = split_sign(word);
    let digits = digits.to_ascii_lowercase();
    let magnitude = match digits.as_bytes() {
        [b'0', b'x', ..] if digits.contains('p') => hexf_parse::parse_hexf64(&digits, false).ok(),
        [b'0', b'x', ..] => hexf_parse::parse_hexf64(&format!("{digits}p0"), false).ok(),
        [b'0'..=b'9' | b'n' | b'i', ..] => digits.parse().ok(),
        _ => None,
    };
    let magnitude: f64 = magnitude.ok_or_else(|| format!("`{word}` is not a floating-point number"))?;
    Ok(if negative { -magnitude } else { magnitude })
}

pub fn boolean(word: &str) -> Result<bool, String> {
    match word {
        "1" | "true" => Ok(true),
        "0" | "false" => Ok(false),
        _ => Err(format!("expected true, false, 1 or 0, found `{word}`")),
    }
}

fn split_sign(word: &str) -> (bool, &str) {
    (word.starts_with('-'), word.strip_prefix(['-', '+']).unwrap_or(word))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::tensor::ElementType::{F32, F64, I8, I64};

    #[test]
    fn spellings_mean_what_they_do_in_piglit() {
        assert_eq!(integer("010"), Ok(8));
        assert_eq!(element("0XFF", I8), element("-1", I8));
        assert_eq!(real("0x10"), Ok(16.0));
        assert_eq!(real("-0x1.8p1"), Ok(-3.0));
        assert_eq!(element("-0.0", F32), Ok(0x8000_0000));
        assert!(real("-nan").unwrap().is_nan());
        for bad in [".5", "--1", "+-1", "0x", "1.0f", ""] {
            assert!(real(bad).is_err() && integer(bad).is_err(), "{bad}");
        }
    }

    proptest! {
            #![proptest_config(crate::seeded())]

            #[test]
            fn integers_read_back_in_every_base(value: i64) {
    let sign = if value < 0 { "-" } else { "+" };
    let magnitude = value.unsigned_abs();
                for word in [format!("{value}"), format!("{sign}{magnitude:#x}"), format!("{sign}0{magnitude:o}")] {
                    prop_assert_eq!(element(&word, I64), Ok(value as u64));
                }
            }

            #[test]
            fn doubles_read_back(value: f64) {
                prop_assert_eq!(element(&format!("{value:e}"), F64), Ok(value.to_bits()));
            }
        }
}
