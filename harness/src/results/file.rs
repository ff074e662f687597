//! Reading and writing `results.json`.

use std::borrow::Cow;
use std::path::Path;
use std::{fs, io};

use anyhow::Context;
use serde::Deserialize;

use super::journal::{Replay, check_format};
use super::{Device, JOURNAL, RESULTS, Run};
use crate::device::DeviceInfo;

impl Run {
    /// Reads a run's folder, or a `results.json`. A run that was cut off is read from its journal.
    pub fn load(path: &Path) -> anyhow::Result<Self> {
        let file = if path.is_dir() { path.join(RESULTS) } else { path.into() };
        if !file.exists() && path.join(JOURNAL).exists() {
            return Ok(Replay::read(path)?.into_run());
        }
        let bytes = fs::read(&file)
            .with_context(|| format!("{} is not a run: cannot read {}", path.display(), file.display()))?;
        let parsed = match bytes.starts_with(b"{") && bytes.get(1) != Some(&0) {
            true => serde_json::from_slice::<Self>(&bytes),
            false => serde_json::from_str(
                &crate::text::decode(&bytes).map_err(anyhow::Error::msg).context(file.display().to_string())?,
            ),
        };
        #[derive(Deserialize)]
        struct Stamp {
            format: u32,
        }
        if let Ok(format) = parsed
            .as_ref()
            .map(|run| run.format)
            .or_else(|_| serde_json::from_slice(&bytes).map(|Stamp { format }| format))
        {
            check_format(format, &file)?;
        }
        let mut run = parsed.with_context(|| format!("{} does not hold a run's results", file.display()))?;
        run.devices.retain(|device| device.id != device.info.api);
        Ok(run)
    }

    /// Writes `results.json` into `folder`. So that every test's `device` is an `id`, an absent
    /// API that has skips is listed among the devices, under its own name.
    pub fn save(&self, folder: &Path) -> io::Result<()> {
        let skipped = self.absent.keys().filter(|api| self.tests.iter().any(|test| test.device == **api));
        let placeholders: Vec<_> = skipped
            .map(|api| Device {
                id: api.clone(),
                info: DeviceInfo {
                    api: api.clone(),
                    name: "no device".into(),
                    driver: "none".into(),
                    ..DeviceInfo::default()
                },
                ..Device::default()
            })
            .collect();
        let mut listed = Cow::Borrowed(self);
        if !placeholders.is_empty() {
            listed.to_mut().devices.extend(placeholders);
        }
        crate::disk::write_whole(&folder.join(RESULTS), |file| Ok(serde_json::to_writer_pretty(file, &listed)?))
    }
}
