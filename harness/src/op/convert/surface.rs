//! Planes in a pitched device allocation, where every byte around them is a guard.

use std::cell::RefCell;

use super::plane::Plane;
use crate::attempt::{Attempt, Fault, Guarded, Guards, Location};
use crate::device::convert::Rows;
use crate::device::{Memory, Pinned, Placement, Rectangle};

/// Before and after the rows. A multiple of any pitch's alignment, so that rows keep theirs.
const GUARD_BYTES: usize = 512;

pub struct Surface<'a> {
    memory: &'a dyn Memory,
    pub guarded: Guarded<'a>,
    pitch: usize,
    planes: Vec<Plane>,
}

impl<'a> Surface<'a> {
    /// The most that `planes` take, however the device pads their rows.
    pub fn size_with_guards(planes: &[Plane]) -> usize {
        (widest(planes) + 1 + 2 * GUARD_BYTES) * (first_row(planes, planes.len()) + 3)
    }

    /// The planes follow one another, with one pitch.
    pub fn new(memory: &'a dyn Memory, attempt: &Attempt, planes: &[Plane]) -> Result<Self, Fault> {
        // Rows are always padded, and chroma rows more, so that a kernel which takes one pitch for
        // another, or for the width, goes wrong.
        let padding = if matches!(planes[0].name, "source" | "y") { 1 } else { 1 + GUARD_BYTES };
        let row_bytes = widest(planes) + padding;
        let lead = GUARD_BYTES.next_multiple_of(attempt.device.limits.view_alignment.max(1));
        let rows = first_row(planes, planes.len()) + (lead + GUARD_BYTES).div_ceil(row_bytes) + 1;
        let (whole, pitch) = memory.allocate_pitched(row_bytes, rows)?;
        let widths = planes.iter().flat_map(|plane| std::iter::repeat_n(plane.row_bytes, plane.rows));
        let parts = (lead..).step_by(pitch).zip(widths).map(|(start, width)| start..start + width).collect();
        let name = if let [only] = planes { only.name } else { "destination" };
        let guarded = Guarded::over(memory, whole, lead, Guards::between(name, pitch * rows, parts, "row"))?;
        Ok(Self { memory, guarded, pitch, planes: planes.into() })
    }

    /// Plane `index`, which travels by rectangle copies through `staging`.
    pub fn plane<'s>(&'s self, index: usize, staging: &'s Staging) -> PlaneOnDevice<'s> {
        let plane = self.planes[index];
        let top = first_row(&self.planes, index);
        let upload = Rectangle {
            extent: [plane.row_bytes, plane.rows, 1],
            from: Placement { origin: [0; 3], row_pitch: plane.row_bytes, slice_pitch: plane.size() },
            to: Placement { origin: [0, top, 0], row_pitch: self.pitch, slice_pitch: self.pitch * (top + plane.rows) },
        };
        let rows = Rows { buffer: self.guarded.buffer(), offset: top * self.pitch, pitch: self.pitch };
        PlaneOnDevice {
            memory: self.memory,
            rows,
            upload,
            staging,
            guards: Guards::around(plane.name, 0, plane.size()),
        }
    }
}

fn widest(planes: &[Plane]) -> usize {
    planes.iter().map(|plane| plane.row_bytes).max().unwrap_or(0)
}

fn first_row(planes: &[Plane], index: usize) -> usize {
    planes[..index].iter().map(|plane| plane.rows).sum()
}

/// The host memory that pictures travel through: page-locked, or a plain `Vec`.
pub type Staging = RefCell<Box<dyn Pinned>>;

/// Its guards are those of the download. [`Surface::guarded`] has the ones on the device.
pub struct PlaneOnDevice<'s> {
    memory: &'s dyn Memory,
    pub rows: Rows<'s>,
    upload: Rectangle,
    staging: &'s Staging,
    guards: Guards,
}

impl Location for PlaneOnDevice<'_> {
    fn guards(&self) -> &Guards {
        &self.guards
    }

    fn write(&mut self, payload: &[u8]) -> Result<(), Fault> {
        let mut staging = self.staging.borrow_mut();
        let staged = &mut staging.bytes_mut()[..payload.len()];
        staged.copy_from_slice(payload);
        Ok(self.memory.write_rectangle(staged, self.rows.buffer, &self.upload)?)
    }

    fn read(&self, image: &mut [u8]) -> Result<(), Fault> {
        let Rectangle { extent, from, to } = self.upload;
        let mut staging = self.staging.borrow_mut();
        let staged = &mut staging.bytes_mut()[..image.len()];
        staged.copy_from_slice(image);
        self.guards.paint(staged);
        self.memory.read_rectangle(self.rows.buffer, staged, &Rectangle { extent, from: to, to: from })?;
        image.copy_from_slice(staged);
        Ok(())
    }
}
