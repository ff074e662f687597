//! From text to tokens.

const LONG_SYMBOLS: [&str; 21] = [
    "<<=", ">>=", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "++",
    "--", "->",
];

/// The end of a line is a token too, since it ends a directive.
#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub text: &'a str,
    pub line: i64,
    pub follows_space: bool,
}

impl Token<'_> {
    pub fn is_name(&self) -> bool {
        self.text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
    }
}

pub fn tokens(mut text: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let mut line = 1;
    let mut follows_space = false;
    while !text.is_empty() {
        let gap = gap_length(text);
        let (piece, rest) = text.split_at(gap.unwrap_or_else(|| token_length(text)));
        if gap.is_none() {
            tokens.push(Token { text: piece, line, follows_space });
        }
        follows_space = gap.is_some();
        line += piece.matches('\n').count() as i64;
        text = rest;
    }
    tokens
}

/// The length of the space, comment or joined line at the start.
fn gap_length(text: &str) -> Option<usize> {
    match text.as_bytes() {
        [b' ' | b'\t' | b'\r', ..] => Some(1),
        [b'\\', b'\n', ..] => Some(2),
        [b'/', b'/', ..] => Some(text.find('\n').unwrap_or(text.len())),
        [b'/', b'*', ..] => text[2..].find("*/").map(|end| end + 4),
        _ => None,
    }
}

fn token_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let is_number = matches!(bytes, [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..]);
    let exponent = if text.starts_with("0x") { b'p' } else { b'e' };
    let continues = |at: &usize| match bytes[*at] {
        b'.' => is_number,
        b'+' | b'-' => is_number && bytes[at - 1].to_ascii_lowercase() == exponent,
        byte => byte.is_ascii_alphanumeric() || byte == b'_',
    };
    match (0..bytes.len()).take_while(continues).count() {
        0 => {
            let symbol = LONG_SYMBOLS.iter().find(|symbol| text.starts_with(**symbol));
            symbol.map_or(text.ceil_char_boundary(1), |symbol| symbol.len())
        }
        length => length,
    }
}
