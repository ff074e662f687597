//! Transfers. Each is a copy between buffers, even where the host could reach the device's memory by itself.

use ash::vk;

use super::buffer::{ALIGNMENT, Home, Span};
use super::context::Context;
use crate::device::{Buffer, Memory, Pinned, Rectangle, Result, check_pattern, own, within};

const STAGING_BYTES: usize = 16 << 20;
const ROWS_AT_ONCE: usize = 1 << 14;

/// A run of bytes to copy.
#[derive(Clone, Copy)]
struct Row {
    from: usize,
    to: usize,
    size: usize,
}

/// The rows of a copy between memories of these sizes, once they are seen to fit.
fn line(from: usize, from_size: usize, to: usize, to_size: usize, size: usize) -> Result<Vec<Row>> {
    within(from_size, from, size)?;
    within(to_size, to, size)?;
    Ok(Vec::from_iter((size > 0).then_some(Row { from, to, size })))
}

fn rows(rectangle: &Rectangle, from_size: usize, to_size: usize) -> Result<Vec<Row>> {
    let Rectangle { extent, from, to } = rectangle.within(from_size, to_size)?;
    Ok(from
        .rows(extent)
        .zip(to.rows(extent))
        .map(|(from, to)| Row { from: from.start, to: to.start, size: extent[0] })
        .collect())
}

/// Cuts `rows` into loads that fit the staging buffer. Each row comes with its place there.
fn loads(rows: &[Row]) -> Vec<Vec<(Row, usize)>> {
    let mut loads = Vec::new();
    let mut used = STAGING_BYTES;
    for row in rows {
        for done in (0..row.size).step_by(STAGING_BYTES) {
            let size = STAGING_BYTES.min(row.size - done);
            if used + size > STAGING_BYTES {
                loads.push(Vec::new());
                used = 0;
            }
            let last = loads.len() - 1;
            loads[last].push((Row { from: row.from + done, to: row.to + done, size }, used));
            used += size;
        }
    }
    loads
}

/// Vulkan fills only whole words, so the bytes on either side of those are written.
pub struct Filling {
    pub word: [u8; 4],
    words: Span,
    /// Each takes the first bytes of the word, and none is empty.
    pub edges: Vec<Span>,
}

impl Filling {
    pub fn new(to: &Span, offset: usize, size: usize, pattern: &[u8]) -> Result<Self> {
        check_pattern(offset, size, pattern)?;
        let end = within(to.size(), offset, size)?.end;
        let word: [u8; 4] = std::array::from_fn(|at| pattern[at % pattern.len()]);
        let first = offset.next_multiple_of(word.len()).min(end);
        let last = (end - end % word.len()).max(first);
        let edges = [offset..first, last..end].into_iter().filter(|edge| !edge.is_empty());
        let edges = edges.map(|edge| to.part(edge.start, edge.len())).collect::<Result<_>>()?;
        Ok(Self { word, words: to.part(first, last - first)?, edges })
    }

    /// # Safety
    /// `commands` must be being recorded, and this must outlive their execution.
    pub unsafe fn record_words(&self, device: &ash::Device, commands: vk::CommandBuffer) {
        let Self { word, words, .. } = self;
        if words.size() > 0 {
            let word = u32::from_ne_bytes(*word);
            // SAFETY: the words lie in the buffer, and are aligned since every view is.
            unsafe { device.cmd_fill_buffer(commands, words.handle(), words.offset(), words.size() as u64, word) };
        }
    }
}

impl Context {
    fn copy_rows(&self, from: &Span, to: &Span, rows: &[Row]) -> Result<()> {
        let region = |row: &Row| vk::BufferCopy {
            src_offset: from.offset() + row.from as u64,
            dst_offset: to.offset() + row.to as u64,
            size: row.size as u64,
        };
        rows.chunks(ROWS_AT_ONCE).try_for_each(|rows| {
            let regions: Vec<_> = rows.iter().map(region).collect();
            // SAFETY: every row was seen to fit both buffers, which outlive the call.
            unsafe {
                self.submit(|commands| {
                    self.owner.device.cmd_copy_buffer(commands, from.handle(), to.handle(), &regions)
                })
            }
        })
    }

    fn with_staging(&self, transfer: impl FnOnce(&Span) -> Result<()>) -> Result<()> {
        let mut staging = self.staging.lock().unwrap();
        match &*staging {
            Some(staging) => transfer(staging),
            None => transfer(staging.insert(Span::allocate(self.owner, STAGING_BYTES, Home::Host)?)),
        }
    }

    fn upload(&self, from: &[u8], to: &Span, rows: &[Row]) -> Result<()> {
        if let Some(pinned) = self.pinned.holding(from) {
            return self.copy_rows(&pinned, to, rows);
        }
        self.with_staging(|staging| {
            loads(rows).iter().try_for_each(|load| {
                load.iter().try_for_each(|(row, at)| staging.store(*at, &from[row.from..][..row.size]))?;
                self.copy_rows(staging, to, &Vec::from_iter(load.iter().map(|&(row, from)| Row { from, ..row })))
            })
        })
    }

    fn download(&self, from: &Span, to: &mut [u8], rows: &[Row]) -> Result<()> {
        if let Some(pinned) = self.pinned.holding(to) {
            return self.copy_rows(from, &pinned, rows);
        }
        self.with_staging(|staging| {
            loads(rows).iter().try_for_each(|load| {
                // A copy that did nothing must leave the caller's poison, and not what was staged last.
                load.iter().try_for_each(|(row, at)| staging.store(*at, &to[row.to..][..row.size]))?;
                self.copy_rows(from, staging, &Vec::from_iter(load.iter().map(|&(row, to)| Row { to, ..row })))?;
                load.iter().try_for_each(|(row, at)| staging.load(*at, &mut to[row.to..][..row.size]))
            })
        })
    }
}

impl Memory for Context {
    fn allocate(&self, size: usize) -> Result<Box<dyn Buffer>> {
        Ok(Box::new(Span::allocate(self.owner, size, Home::Device)?))
    }

    fn allocate_pitched(&self, row_bytes: usize, rows: usize) -> Result<(Box<dyn Buffer>, usize)> {
        let pitch = row_bytes.next_multiple_of(ALIGNMENT);
        Ok((self.allocate(pitch.saturating_mul(rows))?, pitch))
    }

    fn view(&self, whole: &dyn Buffer, offset: usize, size: usize) -> Result<Box<dyn Buffer>> {
        Ok(Box::new(own::<Span>(whole)?.part(offset, size)?))
    }

    fn pin(&self, size: usize) -> Result<Box<dyn Pinned>> {
        self.pinned.pin(self.owner, size)
    }

    fn write(&self, to: &dyn Buffer, offset: usize, bytes: &[u8]) -> Result<()> {
        self.upload(bytes, own(to)?, &line(0, bytes.len(), offset, to.size(), bytes.len())?)
    }

    fn read(&self, from: &dyn Buffer, offset: usize, bytes: &mut [u8]) -> Result<()> {
        self.download(own(from)?, bytes, &line(offset, from.size(), 0, bytes.len(), bytes.len())?)
    }

    fn copy(
        &self,
        from: &dyn Buffer,
        from_offset: usize,
        to: &dyn Buffer,
        to_offset: usize,
        size: usize,
    ) -> Result<()> {
        self.copy_rows(own(from)?, own(to)?, &line(from_offset, from.size(), to_offset, to.size(), size)?)
    }

    fn fill(&self, to: &dyn Buffer, offset: usize, size: usize, pattern: &[u8]) -> Result<()> {
        let filling = Filling::new(own(to)?, offset, size, pattern)?;
        filling.edges.iter().try_for_each(|edge| self.write(edge, 0, &filling.word[..edge.size()]))?;
        // SAFETY: the filling outlives the call.
        unsafe { self.submit(|commands| filling.record_words(self.owner.device, commands)) }
    }

    fn write_rectangle(&self, from: &[u8], to: &dyn Buffer, rectangle: &Rectangle) -> Result<()> {
        self.upload(from, own(to)?, &rows(rectangle, from.len(), to.size())?)
    }

    fn read_rectangle(&self, from: &dyn Buffer, to: &mut [u8], rectangle: &Rectangle) -> Result<()> {
        self.download(own(from)?, to, &rows(rectangle, from.size(), to.len())?)
    }

    fn copy_rectangle(&self, from: &dyn Buffer, to: &dyn Buffer, rectangle: &Rectangle) -> Result<()> {
        self.copy_rows(own(from)?, own(to)?, &rows(rectangle, from.size(), to.size())?)
    }

    fn allocate_mappable(&self, size: usize) -> Result<Box<dyn Buffer>> {
        Ok(Box::new(Span::allocate(self.owner, size, Home::Host)?))
    }

    fn write_mapped(&self, to: &dyn Buffer, offset: usize, bytes: &[u8]) -> Result<()> {
        own::<Span>(to)?.store(offset, bytes)
    }

    fn read_mapped(&self, from: &dyn Buffer, offset: usize, bytes: &mut [u8]) -> Result<()> {
        own::<Span>(from)?.load(offset, bytes)
    }
}
