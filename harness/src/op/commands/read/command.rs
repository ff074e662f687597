//! Reads the steps that put a command on a queue.

use super::{Named, Reader};
use crate::device::check_pattern;
use crate::device::commands::{Access, Command, Flag, Region, Residence, Step, Work};
use crate::keys::Mistake;
use crate::op::commands::colour;
use crate::op::commands::keys::{CopyKeys, Enqueued, FillKeys, MapKeys, MigrateKeys, ReplayKeys, UseKeys};
use crate::op::commands::list::Entry;
use crate::op::commands::memory::{meet, pack};

const WIDEST_PATTERN: usize = 128;
const MAX_REPLAYS: u32 = 10_000;

/// What is particular to one command.
pub struct Body {
    pub work: Work,
    /// For its title.
    pub object: String,
    pub is_blocking: bool,
    /// Why a driver must refuse it. That is a mistake, unless the case expects an error.
    pub objection: Option<String>,
}

pub const MARKER: Body = Body::bare(Work::Marker);
pub const BARRIER: Body = Body::bare(Work::Barrier);
pub const CALLBACK: Body = Body::bare(Work::Callback);

impl Body {
    const fn bare(work: Work) -> Self {
        Self { work, object: String::new(), is_blocking: false, objection: None }
    }

    pub fn new(work: Work, object: &str) -> Self {
        Self { object: format!("{object} "), ..Self::bare(work) }
    }
}

impl<'a> Reader<'a> {
    pub(super) fn enqueue(
        &mut self,
        keys: Enqueued<'a>,
        named: Named,
        body: impl FnOnce(&Self) -> Result<Body, Mistake>,
    ) -> Result<Entry, Mistake> {
        let after: Result<_, _> =
            keys.after.iter().map(|name| self.find("after", name, &[Named::Event, Named::Gate])).collect();
        // The name comes before any mistake, so that the steps which use it add none of their own.
        self.name(keys.name, named)?;
        let Body { work, object, is_blocking, objection } = body(self)?;
        match (objection, keys.error, keys.name) {
            (Some(why), [], _) => return Err(self.wrong("", why).help("if it is meant to be refused, add `error`")),
            (_, [_, ..], Some(_)) => return Err(self.wrong("name", "a command that is refused has no event")),
            _ => {}
        }
        let queue = self.queue("on", keys.on)?;
        let command = Command { queue, after: after?, has_event: keys.name.is_some(), is_blocking, work };
        let entry = self.entry(&format!("{object}on {}", keys.on), Step::Enqueue(command));
        Ok(Entry { expected: self.outcome(keys.error)?, ..entry })
    }

    pub(super) fn copy(&self, keys: &CopyKeys) -> Result<Body, Mistake> {
        let from = self.memory("from", &keys.from)?;
        let to = self.memory("to", &keys.to)?;
        let (from, to) = self.ends(from, to, keys).map_err(|why| self.wrong("", why))?;
        let ends = [from, to].map(|end| &self.memory[end.memory].residence);
        let is_pointer = |end: &Residence| matches!(end, Residence::Host | Residence::Svm { .. });
        let has_svm = ends.iter().any(|end| matches!(end, Residence::Svm { .. }));
        if has_svm != ends.into_iter().all(is_pointer) {
            let why = if has_svm {
                "shared virtual memory is copied to its like, or the host"
            } else {
                "both ends are on the host"
            };
            return Err(self.wrong("", why));
        }
        if keys.blocking && !ends.into_iter().any(is_pointer) {
            return Err(self.wrong("blocking", "a copy within the device cannot block"));
        }
        let objection = (self.outside(&from)?.or(self.outside(&to)?))
            .or_else(|| self.overlap(&from, &to))
            .or_else(|| is_pointer(ends[1]).then(|| self.forbidden(from.memory, Access::Read)).flatten())
            .or_else(|| is_pointer(ends[0]).then(|| self.forbidden(to.memory, Access::Write)).flatten());
        let body = Body::new(Work::Copy { from, to }, &format!("{} to {}", keys.from, keys.to));
        Ok(Body { is_blocking: keys.blocking, objection, ..body })
    }

    /// One end leads: the first image, or else the source. The other has as many bytes.
    fn ends(&self, from: usize, to: usize, keys: &CopyKeys) -> Result<(Region, Region), String> {
        let memory = self.memory;
        let extent = keys.extent.as_deref();
        let source = |extent| memory.region(from, keys.from_origin.as_deref(), extent);
        let target = |extent| memory.region(to, keys.origin.as_deref(), extent);
        let like = |lead: &Region, other: Region| Region { extent: [memory.byte_size(lead), 1, 1], ..other };
        match [from, to].map(|end| memory[end].residence.image()) {
            [Some(first), Some(second)]
                if (first.channels, first.channel_type) != (second.channels, second.channel_type) =>
            {
                Err("the two images have different formats".into())
            }
            [Some(_), Some(_)] => Ok((source(extent)?, Region { extent: source(extent)?.extent, ..target(None)? })),
            [None, Some(_)] => Ok((like(&target(extent)?, source(None)?), target(extent)?)),
            [_, None] => Ok((source(extent)?, like(&source(extent)?, target(None)?))),
        }
    }

    /// No driver knows the bounds of a pointer's memory, so there it cannot be asked to refuse.
    fn outside(&self, region: &Region) -> Result<Option<String>, Mistake> {
        if self.memory.whole(region.memory).holds(region) && !region.extent.contains(&0) {
            return Ok(None);
        }
        let memory = &self.memory[region.memory];
        let why = format!("the region is empty, or does not lie in `{}`", memory.name);
        if memory.residence.is_object() { Ok(Some(why)) } else { Err(self.wrong("", why)) }
    }

    fn overlap(&self, from: &Region, to: &Region) -> Option<String> {
        let targets = self.memory.overlap(from.memory, to.memory).then(|| self.memory.rows(to))?;
        let is_written = |row| targets.iter().any(|target| meet(row, target));
        self.memory.rows(from).iter().any(is_written).then(|| "the two ends overlap".into())
    }

    fn forbidden(&self, memory: usize, access: Access) -> Option<String> {
        let reads = matches!(access, Access::Read | Access::ReadWrite);
        let forbids = |flag: &Flag| {
            (reads && flag.forbids_host_reads()) || (access != Access::Read && flag.forbids_host_writes())
        };
        let name = &self.memory[memory].name;
        self.memory.flags(memory).iter().any(forbids).then(|| format!("the flags of `{name}` keep the host from this"))
    }

    /// Memory that the device can be told to work on.
    pub(super) fn off_host(&self, key: &str, name: &str) -> Result<usize, Mistake> {
        self.memory_in(key, name, "on the device", |residence| !matches!(residence, Residence::Host))
    }

    pub(super) fn memory_in(
        &self,
        key: &str,
        name: &str,
        place: &str,
        fits: fn(&Residence) -> bool,
    ) -> Result<usize, Mistake> {
        let memory = self.memory(key, name)?;
        fits(&self.memory[memory].residence)
            .then_some(memory)
            .ok_or_else(|| self.wrong(key, format!("`{name}` is not {place}")))
    }

    fn region(
        &self,
        memory: usize,
        origin: &Option<Vec<usize>>,
        extent: &Option<Vec<usize>>,
    ) -> Result<Region, Mistake> {
        self.memory.region(memory, origin.as_deref(), extent.as_deref()).map_err(|why| self.wrong("", why))
    }

    pub(super) fn fill(&self, keys: &FillKeys) -> Result<Body, Mistake> {
        let to = self.region(self.off_host("to", &keys.to)?, &keys.origin, &keys.extent)?;
        let memory = &self.memory[to.memory];
        let image = memory.residence.image();
        let element = image.map_or(memory.data.element, colour::element);
        let pattern = pack(element, &keys.value).map_err(|why| self.wrong("value", why))?;
        let misfit = match image {
            Some(format) => colour::pixel(format, &pattern).map(|_| None).map_err(|why| self.wrong("value", why))?,
            None if pattern.len() > WIDEST_PATTERN => Some(format!("a pattern has at most {WIDEST_PATTERN} bytes")),
            None => check_pattern(to.origin[0], to.extent[0], &pattern).err().map(|why| why.to_string()),
        };
        Ok(Body { objection: self.outside(&to)?.or(misfit), ..Body::new(Work::Fill { to, pattern }, &keys.to) })
    }

    pub(super) fn map(&self, keys: &MapKeys) -> Result<Body, Mistake> {
        let region = self.region(self.off_host("of", &keys.of)?, &keys.origin, &keys.extent)?;
        let objection = self.outside(&region)?.or_else(|| self.forbidden(region.memory, keys.access));
        Ok(Body { is_blocking: keys.blocking, objection, ..Body::new(Work::Map(region, keys.access), &keys.of) })
    }

    pub(super) fn unmap(&self, keys: &UseKeys) -> Result<Body, Mistake> {
        Ok(Body::new(Work::Unmap(self.off_host("of", &keys.of)?), &keys.of))
    }

    pub(super) fn migrate(&self, keys: &MigrateKeys) -> Result<Body, Mistake> {
        Ok(Body::new(Work::Migrate { memory: self.off_host("of", &keys.of)?, to_host: keys.to_host }, &keys.of))
    }

    pub(super) fn allocate(&self, keys: &UseKeys) -> Result<Body, Mistake> {
        let memory = self.memory_in("of", &keys.of, "in the pool", |residence| matches!(residence, Residence::Pool))?;
        Ok(Body::new(Work::Allocate(memory), &keys.of))
    }

    pub(super) fn free(&self, keys: &UseKeys) -> Result<Body, Mistake> {
        let fits = |residence: &Residence| matches!(residence, Residence::Pool | Residence::Svm { .. });
        Ok(Body::new(
            Work::Free(self.memory_in("of", &keys.of, "in the pool or shared virtual memory", fits)?),
            &keys.of,
        ))
    }

    pub(super) fn replay(&self, keys: &ReplayKeys) -> Result<Body, Mistake> {
        let graph = self.recorded_graph("graph", &keys.graph)?;
        match keys.times.unwrap_or(1) {
            times @ 1..=MAX_REPLAYS => Ok(Body::new(Work::Replay { graph, times }, &keys.graph)),
            _ => Err(self.wrong("times", format!("a graph is replayed 1 to {MAX_REPLAYS} times"))),
        }
    }
}
