//! The planes of a picture.

use crate::device::convert::{Conversion, Format};

#[derive(Clone, Copy, Debug)]
pub struct Plane {
    pub name: &'static str,
    pub row_bytes: usize,
    pub rows: usize,
}

impl Plane {
    pub fn input(conversion: &Conversion) -> Self {
        Self { name: "source", row_bytes: 4 * conversion.width, rows: conversion.height }
    }

    pub fn outputs(&Conversion { format, width, height, .. }: &Conversion) -> Vec<Self> {
        let full = |name| Self { name, row_bytes: width, rows: height };
        match format {
            Format::Nv12 => {
                vec![full("y"), Self { name: "uv", row_bytes: width.next_multiple_of(2), rows: height.div_ceil(2) }]
            }
            Format::Yuv444 => vec![full("y"), full("u"), full("v")],
        }
    }

    /// The pixels that byte `index` is made from, for a failure's message.
    pub fn source_of(&self, &Conversion { width, height, .. }: &Conversion, pixels: &[u8], index: usize) -> String {
        let row = index / self.row_bytes;
        let column = index % self.row_bytes;
        let colour = |y: usize, x: usize| {
            let [b, g, r, _] = pixels.as_chunks().0[y.min(height - 1) * width + x.min(width - 1)];
            format!("{r},{g},{b}")
        };
        if self.name != "uv" {
            return format!("from RGB {}", colour(row, column));
        }
        let block = [0, 1, 2, 3].map(|corner| colour(2 * row + corner / 2, column / 2 * 2 + corner % 2));
        format!("{} from RGB {}", ["U", "V"][column % 2], block.join(" "))
    }

    /// Without padding.
    pub fn size(&self) -> usize {
        self.row_bytes * self.rows
    }
}
