//! A declarative conformance test suite for accelerators.
//!
//! [`Harness`] turns a folder of cases into `cargo test` tests. The other modules serve the
//! `proofmark` program, its tests and its benchmarks, and may change in any release.

#[doc(hidden)]
pub mod attempt;
#[allow(unsafe_code)]
#[doc(hidden)]
pub mod backend;
#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod codec;
#[doc(hidden)]
pub mod device;
#[doc(hidden)]
pub mod disk;
#[doc(hidden)]
pub mod keys;
mod language;
mod libtest;
#[doc(hidden)]
pub mod math;
#[doc(hidden)]
pub mod op;
#[doc(hidden)]
pub mod report;
mod repro;
#[doc(hidden)]
pub mod results;
#[doc(hidden)]
pub mod run;
#[doc(hidden)]
pub mod suite;
#[doc(hidden)]
pub mod tensor;
#[doc(hidden)]
pub mod text;
#[doc(hidden)]
pub mod verdict;
mod workload;

pub use libtest::Harness;

/// Property tests try the same inputs in every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
