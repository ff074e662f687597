//! The second process of a test that shares buffers. It is one more worker, which the first starts and asks.

use std::collections::HashMap;
use std::time::Duration;

use crate::attempt::Settings;
use crate::backend::Environment;
use crate::device::pair::{Exported, Guest};
use crate::device::{Buffer, Device, Error, Result};
use crate::run::process::Process;
use crate::run::protocol::{ListedDevice, OpenRequest, Request, SharedCopy};

/// The supervisor keeps the test's time. When it ends the first worker, the second sees its socket close, and ends.
const NO_LIMIT: Duration = Duration::MAX;

pub fn invite(device: &ListedDevice) -> Result<Box<dyn Guest>> {
    let started = Process::start(&Environment::new());
    let mut process = started.map_err(|error| Error::Setup(format!("cannot start a second process: {error}")))?;
    let opening = OpenRequest {
        device: device.clone(),
        settings: Settings::default(),
        options: Default::default(),
        works_in_scratch: false,
    };
    ask(&mut process, &Request::Open(Box::new(opening)))?;
    Ok(Box::new(process))
}

fn ask(process: &mut Process, request: &Request) -> Result<()> {
    process.ask(request, NO_LIMIT).map_err(|why| died(process.with_output(why)))?
}

fn died(how: String) -> Error {
    Error::Poisoned(format!("in the second process, {how}"))
}

impl Guest for Process {
    fn copy(&mut self, from: &Exported, to: &Exported, offset: usize, size: usize) -> Result<()> {
        ask(self, &Request::CopyShared(SharedCopy { from: from.clone(), to: to.clone(), offset, size }))
    }

    fn leave(&mut self) -> Result<()> {
        self.quit(NO_LIMIT).map_err(died)
    }
}

/// The buffers that a guest has opened.
#[derive(Default)]
pub struct Imports(HashMap<Exported, Box<dyn Buffer>>);

impl Imports {
    pub fn copy(&mut self, device: &dyn Device, SharedCopy { from, to, offset, size }: &SharedCopy) -> Result<()> {
        for exported in [from, to] {
            if !self.0.contains_key(exported) {
                self.0.insert(exported.clone(), device.sharing()?.import(exported)?);
            }
        }
        device.memory()?.copy(&*self.0[from], *offset, &*self.0[to], *offset, *size)
    }
}
