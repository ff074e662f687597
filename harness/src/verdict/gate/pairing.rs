//! Which device after an update is which device before it.

use anyhow::bail;

use crate::results::Device;

/// A `--pair` flag: the device `before` became the device `after`.
#[derive(Clone, Debug)]
pub struct Pair {
    pub before: String,
    pub after: String,
}

impl std::str::FromStr for Pair {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (before, after) = text.split_once('=').ok_or("write two device ids as BEFORE=AFTER")?;
        Ok(Self { before: before.trim().into(), after: after.trim().into() })
    }
}

type Criterion = fn(&Device, &Device) -> bool;

/// Ways to recognise a device, the most reliable first. Ids with ordinals come late, since ordinals
/// shift when a device vanishes.
const CRITERIA: [Criterion; 7] = [
    |a, b| shares(a, b, "uuid") == Some(true),
    |a, b| shares(a, b, "serial") == Some(true),
    |a, b| shares(a, b, "pci") == Some(true),
    |a, b| a.id == b.id && !a.id.starts_with(&format!("{}-{}-", a.info.api, a.info.family)),
    |a, b| same_family(a, b) && a.info.name == b.info.name,
    |a, b| a.id == b.id && a.info.name == b.info.name,
    same_family,
];

fn same_family(a: &Device, b: &Device) -> bool {
    a.info.family == b.info.family
}

fn shares(a: &Device, b: &Device, key: &str) -> Option<bool> {
    Some(a.info.identity.get(key)? == b.info.identity.get(key)?)
}

/// Two cards with different identities are never paired, or one could hide the loss of the other.
/// This holds for hardware only, since drivers for processors make their identities up.
fn could_be_same(a: &Device, b: &Device) -> bool {
    let same_card = shares(a, b, "serial").or(shares(a, b, "uuid").max(shares(a, b, "pci")));
    a.info.api == b.info.api && (!a.info.is_card() || same_card != Some(false))
}

/// For each device of `before`, its index in `after`.
pub fn pair(before: &[Device], after: &[Device], chosen: &[Pair]) -> anyhow::Result<Vec<Option<usize>>> {
    let mut partners = vec![None; before.len()];
    for pair in chosen {
        let old = before.iter().position(|device| device.id == pair.before);
        if let (Some(old), Some(new)) = (old, after.iter().position(|device| device.id == pair.after)) {
            if partners[old].is_some() || partners.contains(&Some(new)) {
                bail!("--pair {}={} names a device that is already paired", pair.before, pair.after);
            }
            partners[old] = Some(new);
        }
    }
    let candidates = |partners: &[Option<usize>], alike: Criterion| -> Vec<(usize, usize)> {
        let all = (0..before.len()).flat_map(|old| (0..after.len()).map(move |new| (old, new)));
        all.filter(|&(old, new)| partners[old].is_none() && !partners.contains(&Some(new)))
            .filter(|&(old, new)| could_be_same(&before[old], &after[new]) && alike(&before[old], &after[new]))
            .collect()
    };
    for alike in CRITERIA {
        let found = candidates(&partners, alike);
        for &(old, new) in &found {
            if found.iter().filter(|rival| rival.0 == old || rival.1 == new).count() == 1 {
                partners[old] = Some(new);
            }
        }
    }
    let choices: Vec<_> = (candidates(&partners, same_family).iter())
        .map(|&(old, new)| (&before[old], &after[new]))
        .map(|(old, new)| format!("  --pair {}={}    {} → {}", old.id, new.id, old.info.name, new.info.name))
        .collect();
    if !choices.is_empty() {
        bail!("cannot tell which device became which; choose from:\n{}", choices.join("\n"));
    }
    Ok(partners)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::{DeviceInfo, Nature};

    /// Each is `family/name`, with `/uuid` for a card.
    fn devices(specs: &[&str]) -> Vec<Device> {
        let device = |(ordinal, spec): (usize, &&str)| {
            let words: Vec<_> = spec.split('/').map(String::from).collect();
            let info = DeviceInfo {
                api: "opencl".into(),
                family: words[0].clone(),
                name: words[1].clone(),
                nature: if words.len() > 2 { Nature::Hardware } else { Nature::Cpu },
                identity: words.get(2).map(|uuid| ("uuid".into(), uuid.clone())).into_iter().collect(),
                ..DeviceInfo::default()
            };
            Device { id: format!("opencl-{}-{ordinal}", words[0]), info, ..Device::default() }
        };
        specs.iter().enumerate().map(device).collect()
    }

    fn paired(before: &[&str], after: &[&str]) -> Vec<Option<usize>> {
        pair(&devices(before), &devices(after), &[]).unwrap()
    }

    #[test]
    fn a_renamed_device_is_found_and_another_driver_is_not() {
        assert_eq!(paired(&["pocl/pthread"], &["pocl/cpu"]), [Some(0)]);
        assert_eq!(paired(&["pocl/pthread"], &["rusticl/llvmpipe"]), [None]);
    }

    #[test]
    fn cards_follow_their_identity_and_not_their_ordinal() {
        assert_eq!(
            paired(&["nvidia/H100/a", "nvidia/H100/b"], &["nvidia/H100/b", "nvidia/H100/a"]),
            [Some(1), Some(0)]
        );
        assert_eq!(paired(&["nvidia/H100/a"], &["nvidia/H100/b"]), [None]);
    }

    #[test]
    fn twins_with_no_identity_keep_their_order() {
        assert_eq!(paired(&["pocl/cpu", "pocl/cpu"], &["pocl/cpu", "pocl/cpu"]), [Some(0), Some(1)]);
    }

    #[test]
    fn the_user_settles_what_is_ambiguous() {
        let before = devices(&["pocl/a", "pocl/b"]);
        let after = devices(&["pocl/c", "pocl/d"]);
        assert!(pair(&before, &after, &[]).unwrap_err().to_string().contains("--pair opencl-pocl-0=opencl-pocl-1"));
        let chosen = "opencl-pocl-0=opencl-pocl-1".parse().unwrap();
        assert_eq!(pair(&before, &after, &[chosen]).unwrap(), [Some(1), Some(0)]);
    }
}
