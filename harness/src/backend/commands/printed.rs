//! Collects what kernels print, which drivers send to the process's standard output.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::FileExt;

use rustix::stdio::dup2_stdout;

use crate::device::{Error, Result};

/// Standard output goes to a file for as long as this lives. A worker runs one test at a time.
pub struct Printed {
    file: File,
    taken: u64,
    usual: OwnedFd,
}

impl Printed {
    pub fn collect() -> Result<Self> {
        flush_c_streams();
        let divert = || -> io::Result<Self> {
            let printed =
                Self { file: tempfile::tempfile()?, taken: 0, usual: io::stdout().as_fd().try_clone_to_owned()? };
            dup2_stdout(&printed.file)?;
            Ok(printed)
        };
        divert().map_err(trouble)
    }

    /// What has come since the last call.
    pub fn take(&mut self) -> Result<String> {
        flush_c_streams();
        let end = self.file.metadata().map_err(trouble)?.len();
        let mut bytes = vec![0; (end - self.taken) as usize];
        self.file.read_exact_at(&mut bytes, self.taken).map_err(trouble)?;
        self.taken = end;
        Ok(String::from_utf8_lossy(&bytes).into())
    }
}

impl Drop for Printed {
    fn drop(&mut self) {
        flush_c_streams();
        let _ = dup2_stdout(&self.usual);
    }
}

fn flush_c_streams() {
    // SAFETY: a null stream means all of them.
    unsafe { libc::fflush(std::ptr::null_mut()) };
}

fn trouble(error: io::Error) -> Error {
    Error::Setup(format!("cannot collect what kernels print: {error}"))
}
