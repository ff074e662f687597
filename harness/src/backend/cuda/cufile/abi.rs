//! libcufile's types and functions.

use std::ffi::{c_int, c_uint};
use std::io;

use cudarc::driver::sys::{CUdeviceptr, CUstream};

use crate::backend::cuda::driver;
use crate::backend::library::{Library, Opaque, call, functions};
use crate::device::{Error, Result};

pub const MEMORY_ALREADY_REGISTERED: c_int = 5023;
pub const HANDLE_ALREADY_REGISTERED: c_int = 5028;
const FIRST_CODE: c_int = 5001;
const CUDA_DRIVER_ERROR: c_int = 5011;

/// The names of the codes from 5001 on. Later ones differ between releases.
const NAMES: &str = "DRIVER_NOT_INITIALIZED DRIVER_INVALID_PROPS DRIVER_UNSUPPORTED_LIMIT DRIVER_VERSION_MISMATCH \
    DRIVER_VERSION_READ_ERROR DRIVER_CLOSING PLATFORM_NOT_SUPPORTED IO_NOT_SUPPORTED DEVICE_NOT_SUPPORTED \
    NVFS_DRIVER_ERROR CUDA_DRIVER_ERROR CUDA_POINTER_INVALID CUDA_MEMORY_TYPE_INVALID CUDA_POINTER_RANGE_ERROR \
    CUDA_CONTEXT_MISMATCH INVALID_MAPPING_SIZE INVALID_MAPPING_RANGE INVALID_FILE_TYPE INVALID_FILE_OPEN_FLAG \
    DIO_NOT_SET - INVALID_VALUE MEMORY_ALREADY_REGISTERED MEMORY_NOT_REGISTERED PERMISSION_DENIED DRIVER_ALREADY_OPEN \
    HANDLE_NOT_REGISTERED HANDLE_ALREADY_REGISTERED DEVICE_NOT_FOUND INTERNAL_ERROR GETNEWFD_FAILED - NVFS_SETUP_ERROR \
    IO_DISABLED BATCH_SUBMIT_FAILED GPU_MEMORY_PINNING_FAILED BATCH_FULL ASYNC_NOT_SUPPORTED";

pub fn code_name(code: c_int) -> String {
    let name = usize::try_from(code.saturating_sub(FIRST_CODE)).ok().and_then(|index| NAMES.split(' ').nth(index));
    match name.filter(|name| *name != "-") {
        Some(name) => format!("CU_FILE_{name} ({code})"),
        None if code == 0 => "success".into(),
        None => format!("status {code}"),
    }
}

/// A count, or minus a code of cuFile's or of the system's.
pub fn moved(result: isize) -> io::Result<usize> {
    usize::try_from(result).map_err(|_| match c_int::try_from(result.unsigned_abs()).unwrap_or(c_int::MAX) {
        errno @ 2..FIRST_CODE => io::Error::from_raw_os_error(errno),
        1 => io::Error::other("-1, an error of the file system"),
        code => io::Error::other(code_name(code)),
    })
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Status {
    pub code: c_int,
    cuda: c_uint,
}

pub fn check(call: &str, Status { code, cuda }: Status) -> Result<()> {
    if code == CUDA_DRIVER_ERROR {
        driver::check(call, cuda)?;
    }
    if code == 0 { Ok(()) } else { Err(Error::Refused(format!("{call} failed: {}", code_name(code)))) }
}

#[repr(C)]
pub struct Descriptor {
    kind: c_int,
    file: DescriptorUnion,
    operations: usize,
}

/// The header's union of a descriptor and a pointer.
#[repr(C, align(8))]
struct DescriptorUnion([c_int; 2]);

impl Descriptor {
    pub fn of(descriptor: c_int) -> Self {
        const LINUX_DESCRIPTOR: c_int = 1;
        Self { kind: LINUX_DESCRIPTOR, file: DescriptorUnion([descriptor, 0]), operations: 0 }
    }
}

pub const BATCH_MODE: c_int = 1;
pub const COMPLETE: c_int = 16;
/// The bits of an entry that is waiting or pending.
pub const UNFINISHED: c_int = 1 | 2;

#[repr(C)]
pub struct BatchEntry {
    pub mode: c_int,
    pub base: CUdeviceptr,
    pub file_offset: usize,
    pub buffer_offset: usize,
    pub size: usize,
    pub file: Opaque,
    /// 0 reads and 1 writes.
    pub opcode: c_int,
    pub cookie: usize,
}

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct BatchEvent {
    pub cookie: usize,
    pub status: c_int,
    /// Unsigned in the header, though it carries negative errors.
    pub result: isize,
}

functions! {
    /// Batches, streams and statistics each came in a later release than the blocking calls.
    struct Functions optional {
        cuFileGetVersion: fn(*mut c_int) -> Status;
        cuFileDriverOpen | cuFileDriverClose | cuFileDriverClose_v2: fn() -> Status;
        cuFileDriverGetProperties: fn(*mut c_uint) -> Status;
        cuFileHandleRegister: fn(*mut Opaque, *mut Descriptor) -> Status;
        cuFileHandleDeregister | cuFileBatchIODestroy: fn(Opaque) -> ();
        cuFileBufRegister: fn(CUdeviceptr, usize, c_int) -> Status;
        cuFileBufDeregister: fn(CUdeviceptr) -> Status;
        cuFileRead | cuFileWrite: fn(Opaque, CUdeviceptr, usize, usize, usize) -> isize;
        cuFileBatchIOSetUp: fn(*mut Opaque, c_uint) -> Status;
        cuFileBatchIOSubmit: fn(Opaque, c_uint, *mut BatchEntry, c_uint) -> Status;
        cuFileBatchIOGetStatus: fn(Opaque, c_uint, *mut c_uint, *mut BatchEvent, *mut libc::timespec) -> Status;
        cuFileStreamRegister: fn(CUstream, c_uint) -> Status;
        cuFileStreamDeregister: fn(CUstream) -> Status;
        cuFileReadAsync | cuFileWriteAsync: fn(
            Opaque, CUdeviceptr, *mut usize, *mut usize, *mut usize, *mut isize, CUstream,
        ) -> Status;
        cuFileSetStatsLevel: fn(c_int) -> Status;
        cuFileStatsStart: fn() -> Status;
        cuFileGetStatsL3: fn(*mut u64) -> Status;
    };
}

impl Functions {
    /// Loading does nothing yet. Opening the driver without a working CUDA hangs in release 1.20.
    pub fn load() -> Result<Self> {
        let remedy = "install the CUDA toolkit's cuFile, or add its folder to LD_LIBRARY_PATH";
        let library = Library::open(&["libcufile.so.0", "libcufile.so"], remedy)?;
        driver::refuse_stub("libcufile.so").and_then(|()| Self::find(library))
    }

    /// `io_batchsize` of cufile.json, once the driver is open.
    pub fn batch_limit(&self) -> Option<usize> {
        /// Where `CUfileDrvProps_t` has `max_batch_io_size`.
        const WORD: usize = 12;
        let mut properties = [0u64; 32];
        // SAFETY: the room is aligned for the structure, and several times its 56 bytes.
        unsafe { call!(self, cuFileDriverGetProperties?(properties.as_mut_ptr().cast())) }.ok()?;
        Some(bytemuck::cast_slice::<_, c_uint>(&properties)[WORD] as usize).filter(|limit| *limit > 0)
    }

    /// Major and minor.
    pub fn version(&self) -> Result<(c_int, c_int)> {
        let mut version = 0;
        // SAFETY: the call writes one integer.
        unsafe { call!(self, cuFileGetVersion?(&mut version)) }?;
        Ok((version / 1000, version % 1000 / 10))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn layouts_and_codes_are_the_librarys() {
        let sizes = [size_of::<Status>(), size_of::<Descriptor>(), size_of::<BatchEntry>(), size_of::<BatchEvent>()];
        assert_eq!(sizes, [8, 24, 64, 24]);
        assert_eq!(code_name(MEMORY_ALREADY_REGISTERED), "CU_FILE_MEMORY_ALREADY_REGISTERED (5023)");
        assert_eq!(code_name(5032), "status 5032");
        assert_eq!(moved(-5038).unwrap_err().to_string(), "CU_FILE_ASYNC_NOT_SUPPORTED (5038)");
        assert_eq!(moved(-28).unwrap_err().kind(), io::ErrorKind::StorageFull);
    }
}
