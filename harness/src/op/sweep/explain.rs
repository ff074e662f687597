//! A sweep's failures, in words.

use std::collections::BTreeMap;
use std::ops::Range;

use super::block::Block;
use super::check::SHOWN;
use super::code::ARGUMENTS;
use super::lanes;
use super::reference::Subject;
use super::rig::Rig;
use super::verify::Task;
use crate::attempt::{Fault, POISONS};
use crate::math::{Accuracy, Bound};

/// The arguments at `index`, in decimal and hexadecimal.
pub fn input(task: &Task, index: u64) -> String {
    let arguments = task.reference.arguments.iter().zip(task.inputs.at(index)).zip(ARGUMENTS);
    let shown: Vec<_> = arguments.map(|((&element, bits), name)| format!("{name} = {}", element.show(bits))).collect();
    shown.join(", ")
}

pub fn wrong(task: &Task, blocks: &BTreeMap<u64, Block>) -> String {
    let wrong: u64 = blocks.values().map(|block| block.tally.wrong).sum();
    let seen: u64 = blocks.values().map(|block| block.tally.total()).sum();
    let bound = match task.reference.bound {
        Bound::Rounded => "the bits must match".into(),
        Bound::Ulp(limit) => format!("the bound is {limit} ulp"),
        Bound::UlpFromRounded(limit) => format!("the bound is {limit} ulp from the rounded result"),
        Bound::Absolute(limit) => format!("the bound is {limit:e}"),
    };
    let verb = if wrong == 1 { "is" } else { "are" };
    let mut lines = vec![format!("{}: {wrong} of {seen} results {verb} wrong; {bound}", task.name)];

    // Examples from far apart tell more than neighbours do.
    let failed: Vec<_> = blocks.values().filter(|block| !block.wrong.is_empty()).collect();
    let spread = failed.iter().step_by(failed.len().div_ceil(SHOWN).max(1));
    let examples = spread.flat_map(|block| block.wrong.iter().take((SHOWN / failed.len()).max(1)));
    lines.extend(examples.map(|&(index, result)| format!("  {}", example(task, index, result))));
    if seen < task.inputs.count() {
        lines.push(format!("The sweep stopped there, with {} inputs to go", task.inputs.count() - seen));
    }
    lines.join("\n")
}

fn example(task: &Task, index: u64, result: u64) -> String {
    let reference = &task.reference;
    let arguments = task.inputs.at(index);
    let element = reference.result;
    let expected = reference.expected(arguments).map_or("anything".into(), |bits| element.show(bits));
    let remark = match reference.subject {
        _ if result == task.reference.result.filled(POISONS[0]) => ", the poison: it was never written".into(),
        Subject::Function(function, format) => {
            let values = reference.values(arguments);
            let error = Accuracy::new(format, reference.bound).judge(function, values, format.decode(result)).error;
            match reference.bound {
                _ if function.is_prescribed(values) => ", and this result is prescribed".into(),
                _ if !error.is_finite() || error == 0.0 => String::new(),
                Bound::Absolute(_) => format!(", {error:.3e} off"),
                _ if error < 1e9 => format!(", {error:.3} ulp off"),
                _ => format!(", {error:.3e} ulp off"),
            }
        }
        _ => String::new(),
    };
    format!("{}: expected {expected}, got {}{remark}", input(task, index), element.show(result))
}

/// Two launches gave this block different digests. It is run with each poison once more, to see where.
pub fn unsteady(task: &Task, rig: &Rig, block: &Range<u64>) -> Result<String, Fault> {
    let element = task.reference.result;
    let launch = |poison| {
        rig.compute(std::slice::from_ref(block), poison)?;
        rig.fetch(0, block, |results| {
            lanes::make_canonical(results, element, poison);
            results.to_vec()
        })
    };
    let launches = [launch(POISONS[0])?, launch(POISONS[1])?];
    let pairs =
        (0..).zip(block.clone()).map(|(at, index)| (index, launches.each_ref().map(|bytes| element.load(bytes, at))));
    let differing: Vec<_> = pairs.filter(|(_, [first, second])| first != second).collect();
    let mut lines = vec![format!(
        "{}: two launches gave different results for the inputs from {} on; in two more, {} differed",
        task.name,
        input(task, block.start),
        differing.len()
    )];
    lines.extend(differing.iter().take(SHOWN).map(|&(index, results)| match results.map(|bits| element.show(bits)) {
        _ if results == POISONS.map(|poison| element.filled(poison)) => {
            format!("  {}: never written", input(task, index))
        }
        [first, second] => format!("  {}: got {first}, then {second}", input(task, index)),
    }));
    Ok(lines.join("\n"))
}
