//! `convert`: BGRA to NV12 or planar YUV 4:4:4, as a remote desktop does before it encodes.

mod kernel;
mod keys;
mod pattern;
mod plane;
mod reference;
mod surface;
mod verdict;

pub use keys::Keys;

use self::kernel::Kernel;
use self::pattern::Pattern;
use self::plane::Plane;
use self::surface::{Staging, Surface};
use self::verdict::Verdict;
use super::Operation;
use crate::attempt::{Attempt, Fault, Work};
use crate::device::convert::Conversion;
use crate::device::{Api, Device, Needs, Service};
use crate::tensor::{Digests, sha256};

struct Convert {
    conversion: Conversion,
    pattern: Pattern,
    seed: u64,
    page_locked: bool,
    tolerance: u8,
    golden: bool,
    kernel: Kernel,
}

impl Operation for Convert {
    fn needs(&self, api: &Api) -> Option<Needs> {
        let mut needs = match self.kernel.sources.language(api) {
            Some(language) => Needs::compiler(language),
            None if self.kernel.bundled && api.offers(Service::Converter) => Needs::default(),
            None => return None,
        };
        needs.add_buffer(Surface::size_with_guards(&[Plane::input(&self.conversion)]));
        needs.add_buffer(Surface::size_with_guards(&Plane::outputs(&self.conversion)));
        Some(needs)
    }

    fn uses_golden(&self) -> bool {
        self.golden
    }

    fn reference_digests(&self) -> Option<Result<Digests, Fault>> {
        let planes = reference::convert(&self.conversion, &self.pattern.draw(&self.conversion, self.seed));
        let names = Plane::outputs(&self.conversion).into_iter().map(|plane| plane.name.to_string());
        Some(Ok(names.zip(planes.iter().map(|bytes| sha256(bytes))).collect()))
    }

    fn run(&self, device: &dyn Device, attempt: &mut Attempt) -> Result<(), Fault> {
        let memory = device.memory()?;
        let conversion = &self.conversion;
        let input = Plane::input(conversion);
        let planes = Plane::outputs(conversion);
        let on_host = self.kernel.sources.language(attempt.api).is_none();
        let path = if on_host { "tables" } else { self.kernel.label() };
        attempt.evidence.path = Some(path.into());
        attempt.work = self.work(path, &input, &planes);

        let seed = if self.golden { self.seed } else { self.seed.wrapping_add(attempt.seed) };
        let pixels = self.pattern.draw(conversion, seed);
        let mut staging = Staging::new(memory, input.size(), self.page_locked)?;
        let source = Surface::new(memory, attempt, &[input])?;
        source.upload(0, staging.holding(&pixels))?;
        let together = if self.kernel.takes_planes_apart() { 1 } else { planes.len() };
        let targets = planes.chunks(together).map(|planes| Surface::new(memory, attempt, planes));
        let targets = targets.collect::<Result<Vec<_>, _>>()?;
        let slots = || targets.iter().flat_map(|target| (0..together).map(move |index| (target, index)));
        let rows: Vec<_> = slots().map(|(target, index)| target.rows(index)).collect();

        let mut verdict = Verdict::new(conversion, &pixels, self.tolerance);
        for round in attempt.rounds() {
            for ((target, index), plane) in slots().zip(&planes) {
                target.upload(index, staging.filled(round.poison, plane.size()))?;
            }
            let time = match on_host {
                true => device.convert()?.convert(conversion, source.rows(0), &rows)?,
                false => self.kernel.launch(device, attempt.api, conversion, source.rows(0), &rows)?,
            };
            attempt.record_time(round, time);
            targets.iter().try_for_each(Surface::check_guards)?;
            let outputs = slots().map(|(target, index)| target.download(index, &mut staging, attempt, round.poison));
            verdict.observe(round.poison, outputs.collect::<Result<_, _>>()?);
            source.check_input(&pixels)?;
        }
        for (plane, bytes) in planes.iter().zip(verdict.conclude(attempt)?) {
            match self.golden {
                true => attempt.check_golden(plane.name, sha256(&bytes))?,
                false if seed == self.seed => attempt.record_digest(plane.name, sha256(&bytes)),
                false => {}
            }
        }
        Ok(())
    }
}

impl Convert {
    fn work(&self, path: &str, input: &Plane, planes: &[Plane]) -> Work {
        let Conversion { format, width, height, .. } = self.conversion;
        Work {
            flops: None,
            bytes: Some(planes.iter().chain([input]).map(Plane::size).sum::<usize>() as f64),
            label: Some(format!("{format:?} {width}x{height}").to_lowercase()),
            implementation: Some(path.into()),
        }
    }
}
