//! Loops over elements as plain bits, which vectorise at any width.

use bytemuck::Pod;
use multiversion::multiversion;

use crate::tensor::{ElementType, FloatFormat};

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

/// The bits between the sign and the fraction. An integer has no fraction.
pub fn exponent_mask(element: ElementType) -> u64 {
    (element.sign_bit() - 1) >> element.fraction_bits() << element.fraction_bits()
}

/// Makes every NaN the same, and counts the elements whose every byte is `poison`.
pub fn make_canonical(bytes: &mut [u8], element: ElementType, poison: u8) -> u32 {
    by_width!(element.size(), canonical_lanes(bytemuck::cast_slice_mut(bytes), element, element.filled(poison)))
}

#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl+avx512bw", "x86_64+avx2"))]
fn canonical_lanes<L: Lane>(elements: &mut [L], element: ElementType, poison: u64) -> u32 {
    let magnitude = L::truncate(element.sign_bit() - 1);
    let last_number = L::truncate(element.format().map_or(element.sign_bit(), FloatFormat::first_nan) - 1);
    let nan = L::truncate(element.quiet_nan());
    let poison = L::truncate(poison);
    let mut poisoned = 0_u32;
    for element in elements {
        poisoned = poisoned.wrapping_add(u32::from(*element == poison));
        *element = if *element & magnitude > last_number { nan } else { *element };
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
        for element in ElementType::ALL {
            let poisons = crate::attempt::POISONS.map(|poison| element.filled(poison));
            let edges = [0, exponent_mask(element), exponent_mask(element) + 1, element.mask()];
            for bits in edges.into_iter().chain(poisons) {
                let expected = if element.to_f64(bits).is_nan() { element.quiet_nan() } else { bits };
                let mut word = [bits];
                make_canonical(bytemuck::cast_slice_mut(&mut word), element, 0);
                assert_eq!([element.canonical(bits), word[0]], [expected; 2], "{element} {bits:#x}");
            }
            assert!(poisons.iter().all(|&bits| element.to_f64(bits).is_finite()));
        }
        let mut floats = [0xffc0_0001_u32, 0xff80_0000, 7, 7];
        assert_eq!(canonical_lanes(&mut floats, ElementType::F32, 7), 2);
        assert_eq!(floats, [0x7fc0_0000, 0xff80_0000, 7, 7]);
    }
}
