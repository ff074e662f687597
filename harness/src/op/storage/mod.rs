//! `storage`: transfers between files and device buffers, proven by SHA-256.

pub mod blocks;
mod content;
mod keys;
mod plan;
#[cfg(test)]
mod planted;
mod store;
mod transfer;
mod verify;

use std::path::Path;
use std::time::Duration;

use content::Content;
use keys::Demand;
pub use keys::Keys;
use plan::Plan;
use store::{GUARD_BYTES, Medium, Store};

use super::Operation;
use crate::attempt::{Attempt, Fault};
use crate::device::storage::{Access, Again, Direction, Routes, Storage, Submission};
use crate::device::{Api, Device, Needs, Service};
use crate::tensor::mix;

/// A test with more in its files has the device to itself, so that the space it found stays free.
const SHARED_BYTES: usize = 256 << 20;

impl Plan {
    /// Of all files at their largest.
    fn disk_bytes(&self) -> usize {
        let writes =
            || self.transfers.iter().filter(|transfer| transfer.direction == Direction::Write && !transfer.must_fail);
        let largest = |(index, file): (usize, &keys::FileKeys)| {
            let ends = writes().filter(|write| write.file.store == index).map(|write| write.file.offset + write.size);
            ends.fold(file.size, usize::max)
        };
        self.files.values().enumerate().map(largest).fold(0, usize::saturating_add)
    }

    fn check_space(&self, folder: &Path) -> Result<(), Fault> {
        let disk = rustix::fs::statvfs(folder).map_err(std::io::Error::from)?;
        let free = disk.f_bavail.saturating_mul(disk.f_frsize);
        let needed = self.disk_bytes() as u64;
        // Some network and FUSE file systems report no size at all.
        if disk.f_blocks > 0 && free < needed {
            let free = free >> 10;
            let needed = needed.div_ceil(1 << 10);
            return Err(Fault::Error(format!(
                "the scratch folder is too full: the test needs {needed} KiB, and {free} KiB are free; choose another with --scratch"
            )));
        }
        Ok(())
    }

    fn stores<'a>(&'a self, device: &'a dyn Device, folder: &Path, seed: u64) -> Result<Vec<Store<'a>>, Fault> {
        let memory = device.memory()?;
        let storage = device.storage()?;
        let mut stores = Vec::new();
        for (name, file) in &self.files {
            let access = Access { o_direct: file.o_direct, read_only: file.read_only };
            let number = stores.len();
            let content = Content::random(mix(seed, number as u64), file.size);
            // Numbered, so that a case's names never become paths.
            stores.push(Store::file(storage, name, &folder.join(number.to_string()), access, content)?);
        }
        for (name, buffer) in &self.buffers {
            let registry = (buffer.registered || buffer.register_twice).then_some(storage);
            stores.push(Store::buffer(memory, registry, name, buffer.size, mix(seed, stores.len() as u64))?);
        }
        Ok(stores)
    }

    /// For each store.
    fn registers_twice(&self) -> impl Iterator<Item = bool> {
        self.files
            .values()
            .map(|file| file.register_twice)
            .chain(self.buffers.values().map(|buffer| buffer.register_twice))
    }

    fn register_again(&self, storage: &dyn Storage, stores: &[Store]) -> Result<(), Fault> {
        for (store, _) in stores.iter().zip(self.registers_twice()).filter(|(_, twice)| *twice) {
            let again = match &store.medium {
                Medium::File { handle, .. } => storage.register_file_again(&**handle)?,
                Medium::Buffer { view, .. } => storage.register_buffer_again(&**view)?,
            };
            if let Again::Other(answer) = again {
                let text = format!("registering `{}` a second time gave {answer}", store.name);
                return Err(Fault::because(crate::attempt::Kind::Refused, text));
            }
        }
        Ok(())
    }

    /// Each round has new files and buffers. `routes` gains those that each submission took.
    fn rounds(&self, device: &dyn Device, attempt: &mut Attempt, routes: &mut Vec<&'static str>) -> Result<(), Fault> {
        let storage = device.storage()?;
        for round in attempt.rounds() {
            let folder = attempt.scratch()?;
            self.check_space(folder.path())?;
            let mut stores = self.stores(device, folder.path(), attempt.seed)?;
            self.register_again(storage, &stores)?;
            let mut bytes = 0;
            let mut time = Duration::ZERO;
            for group in self.transfers.chunk_by(|_, next| next.together) {
                let before = storage.routes();
                let outcome = transfer::carry_out(storage, &mut stores, group, round.poison, attempt);
                let taken = taken(before, storage.routes());
                // A transfer that moves nothing may take no route at all.
                let idle = taken.is_empty() && matches!(outcome, Ok((0, _)));
                routes.extend(if taken.is_empty() && !idle { vec!["unknown"] } else { taken });
                let (moved, took) = outcome?;
                bytes += moved;
                time += took;
            }
            attempt.work.bytes = Some(bytes as f64);
            attempt.record_time(round, time);
        }
        Ok(())
    }
}

fn taken(before: Routes, after: Routes) -> Vec<&'static str> {
    let routes = [
        ("direct", after.direct > before.direct),
        ("compatibility", after.compatibility > before.compatibility),
        ("bounce-buffer", after.bounce_buffer > before.bounce_buffer),
    ];
    routes.into_iter().filter(|(_, taken)| *taken).map(|(name, _)| name).collect()
}

impl Operation for Plan {
    fn needs(&self, api: &Api) -> Option<Needs> {
        let about_cufile = self.path.is_some() || self.registers_twice().any(|twice| twice);
        let mut needs = Needs { exclusive: self.disk_bytes() > SHARED_BYTES, ..Needs::default() };
        if api.offers(Service::Cufile) {
            needs.add_capability("cufile");
            for (submission, capability) in
                [(Submission::Batch, "cufile_batches"), (Submission::Stream, "cufile_streams")]
            {
                needs
                    .capabilities
                    .extend(self.transfers.iter().any(|it| it.api == submission).then(|| capability.into()));
            }
        } else if about_cufile || !api.offers(Service::BounceBuffer) {
            return None;
        }
        self.buffers.values().for_each(|buffer| needs.add_buffer(buffer.size + 2 * GUARD_BYTES));
        Some(needs)
    }

    fn run(&self, device: &dyn Device, attempt: &mut Attempt) -> Result<(), Fault> {
        let mut routes = Vec::new();
        let outcome = self.rounds(device, attempt, &mut routes);
        routes.sort_unstable();
        routes.dedup();
        let path = match routes[..] {
            [only] => only,
            _ if routes.is_empty() || routes.contains(&"unknown") => "unknown",
            _ => "mixed",
        };
        attempt.evidence.path = (outcome.is_ok() || !routes.is_empty()).then(|| path.into());
        outcome?;
        let demanded = self.path.map(|demand| if demand == Demand::Direct { "direct" } else { "compatibility" });
        match demanded.filter(|demanded| *demanded != path) {
            None => Ok(()),
            Some(demanded) if path == "unknown" => Err(Fault::Error(format!(
                "the data is right, but the case demands the {demanded} path, and this cuFile does not tell which it took"
            ))),
            Some(demanded) => Err(Fault::misbehaviour(format!(
                "the data is right, but the case demands the {demanded} path, and the path taken was: {path}; see `gdscheck -p`"
            ))),
        }
    }
}
