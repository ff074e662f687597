//! SHA-256, as lower-case hexadecimal.

use serde::Deserialize;
use sha2::{Digest as _, Sha256};

use super::ElementType;

/// Digests by the name of what they cover, such as an output or a frame.
pub type Digests = indexmap::IndexMap<String, String>;

pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

pub(super) fn with_one_nan(element: ElementType, bytes: &[u8]) -> String {
    let Some(format) = element.format() else { return sha256(bytes) };
    let size = element.size();
    let mut hasher = Sha256::new();
    let mut hashed = 0;
    for index in (0..bytes.len() / size).filter(|index| format.is_nan(element.load(bytes, *index))) {
        hasher.update(&bytes[hashed..index * size]);
        hasher.update(&element.quiet_nan().to_le_bytes()[..size]);
        hashed = (index + 1) * size;
    }
    hasher.update(&bytes[hashed..]);
    hex::encode(hasher.finalize())
}

/// A SHA-256 digest: 64 hexadecimal digits in either case, with or without `sha256:`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(try_from = "String")]
pub struct Digest(pub String);

impl TryFrom<String> for Digest {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let text = text.trim().to_ascii_lowercase();
        let digits = text.strip_prefix("sha256:").unwrap_or(&text).trim();
        match digits.chars().find(|digit| !digit.is_ascii_hexdigit()) {
            Some(other) => Err(format!("a SHA-256 digest is hexadecimal, and {other:?} is not")),
            None if digits.len() != 64 => Err(format!("a SHA-256 digest has 64 digits, and this has {}", digits.len())),
            None => Ok(Self(digits.into())),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::tensor::ElementType::F32;
    use crate::tensor::{Tensor, sha256};

    #[test]
    fn nans_share_a_digest_and_zeros_do_not() {
        let tensor = |bits: [u64; 3]| Tensor::from_fn(F32, &[3], |index| bits[index]);
        let plain = tensor([0, 0x7fc0_0000, 7]);
        assert_eq!(plain.digest(), sha256(&plain.bytes));
        assert_eq!(plain.digest(), tensor([0, 0xffff_ffff, 7]).digest());
        assert_ne!(plain.digest(), tensor([0x8000_0000, 0x7fc0_0000, 7]).digest());
        assert_ne!(plain.digest(), tensor([0, 0x7f80_0000, 7]).digest());
    }
}
