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

    /// Without padding.
    pub fn size(&self) -> usize {
        self.row_bytes * self.rows
    }
}
