//! Planes in a pitched device allocation, where every byte around them is a guard.

use super::plane::Plane;
use crate::attempt::guarded::{changes, guard_bytes};
use crate::attempt::sabotage::Returned;
use crate::attempt::{Attempt, Fault};
use crate::device::convert::Rows;
use crate::device::memory::{Buffer, Memory, Pinned, Placement, Rectangle};
use crate::text::count;

/// Before and after the rows. A multiple of any pitch's alignment, so that rows keep theirs.
const GUARD_BYTES: usize = 512;

pub struct Surface<'a> {
    memory: &'a dyn Memory,
    view: Box<dyn Buffer>,
    whole: Box<dyn Buffer>,
    /// Where `view` starts in `whole`.
    lead: usize,
    pitch: usize,
    planes: Vec<Plane>,
    /// What `whole` held at first.
    guards: Vec<u8>,
}

impl<'a> Surface<'a> {
    /// The most that `planes` take, however the device pads their rows.
    pub fn size_with_guards(planes: &[Plane]) -> usize {
        let row_bytes = planes.iter().map(|plane| plane.row_bytes).max().unwrap_or(0) + 1 + 2 * GUARD_BYTES;
        row_bytes * (planes.iter().map(|plane| plane.rows).sum::<usize>() + 3)
    }

    /// The planes follow one another, with one pitch.
    pub fn new(memory: &'a dyn Memory, attempt: &Attempt, planes: &[Plane]) -> Result<Self, Fault> {
        let limits = &attempt.device.limits;
        // Rows are always padded, and chroma rows more, so that a kernel which takes one pitch for
        // another, or for the width, goes wrong.
        let padding = if matches!(planes[0].name, "source" | "y") { 1 } else { 1 + GUARD_BYTES };
        let row_bytes = planes.iter().map(|plane| plane.row_bytes).max().unwrap_or(0) + padding;
        let lead = GUARD_BYTES.next_multiple_of(limits.view_alignment.max(1));
        let rows = planes.iter().map(|plane| plane.rows).sum::<usize>() + (lead + GUARD_BYTES).div_ceil(row_bytes) + 1;

        let (whole, pitch) = memory.allocate_pitched(row_bytes, rows)?;
        let guards = guard_bytes(planes[0].name, pitch * rows);
        memory.write(&*whole, 0, &guards)?;
        let view = memory.view(&*whole, lead, guards.len() - lead)?;
        Ok(Self { memory, view, whole, lead, pitch, planes: planes.into(), guards })
    }

    pub fn rows(&self, index: usize) -> Rows<'_> {
        Rows { buffer: &*self.view, offset: self.first_row(index) * self.pitch, pitch: self.pitch }
    }

    pub fn upload(&self, index: usize, dense: &[u8]) -> Result<(), Fault> {
        Ok(self.memory.write_rectangle(dense, &*self.view, &self.upwards(index))?)
    }

    /// A plane without its padding.
    pub fn download(
        &self,
        index: usize,
        staging: &mut Staging,
        attempt: &mut Attempt,
        poison: u8,
    ) -> Result<Vec<u8>, Fault> {
        let plane = self.planes[index];
        let Rectangle { extent, from, to } = self.upwards(index);
        let name = plane.name;
        let size = plane.size();
        let bytes = staging.filled(poison, size + GUARD_BYTES);
        self.memory.read_rectangle(&*self.view, bytes, &Rectangle { extent, from: to, to: from })?;
        attempt.returned(Returned { name, bytes, payload: 0..size, element_size: 1, before: &|_| poison });
        match bytes[size..].iter().position(|byte| *byte != poison) {
            Some(at) => Err(Fault::Damage(format!("{name}: the download wrote byte {at} past the end of host memory"))),
            None => Ok(bytes[..size].into()),
        }
    }

    pub fn check_guards(&self) -> Result<(), Fault> {
        self.check_around(self.read_whole()?)
    }

    /// Checks that the only plane is still `dense`, and its guards whole.
    pub fn check_input(&self, dense: &[u8]) -> Result<(), Fault> {
        let bytes = self.read_whole()?;
        let plane = self.planes[0];
        let rows = dense.chunks(plane.row_bytes).zip(bytes[self.lead..].chunks(self.pitch)).enumerate();
        let mut changed = rows.filter_map(|(row, (old, new))| Some((row, changes(old, &new[..old.len()])?)));
        match changed.next() {
            Some((row, (first, column))) => Err(Fault::Wrong(format!(
                "{}: this input was changed in {}, first at row {row}, byte {column}",
                plane.name,
                count(first + changed.map(|(_, (more, _))| more).sum::<usize>(), "byte")
            ))),
            None => self.check_around(bytes),
        }
    }

    fn first_row(&self, index: usize) -> usize {
        self.planes[..index].iter().map(|plane| plane.rows).sum()
    }

    fn upwards(&self, index: usize) -> Rectangle {
        let Plane { row_bytes, rows, .. } = self.planes[index];
        let top = self.first_row(index);
        Rectangle {
            extent: [row_bytes, rows, 1],
            from: Placement { origin: [0; 3], row_pitch: row_bytes, slice_pitch: row_bytes * rows },
            to: Placement { origin: [0, top, 0], row_pitch: self.pitch, slice_pitch: self.pitch * (top + rows) },
        }
    }

    fn read_whole(&self) -> Result<Vec<u8>, Fault> {
        let mut bytes = vec![0; self.guards.len()];
        self.memory.read(&*self.whole, 0, &mut bytes)?;
        Ok(bytes)
    }

    fn check_around(&self, mut bytes: Vec<u8>) -> Result<(), Fault> {
        let widths = self.planes.iter().flat_map(|plane| std::iter::repeat_n(plane.row_bytes, plane.rows));
        for (start, width) in (self.lead..).step_by(self.pitch).zip(widths) {
            bytes[start..][..width].copy_from_slice(&self.guards[start..][..width]);
        }
        let Some((changed, at)) = changes(&self.guards, &bytes) else { return Ok(()) };
        let inside = at.saturating_sub(self.lead);
        let index = (0..self.planes.len()).rfind(|index| self.first_row(*index) <= inside / self.pitch).unwrap_or(0);
        let plane = self.planes[index];
        let row = inside / self.pitch - self.first_row(index);
        let place = match at < self.lead {
            true => format!("byte {} before the start", self.lead - at),
            false => format!("row {row}, column {}", inside % self.pitch),
        };
        Err(Fault::Damage(format!(
            "{}: {} changed outside its {} of {}, first at {place}",
            plane.name,
            count(changed, "byte"),
            count(plane.rows, "row"),
            count(plane.row_bytes, "byte")
        )))
    }
}

/// The host memory that pictures travel through.
pub enum Staging {
    PageLocked(Box<dyn Pinned>),
    Pageable(Vec<u8>),
}

impl Staging {
    pub fn new(memory: &dyn Memory, largest_plane: usize, page_locked: bool) -> Result<Self, Fault> {
        let size = largest_plane + GUARD_BYTES;
        Ok(if page_locked { Self::PageLocked(memory.pin(size)?) } else { Self::Pageable(vec![0; size]) })
    }

    pub fn holding(&mut self, bytes: &[u8]) -> &[u8] {
        let staged = self.filled(0, bytes.len());
        staged.copy_from_slice(bytes);
        staged
    }

    pub fn filled(&mut self, byte: u8, size: usize) -> &mut [u8] {
        let staged = match self {
            Self::PageLocked(pinned) => &mut pinned.bytes_mut()[..size],
            Self::Pageable(bytes) => &mut bytes[..size],
        };
        staged.fill(byte);
        staged
    }
}
