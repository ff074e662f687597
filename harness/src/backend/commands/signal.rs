//! Between threads: a flag that is raised once, and the threads that open gates late.

use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;

use crate::device::{Error, Result};

/// Where no rule forbids it, any call may wait for a queue that a gate holds back, and the list would then never come
/// to open that gate. So it gives way after this long.
const LONGEST_HOLD: Duration = Duration::from_secs(10);

/// A worker runs one list at a time.
static GATE_GAVE_WAY: AtomicBool = AtomicBool::new(false);

/// Once a gate has given way, the list no longer means what it says. That is no fault of the driver's.
pub fn check_gates_held() -> Result<()> {
    if GATE_GAVE_WAY.swap(false, Ordering::Relaxed) {
        let seconds = LONGEST_HOLD.as_secs();
        return Err(Error::Setup(format!("a gate was closed for over {seconds} s, perhaps as a call waited for it")));
    }
    Ok(())
}

#[derive(Default)]
pub struct Signal {
    is_raised: Mutex<bool>,
    change: Condvar,
}

impl Signal {
    /// It is never freed, since a faulty driver may call back at any time, and more than once.
    pub fn new() -> &'static Self {
        Box::leak(Box::default())
    }

    /// What a callback is given.
    pub fn as_data(&'static self) -> *mut c_void {
        std::ptr::from_ref(self).cast_mut().cast()
    }

    /// # Safety
    /// `data` must come from [`Signal::as_data`].
    pub unsafe fn from_data(data: *mut c_void) -> &'static Self {
        // SAFETY: the caller vouches that it is a signal, and none is ever freed.
        unsafe { &*data.cast() }
    }

    pub fn raise(&self) {
        *self.is_raised.lock().unwrap() = true;
        self.change.notify_all();
    }

    pub fn wait(&self) {
        self.is_raised_within(Duration::MAX);
    }

    /// Waits as a gate does, which may give way. See [`check_gates_held`].
    pub fn hold(&self) {
        if !self.is_raised_within(LONGEST_HOLD) {
            GATE_GAVE_WAY.store(true, Ordering::Relaxed);
        }
    }

    pub fn is_raised_within(&self, limit: Duration) -> bool {
        *self.change.wait_timeout_while(self.is_raised.lock().unwrap(), limit, |is_raised| !*is_raised).unwrap().0
    }
}

#[derive(Default)]
pub struct Openers(Vec<JoinHandle<Result<()>>>);

impl Openers {
    /// Calls `open` now, or on another thread after the delay.
    pub fn open(&mut self, delay: Option<Duration>, open: impl FnOnce() -> Result<()> + Send + 'static) -> Result<()> {
        let Some(delay) = delay else { return open() };
        self.0.push(std::thread::spawn(move || {
            std::thread::sleep(delay);
            open()
        }));
        Ok(())
    }

    /// Waits for every thread, and gives the first error.
    pub fn join(&mut self) -> Result<()> {
        let outcomes: Vec<_> = self.0.drain(..).map(|thread| thread.join().expect("no opener panics")).collect();
        outcomes.into_iter().collect()
    }
}
