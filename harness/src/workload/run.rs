//! Puts a workload's data on the device, launches, and checks all that comes back.

use std::time::Duration;

use indexmap::IndexMap;

use super::data::{Data, Expectation, Verifier};
use super::{Parameter, Step, Stored, Workload};
use crate::attempt::guarded::{Before, Guarded, changes};
use crate::attempt::sabotage::Returned;
use crate::attempt::{Attempt, Fault, Round};
use crate::device::Device;
use crate::device::compute::{Argument, Launch, Program};
use crate::device::image::{Image, ImageFormat, Images};
use crate::tensor::Tensor;

/// A buffer or an image on the device.
struct Resident<'a> {
    name: &'a str,
    home: Home<'a>,
    size: usize,
    input: Option<&'a Tensor>,
    /// With the size of an element.
    output: Option<(Verifier<'a>, usize)>,
}

enum Home<'a> {
    Buffer(Guarded<'a>),
    /// An image is made anew whenever it is filled.
    Image(&'a dyn Images, &'a ImageFormat, Option<Box<dyn Image>>),
}

impl Workload {
    pub fn run(&self, device: &dyn Device, program: &dyn Program, attempt: &mut Attempt) -> Result<(), Fault> {
        for step in self.steps.iter().filter(|step| step.group_size() > 1) {
            let size = step.group_size();
            let limit = program.group_limit(&step.entry)?;
            if (1..size).contains(&limit) {
                return Err(Fault::Skip(format!("needs groups of {size}, and the driver allows this kernel {limit}")));
            }
        }
        let reseed = if self.outputs().all(|(_, output)| output.follows_inputs()) { attempt.seed } else { 0 };
        // Buffers come first, so that a test too large for the device is skipped before its data is made.
        let homes: Vec<_> = self
            .stored()
            .map(|(name, stored)| self.allocate(device, attempt, name, stored))
            .collect::<Result<_, _>>()?;
        let tensors: IndexMap<_, _> =
            self.inputs().map(|(name, data)| Ok((name, data.make(reseed)?))).collect::<Result<_, Fault>>()?;
        let inputs: Vec<_> = tensors.iter().map(|(name, tensor)| (*name, tensor)).collect();
        let mut residents = IndexMap::new();
        for ((name, stored), home) in self.stored().zip(homes) {
            let input = tensors.get(name.as_str());
            let verifier = |output| {
                Verifier::new(name, output, reseed, input.is_none()).map(|verifier| (verifier, output.element.size()))
            };
            let output = stored.output.as_ref().map(verifier).transpose()?;
            residents.insert(name.as_str(), Resident { name, home, size: stored.byte_size(), input, output });
        }

        for round in attempt.rounds() {
            residents.values_mut().try_for_each(|resident| resident.fill(round))?;
            let mut time = Duration::ZERO;
            for step in &self.steps {
                let arguments: Vec<_> =
                    step.args.iter().map(|name| self.argument(name, &residents, &tensors)).collect();
                for _ in 0..step.times {
                    time += device.compute()?.launch(program, &step.launch(&arguments))?;
                }
            }
            attempt.record_time(round, time);
            let faults = residents.values_mut().filter_map(|resident| resident.check(attempt, round, &inputs).err());
            faults.reduce(together).map_or(Ok(()), Err)?;
        }
        Ok(())
    }

    fn inputs(&self) -> impl Iterator<Item = (&str, &Data)> {
        self.parameters.iter().filter_map(|(name, parameter)| match parameter {
            Parameter::Memory(stored) => Some((name.as_str(), stored.input.as_ref()?)),
            Parameter::Value(data) => Some((name.as_str(), data)),
            _ => None,
        })
    }

    fn allocate<'a>(
        &self,
        device: &'a dyn Device,
        attempt: &mut Attempt,
        name: &str,
        stored: &'a Stored,
    ) -> Result<Home<'a>, Fault> {
        Ok(match &stored.image {
            Some(format) => {
                attempt.note("images have no guards");
                Home::Image(device.images()?, format, None)
            }
            None if self.no_leading_guard => {
                Home::Buffer(Guarded::trailing_only(device.memory()?, attempt, name, stored.byte_size())?)
            }
            None => Home::Buffer(Guarded::new(device.memory()?, attempt, name, stored.byte_size())?),
        })
    }

    fn argument<'a>(
        &self,
        name: &str,
        residents: &'a IndexMap<&str, Resident>,
        tensors: &'a IndexMap<&str, Tensor>,
    ) -> Argument<'a> {
        match self.parameters[name] {
            Parameter::Memory(_) => match &residents[name].home {
                Home::Buffer(guarded) => Argument::Buffer(guarded.buffer()),
                Home::Image(_, _, image) => image.as_deref().map_or(Argument::Null, Argument::Image),
            },
            Parameter::Value(_) => Argument::Value(&tensors[name].bytes),
            Parameter::Local(bytes) => Argument::Local(bytes),
            Parameter::Sampler(sampler) => Argument::Sampler(sampler),
            Parameter::Null => Argument::Null,
        }
    }
}

impl Stored {
    pub(super) fn byte_size(&self) -> usize {
        self.input.as_ref().map(Data::byte_size).or(self.output.as_ref().map(Expectation::byte_size)).unwrap_or(0)
    }
}

impl Step {
    fn launch<'a>(&'a self, arguments: &'a [Argument<'a>]) -> Launch<'a> {
        Launch {
            entry: &self.entry,
            global: &self.global,
            local: self.local.as_deref(),
            offset: self.offset.as_deref(),
            arguments,
        }
    }
}

impl Resident<'_> {
    fn fill(&mut self, round: Round) -> Result<(), Fault> {
        match (&mut self.home, self.input) {
            // The last round showed that it is unchanged.
            _ if round.number > 0 && self.output.is_none() => {}
            (Home::Buffer(guarded), Some(input)) => guarded.write(&input.bytes)?,
            (Home::Buffer(guarded), None) => guarded.poison(round.poison)?,
            (Home::Image(images, format, image), Some(input)) => *image = Some(images.create(format, &input.bytes)?),
            (Home::Image(images, format, image), None) => {
                *image = Some(images.create(format, &vec![round.poison; self.size])?)
            }
        }
        Ok(())
    }

    fn check(&mut self, attempt: &mut Attempt, round: Round, inputs: &[(&str, &Tensor)]) -> Result<(), Fault> {
        let name = self.name;
        let written = self.input.map(|input| input.bytes.as_slice());
        let Some((verifier, element_size)) = &mut self.output else {
            let written = written.unwrap_or_default();
            return match &self.home {
                Home::Buffer(guarded) => guarded.check_input(written),
                Home::Image(images, _, image) => changes(written, &pixels(*images, image.as_deref(), self.size)?)
                    .map_or(Ok(()), |(count, at)| {
                        Err(Fault::Wrong(format!(
                            "{name}: this input image was changed in {}, first at byte {at}",
                            crate::text::count(count, "byte")
                        )))
                    }),
            };
        };
        let bytes = match &self.home {
            Home::Buffer(guarded) => guarded.read_output(
                attempt,
                *element_size,
                written.map_or(Before::Poison(round.poison), Before::Bytes),
            )?,
            Home::Image(images, _, image) => {
                let mut bytes = pixels(*images, image.as_deref(), self.size)?;
                let before = &|at: usize| written.map_or(round.poison, |written| written[at]);
                attempt.returned(Returned {
                    name,
                    bytes: &mut bytes,
                    payload: 0..self.size,
                    element_size: *element_size,
                    before,
                });
                bytes
            }
        };
        verifier.check(attempt, round, bytes, inputs)
    }
}

fn pixels(images: &dyn Images, image: Option<&dyn Image>, size: usize) -> Result<Vec<u8>, Fault> {
    let mut bytes = vec![0; size];
    images.read(image.expect("each round fills its images first"), &mut bytes)?;
    Ok(bytes)
}

/// Both messages, as the graver of the two faults.
fn together(first: Fault, second: Fault) -> Fault {
    let text = format!("{first}\n{second}");
    let gravity =
        |fault: &Fault| (matches!(fault, Fault::Crash(_)), fault.spoils_worker(), fault.status().is_failure());
    if gravity(&second) > gravity(&first) { second } else { first }.reworded(|_| text)
}
