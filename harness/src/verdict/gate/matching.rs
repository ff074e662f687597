//! How a policy names devices, tests and versions.

use serde::Deserialize;
use wildmatch::WildMatch;

use crate::results::{Device, Test, selector};
use crate::verdict::fleet::variant_name;
use crate::verdict::version::VersionRange;

/// A device with an alias still answers to its API and family.
pub fn selects(selector: &str, device: &Device) -> bool {
    selector::matches(selector, &device.id)
        || selector::matches(selector, &format!("{}-{}", device.info.api, device.info.family))
}

/// A case, `case::variant` or a whole name, with `*` and `?`.
#[derive(Deserialize)]
#[serde(from = "String")]
pub struct Pattern {
    pub text: String,
    wild: WildMatch,
}

impl From<String> for Pattern {
    fn from(text: String) -> Self {
        Self { wild: WildMatch::new(&text), text }
    }
}

impl Pattern {
    pub fn names(&self, test: &Test) -> bool {
        [&test.case, variant_name(test), &test.name].iter().any(|name| self.wild.matches(name))
    }
}

/// A range of dotted numbers, or else text with `*` and `?`, since firmware versions have letters.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Versions {
    pub pattern: Pattern,
    range: Option<VersionRange>,
}

impl TryFrom<String> for Versions {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match VersionRange::try_from(text.clone()) {
            Err(mistake) if text.trim_start().starts_with(['<', '>', '=']) => Err(mistake),
            range => Ok(Self { pattern: text.into(), range: range.ok() }),
        }
    }
}

impl Versions {
    pub fn admits(&self, version: &str) -> bool {
        self.range.as_ref().map_or_else(|| self.pattern.wild.matches(version), |range| range.contains(version))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_ranges_or_text() {
        let admits =
            |wanted: &str, version| Versions::try_from(wanted.to_string()).map(|wanted| wanted.admits(version));
        assert_eq!([admits(">=580.65", "580.178.04"), admits("96.00.CF.*", "96.00.CF.00.01")], [Ok(true), Ok(true)]);
        assert_eq!([admits("7.1", "3.1+debian"), admits("96.00.CF.00.01", "96.00.A5.00.01")], [Ok(false), Ok(false)]);
        assert!(admits(">=96.00.CF", "96.00.CF").is_err());
    }
}
