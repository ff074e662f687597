//! A declarative conformance test suite for accelerators.
//!
//! [`Harness`] turns a folder of cases into `cargo test` tests. The hidden modules serve the
//! `proofmark` program, its tests and its benchmarks, and may change in any release.

// What only a feature uses is unused without it. The default build has every feature, and is linted in full.
#![cfg_attr(not(feature = "default"), allow(dead_code, unused_imports))]

mod attempt;
#[allow(unsafe_code)]
mod backend;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
#[cfg(feature = "video")]
mod codec;
#[doc(hidden)]
pub mod device;
mod disk;
mod keys;
mod language;
mod libtest;
mod math;
mod op;
mod report;
#[cfg(feature = "cli")]
mod repro;
#[doc(hidden)]
pub mod results;
mod run;
mod suite;
mod system;
#[doc(hidden)]
pub mod tensor;
mod text;
mod verdict;
mod workload;

#[doc(hidden)]
pub use include_dir;
pub use libtest::{Embedded, Harness};
pub use results::Tier;
pub use workload::{Array, Call, Element};

/// What the project's own tests and benchmarks need of the private modules.
#[cfg(feature = "default")]
#[doc(hidden)]
pub mod internals {
    pub use crate::attempt::{Attempt, POISONS, Settings};
    pub use crate::backend::{CUDA, HOST, OPENCL};
    pub use crate::codec::{Picture, Software};
    pub use crate::keys::Place;
    pub use crate::op::KINDS;
    pub use crate::op::decode::Stream;
    pub use crate::op::decode::annexb::{Headers, Packets};
    pub use crate::op::storage::blocks;
    pub use crate::run::{Options as RunOptions, Plan, ProbedDevice};
    pub use crate::suite::golden::Goldens;
    pub use crate::suite::header::KEYS;
    pub use crate::suite::{Options, Suite};
}

/// Property tests try the same inputs in every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
