//! Whether a device's health counters fail a run.

use crate::device::Health;
use crate::results::Device;
use crate::text::count;

/// What went wrong with the device during the run. Cases announced the `expected_xids`.
pub fn problems(device: &Device, expected_xids: &[u64]) -> Vec<String> {
    let found = match (&device.health_before, &device.health_after) {
        (None, None) => Vec::new(),
        (Some(_), None) => vec!["its health could be read before the run, and not after it".into()],
        (before, Some(after)) => worsened(&before.clone().unwrap_or_default(), after, expected_xids),
    };
    found.iter().map(|problem| device.problem(problem)).collect()
}

fn worsened(before: &Health, after: &Health, expected_xids: &[u64]) -> Vec<String> {
    let growth = |counter: fn(&Health) -> Option<u64>| {
        counter(after)?.checked_sub(counter(before)?).filter(|new| *new > 0).map(|new| new as usize)
    };
    let mut problems = Vec::from_iter(after.trouble.clone());
    if let Some(new) =
        growth(|health| health.uncorrectable_errors).max(growth(|health| health.lifetime_uncorrectable_errors))
    {
        problems.push(format!("{} during the run", count(new, "new uncorrectable ECC error")));
    }
    if let Some(new) = growth(|health| health.rows_remapped_uncorrectable) {
        problems.push(format!("{} remapped for uncorrectable errors during the run", count(new, "memory row")));
    }
    if (before.remap_failed, after.remap_failed) == (Some(false), Some(true)) {
        problems.push("a memory row could not be remapped during the run".into());
    }
    if let Some(new) = growth(|health| health.pcie_fatal_errors) {
        problems.push(format!("{} during the run", count(new, "fatal PCIe error")));
    }
    if let Some(new) = growth(|health| health.nvlink_recoveries) {
        problems.push(format!("an NVLink had to recover {} during the run", count(new, "time")));
    }
    // A card whose links are all down answers as one that has none. One that is in trouble has said enough.
    let links_down = before.nvlinks.unwrap_or(0).saturating_sub(after.nvlinks.unwrap_or(0));
    if links_down > 0 && after.trouble.is_none() {
        problems.push(format!("{} went down during the run", count(links_down as usize, "NVLink")));
    }
    let unexpected = after.xids.iter().flatten().filter(|xid| !expected_xids.contains(xid));
    problems.extend(unexpected.map(|xid| format!("Xid {xid} during the run, and no case lists it in `expected_xids`")));
    problems
}

#[cfg(test)]
mod tests {
    use super::*;

    fn judge(before: Health, after: Option<Health>) -> Vec<String> {
        problems(
            &Device { id: "gpu".into(), health_before: Some(before), health_after: after, ..Device::default() },
            &[31],
        )
    }

    fn errors(uncorrectable_errors: Option<u64>, lifetime_uncorrectable_errors: Option<u64>) -> Health {
        Health { uncorrectable_errors, lifetime_uncorrectable_errors, ..Health::default() }
    }

    #[test]
    fn only_new_uncorrectable_errors_count() {
        assert!(judge(errors(Some(3), Some(9)), Some(errors(Some(3), Some(9)))).is_empty());
        assert!(judge(errors(None, None), Some(errors(Some(3), Some(9)))).is_empty());
        assert_eq!(
            judge(errors(Some(3), Some(9)), Some(errors(Some(5), Some(11)))),
            ["gpu: 2 new uncorrectable ECC errors during the run"]
        );
    }

    #[test]
    fn a_reboot_hides_no_error() {
        assert_eq!(judge(errors(Some(3), Some(9)), Some(errors(Some(0), Some(10)))).len(), 1);
    }

    #[test]
    fn only_unannounced_xids_count() {
        let found = judge(Health::default(), Some(Health { xids: Some(vec![31, 79]), ..Health::default() }));
        assert!(matches!(&found[..], [only] if only.contains("Xid 79")), "{found:?}");
    }

    #[test]
    fn a_device_that_stops_answering_is_a_problem() {
        assert_eq!(judge(Health::default(), None).len(), 1);
        assert_eq!(
            judge(Health::default(), Some(Health { trouble: Some("lost".into()), ..Health::default() })),
            ["gpu: lost"]
        );
    }
}
