//! Known failures. They change how a result counts, never its status.

use serde::Deserialize;
use wildmatch::WildMatch;

use crate::keys;
use crate::keys::{Diagnostics, OneOrMany, Place};
use crate::results::Status;
use crate::run::Job;
use crate::suite::Suite;
use crate::verdict::version::VersionRange;

const FORMAT: u32 = 1;

#[derive(Deserialize)]
struct List {
    format: Option<u32>,
    #[serde(default)]
    failure: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    test: OneOrMany<Pattern>,
    device: OneOrMany<String>,
    driver: Option<VersionRange>,
    /// A pattern for the device's name.
    model: Option<String>,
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
pub struct Pattern {
    text: String,
    case: WildMatch,
    variant: WildMatch,
}

impl TryFrom<String> for Pattern {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let (case, variant) = text.split_once("::").unwrap_or((&text, "*"));
        if variant.contains("::") {
            return Err("a pattern is `case` or `case::variant`; the device has a key of its own");
        }
        Ok(Self { case: WildMatch::new(case), variant: WildMatch::new(variant), text })
    }
}

impl Pattern {
    pub fn matches(&self, case: &str, variant: &str) -> bool {
        self.case.matches(case) && self.variant.matches(variant)
    }
}

#[derive(Default)]
pub struct KnownFailures(Vec<(Place, Entry)>);

impl KnownFailures {
    pub fn load(places: impl Iterator<Item = Place>) -> Result<Self, Diagnostics> {
        let mut entries = Vec::new();
        let mut mistakes = Vec::new();
        for place in places {
            let check = |list: List| {
                crate::text::check_format(list.format.unwrap_or(FORMAT), FORMAT)
                    .map(|()| list)
                    .map_err(|message| Diagnostics::about(&place, message))
            };
            match keys::read_file(&place).and_then(check) {
                Ok(list) => entries.extend(list.failure.into_iter().map(|entry| (place.clone(), entry))),
                Err(found) => mistakes.extend(found.0),
            }
        }
        if mistakes.is_empty() { Ok(Self(entries)) } else { Err(Diagnostics(mistakes)) }
    }

    /// The reason of the entry that expects `status` of this test. A pass, or no status yet,
    /// matches any entry for the test.
    pub fn reason(&self, job: &Job, status: Option<Status>) -> Option<&str> {
        let mut entries = self.0.iter().map(|(_, entry)| entry).filter(|entry| {
            entry.test.0.iter().any(|pattern| pattern.matches(&job.case.file.name, &job.variant().name))
                && entry.device.0.iter().any(|name| job.target.is_named_by(name))
                && entry.model.as_ref().is_none_or(|model| WildMatch::new(model).matches(&job.target.info.name))
                && entry.driver.as_ref().is_none_or(|range| range.contains(&job.target.info.driver))
        });
        let expects = |entry: &&Entry| {
            status.is_none_or(|status| {
                status == Status::Pass || entry.status.0.iter().any(|expected| status == (*expected).into())
            })
        };
        entries.find(expects).map(|entry| entry.reason.0.as_str())
    }

    /// Warnings for patterns that name no variant of `suite`.
    pub fn idle_patterns(&self, suite: &Suite) -> Vec<String> {
        let is_idle = |pattern: &&Pattern| {
            !suite
                .cases
                .iter()
                .filter(|case| pattern.case.matches(&case.file.name))
                .flat_map(|case| &case.variants)
                .any(|variant| pattern.variant.matches(&variant.name))
        };
        self.0
            .iter()
            .flat_map(|(place, entry)| {
                entry
                    .test
                    .0
                    .iter()
                    .filter(is_idle)
                    .map(move |pattern| format!("{place}: `{}` matches no variant", pattern.text))
            })
            .collect()
    }
}
