//! Misdeeds of a driver's queues, events and caches, and a log of the entry points that are reached.
//!
//! Every entry point takes at most 14 integers or pointers and gives one, and the caller clears the arguments away.
//! So one signature serves to pass any call on.

use std::collections::HashMap;
use std::ffi::{CStr, CString};
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Mutex, OnceLock};

use super::fault;

type Arguments = [usize; 14];
#[rustfmt::skip]
type Any = unsafe extern "C" fn(
    usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize,
) -> usize;

const CL_MEM_USE_HOST_PTR: usize = 1 << 3;
const CL_MEM_COPY_HOST_PTR: usize = 1 << 5;
const CL_EVENT_COMMAND_QUEUE: usize = 0x11d0;
const CL_PROGRAM_SOURCE: usize = 0x1164;

/// In the order of the loader's dispatch table.
static NAMES: LazyLock<Vec<&str>> = LazyLock::new(|| include_str!("entry_points.txt").split_whitespace().collect());
static NEXT: OnceLock<Vec<usize>> = OnceLock::new();
static IS_LOGGED: [AtomicBool; 150] = [const { AtomicBool::new(false) }; 150];

/// Where each call has the length of its wait list. The list and the event follow.
const WAIT_LISTS: [(&str, usize); 7] = [
    ("clEnqueueReadBuffer", 6),
    ("clEnqueueWriteBuffer", 6),
    ("clEnqueueCopyBuffer", 6),
    ("clEnqueueFillBuffer", 6),
    ("clEnqueueNDRangeKernel", 6),
    ("clEnqueueMarkerWithWaitList", 1),
    ("clEnqueueBarrierWithWaitList", 1),
];

pub fn install(table: &mut [usize]) {
    macro_rules! hooks {
        ($($tens:literal)*) => { [$(hooks!(@ $tens: 0 1 2 3 4 5 6 7 8 9)),*].concat() };
        (@ $tens:literal: $($ones:literal)*) => { [$(hook::<{ 10 * $tens + $ones }> as Any),*] };
    }
    NEXT.get_or_init(|| table.to_vec());
    for (entry, hook) in table.iter_mut().zip(hooks!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14)).take(NAMES.len()) {
        *entry = hook as usize;
    }
}

#[rustfmt::skip]
unsafe extern "C" fn hook<const PLACE: usize>(
    a: usize, b: usize, c: usize, d: usize, e: usize, f: usize, g: usize,
    h: usize, i: usize, j: usize, k: usize, l: usize, m: usize, n: usize,
) -> usize {
    log(PLACE);
    // SAFETY: these are the caller's arguments.
    unsafe { misbehave(NAMES[PLACE], [a, b, c, d, e, f, g, h, i, j, k, l, m, n]) }
}

/// Adds the name to the file that `CALL_LOG` names, the first time that this process calls it.
fn log(place: usize) {
    if let Some(path) = std::env::var_os("CALL_LOG").filter(|_| !IS_LOGGED[place].swap(true, Ordering::Relaxed)) {
        let mut file = std::fs::File::options().append(true).create(true).open(path).expect("the log can be made");
        file.write_all(format!("{}\n", NAMES[place]).as_bytes()).expect("the log can be written");
    }
}

/// # Safety
/// The arguments must be right for that entry point.
unsafe fn call(name: &str, given: &[usize]) -> usize {
    let place = NAMES.iter().position(|known| *known == name).expect("it is an entry point");
    let [a, b, c, d, e, f, g, h, i, j, k, l, m, n] = std::array::from_fn(|at| given.get(at).copied().unwrap_or(0));
    // SAFETY: the caller vouches for the arguments, and the rest are ignored.
    unsafe { std::mem::transmute::<usize, Any>(NEXT.wait()[place])(a, b, c, d, e, f, g, h, i, j, k, l, m, n) }
}

/// # Safety
/// As for [`call`]. Only the low half of a 32-bit argument means anything.
unsafe fn misbehave(name: &str, mut given: Arguments) -> usize {
    let wait_list = WAIT_LISTS.iter().find(|(call, _)| *call == name).map(|(_, at)| *at);
    let kept_events;
    // SAFETY: each misdeed leaves a valid call, and what it points to outlives that.
    unsafe {
        match (fault().as_str(), name, wait_list) {
            (fault, ..) if fault.strip_prefix("abort-in-") == Some(name) => std::process::abort(),
            ("drop-non-blocking", "clEnqueueReadBuffer" | "clEnqueueWriteBuffer", _) if given[2] as u32 == 0 => {
                return call("clEnqueueMarkerWithWaitList", &[given[0], given[6], given[7], given[8]]);
            }
            ("ignore-wait-lists", _, Some(at)) => given[at..at + 2].fill(0),
            ("ignore-other-queues", _, Some(at)) if given[at] as u32 > 0 => {
                let events = std::slice::from_raw_parts(given[at + 1] as *const usize, given[at] as u32 as usize);
                kept_events =
                    Vec::from_iter(events.iter().copied().filter(|event| [0, given[0]].contains(&queue_of(*event))));
                given[at] = kept_events.len();
                given[at + 1] = if kept_events.is_empty() { 0 } else { kept_events.as_ptr() as usize };
            }
            ("finish-at-once", "clFinish", _) => return call("clFlush", &given),
            ("ignore-barriers", "clEnqueueBarrierWithWaitList", _) => {
                return call("clEnqueueMarkerWithWaitList", &given);
            }
            ("ignore-host-pointers", "clCreateBuffer", _) => {
                given[1] &= !(CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR);
                given[3] = 0;
            }
            ("copy-host-pointers", "clCreateBuffer", _) if given[1] & CL_MEM_USE_HOST_PTR != 0 => {
                given[1] ^= CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR;
            }
            ("cache-ignores-options", "clBuildProgram", _) => given[3] = first_options(given[0], given[3]),
            ("leak-buffers", "clReleaseMemObject", _) => return 0,
            _ => {}
        }
        call(name, &given)
    }
}

/// Null for a user event.
///
/// # Safety
/// The event must be alive.
unsafe fn queue_of(event: usize) -> usize {
    let mut queue = 0usize;
    // SAFETY: the call writes one handle.
    unsafe { call("clGetEventInfo", &[event, CL_EVENT_COMMAND_QUEUE, size_of::<usize>(), &raw mut queue as usize]) };
    queue
}

/// The options with which this program's text was first built.
///
/// # Safety
/// The program must be alive, and the options a C string.
unsafe fn first_options(program: usize, options: usize) -> usize {
    static FIRST: LazyLock<Mutex<HashMap<Vec<u8>, CString>>> = LazyLock::new(Mutex::default);
    let mut text = vec![0u8; 1 << 16];
    // SAFETY: the call writes at most the size given, and the caller vouches for the options.
    let options = unsafe {
        call("clGetProgramInfo", &[program, CL_PROGRAM_SOURCE, text.len(), text.as_mut_ptr() as usize]);
        CStr::from_ptr(options as *const _)
    };
    FIRST.lock().unwrap().entry(text).or_insert_with(|| options.into()).as_ptr() as usize
}
