//! Tables of devices' stacks and health.

use super::Table;
use crate::device::Health;
use crate::results::Device;
use crate::verdict::gate::stack;
use crate::verdict::gate::stack::{Facts, UNKNOWN};

/// A page describes no more devices than this in full.
pub const DESCRIBED: usize = 32;

/// A row for each fact, with a cell for each side.
pub fn fact_rows(place: &str, sides: &[Facts]) -> Vec<Vec<String>> {
    let names: indexmap::IndexSet<_> = sides.iter().flat_map(Facts::keys).collect();
    let row = |name: &String| {
        let cells = sides.iter().map(|facts| facts.get(name).map(|values| values.join(", ")).unwrap_or_default());
        [place.into(), name.clone()].into_iter().chain(cells).collect()
    };
    names.into_iter().map(row).collect()
}

pub fn stack_rows(place: &str, sides: &[Option<&Device>]) -> Vec<Vec<String>> {
    fact_rows(place, &sides.iter().map(|device| device.map(stack::of_device).unwrap_or_default()).collect::<Vec<_>>())
}

/// `devices` are each a label and the device in one run.
pub fn health<'a>(devices: impl Iterator<Item = (String, &'a Device)>) -> Table {
    let readings = |health: &Option<Health>| -> Facts {
        let readings = health.clone().unwrap_or_default().readings();
        readings.into_iter().map(|(name, value)| (name.into(), vec![value.unwrap_or(UNKNOWN.into())])).collect()
    };
    let watched = devices.filter(|(_, device)| device.health_before.is_some() || device.health_after.is_some());
    let rows = watched
        .take(DESCRIBED)
        .flat_map(|(label, device)| fact_rows(&label, &[&device.health_before, &device.health_after].map(readings)));
    Table::new("Health", &["Device", "Reading", "At the start", "At the end"], rows).detail()
}

/// The device's name, and what it really is unless it is hardware.
pub fn model(device: &Device) -> String {
    match device.info.nature {
        crate::device::Nature::Hardware => device.info.name.clone(),
        nature => format!("{} ({nature})", device.info.name),
    }
}
