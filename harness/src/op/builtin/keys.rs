//! The keys of `op = "builtin"`.

use indexmap::IndexMap;
use serde::Deserialize;

use super::programs::Siblings;
use super::{Builtin, Recipe, catalog};
use crate::device::Needs;
use crate::keys::{Files, Mistake, Mistakes};
use crate::language::LanguageKey;
use crate::op::{Operation, OperationKeys};
use crate::tensor::ElementType;
use crate::text::suggest;

const WIDTHS: [usize; 6] = [1, 2, 3, 4, 8, 16];
const MAX_SAMPLES: usize = 1 << 20;

#[derive(Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub struct Keys {
    /// The language that has the function; `opencl` by default.
    #[serde(default)]
    api: LanguageKey,
    function: FunctionKeys,
    /// The type of the first argument. For a half load, that of the result.
    r#type: ElementType,
    /// Vector widths; 1 is the scalar form. By default, all that the function has.
    widths: Option<Vec<usize>>,
    /// How the values in one vector relate; `both` by default.
    #[serde(default)]
    magnitudes: Magnitudes,
    /// Random calls, besides those at edge values; 256 by default.
    samples: Option<usize>,
    /// The most overloads that may share a kernel; by default each is alone in its own.
    per_kernel: Option<std::num::NonZeroUsize>,
    /// Compiler options. A device that does not claim the version in `-cl-std=` skips the test.
    #[serde(default)]
    options: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Magnitudes {
    /// Neighbouring lanes are close, which takes a library's fast path.
    Alike,
    /// Neighbouring lanes are unrelated: tiny beside huge, NaN beside a number.
    Mixed,
    #[default]
    Both,
}

/// A number for each floating-point type.
pub type PerType = IndexMap<ElementType, f64>;

/// A function and its bound. With no bound, results must be exact or correctly rounded.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub struct FunctionKeys {
    /// What the kernel calls, without a vector width: `mad_sat`, `convert_int_sat_rte`.
    pub name: String,
    /// The OpenCL C function that must give the same results, if it has another name.
    pub like: Option<String>,
    /// An expression over the arguments `a`, `b`, `c` and `d`, where a plain call will not do.
    pub call: Option<String>,
    /// The bound in ULPs for each type: `{ f16 = 2, f32 = 4 }`. With `inf`, only prescribed results have a bound.
    pub ulp: Option<PerType>,
    /// An absolute bound for each type.
    pub absolute: Option<PerType>,
    /// An absolute bound in epsilons of each type. For `dot` and `cross`, times the largest operand squared.
    pub epsilons: Option<PerType>,
    /// What each lane of the argument adds to the bound.
    pub per_lane: Option<PerType>,
    /// The finite values of the first argument for which the bound holds.
    pub within: Option<[f64; 2]>,
    /// Values of the first argument for which it does not.
    pub except: Option<[f64; 2]>,
    /// Denormals may be flushed, whatever the device claims.
    #[serde(default)]
    pub flush: bool,
}

impl FunctionKeys {
    pub fn reference(&self) -> &str {
        self.like.as_deref().unwrap_or(&self.name)
    }

    fn check(&self, element: ElementType, mistakes: &mut Mistakes) {
        let mut mistake = |key: &str, message: String, help: String| {
            mistakes.add(format!("function.{key}"), message).advise(help);
        };
        if !catalog::knows(self.reference()) {
            let key = if self.like.is_some() { "like" } else { "name" };
            let message = format!("there is no reference for `{}`", self.reference());
            mistake(key, message, suggest(self.reference(), catalog::names()));
        }
        let tables = [
            ("ulp", &self.ulp),
            ("absolute", &self.absolute),
            ("epsilons", &self.epsilons),
            ("per_lane", &self.per_lane),
        ];
        let given: Vec<_> = tables.iter().filter_map(|(key, table)| Some((*key, table.as_ref()?))).collect();
        for (key, table) in &given {
            let per_lane = |element| self.per_lane.as_ref().and_then(|table| table.get(element)).unwrap_or(&0.0);
            let is_sound = |bound: f64| bound >= 0.0 && (bound.is_finite() || *key == "ulp");
            if !table.iter().all(|(element, bound)| element.is_float() && is_sound(bound + per_lane(element))) {
                let help = "give numbers from 0 up, for f16, f32 or f64; integers are exact";
                mistake(key, format!("`{key}` holds something that is no bound"), help.into());
            }
        }
        let bounds = given.iter().filter(|(key, table)| *key != "per_lane" && table.contains_key(&element)).count();
        if let (Some((key, _)), true) = (given.first(), bounds != 1) {
            let help = format!("give {element} in one of `ulp`, `absolute` and `epsilons`; 0 ulp is exact");
            mistake(key, format!("`{}` has {bounds} bounds for {element}", self.name), help);
        }
        for (key, range) in [("within", self.within), ("except", self.except)] {
            if range.is_some_and(|[low, high]| !(low..=high).contains(&low)) {
                mistake(key, "this range is empty".into(), "write [lowest, highest]".into());
            }
        }
    }
}

impl OperationKeys for Keys {
    fn check(self, files: &Files) -> Result<Box<dyn Operation>, Mistakes> {
        let mut mistakes = Mistakes::default();
        let element = self.r#type;
        let dialect = self.api.dialect();
        self.function.check(element, &mut mistakes);
        let widths = self.widths.unwrap_or_else(|| WIDTHS.into());
        if widths.is_empty() || widths.iter().any(|width| !WIDTHS.contains(width)) {
            mistakes.add("widths", "these are not vector widths").advise("choose from: 1, 2, 3, 4, 8, 16");
        }
        let samples = self.samples.unwrap_or(256);
        if samples > MAX_SAMPLES {
            mistakes.push(Mistake::new("samples", format!("the limit is {MAX_SAMPLES}")).help(r#"use op = "sweep""#));
        }
        if !dialect.types().any(|known| known == element) {
            mistakes.add("type", format!("no built-in function takes {element}"));
        }
        mistakes.finish()?;

        let per_kernel = self.per_kernel.map_or(1, Into::into);
        let Self { function, options, .. } = self;
        let mut recipe = Recipe { function, element, widths, per_kernel, options, dialect, needs: Needs::default() };
        let Some(form) = recipe.forms(&[], false).next() else {
            let message = format!("`{}` has no overload for {element} at these widths", recipe.function.name);
            return Err(Mistake::new("function", message).help("leave the combination out with `exclude`").into());
        };
        // The other overloads have the same element types as the first.
        recipe.needs = dialect.needs(&form.element_types(), &recipe.options);
        let recipe = std::sync::Arc::new(recipe);
        let siblings = files.shared::<Siblings>();
        let number = siblings.join(recipe.clone());
        Ok(Box::new(Builtin { recipe, siblings, number, samples, magnitudes: self.magnitudes }))
    }
}
