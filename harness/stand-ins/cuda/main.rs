//! A stand-in for NVIDIA's libcuda, libnvidia-ml and the toolkit's libraries, for tests only.
//!
//! One library exports all their interfaces; link it under each name. Its cards keep their memory on the host,
//! and run no kernels. `STAND_IN_NODE` names a folder that holds `node.json`, a [`node::Node`]. All processes that
//! are given that folder see the same cards, and keep there what happens to them.

#![allow(unsafe_code, non_snake_case)]
#![allow(clippy::missing_safety_doc, reason = "the contracts are those of NVIDIA's headers")]

mod context;
mod cufile;
mod device;
mod memory;
mod node;
mod nvml;
mod peer;
mod toolkit;

/// Tells proofmark to mark its results as those of a stand-in.
#[unsafe(no_mangle)]
pub extern "C" fn proofmark_stand_in() {}

/// Exports C functions that give a status. Each body is a `Result<(), u32>`.
macro_rules! export {
    ($(fn $name:ident($($argument:tt: $kind:ty),*) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        #[allow(unused_unsafe, clippy::redundant_closure_call)]
        pub unsafe extern "C" fn $name($($argument: $kind),*) -> u32 {
            // SAFETY: the caller keeps to the header, so its pointers are valid for what the function does.
            (|| -> Result<(), u32> { unsafe { $body } })().err().unwrap_or(0)
        }
    )*};
}
use export;

/// Answers through a pointer.
unsafe fn give<T>(to: *mut T, value: T) -> Result<(), u32> {
    // SAFETY: the caller has room for one value.
    unsafe { to.write(value) };
    Ok(())
}

unsafe fn give_text(to: *mut u8, room: u32, text: &str) -> Result<(), u32> {
    assert!(text.len() < room as usize, "no room for `{text}`");
    // SAFETY: the text and its terminator fit.
    unsafe {
        to.copy_from_nonoverlapping(text.as_ptr(), text.len());
        give(to.add(text.len()), 0)
    }
}
