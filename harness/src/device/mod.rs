//! The contract between operations and back ends: what a device says of itself, what a test needs of
//! it, its errors, and the small traits through which it is driven.
//!
//! It names no vendor library and judges nothing. Back ends implement it, and everything else uses it.

mod api;
pub mod commands;
mod compute;
pub mod convert;
pub mod decode;
mod error;
mod gemm;
mod health;
mod image;
mod info;
mod memory;
mod needs;
pub mod network;
mod open;
pub mod pair;
pub mod storage;

pub use api::{Api, HOST, Language, Service};
pub use compute::*;
pub use error::{Error, Result};
pub use gemm::*;
pub use health::{Health, Monitor};
pub use image::*;
pub use info::{Capability, DeviceInfo, Limits, Nature, Unavailable, is_firmware, misspelt_capability};
pub use memory::*;
pub use needs::{Needs, VideoNeeds};
pub use open::Device;
