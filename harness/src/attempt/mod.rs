//! One try of an operation on a device, and the checking that all operations share.
//!
//! It reaches a device only through the traits of `device/`, and knows no operation and no case format.

pub mod compare;
mod fault;
pub mod guarded;
pub mod picture;
pub mod sabotage;
mod state;
mod timing;
pub mod working_folder;

pub use fault::Fault;
pub use state::{Attempt, Golden, POISONS, Round, Settings, Work};
pub use timing::TimingKeys;
