//! GPUDirect Storage, through libcufile.

mod abi;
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

use abi::{Descriptor, Opaque, Status, code_name};
use cudarc::driver::sys::CUdeviceptr;
pub use log::divert as divert_log;

use super::context::Context;
use super::describe::{record_library, uuid_bytes};
use super::memory::address;
use crate::backend::library::Library;
use crate::device::memory::{Buffer, own};
use crate::device::storage::{Access, Again, Handle, Moved, Registration, Request, Routes, Storage, Submission};
use crate::device::{DeviceInfo, Error, Result};

const KERNEL_MODULE: &str = "/proc/driver/nvidia-fs";

pub fn describe(device: &mut DeviceInfo) {
    let version = abi::library().and_then(abi::version).map(|(major, minor)| format!("{major}.{minor}"));
    record_library(device, "cufile", version);
    if device.has("cufile") && Path::new(KERNEL_MODULE).exists() {
        device.capabilities.insert("direct".into());
        let version = std::fs::read_to_string("/sys/module/nvidia_fs/version").ok();
        device.stack.insert("nvidia_fs".into(), version.map(|version| version.trim().into()));
    } else {
        device.missing.insert("direct".into(), "install cuFile and load the nvidia-fs kernel module".into());
    }
}

pub struct CuFile {
    context: Arc<Context>,
    library: Library,
    uuid: [u8; 16],
    /// Counts requests where cuFile announced that the whole process runs in compatibility mode.
    announced: Option<AtomicU64>,
}

struct Registered {
    handle: Opaque,
    deregister: abi::Release,
    file: File,
}

impl Handle for Registered {}

impl Drop for Registered {
    fn drop(&mut self) {
        // SAFETY: the handle is registered, and its transfers have finished.
        unsafe { (self.deregister)(self.handle) };
    }
}

struct RegisteredBuffer(CUdeviceptr, abi::DeregisterBuffer);

impl Drop for RegisteredBuffer {
    fn drop(&mut self) {
        // SAFETY: the address is registered, and its transfers have finished.
        unsafe { self.1(self.0) };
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
        let library = abi::library()?;
        // SAFETY: this is the declared type.
        let status = unsafe { library.function::<abi::Plain>("cuFileDriverOpen")?() };
        let logged = log::lines();
        status.check("cuFileDriverOpen").map_err(|error| Error::Refused(format!("{error}{}", log::errors(&logged))))?;
        routes::start(library);
        let announced = logged.iter().any(|line| line.contains("running in compatible mode")).then(AtomicU64::default);
        Ok(Self { context: context.clone(), library, uuid: uuid_bytes(context.device)?, announced })
    }

    fn register_file(&self, file: &File) -> Result<(Opaque, Status)> {
        let mut handle = Opaque::default();
        let mut descriptor = Descriptor::of(file.as_raw_fd());
        self.context.bind()?;
        // SAFETY: this is the declared type, and the call writes one handle.
        let status = unsafe {
            self.library.function::<abi::RegisterFile>("cuFileHandleRegister")?(&mut handle, &mut descriptor)
        };
        Ok((handle, status))
    }

    fn register_buffer(&self, buffer: &dyn Buffer) -> Result<Status> {
        self.context.bind()?;
        // SAFETY: this is the declared type, and the range is the buffer's own.
        Ok(unsafe {
            self.library.function::<abi::RegisterBuffer>("cuFileBufRegister")?(address(buffer)?, buffer.size(), 0)
        })
    }
}

/// Left to the end of the process, closing calls into a CUDA that is already gone.
impl Drop for CuFile {
    fn drop(&mut self) {
        // SAFETY: both names have this type, and no handle is left.
        unsafe {
            let close = |name| self.library.function::<abi::Plain>(name);
            if let Ok(close) = close("cuFileDriverClose_v2").or_else(|_| close("cuFileDriverClose")) {
                close();
            }
        }
    }
}

impl Storage for CuFile {
    fn open(&self, path: &Path, access: Access) -> Result<Box<dyn Handle>> {
        // SAFETY: this is the declared type.
        let deregister = unsafe { self.library.function::<abi::Release>("cuFileHandleDeregister") }?;
        let file = access.open(path)?;
        let (handle, status) = self.register_file(&file)?;
        match status.check("cuFileHandleRegister") {
            Err(Error::Refused(why)) => {
                let lines = log::lines();
                let kind = log::file_system(&file).unwrap_or_else(|| "of unknown type".into());
                let diagnosis = log::diagnosis(&kind, &lines.concat());
                Err(Error::Setup(format!(
                    "cuFile refuses the scratch folder: {diagnosis}\n  {why}{}",
                    log::errors(&lines)
                )))
            }
            registered => registered.map(|()| Box::new(Registered { handle, deregister, file }) as _),
        }
    }

    fn register(&self, buffer: &dyn Buffer) -> Result<Registration> {
        // SAFETY: this is the declared type.
        let deregister = unsafe { self.library.function::<abi::DeregisterBuffer>("cuFileBufDeregister") }?;
        self.register_buffer(buffer)?.check("cuFileBufRegister")?;
        Ok(Box::new(RegisteredBuffer(address(buffer)?, deregister)))
    }

    fn submit(&self, submission: Submission, requests: &[Request]) -> Result<Vec<Moved>> {
        self.context.bind()?;
        self.announced.iter().for_each(|count| _ = count.fetch_add(1, Relaxed));
        // No wait for the device follows: the data must be there when cuFile says so.
        match submission {
            Submission::Sync => requests.iter().map(|request| submit::blocking(self.library, request)).collect(),
            Submission::Batch => submit::batch(self.library, requests),
            Submission::Stream => submit::stream(self.library, requests),
        }
    }

    fn routes(&self) -> Routes {
        let mut routes = routes::count(self.library, self.uuid).unwrap_or_default();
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
