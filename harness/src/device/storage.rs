//! Moving bytes between files and device buffers. Every call has finished when it returns.

use std::any::Any;
use std::fs::File;
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use serde::Deserialize;

use super::memory::Buffer;
use super::{Error, Result};

/// The unit of direct I/O.
pub const PAGE: usize = 4096;

/// An open file that the back end has accepted, closed on drop.
pub trait Handle: Any + Send + Sync {}

/// A buffer stays registered until this is dropped.
pub type Registration = Box<dyn Any + Send + Sync>;

#[derive(Clone, Copy, Debug, Default)]
pub struct Access {
    pub o_direct: bool,
    pub read_only: bool,
}

impl Access {
    pub fn open(self, path: &Path) -> Result<File> {
        let flags = if self.o_direct { libc::O_DIRECT } else { 0 };
        File::options().read(true).write(!self.read_only).custom_flags(flags).open(path).map_err(|error| {
            if self.o_direct && error.kind() == io::ErrorKind::InvalidInput {
                Error::Unsupported(
                    "the scratch folder's file system has no O_DIRECT; choose another with --scratch".into(),
                )
            } else {
                Error::Setup(format!("cannot open {}: {error}", path.display()))
            }
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From the file to the buffer.
    Read,
    Write,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Submission {
    /// One blocking call after another.
    #[default]
    Sync,
    /// All at once, to finish in any order.
    Batch,
    /// In order on a stream, with one wait at the end.
    Stream,
}

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub direction: Direction,
    pub file: &'a dyn Handle,
    pub buffer: &'a dyn Buffer,
    pub registered: bool,
    pub file_offset: usize,
    pub buffer_offset: usize,
    pub size: usize,
}

/// The bytes that a request is said to have moved, or why it failed.
pub type Moved = io::Result<usize>;

/// What a second registration came to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Again {
    AlreadyRegistered,
    /// Any other answer, success included, in words.
    Other(String),
}

/// How many transfers have gone each way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Routes {
    pub direct: u64,
    /// Through host memory, by the vendor's library.
    pub compatibility: u64,
    /// Through host memory, by proofmark's own reads and writes.
    pub bounce_buffer: u64,
}

pub trait Storage: Sync {
    /// A file system that the back end refuses is [`Error::Setup`], with the cause and the remedy.
    fn open(&self, path: &Path, access: Access) -> Result<Box<dyn Handle>>;

    fn register(&self, buffer: &dyn Buffer) -> Result<Registration>;

    /// One answer for each request. Several threads may call at once.
    fn submit(&self, submission: Submission, requests: &[Request]) -> Result<Vec<Moved>>;

    /// Totals so far. They stand still where the route cannot be told.
    fn routes(&self) -> Routes;

    fn register_file_again(&self, _file: &dyn Handle) -> Result<Again> {
        Err(Error::Unsupported("the device registers no files".into()))
    }

    fn register_buffer_again(&self, _buffer: &dyn Buffer) -> Result<Again> {
        Err(Error::Unsupported("the device registers no buffers".into()))
    }
}
