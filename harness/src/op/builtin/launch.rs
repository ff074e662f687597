//! Runs a test's calls on the device.
//!
//! All overloads share one buffer of arguments and one of results, each through a view of its own.
//! On a GPU that several workers use, every transfer waits its turn, and that is most of a test's time.

use std::ops::Range;
use std::time::Duration;

use super::calls::Calls;
use super::programs::Built;
use super::source::{GROUP, entry};
use crate::attempt::guarded::{Before, Guarded, Unwritten};
use crate::attempt::{Attempt, Fault};
use crate::device::Device;
use crate::device::compute::{Argument, Launch};

/// The least distance between two overloads' parts of a buffer, and their alignment.
const GAP: usize = 256;

/// What the rounds returned for one overload, without repeats: one entry, on a steady device.
pub type Outputs = Vec<Vec<u8>>;

fn parts(sizes: impl Iterator<Item = usize>, alignment: usize) -> Vec<Range<usize>> {
    let mut next = 0;
    let place = |size: usize| {
        let part = next..next + size;
        next = (part.end + GAP).next_multiple_of(GAP.max(alignment));
        part
    };
    sizes.map(place).collect()
}

pub fn run(device: &dyn Device, attempt: &mut Attempt, built: &Built, all: &[Calls]) -> Result<Vec<Outputs>, Fault> {
    let memory = device.memory()?;
    let alignment = attempt.device.limits.view_alignment;
    let inputs = parts(all.iter().map(|calls| calls.arguments.len()), alignment);
    let outputs = parts(all.iter().map(Calls::result_bytes), alignment);
    let mut packed = Vec::new();
    for (calls, part) in all.iter().zip(&inputs) {
        packed.resize(part.start, 0);
        packed.extend_from_slice(&calls.arguments);
    }
    let size = outputs.last().map_or(0, |part| part.end);
    let arguments = Guarded::new(memory, attempt, "arguments", packed.len())?;
    let results = Guarded::new(memory, attempt, "results", size)?;
    arguments.write(&packed)?;
    attempt.work.bytes = Some(inputs.iter().chain(&outputs).map(Range::len).sum::<usize>() as f64);

    let launch = |index: usize| -> Result<Duration, Fault> {
        // A view reaches past its part, so that a driver which checks bounds lets an overrun show.
        let view = |of: &Guarded, part: &Range<usize>| memory.view(of.buffer(), part.start, part.len() + GAP);
        let output = view(&results, &outputs[index])?;
        let input = view(&arguments, &inputs[index])?;
        let entry = entry(built.places[index].kernel);
        let branch = (built.places[index].branch as i32).to_le_bytes();
        let launch = Launch {
            entry: &entry,
            global: &[all[index].items],
            local: Some(&[1 << built.program.group_limit(&entry)?.clamp(1, GROUP).ilog2()]),
            offset: None,
            arguments: &[Argument::Buffer(&*output), Argument::Buffer(&*input), Argument::Value(&branch)],
        };
        Ok(device.compute()?.launch(&*built.program, &launch)?)
    };
    let within =
        |index: usize| move |fault: Fault| fault.reworded(|text| format!("{}\n  {text}", all[index].form.title()));
    let slots = all.iter().flat_map(|calls| &calls.form.results);
    let element_size = slots.map(|slot| slot.element.size()).min().unwrap_or(1);
    let mut seen: Vec<(Unwritten, Outputs)> = all.iter().map(|_| Default::default()).collect();
    for round in attempt.rounds() {
        results.poison(round.poison)?;
        let time = (0..all.len()).map(|index| launch(index).map_err(within(index))).sum::<Result<_, _>>()?;
        attempt.record_time(round, time);
        let bytes = results.read_output(attempt, element_size, Before::Poison(round.poison))?;
        arguments.check_input(&packed)?;
        for (index, (unwritten, seen)) in seen.iter_mut().enumerate() {
            let output = &bytes[outputs[index].clone()];
            let gap = &bytes[outputs[index].end..outputs.get(index + 1).map_or(size, |next| next.start)];
            let runs = unwritten.observe(round.poison, element_size, output);
            if let Err(fault) = check_extent(output, &runs, element_size, gap, round.poison) {
                attempt.save("results.bin", output);
                return Err(within(index)(fault));
            }
            if !seen.iter().any(|earlier| earlier == output) {
                seen.push(output.into());
            }
        }
    }
    Ok(seen.into_iter().map(|(_, outputs)| outputs).collect())
}

/// Checks that an overload wrote all of its part, and none of the gap after it.
fn check_extent(
    output: &[u8],
    unwritten: &[Range<usize>],
    element_size: usize,
    gap: &[u8],
    poison: u8,
) -> Result<(), Fault> {
    if let Some(at) = gap.iter().position(|byte| *byte != poison) {
        return Err(Fault::Damage(format!("results: the guard changed, first at byte {at} past the end")));
    }
    let Some(first) = unwritten.first() else { return Ok(()) };
    Err(Fault::Wrong(format!(
        "results: {} of {} bytes were never written, first at byte {}",
        unwritten.iter().map(|run| run.len() * element_size).sum::<usize>(),
        output.len(),
        first.start * element_size
    )))
}
