//! A device's error counters at one moment.

use serde::{Deserialize, Serialize};

/// Reads a device's state while a test runs.
pub trait Monitor: Sync {
    /// The current clocks in MHz, where they can be read.
    fn clocks(&self, device: &super::DeviceInfo) -> std::collections::BTreeMap<String, u32>;
}

/// `None` could not be read, which is not the same as zero.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Health {
    /// ECC errors since the driver was loaded.
    pub corrected_errors: Option<u64>,
    pub uncorrectable_errors: Option<u64>,
    /// This count survives a reboot.
    pub lifetime_uncorrectable_errors: Option<u64>,
    /// Memory rows taken out of use, by the kind of error that caused it.
    pub rows_remapped_correctable: Option<u64>,
    pub rows_remapped_uncorrectable: Option<u64>,
    pub remap_pending: Option<bool>,
    pub remap_failed: Option<bool>,
    pub pcie_replays: Option<u64>,
    /// Those that the link could not recover from without a reset.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pcie_fatal_errors: Option<u64>,
    /// How many links are up. The counts that follow are sums over them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nvlinks: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nvlink_replays: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nvlink_crc_errors: Option<u64>,
    /// How often a link had to be trained again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nvlink_recoveries: Option<u64>,
    /// The distinct Xid events since the run began.
    pub xids: Option<Vec<u64>>,
    /// Why the clocks are held down.
    pub throttle: Option<Vec<String>>,
    pub celsius: Option<u32>,
    /// The device is lost or needs a reset, or the library that watches it is installed and fails.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trouble: Option<String>,
}

impl Health {
    /// Each reading's label and value, for reports.
    pub fn readings(&self) -> [(&'static str, Option<String>); 16] {
        fn list(items: &[impl ToString]) -> String {
            let words: Vec<_> = items.iter().map(ToString::to_string).collect();
            if words.is_empty() { "none".into() } else { words.join(", ") }
        }
        let count = |count: Option<u64>| count.map(|count| count.to_string());
        let flag = |flag: Option<bool>| flag.map(|set| if set { "yes" } else { "no" }.into());
        [
            ("corrected ECC errors", count(self.corrected_errors)),
            ("uncorrectable ECC errors", count(self.uncorrectable_errors)),
            ("lifetime uncorrectable ECC errors", count(self.lifetime_uncorrectable_errors)),
            ("rows remapped for correctable errors", count(self.rows_remapped_correctable)),
            ("rows remapped for uncorrectable errors", count(self.rows_remapped_uncorrectable)),
            ("remapping pending", flag(self.remap_pending)),
            ("remapping failed", flag(self.remap_failed)),
            ("PCIe replays", count(self.pcie_replays)),
            ("fatal PCIe errors", count(self.pcie_fatal_errors)),
            ("NVLinks up", count(self.nvlinks)),
            ("NVLink replays", count(self.nvlink_replays)),
            ("NVLink CRC errors", count(self.nvlink_crc_errors)),
            ("NVLink recoveries", count(self.nvlink_recoveries)),
            ("Xids", self.xids.as_deref().map(list)),
            ("throttling", self.throttle.as_deref().map(list)),
            ("temperature", self.celsius.map(|celsius| format!("{celsius} °C"))),
        ]
    }
}
