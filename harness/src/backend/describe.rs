//! What several back ends need in order to describe a device.

use crate::device::{DeviceInfo, Error, Result};

pub fn uuid_text(bytes: [u8; 16]) -> String {
    [0..4, 4..6, 6..8, 8..10, 10..16].map(|group| hex::encode(&bytes[group])).join("-")
}

/// Records a capability by the outcome of loading its library, and gives what was loaded.
///
/// A library that is installed and broken is still claimed, so that its tests fail instead of being skipped.
pub fn record_capability<T>(device: &mut DeviceInfo, name: &str, loaded: Result<T>) -> Option<T> {
    match &loaded {
        Err(Error::Unsupported(why)) => _ = device.missing.insert(name.into(), why.clone()),
        _ => _ = device.capabilities.insert(name.into()),
    }
    loaded.ok()
}

/// The same for a capability that is named after its library. It also records the version, if known.
pub fn record_library(device: &mut DeviceInfo, name: &str, version: Result<Option<String>>) {
    let version = record_capability(device, name, version).flatten();
    if device.has(name) {
        device.stack.insert(name.into(), version);
    }
}
