//! What the back ends share to carry out lists of commands.

mod printed;
mod signal;
mod window;

pub use printed::Printed;
pub use signal::{Openers, Signal};
pub use window::{HostBytes, Window};

use crate::device::Error;

/// For a step that names something which is not there, or that this API does not have. `check` lets neither through.
pub fn misuse(what: &str) -> Error {
    Error::Setup(format!("this step cannot be taken here: {what}"))
}
