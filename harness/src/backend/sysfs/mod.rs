//! What Linux tells of a PCI device, and what amdgpu, xe and i915 add to that. What cannot be read is unknown.

#[cfg(test)]
mod tests;

use std::fs;
use std::path::{Path, PathBuf};

use super::card::{Pcie, PcieState};
use crate::device::{DeviceInfo, Health};

/// In GT/s, for each generation from the first.
const PCIE_SPEEDS: [f64; 6] = [2.5, 5.0, 8.0, 16.0, 32.0, 64.0];

/// A folder below /sys/devices.
pub struct PciDevice(PathBuf);

fn text(file: impl AsRef<Path>) -> Option<String> {
    Some(fs::read_to_string(file).ok()?.trim().to_string()).filter(|text| !text.is_empty())
}

fn number(file: impl AsRef<Path>) -> Option<u64> {
    text(file)?.parse().ok()
}

/// The number after `label`, in a file with one such pair on each line.
fn labelled(file: impl AsRef<Path>, label: &str) -> Option<u64> {
    text(file)?.lines().find_map(|line| line.strip_prefix(label)?.trim().parse().ok())
}

/// The name and the path of each entry of a folder.
fn entries(folder: impl AsRef<Path>) -> impl Iterator<Item = (String, PathBuf)> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| (entry.file_name().to_string_lossy().into(), entry.path()))
}

impl PciDevice {
    pub fn of(info: &DeviceInfo) -> Option<Self> {
        Self::at(Path::new("/sys"), info.identity.get("pci").filter(|_| info.is_card())?)
    }

    fn at(sysfs: &Path, address: &str) -> Option<Self> {
        fs::canonicalize(sysfs.join("bus/pci/devices").join(address)).ok().map(Self)
    }

    fn file(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    pub fn describe(&self, info: &mut DeviceInfo) {
        let driver = fs::read_link(self.file("driver")).ok();
        let driver = driver.as_deref().and_then(Path::file_name).map(|name| name.to_string_lossy().into_owned());
        // A module that comes with the kernel has no version of its own, but may have a digest of its source.
        let version = ["version", "srcversion"].iter().find_map(|name| text(self.file("driver/module").join(name)));
        info.stack.insert("kernel_module".into(), driver);
        info.stack.insert("kernel_driver".into(), version);
        info.stack.extend(self.firmware().map(|(name, version)| (name, Some(version))));
        info.identity.extend(text(self.file("serial_number")).map(|serial| ("serial".into(), serial)));
        let resources = [
            ("power_limit_watts", self.power_limit_microwatts().map(|microwatts| microwatts / 1_000_000)),
            ("max_core_mhz", self.max_core_mhz()),
            ("max_memory_mhz", self.highest_level("pp_dpm_mclk")),
            ("visible_memory_bytes", number(self.file("mem_info_vis_vram_total"))),
        ];
        info.resources.extend(resources.map(|(name, amount)| (name.into(), amount)));
    }

    /// amdgpu has a file for each firmware, which holds zero where the card has no such part. xe has two in all.
    fn firmware(&self) -> impl Iterator<Item = (String, String)> {
        let of_amdgpu = entries(self.file("fw_version"))
            .filter_map(|(name, file)| Some((format!("firmware_{}", name.strip_suffix("_fw_version")?), file)));
        let of_xe = ["fan_control", "voltage_regulator"]
            .map(|part| (format!("firmware_{part}"), self.file(&format!("lb_{part}_version"))));
        let files = of_amdgpu.chain(of_xe).chain([("vbios".into(), self.file("vbios_version"))]);
        files.filter_map(|(name, file)| Some((name, text(file).filter(|version| version != "0x00000000")?)))
    }

    /// amdgpu calls it a cap, and Intel's drivers a maximum. Zero turns it off.
    fn power_limit_microwatts(&self) -> Option<u64> {
        let files =
            entries(self.file("hwmon")).flat_map(|(_, it)| ["power1_cap", "power1_max"].map(|name| it.join(name)));
        files.filter_map(number).filter(|limit| *limit > 0).min()
    }

    fn max_core_mhz(&self) -> Option<u64> {
        let of_xe = || number(self.file("tile0/gt0/freq0/max_freq"));
        let of_i915 = || entries(self.file("drm")).find_map(|(_, card)| number(card.join("gt_max_freq_mhz")));
        self.highest_level("pp_dpm_sclk").or_else(of_xe).or_else(of_i915)
    }

    /// From amdgpu's lines of the form `1: 1700Mhz *`.
    fn highest_level(&self, name: &str) -> Option<u64> {
        text(self.file(name))?
            .to_lowercase()
            .split_whitespace()
            .filter_map(|word| word.strip_suffix("mhz")?.parse().ok())
            .max()
    }

    /// A GPU may sit behind bridges on its own board, whose links say nothing of the slot's. So this reads the
    /// highest of the ports above it that have its vendor.
    pub fn pcie(&self) -> Option<PcieState> {
        let vendor = text(self.file("vendor"))?;
        let port = self.0.ancestors().take_while(|port| text(port.join("vendor")).as_ref() == Some(&vendor)).last()?;
        let link = |which: &str| {
            let speed: f64 = text(port.join(format!("{which}_link_speed")))?.split(' ').next()?.parse().ok()?;
            let generation = PCIE_SPEEDS.iter().position(|known| *known == speed)? as u32 + 1;
            let width = number(port.join(format!("{which}_link_width"))).filter(|width| (1..=32).contains(width))?;
            Some(Pcie { generation, width: width as u32 })
        };
        Some(PcieState { now: link("current")?, best: link("max")? })
    }

    pub fn health(&self) -> Health {
        let errors = |label| {
            let blocks = entries(self.file("ras")).filter(|(name, _)| name.ends_with("_err_count"));
            blocks.filter_map(|(_, file)| labelled(file, label)).reduce(u64::saturating_add)
        };
        let millidegrees = entries(self.file("hwmon")).find_map(|(_, sensors)| number(sensors.join("temp1_input")));
        Health {
            corrected_errors: errors("ce:"),
            uncorrectable_errors: errors("ue:"),
            pcie_replays: number(self.file("pcie_replay_count")),
            pcie_fatal_errors: labelled(self.file("aer_dev_fatal"), "TOTAL_ERR_FATAL"),
            celsius: millidegrees.map(|millidegrees| (millidegrees / 1000) as u32),
            trouble: (!self.0.exists()).then(|| "device is no longer on the bus".into()),
            ..Health::default()
        }
    }
}
