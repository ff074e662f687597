//! Shares programs among a case's variants, since building one costs far more than running a test.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use super::catalog::Target;
use super::source::Body;
use super::{Recipe, source};
use crate::attempt::{Attempt, Fault};
use crate::device::compute::{Compute, Program, Source};
use crate::device::{DeviceInfo, Error};

/// A program is full at either count. Beyond them, building for one test alone gets slow.
const KERNELS: usize = 32;
const OVERLOADS: usize = 160;

/// Where in its program an overload is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Place {
    pub kernel: usize,
    pub branch: usize,
}

/// A program in the making.
#[derive(Default)]
struct Draft {
    kernels: Vec<Vec<Body>>,
    places: HashMap<Body, Place>,
}

impl Draft {
    /// A function's overloads join the last kernel only if all of them fit.
    fn add(&mut self, bodies: Vec<Body>, per_kernel: usize) -> Vec<Place> {
        let mut starts_afresh = self.kernels.last().is_none_or(|last| last.len() + bodies.len() > per_kernel);
        let place = |body: Body| {
            *self.places.entry(body).or_insert_with_key(|body| {
                if std::mem::take(&mut starts_afresh)
                    || self.kernels.last().is_some_and(|last| last.len() >= per_kernel)
                {
                    self.kernels.push(Vec::new());
                }
                let kernel = self.kernels.len() - 1;
                self.kernels[kernel].push(body.clone());
                Place { kernel, branch: self.kernels[kernel].len() - 1 }
            })
        };
        bodies.into_iter().map(place).collect()
    }

    fn has_room(&self, bodies: &[Body]) -> bool {
        (self.kernels.len() < KERNELS && self.places.len() < OVERLOADS)
            || bodies.iter().all(|body| self.places.contains_key(body))
    }

    fn source(&self, recipe: &Recipe) -> Source {
        Source {
            text: source::program(&self.kernels, recipe.cuda).into(),
            language: if recipe.cuda { crate::device::Language::CudaCpp } else { crate::device::Language::OpenclC },
            options: recipe.options.clone(),
        }
    }
}

fn bodies(recipe: &Recipe, target: &Target) -> Vec<Body> {
    recipe.forms(target).map(|form| Body::of(&form, recipe.cuda)).collect()
}

/// The programs of a case on one device.
#[derive(Default)]
struct Layout {
    /// `None` once a program has failed to build.
    sources: Vec<Option<Source>>,
    /// For each variant that the device can run, its program and the places of its overloads.
    variants: HashMap<usize, (usize, Vec<Place>)>,
}

struct Member {
    recipe: Arc<Recipe>,
    needs: Vec<String>,
}

impl Layout {
    /// It depends on the case and the device, never on which tests were selected, so that a test
    /// repeated alone meets the very same code.
    fn new(members: &[Member], device: &DeviceInfo, target: &Target) -> Self {
        let mut drafts = Vec::<(&Recipe, Draft)>::new();
        let mut variants = HashMap::new();
        for (number, Member { recipe, needs }) in members.iter().enumerate() {
            if recipe.cuda != target.cuda || !needs.iter().all(|capability| device.has(capability)) {
                continue;
            }
            let bodies = bodies(recipe, target);
            let suits = |first: &Recipe| {
                (&first.options, &first.widths, first.per_kernel)
                    == (&recipe.options, &recipe.widths, recipe.per_kernel)
            };
            let open =
                drafts.iter().rposition(|(first, _)| suits(first)).filter(|last| drafts[*last].1.has_room(&bodies));
            let program = open.unwrap_or_else(|| {
                drafts.push((recipe, Draft::default()));
                drafts.len() - 1
            });
            variants.insert(number, (program, drafts[program].1.add(bodies, recipe.per_kernel)));
        }
        Self { sources: drafts.iter().map(|(first, draft)| Some(draft.source(first))).collect(), variants }
    }
}

/// A case's variants.
#[derive(Default)]
pub struct Siblings(Mutex<State>);

#[derive(Default)]
struct State {
    members: Vec<Member>,
    layout: Option<(DeviceInfo, Layout)>,
}

pub struct Built {
    pub program: Arc<dyn Program>,
    /// One for each of the variant's overloads.
    pub places: Vec<Place>,
    source: Source,
    cuda: bool,
}

impl Built {
    pub fn save(&self, attempt: &mut Attempt) {
        save(&self.source, self.cuda, attempt);
    }
}

fn save(source: &Source, cuda: bool, attempt: &mut Attempt) {
    attempt.save(if cuda { "program.cu" } else { "program.cl" }, source.text.as_bytes());
}

impl Siblings {
    /// Gives the new variant's number.
    pub fn join(&self, recipe: Arc<Recipe>, needs: Vec<String>) -> usize {
        let members = &mut self.0.lock().unwrap_or_else(PoisonError::into_inner).members;
        members.push(Member { recipe, needs });
        members.len() - 1
    }

    /// Builds the shared program. If the compiler refuses it, each variant gets one of its own,
    /// so that only the culprit fails.
    pub fn build(
        &self,
        number: usize,
        compute: &dyn Compute,
        target: &Target,
        attempt: &mut Attempt,
    ) -> Result<Built, Fault> {
        let State { members, layout } = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        layout.take_if(|(device, _)| device != attempt.device);
        let (_, layout) =
            layout.get_or_insert_with(|| (attempt.device.clone(), Layout::new(members, attempt.device, target)));
        let recipe = &members[number].recipe;
        let cuda = target.cuda;
        if let Some((shared, places)) = layout.variants.get(&number)
            && let Some(source) = layout.sources[*shared].clone()
        {
            match compute.build(&source) {
                Err(Error::Build(_)) => layout.sources[*shared] = None,
                built => return Ok(Built { program: built?, places: places.clone(), source, cuda }),
            }
        }
        attempt.note("built alone, since the program that it shares with other tests does not build");
        let mut draft = Draft::default();
        let places = draft.add(bodies(recipe, target), recipe.per_kernel);
        let source = draft.source(recipe);
        let program = compute.build(&source).inspect_err(|_| save(&source, cuda, attempt))?;
        Ok(Built { program, places, source, cuda })
    }
}

#[cfg(test)]
mod tests {
    use super::super::keys::FunctionKeys;
    use super::*;
    use crate::math::Scalar;

    fn member(name: &str, widths: &[usize], per_kernel: usize, needs: &[&str]) -> Member {
        let function = FunctionKeys { name: name.into(), ..FunctionKeys::default() };
        let scalar = Scalar::Signed(32);
        let widths = widths.into();
        let recipe = Recipe { function, scalar, widths, per_kernel, options: Vec::new(), cuda: false };
        Member { recipe: recipe.into(), needs: needs.iter().map(|need| need.to_string()).collect() }
    }

    fn places(members: &[Member]) -> Vec<Vec<[usize; 3]>> {
        let layout = Layout::new(members, &DeviceInfo::default(), &Target::default());
        let of = |(program, places): &(usize, Vec<Place>)| {
            places.iter().map(|place| [*program, place.kernel, place.branch]).collect()
        };
        (0..members.len()).map(|number| layout.variants.get(&number).map(of).unwrap_or_default()).collect()
    }

    #[test]
    fn kernels_hold_whole_functions_and_no_overload_twice() {
        let members = ["abs", "clz", "abs", "hadd"].map(|name| member(name, &[2, 4], 5, &[]));
        let wanted = [[[0, 0, 0], [0, 0, 1]], [[0, 0, 2], [0, 0, 3]], [[0, 0, 0], [0, 0, 1]], [[0, 1, 0], [0, 1, 1]]];
        assert_eq!(places(&members), wanted);
    }

    #[test]
    fn what_the_device_lacks_stays_out_of_the_program() {
        let members = [member("ctz", &[1, 2], 1, &["CL2.0"]), member("clz", &[1, 2], 1, &[])];
        assert_eq!(places(&members), [vec![], vec![[0, 0, 0], [0, 1, 0]]]);
    }
}
