//! Lists a driver's devices. Each keeps its place in the list, whatever state it or another is in.

use crate::backend::{Backend, card, nvml};
use crate::device::{DeviceInfo, Error, Result, Unavailable};
use crate::run::protocol::{ListedDevice, Probe};

pub fn probe(backend: &Backend) -> Probe {
    let count = match (backend.count)() {
        Ok(count) => count,
        Err(Error::Unsupported(why)) => return Probe { absent: Some(why), ..Probe::default() },
        Err(error) => return Probe { broken: vec![error.to_string()], ..Probe::default() },
    };
    let mut listed: Vec<_> = (0..count).map(|index| describe(backend, index)).collect();
    let model = model_card(&listed);
    if model.as_ref().is_some_and(|model| model.family == nvml::FAMILY) {
        add_lost_cards(&mut listed);
    }
    let mut probe = Probe::default();
    for (place, device) in listed.into_iter().enumerate() {
        match (device, &model) {
            (Ok(device), _) => probe.devices.push(device),
            (Err(error), Some(model)) => probe.devices.push(unknown_card(model, place, error)),
            (Err(error), None) => probe.broken.push(format!("device {place} is listed and cannot be opened: {error}")),
        }
    }
    probe
}

fn describe(backend: &Backend, index: usize) -> Result<ListedDevice> {
    let device = (backend.open)(index)?;
    let mut info = device.describe().or_else(|error| match device.identify() {
        Ok(info) if info.is_card() => Ok(DeviceInfo { unavailable: Some(error.into()), ..info }),
        _ => Err(error),
    })?;
    card::describe(&*device, &mut info);
    Ok(ListedDevice { index, signature: device.signature()?, info })
}

/// If the devices that answer are cards of one family, those that do not are taken to be like this one.
fn model_card(listed: &[Result<ListedDevice>]) -> Option<DeviceInfo> {
    let mut known = listed.iter().flatten().map(|device| &device.info);
    let first = known.next().filter(|first| first.is_card())?;
    known.all(|other| other.family == first.family).then(|| first.clone())
}

/// NVIDIA's driver leaves a lost card out, which would give its id to the next. NVML still counts it. The two lists
/// match only if this process was given the whole machine, and the cards are of one model, and so in the bus's order.
fn add_lost_cards(listed: &mut Vec<Result<ListedDevice>>) {
    let losses = nvml::losses();
    let sound = losses.iter().filter(|loss| loss.is_none()).count();
    if sound == listed.len() && std::env::var_os("CUDA_VISIBLE_DEVICES").is_none() {
        for (place, loss) in losses.into_iter().enumerate() {
            loss.into_iter().for_each(|why| listed.insert(place, Err(Error::Poisoned(why))));
        }
    }
}

fn unknown_card(model: &DeviceInfo, place: usize, error: Error) -> ListedDevice {
    let DeviceInfo { api, family, driver, nature, .. } = model.clone();
    let unavailable = Some(Unavailable::from(error));
    let info = DeviceInfo { api, family, driver, nature, name: "unknown".into(), unavailable, ..DeviceInfo::default() };
    ListedDevice { index: place, signature: format!("unknown card {place} of {}", model.family), info }
}
