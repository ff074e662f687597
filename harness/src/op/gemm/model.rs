//! Every bit of a product by cuBLASLt, from the model of the tensor cores. It holds while k is not split.

use rayon::prelude::*;

use super::inputs::Inputs;
use super::problem::Problem;
use super::reference::Expected;
use super::terms::Terms;
use crate::device::{Arithmetic, DeviceInfo};
use crate::keys::Mistake;
use crate::language::mma;
use crate::math::mma::{Form, Instruction, Operand, Rule};
use crate::tensor::ElementType::{self, F32};
use crate::tensor::{exponent, power_of_two};

/// Unless its arithmetic is `fast`, the library adds this many products of fp8 at a time, and adds those sums in f32.
const FP8_CHAIN: usize = 128;
const MOST_STEPS: f64 = (1u64 << 33) as f64;
const TF32_FRACTION_BITS: i32 = 10;

/// Refuses a product of a kind that the library has not been seen to compute as modelled.
pub fn check(problem: &Problem) -> Result<(), Mistake> {
    let is_narrow = problem.a.element.size() <= 2 && problem.a.element.is_float();
    let conditions = [
        (is_narrow || problem.arithmetic == Arithmetic::Tf32, "f16, bf16, fp8 or tf32"),
        (problem.c.element == F32, "type_c = \"f32\""),
        (problem.alpha[0] == 1.0 && !problem.reads_c(), "alpha = 1 and beta = 0"),
        (problem.batching.is_none(), "no batch"),
        (problem.k.is_multiple_of(FP8_CHAIN), "a k that is a multiple of 128"),
        (problem.steps() <= MOST_STEPS, "no more than 2048 cubed"),
    ];
    let unmet = conditions.iter().find(|(holds, _)| !holds);
    unmet.map_or(Ok(()), |(_, condition)| Err(Mistake::new("data", format!("modelled data needs {condition}"))))
}

/// `None` unless the model of the device's tensor cores is confirmed.
pub fn rule(problem: &Problem, device: &DeviceInfo) -> Option<Rule> {
    let [a, b] = [problem.a, problem.b].map(|storage| Operand(storage.element));
    let form =
        Form { instruction: Instruction::Warpgroup, m: 64, n: 8, k: 32 / a.0.size(), a, b, sum: F32, saturates: false };
    mma::confirmed_rule(&form, device)
}

/// All of C, line after line.
pub fn expected(problem: &Problem, inputs: &Inputs, rule: Rule) -> Vec<Expected> {
    let Problem { k, a, b, c, .. } = *problem;
    let terms = &Terms::new(problem, inputs, 0);
    let factors = |count: usize, element: ElementType, value: &(dyn Fn(usize, usize) -> f64 + Sync)| -> Vec<_> {
        let read = |value: f64| element.round(if element == F32 { nearest_tf32(value) } else { value });
        (0..count * k).into_par_iter().map(|at| rule.factor(Operand(element), read(value(at / k, at % k)))).collect()
    };
    let (along, across) = c.orient(0, 1);
    let elements = [a.element, b.element];
    let of_lines = factors(c.lines, elements[along], &|line, step| terms.of_line(line, step));
    let of_positions = factors(c.width, elements[across], &|position, step| terms.of_position(position, step));
    let chain = if problem.is_fp8() && problem.arithmetic != Arithmetic::Fast { FP8_CHAIN } else { k };
    let element = |index: usize| {
        let line = of_lines[index / c.width * k..][..k].chunks(chain);
        let position = of_positions[index % c.width * k..][..k].chunks(chain);
        let chains = line.zip(position).map(|(first, second)| f32::from_bits(rule.dot(F32, first, second, 0) as u32));
        Expected::exactly(chains.sum::<f32>().into())
    };
    (0..c.lines * c.width).into_par_iter().map(element).collect()
}

/// The library rounds its operands, where a tensor core would cut them.
fn nearest_tf32(value: f64) -> f64 {
    let spacing = power_of_two(exponent(value) - TF32_FRACTION_BITS);
    (value / spacing).round_ties_even() * spacing
}
