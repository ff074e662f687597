//! libcuda: contexts and compute modes, and the handles that stand for streams and modules.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs::File;
use std::sync::{Mutex, OnceLock};

use crate::node::{self, Mishap, NODE};
use crate::{device, export, give};

const UNAVAILABLE: u32 = 46;
const INVALID_CONTEXT: u32 = 201;
const NOT_FOUND: u32 = 500;
const UNKNOWN: u32 = 999;
const PROHIBITED: i32 = 2;
const EXCLUSIVE_PROCESS: i32 = 3;

struct Primary {
    users: usize,
    /// Locked in exclusive-process mode, until the context or the process ends.
    _claim: File,
}

static CONTEXTS: Mutex<BTreeMap<usize, Primary>> = Mutex::new(BTreeMap::new());
static STICKY: OnceLock<u32> = OnceLock::new();

thread_local! {
    static CURRENT: Cell<usize> = const { Cell::new(0) };
}

/// The card of a context, whose handle is one more than the card's number.
pub fn card_of(context: usize) -> Result<usize, u32> {
    STICKY.get().map_or(Ok(()), |status| Err(*status))?;
    let card = context.checked_sub(1).filter(|card| CONTEXTS.lock().unwrap().contains_key(card));
    card.ok_or(INVALID_CONTEXT).and_then(|card| if node::is_lost(card) { Err(UNKNOWN) } else { Ok(card) })
}

pub fn current() -> Result<usize, u32> {
    card_of(CURRENT.get())
}

pub fn play_mishaps(card: usize) {
    for mishap in &NODE.cards[card].on_copy {
        node::record(card, *mishap);
        if let Mishap::Sticky(status) = mishap {
            STICKY.get_or_init(|| *status);
        }
    }
    std::thread::sleep(std::time::Duration::from_millis(NODE.copy_milliseconds));
    if NODE.copies_meet {
        node::record(card, Mishap::Arrival);
        while (0..NODE.cards.len()).any(|other| node::history(other).is_empty()) {
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
    }
}

fn create(card: usize) -> Result<Primary, u32> {
    let node::Card { mode, context_status, .. } = NODE.cards[card];
    let claim = File::create(node::file(&format!("claim-{card}"))).unwrap();
    match mode {
        _ if context_status != 0 => Err(context_status),
        PROHIBITED => Err(UNAVAILABLE),
        EXCLUSIVE_PROCESS if claim.try_lock().is_err() => Err(UNAVAILABLE),
        _ => Ok(Primary { users: 0, _claim: claim }),
    }
}

export! {
    fn cuDevicePrimaryCtxRetain(context: *mut usize, device: i32) {
        let card = device::card(device)?;
        let mut contexts = CONTEXTS.lock().unwrap();
        let primary = contexts.remove(&card).map_or_else(|| create(card), Ok)?;
        contexts.insert(card, Primary { users: primary.users + 1, ..primary });
        give(context, card + 1)
    }

    fn cuDevicePrimaryCtxRelease_v2(device: i32) {
        let mut contexts = CONTEXTS.lock().unwrap();
        contexts.get_mut(&device::card(device)?).ok_or(INVALID_CONTEXT)?.users -= 1;
        contexts.retain(|_, primary| primary.users > 0);
        Ok(())
    }

    fn cuCtxSetCurrent(context: usize) {
        CURRENT.set(context);
        Ok(())
    }

    fn cuCtxSynchronize() {
        current().map(drop)
    }

    // A stream is known by its context, since all work is done at once.
    fn cuStreamCreate(stream: *mut usize, _flags: u32) {
        give(stream, current()? + 1)
    }

    fn cuStreamSynchronize(stream: usize) {
        card_of(stream).map(drop)
    }

    fn cuStreamDestroy_v2(stream: usize) {
        card_of(stream).map(drop)
    }

    // Every module loads and holds no kernel. So a real NVRTC compiles a test's source, and the test ends as an error.
    fn cuModuleLoadDataEx(module: *mut usize, _image: usize, _count: u32, _options: usize, _values: usize) {
        give(module, current()? + 1)
    }

    fn cuModuleGetFunction(_function: usize, _module: usize, _name: usize) {
        Err(NOT_FOUND)
    }

    fn cuModuleUnload(module: usize) {
        card_of(module).map(drop)
    }
}
