//! One entry of a list of known failures, as it is written.

use indexmap::IndexMap;
use serde::Deserialize;

use crate::keys::OneOrMany;
use crate::results::selector::Pattern;
use crate::results::{Kind, Places, Signature, Status};
use crate::run::ProbedDevice;
use crate::verdict::version::VersionRange;

#[derive(Deserialize)]
pub struct Entry {
    test: Option<OneOrMany<Variants>>,
    device: OneOrMany<String>,
    /// Where it was seen. With signatures, it is recognised on other versions and models too.
    driver: Option<VersionRange>,
    /// A pattern for the device's name.
    model: Option<Pattern>,
    /// The versions on which it excuses nothing.
    fixed: Option<VersionRange>,
    /// For a defect of a library: the versions of it in which alone the entry excuses anything.
    #[serde(default)]
    stack: IndexMap<String, VersionRange>,
    status: Option<OneOrMany<Expected>>,
    pub reason: Reason,
    #[serde(default)]
    signatures: Vec<Recorded>,
}

/// How some of an entry's tests fail.
#[derive(Deserialize)]
pub struct Recorded {
    test: Option<OneOrMany<Variants>>,
    kind: OneOrMany<Kind>,
    /// Without it, any number of elements may be wrong.
    wrong: Option<u64>,
    #[serde(default)]
    not_finite: u64,
    #[serde(default)]
    worst: f64,
    /// Without it, neither the places nor the errors are held against a failure.
    places: Option<Places>,
    #[serde(default)]
    garbage: bool,
    #[serde(default)]
    racy: bool,
}

/// A variant, as its case's name and its own.
pub type Name<'a> = [&'a str; 2];

impl Entry {
    /// What makes the entry unusable, though each of its keys is well formed.
    pub fn mistake(&self) -> Option<&'static str> {
        let names_tests = !self.signatures.is_empty() && self.signatures.iter().all(|it| it.test.is_some());
        match () {
            () if self.test.is_none() && !names_tests => Some("needs `test`, for itself or in each signature"),
            () if self.status.is_none() && self.signatures.is_empty() => Some("needs `status` or `signatures`"),
            () => None,
        }
    }

    pub fn is_signed(&self) -> bool {
        !self.signatures.is_empty()
    }

    pub fn patterns(&self) -> impl Iterator<Item = &Pattern> {
        let lists = self.test.iter().chain(self.signatures.iter().flat_map(|recorded| &recorded.test));
        lists.flat_map(|list| &list.0).map(|Variants(pattern)| pattern)
    }

    /// Whether it names this variant on this driver, in whatever version that has no fix.
    pub fn concerns(&self, name: Name, device: &ProbedDevice) -> bool {
        self.device.0.iter().any(|selector| device.is_named_by(selector))
            && !self.fixed.as_ref().is_some_and(|range| range.contains(&device.info.driver))
            && self.stack.iter().all(|(part, range)| device.info.version(part).is_some_and(|it| range.contains(it)))
            && names(&self.test, name)
            && (!self.is_signed() || self.recorded(name).next().is_some())
    }

    pub fn was_seen_on(&self, device: &ProbedDevice) -> bool {
        self.model.as_ref().is_none_or(|model| model.matches(&device.info.name))
            && self.driver.as_ref().is_none_or(|range| range.contains(&device.info.driver))
    }

    pub fn expects(&self, name: Name, status: Status) -> bool {
        match &self.status {
            Some(statuses) => statuses.0.iter().any(|expected| status == (*expected).into()),
            None => self.recorded(name).flat_map(|recorded| &recorded.kind.0).any(|kind| kind.status() == status),
        }
    }

    pub fn recorded(&self, name: Name) -> impl Iterator<Item = &Recorded> {
        self.signatures.iter().filter(move |recorded| names(&recorded.test, name))
    }
}

fn names(patterns: &Option<OneOrMany<Variants>>, name: Name) -> bool {
    patterns.as_ref().is_none_or(|patterns| patterns.0.iter().any(|Variants(pattern)| pattern.matches_parts(&name)))
}

impl Recorded {
    /// The signature to hold `failure` against. What was not recorded is taken from the failure itself.
    pub fn signature(&self, failure: &Signature) -> Signature {
        let kinds = self.kind.0.iter().copied().collect();
        let wrong = self.wrong.unwrap_or(failure.wrong);
        let signature = Signature { kinds, wrong, garbage: self.garbage, racy: self.racy, ..failure.clone() };
        match self.places {
            Some(places) => Signature { places, not_finite: self.not_finite, worst: self.worst, ..signature },
            None => signature,
        }
    }

    /// Whether it says enough of `failure` to recognise it where it has not been seen.
    pub fn identifies(&self, failure: &Signature) -> bool {
        self.wrong.is_some() || failure.wrong == 0
    }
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
pub struct Reason(pub String);

impl TryFrom<String> for Reason {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.trim().is_empty() { Err("a known failure needs a reason") } else { Ok(Self(text.trim().into())) }
    }
}

/// `case` or `case::variant`, with `*` and `?`.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Variants(pub Pattern);

impl TryFrom<String> for Variants {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let pattern = Some(Pattern::from(text)).filter(|pattern| pattern.parts.len() <= 2);
        pattern.map(Self).ok_or("a pattern is `case` or `case::variant`; the device has a key of its own")
    }
}
