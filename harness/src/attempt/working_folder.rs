//! A scratch folder as the working folder, for drivers that leave dumps wherever they run.

use std::path::PathBuf;
use std::{env, io};

use super::{Attempt, Fault};

#[must_use]
pub struct Detour {
    home: PathBuf,
    _scratch: tempfile::TempDir,
}

impl Detour {
    pub fn enter(attempt: &Attempt) -> Result<Self, Fault> {
        let scratch = attempt.scratch()?;
        let home = env::current_dir()?;
        env::set_current_dir(scratch.path())?;
        Ok(Self { home, _scratch: scratch })
    }

    pub fn leave(self) -> io::Result<()> {
        env::set_current_dir(&self.home)
    }
}
