//! A list's memory: where each piece lies, and which of its bytes a region means.

use std::ops::Range;

use indexmap::IndexMap;

use super::keys::{MemoryKeys, Place};
use crate::device::commands::{Flag, Region, Residence};
use crate::device::{ImageFormat, Placement};
use crate::keys::{Files, Mistake, Mistakes};
use crate::tensor::{ElementType, Scalar};
use crate::text::suggest;
use crate::workload::{Data, InputKeys};

pub struct Memory {
    pub name: String,
    pub residence: Residence,
    /// Its type and shape, and what it starts with unless `is_poisoned`.
    pub data: Data,
    pub is_poisoned: bool,
}

/// All of a list's memory, in the order in which it is declared.
#[derive(Default)]
pub struct Memories(pub Vec<Memory>);

impl std::ops::Index<usize> for Memories {
    type Output = Memory;

    fn index(&self, number: usize) -> &Memory {
        &self.0[number]
    }
}

impl Memories {
    pub fn read(keys: &IndexMap<String, MemoryKeys>, files: &Files) -> Result<Self, Mistakes> {
        let mut mistakes = Mistakes::default();
        let mut all = Self::default();
        for (name, keys) in keys {
            let memory = mistakes.note(all.read_one(name, keys, files));
            all.0.extend(memory);
        }
        mistakes.finish().map(|()| all)
    }

    fn read_one(&self, name: &str, keys: &MemoryKeys, files: &Files) -> Result<Memory, Mistakes> {
        let at = format!("memory.{name}");
        let tensor = keys.tensor();
        let is_poisoned = tensor.sources().is_empty();
        let tensor = if is_poisoned { InputKeys { fill: Some(Scalar::Integer(0)), ..tensor } } else { tensor };
        let data = tensor.check(&at, files)?;
        let residence = self.residence(keys, &data, is_poisoned).map_err(|why| Mistake::new(at, why))?;
        Ok(Memory { name: name.into(), residence, data, is_poisoned })
    }

    fn residence(&self, keys: &MemoryKeys, data: &Data, is_poisoned: bool) -> Result<Residence, String> {
        let is_plain = keys.flags.is_empty() && keys.image.is_none();
        if let Some(whole) = &keys.within {
            if !is_plain || !is_poisoned || keys.place.is_some() {
                return Err("memory within another has only `type`, `shape` and `origin`".into());
            }
            return self.part(self.find(whole)?, keys.origin.unwrap_or(0), data);
        }
        check_flags(&keys.flags)?;
        Ok(match (keys.place.unwrap_or(Place::Device), keys.image) {
            _ if keys.origin.is_some() => return Err("`origin` goes with `within`".into()),
            (Place::Device, None) => Residence::Buffer(keys.flags.clone()),
            (Place::Device, Some(image)) => {
                let format = ImageFormat::of_tensor(image.channels, image.format, data.element, &data.shape)?;
                Residence::Image(format, keys.flags.clone())
            }
            _ if !is_plain => return Err("`flags` and `image` are for memory on the device".into()),
            (Place::Host, _) => Residence::Host,
            (Place::Svm, _) => Residence::Svm { is_fine: false },
            (Place::FineSvm, _) => Residence::Svm { is_fine: true },
            (Place::Pool, _) => Residence::Pool,
            (Place::Virtual, _) => Residence::Virtual,
        })
    }

    fn part(&self, whole: usize, origin: usize, data: &Data) -> Result<Residence, String> {
        let Memory { name, residence, data: all, .. } = &self[whole];
        if !matches!(residence, Residence::Buffer(_) | Residence::Virtual) {
            return Err(format!("`{name}` is no whole buffer, and no virtual memory"));
        }
        let start = origin.saturating_mul(all.element.size());
        let bytes = crate::device::within(all.byte_size(), start, data.byte_size()).map_err(|why| why.to_string())?;
        Ok(Residence::Within { whole, bytes })
    }

    pub fn find(&self, name: &str) -> Result<usize, String> {
        let names = || self.0.iter().map(|memory| memory.name.as_str());
        let unknown = || format!("`{name}` is not in [memory]; {}", suggest(name, names()));
        names().position(|known| known == name).ok_or_else(unknown)
    }

    /// The memory that holds this one's bytes, and where they lie in it.
    pub fn root(&self, number: usize) -> (usize, Range<usize>) {
        match &self[number].residence {
            Residence::Within { whole, bytes } => (*whole, bytes.clone()),
            _ => (number, 0..self[number].data.byte_size()),
        }
    }

    pub fn overlap(&self, first: usize, second: usize) -> bool {
        let (first, first_bytes) = self.root(first);
        let (second, second_bytes) = self.root(second);
        first == second && meet(&first_bytes, &second_bytes)
    }

    /// A sub-buffer inherits them.
    pub fn flags(&self, number: usize) -> &[Flag] {
        self[self.root(number).0].residence.flags()
    }

    pub fn whole(&self, number: usize) -> Region {
        self[number].residence.whole(number, self[number].data.byte_size())
    }

    /// The region that a case's keys describe. By default it reaches to the end. It need not lie in the memory.
    pub fn region(&self, memory: usize, origin: Option<&[usize]>, extent: Option<&[usize]>) -> Result<Region, String> {
        let Memory { name, residence, data, .. } = &self[memory];
        let (axes, unit) = residence.image().map_or((1, data.element.size()), |format| (format.extent.len(), 1));
        if [origin, extent].into_iter().flatten().any(|sizes| sizes.len() != axes) {
            return Err(format!("an origin or an extent in `{name}` has {}", crate::text::count(axes, "number")));
        }
        let mut region = self.whole(memory);
        for axis in 0..axes {
            let scaled = |sizes: &[usize]| sizes[axis].saturating_mul(unit);
            region.origin[axis] = origin.map_or(0, scaled);
            region.extent[axis] = extent.map_or(region.extent[axis].saturating_sub(region.origin[axis]), scaled);
        }
        Ok(region)
    }

    pub fn byte_size(&self, region: &Region) -> usize {
        let unit = self[region.memory].residence.unit();
        region.extent.iter().fold(unit, |size, side| size.saturating_mul(*side))
    }

    /// Where each row of a region lies in its root, for a region that lies in its memory.
    pub fn rows(&self, region: &Region) -> Vec<Range<usize>> {
        let Region { memory, origin: [x, y, z], extent: [width, height, depth] } = *region;
        let Some(format) = self[memory].residence.image() else {
            let start = self.root(memory).1.start + x;
            return std::iter::once(start..start + width).collect();
        };
        let pixel = format.pixel_bytes();
        let [columns, rows, _] = format.sides();
        let row_pitch = columns * pixel;
        let placement = Placement { origin: [x * pixel, y, z], row_pitch, slice_pitch: row_pitch * rows };
        placement.rows([width * pixel, height, depth]).collect()
    }
}

pub fn meet(first: &Range<usize>, second: &Range<usize>) -> bool {
    first.start < second.end && second.start < first.end
}

fn check_flags(flags: &[Flag]) -> Result<(), String> {
    use Flag::*;
    let rivals: [&[Flag]; 3] =
        [&[ReadWrite, WriteOnly, ReadOnly], &[UseHostPtr, AllocHostPtr], &[HostWriteOnly, HostReadOnly, HostNoAccess]];
    let clash = |rivals: &&[Flag]| rivals.iter().filter(|flag| flags.contains(flag)).count() > 1;
    if rivals.iter().any(clash) { Err("two of these flags exclude each other".into()) } else { Ok(()) }
}

/// The bytes of `values` as elements.
pub fn pack(element: ElementType, values: &[Scalar]) -> Result<Vec<u8>, String> {
    if values.is_empty() {
        return Err("`value` needs at least one element".into());
    }
    let bytes = |value: &Scalar| Ok(value.bits(element)?.to_le_bytes()[..element.size()].to_vec());
    Ok(values.iter().map(bytes).collect::<Result<Vec<_>, String>>()?.concat())
}
