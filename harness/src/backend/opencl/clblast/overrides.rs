//! Tuning parameters that hold for one product, though CLBlast would keep them for the whole process.

use std::ffi::{CString, c_int, c_void};
use std::sync::{Mutex, MutexGuard};

use super::{Clblast, check};
use crate::backend::library::call;
use crate::device::{Error, Product, Result};

/// `clblast::DatabaseCache`. The C API can neither read parameters nor reset them; emptying this does the latter.
const CACHE: &str = "_ZN7clblast5CacheISt5tupleIJP15_cl_platform_idP13_cl_device_idNS_9PrecisionE\
                     NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEEENS_8DatabaseEE";

struct Reset {
    instance: unsafe extern "C" fn() -> *mut c_void,
    invalidate: unsafe extern "C" fn(*mut c_void),
}

/// Brings back the library's own parameters when it is dropped.
pub struct Overrides {
    reset: Option<Reset>,
    _alone: MutexGuard<'static, ()>,
}

impl Drop for Overrides {
    fn drop(&mut self) {
        if let Some(Reset { instance, invalidate }) = self.reset {
            // SAFETY: the one gives the static cache, and the other is a method of it.
            unsafe { invalidate(instance()) };
        }
    }
}

pub fn apply(Clblast { context, library, functions }: &Clblast, product: &Product) -> Result<Overrides> {
    static IN_USE: Mutex<()> = Mutex::new(());
    let mut overrides = Overrides { reset: None, _alone: IN_USE.lock().unwrap() };
    if product.tuning.is_empty() {
        return Ok(overrides);
    }
    // SAFETY: the mangled names spell out these types.
    let reset = unsafe {
        (library.function(&format!("{CACHE}8InstanceEv")), library.function(&format!("{CACHE}10InvalidateEv")))
    };
    let (Ok(instance), Ok(invalidate)) = reset else {
        let reason = "this build of CLBlast offers no way to undo tuning; use one that is built with libstdc++";
        return Err(Error::Unsupported(reason.into()));
    };
    overrides.reset = Some(Reset { instance, invalidate });

    let text = |name: &String| CString::new(name.as_str()).unwrap_or_default();
    let device = context.device.id();
    // A complex precision is written twice over: 3232.
    let precision = product.c.element.bits() as c_int * if product.is_complex { 101 } else { 1 };
    for (kernel, parameters) in product.tuning {
        let kernel = text(kernel);
        let names: Vec<_> = parameters.keys().map(text).collect();
        let pointers: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
        let values: Vec<_> = parameters.values().copied().collect();
        let kernel = kernel.as_ptr();
        let keys = pointers.as_ptr();
        // SAFETY: the names outlive the call, and both arrays have the length given.
        unsafe {
            call!(functions, CLBlastOverrideParameters?(device, kernel, precision, values.len(), keys, values.as_ptr()))
        }?;
    }
    Ok(overrides)
}
