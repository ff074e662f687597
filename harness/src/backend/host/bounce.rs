//! Storage for any device with buffers: plain reads and writes through host memory.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::device::storage::{
    Access, Direction, Handle, Moved, PAGE, Registration, Request, Routes, Storage, Submission,
};
use crate::device::{Buffer, Memory, Result, own};

const BOUNCE_BYTES: usize = 4 << 20;

pub struct Bounce {
    memory: Arc<dyn Memory + Send>,
    requests: AtomicU64,
}

struct Descriptors {
    buffered: File,
    /// Takes whole pages only. The ragged ends of a transfer go through the other.
    o_direct: Option<File>,
}

impl Handle for Descriptors {}

impl Descriptors {
    /// The descriptor for the next bytes at `offset`, and how many of `wanted` it can take.
    fn next(&self, offset: usize, wanted: usize) -> (&File, usize) {
        match &self.o_direct {
            Some(file) if offset.is_multiple_of(PAGE) && wanted >= PAGE => (file, wanted - wanted % PAGE),
            Some(_) => (&self.buffered, wanted.min(PAGE - offset % PAGE)),
            None => (&self.buffered, wanted),
        }
    }
}

impl Bounce {
    pub fn new(memory: Arc<dyn Memory + Send>) -> Self {
        Self { memory, requests: AtomicU64::new(0) }
    }

    fn serve(&self, request: &Request) -> Result<Moved> {
        self.requests.fetch_add(1, Relaxed);
        let descriptors = own::<Descriptors>(request.file)?;
        let mut done = 0;
        let mut room = vec![0u8; request.size.min(BOUNCE_BYTES) + PAGE];
        let aligned = room.as_ptr().addr().next_multiple_of(PAGE) - room.as_ptr().addr();
        while done < request.size {
            let file_offset = request.file_offset + done;
            let buffer_offset = request.buffer_offset + done;
            let (file, length) = descriptors.next(file_offset, BOUNCE_BYTES.min(request.size - done));
            let bytes = &mut room[aligned..][..length];
            let moved = match request.direction {
                Direction::Read => file.read_at(bytes, file_offset as u64),
                Direction::Write => {
                    self.memory.read(request.buffer, buffer_offset, bytes)?;
                    file.write_at(bytes, file_offset as u64)
                }
            };
            let Ok(count) = moved else { return Ok(moved) };
            if count == 0 {
                break;
            }
            if request.direction == Direction::Read {
                self.memory.write(request.buffer, buffer_offset, &bytes[..count])?;
            }
            done += count;
        }
        Ok(Ok(done))
    }
}

impl Storage for Bounce {
    fn open(&self, path: &Path, access: Access) -> Result<Box<dyn Handle>> {
        let buffered = Access { o_direct: false, ..access }.open(path)?;
        Ok(Box::new(Descriptors { buffered, o_direct: access.o_direct.then(|| access.open(path)).transpose()? }))
    }

    fn register(&self, _: &dyn Buffer) -> Result<Registration> {
        Ok(Box::new(()))
    }

    /// One after another, which every kind of submission allows.
    fn submit(&self, _: Submission, requests: &[Request]) -> Result<Vec<Moved>> {
        requests.iter().map(|request| self.serve(request)).collect()
    }

    fn routes(&self) -> Routes {
        Routes { bounce_buffer: self.requests.load(Relaxed), ..Routes::default() }
    }
}
