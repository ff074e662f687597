//! Peer access, and copies between two cards.

use std::sync::Arc;

use cudarc::driver::sys::{CUdevice, CUresult};

use super::context::Context;
use super::driver::{Status, check, cu, driver};
use super::memory::part;
use super::stream::Stream;
use crate::device::pair::{Crossing, Link, Means, Route};
use crate::device::{DeviceInfo, Error, Result};

const ALREADY_ENABLED: Status = CUresult::CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED as Status;

fn can_reach(device: CUdevice, peer: CUdevice) -> Result<bool> {
    let mut answer = 0;
    // SAFETY: the call writes one integer.
    unsafe { cu!(cuDeviceCanAccessPeer(&mut answer, device, peer)) }.map(|()| answer != 0)
}

/// Counts the cards whose memory this one can reach. Asking opens none of them.
pub fn describe(device: CUdevice, info: &mut DeviceInfo) -> Result<()> {
    let others: Vec<_> = (0..super::count()?).filter_map(|index| super::device(index).ok()).collect();
    let reached =
        others.iter().filter(|other| **other != device && can_reach(device, **other).unwrap_or(false)).count();
    if others.len() > 1 {
        info.resources.insert("peers".into(), Some(reached as u64));
    }
    info.capabilities.extend((reached > 0).then(|| "peer_access".into()));
    Ok(())
}

pub struct Peers {
    own: Arc<Context>,
    pub peer: Context,
    streams: [Stream; 2],
}

impl Peers {
    pub fn new(own: &Arc<Context>, peer: CUdevice) -> Result<Self> {
        let peer = Context::new(peer)?;
        Ok(Self { streams: [Stream::new(own)?, Stream::new(&peer)?], own: own.clone(), peer })
    }

    fn start(&self, crossing: &Crossing) -> Result<()> {
        let [sender, receiver] = crossing.ends(self.streams.each_ref());
        let from = part(crossing.from, crossing.offset, crossing.size)?;
        let to = part(crossing.to, crossing.offset, crossing.size)?;
        sender.context.bind()?;
        // SAFETY: both ranges lie in their buffers, which outlive the wait in `carry`.
        unsafe { cu!(cuMemcpyPeerAsync(to, receiver.context.0, from, sender.context.0, crossing.size, sender.stream)) }
    }
}

/// Access goes one way. `false` if the card cannot have it.
fn enable_access(from: &Context, to: &Context) -> Result<bool> {
    if !can_reach(from.device, to.device)? {
        return Ok(false);
    }
    from.bind()?;
    // SAFETY: the context is alive, and the flags must be zero.
    match unsafe { driver()?.cuCtxEnablePeerAccess.clone()?(to.handle.0, 0) } {
        ALREADY_ENABLED => Ok(true),
        status => check("cuCtxEnablePeerAccess", status).map(|()| true),
    }
}

impl Link for Peers {
    fn connect(&self, direct: bool) -> Result<Route> {
        if !direct {
            return Ok(Route::ThroughHost);
        }
        enable_access(&self.peer, &self.own)?;
        Ok(if enable_access(&self.own, &self.peer)? { Route::PeerAccess } else { Route::ThroughHost })
    }

    fn carry(&self, means: Means, crossings: &[Crossing]) -> Result<()> {
        if means == Means::Migration {
            return Err(Error::Unsupported("a CUDA buffer stays on its card".into()));
        }
        let started = crossings.iter().try_for_each(|crossing| self.start(crossing));
        self.streams.iter().map(Stream::finish).fold(started, Result::and)
    }
}

/// The contexts outlive this, and a card may have only eight peers at a time.
impl Drop for Peers {
    fn drop(&mut self) {
        for (from, to) in [(&*self.own, &self.peer), (&self.peer, &self.own)] {
            // SAFETY: the context is alive, and no work is pending. Without access, the call only fails.
            let _ = from.bind().and_then(|()| unsafe { cu!(cuCtxDisablePeerAccess(to.handle.0)) });
        }
    }
}
