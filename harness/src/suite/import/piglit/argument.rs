//! The value of an `arg_in` or `arg_out` line.

use std::iter::Peekable;
use std::str::SplitWhitespace;

use super::number;
use crate::attempt::Tolerance;
use crate::device::{Addressing, ChannelType, Channels, Sampler};
use crate::tensor::{ElementType, byte_size};

const ORDERS: [(&str, Channels); 4] =
    [("r", Channels::R), ("rg", Channels::Rg), ("rgba", Channels::Rgba), ("bgra", Channels::Bgra)];
const CHANNEL_TYPES: [(&str, ChannelType); 12] = [
    ("unorm_int8", ChannelType::Unorm8),
    ("unorm_int16", ChannelType::Unorm16),
    ("snorm_int8", ChannelType::Snorm8),
    ("snorm_int16", ChannelType::Snorm16),
    ("signed_int8", ChannelType::I8),
    ("signed_int16", ChannelType::I16),
    ("signed_int32", ChannelType::I32),
    ("unsigned_int8", ChannelType::U8),
    ("unsigned_int16", ChannelType::U16),
    ("unsigned_int32", ChannelType::U32),
    ("half_float", ChannelType::F16),
    ("float", ChannelType::F32),
];
const ADDRESSING: [(&str, Addressing); 5] = [
    ("none", Addressing::None),
    ("clamp_to_edge", Addressing::ClampToEdge),
    ("clamp", Addressing::Clamp),
    ("repeat", Addressing::Repeat),
    ("mirrored_repeat", Addressing::MirroredRepeat),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Argument {
    pub index: usize,
    pub kind: Kind,
    pub tolerance: Tolerance,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Value(Array),
    Buffer(Array),
    Image { pixels: Array, size: [usize; 2], channels: Channels, channel_type: ChannelType },
    Sampler(Sampler),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    pub element: ElementType,
    pub lanes: usize,
    pub vectors: usize,
    pub data: Data,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Data {
    /// Elements' bits, cycled if there are fewer than the array holds.
    Listed(Vec<u64>),
    Random,
    Null,
}

impl Array {
    /// The distance from one vector to the next, in elements: a 3-vector is stored as four.
    pub fn stride(&self) -> usize {
        self.lanes.next_power_of_two()
    }

    pub fn byte_size(&self) -> Result<usize, String> {
        byte_size(self.element, &[self.vectors, self.stride()])
    }
}

struct Words<'a>(Peekable<SplitWhitespace<'a>>);

pub fn parse(text: &str) -> Result<Argument, String> {
    // `int[4]` and `int [4]` are the same.
    let text = text.replace('[', " [").replace(']', "] ");
    let mut words = Words(text.split_whitespace().peekable());
    let index = number::size(words.next("the argument's index")?)?;
    let kind = match words.next("a type, `buffer`, `image` or `sampler`")? {
        "buffer" => words.buffer()?,
        "image" => words.image()?,
        "sampler" => words.sampler()?,
        name => Kind::Value(array(name, 1, &words.data())?),
    };
    let tolerance = match &kind {
        Kind::Buffer(array) | Kind::Image { pixels: array, .. } => words.tolerance(array.element)?,
        _ => Tolerance::default(),
    };
    match words.0.next() {
        Some(extra) => Err(format!("unexpected `{extra}`")),
        None => Ok(Argument { index, kind, tolerance }),
    }
}

impl<'a> Words<'a> {
    fn next(&mut self, wanted: &str) -> Result<&'a str, String> {
        self.0.next().ok_or_else(|| format!("the line ends where {wanted} should be"))
    }

    /// The word after `key`.
    fn named(&mut self, key: &str) -> Result<&'a str, String> {
        match self.next(&format!("`{key}`"))? {
            word if word == key => self.next(&format!("the value of `{key}`")),
            other => Err(format!("expected `{key}`, found `{other}`")),
        }
    }

    fn data(&mut self) -> Vec<&'a str> {
        std::iter::from_fn(|| self.0.next_if(|word| !["tolerance", "image_type"].contains(word))).collect()
    }

    fn buffer(&mut self) -> Result<Kind, String> {
        let name = self.next("a type")?;
        let length = self.next("a length such as [4]")?;
        let digits = length.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        let vectors = number::size(digits.ok_or_else(|| format!("expected a length such as [4], found `{length}`"))?)?;
        Ok(Kind::Buffer(array(name, vectors, &self.data())?))
    }

    fn image(&mut self) -> Result<Kind, String> {
        let name = self.next("a type")?;
        let data = self.data();
        if !self.named("image_type")?.eq_ignore_ascii_case("2d") {
            return Err("piglit runs only 2d images".into());
        }
        let size = [number::size(self.named("image_width")?)?, number::size(self.named("image_height")?)?];
        let channels = self.choice("image_channel_order", &ORDERS)?;
        let channel_type = self.choice("image_channel_data_type", &CHANNEL_TYPES)?;
        Ok(Kind::Image { pixels: array(name, size[0].saturating_mul(size[1]), &data)?, size, channels, channel_type })
    }

    fn sampler(&mut self) -> Result<Kind, String> {
        Ok(Kind::Sampler(Sampler {
            normalized: number::boolean(self.named("normalized_coords")?)?,
            addressing: self.choice("addressing_mode", &ADDRESSING)?,
            linear: self.choice("filter_mode", &[("nearest", false), ("linear", true)])?,
        }))
    }

    fn choice<T: Copy>(&mut self, key: &str, choices: &[(&str, T)]) -> Result<T, String> {
        let word = self.named(key)?;
        let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(word)).map(|(_, value)| *value);
        let help = || crate::text::suggest(word, choices.iter().map(|(name, _)| *name));
        found.ok_or_else(|| format!("`{key} {word}` is not supported; {}", help()))
    }

    fn tolerance(&mut self, element: ElementType) -> Result<Tolerance, String> {
        if self.0.next_if_eq(&"tolerance").is_none() {
            return Ok(Tolerance::default());
        }
        let bound = self.next("the tolerance")?;
        let (absolute, ulp) = match (self.0.next_if_eq(&"ulp").is_some(), element.is_float()) {
            (true, true) => (0.0, number::size(bound)? as f64),
            (true, false) => return Err("`ulp` is for floating-point types".into()),
            (false, true) => (number::real(bound)?, 0.0),
            (false, false) => (number::size(bound)? as f64, 0.0),
        };
        if !(0.0..f64::INFINITY).contains(&absolute) {
            return Err(format!("a tolerance is finite and not negative, unlike {bound}"));
        }
        Ok(Tolerance { absolute, ulp, ..Tolerance::default() })
    }
}

fn array(name: &str, vectors: usize, words: &[&str]) -> Result<Array, String> {
    let (element, lanes) = vector_type(name).ok_or_else(|| format!("unknown type `{name}`"))?;
    let shaped = Array { element, lanes, vectors, data: Data::Null };
    shaped.byte_size()?;
    let listed = |words: &[&str]| words.iter().map(|word| number::element(word, element)).collect::<Result<_, _>>();
    let data = match words {
        ["NULL" | "null"] => Data::Null,
        ["RANDOM" | "random"] => Data::Random,
        ["REPEAT" | "repeat", pattern @ ..] if !pattern.is_empty() => Data::Listed(listed(pattern)?),
        _ if words.len() == vectors * lanes => Data::Listed(listed(words)?),
        _ => return Err(format!("expected {} values, found {}", vectors * lanes, words.len())),
    };
    Ok(Array { data, ..shaped })
}

fn vector_type(name: &str) -> Option<(ElementType, usize)> {
    let (scalar, width) = name.split_at(name.find(|c: char| c.is_ascii_digit()).unwrap_or(name.len()));
    let element = crate::language::OPENCL.type_named(scalar)?;
    match width {
        "" => Some((element, 1)),
        "2" | "3" | "4" | "8" | "16" => Some((element, width.parse().ok()?)),
        _ => None,
    }
}
