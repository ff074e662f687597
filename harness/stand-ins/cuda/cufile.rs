//! libcufile, as old as release 1.5: it has no streams, no statistics and no call for its version.
//!
//! A status is a pair of 32-bit codes, which C returns as it would one 64-bit number.

use std::sync::Mutex;

use crate::node::NODE;

const INVALID_VALUE: u64 = 5022;
const COMPLETE: isize = 16;

/// `CUfileIOParams_t`
#[repr(C)]
pub struct Entry {
    mode: i32,
    base: *mut u8,
    file_offset: i64,
    buffer_offset: usize,
    size: usize,
    file: usize,
    is_write: i32,
    cookie: isize,
}

/// The cookie, status and result of each entry of the one batch that there can be.
static FINISHED: Mutex<Vec<[isize; 3]>> = Mutex::new(Vec::new());

fn batch_limit() -> u32 {
    NODE.batch_limit.unwrap_or(128)
}

macro_rules! export {
    ($(fn $name:ident($($argument:tt: $kind:ty),*) -> $result:ty $body:block)*) => {$(
        #[unsafe(no_mangle)]
        #[allow(unused_unsafe)]
        pub unsafe extern "C" fn $name($($argument: $kind),*) -> $result {
            // SAFETY: the caller keeps to the header, so its pointers are valid for what the function does.
            unsafe { $body }
        }
    )*};
}

export! {
    fn cuFileDriverOpen() -> u64 { 0 }
    fn cuFileHandleDeregister(_file: usize) -> () {}
    fn cuFileBufRegister(_base: usize, _size: usize, _flags: i32) -> u64 { 0 }
    fn cuFileBufDeregister(_base: usize) -> u64 { 0 }
    fn cuFileBatchIODestroy(_batch: usize) -> () {}

    fn cuFileDriverGetProperties(properties: *mut [u32; 14]) -> u64 {
        (*properties)[12] = batch_limit();
        0
    }

    fn cuFileHandleRegister(file: *mut usize, descriptor: *const [i32; 6]) -> u64 {
        *file = (*descriptor)[2] as usize;
        0
    }

    fn cuFileRead(file: usize, base: *mut u8, size: usize, file_offset: i64, buffer_offset: usize) -> isize {
        libc::pread(file as i32, base.add(buffer_offset).cast(), size, file_offset)
    }

    fn cuFileWrite(file: usize, base: *mut u8, size: usize, file_offset: i64, buffer_offset: usize) -> isize {
        libc::pwrite(file as i32, base.add(buffer_offset).cast(), size, file_offset)
    }

    fn cuFileBatchIOSetUp(_batch: usize, count: u32) -> u64 {
        if count > batch_limit() { INVALID_VALUE } else { 0 }
    }

    fn cuFileBatchIOSubmit(_batch: usize, count: u32, entries: *const Entry, _flags: u32) -> u64 {
        for entry in std::slice::from_raw_parts(entries, count as usize) {
            let transfer = if entry.is_write == 1 { cuFileWrite } else { cuFileRead };
            let moved = transfer(entry.file, entry.base, entry.size, entry.file_offset, entry.buffer_offset);
            FINISHED.lock().unwrap().push([entry.cookie, COMPLETE, moved]);
        }
        0
    }

    fn cuFileBatchIOGetStatus(_batch: usize, _least: u32, count: *mut u32, events: *mut [isize; 3], _wait: usize) -> u64 {
        let finished = std::mem::take(&mut *FINISHED.lock().unwrap());
        events.copy_from(finished.as_ptr(), finished.len());
        *count = finished.len() as u32;
        0
    }
}
