//! Many run folders as machines. A fleet's results need not fit in memory, so machines load a few at a time.

mod merge;
mod part;
pub mod peers;
pub mod resources;
mod shards;
pub mod survey;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

pub use merge::ALTERNATIVES;
use part::Part;
use rayon::prelude::*;

use crate::results::{Device, Run};

/// The most tests that a fleet's report lists one by one. Its counts cover them all.
const LISTED_TESTS: usize = 100_000;
const LISTED_PER_MACHINE: usize = 20;
const LOADED_AT_ONCE: usize = 16;

pub struct Fleet {
    pub members: Vec<Member>,
}

/// One machine, or the pool of like machines that shared a run's shards.
pub struct Member {
    pub name: String,
    /// An earlier member has the same host name, so this one's name ends in a number.
    pub is_namesake: bool,
    parts: Vec<Part>,
}

impl Fleet {
    /// Each path is a run, or a folder with runs below it.
    pub fn find(paths: &[PathBuf]) -> anyhow::Result<Self> {
        let mut by_name: BTreeMap<String, Vec<Vec<Part>>> = BTreeMap::new();
        for set in shards::whole_sets(Part::find(paths)?)? {
            let host = &set[0].machine.hostname;
            let name = if set.iter().all(|part| part.machine.hostname == *host) { host } else { "pool" };
            let namesakes = by_name.entry(name.into()).or_default();
            match namesakes.iter_mut().find(|parts| !parts.iter().any(|part| part.clashes_with(&set[0]))) {
                Some(parts) => parts.extend(set),
                None => namesakes.push(set),
            }
        }
        let members = by_name.into_iter().flat_map(|(name, namesakes)| {
            namesakes.into_iter().enumerate().map(move |(index, parts)| Member {
                name: if index == 0 { name.clone() } else { format!("{name}#{}", index + 1) },
                is_namesake: index > 0,
                parts,
            })
        });
        Ok(Self { members: members.collect() })
    }

    /// The folders of all the runs, for a reader that need not merge them.
    pub fn runs(&self) -> impl Iterator<Item = &Path> {
        self.members.iter().flat_map(|member| &member.parts).map(|part| part.path.as_path())
    }

    pub fn hostnames(&self) -> BTreeSet<&str> {
        self.members.iter().flat_map(|member| &member.parts).map(|part| part.machine.hostname.as_str()).collect()
    }

    pub fn unfinished_shard(&self) -> Option<String> {
        self.members.iter().flat_map(|member| &member.parts).find_map(|part| {
            let shard = part.selection.shard.filter(|_| !part.finished)?;
            Some(format!("shard {}/{} in {} is unfinished", shard.index, shard.count, part.path.display()))
        })
    }

    /// How many of each machine's tests a report lists.
    pub fn listed_per_machine(&self) -> usize {
        match self.members.len() {
            1 => usize::MAX,
            machines => (LISTED_TESTS / machines).max(LISTED_PER_MACHINE),
        }
    }

    /// Hands over each machine's results in turn. Among several machines, device ids start with the machine's name.
    pub fn each_run(&self, mut take: impl FnMut(&Member, Run) -> anyhow::Result<()>) -> anyhow::Result<()> {
        let load = |member: &Member| {
            let mut run = member.load()?;
            if self.members.len() > 1 {
                qualify(&mut run, &member.name);
            }
            Ok(run)
        };
        in_batches(&self.members, load, &mut take)
    }
}

impl Member {
    pub fn load(&self) -> anyhow::Result<Run> {
        merge::load(&self.parts)
    }

    pub fn devices(&self) -> impl Iterator<Item = &Device> {
        self.parts.iter().flat_map(|part| &part.devices)
    }
}

/// Calls `make` on the items in parallel, and passes each result to `take` in the items' order.
/// Only one batch of results is in memory at a time.
pub fn in_batches<I: Sync, P: Send>(
    items: &[I],
    make: impl Fn(&I) -> anyhow::Result<P> + Sync,
    mut take: impl FnMut(&I, P) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    for batch in items.chunks(LOADED_AT_ONCE) {
        let products: Vec<_> = batch.par_iter().map(&make).collect();
        batch.iter().zip(products).try_for_each(|(item, product)| take(item, product?))?;
    }
    Ok(())
}

fn qualify(run: &mut Run, machine: &str) {
    for device in &mut run.devices {
        device.id = format!("{machine}/{}", device.id);
    }
    for test in &mut run.tests {
        let device = format!("{machine}/{}", test.device);
        test.name = test.name_on(&device);
        test.device = device;
        test.peer = test.peer.take().map(|peer| format!("{machine}/{peer}"));
    }
    for problem in &mut run.problems {
        *problem = format!("{machine}: {problem}");
    }
}

/// The machine's name, if [`Fleet::each_run`] has put one in front of the device's id.
pub fn machine_of(device: &Device) -> Option<&str> {
    Some(device.id.rsplit_once('/')?.0)
}
