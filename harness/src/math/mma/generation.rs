//! How each generation of tensor cores adds.
//!
//! Hopper's figures were confirmed on cards. The others are from Khattak and Mikaitis (arXiv 2512.07004)
//! and from MMA-Sim (arXiv 2511.10909).

use super::model::{Adder, Rule};
use super::{Form, Instruction};
use crate::tensor::{ElementType, Rounding};

pub struct Generation {
    pub name: &'static str,
    architectures: &'static [usize],
    /// Whether its cards have been seen to match the model on every kind of input.
    pub is_confirmed: bool,
    /// The products in a block of 16-bit operands. A block of tf32 has half as many.
    block: usize,
    kept_bits: i32,
    /// For f32 and f16 results.
    floors: [i32; 2],
    /// The instruction that has hardware for fp8, and the products in its blocks. Compilers emulate any other.
    fp8: Option<(Instruction, usize)>,
}

/// The fraction bits that hardware for fp8 keeps, of terms and of results.
const FP8_BITS: i32 = 13;
const NO_FLOOR: i32 = -1000;

const GENERATIONS: [Generation; 5] = [
    Generation {
        name: "Turing",
        architectures: &[75],
        is_confirmed: false,
        block: 16,
        kept_bits: 24,
        floors: [NO_FLOOR; 2],
        fp8: None,
    },
    Generation {
        name: "Ampere",
        architectures: &[80, 86, 87],
        is_confirmed: false,
        block: 8,
        kept_bits: 24,
        floors: [-132, -20],
        fp8: None,
    },
    Generation {
        name: "Ada",
        architectures: &[89],
        is_confirmed: false,
        block: 8,
        kept_bits: 24,
        floors: [-132, -20],
        fp8: Some((Instruction::Warp, 16)),
    },
    Generation {
        name: "Hopper",
        architectures: &[90],
        is_confirmed: true,
        block: 16,
        kept_bits: 25,
        floors: [-133, -21],
        fp8: Some((Instruction::Warpgroup, 32)),
    },
    Generation {
        name: "Blackwell",
        architectures: &[100],
        is_confirmed: false,
        block: 16,
        kept_bits: 25,
        floors: [-133, -21],
        fp8: None,
    },
];

impl Generation {
    /// `architecture` is 90 for `sm_90`.
    pub fn of(architecture: usize) -> Option<&'static Self> {
        GENERATIONS.iter().find(|generation| generation.architectures.contains(&architecture))
    }

    /// The rules by which the form's results may come about. Where there are two, the compiler chooses.
    pub fn rules(&self, form: &Form) -> Vec<Rule> {
        let is_narrow = form.sum == ElementType::F16;
        let adder = Adder {
            block: if form.a.0 == ElementType::F32 { self.block / 2 } else { self.block },
            kept_bits: self.kept_bits,
            floor: self.floors[usize::from(is_narrow)],
            result_bits: form.sum.fraction_bits() as i32,
            rounding: if is_narrow { Rounding::NearestEven } else { Rounding::TowardZero },
        };
        match (form.sum, self.fp8) {
            (ElementType::I32, _) => vec![Rule::Integers { saturates: form.saturates }],
            (ElementType::F64, _) => vec![Rule::Fused],
            _ if !form.a.is_fp8() => vec![Rule::Blocks(adder)],
            (_, Some((instruction, block))) if instruction == form.instruction => {
                let result_bits = adder.result_bits.min(FP8_BITS);
                vec![Rule::Blocks(Adder { block, kept_bits: FP8_BITS, result_bits, ..adder })]
            }
            // The compilers that add the halves apart have no fp8 form with f16 sums.
            _ if is_narrow => vec![Rule::Halves { adder, are_chained: true }],
            _ => [true, false].map(|are_chained| Rule::Halves { adder, are_chained }).into(),
        }
    }
}
