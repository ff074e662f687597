//! As much of cuBLAS and NVRTC as tells their release. That is the end of the name of the file which was loaded.

use std::ffi::CStr;

use crate::{export, give};

/// Each architecture with the first release of NVRTC that knows it.
const ARCHITECTURES: [(i32, [i32; 2]); 4] = [(70, [11, 2]), (80, [11, 2]), (90, [11, 8]), (100, [12, 8])];

/// Major and minor, as in `libnvrtc.so.12.2`.
fn release() -> [i32; 2] {
    // SAFETY: the address is one of this library's, so the call fills in its name.
    let name = unsafe {
        let mut library = std::mem::zeroed();
        libc::dladdr(release as *const _, &mut library);
        CStr::from_ptr(library.dli_fname).to_str().unwrap()
    };
    let file = std::fs::canonicalize(name).unwrap();
    let mut numbers = file.to_str().unwrap().rsplit_once(".so.").unwrap().1.split('.');
    [(); 2].map(|()| numbers.next().unwrap().parse().unwrap())
}

fn known_architectures() -> Vec<i32> {
    ARCHITECTURES.into_iter().filter(|(_, since)| *since <= release()).map(|(number, _)| number).collect()
}

export! {
    fn cublasGetProperty(property: u32, value: *mut i32) {
        give(value, release().get(property as usize).copied().unwrap_or(0))
    }

    fn nvrtcVersion(major: *mut i32, minor: *mut i32) {
        give(major, release()[0]).and(give(minor, release()[1]))
    }

    fn nvrtcGetNumSupportedArchs(count: *mut i32) {
        give(count, known_architectures().len() as i32)
    }

    fn nvrtcGetSupportedArchs(list: *mut i32) {
        known_architectures().into_iter().enumerate().try_for_each(|(place, number)| give(list.add(place), number))
    }
}
