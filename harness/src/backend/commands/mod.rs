//! What the back ends share to carry out lists of commands.

mod printed;
mod signal;
mod window;

pub use printed::Printed;
pub use signal::{Openers, Signal, check_gates_held};
pub use window::{HostBytes, Window};

use crate::device::{Error, Result};

/// For a driver that cannot tell what it holds. This is all of it on a processor, and the host's part elsewhere.
pub fn process_bytes() -> Result<u64> {
    crate::system::resident_bytes().ok_or_else(|| Error::Setup("cannot read /proc/self/status".into()))
}

/// For a step that names something which is not there, or that this API does not have. `check` lets neither through.
pub fn misuse(what: &str) -> Error {
    Error::Setup(format!("this step cannot be taken here: {what}"))
}
