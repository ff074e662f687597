//! Runs a test's calls on the device.
//!
//! All overloads share one buffer of arguments and one of results, each through a view of its own.
//! On a GPU that several workers use, every transfer waits its turn, and that is most of a test's time.

use std::ops::Range;
use std::time::Duration;

use super::calls::Calls;
use super::programs::Built;
use super::source::{GROUP, entry};
use crate::attempt::{Attempt, Fault, Guarded, Location, Output};
use crate::device::{Argument, Device, Launch};
use crate::tensor::ElementType;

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

    let mut arguments = Guarded::new(memory, attempt, "arguments", packed.len())?;
    let results = Guarded::in_parts(memory, attempt, "results", outputs.iter().cloned(), "overload")?;
    arguments.write(&packed)?;
    attempt.work.bytes = Some(inputs.iter().chain(&outputs).map(Range::len).sum::<usize>() as f64);

    let launch = |results: &Guarded, index: usize| -> Result<Duration, Fault> {
        // A view reaches past its part, so that a driver which checks bounds lets an overrun show.
        let view = |of: &Guarded, part: &Range<usize>| memory.view(of.buffer(), part.start, part.len() + GAP);
        let output = view(results, &outputs[index])?;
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
    let slots = all.iter().flat_map(|calls| &calls.form.results);
    let element_size = slots.map(|slot| slot.element.size()).min().unwrap_or(1);
    let narrowest =
        ElementType::ALL.into_iter().find(|element| element.size() == element_size).expect("a lane has a type");
    let count = results.guards().payload_size() / element_size;
    let mut results = Output::new(results, narrowest, &[count]);

    let mut seen = vec![Outputs::new(); all.len()];
    for round in attempt.rounds() {
        results.prepare(round)?;
        let launch = |index| launch(&results.location, index).map_err(|fault| fault.within(all[index].form.title()));
        attempt.record_time(round, (0..all.len()).map(launch).sum::<Result<_, _>>()?);
        results.check(attempt, round, |_, mut bytes| {
            for (seen, part) in seen.iter_mut().zip(&outputs) {
                let output = bytes.split_off(..part.len()).expect("every part was read");
                if !seen.iter().any(|earlier| earlier == output) {
                    seen.push(output.into());
                }
            }
            Ok(())
        })?;
        arguments.check_unchanged(&packed)?;
    }
    Ok(seen)
}
