//! The key `format` of the files that users keep.

use serde::Deserialize;

/// Reads a format's number, and refuses one above `NEWEST`.
#[derive(Default, Deserialize)]
#[serde(try_from = "u32")]
pub struct FormatUpTo<const NEWEST: u32>;

impl<const NEWEST: u32> TryFrom<u32> for FormatUpTo<NEWEST> {
    type Error = String;

    fn try_from(format: u32) -> Result<Self, String> {
        crate::text::check_format(format, NEWEST).map(|()| Self)
    }
}
