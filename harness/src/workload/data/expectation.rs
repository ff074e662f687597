//! What an output should hold, and how closely.

use indexmap::IndexMap;

use super::check::only_source;
use super::reference::{Reference, ReferenceKeys};
use super::{Data, InputKeys, tensor_keys};
use crate::attempt::{Fault, Tolerance};
use crate::keys::{Files, Mistake, Mistakes};
use crate::tensor::{Digest, Digests, ElementType, Tensor, sha256};

tensor_keys! {
    /// An output: what it should hold, and how closely. With no bound, bits must be equal.
    OutputKeys extends InputKeys {
        pub reference: Option<ReferenceKeys>,
        /// The digest of the dense little-endian elements.
        pub sha256: Option<Digest>,
        /// The digest is under golden/, where `proofmark bless` puts it: from `reference`, if there is one.
        pub golden: bool,
        /// The largest difference allowed.
        pub absolute: f64,
        /// The largest difference allowed, as a fraction of the expected value.
        pub relative: f64,
        /// The largest difference allowed, in steps from one value of the type to the next.
        pub ulp: f64,
        /// NaNs must have the same sign and payload.
        pub nan_bits: bool,
    }
}

#[derive(Clone, Debug)]
pub struct Expectation {
    pub element: ElementType,
    pub shape: Vec<usize>,
    pub tolerance: Tolerance,
    /// The elements are 3-vectors stored as four, and the fourth may hold anything.
    pub padded: bool,
    pub(super) oracle: Oracle,
}

#[derive(Clone, Debug)]
pub(super) enum Oracle {
    Data(Data),
    Reference(Reference),
    Digest(String),
    Golden(Option<Reference>),
}

impl OutputKeys {
    /// The inputs that the expected values are computed from.
    pub fn referenced(&self) -> &[String] {
        self.reference.as_ref().map_or(&[], |reference| &reference.args)
    }

    /// `at` is where the table stands in the case, such as `outputs.out`.
    pub fn check(mut self, at: &str, inputs: &IndexMap<String, Data>, files: &Files) -> Result<Expectation, Mistakes> {
        let tensor = self.take_tensor();
        let mut mistakes = Mistakes::default();
        let tolerance =
            Tolerance { absolute: self.absolute, relative: self.relative, ulp: self.ulp, nan_bits: self.nan_bits };
        for (key, bound) in [("absolute", self.absolute), ("relative", self.relative), ("ulp", self.ulp)] {
            let key = || format!("{at}.{key}");
            if !(0.0..f64::INFINITY).contains(&bound) {
                mistakes.add(key(), "a tolerance is finite and not negative");
            } else if bound > 0.0 && (self.golden || self.sha256.is_some()) {
                mistakes.add(key(), "a digest allows no tolerance").advise("give the values, a file or a reference");
            }
        }
        match mistakes.note(self.oracle(at, &tensor, inputs, files)) {
            Some((element, shape, oracle)) if mistakes.0.is_empty() => {
                Ok(Expectation { element, shape, tolerance, padded: false, oracle })
            }
            _ => Err(mistakes),
        }
    }

    fn oracle(
        self,
        at: &str,
        tensor: &InputKeys,
        inputs: &IndexMap<String, Data>,
        files: &Files,
    ) -> Result<(ElementType, Vec<usize>, Oracle), Mistakes> {
        let mut sources = tensor.sources();
        let described = !sources.is_empty();
        sources.extend(self.reference.as_ref().map(|_| "reference"));
        sources.extend(self.sha256.as_ref().map(|_| "sha256"));
        sources.extend((self.golden && self.reference.is_none()).then_some("golden"));
        only_source(
            at,
            &sources,
            "`values`, `fill`, `ramp`, `formula`, `file`, `reference`, `sha256` or `golden = true`",
        )?;
        if described {
            let data = tensor.check(at, files)?;
            return Ok((data.element, data.shape.clone(), Oracle::Data(data)));
        }
        let element = tensor.element(at)?;
        let reference =
            self.reference.map(|keys| keys.check(&format!("{at}.reference"), element, inputs)).transpose()?;
        let shape = tensor.shape(
            at,
            element,
            reference.as_ref().and_then(|(reference, count)| reference.natural_length(*count)),
        )?;
        let oracle = match (reference, self.sha256) {
            (Some((reference, count)), _) if !reference.can_fill(count, shape.iter().product()) => {
                let message = format!("this reference cannot make {shape:?} from inputs of {count} elements");
                return Err(Mistake::new(format!("{at}.shape"), message).into());
            }
            (Some((reference, _)), _) if !self.golden => Oracle::Reference(reference),
            (_, Some(Digest(digest))) => Oracle::Digest(digest),
            (reference, None) => Oracle::Golden(reference.map(|(reference, _)| reference)),
        };
        Ok((element, shape, oracle))
    }
}

impl Expectation {
    pub fn of(data: Data, tolerance: Tolerance) -> Self {
        Self { element: data.element, shape: data.shape.clone(), tolerance, padded: false, oracle: Oracle::Data(data) }
    }

    pub fn byte_size(&self) -> usize {
        self.shape.iter().product::<usize>() * self.element.size()
    }

    pub fn uses_golden(&self) -> bool {
        matches!(self.oracle, Oracle::Golden(_))
    }

    /// Whether it still holds when random inputs get another seed.
    pub fn follows_inputs(&self) -> bool {
        matches!(self.oracle, Oracle::Reference(_))
    }

    /// The goldens of `outputs`, if references give them all.
    pub fn reference_digests<'a>(
        outputs: impl IntoIterator<Item = (&'a String, &'a Self)>,
    ) -> Option<Result<Digests, Fault>> {
        let digest = |(name, output): (&String, &Self)| {
            Some(output.values(0)?.map(|tensor| (name.clone(), output.digest(&tensor))))
        };
        outputs.into_iter().filter(|(_, output)| output.uses_golden()).map(digest).collect()
    }

    /// The expected elements, unless only their digest is known.
    pub(super) fn values(&self, reseed: u64) -> Option<Result<Tensor, Fault>> {
        match &self.oracle {
            Oracle::Data(data) => Some(data.make(0)),
            Oracle::Reference(reference) | Oracle::Golden(Some(reference)) => {
                Some(reference.make(self.element, &self.shape, reseed))
            }
            Oracle::Digest(_) | Oracle::Golden(None) => None,
        }
    }

    pub(super) fn digest(&self, tensor: &Tensor) -> String {
        if self.tolerance.nan_bits { sha256(&tensor.bytes) } else { tensor.digest() }
    }
}
