//! The kernels that a source declares, as far as its text tells without a compiler.

use super::parameters::number_type;
use super::tokens::tokens;
use crate::tensor::ElementType;

const MARKS: [&str; 4] = ["kernel", "__kernel", "KERNEL", "__global__"];
const QUALIFIERS: &str = "const volatile restrict __restrict __restrict__ global __global GLOBAL constant __constant \
    local __local LOCAL private __private read_only __read_only write_only __write_only read_write __read_write struct";
/// Names of C and CUDA, and OpenCL C's for the same.
const ALIASES: &str = "unsigned=uint unsigned_int=uint unsigned_char=uchar unsigned_short=ushort unsigned_long=ulong \
    unsigned_long_long=ulong long_long=long signed_char=char size_t=ulong bool=uchar __half=half int8_t=char uint8_t=uchar \
    int16_t=short uint16_t=ushort int32_t=int uint32_t=uint int64_t=long uint64_t=ulong";

pub struct Declaration {
    pub name: String,
    /// The word that makes it a kernel.
    pub mark: &'static str,
    pub is_template: bool,
    pub parameters: Vec<Parameter>,
}

pub struct Parameter {
    pub name: String,
    pub type_name: String,
    /// Its elements and lanes, or those that it points to, if the type is known.
    pub number: Option<(ElementType, usize)>,
    pub is_pointer: bool,
    pub is_local: bool,
    pub is_read_only: bool,
}

pub fn kernels(source: &str) -> Vec<Declaration> {
    let source = source.replace("\\\n", "");
    let all = tokens(&source);
    let code = all.split(|token| *token == "\n").filter(|line| line.first() != Some(&"#")).collect::<Vec<_>>().concat();
    let mut found: Vec<Declaration> = Vec::new();
    for (at, token) in code.iter().enumerate() {
        let Some(mark) = MARKS.into_iter().find(|mark| mark == token) else { continue };
        let head = code[..at].rsplit(|token| [";", "}", "{"].contains(token)).next().unwrap_or_default();
        let Some((name, list)) = name_and_list(&code[at + 1..]) else { continue };
        let parameters = pieces(list)
            .into_iter()
            .filter(|piece| !matches!(piece, [] | ["void"]))
            .enumerate()
            .map(parameter)
            .collect();
        found.retain(|earlier| earlier.name != name);
        found.push(Declaration { name: name.into(), mark, is_template: head.contains(&"template"), parameters });
    }
    found
}

/// The last word and brackets before the body. Earlier ones are attributes.
fn name_and_list<'a>(rest: &'a [&'a str]) -> Option<(&'a str, &'a [&'a str])> {
    let head = rest.split(|token| [";", "{"].contains(token)).next().filter(|head| head.contains(&"void"))?;
    let (")", before) = head.split_last().map(|(last, before)| (*last, before))? else { return None };
    let mut depth = 1;
    let open = before.iter().rposition(|token| {
        depth += i32::from(*token == ")") - i32::from(*token == "(");
        depth == 0
    })?;
    Some((before[..open].last()?, &before[open + 1..]))
}

/// The types that CUDA's headers add, by the ends of their names.
const NARROW_FLOATS: [(&str, ElementType); 3] =
    [("nv_bfloat16", ElementType::Bf16), ("nv_fp8_e4m3", ElementType::E4m3), ("nv_fp8_e5m2", ElementType::E5m2)];

fn pieces<'a>(list: &'a [&'a str]) -> Vec<&'a [&'a str]> {
    let mut depth = 0;
    list.split(|token| {
        depth += i32::from(["(", "<"].contains(token)) - i32::from([")", ">"].contains(token));
        depth == 0 && *token == ","
    })
    .collect()
}

fn parameter((place, piece): (usize, &[&str])) -> Parameter {
    let is_word = |token: &&str| token.starts_with(|letter: char| letter.is_alphabetic() || letter == '_');
    let declared = piece.split(|token| ["[", "="].contains(token)).next().unwrap_or_default();
    let mut words: Vec<_> = declared.iter().copied().filter(is_word).collect();
    words.retain(|word| QUALIFIERS.split_whitespace().all(|qualifier| qualifier != *word));
    let name = if words.len() > 1 { words.pop() } else { None };
    let joined = words.join("_");
    let alias = ALIASES.split_whitespace().find_map(|pair| pair.strip_prefix(&joined)?.strip_prefix('='));
    let narrow = NARROW_FLOATS.into_iter().find(|(name, _)| joined.ends_with(name));
    let pointee = piece.split(|token| *token == "*").next().unwrap_or_default();
    let has = |wanted: &[&str]| pointee.iter().any(|token| wanted.contains(&token.trim_start_matches('_')));
    Parameter {
        name: name.map_or_else(|| format!("arg{place}"), String::from),
        type_name: words.join(" "),
        number: narrow.map(|(_, element)| (element, 1)).or_else(|| number_type(alias.unwrap_or(&joined))),
        is_pointer: piece.contains(&"*") || piece.contains(&"["),
        is_local: has(&["local", "LOCAL"]),
        is_read_only: has(&["const", "constant", "read_only"]),
    }
}
