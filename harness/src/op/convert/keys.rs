//! The keys of a `convert` case.

use serde::Deserialize;

use super::Convert;
use super::kernel::{Kernel, KernelKeys};
use super::pattern::Pattern;
use crate::device::convert::{Conversion, Format, Range, Standard};
use crate::keys::{Files, Mistakes};
use crate::op::{Operation, OperationKeys};

const MAX_SIDE: usize = 16384;
/// Well under half the distance between the poisons, so that no byte can pass as both.
const MAX_TOLERANCE: u8 = 16;

#[derive(Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub struct Keys {
    /// What BGRA is converted to.
    format: Format,
    /// The colour matrix; `bt601` by default.
    #[serde(default)]
    standard: Standard,
    /// `limited` by default.
    #[serde(default)]
    range: Range,
    /// Width and height in pixels.
    size: [usize; 2],
    /// The source picture.
    pattern: Pattern,
    /// For the `random` pattern.
    #[serde(default)]
    seed: u64,
    /// Whether pictures travel through page-locked host memory; true by default.
    page_locked: Option<bool>,
    /// How far a byte may be from the reference's; 0 by default.
    #[serde(default)]
    tolerance: u8,
    /// Also holds each plane against its digest in golden/, unless there is a `[kernel]` or a tolerance.
    #[serde(default)]
    golden: bool,
    /// A kernel to test in place of the bundled one.
    kernel: Option<KernelKeys>,
}

impl OperationKeys for Keys {
    fn check(self, files: &Files) -> Result<Box<dyn Operation>, Mistakes> {
        let mut mistakes = Mistakes::default();
        let [width, height] = self.size;
        if self.size.iter().any(|side| !(1..=MAX_SIDE).contains(side)) {
            mistakes.add("size", format!("a side is from 1 to {MAX_SIDE} pixels, not {width}x{height}"));
        } else if self.pattern == Pattern::AllColours && self.size != [4096; 2] && self.size != [8192; 2] {
            mistakes
                .add("size", format!("all colours do not fill {width}x{height} pixels exactly"))
                .advise("write [4096, 4096], or [8192, 8192] for a 2x2 block of each");
        }
        if self.tolerance > MAX_TOLERANCE {
            mistakes
                .add("tolerance", format!("a tolerance is at most {MAX_TOLERANCE}"))
                .advise("1 is enough for a kernel that only rounds in another way");
        }
        let kernel = match self.kernel {
            Some(keys) => mistakes.note(keys.check(self.format, files)),
            None => Some(Kernel::bundled(self.format)),
        };
        let Some(kernel) = kernel.filter(|_| mistakes.0.is_empty()) else { return Err(mistakes) };
        Ok(Box::new(Convert {
            conversion: Conversion { format: self.format, standard: self.standard, range: self.range, width, height },
            pattern: self.pattern,
            seed: self.seed,
            page_locked: self.page_locked.unwrap_or(true),
            tolerance: crate::attempt::Tolerance::absolute(self.tolerance),
            golden: self.golden && kernel.bundled && self.tolerance == 0,
            kernel,
        }))
    }
}
