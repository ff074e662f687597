//! An OpenCL layer that makes a real driver misbehave, for tests only.
//!
//! `FAULT` names the misdeed. Those here mostly strike at a launch of exactly 13 work-items, and `any_call` has more.

#![allow(unsafe_code)]

#[path = "faulty_layer/any_call.rs"]
mod any_call;

use std::ffi::{c_char, c_void};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

type Handle = *mut c_void;
type Sizes = *const usize;
type Read =
    unsafe extern "C" fn(Handle, Handle, u32, usize, usize, *mut c_void, u32, *const Handle, *mut Handle) -> i32;
type Launch = unsafe extern "C" fn(Handle, Handle, u32, Sizes, Sizes, Sizes, u32, *const Handle, *mut Handle) -> i32;
type Create = unsafe extern "C" fn(Handle, u32, *const *const c_char, Sizes, *mut i32) -> Handle;

const CREATE: usize = 26;
static NEXT_CREATE: OnceLock<Create> = OnceLock::new();

/// `FAULT=OLD => NEW` is a compiler that reads OLD as NEW.
unsafe extern "C" fn create(
    context: Handle,
    count: u32,
    texts: *const *const c_char,
    lengths: Sizes,
    status: *mut i32,
) -> Handle {
    // SAFETY: proofmark gives one text with its length, and the new text outlives the call.
    unsafe {
        let fault = fault();
        let Some((old, new)) = fault.split_once(" => ") else {
            return NEXT_CREATE.wait()(context, count, texts, lengths, status);
        };
        let text = String::from_utf8_lossy(std::slice::from_raw_parts((*texts).cast(), *lengths)).replace(old, new);
        NEXT_CREATE.wait()(context, 1, &text.as_ptr().cast(), &text.len(), status)
    }
}

/// The places of `clEnqueueReadBuffer` and `clEnqueueNDRangeKernel` in the loader's dispatch table.
const READ: usize = 48;
const LAUNCH: usize = 59;
const CL_LAYER_API_VERSION: u32 = 0x4240;
const CL_INVALID_VALUE: i32 = -30;

static NEXT_READ: OnceLock<Read> = OnceLock::new();
static NEXT_LAUNCH: OnceLock<Launch> = OnceLock::new();
static OTHER_LAUNCHES: AtomicUsize = AtomicUsize::new(0);

fn fault() -> String {
    std::env::var("FAULT").unwrap_or_default()
}

fn hang() -> ! {
    std::fs::write("hanging", std::process::id().to_string()).expect("the test's folder can be written");
    loop {
        std::thread::park();
    }
}

/// Turns on flush-to-zero in this thread, as loading a library built with -ffast-math does.
fn flush_to_zero() {
    // SAFETY: this is the default mode but for flushing, and the layer computes nothing in it.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("ldmxcsr [{}]", in(reg) &0x9fc0u32);
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("msr fpcr, {}", in(reg) 1u64 << 24);
    }
}

fn flushes_to_zero() -> bool {
    (std::hint::black_box(f32::MIN_POSITIVE) / 2.0).to_bits() == 0
}

fn raise(signal: i32) {
    // SAFETY: the call takes no pointer.
    unsafe { libc::raise(signal) };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clGetLayerInfo(name: u32, size: usize, value: *mut u32, size_out: *mut usize) -> i32 {
    if name != CL_LAYER_API_VERSION || (!value.is_null() && size < size_of::<u32>()) {
        return CL_INVALID_VALUE;
    }
    // SAFETY: the loader passes null or room for the answer, whose size was checked.
    let (value, size_out) = unsafe { (value.as_mut(), size_out.as_mut()) };
    value.into_iter().for_each(|version| *version = 100);
    size_out.into_iter().for_each(|size| *size = size_of::<u32>());
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clInitLayer(
    entries: u32,
    next: *const usize,
    entries_out: *mut u32,
    table_out: *mut *const usize,
) -> i32 {
    match fault().as_str() {
        "crash-at-start" => std::process::abort(),
        "hang-at-start" => hang(),
        "terminated-at-start" => raise(libc::SIGTERM),
        "flush-at-start" | "flush-and-suffer" => flush_to_zero(),
        "crash-at-exit" => {
            extern "C" fn crash() {
                std::process::abort();
            }
            // SAFETY: the handler has the type that `atexit` asks for, and a layer is not unloaded before it runs.
            unsafe { libc::atexit(crash) };
        }
        _ => {}
    }
    // SAFETY: the loader passes a table of `entries` function pointers, of which those at `READ` and
    // `LAUNCH` have the types of those names, and room for both answers. The new table is never freed.
    unsafe {
        let table = std::slice::from_raw_parts(next, entries as usize).to_vec().leak();
        NEXT_READ.get_or_init(|| std::mem::transmute::<usize, Read>(table[READ]));
        table[READ] = read as Read as usize;
        NEXT_LAUNCH.get_or_init(|| std::mem::transmute::<usize, Launch>(table[LAUNCH]));
        table[LAUNCH] = launch as Launch as usize;
        NEXT_CREATE.get_or_init(|| std::mem::transmute::<usize, Create>(table[CREATE]));
        table[CREATE] = create as Create as usize;
        any_call::install(table);
        *entries_out = entries;
        *table_out = table.as_ptr();
    }
    0
}

unsafe extern "C" fn read(
    queue: Handle,
    buffer: Handle,
    blocking: u32,
    offset: usize,
    size: usize,
    to: *mut c_void,
    waits: u32,
    wait_list: *const Handle,
    event: *mut Handle,
) -> i32 {
    static READING: Mutex<()> = Mutex::new(());
    match fault().as_str() {
        "crash-at-read" => std::process::abort(),
        "flush-at-read" => flush_to_zero(),
        "crash-when-reads-overlap" => {
            let _alone = READING.try_lock().unwrap_or_else(|_| std::process::abort());
            std::thread::sleep(Duration::from_millis(20));
        }
        _ => {}
    }
    // SAFETY: these are the caller's arguments.
    unsafe { NEXT_READ.wait()(queue, buffer, blocking, offset, size, to, waits, wait_list, event) }
}

unsafe extern "C" fn launch(
    queue: Handle,
    kernel: Handle,
    dimensions: u32,
    offset: Sizes,
    global: Sizes,
    local: Sizes,
    waits: u32,
    wait_list: *const Handle,
    event: *mut Handle,
) -> i32 {
    // SAFETY: a launch has at least one dimension.
    let mut items = unsafe { *global };
    let first_time = || std::fs::File::create_new("struck").is_ok();
    match fault().as_str() {
        _ if items != 13 => _ = OTHER_LAUNCHES.fetch_add(1, Ordering::Relaxed),
        "exit" => std::process::exit(0),
        "hang" => hang(),
        "crash" => {
            eprintln!("last words \x1b[2J");
            std::process::abort();
        }
        "crash-after-another" if OTHER_LAUNCHES.load(Ordering::Relaxed) > 0 => std::process::abort(),
        "wrong-once" if first_time() => items -= 1,
        "flush-and-suffer" if flushes_to_zero() => items -= 1,
        "full-cache" => {
            eprintln!("cannot write the kernel cache: {}", std::io::Error::from_raw_os_error(libc::ENOSPC));
            std::process::abort();
        }
        "vanish" => {
            let _ = std::fs::rename(".icd", ".icd-gone");
            std::process::abort();
        }
        _ => {}
    }
    let global = if dimensions == 1 { &raw const items } else { global };
    // SAFETY: these are the caller's arguments, but for a size that outlives the call.
    unsafe { NEXT_LAUNCH.wait()(queue, kernel, dimensions, offset, global, local, waits, wait_list, event) }
}
