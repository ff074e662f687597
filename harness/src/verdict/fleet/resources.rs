//! Cards of one model should have the same links and limits. This finds those that do not.

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use super::peers::majority;
use crate::results::Device;
use crate::verdict::gate::stack;

#[derive(Debug, Serialize)]
pub struct OddResource {
    pub device: String,
    pub resource: String,
    /// `None` could not be read.
    pub amount: Option<u64>,
    pub usual: Option<u64>,
    /// How many cards have the usual amount.
    pub peers: usize,
}

impl std::fmt::Display for OddResource {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let [amount, usual] = [self.amount, self.usual].map(stack::amount);
        let peers = crate::text::count(self.peers, "peer");
        write!(f, "{} has {} {amount}, against {usual} on {peers}", self.device, self.resource)
    }
}

/// Where no amount has a majority, as between two cards, the largest is the usual one.
pub fn odd_ones(devices: &[Device]) -> Vec<OddResource> {
    let mut models = IndexMap::<_, Vec<_>>::new();
    for device in devices.iter().filter(|device| device.info.unavailable.is_none() && !device.info.resources.is_empty())
    {
        models.entry((&device.info.api, &device.info.name)).or_default().push(device);
    }
    let mut odd = Vec::new();
    for cards in models.values() {
        for resource in cards.iter().flat_map(|card| card.info.resources.keys()).collect::<IndexSet<_>>() {
            let amounts: Vec<_> = cards.iter().map(|card| card.info.resource(resource)).collect();
            let usual = majority(amounts.iter().copied())
                .map_or_else(|| amounts.iter().copied().max().flatten(), |(usual, _)| usual);
            let peers = amounts.iter().filter(|amount| **amount == usual).count();
            for (card, amount) in cards.iter().zip(amounts).filter(|(_, amount)| *amount != usual) {
                odd.push(OddResource { device: card.id.clone(), resource: resource.clone(), amount, usual, peers });
            }
        }
    }
    odd
}
