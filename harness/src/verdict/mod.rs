//! Judges finished runs: an update by the runs before and after it, a device against its peers in a
//! fleet, and a device's health.
//!
//! It reads run folders through `results/` and policies through `keys/`. It opens no device and prints nothing.

#[cfg(feature = "cli")]
pub mod cause;
#[cfg(feature = "cli")]
pub mod fleet;
#[cfg(feature = "cli")]
pub mod gate;
pub mod health;
#[cfg(feature = "cli")]
pub mod links;
pub mod speed;
pub mod version;
