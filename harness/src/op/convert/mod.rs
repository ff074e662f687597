//! `convert`: BGRA to NV12 or planar YUV 4:4:4, as a remote desktop does before it encodes.

mod kernel;
mod keys;
mod pattern;
mod plane;
mod reference;
mod surface;

pub use keys::Keys;

use self::kernel::Kernel;
use self::pattern::Pattern;
use self::plane::Plane;
use self::surface::{Staging, Surface};
use super::Operation;
use crate::attempt::{Attempt, Fault, Guarded, Location, Output, Tolerance, Work, picture};
use crate::device::convert::Conversion;
use crate::device::{Api, Device, Needs, Service};
use crate::tensor::{Digests, ElementType, Tensor, sha256};

struct Convert {
    conversion: Conversion,
    pattern: Pattern,
    seed: u64,
    page_locked: bool,
    tolerance: Tolerance,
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
        let staged_bytes = Guarded::size_with_guards(input.size());
        let staging =
            Staging::new(if self.page_locked { memory.pin(staged_bytes)? } else { Box::new(vec![0; staged_bytes]) });
        let source = Surface::new(memory, attempt, &[input])?;
        let mut picture = source.plane(0, &staging);
        picture.write(&pixels)?;
        let together = if self.kernel.takes_planes_apart() { 1 } else { planes.len() };
        let targets = planes.chunks(together).map(|planes| Surface::new(memory, attempt, planes));
        let targets = targets.collect::<Result<Vec<_>, _>>()?;
        let mut outputs = Vec::new();
        for (index, (plane, bytes)) in planes.iter().zip(reference::convert(conversion, &pixels)).enumerate() {
            let expected = Tensor { element: ElementType::U8, shape: vec![plane.rows, plane.row_bytes], bytes };
            let location = targets[index / together].plane(index % together, &staging);
            outputs.push((Output::new(location, expected.element, &expected.shape), expected));
        }
        let rows: Vec<_> = outputs.iter().map(|(output, _)| output.location.rows).collect();

        for round in attempt.rounds() {
            outputs.iter_mut().try_for_each(|(output, _)| output.prepare(round))?;
            let time = if on_host {
                device.convert()?.convert(conversion, picture.rows, &rows)?
            } else {
                self.kernel.launch(device, attempt.api, conversion, picture.rows, &rows)?
            };
            attempt.record_time(round, time);
            targets.iter().try_for_each(|target| target.guarded.check_guards())?;
            source.guarded.check_unchanged(&pixels)?;
            Fault::gather(outputs.iter_mut().zip(&planes).map(|((output, expected), plane)| {
                output.check(attempt, round, |attempt, actual| {
                    self.compare(attempt, plane, &pixels, expected, actual)?;
                    match (self.tolerance.is_exact(), round.is_last) {
                        // Every round gave the reference's bytes, so one digest stands for all.
                        (true, false) => {}
                        _ if self.golden => attempt.check_golden(plane.name, sha256(actual))?,
                        _ => attempt.record_digest(plane.name, sha256(actual)),
                    }
                    Ok(())
                })
            }))?;
        }
        Ok(())
    }
}

impl Convert {
    fn compare(
        &self,
        attempt: &mut Attempt,
        plane: &Plane,
        pixels: &[u8],
        expected: &Tensor,
        actual: &[u8],
    ) -> Result<(), Fault> {
        let remark = |index| Some(plane.source_of(&self.conversion, pixels, index));
        let outcome = self.tolerance.check(attempt, plane.name, expected, actual, &remark);
        outcome.inspect_err(|_| picture::save_tensors(attempt, plane.name, expected, actual, &self.tolerance))
    }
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
