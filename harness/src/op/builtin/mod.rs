//! `op = "builtin"`: one built-in function on one type, against a host reference.

mod calls;
mod catalog;
mod expected;
mod findings;
mod form;
mod keys;
mod launch;
mod programs;
mod samples;
mod source;

use std::sync::Arc;

pub use keys::Keys;

use self::calls::Calls;
use self::catalog::{Request, Target};
use self::findings::Findings;
use self::form::Form;
use self::keys::{FunctionKeys, Magnitudes};
use self::programs::Siblings;
use super::Operation;
use crate::attempt::{Attempt, Fault};
use crate::device::{Api, Device, Language, Needs};
use crate::math::{Format, Scalar};

/// What decides a variant's kernels.
struct Recipe {
    function: FunctionKeys,
    scalar: Scalar,
    widths: Vec<usize>,
    per_kernel: usize,
    options: Vec<String>,
    cuda: bool,
}

impl Recipe {
    fn forms<'a>(&'a self, target: &'a Target) -> impl Iterator<Item = Form> + 'a {
        let request = |width| Request { keys: &self.function, scalar: self.scalar, width, target };
        self.widths.iter().flat_map(move |width| request(*width).forms())
    }

    /// The capabilities that `form` takes, and with it the others, which have the same types.
    fn needs(&self, form: &Form) -> Vec<String> {
        if self.cuda {
            return vec!["nvrtc".into()];
        }
        let types = [
            (Scalar::Float(Format::F16), "fp16"),
            (Scalar::Float(Format::F64), "fp64"),
            (Scalar::Signed(64), "int64"),
            (Scalar::Unsigned(64), "int64"),
        ];
        let types = types.into_iter().filter(|(scalar, _)| form.uses(*scalar)).map(|(_, capability)| capability);
        let versions = self.options.iter().filter_map(|option| option.strip_prefix("-cl-std="));
        std::iter::once("kernels").chain(types).chain(versions).map(Into::into).collect()
    }
}

struct Builtin {
    recipe: Arc<Recipe>,
    needs: Vec<String>,
    siblings: Arc<Siblings>,
    /// This variant's place among its siblings.
    number: usize,
    samples: usize,
    magnitudes: Magnitudes,
}

impl Operation for Builtin {
    fn needs(&self, api: &Api) -> Option<Needs> {
        let language = if self.recipe.cuda { Language::CudaCpp } else { Language::OpenclC };
        api.languages.contains(&language).then(|| Needs { capabilities: self.needs.clone(), ..Needs::default() })
    }

    fn run(&self, device: &dyn Device, attempt: &mut Attempt) -> Result<(), Fault> {
        let target = Target::of(self.recipe.cuda, attempt.device, &self.recipe.options);
        let forms: Vec<_> = self.recipe.forms(&target).collect();
        attempt.evidence.path = Some(if self.recipe.cuda { "nvrtc" } else { "opencl-c" }.into());
        let built = self.siblings.build(self.number, device.compute()?, &target, attempt)?;
        let choose = |form| Calls::choose(form, self.samples, self.magnitudes, attempt.seed);
        let calls = forms.iter().map(choose).collect::<Result<Vec<_>, _>>()?;
        let outputs = launch::run(device, attempt, &built, &calls).inspect_err(|_| built.save(attempt))?;
        let mut findings = Findings::default();
        for (calls, outputs) in calls.iter().zip(&outputs) {
            findings.judge(attempt, calls, outputs);
        }
        findings.conclude(attempt).inspect_err(|_| built.save(attempt))
    }
}
