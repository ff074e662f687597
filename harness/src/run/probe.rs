//! Finds the devices, with one short-lived process for each driver.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::aliases;
use super::config::Config;
use super::process::Process;
use super::protocol::{ListedDevice, Probe, Request};
use crate::backend::Environment;
use crate::device::{Api, DeviceInfo};
use crate::results::selector;
use crate::{backend, results};

/// What the API of this name could ever do, if this build knows it.
pub fn api_named(name: &str) -> Option<&'static Api> {
    Some(&backend::named(name)?.api)
}

/// A device that tests are planned for, or a placeholder for an API that has none.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ProbedDevice {
    /// The alias, if it has one.
    pub id: String,
    /// API, family and ordinal.
    pub plain_id: String,
    pub info: DeviceInfo,
    pub environment: Environment,
    /// Its place in its driver's list of devices.
    pub index: usize,
    pub signature: String,
    /// Why there is no such device.
    pub absent: Option<String>,
}

impl ProbedDevice {
    /// Whether a selector matches its alias or its plain id.
    pub fn is_named_by(&self, name: &str) -> bool {
        selector::matches(name, &self.id) || selector::matches(name, &self.plain_id)
    }

    /// Devices with the same key compete for the same hardware. `None` is the processor.
    pub fn hardware(&self) -> Option<&str> {
        let identity = ["uuid", "pci"].iter().find_map(|key| self.info.identity.get(*key));
        self.info.is_card().then(|| identity.unwrap_or(&self.id).as_str())
    }

    /// Whether one process can open both.
    pub fn can_join(&self, other: &Self) -> bool {
        fn driver(device: &ProbedDevice) -> impl PartialEq {
            (&device.info.api, &device.info.family, &device.info.driver, &device.environment)
        }
        self.id != other.id && driver(self) == driver(other)
    }

    /// Like [`DeviceInfo::lacks`]. A device that cannot be opened is not known to lack anything.
    pub fn lacks(&self, capability: &str) -> Option<String> {
        self.info.lacks(capability).filter(|_| self.info.unavailable.is_none())
    }

    /// Why it cannot be opened, if it cannot.
    pub fn obstacle(&self) -> Option<String> {
        Some(format!("{} is {}", self.id, self.info.unavailable.as_ref()?))
    }

    pub(super) fn listed(&self) -> ListedDevice {
        ListedDevice { index: self.index, signature: self.signature.clone(), info: self.info.clone() }
    }

    /// The device as results describe it.
    pub fn record(&self) -> results::Device {
        let Self { id, info, environment, .. } = self.clone();
        results::Device { id, info, environment, ..Default::default() }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Inventory {
    pub devices: Vec<Arc<ProbedDevice>>,
    /// What was looked for, for each API that shows no device.
    pub absent: indexmap::IndexMap<String, String>,
    /// Drivers that are installed and do not work.
    pub broken: Vec<String>,
}

impl Inventory {
    /// Probes the APIs that `selectors` could match; all of them if there is no selector.
    pub fn probe(config: &Config, selectors: &[String]) -> Self {
        // A selector that starts with no API, such as `pocl` or an alias, may match a device of any.
        let is_open = |name: &String| !backend::ALL.iter().any(|backend| selector::is_for_api(name, backend.api.name));
        let needs_all = selectors.is_empty() || !config.aliases.is_empty() || selectors.iter().any(is_open);
        let may_match =
            |it: &&backend::Backend| needs_all || selectors.iter().any(|name| selector::is_for_api(name, it.api.name));
        let drivers = |backend: &'static backend::Backend| {
            let environments =
                config.environments(backend.api.name).into_iter().flat_map(|base| (backend.environments)(&base));
            environments.map(|environment| (backend.api.name, environment))
        };
        let drivers: Vec<_> = backend::ALL.into_iter().filter(may_match).flat_map(drivers).collect();
        let mut probes: Vec<_> = std::thread::scope(|scope| {
            let threads = drivers.iter().map(|(api, variables)| scope.spawn(|| probe_driver(api, variables, config)));
            Vec::from_iter(threads).into_iter().map(|thread| thread.join().expect("probing does not panic")).collect()
        });

        // A card in exclusive-process mode shows under several APIs, whose probes have just been in each other's way.
        for ((api, variables), probe) in drivers.iter().zip(&mut probes) {
            if probe.devices.iter().any(|device| device.info.is_busy()) {
                *probe = probe_driver(api, variables, config);
            }
        }

        let mut inventory = Self::default();
        let mut seen = HashSet::new();
        let mut ordinals = HashMap::new();
        let mut reasons = indexmap::IndexMap::<_, indexmap::IndexSet<_>>::new();
        for ((api, environment), probe) in drivers.into_iter().zip(probes) {
            let environment = environment.unwrap_or_default();
            let which = ["OCL_ICD_VENDORS", "VK_DRIVER_FILES"]
                .iter()
                .find_map(|name| environment.get(*name))
                .map(|driver| format!(" {driver}"))
                .unwrap_or_default();
            inventory.broken.extend(probe.broken.iter().map(|why| format!("the {api} driver{which} is broken: {why}")));
            let reason = probe.absent.or_else(|| probe.broken.first().map(|_| "its driver is broken".into()));
            reasons.entry(api).or_default().extend(reason);
            // Some loaders show every driver, whichever was asked for.
            let unseen = probe.devices.into_iter().filter(|found| seen.insert((api, found.signature.clone())));
            for ListedDevice { index, signature, info } in unseen {
                let family = format!("{api}-{}", info.family);
                let ordinal: &mut usize = ordinals.entry(family.clone()).or_default();
                let plain_id = format!("{family}-{ordinal}");
                *ordinal += 1;
                let id = aliases::of(config, &plain_id, &info, &inventory.devices).unwrap_or(&plain_id).into();
                let environment = environment.clone();
                let device = ProbedDevice { id, plain_id, info, environment, index, signature, absent: None };
                inventory.devices.push(Arc::new(device));
            }
        }
        reasons.retain(|api, _| inventory.devices.iter().all(|device| device.info.api != *api));
        inventory.absent =
            reasons.into_iter().map(|(api, reasons)| (api.into(), Vec::from_iter(reasons).join("; "))).collect();
        inventory
    }

    /// Why the API that `selector` starts with has no device, if it has none.
    pub fn why_absent(&self, selector: &str) -> Option<&String> {
        self.absent.iter().find_map(|(api, why)| selector::is_for_api(selector, api).then_some(why))
    }

    /// A placeholder for each absent API, to carry its skips. Its id is the API's name.
    pub fn placeholders(&self) -> impl Iterator<Item = Arc<ProbedDevice>> {
        self.absent.iter().map(|(api, why)| {
            let info = DeviceInfo { api: api.clone(), ..DeviceInfo::default() };
            let absent = Some(format!("no {api} device: {why}"));
            Arc::new(ProbedDevice { id: api.clone(), plain_id: api.clone(), info, absent, ..ProbedDevice::default() })
        })
    }
}

fn probe_driver(api: &str, environment: &Result<Environment, String>, config: &Config) -> Probe {
    let ask = || {
        let environment = environment.as_ref().map_err(String::clone)?;
        let mut process = Process::start(environment).map_err(|error| format!("cannot start a worker: {error}"))?;
        let reply = process.ask(&Request::Probe(api.into()), config.start_timeout());
        reply.map_err(|why| process.with_output(format!("while it listed its devices, {why}")))
    };
    ask().unwrap_or_else(|why| Probe { broken: vec![why], ..Probe::default() })
}
