//! The `sweep` operation: every input of a function, or a dense sample of them.
//!
//! The device makes the inputs and computes the results, a batch of blocks at a time. The host
//! checks each block whose digest it has not verified before.

mod block;
mod check;
mod code;
mod explain;
mod fast;
mod hasher;
mod inputs;
mod keys;
mod lanes;
pub(super) mod large;
mod reference;
mod rig;
mod store;
mod summary;
mod tally;
mod tree;
mod verify;

use code::Code;
use inputs::Inputs;
use keys::Hashing;
pub use keys::Keys;
use lanes::{Lane, by_width};
use rayon::prelude::*;
use reference::{Reference, Subject};

use super::Operation;
use crate::attempt::{Attempt, Fault, Golden};
use crate::device::{Api, Device, DeviceInfo, Language, Nature, Needs};
use crate::math::{Bound, Format, Scalar};
use crate::tensor::Digests;

/// What digests and goldens call the one output.
const OUTPUT: &str = "results";

/// A smaller sweep is over too soon to be worth the whole machine.
const EXCLUSIVE_INPUTS: u64 = 1 << 25;

struct Sweep {
    /// The function's name, for messages.
    name: String,
    subject: Subject,
    inputs: Inputs,
    golden: bool,
    hash: Option<Hashing>,
    sides: Vec<Side>,
}

/// The sweep on one API.
struct Side {
    language: Language,
    code: Code,
    reference: Reference,
}

impl Sweep {
    fn side(&self, api: &Api) -> Option<&Side> {
        self.sides.iter().find(|side| api.languages.contains(&side.language))
    }

    fn has_type(&self, format: Format) -> bool {
        [self.subject.arguments()[0], self.subject.result()].contains(&Scalar::Float(format))
    }

    fn may_flush(&self, language: Language, device: &DeviceInfo) -> bool {
        let format = match self.subject {
            Subject::Function(_, format) | Subject::Integer(_, format) => format,
            Subject::Conversion(_) if self.has_type(Format::F32) => Format::F32,
            Subject::Conversion(_) => return false,
        };
        language == Language::OpenclC && format != Format::F64 && !device.has(&format!("fp{}_denormals", format.bits()))
    }

    fn block_digest<L: Lane>(&self, block: std::ops::Range<u64>) -> Option<tree::Digest> {
        let reference = Reference::new(self.subject, Bound::Rounded);
        let mut leaves = Vec::new();
        let length = tree::PIECE / size_of::<L>();
        for first in block.clone().step_by(length) {
            let results = check::expected::<L>(&reference, &self.inputs, first..block.end.min(first + length as u64))?;
            leaves.extend(tree::level(bytemuck::cast_slice(&results)));
        }
        Some(tree::from_leaves(&leaves))
    }
}

impl Operation for Sweep {
    fn needs(&self, api: &Api) -> Option<Needs> {
        let language = self.side(api)?.language;
        let mut needs = Needs { exclusive: self.inputs.count() >= EXCLUSIVE_INPUTS, ..Needs::compiler(language) };
        if language == Language::OpenclC {
            let half = self.has_type(Format::F16) && !code::is_half_storage(&self.name);
            let types = [("int64", true), ("fp16", half), ("fp64", self.has_type(Format::F64))];
            types.into_iter().filter(|(_, needed)| *needed).for_each(|(name, _)| needs.add_capability(name));
        }
        Some(needs)
    }

    fn uses_golden(&self) -> bool {
        self.golden
    }

    fn reference_digests(&self) -> Option<Result<Digests, Fault>> {
        let width = self.subject.result().bits() / 8;
        let blocks = self.inputs.blocks().into_par_iter();
        let digests: Option<Vec<_>> = blocks.map(|block| by_width!(width, self.block_digest(block))).collect();
        let unspecified = || Fault::Error(format!("some results of {} are unspecified; remove `golden`", self.name));
        Some(digests.map(|digests| Digests::from([(OUTPUT.into(), tree::sweep(&digests))])).ok_or_else(unspecified))
    }

    fn run(&self, device: &dyn Device, attempt: &mut Attempt) -> Result<(), Fault> {
        let side = self.side(attempt.api).ok_or_else(|| Fault::Error("no sweep for this API".into()))?;
        let mut reference = side.reference.clone();
        reference.flush_denormals |= self.may_flush(side.language, attempt.device);
        if reference.flush_denormals {
            attempt.note("denormals may be flushed");
        }
        if self.golden && !reference.allows_only_the_golden() {
            attempt.note("the golden does not apply, since this device may give other results");
            attempt.golden = Golden::Unused;
        }
        let mut inputs = self.inputs.clone();
        if !self.golden {
            inputs.seed = inputs.seed.map(|seed| seed.wrapping_add(attempt.seed));
        }
        // A processor hashes faster with its own instructions than through a kernel.
        let hash_on_device = self.hash.map_or(attempt.device.nature == Nature::Hardware, |on| on == Hashing::Device);
        let task = verify::Task { name: &self.name, reference, inputs, code: &side.code, hash_on_device };
        verify::run(&task, device, attempt)
    }
}
