//! What every operation implements.

use std::time::Duration;

use serde::de::DeserializeOwned;

use crate::attempt::{Attempt, Fault};
use crate::device::{Api, Device, DeviceInfo, Needs};
use crate::keys::{Files, Mistakes};
use crate::tensor::Digests;

/// What a test sends over the link from its device to a peer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Traffic {
    OneWay,
    BothWays,
}

/// One variant, checked and ready to run. It holds recipes, not data: a suite has very many.
pub trait Operation: Send + Sync {
    /// What a device of this API must have. `None` if the case makes no test on the API.
    ///
    /// Only an unmet need shows as a skip under nextest, so [`Fault::Skip`] is for what cannot be known sooner.
    fn needs(&self, api: &Api) -> Option<Needs>;

    /// The same for one device, where sizes depend on it.
    fn needs_on(&self, api: &Api, _device: &DeviceInfo) -> Option<Needs> {
        self.needs(api)
    }

    /// With traffic, there is a test for each ordered pair of devices, and `run` is given one from [`Device::join`].
    fn traffic(&self) -> Option<Traffic> {
        None
    }

    /// Whether `run` calls [`Attempt::check_golden`].
    fn uses_golden(&self) -> bool {
        false
    }

    /// The goldens by the host reference. Without one, `bless` needs a device.
    fn reference_digests(&self) -> Option<Result<Digests, Fault>> {
        None
    }

    /// The outputs whose goldens hold values, in files beside the digests.
    fn golden_values(&self) -> Vec<&str> {
        Vec::new()
    }

    /// How long the user's own code may take on the host, or the case asks to go on. It is added to the time limit.
    fn host_time(&self, _is_blessing: bool) -> Duration {
        Duration::ZERO
    }

    /// Whether the test is timed even without `[timing]`.
    fn timed_by_default(&self) -> bool {
        false
    }

    /// The key of [`Attempt::leeway`] that `run` obeys. A case may not give another.
    fn leeway_key(&self) -> Option<&'static str> {
        None
    }

    fn run(&self, device: &dyn Device, attempt: &mut Attempt) -> Result<(), Fault>;
}

/// An operation's keys as a case writes them, with matrix values filled in.
/// Doc comments on the fields become the editor's help.
pub trait OperationKeys: DeserializeOwned {
    /// Finds every mistake that can be found without a device. It runs for each variant, so it is quick.
    fn check(self, files: &Files) -> Result<Box<dyn Operation>, Mistakes>;
}
