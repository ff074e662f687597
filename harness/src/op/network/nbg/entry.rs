//! The records that describe inputs and outputs.

use super::{NAME_BYTES, NbgError, Reader, Result};
use crate::device::network::{Port, Quantisation};
use crate::tensor::ElementType;

/// How one version lays out a record: the rank, the dimensions, then 32-bit fields and a name.
#[derive(Clone, Copy)]
pub struct Layout {
    max_rank: usize,
    /// Whether the fixed-point position and the scale are one field.
    shares_scale: bool,
    named: bool,
    bytes: usize,
}

impl Layout {
    pub const UNNAMED: Self = Self { max_rank: 4, shares_scale: false, named: false, bytes: 44 };
    pub const RANK_4: Self = Self { named: true, bytes: 44 + NAME_BYTES, ..Self::UNNAMED };
    pub const RANK_6: Self = Self { max_rank: 6, bytes: 52 + NAME_BYTES, ..Self::RANK_4 };
    pub const FORMAT_2: Self = Self { shares_scale: true, bytes: 48 + NAME_BYTES, ..Self::RANK_6 };

    /// The same fields in a record that a later version may have lengthened.
    pub fn at_least(self, bytes: usize) -> Self {
        Self { bytes: self.bytes.max(bytes), ..self }
    }

    pub fn read_table(self, table: Reader, role: &str) -> Result<Vec<Port>> {
        if !table.bytes.len().is_multiple_of(self.bytes) {
            return Err(NbgError::Damaged(format!(
                "its {role} table of {} bytes is no whole number of {}-byte records",
                table.bytes.len(),
                self.bytes
            )));
        }
        let records = table.bytes.chunks_exact(self.bytes).map(Reader::new);
        records.enumerate().map(|(index, record)| self.read(record, &format!("{role} {index}"))).collect()
    }

    fn read(self, record: Reader, label: &str) -> Result<Port> {
        let field = |index: usize| record.u32(4 * (1 + self.max_rank + index));
        let scale_field = if self.shares_scale { 3 } else { 4 };
        let unsupported = |what: String| NbgError::Unsupported(format!("{what} as {label}"));

        match field(1)? {
            0 => {}
            1 => return Err(unsupported("an image".into())),
            2 => return Err(unsupported("an array".into())),
            3 => return Err(unsupported("a scalar".into())),
            code => return Err(unsupported(format!("an object of kind {code}"))),
        }
        let rank = record.size(0)?;
        if !(1..=self.max_rank).contains(&rank) {
            return Err(NbgError::Damaged(format!("{label} has rank {rank}")));
        }
        let code = field(0)?;
        let element = element_type(code).ok_or_else(|| unsupported(format!("elements of type {code}")))?;
        let quantisation = match field(2)? {
            0 => Quantisation::None,
            1 => Quantisation::FixedPoint {
                fraction_bits: i8::try_from(field(3)? as i32)
                    .map_err(|_| NbgError::Damaged(format!("{label} has its binary point out of range")))?,
            },
            2 => Quantisation::Affine {
                scale: f32::from_bits(field(scale_field)?),
                zero_point: field(scale_field + 1)? as i32,
            },
            code => return Err(unsupported(format!("quantisation of kind {code}"))),
        };
        let name_offset = 4 * (1 + self.max_rank + scale_field + 2);
        let port = Port {
            name: if self.named { record.name(name_offset)? } else { String::new() },
            element,
            // The file lists the fastest dimension first.
            shape: (1..=rank).rev().map(|axis| record.size(4 * axis)).collect::<Result<_>>()?,
            quantisation: quantisation.for_type(element),
        };
        port.validate().map_err(|fault| NbgError::Damaged(format!("{label} {fault}")))?;
        Ok(port)
    }
}

/// Files number the types differently from the OpenVX API.
fn element_type(code: u32) -> Option<ElementType> {
    Some(match code {
        0 => ElementType::F32,
        1 => ElementType::F16,
        2 => ElementType::U8,
        3 => ElementType::I8,
        4 => ElementType::U16,
        5 => ElementType::I16,
        7 => ElementType::Bf16,
        8 => ElementType::I32,
        9 => ElementType::U32,
        10 => ElementType::I64,
        11 => ElementType::U64,
        12 => ElementType::F64,
        _ => return None,
    })
}
