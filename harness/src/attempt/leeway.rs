//! What a case lets pass besides the results that it expects.

use serde::Deserialize;

use super::{Attempt, Fault};
use crate::device::{Capability, Language};
use crate::language::LanguageKey;

/// How much of a departure's explanation its note keeps.
const NOTE_CHARACTERS: usize = 400;

/// A case's keys that change no computation, only which results fail.
#[derive(Clone, Debug, Default)]
pub struct Leeway {
    pub recorded: Option<RecordedKeys>,
    pub overflow_within_bound: Vec<LanguageKey>,
}

/// For expected results that are only recommended, or that no rule covers.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub struct RecordedKeys {
    /// A wrong element at most this far from the expected value is noted, and does not fail.
    #[serde(deserialize_with = "distance")]
    within: f64,
    /// A device that claims this capability is bound to the expected results.
    #[cfg_attr(feature = "cli", schemars(with = "Option<String>"))]
    unless: Option<Capability>,
}

fn distance<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    let distance = f64::deserialize(deserializer)?;
    let is_sound = (0.0..f64::INFINITY).contains(&distance);
    is_sound.then_some(distance).ok_or_else(|| serde::de::Error::custom("a distance is finite and not negative"))
}

impl Leeway {
    /// See [`crate::math::Accuracy::overflow_within_bound`].
    pub fn allows_overflow(&self, language: Language) -> bool {
        self.overflow_within_bound.iter().any(|key| key.dialect().language == language)
    }
}

impl Attempt<'_> {
    /// Turns wrong values into a note, if the case records them on this device and they are near enough.
    /// `are_within` says whether every element is right, or at most that far from its expected value.
    pub fn unless_recorded(&mut self, wrong: Fault, are_within: impl FnOnce(f64) -> bool) -> Result<(), Fault> {
        if self.recorded_within().is_some_and(are_within) { self.record_departure(wrong) } else { Err(wrong) }
    }

    /// How far from the expected values the case only records a result on this device.
    pub fn recorded_within(&self) -> Option<f64> {
        let binds = |keys: &RecordedKeys| keys.unless.as_ref().is_some_and(|claim| self.device.has(&claim.0));
        self.leeway.recorded.as_ref().filter(|keys| keys.within > 0.0 && !binds(keys)).map(|keys| keys.within)
    }

    /// Notes results that break no rule which binds this device. The gate sees them change by their digest.
    pub fn record_departure(&mut self, departure: Fault) -> Result<(), Fault> {
        // `selftest` asks whether a corruption is seen at all, and learns that only from a failure.
        if self.saboteur.plan.is_some() {
            return Err(departure);
        }
        self.note_departure(&crate::text::abridged(&departure.to_string(), NOTE_CHARACTERS));
        Ok(())
    }

    /// For an operation that finds the departure by other means than a comparison of elements.
    pub fn note_departure(&mut self, what: &str) {
        self.note(format!("recorded, since no rule binds this device to it: {what}"));
    }
}
