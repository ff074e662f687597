//! The policy file: what else blocks an update, which versions it must bring, and what is waived.

use std::path::Path;
use std::time::SystemTime;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::Change;
use super::required::Versions;
use crate::keys;
use crate::keys::{Diagnostics, FormatUpTo, OneOrMany, Place};
use crate::results::selector::Pattern;
use crate::results::{Device, Test};
use crate::verdict::speed::NOTABLE_PERCENT;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    #[default]
    Allow,
    Warn,
    Block,
}

#[derive(Default, Deserialize)]
pub struct Policy {
    #[serde(rename = "format")]
    _format: FormatUpTo<1>,
    drift: Option<Effect>,
    slower: Option<Effect>,
    slower_percent: Option<Percent>,
    block_slower_percent: Option<Percent>,
    new_failures: Option<Effect>,
    not_comparable: Option<Effect>,
    resource_margin_percent: Option<Margin>,
    /// By selector, then by the name of a fact of the stack.
    #[serde(default)]
    pub versions: IndexMap<String, IndexMap<String, Versions>>,
    #[serde(default, rename = "waiver")]
    pub waivers: Vec<Waiver>,
}

#[derive(Deserialize)]
pub struct Waiver {
    test: Option<OneOrMany<Pattern>>,
    capability: Option<String>,
    device: Option<String>,
    change: Option<Change>,
    pub reason: String,
    pub expires: Date,
}

impl Policy {
    pub fn load(path: &Path) -> Result<Self, Diagnostics> {
        let place = Place::disk(path);
        let policy: Self = keys::read_file(&place)?;
        for (number, waiver) in (1..).zip(&policy.waivers) {
            if waiver.test.is_some() == waiver.capability.is_some() {
                return Err(Diagnostics::about(&place, format!("waiver {number} needs either `test` or `capability`")));
            }
            if waiver.reason.trim().is_empty() {
                return Err(Diagnostics::about(&place, format!("waiver {number} has an empty `reason`")));
            }
        }
        Ok(policy)
    }

    pub fn effect(&self, change: Change) -> Effect {
        match change {
            Change::Regressed | Change::Worsened | Change::Lost | Change::NotJudged => Effect::Block,
            Change::NewFailure => self.new_failures.unwrap_or(Effect::Block),
            Change::Drifted => self.drift.unwrap_or(Effect::Warn),
            Change::Slower => self.slower.unwrap_or(Effect::Warn),
            Change::NotComparable => self.not_comparable.unwrap_or(Effect::Warn),
            Change::Fixed | Change::FailingInBoth | Change::New | Change::Unchanged | Change::NotRun => Effect::Allow,
        }
    }

    /// The smallest slowdown that matters, in percent.
    pub fn slower_percent(&self) -> f64 {
        let noted = self.slower_percent.map_or(NOTABLE_PERCENT, |limit| limit.0);
        self.block_slower_percent.map_or(noted, |limit| limit.0.min(noted))
    }

    /// How much of a resource a device may lose.
    pub fn resource_margin_percent(&self) -> Option<f64> {
        self.resource_margin_percent.map(|margin| margin.0)
    }

    pub fn effect_of_slowdown(&self, percent: f64) -> Effect {
        match self.block_slower_percent {
            Some(limit) if percent >= limit.0 => Effect::Block,
            _ => self.effect(Change::Slower),
        }
    }

    /// The index of a waiver in force. `devices` is one device before and after.
    pub fn waiver_for_test(&self, test: &Test, change: Change, devices: &[&Device]) -> Option<usize> {
        self.waiver(change, devices, |waiver| waiver.patterns().any(|pattern| pattern.matches_test(test)))
    }

    pub fn waiver_for_capability(&self, capability: &str, devices: &[&Device]) -> Option<usize> {
        self.waiver(Change::Lost, devices, |waiver| waiver.capability.as_deref() == Some(capability))
    }

    fn waiver(&self, change: Change, devices: &[&Device], covers: impl Fn(&Waiver) -> bool) -> Option<usize> {
        self.waivers.iter().position(|waiver| {
            !waiver.expires.is_past
                && waiver.change.is_none_or(|only| only == change)
                && waiver
                    .device
                    .as_ref()
                    .is_none_or(|selector| devices.iter().any(|device| device.is_named_by(selector)))
                && covers(waiver)
        })
    }
}

impl Waiver {
    pub fn subject(&self) -> String {
        crate::text::some_of(self.patterns().map(|pattern| &pattern.text).chain(&self.capability), 3)
    }

    fn patterns(&self) -> impl Iterator<Item = &Pattern> {
        self.test.iter().flat_map(|patterns| &patterns.0)
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
struct Margin(f64);

impl TryFrom<f64> for Margin {
    type Error = String;

    fn try_from(percent: f64) -> Result<Self, String> {
        let margin = (0.0..=100.0).contains(&percent).then_some(Self(percent));
        margin.ok_or_else(|| format!("a margin is from 0 to 100, in percent, not {percent}"))
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
struct Percent(f64);

impl TryFrom<f64> for Percent {
    type Error = String;

    fn try_from(percent: f64) -> Result<Self, String> {
        let limit = (percent.is_finite() && percent >= 1.0).then_some(Self(percent));
        limit.ok_or_else(|| format!("a slowdown limit is at least 1, in percent, not {percent}"))
    }
}

/// The last day, in UTC, on which a waiver holds.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Date {
    pub text: String,
    pub is_past: bool,
}

impl TryFrom<String> for Date {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match humantime::parse_rfc3339(&format!("{text}T23:59:59Z")) {
            Ok(end) => Ok(Self { text, is_past: end < SystemTime::now() }),
            Err(_) => Err(format!("`{text}` is not a date such as 2030-01-31")),
        }
    }
}
