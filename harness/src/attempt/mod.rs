//! One try of an operation on a device, and the checking that all operations share.
//!
//! An operation puts its data in [`Guarded`] buffers and wraps each result in an [`Output`], which poisons
//! it, checks its guards, finds unwritten elements and lets `selftest` corrupt it. The operation only
//! judges values, and collects the wrong ones in [`Mismatches`]. A [`Fault`] carries them, and words them.
//!
//! It reaches a device only through the traits of `device/`, and knows no operation and no case format.

mod allowed;
mod failure;
mod fault;
mod freedom;
mod guarded;
mod guards;
pub mod large;
mod leeway;
mod log;
mod mismatch;
mod observer;
mod output;
pub mod picture;
pub mod room;
mod sabotage;
mod script;
mod signature;
mod state;
mod timing;
mod tolerance;
mod working_folder;

pub use allowed::{Allowed, accepted};
pub use failure::{Detail, Finding};
pub use fault::Fault;
pub use freedom::Freedom;
pub use guarded::{Guarded, Location};
pub use guards::{GUARD_BYTES, Guards, guard_bytes, outside};
pub use leeway::{Leeway, RecordedKeys};
pub use log::{Log, Logged};
pub use mismatch::{Mismatch, Mismatches, SHOWN, differing, flipped_bits};
pub use observer::Observer;
pub use output::Output;
pub use sabotage::*;
pub use script::{Amount, Contents, Expected, Line, Repetition, Script};
pub use state::{Attempt, Golden, POISONS, Round, Settings, Work};
pub use timing::TimingKeys;
pub use tolerance::Tolerance;
pub use working_folder::*;

pub use crate::results::Kind;
