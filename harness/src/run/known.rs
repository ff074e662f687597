//! Known failures. They change how a result counts, never its status.

use serde::Deserialize;

use crate::keys;
use crate::keys::{Diagnostics, FormatUpTo, OneOrMany, Place};
use crate::results::Status;
use crate::results::selector::Pattern;
use crate::run::Job;
use crate::suite::Suite;
use crate::verdict::version::VersionRange;

#[derive(Deserialize)]
struct List {
    #[serde(rename = "format")]
    _format: Option<FormatUpTo<1>>,
    #[serde(default)]
    failure: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    test: OneOrMany<Variants>,
    device: OneOrMany<String>,
    driver: Option<VersionRange>,
    /// A pattern for the device's name.
    model: Option<Pattern>,
    status: OneOrMany<Expected>,
    reason: Reason,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Expected {
    Fail,
    Crash,
    Timeout,
}

impl From<Expected> for Status {
    fn from(expected: Expected) -> Self {
        match expected {
            Expected::Fail => Self::Fail,
            Expected::Crash => Self::Crash,
            Expected::Timeout => Self::Timeout,
        }
    }
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Reason(String);

impl TryFrom<String> for Reason {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.trim().is_empty() { Err("a known failure needs a reason") } else { Ok(Self(text.trim().into())) }
    }
}

/// `case` or `case::variant`, with `*` and `?`.
#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Variants(Pattern);

impl TryFrom<String> for Variants {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let pattern = Some(Pattern::from(text)).filter(|pattern| pattern.parts.len() <= 2);
        pattern.map(Self).ok_or("a pattern is `case` or `case::variant`; the device has a key of its own")
    }
}

#[derive(Default)]
pub struct KnownFailures(Vec<(Place, Entry)>);

impl KnownFailures {
    pub fn load(places: impl Iterator<Item = Place>) -> Result<Self, Diagnostics> {
        let mut entries = Vec::new();
        let mut mistakes = Vec::new();
        for place in places {
            match keys::read_file::<List>(&place) {
                Ok(list) => entries.extend(list.failure.into_iter().map(|entry| (place.clone(), entry))),
                Err(found) => mistakes.extend(found.0),
            }
        }
        if mistakes.is_empty() { Ok(Self(entries)) } else { Err(Diagnostics(mistakes)) }
    }

    /// The reason of the entry that expects `status` of this test. A pass, or no status yet,
    /// matches any entry for the test.
    pub fn reason(&self, job: &Job, status: Option<Status>) -> Option<&str> {
        let info = &job.device.info;
        let is_for_job = |entry: &&Entry| {
            entry.test.0.iter().any(|Variants(it)| it.matches_parts(&[&job.case.file.name, &job.variant().name]))
                && entry.device.0.iter().any(|name| job.device.is_named_by(name))
                && entry.model.as_ref().is_none_or(|model| model.matches(&info.name))
                && entry.driver.as_ref().is_none_or(|range| range.contains(&info.driver))
        };
        let failure = status.filter(|status| *status != Status::Pass);
        let expects =
            |entry: &&Entry| failure.is_none_or(|status| entry.status.0.iter().any(|it| status == (*it).into()));
        self.0.iter().map(|(_, entry)| entry).filter(is_for_job).find(expects).map(|entry| entry.reason.0.as_str())
    }

    /// Warnings for patterns that name no variant of `suite`.
    pub fn unused_patterns(&self, suite: &Suite) -> Vec<String> {
        let is_used = |pattern: &Pattern| {
            let mut cases = suite.cases.iter().filter(|case| pattern.matches_parts(&[&case.file.name]));
            cases.any(|case| case.variants.iter().any(|it| pattern.matches_parts(&[&case.file.name, &it.name])))
        };
        let patterns = self.0.iter().flat_map(|(place, entry)| entry.test.0.iter().map(move |it| (place, &it.0)));
        let unused = patterns.filter(|(_, pattern)| !is_used(pattern));
        unused.map(|(place, pattern)| format!("{place}: `{}` matches no variant", pattern.text)).collect()
    }
}
