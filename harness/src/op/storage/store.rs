//! A file or a device buffer, with what it must hold. The checks reach it without the path under test.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Mutex;

use super::blocks::walk;
use super::content::Content;
use crate::attempt::Fault;
use crate::device::storage::{Access, Handle, Registration, Storage};
use crate::device::{Buffer, Memory};

/// A page of GPU memory, so that the guard keeps a buffer as aligned as an allocation is.
pub const GUARD_BYTES: usize = 64 << 10;

pub enum Medium<'a> {
    File {
        handle: Box<dyn Handle>,
        file: File,
    },
    /// Dropped in this order.
    Buffer {
        registration: Option<Registration>,
        view: Box<dyn Buffer>,
        whole: Box<dyn Buffer>,
        memory: &'a dyn Memory,
        /// Blocks are hashed side by side, but a driver's thread safety is not what is tested.
        turn: Mutex<()>,
    },
}

pub struct Store<'a> {
    pub name: &'a str,
    pub medium: Medium<'a>,
    /// A buffer's includes its guards.
    pub content: Content,
}

/// The error, if the scratch folder is at fault and not the device.
pub fn scratch_trouble(error: &io::Error) -> Option<Fault> {
    let state = match error.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => "full",
        ErrorKind::ReadOnlyFilesystem => "read-only",
        _ => return None,
    };
    Some(Fault::Error(format!("the scratch folder is {state}: {error}; choose another with --scratch")))
}

fn file_fault(name: &str, error: io::Error) -> Fault {
    scratch_trouble(&error).unwrap_or_else(|| Fault::Error(format!("the scratch file of `{name}` failed: {error}")))
}

impl<'a> Store<'a> {
    pub fn file(
        storage: &dyn Storage,
        name: &'a str,
        path: &Path,
        access: Access,
        content: Content,
    ) -> Result<Self, Fault> {
        let file = File::create_new(path).map_err(|error| file_fault(name, error))?;
        // Opened before it is filled, so that a refusal does not wait for gigabytes.
        Self::holding(name, Medium::File { handle: storage.open(path, access)?, file }, &content)
    }

    fn holding(name: &'a str, medium: Medium<'a>, content: &Content) -> Result<Self, Fault> {
        let mut store = Self { name, medium, content: Content::default() };
        store.set(0, content)?;
        Ok(store)
    }

    /// `storage` is given for a buffer that is to be registered.
    pub fn buffer(
        memory: &'a dyn Memory,
        storage: Option<&dyn Storage>,
        name: &'a str,
        size: usize,
        seed: u64,
    ) -> Result<Self, Fault> {
        let whole = memory.allocate(size + 2 * GUARD_BYTES)?;
        let view = memory.view(&*whole, GUARD_BYTES, size)?;
        let content = Content::random(seed, whole.size());
        let registration = storage.map(|storage| storage.register(&*view)).transpose()?;
        Self::holding(name, Medium::Buffer { registration, view, whole, memory, turn: Mutex::default() }, &content)
    }

    /// Where the case's offset 0 lies in `content`.
    pub fn base(&self) -> usize {
        if matches!(self.medium, Medium::File { .. }) { 0 } else { GUARD_BYTES }
    }

    pub fn size(&self) -> Result<usize, Fault> {
        match &self.medium {
            Medium::File { file, .. } => {
                Ok(file.metadata().map_err(|error| file_fault(self.name, error))?.len() as usize)
            }
            Medium::Buffer { whole, .. } => Ok(whole.size()),
        }
    }

    pub fn read(&self, offset: usize, bytes: &mut [u8]) -> Result<(), Fault> {
        match &self.medium {
            Medium::File { file, .. } => {
                file.read_exact_at(bytes, offset as u64).map_err(|error| file_fault(self.name, error))
            }
            Medium::Buffer { whole, memory, turn, .. } => {
                let _turn = turn.lock();
                Ok(memory.read(&**whole, offset, bytes)?)
            }
        }
    }

    fn set(&mut self, offset: usize, content: &Content) -> Result<(), Fault> {
        walk(0..content.size(), |at, bytes, _| {
            content.generate(at, bytes);
            match &self.medium {
                Medium::File { file, .. } => {
                    file.write_all_at(bytes, (offset + at) as u64).map_err(|error| file_fault(self.name, error))
                }
                Medium::Buffer { whole, memory, turn, .. } => {
                    let _turn = turn.lock();
                    Ok(memory.write(&**whole, offset + at, bytes)?)
                }
            }
        })?;
        self.content.overwrite(offset, content);
        Ok(())
    }

    /// Spoils what exists of `range`, so that older and correct bytes cannot stand in for a transfer.
    pub fn poison(&mut self, range: Range<usize>, poison: u8) -> Result<(), Fault> {
        self.set(range.start, &Content::repeated(poison, self.content.part(range).size()))
    }
}
