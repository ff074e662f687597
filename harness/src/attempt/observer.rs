//! Lets `repro` learn what a test checks, so that a program of its own can check the same.

use super::{Allowed, Attempt, Fault, Freedom, Guards, Repetition, Script};

/// While an attempt has one, no output fails, so that the operation goes through all its rounds.
pub trait Observer: Sync {
    /// The last read was of an output. `poison` is what its elements started from, unless it is also an input.
    fn output(&self, guards: &Guards, element_size: usize, poison: Option<u64>, padded: bool);

    /// What is free in the output that was read last.
    fn freedom(&self, element: crate::tensor::ElementType, freedom: &Freedom);

    /// What an output may hold, from its first element to its last. The first word on an output stands.
    fn values(&self, output: &str, make: &dyn Fn() -> Vec<Allowed>);

    /// The digest that an output must have, once each NaN of `nans` has been made the quiet one.
    fn digest(&self, output: &str, digest: &str, nans: Option<crate::tensor::ElementType>);

    /// A list of commands is not played to a device at all, since its scripts say everything.
    fn scripts(&self, scripts: Vec<Script>, repetition: Repetition);
}

impl Attempt<'_> {
    /// For an operation whose next call depends on what the device has just returned.
    pub fn refuse_observer(&self) -> Result<(), Fault> {
        self.observer.map_or(Ok(()), |_| Err(Fault::Error("it is checked on the device".into())))
    }

    /// See [`Observer::values`]. It costs nothing unless there is an observer.
    pub fn allow(&self, output: &str, make: impl Fn() -> Vec<Allowed>) {
        self.observer.inspect(|observer| observer.values(output, &make));
    }
}
