//! The table of number types, and dense arrays of them: generators, files and digests.
//!
//! Whatever depends on a type's size or format is derived from that table. It imports no other folder.

mod digest;
mod element;
mod float;
mod generate;
pub mod npy;
pub mod npz;
mod scalar;

pub use digest::{Digest, Digests, sha256};
pub use element::{ElementKind, ElementType};
pub use float::{FloatFormat, Rounding, exponent, power_of_two};
pub use generate::{Random, RandomStream, mix, random_bytes, special_values};
pub use scalar::Scalar;

/// The largest tensor that a case may describe.
pub const MAX_BYTES: usize = 16 << 30;

/// Row-major, little-endian elements with no padding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tensor {
    pub element: ElementType,
    pub shape: Vec<usize>,
    pub bytes: Vec<u8>,
}

impl Tensor {
    /// Makes each element from its index. `bits` holds the element in its low bytes.
    pub fn from_fn(element: ElementType, shape: &[usize], bits: impl FnMut(usize) -> u64) -> Self {
        fn fill<const SIZE: usize>(bytes: &mut [u8], mut bits: impl FnMut(usize) -> u64) {
            for (index, slot) in bytes.chunks_exact_mut(SIZE).enumerate() {
                slot.copy_from_slice(&bits(index).to_le_bytes()[..SIZE]);
            }
        }
        let mut bytes = vec![0; shape.iter().product::<usize>() * element.size()];
        match element.size() {
            1 => fill::<1>(&mut bytes, bits),
            2 => fill::<2>(&mut bytes, bits),
            4 => fill::<4>(&mut bytes, bits),
            _ => fill::<8>(&mut bytes, bits),
        }
        Self { element, shape: shape.to_vec(), bytes }
    }

    pub fn len(&self) -> usize {
        self.bytes.len() / self.element.size()
    }

    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    #[inline]
    pub fn bits(&self, index: usize) -> u64 {
        self.element.load(&self.bytes, index)
    }

    #[inline]
    pub fn value(&self, index: usize) -> f64 {
        self.element.to_f64(self.bits(index))
    }

    /// The same numbers in another type. Fractions are rounded, and an integer must fit.
    pub fn converted(self, element: ElementType) -> Result<Self, String> {
        if element == self.element {
            return Ok(self);
        }
        let convert = |index: usize| match (self.element.is_float(), element.is_float()) {
            (_, true) => Ok(element.round(self.value(index))),
            (true, false) => Scalar::Float(self.value(index)).bits(element),
            (false, false) => Scalar::Integer(self.element.to_i128(self.bits(index))).bits(element),
        };
        Self::try_from_fn(element, &self.shape, |index| convert(index).map_err(|why| format!("element {index}: {why}")))
    }

    /// Like [`Tensor::from_fn`], but it stops at the first error.
    pub fn try_from_fn<E>(
        element: ElementType,
        shape: &[usize],
        mut bits: impl FnMut(usize) -> Result<u64, E>,
    ) -> Result<Self, E> {
        let mut error = None;
        let tensor = Self::from_fn(element, shape, |index| match error {
            None => bits(index).map_err(|found| error = Some(found)).unwrap_or(0),
            Some(_) => 0,
        });
        error.map_or(Ok(tensor), Err)
    }

    /// SHA-256 of the elements, with every NaN made the same one.
    pub fn digest(&self) -> String {
        digest::with_one_nan(self.element, &self.bytes)
    }
}

/// Where the element at a row-major `index` lies along one axis.
pub fn coordinate(shape: &[usize], index: usize, axis: usize) -> usize {
    index / shape[axis + 1..].iter().product::<usize>() % shape[axis]
}

/// The place of element `index` as a case would write it: `[2, 17]`.
pub fn coordinates(shape: &[usize], index: usize) -> String {
    format!("{:?}", (0..shape.len()).map(|axis| coordinate(shape, index, axis)).collect::<Vec<_>>())
}

/// The size of a tensor, or why there cannot be one of that shape.
pub fn byte_size(element: ElementType, shape: &[usize]) -> Result<usize, String> {
    match shape.iter().try_fold(element.size(), |size, extent| size.checked_mul(*extent)) {
        Some(0) => Err(format!("shape {shape:?} has no elements, so nothing would be checked")),
        Some(size) if size <= MAX_BYTES => Ok(size),
        _ => Err(format!("{element} {shape:?} is larger than the limit of {} GiB", MAX_BYTES >> 30)),
    }
}
