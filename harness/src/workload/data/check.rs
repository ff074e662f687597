//! From a tensor's keys to its recipe.

use indexmap::IndexMap;

use super::InputKeys;
use super::formula::Formula;
use super::function::Function;
use super::recipe::{Data, Recipe};
use crate::keys::{Files, Mistake, Mistakes};
use crate::tensor::{ElementType, byte_size, special_values};

impl InputKeys {
    /// The keys that say what the elements are. A tensor has one.
    pub fn sources(&self) -> Vec<&'static str> {
        let given = [
            ("values", self.values.is_some()),
            ("fill", self.fill.is_some()),
            ("cycle", self.cycle.is_some()),
            ("special", self.special),
            ("ramp", self.ramp.is_some()),
            ("random", self.random.is_some()),
            ("formula", self.formula.is_some()),
            ("function", self.function.is_some()),
            ("file", self.file.is_some()),
        ];
        given.into_iter().filter_map(|(key, given)| given.then_some(key)).collect()
    }

    /// `at` is where the table stands in the case, such as `inputs.x`.
    pub fn check(&self, at: &str, files: &Files) -> Result<Data, Mistakes> {
        self.check_among(at, &IndexMap::new(), files)
    }

    /// A formula may read `inputs`.
    pub fn check_among(&self, at: &str, inputs: &IndexMap<String, Data>, files: &Files) -> Result<Data, Mistakes> {
        let source = only_source(
            at,
            &self.sources(),
            "`values`, `fill`, `cycle`, `special`, `ramp`, `random`, `formula` or `file`",
        )?;
        let key = format!("{at}.{source}");
        let wrong = |message: String| Mistake::new(&key, message);
        if self.hold.is_some_and(|hold| hold == 0 || !matches!(source, "cycle" | "special")) {
            return Err(
                Mistake::new(format!("{at}.hold"), "`hold` is at least 1, and goes with `cycle` or `special`").into()
            );
        }
        if let Some(name) = &self.file {
            return Ok(self.check_file(at, &files.find(&key, name)?.place)?);
        }
        if self.array.is_some() {
            return Err(Mistake::new(format!("{at}.array"), "`array` goes with a .npz file").into());
        }
        let element = self.element(at)?;
        let hold = self.hold.unwrap_or(1);
        let listed = self.values.as_ref().or(self.cycle.as_ref()).map(|values| values.0.bits(&key, element));
        let listed = listed.transpose()?.or_else(|| self.special.then(|| special_values(element).into()));
        let shape = self.shape(at, element, listed.as_ref().map(|values| values.len().saturating_mul(hold)))?;
        let count: usize = shape.iter().product();
        let recipe = match (listed, self.fill, self.ramp, self.random) {
            (Some(values), ..) if values.is_empty() || (source == "values" && values.len() != count) => {
                let message = format!("shape {shape:?} has {count} elements, and there are {} values", values.len());
                return Err(wrong(message).help("to repeat a few values, use `cycle`").into());
            }
            (Some(values), ..) => Ok(Recipe::Cycle { values, hold }),
            (_, Some(fill), ..) => fill.bits(element).map(|bits| Recipe::Cycle { values: [bits].into(), hold }),
            (_, _, Some(ramp), _) => ramp.recipe(element),
            (_, _, _, Some(random)) => random.recipe(element),
            _ => match (&self.formula, &self.function) {
                (Some(text), _) => Formula::check(text, element, &shape, inputs).map(Recipe::Formula),
                (_, name) => Function::named(name.as_deref().unwrap_or_default(), None).map(Recipe::Function),
            },
        };
        Ok(Data { element, shape, recipe: recipe.map_err(wrong)? })
    }

    pub(super) fn element(&self, at: &str) -> Result<ElementType, Mistake> {
        self.element
            .ok_or_else(|| Mistake::new(at, "the key `type` is missing").help(r#"add a type, such as `type = "f32"`"#))
    }

    /// The shape as written, or else a flat one of `length`.
    pub(super) fn shape(&self, at: &str, element: ElementType, length: Option<usize>) -> Result<Vec<usize>, Mistake> {
        let shape = self.shape.clone().or(length.map(|length| vec![length]));
        let shape = shape.ok_or_else(|| {
            Mistake::new(at, "the key `shape` is missing").help("add a shape, such as `shape = [16]`")
        })?;
        byte_size(element, &shape).map_err(|message| Mistake::new(format!("{at}.shape"), message))?;
        Ok(shape)
    }
}

pub(super) fn only_source(at: &str, given: &[&'static str], choices: &str) -> Result<&'static str, Mistake> {
    match given {
        [source] => Ok(source),
        [] => Err(Mistake::new(at, "nothing says what the elements are").help(format!("add one of {choices}"))),
        [first, second, ..] => {
            Err(Mistake::new(format!("{at}.{second}"), format!("give `{first}` or `{second}`, not both")))
        }
    }
}
