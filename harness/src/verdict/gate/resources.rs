//! What a device has less of after an update.

use std::fmt;

use crate::device::{DeviceInfo, Limits, Nature};

/// A driver's reserve of memory changes a little from one version to the next. Links and limits have no such margin.
const MARGIN_PERCENT: f64 = 2.0;

/// How much of a size that [`wanders`] must go before it counts, in percent.
const WANDERING_MARGIN_PERCENT: f64 = 40.0;

type Resource = (&'static str, fn(&Limits) -> u64);

/// By their names among the facts of the stack.
const RESOURCES: [Resource; 3] = [
    ("memory_bytes", |limits| limits.memory_bytes),
    ("allocation_bytes", |limits| limits.allocation_bytes),
    ("compute_units", |limits| limits.compute_units as u64),
];

pub struct Loss<'a> {
    pub name: &'a str,
    before: u64,
    /// `None` can no longer be read.
    after: Option<u64>,
}

impl Loss<'_> {
    fn percent(&self) -> f64 {
        self.before.saturating_sub(self.after.unwrap_or(0)) as f64 * 100.0 / self.before.max(1) as f64
    }
}

impl fmt::Display for Loss<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { name, before, after } = self;
        match after {
            Some(after) => write!(f, "lost resource: {name} fell by {:.1}%, from {before} to {after}", self.percent()),
            None => write!(f, "lost resource: {name} was {before}, and can no longer be read"),
        }
    }
}

/// Drivers for processors derive their memory sizes from the state of the machine at the moment.
pub fn wanders(info: &DeviceInfo, limit: &str) -> bool {
    info.nature != Nature::Hardware && ["memory_bytes", "allocation_bytes"].contains(&limit)
}

/// `margin_percent` is the policy's, if it sets one.
pub fn lost<'a>(
    old: &'a DeviceInfo,
    new: &'a DeviceInfo,
    margin_percent: Option<f64>,
) -> impl Iterator<Item = Loss<'a>> {
    let sizes = RESOURCES.map(|(name, of)| {
        let least = if wanders(new, name) { WANDERING_MARGIN_PERCENT } else { 0.0 };
        (
            Loss { name, before: of(&old.limits), after: Some(of(&new.limits)) },
            margin_percent.unwrap_or(MARGIN_PERCENT).max(least),
        )
    });
    let links_and_limits = old.resources.iter().filter_map(move |(name, before)| {
        Some((Loss { name, before: (*before)?, after: new.resource(name) }, margin_percent.unwrap_or(0.0)))
    });
    sizes.into_iter().chain(links_and_limits).filter_map(|(loss, margin)| (loss.percent() > margin).then_some(loss))
}
