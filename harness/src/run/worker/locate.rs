//! Finds a probed device again, in a new process.

use std::time::{Duration, Instant};

use crate::backend::Backend;
use crate::device::{Device, Error, Result};
use crate::run::protocol::ListedDevice;

/// A card stays busy for a moment after the process that had it has ended.
const PATIENCE: Duration = Duration::from_secs(2);
const PAUSE: Duration = Duration::from_millis(100);

/// The device, and its place in the driver's list. That moves when an earlier card drops out.
pub fn find(backend: &Backend, wanted: &ListedDevice) -> Result<(usize, Box<dyn Device>)> {
    let count = (backend.count)()?;
    let at = |index| {
        let device = (index < count).then(|| (backend.open)(index));
        let device = device.ok_or_else(|| Error::Refused("the driver no longer lists it".into()))??;
        match device.signature()? {
            signature if signature == wanted.signature => Ok((index, device)),
            signature => Err(Error::Refused(format!("another device has taken its place: {signature}"))),
        }
    };
    at(wanted.index)
        .or_else(|error| (0..count).filter(|_| wanted.info.is_card()).find_map(|index| at(index).ok()).ok_or(error))
}

/// A card is claimed at once, so that no test is blamed if it is busy.
pub fn open(backend: &Backend, wanted: &ListedDevice) -> Result<Box<dyn Device>> {
    wait_until_free(|| {
        let (_, device) = find(backend, wanted)?;
        match wanted.info.is_card().then(|| device.memory().err()).flatten() {
            Some(busy @ Error::Busy(_)) => Err(busy),
            _ => Ok(device),
        }
    })
}

/// `device`, joined to `peer`.
pub fn join(backend: &Backend, device: &dyn Device, peer: &ListedDevice) -> Result<Box<dyn Device>> {
    let (index, _) = find(backend, peer).map_err(|error| Error::Setup(format!("the peer is gone: {error}")))?;
    wait_until_free(|| device.join(index)).map_err(|error| match error {
        Error::Busy(why) => Error::Setup(format!("the peer is busy: {why}")),
        other => other,
    })
}

fn wait_until_free<T>(claim: impl Fn() -> Result<T>) -> Result<T> {
    let start = Instant::now();
    loop {
        match claim() {
            Err(Error::Busy(_)) if start.elapsed() < PATIENCE => std::thread::sleep(PAUSE),
            outcome => return outcome,
        }
    }
}
