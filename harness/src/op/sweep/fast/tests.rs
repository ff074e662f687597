//! The fast references against the correctly rounded one.

use super::exact::Run;
use super::*;
use crate::language::opencl::rounding_suffix;
use crate::op::sweep::check::{Checker, Findings, expected};
use crate::op::sweep::inputs::{Inputs, mix};
use crate::op::sweep::lanes::{Lane, by_width};
use crate::op::sweep::reference::{INTEGER_FUNCTIONS, Verdict};
use crate::tensor::{ElementType, Rounding};

const F32: ElementType = ElementType::F32;

/// Where a function crosses zero, turns, has a pole, overflows or vanishes; the floats closest to
/// a multiple of pi/2; and inputs whose results lie closest to the middle of two floats.
#[rustfmt::skip]
const HARDEST: [f32; 34] = [
    0.0, f32::MIN_POSITIVE, f32::MAX, f32::INFINITY, f32::NAN, 0.5, 1.0, 2.0, 3.0, 1.461_632_1,
    2.457_024_8, 2.747_682_6, 9.194_549, 10.054_195, 35.040_1, 38.531_84, 44.853_47, 87.336_55,
    88.722_84, 89.415_985, 103.972_08, 128.0, 150.0, 4.085e36, 2.938_736e-39, 8_388_608.0,
    std::f32::consts::FRAC_PI_2, std::f32::consts::PI, 252.898_21, 7.729_179e28, 9_830.398,
    14.567_09, 9.472_636, 58_037_908.0,
];

/// The runs at and just before each of `points`, of both signs, and `random` others.
fn runs(points: &[f32], random: u64) -> Vec<u32> {
    let near = points.iter().flat_map(|x| [x.to_bits(), x.to_bits().saturating_sub(1)]);
    let signed = near.flat_map(|bits| [bits, bits | 1 << 31]);
    let all = signed.chain((0..random).map(|n| mix(n) as u32));
    let mut runs: Vec<_> = all.map(|bits| bits & !(RUN as u32 - 1)).collect();
    runs.sort_unstable();
    runs.dedup();
    runs
}

fn check(reference: &Reference, inputs: &Inputs, first: u64, results: &[u32]) -> Findings {
    let mut checker = Checker::new(reference, inputs);
    checker.add(first, results);
    checker.finish()
}

fn estimated(bound: Bound) -> impl Iterator<Item = (&'static Function, Reference, Estimator)> {
    Function::all().iter().filter_map(move |function| {
        let reference = Reference::new(Subject::Function(function, FloatFormat::F32), bound);
        Estimator::new(&reference).map(|estimator| (function, reference, estimator))
    })
}

#[test]
fn the_true_result_lies_within_the_margin() {
    assert_eq!(estimated(Bound::Rounded).count(), 36);
    for (function, reference, mut estimator) in estimated(Bound::Ulp(4.0)) {
        for first in runs(&HARDEST, 60) {
            let outlook = estimator.estimate(first);
            let second = reference.expected([u64::from(first) + 1, 0, 0]);
            for j in 1..RUN {
                let x = f32::from_bits(first + j as u32);
                if outlook == Outlook::Flat {
                    assert_eq!(reference.expected([x.to_bits().into(), 0, 0]), second, "{}({x:e})", function.name);
                    continue;
                }
                let exact = function.exact([x.into(), 0.0, 0.0], FloatFormat::F32);
                let Estimates { values, margins } = &*estimator.estimates;
                let decisive = values[j].abs() > margins[j];
                assert!(!decisive || (exact - values[j]).abs() <= margins[j], "{}({x:e})", function.name);
            }
        }
    }
}

#[test]
fn results_on_both_sides_of_the_bound_get_the_verdict_of_the_correctly_rounded_reference() {
    let inputs = Inputs::new(&[F32], None, Vec::new());
    let bounds = [Bound::Ulp(2.0), Bound::UlpFromRounded(1.0), Bound::Rounded, Bound::Absolute(1e-7)];
    for (turn, bound) in bounds.into_iter().enumerate() {
        for (function, reference, _) in estimated(bound) {
            for first in runs(&HARDEST, 20).into_iter().skip(turn).step_by(bounds.len()).map(u64::from) {
                let nudged = |index| {
                    let right = reference.expected([index, 0, 0]).unwrap() as u32;
                    let bits = right.wrapping_add_signed((mix(index) % 7) as i32 - 3);
                    F32.canonical(bits.into()) as u32
                };
                let results: Vec<u32> = (first..first + RUN as u64).map(nudged).collect();
                let verdicts =
                    (first..).zip(&results).map(|(index, &bits)| reference.judge([index, 0, 0], bits.into()));
                let wrong = verdicts.filter(|verdict| *verdict == Verdict::Wrong).count();
                let tally = check(&reference, &inputs, first, &results).tally;
                let place = format!("{} {bound:?} {first:#x}", function.name);
                assert_eq!((tally.wrong, tally.total()), (wrong as u64, RUN as u64), "{place}");
            }
        }
    }
}

#[test]
fn the_results_nearest_to_a_tie_are_left_to_the_correctly_rounded_reference() {
    let inputs = Inputs::new(&[F32], None, Vec::new());
    for (name, x) in [("sin", 9_830.398_f32), ("exp", -14.567_09), ("log", 9.472_636), ("log", 58_037_908.0)] {
        let function = Function::named(name).unwrap();
        let exact = function.exact([x.into(), 0.0, 0.0], FloatFormat::F32);
        let sides = [Rounding::Down, Rounding::Up].map(|mode| FloatFormat::F32.round(exact, mode));
        assert!((crate::math::ulp_error(exact, sides[0], FloatFormat::F32) - 0.5).abs() < 1e-8, "{name}({x})");

        let reference = Reference::new(Subject::Function(function, FloatFormat::F32), Bound::Rounded);
        let first = u64::from(x.to_bits()) & !(RUN as u64 - 1);
        let at = x.to_bits() as usize % RUN;
        let mut results: Vec<u32> = expected(&reference, &inputs, first..first + RUN as u64).unwrap();
        let wrong = sides.map(|side| {
            results[at] = (side as f32).to_bits();
            check(&reference, &inputs, first, &results).tally.wrong
        });
        assert_eq!(wrong, sides.map(|side| u64::from(side != FloatFormat::F32.nearest(exact))));
    }
}

#[test]
fn the_estimates_decide_nearly_everything_and_find_the_worst_error() {
    let inputs = Inputs::new(&[F32], None, Vec::new());
    for (function, reference, _) in estimated(Bound::Ulp(3.0)) {
        let first = u64::from(if function.name == "acosh" { 1.3_f32 } else { 0.3 }.to_bits()) & !0xffff;
        let right = |index| reference.expected([index, 0, 0]).unwrap() as u32;
        let mut results: Vec<u32> = (first..first + 8 * RUN as u64).map(right).collect();
        results[5000] += 2;
        let findings = check(&reference, &inputs, first, &results);
        assert!(findings.judged < 16, "{}: {}", function.name, findings.judged);
        assert_eq!(findings.tally.worst.index, first + 5000);
        let verdict = reference.judge([first + 5000, 0, 0], results[5000].into());
        assert_eq!(Verdict::Right(findings.tally.worst.ulps), verdict);
        assert_eq!(findings.tally.bins[2..5].iter().sum::<u64>(), 1);
    }
}

fn agrees<L: Lane>(reference: &Reference, first: u32) {
    let mut results = [L::zeroed(); RUN];
    let run = exact::method(reference).unwrap()(reference, first, &mut results);
    for (bits, result) in (u64::from(first)..).zip(results).filter(|_| run != Run::Mixed) {
        let fast = (run == Run::Filled).then_some(result.into());
        assert_eq!(fast, reference.expected([bits, 0, 0]), "{:?} of {bits:#x}", reference.subject);
    }
}

#[test]
fn exact_runs_have_the_bits_of_the_reference() {
    let functions = Function::all().iter().map(|function| function.name);
    let mut names: Vec<_> = functions.chain(INTEGER_FUNCTIONS.iter().map(|f| f.name)).map(String::from).collect();
    for to in ["char", "uint", "long", "half", "float", "double"] {
        for mode in Rounding::ALL.map(Some).map(rounding_suffix) {
            names.extend(["", "_sat"].map(|sat| format!("convert_{to}{sat}{mode}")));
        }
    }
    let limits = [0.0, f32::INFINITY, 1e-9, 6e-8, 0.5, 1.0, 127.5, 65520.0, 8_388_608.0, 4_294_967_296.0, 9.223_372e18];
    let mut tried = 0;
    for from in [F32, ElementType::I32] {
        let subjects = names.iter().filter_map(|name| Subject::named(name, from));
        let references = subjects.map(|subject| Reference::new(subject, Bound::Rounded));
        for reference in references.filter(|reference| exact::method::<u32>(reference).is_some()) {
            tried += 1;
            for first in runs(&limits, 10) {
                by_width!(reference.result.size(), agrees(&reference, first));
            }
        }
    }
    assert_eq!(tried, 75);
}

#[test]
fn arithmetic_on_halves_has_the_bits_of_the_reference() {
    let half = ElementType::F16;
    let inputs = Inputs::new(&[half; 2], None, Vec::new());
    for name in ["add", "subtract", "multiply", "divide"] {
        let reference = Reference::new(Subject::named(name, half).unwrap(), Bound::Rounded);
        assert!(exact::method::<u16>(&reference).is_some());
        for first in runs(&[0.0, f32::NAN, 1e-40, f32::from_bits(0x7c00_7c00)], 150).into_iter().map(u64::from) {
            let fast: Vec<u16> = expected(&reference, &inputs, first..first + RUN as u64).unwrap();
            for (index, fast) in (first..).zip(fast) {
                assert_eq!(Some(fast.into()), reference.expected(inputs.at(index)), "{name} {index:#x}");
            }
        }
    }
}
