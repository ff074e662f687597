//! GPUDirect Storage, through libcufile.

mod abi;
mod describe;
mod log;
mod routes;
mod submit;

use std::ffi::c_int;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use abi::{Descriptor, Functions, Status, check, code_name};
use cudarc::driver::sys::CUdeviceptr;
pub use describe::describe;
pub use log::divert as divert_log;

use super::context::Context;
use super::describe::uuid_bytes;
use super::memory::address;
use crate::backend::library::{Opaque, call};
use crate::device::storage::{Access, Again, Handle, Moved, Registration, Request, Routes, Storage, Submission};
use crate::device::{Buffer, Error, Memory, Result, own};

pub struct CuFile {
    context: Arc<Context>,
    functions: Functions,
    uuid: [u8; 16],
    /// The most entries in one batch.
    batch_limit: usize,
    /// Counts requests where cuFile announced that the whole process runs in compatibility mode.
    announced: Option<AtomicU64>,
}

struct Registered {
    handle: Opaque,
    deregister: unsafe extern "C" fn(Opaque),
    file: File,
}

impl Handle for Registered {}

impl Drop for Registered {
    fn drop(&mut self) {
        // SAFETY: the handle is registered, and its transfers have finished.
        unsafe { (self.deregister)(self.handle) };
    }
}

struct RegisteredBuffer {
    address: CUdeviceptr,
    deregister: unsafe extern "C" fn(CUdeviceptr) -> Status,
    /// Keeps the memory allocated for as long as cuFile knows of it.
    _view: Box<dyn Buffer>,
}

impl Drop for RegisteredBuffer {
    fn drop(&mut self) {
        // SAFETY: the address is registered, and its transfers have finished.
        unsafe { (self.deregister)(self.address) };
    }
}

fn again(status: Status, documented: c_int) -> Again {
    if status.code == documented {
        return Again::AlreadyRegistered;
    }
    Again::Other(format!("{}, not {}", code_name(status.code), code_name(documented)))
}

impl CuFile {
    /// The context shows that CUDA works, without which cuFile may hang.
    pub fn start(context: &Arc<Context>) -> Result<Self> {
        context.bind()?;
        let functions = Functions::load()?;
        // SAFETY: the call takes nothing.
        let opened = unsafe { call!(functions, cuFileDriverOpen?()) };
        let logged = log::lines();
        opened.map_err(|error| Error::Refused(format!("{error}{}", log::errors(&logged))))?;
        routes::start(&functions);
        let announced = logged.iter().any(|line| line.contains("running in compatible mode")).then(AtomicU64::default);
        let batch_limit = functions.batch_limit().unwrap_or(usize::MAX);
        Ok(Self { context: context.clone(), functions, uuid: uuid_bytes(context.device)?, batch_limit, announced })
    }

    fn register_file(&self, file: &File) -> Result<(Opaque, Status)> {
        let mut handle = Opaque::default();
        let mut descriptor = Descriptor::of(file.as_raw_fd());
        self.context.bind()?;
        // SAFETY: the call writes one handle.
        let status = unsafe { self.functions.cuFileHandleRegister.clone()?(&mut handle, &mut descriptor) };
        Ok((handle, status))
    }

    fn register_buffer(&self, buffer: &dyn Buffer) -> Result<Status> {
        self.context.bind()?;
        // SAFETY: the range is the buffer's own.
        Ok(unsafe { self.functions.cuFileBufRegister.clone()?(address(buffer)?, buffer.size(), 0) })
    }
}

/// Left to the end of the process, closing calls into a CUDA that is already gone.
impl Drop for CuFile {
    fn drop(&mut self) {
        if let Ok(close) = self.functions.cuFileDriverClose_v2.as_ref().or(self.functions.cuFileDriverClose.as_ref()) {
            // SAFETY: no handle is left.
            unsafe { close() };
        }
    }
}

impl Storage for CuFile {
    fn open(&self, path: &Path, access: Access) -> Result<Box<dyn Handle>> {
        let deregister = self.functions.cuFileHandleDeregister.clone()?;
        let file = access.open(path)?;
        let (handle, status) = self.register_file(&file)?;
        match check("cuFileHandleRegister", status) {
            Err(Error::Refused(why) | Error::OutOfMemory(why)) => {
                let lines = log::lines();
                let kind = log::file_system(&file).unwrap_or_else(|| "of unknown type".into());
                let diagnosis = log::diagnosis(&kind, &lines.concat());
                let logged = log::errors(&lines);
                Err(Error::Setup(format!("cuFile refuses the scratch folder: {diagnosis}\n  {why}{logged}")))
            }
            registered => registered.map(|()| Box::new(Registered { handle, deregister, file }) as _),
        }
    }

    fn register(&self, buffer: &dyn Buffer) -> Result<Registration> {
        let deregister = self.functions.cuFileBufDeregister.clone()?;
        let view = self.context.view(buffer, 0, buffer.size())?;
        check("cuFileBufRegister", self.register_buffer(buffer)?)?;
        Ok(Box::new(RegisteredBuffer { address: address(buffer)?, deregister, _view: view }))
    }

    fn submit(&self, submission: Submission, requests: &[Request]) -> Result<Vec<Moved>> {
        self.context.bind()?;
        self.announced.iter().for_each(|count| _ = count.fetch_add(1, Relaxed));
        // No wait for the device follows: the data must be there when cuFile says so.
        match submission {
            Submission::Sync => requests.iter().map(|request| submit::blocking(&self.functions, request)).collect(),
            Submission::Batch => {
                let batches = requests.chunks(self.batch_limit).map(|batch| submit::batch(&self.functions, batch));
                Ok(batches.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
            }
            Submission::Stream => submit::stream(&self.functions, requests),
        }
    }

    fn routes(&self) -> Routes {
        let mut routes = routes::count(&self.functions, self.uuid).unwrap_or_default();
        // The statistics outrank the announcement, which is about nvidia-fs alone.
        if let Some(count) = self.announced.as_ref().filter(|_| routes.direct == 0) {
            routes.compatibility += count.load(Relaxed);
        }
        routes
    }

    fn register_file_again(&self, file: &dyn Handle) -> Result<Again> {
        Ok(again(self.register_file(&own::<Registered>(file)?.file)?.1, abi::HANDLE_ALREADY_REGISTERED))
    }

    fn register_buffer_again(&self, buffer: &dyn Buffer) -> Result<Again> {
        Ok(again(self.register_buffer(buffer)?, abi::MEMORY_ALREADY_REGISTERED))
    }
}
