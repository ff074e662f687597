//! libascendcl.so: initialisation, devices, contexts and copies.

use std::cell::Cell;
use std::ffi::{CString, c_char};
use std::slice;
use std::sync::LazyLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use crate::abi::{self, Status, code, require};
use crate::memory;
use crate::settings::{Fault, cards, chip, forbid, log, playing};

const DEFAULT_CONTEXT: usize = 1;
const OWN_CONTEXT: usize = 2;

static EVER_INITIALISED: AtomicBool = AtomicBool::new(false);
static INITIALISED: AtomicBool = AtomicBool::new(false);
static DEVICE_SET: AtomicBool = AtomicBool::new(false);

thread_local!(static HAS_CONTEXT: Cell<bool> = const { Cell::new(false) });

pub fn context() -> Status {
    require(INITIALISED.load(SeqCst), abi::ACL_UNINITIALIZED)?;
    require(DEVICE_SET.load(SeqCst) && HAS_CONTEXT.get(), abi::ACL_CONTEXT_NULL)
}

fn card(device: i32) -> Result<u8, u32> {
    cards().get(device as usize).copied().ok_or(abi::ACL_INVALID_DEVICE)
}

#[unsafe(no_mangle)]
pub extern "C" fn aclInit(_configuration: *const c_char) -> i32 {
    code(|| {
        require(!playing(Fault::InitFails), abi::ACL_SOC_VERSION)?;
        require(!EVER_INITIALISED.swap(true, SeqCst), abi::ACL_REPEAT_INITIALIZE)?;
        INITIALISED.store(true, SeqCst);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclFinalize() -> i32 {
    log("finalize");
    code(|| require(INITIALISED.swap(false, SeqCst), abi::ACL_UNINITIALIZED))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtGetDeviceCount(count: &mut u32) -> i32 {
    *count = cards().len() as u32;
    code(|| require(!playing(Fault::CountFails), abi::ACL_DRIVER_INTERNAL))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtSetDevice(device: i32) -> i32 {
    code(|| {
        require(INITIALISED.load(SeqCst), abi::ACL_UNINITIALIZED)?;
        card(device)?;
        require(!playing(Fault::SetDeviceFails), abi::ACL_DEVICE_SETUP)?;
        DEVICE_SET.store(true, SeqCst);
        HAS_CONTEXT.set(true);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtResetDevice(device: i32) -> i32 {
    code(|| require(card(device).is_ok() && DEVICE_SET.swap(false, SeqCst), abi::ACL_INVALID_DEVICE))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtCreateContext(context: &mut usize, device: i32) -> i32 {
    *context = OWN_CONTEXT;
    aclrtSetDevice(device)
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtSetCurrentContext(context: usize) -> i32 {
    HAS_CONTEXT.set(matches!(context, DEFAULT_CONTEXT | OWN_CONTEXT));
    code(self::context)
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtDestroyContext(context: usize) -> i32 {
    if context != OWN_CONTEXT {
        forbid("only a context from aclrtCreateContext may be destroyed");
    }
    HAS_CONTEXT.set(false);
    0
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtGetSocName() -> *const c_char {
    static NAME: LazyLock<CString> = LazyLock::new(|| CString::new(chip()).unwrap());
    NAME.as_ptr()
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtGetVersion(major: &mut i32, minor: &mut i32, patch: &mut i32) -> i32 {
    *major = 1;
    *minor = 17;
    *patch = 0;
    0
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtDeviceGetUuid(device: i32, uuid: &mut [u8; 16]) -> i32 {
    code(|| {
        require(!chip().starts_with("Ascend310"), abi::ACL_NOT_SUPPORTED)?;
        card(device).map(|card| uuid.fill(0xA0 + card))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtGetRunMode(mode: &mut u32) -> i32 {
    *mode = u32::from(!playing(Fault::OnBoard));
    0
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn aclrtMemcpy(to: *mut u8, capacity: usize, from: *const u8, count: usize, kind: u32) -> i32 {
    code(|| {
        context()?;
        require(count <= capacity && !playing(Fault::OnBoard), abi::ACL_INVALID_PARAM)?;
        let copied = match kind {
            // SAFETY: the caller promises `count` bytes of host memory to read.
            1 => memory::access(to as u64, count as u64, |device| unsafe {
                device.copy_from_slice(slice::from_raw_parts(from, count));
            }),
            // SAFETY: the caller promises `count` bytes of host memory to write.
            2 => memory::access(from as u64, count as u64, |device| unsafe {
                to.copy_from_nonoverlapping(device.as_ptr(), count);
            }),
            _ => Err(abi::ACL_INVALID_PARAM),
        };
        copied.or(Err(abi::ACL_INVALID_PARAM))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclrtMemset(address: u64, capacity: usize, value: i32, count: usize) -> i32 {
    code(|| {
        context()?;
        require(count <= capacity, abi::ACL_INVALID_PARAM)?;
        let filled = memory::access(address, count as u64, |device| device.fill(value as u8));
        filled.or(Err(abi::ACL_INVALID_PARAM))
    })
}
