//! `BUFFER`: types, their layout, and values.

use super::words::{Result, Words, unsupported};
use crate::keys::Files;
use crate::tensor::ElementType::{self, *};
use crate::tensor::{FloatFormat, Rounding, Scalar};
use crate::workload::Data;

/// A series is held as a list.
const MAX_NUMBERS: usize = 1 << 24;

#[rustfmt::skip]
const SCALARS: [(&str, ElementType); 11] = [
    ("int8", I8), ("int16", I16), ("int32", I32), ("int64", I64),
    ("uint8", U8), ("uint16", U16), ("uint32", U32), ("uint64", U64),
    ("float16", F16), ("float", F32), ("double", F64),
];

/// A scalar, a vector or a matrix.
#[derive(Clone, Copy)]
pub struct Layout {
    pub element: ElementType,
    columns: usize,
    rows: usize,
    /// The rows of a column, with its padding.
    stride: usize,
}

pub struct Buffer {
    pub layout: Layout,
    /// With zeros as padding.
    pub data: Data,
    /// Its type, if that is one of Vulkan's formats.
    pub format: Option<String>,
}

pub fn scalar_type(name: &str) -> Option<ElementType> {
    SCALARS.into_iter().find(|(known, _)| *known == name).map(|(_, element)| element)
}

/// The bits of a value, which is the latest word. As in amber, an integer wraps.
pub fn value(word: &str, element: ElementType, words: &Words) -> Result<u64> {
    let hexadecimal = word.strip_prefix("0x").and_then(|digits| u64::from_str_radix(digits, 16).ok());
    match hexadecimal.map(|whole| Scalar::Integer(whole.into())).or_else(|| Scalar::parse(word)) {
        Some(Scalar::Integer(whole)) if !element.is_float() => Ok(element.wrap(whole)),
        Some(number @ (Scalar::Integer(_) | Scalar::Float(_))) => number.bits(element).map_err(|why| words.wrong(why)),
        _ => Err(words.wrong(format!("`{word}` is not a number"))),
    }
}

/// The same for a buffer's contents.
fn stored(word: &str, element: ElementType, words: &Words) -> Result<u64> {
    if element == F16 {
        value(word, F32, words).map(|bits| half(F32.to_f64(bits)))
    } else {
        value(word, element, words)
    }
}

/// Scripts' expected values take for granted that amber cuts a half short, and flushes a denormal one.
fn half(value: f64) -> u64 {
    let format = FloatFormat::F16;
    let cut = format.round(value, Rounding::TowardZero);
    format.encode(if format.is_denormal(cut) { 0.0_f64.copysign(cut) } else { cut })
}

impl Layout {
    /// Reads a name such as `int32`, `vec3<float>` or `mat2x4<float>[]`.
    fn named(name: &str, is_std140: bool) -> Option<Self> {
        let item = name.strip_suffix("[]").unwrap_or(name);
        let (shape, scalar) = item.strip_suffix('>').and_then(|item| item.split_once('<')).unwrap_or(("", item));
        let side = |digit: &u8| matches!(digit, b'2'..=b'4').then(|| usize::from(digit - b'0'));
        let [columns, rows] = match shape.as_bytes() {
            [] => [1, 1],
            [b'v', b'e', b'c', rows] => [1, side(rows)?],
            [b'm', b'a', b't', columns, b'x', rows] => [side(columns)?, side(rows)?],
            _ => return None,
        };
        let is_padded = rows == 3 || (is_std140 && (columns > 1 || item != name));
        Some(Self { element: scalar_type(scalar)?, columns, rows, stride: if is_padded { 4 } else { rows } })
    }

    /// Reads a name such as `R32G32_SFLOAT`. The values of a `UNORM` format are written as they are stored.
    fn of_format(name: &str) -> Option<Self> {
        let (channels, kind) = name.split_once('_')?;
        let (rows, bits) = match channels {
            "R8G8B8A8" => (4, 8),
            "R32" => (1, 32),
            "R32G32" => (2, 32),
            "R32G32B32A32" => (4, 32),
            _ => return None,
        };
        let element = match (kind, bits) {
            ("UNORM" | "UINT", 8) => U8,
            ("SINT", 8) => I8,
            ("UINT", 32) => U32,
            ("SINT", 32) => I32,
            ("SFLOAT", 32) => F32,
            _ => return None,
        };
        Some(Self { element, columns: 1, rows, stride: rows })
    }

    /// Where the value with this number lies, counted in elements.
    pub fn place(self, number: usize) -> usize {
        number / self.rows * self.stride + number % self.rows
    }

    /// The bytes of one scalar, vector or matrix.
    pub fn item_bytes(self) -> usize {
        self.columns * self.stride * self.element.size()
    }

    /// `items` scalars, vectors or matrices, in which `values` repeat.
    fn data(self, items: usize, values: &[u64]) -> Data {
        let mut padded = vec![0; values.len().div_ceil(self.rows) * self.stride];
        values.iter().enumerate().for_each(|(number, value)| padded[self.place(number)] = *value);
        Data::cycle(self.element, vec![items * self.columns * self.stride], padded)
    }
}

impl Buffer {
    /// Reads what follows the buffer's name.
    pub fn read(words: &mut Words, files: &Files) -> Result<Self> {
        if !words.take("DATA_TYPE") {
            return unsupported(format!("{} in BUFFER", words.word("DATA_TYPE")?));
        }
        let name = words.word("a type")?;
        let is_std140 = !words.take("STD430") && words.take("STD140");
        let of_format = Layout::of_format(name).filter(|_| !is_std140);
        let Some(layout) = of_format.or(Layout::named(name, is_std140)) else {
            return unsupported(format!("DATA_TYPE {name}"));
        };
        let data = match words.word("DATA or SIZE")? {
            "DATA" => {
                let mut values = Vec::new();
                while let Some(word) = words.in_block()? {
                    values.push(stored(word, layout.element, words)?);
                }
                listed(layout, values, words)?
            }
            "SIZE" => sized(layout, words, files)?,
            other => return unsupported(format!("{other} in BUFFER")),
        };
        words.finish("BUFFER").map(|()| Self { layout, data, format: of_format.map(|_| name.into()) })
    }
}

fn listed(layout: Layout, mut values: Vec<u64>, words: &Words) -> Result<Data> {
    let per_item = layout.columns * layout.rows;
    if values.is_empty() {
        return Err(words.wrong("the buffer is empty"));
    }
    values.resize(values.len().next_multiple_of(per_item), 0);
    Ok(layout.data(values.len() / per_item, &values))
}

fn sized(layout: Layout, words: &mut Words, files: &Files) -> Result<Data> {
    let element = layout.element;
    let items: usize = words.number()?;
    if items == 0 {
        return Err(words.wrong("the buffer is empty"));
    } else if items > MAX_NUMBERS / (layout.columns * layout.stride) {
        return unsupported(format!("BUFFER of more than {MAX_NUMBERS} numbers"));
    }
    let next_value = |words: &mut Words| stored(words.word("a number")?, element, words);
    match words.word("FILL, SERIES_FROM or FILE")? {
        "FILL" => Ok(layout.data(items, &vec![next_value(words)?; layout.rows])),
        "SERIES_FROM" if layout.rows > 1 => Err(words.wrong("a series is of scalars")),
        "SERIES_FROM" if element.is_float() => {
            let first: f64 = words.number()?;
            let step: f64 = words.expect("INC_BY").and_then(|()| words.number())?;
            let series = std::iter::successors(Some(first), |last| Some(last + step));
            listed(
                layout,
                series
                    .take(items)
                    .map(|value| if element == F16 { half(value) } else { element.round(value) })
                    .collect(),
                words,
            )
        }
        "SERIES_FROM" => {
            let first = next_value(words)?;
            let step = words.expect("INC_BY").and_then(|()| next_value(words))?;
            let series = std::iter::successors(Some(first), |last| Some(last.wrapping_add(step) & element.mask()));
            listed(layout, series.take(items).collect(), words)
        }
        "FILE" if words.take("TEXT") => {
            let text = files.text("FILE", words.word("a file's name")?).map_err(|mistake| words.locate(mistake))?;
            let mut in_file = Words::new(&text);
            let values = std::iter::from_fn(|| in_file.any()).map(|word| stored(word, element, words));
            listed(layout, values.collect::<Result<_>>()?, words)
        }
        "FILE" if words.take("BINARY") => {
            let bytes = read_file(words, files)?;
            if bytes.len() != items * layout.item_bytes() {
                return Err(words.wrong(format!(
                    "the file has {} bytes, not {}",
                    bytes.len(),
                    items * layout.item_bytes()
                )));
            }
            let values: Vec<_> = (0..bytes.len() / element.size()).map(|index| element.load(&bytes, index)).collect();
            Ok(Data::cycle(element, vec![values.len()], values))
        }
        other => unsupported(format!("{other} in BUFFER")),
    }
}

/// The file that the next word names.
pub fn read_file(words: &mut Words, files: &Files) -> Result<Vec<u8>> {
    let file = files.find("FILE", words.word("a file's name")?).map_err(|mistake| words.locate(mistake))?;
    file.place.read().map(Vec::from).map_err(|error| words.wrong(error.to_string()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn halves_are_stored_as_amber_stores_them() {
        assert_eq!([1.0019, -1.0019, -1e-5].map(half), [0x3c01, 0xbc01, 0x8000]);
    }
}
