//! Two devices in one process, and one device in two processes.

use serde::{Deserialize, Serialize};

use super::{Buffer, Result};

/// What joins a device to its peer.
pub trait Link: Sync {
    /// Lets the two reach each other's memory where they can, if `direct`. Says how data will then travel.
    fn connect(&self, direct: bool) -> Result<Route>;

    /// Starts all the crossings before it waits for any.
    fn carry(&self, means: Means, crossings: &[Crossing]) -> Result<()>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    PeerAccess,
    ThroughHost,
    /// Buffers belong to both devices, and the driver moves them as it sees fit.
    OneContext,
}

impl Route {
    pub fn name(self) -> &'static str {
        match self {
            Self::PeerAccess => "peer-access",
            Self::ThroughHost => "through-host",
            Self::OneContext => "one-context",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Means {
    /// The sender copies to the receiver's buffer.
    Copy,
    /// The sender's buffer moves to the receiver, which copies it.
    Migration,
}

/// Bytes that go from a buffer of one device to the same place in a buffer of the other.
#[derive(Clone, Copy)]
pub struct Crossing<'a> {
    pub is_from_peer: bool,
    pub from: &'a dyn Buffer,
    pub to: &'a dyn Buffer,
    pub offset: usize,
    pub size: usize,
}

impl Crossing<'_> {
    /// The sender and the receiver, given what stands for the device and for its peer.
    pub fn ends<T>(&self, [own, peer]: [T; 2]) -> [T; 2] {
        if self.is_from_peer { [peer, own] } else { [own, peer] }
    }
}

/// What another process needs to reach a buffer.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Exported {
    /// The driver's name for the whole allocation.
    pub handle: Vec<u8>,
    /// Where the buffer starts in it.
    pub offset: usize,
    pub size: usize,
}

pub trait Sharing: Sync {
    /// The buffer must outlive every import.
    fn export(&self, buffer: &dyn Buffer) -> Result<Exported>;

    /// Only for a buffer of another process.
    fn import(&self, exported: &Exported) -> Result<Box<dyn Buffer>>;
}

/// A second process that has the device open. It keeps each buffer that it has imported.
pub trait Guest {
    fn copy(&mut self, from: &Exported, to: &Exported, offset: usize, size: usize) -> Result<()>;

    /// Gives the buffers up, and ends.
    fn leave(&mut self) -> Result<()>;
}

/// Starts a [`Guest`].
pub type Invitation<'a> = &'a (dyn Fn() -> Result<Box<dyn Guest>> + Sync);
