//! The `pattern` operation: most of a device's memory filled by a kernel, and every word checked.

mod corruption;
mod field;
mod march;
mod words;

use std::time::Duration;

use field::Field;
use march::March;
use serde::Deserialize;
use words::{Pattern, Words};

use super::{Operation, OperationKeys};
use crate::attempt::{Attempt, Fault};
use crate::device::{Api, Device, DeviceInfo, Nature, Needs};
use crate::keys::{Files, Mistakes, Seconds};
use crate::workload::Sources;

const SOURCE: &str = include_str!("../../../../kernels/soak/pattern.cl");

/// Sizes are whole tiles of the product's rows.
pub const GRAIN: u64 = 64 << 10;

#[derive(Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub struct Keys {
    /// What each word holds.
    pattern: Pattern,
    /// Bytes to fill, a multiple of 64 KiB. By default, most of the device's memory.
    size: Option<u64>,
    /// Where the words are checked; on the `host` by default.
    #[serde(default)]
    check: Checker,
    /// With `check = "device"`: how long to go on. Without it, the memory is filled once.
    seconds: Option<Seconds>,
    /// 0 by default.
    #[serde(default)]
    seed: u64,
    /// A drill: flips one bit in the device's memory once it is filled, so the test must fail.
    plant: Option<Plant>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
enum Checker {
    #[default]
    Host,
    Device,
}

#[derive(Clone, Copy, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
struct Plant {
    /// Of a 32-bit word, in bytes from the start of the filled memory.
    offset: u64,
    /// 0 to 31.
    bit: u8,
}

impl OperationKeys for Keys {
    fn check(self, _: &Files) -> Result<Box<dyn Operation>, Mistakes> {
        let mut mistakes = Mistakes::default();
        if self.size.is_some_and(|size| size == 0 || size % GRAIN != 0) {
            mistakes.add("size", "the size is a multiple of 64 KiB, and not 0");
        }
        if self.check == Checker::Host && self.seconds.is_some() {
            mistakes.add("seconds", "only a test with check = \"device\" goes on for a time");
        }
        if self.check == Checker::Device && self.pattern == Pattern::Product {
            mistakes.add("check", "only the host checks this pattern");
        }
        if let Some(Plant { offset, bit }) = self.plant {
            if offset % 4 != 0 || self.size.is_some_and(|size| offset >= size) {
                mistakes.add("plant.offset", "the offset is a multiple of 4, below the size");
            }
            if bit > 31 {
                mistakes.add("plant.bit", "a word has bits 0 to 31");
            }
        }
        mistakes.finish().map(|()| Box::new(self) as _)
    }
}

impl Operation for Keys {
    fn needs(&self, api: &Api) -> Option<Needs> {
        Some(Needs {
            device_bytes: self.size.unwrap_or(0),
            exclusive: self.size.is_none_or(|size| size > 256 << 20) || self.seconds.is_some(),
            groups: Vec::from_iter((self.check == Checker::Device).then(|| vec![march::GROUP])),
            ..Needs::compiler(api.language()?)
        })
    }

    fn host_time(&self, _: bool) -> Duration {
        self.seconds.map_or(Duration::ZERO, |seconds| seconds.0)
    }

    fn run(&self, device: &dyn Device, attempt: &mut Attempt) -> Result<(), Fault> {
        let program = device.compute()?.build(&Sources::portable(SOURCE).for_api(attempt.api, Vec::new()))?;
        let size = self.size.or(attempt.settings.memory).unwrap_or_else(|| most_of(attempt.device));
        let field = Field::allocate(device, program, attempt, (size / GRAIN).max(1) * GRAIN)?;
        attempt.work.bytes = Some(field.size() as f64);
        if self.check == Checker::Device {
            return March::new(self, &field, device, attempt)?.run(attempt);
        }
        for round in attempt.rounds() {
            // Every bit holds both values in turn. That also keeps a word from equalling the poison twice.
            let inversion = if round.number % 2 == 0 { 0 } else { u32::MAX };
            let words = Words { pattern: self.pattern, seed: self.seed.wrapping_add(attempt.seed), inversion };
            attempt.record_time(round, field.fill(&words)?);
            self.drill(&field)?;
            let found = field.verify(&words, attempt)?;
            count_verified(attempt, field.size(), field.size());
            if found.count > 0 {
                return Err(found.report(&field, &words, attempt));
            }
        }
        Ok(())
    }
}

impl Keys {
    fn drill(&self, field: &Field) -> Result<(), Fault> {
        self.plant.map_or(Ok(()), |Plant { offset, bit }| field.flip(offset, bit))
    }
}

fn count_verified(attempt: &mut Attempt, bytes: u64, bytes_on_host: u64) {
    let verified = attempt.evidence.sweep.get_or_insert_default();
    verified.bytes += bytes;
    verified.inputs += bytes / 4;
    verified.checked_on_host += bytes_on_host / 4;
}

fn most_of(device: &DeviceInfo) -> u64 {
    let most = device.limits.memory_bytes / 10 * 9;
    match device.nature {
        Nature::Hardware if !device.shares_host_memory => most,
        Nature::Hardware | Nature::Cpu => most.min(free_host_memory().map_or(256 << 20, |free| free / 2)),
        Nature::Simulator | Nature::StandIn => GRAIN,
    }
}

/// What the machine has to spare, within a container's limit.
fn free_host_memory() -> Option<u64> {
    let available = crate::system::memory_bytes("MemAvailable")?;
    let read = |path| std::fs::read_to_string(path).ok()?.trim().parse().ok();
    let limits = ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"];
    Some(limits.into_iter().filter_map(read).fold(available, u64::min))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_device_that_shares_the_hosts_memory_leaves_half_of_it() {
        let total = crate::system::memory_bytes("MemTotal").unwrap();
        let mut device = DeviceInfo { nature: Nature::Hardware, ..DeviceInfo::default() };
        device.limits.memory_bytes = total;
        assert_eq!(most_of(&device), total / 10 * 9);
        assert!(most_of(&DeviceInfo { shares_host_memory: true, ..device }) <= total / 2);
    }
}
