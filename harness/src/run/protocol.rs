//! What the supervisor and a worker say to each other, a line of JSON at a time.

use serde::{Deserialize, Serialize};

use super::plant::{Plant, Seen};
use crate::attempt::Settings;
use crate::attempt::room::Room;
use crate::device::DeviceInfo;
use crate::device::pair::Exported;
use crate::results::{Evidence, Signature, Status};
use crate::suite;
use crate::suite::CaseFile;

/// The argument that makes the program, or a test binary, a worker.
pub const WORKER_FLAG: &str = "--proofmark-worker";

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Answered by a [`Probe`].
    Probe(String),
    /// Answered by `Result<(), device::Error>`, as is the next.
    Open(Box<OpenRequest>),
    /// From one worker to another.
    CopyShared(SharedCopy),
    /// Answered by an [`Outcome`].
    Run(Box<TestRequest>),
    /// Answered by an `Option<Health>` for each device. The first request starts the watch.
    Health(Vec<DeviceInfo>),
    /// Answered by the end of the process.
    Quit,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Probe {
    pub devices: Vec<ListedDevice>,
    pub absent: Option<String>,
    pub broken: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct SharedCopy {
    pub from: Exported,
    pub to: Exported,
    /// In both buffers.
    pub offset: usize,
    pub size: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ListedDevice {
    pub index: usize,
    /// Tells this device from others, so that a worker can check that it has opened the same one.
    pub signature: String,
    pub info: DeviceInfo,
}

#[derive(Serialize, Deserialize)]
pub struct OpenRequest {
    pub device: ListedDevice,
    pub settings: Settings,
    pub options: suite::Options,
    /// Once the driver is loaded, the scratch folder becomes the working folder.
    pub works_in_scratch: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Purpose {
    Test,
    /// Collect digests for goldens.
    Bless,
    /// See whether the test notices planted faults.
    Selftest,
}

#[derive(Serialize, Deserialize)]
pub struct TestRequest {
    pub name: String,
    pub file: CaseFile,
    pub variant: usize,
    pub fingerprint: String,
    pub peer: Option<ListedDevice>,
    pub purpose: Purpose,
    /// Asks for a short explanation of a failure, since nobody will read a full one.
    pub brief: bool,
    pub seed: u64,
    pub room: Room,
    pub plant: Plant,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Outcome {
    pub status: Status,
    pub message: Option<String>,
    pub signature: Option<Signature>,
    pub evidence: Evidence,
    /// The driver may be damaged, so the worker must be replaced.
    pub spoils_worker: bool,
    /// How the driver's floating-point mode differed from the default.
    pub float_mode: Option<String>,
    pub seen: Seen,
}

impl Outcome {
    pub fn of(status: Status, message: impl Into<String>) -> Self {
        Self { status, message: Some(message.into()), ..Self::default() }
    }
}
