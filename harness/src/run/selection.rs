//! Refuses a selection that matches nothing, since a typing mistake must not give a smaller run that passes.

use anyhow::bail;

use super::job::name_on;
use super::plan::peers_of;
use super::{Inventory, aliases};
use super::{Job, Plan};
use crate::results::{Selection, Tier};
use crate::text::{suggest, warn};

impl Plan {
    /// Refuses a selector or an alias that does not name what it seems to.
    pub fn check_selectors(&self) -> anyhow::Result<()> {
        let Inventory { devices, .. } = &self.inventory;
        if let Some(mistake) = aliases::mistakes(&self.config, devices).into_iter().next() {
            bail!(mistake);
        }
        for name in &self.options.selection.devices {
            if !devices.iter().any(|device| device.is_named_by(name)) && self.inventory.why_absent(name).is_none() {
                bail!("no device matches `{name}`; {}", suggest(name, devices.iter().map(|device| &*device.id)));
            }
        }
        Ok(())
    }

    pub(super) fn check_selection(&self, jobs: &[Job]) -> anyhow::Result<()> {
        self.check_selectors()?;
        self.warn_of_idle_skips();
        let selection = &self.options.selection;
        let only = |filter: &String| Selection { filters: vec![filter.clone()], ..selection.clone() };
        let mut parts: Vec<_> = selection.filters.iter().map(only).collect();
        parts.push(selection.clone());
        let Some(empty) = parts.into_iter().find(|part| !jobs.iter().any(|job| part.wants(&job.name))) else {
            return Ok(());
        };
        let what = empty.filters.first().map_or("the selection".into(), |filter| format!("`{filter}`"));
        if !empty.skip.is_empty() && !self.expand(&Selection { skip: Vec::new(), ..empty.clone() }, false).is_empty() {
            bail!("--skip leaves out every test that matches {what}");
        }
        let in_any_tier = self.expand(&Selection { tier: Tier::Exhaustive, ..empty }, false);
        match in_any_tier.iter().map(|job| job.variant().header.tier).min() {
            Some(tier) => bail!("no test in the {} tier matches {what}; add --tier {tier}", selection.tier),
            None => bail!("no test matches {what}; `proofmark list` shows their names"),
        }
    }

    /// This is no error, since it makes no run smaller, and one command may serve machines with other devices.
    fn warn_of_idle_skips(&self) {
        let selection = &self.options.selection;
        let devices = self.devices_and_placeholders();
        for filter in &selection.skip {
            let mut variants = self.suite.cases.iter().flat_map(|case| case.variants.iter().map(move |it| (case, it)));
            let is_used = variants.any(|(case, variant)| {
                devices.iter().any(|device| {
                    let peers = peers_of(device, variant, &devices);
                    peers.iter().any(|peer| selection.matches(filter, &name_on(case, variant, device, peer.as_deref())))
                })
            });
            if !is_used {
                warn(format!("warning: --skip `{filter}` matches no test"));
            }
        }
    }
}
