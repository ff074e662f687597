//! The versions that a policy requires.

use serde::Deserialize;

use crate::results::selector::Pattern;
use crate::verdict::version::VersionRange;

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
        self.range.as_ref().map_or_else(|| self.pattern.matches(version), |range| range.contains(version))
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
