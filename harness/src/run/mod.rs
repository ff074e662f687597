//! Planning, the supervisor and the worker.
//!
//! [`Plan`] pairs a suite's variants with the probed devices. A [`Session`] hands the resulting
//! [`Job`]s to worker processes, and keeps the run's folder.
//!
//! No other folder imports `backend/`. Only `worker/` calls into a driver; the other files read
//! the back ends' tables, which loads no vendor library.

pub mod aliases;
pub mod config;
mod executor;
mod failure_files;
pub mod interrupt;
mod job;
pub mod known;
pub mod machine;
mod options;
mod plan;
mod plant;
mod pool;
mod prepare;
mod probe;
mod process;
mod protocol;
mod require;
mod schedule;
mod selection;
mod selftest;
mod session;
mod settle;
mod shortage;
mod supervisor;
mod unselected;
mod watch;
pub mod worker;

pub use executor::Executor;
pub use job::Job;
pub use options::{Options, path_from};
pub use plan::Plan;
pub use probe::{Inventory, ProbedDevice, api_named};
pub use protocol::Purpose;
pub use schedule::BYTES_PER_WORKER;
pub use session::Session;
pub use supervisor::run_unrecorded;
