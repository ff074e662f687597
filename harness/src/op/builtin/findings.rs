//! Judges every result, and puts the wrong ones into words.

use std::fmt::Write;

use indexmap::IndexMap;

use super::calls::Calls;
use super::launch::Outputs;
use crate::attempt::{Attempt, Fault};
use crate::language::{ARGUMENT_NAMES, RESULT_NAMES};
use crate::tensor::{Tensor, sha256};

/// Overloads whose wrong results are listed, and results listed for each kind of error.
const OVERLOADS_SHOWN: usize = 2;
const RESULTS_SHOWN: usize = 2;

/// One lane of one result of one work-item.
#[derive(Clone, Copy)]
struct Miss {
    result: usize,
    item: usize,
    lane: usize,
    actual: u64,
    /// As a multiple of the bound.
    error: f64,
}

#[derive(Default)]
pub struct Findings {
    overloads: usize,
    /// The digests of the results, end to end.
    digests: String,
    unsteady: bool,
    failures: Vec<String>,
}

impl Findings {
    pub fn judge(&mut self, attempt: &mut Attempt, calls: &Calls, outputs: &Outputs) {
        self.overloads += 1;
        self.unsteady |= outputs.len() > 1;
        for output in outputs {
            let (misses, worst) = self.compare(calls, output);
            attempt.record_error(worst);
            if misses.is_empty() {
                continue;
            }
            if self.failures.is_empty() {
                attempt.save("arguments.bin", &calls.arguments);
                attempt.save("results.bin", output);
            }
            let total = calls.items * calls.form.results.iter().map(|slot| slot.lanes).sum::<usize>();
            let mut text = format!("{}\n  {} of {total} results are wrong", calls.form.title(), misses.len());
            if self.failures.len() < OVERLOADS_SHOWN {
                text += &explain(calls, &misses);
            }
            return self.failures.push(text);
        }
    }

    /// The wrong results, and the largest error among the others.
    fn compare(&mut self, calls: &Calls, mut output: &[u8]) -> (Vec<Miss>, f64) {
        let mut misses = Vec::new();
        let mut worst = 0.0_f64;
        for (result, slot) in calls.form.results.iter().enumerate() {
            let bytes;
            (bytes, output) = output.split_at(calls.items * slot.bytes());
            let array = Tensor { element: slot.element, shape: vec![calls.items, slot.lanes], bytes: bytes.into() };
            self.digests += &array.digest();
            for at in 0..array.len() {
                let item = at / slot.lanes;
                let lane = at % slot.lanes;
                let actual = array.bits(at);
                match calls.expected(result, item, lane).judge(slot.element, actual) {
                    Ok(error) => worst = worst.max(error),
                    Err(error) => misses.push(Miss { result, item, lane, actual, error }),
                }
            }
        }
        (misses, worst)
    }

    pub fn conclude(self, attempt: &mut Attempt) -> Result<(), Fault> {
        if self.unsteady {
            attempt.note("the same arguments gave different results from round to round");
        } else if attempt.seed == 0 {
            attempt.record_digest("results", sha256(self.digests.as_bytes()));
        }
        match (self.failures.len(), self.overloads) {
            (0, _) => Ok(()),
            (_, 1) => Err(Fault::Wrong(self.failures.concat())),
            (wrong, all) => Err(Fault::Wrong(format!(
                "{wrong} of {all} overloads give wrong results\n{}",
                self.failures.join("\n")
            ))),
        }
    }
}

/// Sorts misses by kind, so that many wrong signs of zero do not hide one wrong number.
fn explain(calls: &Calls, misses: &[Miss]) -> String {
    let mut kinds = IndexMap::<_, Vec<_>>::new();
    for miss in misses {
        kinds.entry(kind(calls, miss)).or_default().push(miss);
    }
    let mut text = String::new();
    for (kind, misses) in kinds {
        let _ = write!(text, "\n  {kind}: {}", misses.len());
        let worst = misses.iter().filter(|miss| miss.error.is_finite()).max_by(|a, b| a.error.total_cmp(&b.error));
        let mut shown: Vec<_> = misses.iter().take(RESULTS_SHOWN).copied().collect();
        shown.extend(worst.filter(|worst| !shown.iter().any(|miss| miss.error == worst.error)));
        for miss in shown {
            text += &describe(calls, miss);
        }
    }
    text
}

fn kind(calls: &Calls, miss: &Miss) -> &'static str {
    let element = calls.form.results[miss.result].element;
    let sign = element.sign_bit();
    if element.is_float()
        && miss.actual & !sign == 0
        && calls.expected(miss.result, miss.item, miss.lane).judge(element, miss.actual ^ sign).is_ok()
    {
        return "zeros of the wrong sign";
    }
    let floats =
        calls.form.arguments.iter().enumerate().filter_map(|(index, slot)| Some((index, slot.element.format()?)));
    let values: Vec<_> = floats
        .flat_map(|(index, format)| {
            lanes(calls, index, miss).map(move |lane| (format, format.decode(calls.argument(index, miss.item, lane))))
        })
        .collect();
    match () {
        () if values.iter().any(|(_, x)| x.is_nan()) => "with a NaN argument",
        () if values.iter().any(|(_, x)| x.is_infinite()) => "with an infinite argument",
        () if values.iter().any(|(format, x)| format.is_denormal(*x)) => "with a denormal argument",
        () => "with ordinary arguments",
    }
}

/// The lanes of an argument that a result depends on.
fn lanes(calls: &Calls, argument: usize, miss: &Miss) -> std::ops::Range<usize> {
    match calls.form.arguments[argument].lanes {
        lanes if lanes == 1 || !calls.form.lanes_are_independent => 0..lanes,
        _ => miss.lane..miss.lane + 1,
    }
}

fn describe(calls: &Calls, miss: &Miss) -> String {
    let form = calls.form;
    let slot = calls.form.results[miss.result];
    let list = |index: usize, lanes: std::ops::Range<usize>| {
        let values: Vec<_> =
            lanes.map(|lane| form.arguments[index].element.show(calls.argument(index, miss.item, lane))).collect();
        if values.len() == 1 { values.concat() } else { format!("({})", values.join(", ")) }
    };
    let arguments: Vec<_> = (0..form.arguments.len())
        .map(|index| format!("{} = {}", ARGUMENT_NAMES[index], list(index, lanes(calls, index, miss))))
        .collect();
    let lane = if slot.lanes == 1 { String::new() } else { format!(".s{:x}", miss.lane) };
    let mut text = format!(
        "\n    {}[{}]{lane}: expected {}, got {}; {}",
        RESULT_NAMES[miss.result],
        miss.item,
        calls.expected(miss.result, miss.item, miss.lane).describe(slot.element),
        slot.element.show(miss.actual),
        arguments.join(", ")
    );
    // The neighbours may be the cause.
    if form.lanes_are_independent && (2..=4).contains(&form.arguments[0].lanes) {
        let _ = write!(text, "; all of a = {}", list(0, 0..form.arguments[0].lanes));
    }
    text
}
