//! Finds the devices, with one short-lived process for each driver.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::config::Config;
use super::process::Process;
use super::protocol::{Probe, Request};
use crate::backend::Environment;
use crate::device::{DeviceInfo, Nature};
use crate::results::selector;
use crate::{backend, results};

/// A device that tests are planned for, or the place of one that is absent.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Target {
    /// The alias, if it has one.
    pub id: String,
    /// API, family and ordinal.
    pub plain_id: String,
    pub info: DeviceInfo,
    pub environment: Environment,
    pub index: usize,
    pub signature: String,
    /// Why there is no such device.
    pub absent: Option<String>,
}

impl Target {
    pub fn backend(&self) -> &'static backend::Backend {
        backend::named(&self.info.api).expect("a target comes from this build's own probe")
    }
    pub fn is_named_by(&self, name: &str) -> bool {
        selector::matches(name, &self.id) || selector::matches(name, &self.plain_id)
    }

    /// Targets with the same key compete for the same hardware. `None` is the processor.
    pub fn hardware(&self) -> Option<&str> {
        let identity = ["uuid", "pci"].iter().find_map(|key| self.info.identity.get(*key));
        (self.info.nature == Nature::Hardware).then(|| identity.unwrap_or(&self.id).as_str())
    }

    pub fn record(&self) -> results::Device {
        results::Device {
            id: self.id.clone(),
            info: self.info.clone(),
            environment: self.environment.clone(),
            ..Default::default()
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Inventory {
    pub devices: Vec<Arc<Target>>,
    /// What was looked for, for each API that shows no device.
    pub absent: indexmap::IndexMap<String, String>,
    /// Drivers that are installed and do not work.
    pub broken: Vec<String>,
}

impl Inventory {
    /// Probes the APIs that `selectors` could match; all of them if there is no selector.
    pub fn probe(config: &Config, selectors: &[String]) -> Self {
        let may_match = |backend: &&backend::Backend| {
            selectors.is_empty()
                || !config.aliases.is_empty()
                || selectors.iter().any(|name| super::api_of(name).is_none_or(|named| named == backend.api.name))
        };
        let drivers = |backend: &'static backend::Backend| {
            let environments =
                config.environments(backend.api.name).into_iter().flat_map(|base| (backend.environments)(&base));
            environments.map(|environment| (backend.api.name, environment))
        };
        let drivers: Vec<_> = backend::ALL.into_iter().filter(may_match).flat_map(drivers).collect();
        let probes: Vec<_> = std::thread::scope(|scope| {
            let threads: Vec<_> = drivers
                .iter()
                .map(|(api, environment)| scope.spawn(|| probe_driver(api, environment, config)))
                .collect();
            threads.into_iter().map(|thread| thread.join().expect("probing does not panic")).collect()
        });

        let mut inventory = Self::default();
        let mut seen = HashSet::new();
        let mut ordinals = HashMap::new();
        let mut reasons = indexmap::IndexMap::<_, indexmap::IndexSet<_>>::new();
        for ((api, environment), probe) in drivers.into_iter().zip(probes) {
            let which = environment.get("OCL_ICD_VENDORS").map(|driver| format!(" {driver}")).unwrap_or_default();
            inventory.broken.extend(probe.broken.iter().map(|why| format!("the {api} driver{which} is broken: {why}")));
            reasons
                .entry(api)
                .or_default()
                .extend(probe.absent.or_else(|| probe.broken.first().map(|_| "its driver is broken".into())));
            // Some loaders show every driver, whichever was asked for.
            for found in probe.devices.into_iter().filter(|found| seen.insert((api, found.signature.clone()))) {
                let family = format!("{api}-{}", found.info.family);
                let ordinal: &mut usize = ordinals.entry(family.clone()).or_default();
                let plain_id = format!("{family}-{ordinal}");
                *ordinal += 1;
                let id = alias(config, &plain_id, &found.info, &inventory.devices).unwrap_or(&plain_id).into();
                inventory.devices.push(Arc::new(Target {
                    id,
                    plain_id,
                    info: found.info,
                    environment: environment.clone(),
                    index: found.index,
                    signature: found.signature,
                    absent: None,
                }));
            }
        }
        reasons.retain(|api, _| inventory.devices.iter().all(|device| device.info.api != *api));
        inventory.absent =
            reasons.into_iter().map(|(api, reasons)| (api.into(), Vec::from_iter(reasons).join("; "))).collect();
        inventory
    }

    /// A target for each absent API, to carry its skips. Its id is the API's name.
    pub fn placeholders(&self) -> impl Iterator<Item = Arc<Target>> {
        self.absent.iter().map(|(api, why)| {
            let info = DeviceInfo { api: api.clone(), ..DeviceInfo::default() };
            Arc::new(Target {
                id: api.to_string(),
                plain_id: api.to_string(),
                info,
                absent: Some(format!("no {api} device: {why}")),
                ..Target::default()
            })
        })
    }
}

/// A card shows under CUDA and OpenCL with one UUID. Its alias goes to the first, unless it is
/// written `opencl:UUID`.
fn alias<'a>(config: &'a Config, plain_id: &str, info: &DeviceInfo, earlier: &[Arc<Target>]) -> Option<&'a String> {
    let names_it = |name: &str| {
        let name = name.strip_prefix(&format!("{}:", info.api)).unwrap_or(name);
        name == plain_id || info.identity.values().any(|value| value.eq_ignore_ascii_case(name))
    };
    config
        .aliases
        .iter()
        .find(|(alias, name)| names_it(name) && earlier.iter().all(|device| device.id != alias.0))
        .map(|(alias, _)| &alias.0)
}

fn probe_driver(api: &str, environment: &Environment, config: &Config) -> Probe {
    let ask = || {
        let mut process = Process::start(environment).map_err(|error| format!("cannot start a worker: {error}"))?;
        process
            .ask(&Request::Probe(api.into()), config.start_timeout())
            .map_err(|silence| process.with_output(format!("while it listed its devices, {silence}")))
    };
    ask().unwrap_or_else(|why| Probe { broken: vec![why], ..Probe::default() })
}
