//! What a network takes and gives, and how its integers stand for real numbers.

use std::fmt;

use crate::tensor::{ElementType, Tensor, byte_size};

pub const MAX_RANK: usize = 6;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Signature {
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
}

impl Signature {
    /// The first tensor that `other` has otherwise, whatever they are called.
    pub fn difference(&self, other: &Self) -> Option<String> {
        let lists = [("input", &self.inputs, &other.inputs), ("output", &self.outputs, &other.outputs)];
        lists.into_iter().find_map(|(role, ours, theirs)| {
            if ours.len() != theirs.len() {
                return Some(format!("{} in place of {}", crate::text::count(theirs.len(), role), ours.len()));
            }
            let index = ours.iter().zip(theirs).position(|(ours, theirs)| !ours.is_like(theirs))?;
            Some(format!("{role} {index} as {} in place of {}", theirs[index], ours[index]))
        })
    }
}

/// The description of one tensor of a network.
#[derive(Clone, Debug, PartialEq)]
pub struct Port {
    /// May be empty, and need not be unique.
    pub name: String,
    pub element: ElementType,
    /// Row-major.
    pub shape: Vec<usize>,
    pub quantisation: Quantisation,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Quantisation {
    None,
    /// real = (raw - zero_point) * scale
    Affine {
        scale: f32,
        zero_point: i32,
    },
    /// real = raw / 2^fraction_bits
    FixedPoint {
        fraction_bits: i8,
    },
}

impl Quantisation {
    /// Floating-point tensors can carry parameters, which nothing applies.
    pub fn for_type(self, element: ElementType) -> Self {
        if element.is_float() { Self::None } else { self }
    }

    /// The real distance between neighbouring raw values.
    pub fn step(self) -> f64 {
        match self {
            Self::None => 1.0,
            Self::Affine { scale, .. } => scale.into(),
            Self::FixedPoint { fraction_bits } => 0.5f64.powi(fraction_bits.into()),
        }
    }

    pub fn zero_point(self) -> f64 {
        match self {
            Self::Affine { zero_point, .. } => zero_point.into(),
            _ => 0.0,
        }
    }
}

impl Port {
    /// Says what is wrong, as the end of a sentence about the port.
    pub fn validate(&self) -> Result<(), String> {
        if !(1..=MAX_RANK).contains(&self.shape.len()) {
            return Err(format!("has rank {}, and ranks go from 1 to {MAX_RANK}", self.shape.len()));
        }
        byte_size(self.element, &self.shape).map_err(|fault| format!("cannot exist: {fault}"))?;
        match self.quantisation {
            Quantisation::Affine { scale, .. } if !(scale > 0.0 && scale.is_finite()) => {
                Err(format!("has scale {scale}, and a scale is a positive number"))
            }
            _ => Ok(()),
        }
    }

    pub fn elements(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn byte_size(&self) -> usize {
        self.elements() * self.element.size()
    }

    /// In bytes, with no padding.
    pub fn dense_strides(&self) -> Vec<usize> {
        (1..=self.shape.len()).map(|axis| self.element.size() * self.shape[axis..].iter().product::<usize>()).collect()
    }

    fn is_like(&self, other: &Self) -> bool {
        (self.element, &self.shape, self.quantisation) == (other.element, &other.shape, other.quantisation)
    }

    pub fn to_real(&self, bits: u64) -> f64 {
        (self.element.to_f64(bits) - self.quantisation.zero_point()) * self.quantisation.step()
    }

    /// Rounds ties to even before adding the zero point, as the vendor's tools do, and saturates.
    pub fn to_raw(&self, real: f64) -> u64 {
        if self.element.is_float() {
            return self.element.round(real);
        }
        self.element.round((real / self.quantisation.step()).round_ties_even() + self.quantisation.zero_point())
    }

    pub fn dequantise(&self, raw: &Tensor) -> Vec<f64> {
        (0..raw.len()).map(|index| self.to_real(raw.bits(index))).collect()
    }

    pub fn quantise(&self, reals: &[f64]) -> Tensor {
        Tensor::from_fn(self.element, &self.shape, |index| self.to_raw(reals[index]))
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {:?}", self.element, self.shape)?;
        match self.quantisation {
            Quantisation::None => Ok(()),
            quantisation => write!(f, " with {quantisation}"),
        }
    }
}

impl fmt::Display for Quantisation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::None => f.write_str("no quantisation"),
            Self::Affine { scale, zero_point } => write!(f, "scale {scale:?} and zero point {zero_point}"),
            Self::FixedPoint { fraction_bits } => write!(f, "{fraction_bits} fraction bits"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn port(element: ElementType, quantisation: Quantisation) -> Port {
        Port { name: String::new(), element, shape: vec![1], quantisation }
    }

    #[test]
    fn ties_go_to_even_before_the_zero_point_is_added() {
        let affine = port(ElementType::U8, Quantisation::Affine { scale: 0.5, zero_point: 127 });
        let raw = [0.25, 0.75, -0.25, 1e9, f64::NEG_INFINITY].map(|real| affine.to_raw(real));
        assert_eq!(raw, [127, 129, 127, 255, 0]);
        assert_eq!(affine.to_real(124), -1.5);
    }

    #[test]
    fn the_binary_point_may_lie_right_of_the_digits() {
        let coarse = port(ElementType::I8, Quantisation::FixedPoint { fraction_bits: -2 });
        assert_eq!(coarse.to_raw(-12.0), 0xfd);
        assert_eq!(coarse.to_real(0xfd), -12.0);
    }
}
