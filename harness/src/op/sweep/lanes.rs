//! Elements as plain bits: their layout, and loops over them that vectorise at any width.

use bytemuck::Pod;
use multiversion::multiversion;

use crate::math::Scalar;

/// The unsigned integer that holds one element.
pub trait Lane: Pod + Ord + Into<u64> + std::ops::BitAnd<Output = Self> {
    fn truncate(bits: u64) -> Self;
}

macro_rules! lanes {
    ($($lane:ty)+) => {$(
        impl Lane for $lane {
            #[inline(always)]
            fn truncate(bits: u64) -> Self {
                bits as Self
            }
        }
    )+};
}
lanes!(u8 u16 u32 u64);

/// Calls a function that is generic over [`Lane`], for elements of `$bytes` bytes.
macro_rules! by_width {
    ($bytes:expr, $($function:ident).+($($argument:expr),*)) => {
        match $bytes {
            1 => $($function).+::<u8>($($argument),*),
            2 => $($function).+::<u16>($($argument),*),
            4 => $($function).+::<u32>($($argument),*),
            _ => $($function).+::<u64>($($argument),*),
        }
    };
}
pub(super) use by_width;

#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub bits: u32,
    /// The bits of the significand that are stored. An integer has none.
    pub fraction: u32,
}

impl Layout {
    pub fn of(scalar: Scalar) -> Self {
        let fraction = scalar.format().map_or(0, |format| format.precision() as u32 - 1);
        Self { bits: scalar.bits(), fraction }
    }

    pub fn bytes(self) -> usize {
        self.bits as usize / 8
    }

    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    /// All but the sign.
    pub fn magnitude(self) -> u64 {
        self.mask() >> 1
    }

    /// A greater magnitude is a NaN, so for an integer this is the greatest.
    pub fn infinity(self) -> u64 {
        self.magnitude() >> self.fraction << self.fraction
    }

    pub fn nan(self) -> u64 {
        self.infinity() | (1 << self.fraction >> 1)
    }

    pub fn canonical(self, bits: u64) -> u64 {
        if bits & self.magnitude() > self.infinity() { self.nan() } else { bits }
    }

    /// An element whose every byte is `byte`.
    pub fn filled(self, byte: u8) -> u64 {
        u64::from_le_bytes([byte; 8]) & self.mask()
    }
}

/// [`settle`] for elements of any width.
pub fn settle_bytes(bytes: &mut [u8], layout: Layout, poison: u8) -> u32 {
    by_width!(layout.bytes(), settle(bytemuck::cast_slice_mut(bytes), layout, layout.filled(poison)))
}

/// Makes every NaN the same, and counts the elements that equal `poison`.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl+avx512bw", "x86_64+avx2"))]
fn settle<L: Lane>(elements: &mut [L], layout: Layout, poison: u64) -> u32 {
    let [magnitude, infinity, nan, poison] =
        [layout.magnitude(), layout.infinity(), layout.nan(), poison].map(L::truncate);
    let mut poisoned = 0_u32;
    for element in elements {
        poisoned = poisoned.wrapping_add(u32::from(*element == poison));
        *element = if *element & magnitude > infinity { nan } else { *element };
    }
    poisoned
}

/// Comparing a slice with itself, shifted, runs at the speed of `memcmp`.
pub fn all_equal<L: Lane>(elements: &[L]) -> bool {
    elements.is_empty() || elements[1..] == elements[..elements.len() - 1]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_nans_change_and_poison_is_none() {
        for scalar in Scalar::all() {
            let layout = Layout::of(scalar);
            let poisons = crate::attempt::POISONS.map(|poison| layout.filled(poison));
            let edges = [0, layout.infinity(), layout.infinity() + 1, layout.mask()];
            for bits in edges.into_iter().chain(poisons) {
                let expected = if scalar.value(bits).is_nan() { layout.nan() } else { bits };
                assert_eq!(layout.canonical(bits), expected, "{scalar:?} {bits:#x}");
            }
            assert!(poisons.iter().all(|&bits| scalar.value(bits).is_finite()));
        }
        let mut floats = [0xffc0_0001_u32, 0xff80_0000, 7, 7];
        assert_eq!(settle(&mut floats, Layout { bits: 32, fraction: 23 }, 7), 2);
        assert_eq!(floats, [0x7fc0_0000, 0xff80_0000, 7, 7]);
    }
}
