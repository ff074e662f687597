//! `--require`: turns the absence of a device, or of its tests, into a failure.

use std::fmt;
use std::sync::Arc;

use serde::Deserialize;

use crate::device::Capability;
use crate::results::{Status, Test};
use crate::run::{Inventory, ProbedDevice};
use crate::text::count;

/// Capabilities that no device can claim in advance. One is met by a test that passed on that path.
const PATHS: [&str; 1] = ["direct"];

/// `SELECTOR[:COUNT][+CAPABILITY]...`, such as `cuda:8+fp64`.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Requirement {
    text: String,
    pub selector: String,
    count: usize,
    capabilities: Vec<String>,
}

impl TryFrom<String> for Requirement {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let mut parts = text.split('+').map(str::trim);
        let first = parts.next().unwrap_or_default();
        let (selector, count) = first.split_once(':').unwrap_or((first, "1"));
        let count = count.parse().ok().filter(|count| *count > 0 && !selector.is_empty());
        let count = count.ok_or_else(|| {
            format!("`{text}` is no requirement; write SELECTOR[:COUNT][+CAPABILITY], as in cuda:8+fp64")
        })?;
        let capabilities =
            parts.map(|name| Capability::try_from(name.to_string()).map(|name| name.0)).collect::<Result<_, _>>()?;
        Ok(Self { selector: selector.into(), count, capabilities, text })
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl Requirement {
    /// Whether only the tests' results can tell that this is met.
    pub fn names_a_path(&self) -> bool {
        self.capabilities.iter().any(|name| PATHS.contains(&name.as_str()))
    }

    fn lack(&self, device: &ProbedDevice) -> Option<String> {
        self.capabilities.iter().filter(|name| !PATHS.contains(&name.as_str())).find_map(|name| device.lacks(name))
    }

    /// Why too few of `devices` meet this. `shortfall` says what else is wrong with one.
    pub fn unmet(
        &self,
        devices: &[Arc<ProbedDevice>],
        shortfall: impl Fn(&ProbedDevice) -> Option<String>,
    ) -> Option<String> {
        let named: Vec<_> = devices.iter().filter(|device| device.is_named_by(&self.selector)).collect();
        let lacks = |device: &ProbedDevice| self.lack(device).or_else(|| shortfall(device));
        let shortfalls: Vec<_> = named.iter().filter_map(|it| Some(format!("; {} {}", it.id, lacks(it)?))).collect();
        let good = named.len() - shortfalls.len();
        let meet = format!("{} {}", count(good, "device"), if good == 1 { "meets" } else { "meet" });
        (good < self.count).then(|| format!("`{self}` is required, and {meet} it{}", shortfalls.concat()))
    }

    /// Why the selected `devices` cannot meet this, whatever their tests do.
    pub fn unmet_before(&self, devices: &[Arc<ProbedDevice>], inventory: &Inventory) -> Option<String> {
        let absence = inventory.why_absent(&self.selector);
        Some(self.unmet(devices, |_| None)? + &absence.map(|why| format!(": {why}")).unwrap_or_default())
    }

    /// Why the tests of a finished run do not meet this.
    pub fn unmet_after(&self, devices: &[Arc<ProbedDevice>], tests: &[&Test]) -> Option<String> {
        self.unmet(devices, |device| {
            let own = || tests.iter().filter(|test| test.device == device.id);
            if !own().any(|test| test.status.ran()) {
                return Some("ran no test".into());
            }
            let passed_on = |path: &str| {
                own().any(|test| test.status == Status::Pass && test.evidence.path.as_deref() == Some(path))
            };
            let unproven = self.capabilities.iter().find(|name| PATHS.contains(&name.as_str()) && !passed_on(name))?;
            Some(format!("passed no test on the {unproven} path"))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::DeviceInfo;
    use crate::run::{Options, Plan};

    const COPY: &str = "op = 'copy'\nsize = 4\nfrom.memory = 'pageable'\nto.memory = 'device'";
    const KERNEL: &str = "op = 'kernel'\nkernel = { entry = 'k', global = [1], args = ['o'], portable_source = 'k' }\n\
        outputs.o = { type = 'u8', values = [1] }";

    fn problems(api: &str, capabilities: &[&str], filter: &str) -> String {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in [("copy.toml", COPY), ("kernel.toml", KERNEL), ("proofmark.toml", "")] {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        let config = Some(folder.path().join("proofmark.toml"));
        let mut options = Options { require: vec![api.into()], config, ..Options::default() };
        options.selection.suites = vec![folder.path().into()];
        options.selection.filters = vec![filter.into()];
        let mut plan = Plan::without_devices(options).unwrap();
        let capabilities = capabilities.iter().map(|name| name.to_string()).collect();
        let info = DeviceInfo { api: api.into(), capabilities, ..DeviceInfo::default() };
        plan.inventory.devices = vec![Arc::new(ProbedDevice { id: format!("{api}-0"), info, ..Default::default() })];
        plan.problems().concat()
    }

    #[test]
    fn copies_alone_meet_a_requirement_only_if_no_kernel_is_selected() {
        assert!(problems("cuda", &["kernels"], "").contains("cuda-0 cannot build the tests' kernels: it needs nvrtc"));
        assert!(problems("opencl", &[], "").contains("opencl-0 cannot build"));
        assert_eq!(problems("cuda", &["kernels", "nvrtc"], ""), "");
        assert_eq!(problems("cuda", &["kernels"], "copy"), "");
        assert_eq!(problems("host", &[], ""), "");
    }
}
