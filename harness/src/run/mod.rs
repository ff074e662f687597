//! Planning, the supervisor and the worker.
//!
//! [`Plan`] pairs a suite's variants with the probed devices. A [`Session`] hands the resulting
//! [`Job`]s to worker processes, and keeps the run's folder.

pub mod config;
mod executor;
pub mod interrupt;
pub mod known;
mod machine;
mod options;
mod plan;
mod pool;
pub mod probe;
mod process;
mod protocol;
pub mod require;
mod session;
mod supervisor;
mod watch;
pub mod worker;

pub use executor::Executor;
pub use options::Options;
pub use plan::{Job, Plan};
pub use probe::{Inventory, Target};
pub use protocol::Purpose;
pub use session::Session;
pub use supervisor::supervise;

/// What the API of this name could ever do, if this build knows it.
pub fn api_named(name: &str) -> Option<&'static crate::device::Api> {
    Some(&crate::backend::named(name)?.api)
}

/// The name of the API that a selector starts with.
pub fn api_of(selector: &str) -> Option<&'static str> {
    Some(api_named(&selector.split('-').next()?.to_ascii_lowercase())?.name)
}

/// Tells why the job could not be done. Diagnostics carry their own prefix.
pub fn complain(error: &anyhow::Error) {
    let prefix = if error.is::<crate::keys::Diagnostics>() { "" } else { "error: " };
    crate::text::warn(format!("{prefix}{error:#}"));
}
