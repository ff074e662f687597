//! libcuda: peer access, and copies between cards.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::time::Duration;

use crate::context::{card_of, current};
use crate::memory::on_card;
use crate::node::{LinkFault, link_has};
use crate::{device, export, give};

const UNSUPPORTED: u32 = 217;
const ALREADY_ENABLED: u32 = 704;
const NOT_ENABLED: u32 = 705;

/// Each card with a peer whose memory it may reach.
static ENABLED: Mutex<BTreeSet<(usize, usize)>> = Mutex::new(BTreeSet::new());

fn can_access(card: usize, peer: usize) -> bool {
    card != peer && !link_has(card, peer, LinkFault::NoAccess)
}

export! {
    fn cuDeviceCanAccessPeer(answer: *mut i32, device: i32, peer: i32) {
        give(answer, can_access(device::card(device)?, device::card(peer)?).into())
    }

    fn cuCtxEnablePeerAccess(peer: usize, _flags: u32) {
        let link = (current()?, card_of(peer)?);
        can_access(link.0, link.1).then_some(()).ok_or(UNSUPPORTED)?;
        ENABLED.lock().unwrap().insert(link).then_some(()).ok_or(ALREADY_ENABLED)
    }

    fn cuCtxDisablePeerAccess(peer: usize) {
        ENABLED.lock().unwrap().remove(&(current()?, card_of(peer)?)).then_some(()).ok_or(NOT_ENABLED)
    }

    fn cuMemcpyPeerAsync(to: usize, to_context: usize, from: usize, from_context: usize, size: usize, stream: usize) {
        assert_eq!(card_of(stream)?, current()?, "the stream is of another context");
        let link = (card_of(from_context)?, card_of(to_context)?);
        let to = on_card(link.1, to, size)?;
        to.copy_from(on_card(link.0, from, size)?, size);
        let is_direct = ENABLED.lock().unwrap().contains(&link);
        let plays = |fault| is_direct && link_has(link.0, link.1, fault);
        if plays(LinkFault::Corrupts) {
            *to.add(size / 2) ^= 0x10;
        } else if plays(LinkFault::Slow) {
            std::thread::sleep(Duration::from_millis(200));
        } else if plays(LinkFault::Hangs) {
            std::thread::sleep(Duration::MAX);
        }
        Ok(())
    }
}
