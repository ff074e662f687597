//! Where a kernel that checks on the device writes down what it finds wrong.

use super::{Attempt, Fault, Guarded};
use crate::device::{Buffer, Memory};

/// A count of records, a word for the kernel's own use, and the first records. kernels/soak/log.h writes it.
pub struct Log<'a> {
    buffer: Guarded<'a>,
    pub capacity: usize,
    record_words: usize,
}

pub struct Logged {
    /// It may be more than there was room for.
    pub count: u32,
    /// The kernel's own word, which started as 0.
    pub tally: u32,
    pub records: Vec<Vec<u32>>,
}

const HEADER_WORDS: usize = 2;

impl<'a> Log<'a> {
    /// Defines `new_record`, in CUDA C++ and in OpenCL C.
    pub const SOURCE: &'static str = include_str!("../../../kernels/soak/log.h");

    pub fn new(memory: &'a dyn Memory, attempt: &Attempt, capacity: usize, record_words: usize) -> Result<Self, Fault> {
        let empty = vec![0; 4 * (HEADER_WORDS + capacity * record_words)];
        Ok(Self { buffer: Guarded::holding(memory, attempt, "log", &empty)?, capacity, record_words })
    }

    pub fn buffer(&self) -> &dyn Buffer {
        self.buffer.buffer()
    }

    /// Reads the log, and empties it.
    pub fn take(&self) -> Result<Logged, Fault> {
        let header = self.buffer.words(0..HEADER_WORDS)?;
        let length = self.capacity.min(header[0] as usize) * self.record_words;
        let words = self.buffer.words(HEADER_WORDS..HEADER_WORDS + length)?;
        self.buffer.check_guards_of_first(self.buffer.guards.payload_size())?;
        self.buffer.memory.write(self.buffer(), 0, &[0; 4 * HEADER_WORDS])?;
        Ok(Logged {
            count: header[0],
            tally: header[1],
            records: words.chunks(self.record_words).map(Vec::from).collect(),
        })
    }
}
