//! Judging: elements against expectations, runs against requirements, and updates.

pub mod fleet;
pub mod gate;
pub mod health;
pub mod speed;
pub mod version;
