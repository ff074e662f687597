//! One test, not yet run.

use std::sync::Arc;

use super::probe::ProbedDevice;
use crate::device::{Error, Needs};
use crate::op::Traffic;
use crate::results::{Status, Test, name};
use crate::suite::{Case, Variant};

#[derive(Clone)]
pub struct Job {
    pub name: String,
    pub case: Arc<Case>,
    /// The variant's place in its case.
    pub index: usize,
    pub device: Arc<ProbedDevice>,
    /// The second device, in a test of two.
    pub peer: Option<Arc<ProbedDevice>>,
    pub needs: Arc<Needs>,
    /// See [`crate::attempt::Attempt::seed`].
    pub seed: u64,
}

/// The name of a variant's test on these devices.
pub fn name_on(case: &Case, variant: &Variant, device: &ProbedDevice, peer: Option<&ProbedDevice>) -> String {
    match peer {
        Some(peer) => name::of_test(&case.file.name, &name::towards(&variant.name, &peer.id), &device.id),
        None => name::of_test(&case.file.name, &variant.name, &device.id),
    }
}

impl Job {
    pub fn variant(&self) -> &Variant {
        &self.case.variants[self.index]
    }

    pub fn fingerprint(&self) -> &str {
        self.case.fingerprint(self.variant())
    }

    pub fn devices(&self) -> impl Iterator<Item = &ProbedDevice> {
        [&*self.device].into_iter().chain(self.peer.as_deref())
    }

    /// Why the test is skipped, if it is. What a device that cannot be opened would skip is not known.
    pub fn skip(&self) -> Option<String> {
        let variant = self.variant();
        let is_alone = variant.operation.traffic().is_some() && self.peer.is_none();
        let lacking = |device: &ProbedDevice| {
            let required = variant.header.requires.iter().find_map(|capability| device.info.lacks(capability));
            required.or_else(|| self.needs.unmet(&device.info)).filter(|_| device.info.unavailable.is_none())
        };
        (self.device.absent.clone())
            .or_else(|| is_alone.then(|| Error::no_peer().to_string()))
            .or_else(|| lacking(&self.device))
            .or_else(|| Some(format!("its peer {}", lacking(self.peer.as_ref()?)?)))
    }

    /// Why the test cannot be carried out, if one of its devices cannot be opened.
    pub fn obstacle(&self) -> Option<String> {
        self.devices().find_map(ProbedDevice::obstacle)
    }

    /// Whether a device of the test takes only one process at a time.
    pub fn needs_exclusive_process(&self) -> bool {
        self.devices().any(|device| device.info.exclusive_process)
    }

    /// Whether the test has its hardware to itself, even when it is not timed.
    pub fn cannot_share(&self) -> bool {
        self.needs.exclusive || self.peer.is_some() || self.needs_exclusive_process()
    }

    /// Whether the test has its hardware to itself.
    pub fn is_exclusive(&self) -> bool {
        self.variant().timing().is_some() || self.cannot_share()
    }

    pub fn result(&self, status: Status, message: Option<String>) -> Test {
        Test {
            name: self.name.clone(),
            case: self.case.file.name.clone(),
            variant: self.variant().name.clone(),
            device: self.device.id.clone(),
            peer: self.peer.as_ref().map(|peer| peer.id.clone()),
            both_ways: self.variant().operation.traffic() == Some(Traffic::BothWays),
            op: self.variant().header.op.clone(),
            content: self.fingerprint().into(),
            status,
            message,
            ..Test::default()
        }
    }
}
