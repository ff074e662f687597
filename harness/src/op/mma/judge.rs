//! Judges the elements of D: by the model on a card that is known to follow it, and else by what is promised
//! and by whether the card's units agree.

use rayon::prelude::*;

use super::data::Tiles;
use crate::attempt::{Allowed, Attempt, Fault, Kind, Mismatch, Mismatches, accepted, flipped_bits};
use crate::language::mma::{self, WARP};
use crate::math::mma::{Form, Generation, Instruction, Operand, Promise, Rule};
use crate::results::{Unit, UnitKind};
use crate::tensor::{Tensor, coordinates};

pub struct Judge<'a> {
    form: &'a Form,
    tiles: &'a Tiles,
    /// D holds this many copies of tiles. Each team of threads computed `turns` of them in a row.
    slots: usize,
    turns: usize,
    generation: Option<&'static Generation>,
    /// The tiles' results by each rule that the generation may follow.
    modelled: Vec<(Rule, Vec<u64>)>,
}

impl<'a> Judge<'a> {
    pub fn new(form: &'a Form, tiles: &'a Tiles, slots: usize, turns: usize, attempt: &Attempt) -> Self {
        let generation = mma::generation(attempt.device);
        let rules = generation.into_iter().flat_map(|generation| generation.rules(form));
        let modelled = rules.map(|rule| (rule, model(rule, form, tiles))).collect();
        let judge = Self { form, tiles, slots, turns, generation, modelled };
        attempt.allow("d", || vec![judge.allowed()]);
        judge
    }

    fn is_confirmed(&self) -> bool {
        self.generation.is_some_and(|generation| generation.is_confirmed)
    }

    /// `units` has the unit of each warp.
    pub fn judge(&self, attempt: &mut Attempt, bytes: &[u8], units: &[u32]) -> Result<(), Fault> {
        let sum = self.form.sum;
        let distinct = self.tiles.c.len();
        let total = bytes.len() / sum.size();
        let copies = |index: usize| (index % distinct..total).step_by(distinct).map(|at| sum.load(bytes, at));
        let agreed: Vec<_> = (0..distinct).into_par_iter().map(|index| majority(copies(index))).collect();
        attempt.record_digest("d", Tensor::from_fn(sum, &[distinct], |index| agreed[index]).digest());

        let departures = |modelled: &[u64]| modelled.iter().zip(&agreed).filter(|(one, other)| one != other).count();
        let nearest = self.modelled.iter().min_by_key(|(_, modelled)| departures(modelled));
        attempt.evidence.path =
            nearest.and_then(|(rule, _)| rule.compilers()).filter(|_| self.tells_rules_apart()).map(Into::into);
        let (expected, rule) = match (self.generation, nearest) {
            (Some(generation), Some((_, modelled))) if generation.is_confirmed => {
                (modelled, format!("bit for bit, by the model of {}", generation.name))
            }
            (generation, _) => {
                let note = match self.form.instruction {
                    Instruction::Cooperative => self.unpromised(),
                    _ => Some(unconfirmed(generation, nearest.map(|(_, modelled)| departures(modelled)), distinct)),
                };
                note.into_iter().for_each(|note| attempt.note(note));
                (&agreed, format!("as {} promises, and as most units have it", self.form.instruction.specification()))
            }
        };
        let is_allowed =
            |index: usize| self.is_confirmed() || self.promise(index).is_kept_by(sum.to_f64(expected[index]));
        let allowed: Vec<_> = (0..distinct).into_par_iter().map(is_allowed).collect();

        let mut found = Mismatches::among(total, "element").by_rule(format!("{}: {rule}", self.form));
        for at in 0..total {
            let index = at % distinct;
            let bits = sum.load(bytes, at);
            if bits != expected[index] || !allowed[index] {
                let error = (sum.to_f64(bits) - sum.to_f64(expected[index])).abs();
                found.add(at, error, || {
                    let alike = copies(at).filter(|copy| *copy == bits).count();
                    let spread = format!("{alike} of {} teams gave these bits", copies(at).count());
                    self.describe(at, expected[index], bits, units).with_remarks([spread, self.terms(index)])
                });
            }
        }
        found.verdict(Kind::WrongValues, "d")
    }

    /// Says how many results may be anything that the units agree on, if some may.
    fn unpromised(&self) -> Option<String> {
        let total = self.tiles.c.len();
        let open = (0..total).into_par_iter().filter(|index| self.promise(*index) == Promise::Nothing).count();
        let specification = self.form.instruction.specification();
        (open > 0).then(|| {
            format!("{specification} promises nothing of {open} of {total} results, so their copies need only agree")
        })
    }

    fn tells_rules_apart(&self) -> bool {
        self.modelled.windows(2).all(|pair| pair[0].1 != pair[1].1)
    }

    fn describe(&self, at: usize, expected: u64, actual: u64, units: &[u32]) -> Mismatch {
        let Form { instruction, m, n, sum, .. } = *self.form;
        let index = at % self.tiles.c.len();
        let warp = at / (m * n) / self.turns * (mma::team(self.form) / WARP) + mma::warp_of_row(self.form, at / n % m);
        let kind = if instruction == Instruction::Cooperative { UnitKind::Group } else { UnitKind::TensorCore };
        let unit = Unit(units[warp]).name(kind);
        let specification = instruction.specification();
        let place = format!("{} on {unit}", coordinates(&self.tiles.c.shape, index));
        let mismatch = Mismatch::new(at, place, sum, expected, actual);
        let promise = self.promise(index);
        match (expected ^ actual, promise.is_kept_by(sum.to_f64(actual))) {
            (0, _) => Mismatch { expected: promise.to_string(), ..mismatch },
            (flipped, true) => mismatch.with_remarks([flipped_bits(flipped), format!("{specification} allows it")]),
            (flipped, false) => {
                mismatch.with_remarks([flipped_bits(flipped), format!("{specification} promises {promise}")])
            }
        }
    }

    /// The row of A and the column of B for an element.
    fn operands(&self, index: usize) -> [Vec<u64>; 2] {
        let k = self.form.k;
        let (row, column) = self.tiles.lines_of(index);
        [(&self.tiles.a, row), (&self.tiles.b, column)]
            .map(|(tensor, line)| (line * k..(line + 1) * k).map(|at| tensor.bits(at)).collect())
    }

    fn promise(&self, index: usize) -> Promise {
        let [a, b] = self.operands(index);
        Promise::of(self.form, &a, &b, self.tiles.c.bits(index))
    }

    fn terms(&self, index: usize) -> String {
        let [a, b] = self.operands(index);
        format!("from a = {a:x?}, b = {b:x?}, c = {:x}, in hexadecimal", self.tiles.c.bits(index))
    }

    fn allowed(&self) -> Allowed {
        let Form { m, n, sum, .. } = *self.form;
        let mut allowed = Allowed::new("d", sum);
        for index in (0..self.slots * m * n).map(|at| at % self.tiles.c.len()) {
            if self.is_confirmed() {
                let ranges = self.modelled.iter().map(|(_, modelled)| modelled[index]..=modelled[index]);
                allowed.push(self.modelled[0].1[index], ranges.collect());
            } else {
                let promise = self.promise(index);
                let centre = if let Promise::Between(low, high) = promise { sum.round(low.midpoint(high)) } else { 0 };
                allowed.push(centre, accepted(sum, centre, |bits| promise.is_kept_by(sum.to_f64(bits))));
            }
        }
        allowed
    }
}

pub fn model(rule: Rule, form: &Form, tiles: &Tiles) -> Vec<u64> {
    let factors = |tensor: &Tensor| -> Vec<_> {
        (0..tensor.len()).map(|at| rule.factor(Operand(tensor.element), tensor.bits(at))).collect()
    };
    let [a, b] = [&tiles.a, &tiles.b].map(factors);
    let element = |index: usize| {
        let (row, column) = tiles.lines_of(index);
        rule.dot(form.sum, &a[row * form.k..][..form.k], &b[column * form.k..][..form.k], tiles.c.bits(index))
    };
    (0..tiles.c.len()).into_par_iter().map(element).collect()
}

/// The value that more than half of `votes` have, if there is one, and else one of them.
fn majority(votes: impl Iterator<Item = u64>) -> u64 {
    let count = |(leader, lead): (u64, usize), vote| match lead {
        0 => (vote, 1),
        _ if vote == leader => (leader, lead + 1),
        _ => (leader, lead - 1),
    };
    votes.fold((0, 0), count).0
}

fn unconfirmed(generation: Option<&Generation>, departures: Option<usize>, total: usize) -> String {
    match generation.zip(departures) {
        Some((Generation { name, .. }, departures)) => {
            format!(
                "the model of {name} is unconfirmed, so it does not judge; {departures} of {total} results depart from it"
            )
        }
        None => "there is no model of this card's tensor cores".into(),
    }
}
