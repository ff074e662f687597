//! What can go wrong in a back end, sorted by whose fault it is.

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error, serde::Serialize, serde::Deserialize)]
pub enum Error {
    /// A library, device or capability is absent, and nothing claimed it. Gives the remedy.
    #[error("{0}")]
    Unsupported(String),
    /// The compiler refused a program. Holds its log.
    #[error("the program does not build:\n{0}")]
    Build(String),
    /// A call that should have worked did not. Names the call and its status.
    #[error("{0}")]
    Refused(String),
    /// Like `Refused`, where the driver says that it has no more memory.
    #[error("{0}")]
    OutOfMemory(String),
    /// The context cannot be used again, as after an illegal address on CUDA.
    #[error("{0}")]
    Poisoned(String),
    /// Another process has the device, or its compute mode keeps this one out.
    #[error("{0}")]
    Busy(String),
    /// The machine or the case is at fault, not the device.
    #[error("{0}")]
    Setup(String),
}

impl Error {
    pub fn no_peer() -> Self {
        Self::Unsupported("needs a second device of the same driver".into())
    }
}
