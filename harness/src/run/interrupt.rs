//! SIGINT, SIGTERM and SIGHUP stop a run and keep its results. A second signal ends the process at once.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

pub fn listen() {
    // Under nohup a hang-up is meant to be ignored, and a handler would undo that.
    let mask = crate::system::field("/proc/self/status", "SigIgn");
    let ignored = mask.and_then(|mask| u64::from_str_radix(&mask, 16).ok()).unwrap_or(0);
    let hang_up = (ignored & 1 << (SIGHUP - 1) == 0).then_some(SIGHUP);
    for signal in [SIGINT, SIGTERM].into_iter().chain(hang_up) {
        // Without a handler the signal ends the process, and the journal and the workers survive that.
        let _ = signal_hook::flag::register_conditional_default(signal, INTERRUPTED.clone());
        let _ = signal_hook::flag::register(signal, INTERRUPTED.clone());
    }
}

pub fn happened() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}
