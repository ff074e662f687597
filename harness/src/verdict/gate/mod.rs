//! The gate: whether an update is safe, from the runs before and after it.

mod change;
mod comparison;
mod machine;
mod pairing;
mod policy;
mod required;
mod resources;
mod rows;
pub mod stack;

use std::collections::HashMap;

use anyhow::{Context, ensure};
pub use change::Change;
pub use comparison::{Comparison, DevicePair, Finding, Kind, Row};
pub use pairing::Pair;
pub use policy::{Effect, Policy};

use super::fleet::{Fleet, Member, in_batches};
use crate::text::{count, suggest};

pub fn compare(before: &Fleet, after: &Fleet, policy: &Policy, pairs: &[Pair]) -> anyhow::Result<Comparison> {
    for pair in pairs {
        for (side, fleet, id) in [("BEFORE", before, &pair.before), ("AFTER", after, &pair.after)] {
            let ids = || fleet.members.iter().flat_map(Member::devices).map(|device| device.id.as_str());
            ensure!(ids().any(|known| known == id), "--pair: {side} has no device `{id}`; {}", suggest(id, ids()));
        }
    }
    let machines = paired_machines(before, after);
    let listed = before.listed_per_machine().min(after.listed_per_machine());
    let compare_machine = |&[old, new]: &[Option<&Member>; 2]| {
        let name = new.or(old).filter(|_| machines.len() > 1).map(|member| member.name.as_str());
        let (old, new) = rayon::join(|| old.map(Member::load).transpose(), || new.map(Member::load).transpose());
        let compared = machine::compare(name, [old?, new?], policy, pairs);
        let mut comparison = match name {
            Some(name) => compared.with_context(|| format!("on {name}"))?,
            None => compared?,
        };
        if comparison.rows.len() > listed {
            comparison.rows.retain(|row| !matches!(row.kind().change, Change::Unchanged | Change::NotRun));
            comparison.rows.sort_by_key(Row::kind);
            comparison.rows.truncate(listed);
        }
        Ok(comparison)
    };
    let mut whole = Comparison::default();
    in_batches(&machines, compare_machine, |_, machine| {
        whole.absorb(machine);
        Ok(())
    })?;
    conclude(&mut whole, policy);
    Ok(whole)
}

/// Pairs machines by a card that both have, and else by name. A container's host name changes with every job.
fn paired_machines<'a>(before: &'a Fleet, after: &'a Fleet) -> Vec<[Option<&'a Member>; 2]> {
    if let ([old], [new]) = (&before.members[..], &after.members[..]) {
        return vec![[Some(old), Some(new)]];
    }
    let cards = |member: &'a Member| -> Vec<&'a String> {
        let hardware = member.devices().filter(|device| device.info.is_card());
        hardware.filter_map(|device| device.info.identity.get("uuid")).collect()
    };
    let mut pairs: Vec<_> = before.members.iter().map(|old| [Some(old), None]).collect();
    let mut unpaired: Vec<_> = after.members.iter().map(Some).collect();
    for keys in [&cards as &dyn Fn(&'a Member) -> Vec<&'a String>, &|member| vec![&member.name]] {
        let mut places = HashMap::new();
        for (place, new) in after.members.iter().enumerate() {
            places.extend(keys(new).into_iter().map(|key| (key, place)));
        }
        for (old, [_, new]) in before.members.iter().zip(&mut pairs).filter(|(_, [_, new])| new.is_none()) {
            *new = keys(old).iter().find_map(|key| unpaired[*places.get(key)?].take());
        }
    }
    pairs.extend(unpaired.into_iter().flatten().map(|new| [None, Some(new)]));
    pairs
}

/// Adds what can only be said of all machines together.
fn conclude(comparison: &mut Comparison, policy: &Policy) {
    for selector in policy.versions.keys() {
        if !comparison.devices.iter().flat_map(|pair| &pair.after).any(|device| device.is_named_by(selector)) {
            let text = format!("the policy requires versions of `{selector}`, and AFTER has no such device");
            comparison.notice(Effect::Block, text);
        }
    }
    let compared = || comparison.devices.iter().filter(|pair| pair.was_compared()).flat_map(|pair| &pair.after);
    if compared().next().is_some() && compared().all(|device| !device.info.is_accelerator()) {
        comparison.notice(Effect::Warn, "no accelerator was compared");
    }
    if comparison.unsigned > 0 {
        let tests = count(comparison.unsigned, "test");
        let text = format!(
            "a run has no signatures for {tests} failing in both, so only statuses and digests were compared, \
             and a failure may have worsened unseen"
        );
        comparison.notice(Effect::Warn, text);
    }
    for (index, waiver) in policy.waivers.iter().enumerate() {
        let subject = waiver.subject();
        let date = &waiver.expires.text;
        let state = match comparison.waived.get(&index) {
            _ if waiver.expires.is_past => format!("expired on {date}"),
            None => "excused nothing".into(),
            Some(uses) => format!("excused {}, and holds until {date}", count(*uses, "finding")),
        };
        comparison.notice(Effect::Warn, format!("the waiver for {subject} {state}: {}", waiver.reason));
    }
    comparison.notices.sort_by_key(|notice| std::cmp::Reverse(notice.effect));
    comparison.rows.sort_by_key(Row::kind);
}
