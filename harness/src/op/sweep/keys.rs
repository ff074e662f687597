//! A sweep as a case writes it.

use std::ops::Range;

use serde::Deserialize;

use super::code::Code;
use super::inputs::Inputs;
use super::reference::{INTEGER_FUNCTIONS, Reference, Subject};
use super::{Side, Sweep, code, inputs};
use crate::keys::{Files, Mistake, Mistakes};
use crate::language::{Dialect, OPENCL, keys_with_dialect_tables};
use crate::math::{Bound, Function};
use crate::op::{Operation, OperationKeys};
use crate::tensor::ElementType;
use crate::text::suggest;

const MAX_SAMPLES: u64 = 1 << 36;

keys_with_dialect_tables! {
    Keys {
        /// The reference, by its OpenCL C name: `sin`, `divide`, `convert_int_sat_rte`, `vstore_half_rtz`.
        function: String,
        /// The type of the arguments, such as `f32`.
        #[serde(rename = "type")]
        argument: String,
        /// Sweeps only these values of the last argument: `[[least, greatest], ...]`.
        ranges: Option<Vec<[f64; 2]>>,
        /// Sweeps this many seeded inputs, in place of all.
        samples: Option<u64>,
        /// The seed of the samples; 0 by default.
        seed: Option<u64>,
        /// Holds the results against a golden digest, which spares the host even on a first run.
        #[serde(default)]
        golden: bool,
        /// Where results are hashed. By default an accelerator hashes its own.
        hash: Option<Hashing>,
    } and ApiKeys
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Hashing {
    Device,
    Host,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
struct ApiKeys {
    #[cfg_attr(feature = "cli", schemars(description = crate::language::ABOUT_ULP))]
    ulp: Option<f64>,
    /// A bound on the absolute error, in place of `ulp`.
    absolute: Option<f64>,
    /// No bound holds for a first argument in `[least, greatest]`. NaN and infinity must still be right.
    unbounded: Option<[f64; 2]>,
    /// Allows denormals to be flushed even on a device that claims to keep them.
    #[serde(default)]
    flush: bool,
    /// The expression to sweep, of `x`, `y` and `z`; the built-in by default. It may write to `other`, `spare` and `n`.
    call: Option<String>,
    /// A kernel to sweep. It takes the results, then each argument, as buffers; a work-item does one element.
    entry: Option<String>,
    /// A file with the code that `call` or `entry` names.
    file: Option<String>,
    /// The same, written in the case.
    source: Option<String>,
    /// Options for the compiler.
    #[serde(default)]
    options: Vec<String>,
}

impl OperationKeys for Keys {
    fn check(self, files: &Files) -> Result<Box<dyn Operation>, Mistakes> {
        let subject = self.subject()?;
        let mut mistakes = Mistakes::default();
        let inputs = mistakes.note(self.inputs(subject));
        let sides = self.tables().filter_map(|(dialect, keys)| {
            let reference = mistakes.note(keys.reference(dialect, subject));
            let code = mistakes.note(keys.code(dialect, &self.function, subject, files));
            Some(Side { reference: reference?, code: code??, always_flushes: keys.flush })
        });
        let sides: Vec<_> = sides.collect();
        mistakes.finish()?;
        let (Some(inputs), false) = (inputs, sides.is_empty()) else {
            let help = format!("add {}, with `call` if the API has no such built-in", Self::TABLES);
            return Err(Mistake::new("function", "no API sweeps this function").help(help).into());
        };
        if self.golden && sides.iter().all(|side| side.reference.bound != Bound::Rounded) {
            return Err(Mistake::new("golden", "only exact results can have a golden").into());
        }
        Ok(Box::new(Sweep { name: self.function, subject, inputs, golden: self.golden, hash: self.hash, sides }))
    }
}

impl Keys {
    fn subject(&self) -> Result<Subject, Mistake> {
        // Functions and their types are those of OpenCL C, in every language.
        let argument = OPENCL.types().find(|element| element.name() == self.argument).ok_or_else(|| {
            Mistake::new("type", format!("unknown type `{}`", self.argument))
                .help(suggest(&self.argument, OPENCL.types().map(ElementType::name)))
        })?;
        Subject::named(&self.function, argument).ok_or_else(|| {
            let functions = Function::all().iter().map(|function| function.name);
            let others = INTEGER_FUNCTIONS.iter().map(|function| function.name);
            let names = functions.chain(others).filter(|_| argument.is_float());
            Mistake::new("function", format!("there is no reference for `{}` of {}", self.function, self.argument))
                .help(suggest(&self.function, names.chain(["convert_float_rtz", "convert_int_sat_rte"])))
        })
    }

    fn inputs(&self, subject: Subject) -> Result<Inputs, Mistake> {
        let types = subject.arguments();
        let bits: u32 = types.iter().map(|element| element.bits()).sum();
        let first = |count| std::iter::once(0..count).collect();
        let ranges = match (self.samples, &self.ranges) {
            (Some(_), Some(_)) => return Err(Mistake::new("ranges", "give `ranges` or `samples`, not both")),
            (Some(count @ 1..=MAX_SAMPLES), None) => first(count),
            (Some(_), None) => return Err(Mistake::new("samples", format!("a sweep has 1 to {MAX_SAMPLES} samples"))),
            (None, _) if bits > 32 => {
                return Err(Mistake::new("type", format!("2^{bits} inputs are too many to sweep"))
                    .help("add `samples` with a count"));
            }
            (None, _) if self.seed.is_some() => return Err(Mistake::new("seed", "a seed needs `samples`")),
            (None, None) => first(1 << bits),
            (None, Some(ranges)) => indices(ranges, types[types.len() - 1], bits)?,
        };
        Ok(Inputs::new(&types, self.samples.map(|_| self.seed.unwrap_or(0)), ranges))
    }
}

/// The indices, of `bits` bits, whose last argument lies in one of `ranges`.
fn indices(ranges: &[[f64; 2]], last: ElementType, bits: u32) -> Result<Vec<Range<u64>>, Mistake> {
    let mut all = Vec::new();
    for (number, &[least, greatest]) in ranges.iter().enumerate() {
        let found = inputs::between(last, least, greatest);
        if found.is_empty() {
            let message = format!("no {} lies from {least} to {greatest}", last.name());
            return Err(Mistake::new(format!("ranges.{number}"), message));
        }
        let shift = bits - last.bits();
        all.extend(found.into_iter().map(|range| range.start << shift..range.end << shift));
    }
    if all.is_empty() { Err(Mistake::new("ranges", "there is no range, so nothing would be checked")) } else { Ok(all) }
}

impl ApiKeys {
    fn reference(&self, dialect: &'static Dialect, subject: Subject) -> Result<Reference, Mistake> {
        let mistake = |key: &str, message: &str| Err(Mistake::new(format!("{}.{key}", dialect.key), message));
        let bound = match (self.ulp, self.absolute) {
            (Some(_), Some(_)) => return mistake("absolute", "give `ulp` or `absolute`, not both"),
            (None | Some(0.0), None) => Bound::Rounded,
            (Some(ulp), None) if ulp > 0.0 => (dialect.rules.ulp)(ulp),
            (None, Some(limit)) if limit > 0.0 && limit.is_finite() => Bound::Absolute(limit),
            (Some(_), None) => return mistake("ulp", "a bound is 0 or more"),
            (None, Some(_)) => return mistake("absolute", "an absolute bound is finite and above 0"),
        };
        if bound != Bound::Rounded && !matches!(subject, Subject::Function(..)) {
            let key = if self.ulp.is_some() { "ulp" } else { "absolute" };
            return mistake(key, "this function is exact, and takes no bound");
        }
        if self.unbounded.is_some_and(|[least, greatest]| bound == Bound::Rounded || (least..=greatest).is_empty()) {
            return mistake("unbounded", "this is [least, greatest], and goes with `ulp` or `absolute`");
        }
        Ok(Reference { dialect, unbounded: self.unbounded, ..Reference::new(subject, bound) })
    }

    /// `None` if the language has no such built-in.
    fn code(&self, dialect: &Dialect, name: &str, subject: Subject, files: &Files) -> Result<Option<Code>, Mistake> {
        let mistake = |key: &str, message: &str| Err(Mistake::new(format!("{}.{key}", dialect.key), message));
        let (key, source) = match (&self.file, &self.source) {
            (Some(_), Some(_)) => return mistake("file", "give `file` or `source`, not both"),
            (Some(file), None) => ("file", Some(files.text(&format!("{}.file", dialect.key), file)?.to_string())),
            (None, source) => ("source", source.clone()),
        };
        let action = match (&self.call, &self.entry, &source) {
            (Some(_), Some(_), _) => return mistake("entry", "give `call` or `entry`, not both"),
            (None, Some(_), None) => return mistake("entry", "a kernel needs `file` or `source`"),
            (None, None, Some(_)) => return mistake(key, "nothing uses this code; add `call` or `entry`"),
            (None, Some(entry), Some(_)) => Some(code::Action::Launch(entry.clone())),
            (Some(call), None, _) => Some(code::Action::assign(call)),
            (None, None, None) => code::Action::built_in(dialect, name, subject),
        };
        Ok(action.map(|action| Code { action, source: source.unwrap_or_default(), options: self.options.clone() }))
    }
}
