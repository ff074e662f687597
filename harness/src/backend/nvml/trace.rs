//! Power, clocks and temperature over time.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, SystemTime};

use super::abi::check;
use super::watch::throttle_reasons;
use super::{Card, Clocks, card, read};
use crate::backend::library::call;
use crate::backend::relay::float_mode::as_driver;
use crate::device::{DeviceInfo, Monitor};
use crate::results::Reading;

const INTERVAL: Duration = Duration::from_millis(500);
/// `nvmlClocksEventReasonGpuIdle`, which holds nothing back.
const IDLE: u64 = 1;

/// Does `work`, and reads the card at intervals meanwhile. A device that NVML does not list has no readings.
pub fn trace<T>(device: &DeviceInfo, work: impl FnOnce() -> T) -> (T, Vec<Reading>) {
    let Ok(card) = as_driver(|| card(device)) else { return (work(), Vec::new()) };
    thread::scope(|scope| {
        let (working, ended) = mpsc::channel::<()>();
        let reader = scope.spawn(move || {
            let wait = || ended.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout);
            std::iter::from_fn(|| wait().then(|| reading(device, card))).collect()
        });
        let outcome = work();
        drop(working);
        (outcome, reader.join().unwrap_or_default())
    })
}

fn reading(device: &DeviceInfo, (nvml, card): Card) -> Reading {
    let now = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    let clocks = Clocks.clocks(device);
    // SAFETY: each call writes one integer of the type that its pointer has.
    as_driver(|| unsafe {
        let throttle = read(|to| call!(nvml, nvmlDeviceGetCurrentClocksThrottleReasons?(card, to)));
        Reading {
            milliseconds: now.as_millis() as u64,
            watts: read(|to| call!(nvml, nvmlDeviceGetPowerUsage?(card, to))).ok().map(|milliwatts| milliwatts / 1000),
            celsius: read(|to| call!(nvml, nvmlDeviceGetTemperature?(card, 0, to))).ok(),
            clocks,
            throttle: throttle.ok().map(|reasons| throttle_reasons(reasons & !IDLE)),
        }
    })
}
