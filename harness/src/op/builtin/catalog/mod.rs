//! The functions that have a reference, a file for each family.

mod conversion;
mod dot;
mod float;
mod geometric;
mod integer;
mod memory;
mod relational;
#[cfg(test)]
mod tests;
mod two_results;

use super::form::{Form, Slot};
use super::keys::{FunctionKeys, PerType};
use crate::language::opencl::{conversion_named, half_storage_named};
use crate::language::{Call, Code, Dialect};
use crate::math::{Accuracy, Bound, Function};
use crate::tensor::{ElementType, FloatFormat};

/// A function of a case, for one type and width.
pub struct Request<'a> {
    pub keys: &'a FunctionKeys,
    pub element: ElementType,
    pub width: usize,
    pub dialect: &'a Dialect,
    /// The types whose denormals the device may flush.
    pub flushed: &'a [ElementType],
    /// See [`Accuracy::overflow_within_bound`].
    pub may_overflow: bool,
}

impl Request<'_> {
    /// The name of the reference.
    fn like(&self) -> &str {
        self.keys.reference()
    }

    fn slot(&self) -> Slot {
        Slot::new(self.element, self.width)
    }

    fn flushes(&self, element: ElementType) -> bool {
        self.keys.flush || self.flushed.contains(&element)
    }

    /// The case's bound. An absolute one is for operands of magnitude 1.
    fn accuracy(&self, format: FloatFormat) -> Accuracy {
        let of_type = |table: &Option<PerType>| table.as_ref()?.get(&self.element).copied();
        let more = of_type(&self.keys.per_lane).unwrap_or(0.0) * self.width as f64;
        let bound = match (of_type(&self.keys.ulp), of_type(&self.keys.absolute), of_type(&self.keys.epsilons)) {
            (Some(ulp), ..) if ulp + more == 0.0 => Bound::Rounded,
            (Some(ulp), ..) => (self.dialect.rules.ulp)(ulp + more),
            (_, Some(absolute), _) => Bound::Absolute(absolute + more),
            (.., Some(epsilons)) => Bound::Absolute((epsilons + more) * format.epsilon()),
            _ => Bound::Rounded,
        };
        Accuracy {
            flush_denormals: self.flushes(self.element),
            overflow_within_bound: self.may_overflow,
            ..Accuracy::new(format, bound)
        }
    }

    /// The overloads: none if the language has no such function for the type and width.
    pub fn forms(&self) -> Vec<Form> {
        let computing = [
            integer::forms,
            dot::forms,
            two_results::forms,
            float::forms,
            relational::comparisons,
            geometric::forms,
            conversion::forms,
            memory::halves,
        ];
        let flushed = self.flushes(self.element).then_some(self.element);
        let mut forms = match computing.into_iter().find_map(|family| family(self)) {
            Some(forms) => forms.into_iter().map(|form| Form { flushed, ..form }).collect(),
            // These only move bits, so they may never flush.
            None => relational::selections(self).or_else(|| memory::copies(self)).unwrap_or_default(),
        };
        if self.keys.call.is_some() || !self.dialect.has_overloads {
            forms.truncate(1);
        }
        forms.retain(|form| form.variables().all(|vector| (self.dialect.vector)(vector).is_some()));
        let spelt = |form: Form| self.spellings(&form).into_iter().map(move |code| Form { code, ..form.clone() });
        forms.into_iter().map(|form| self.in_range(form)).flat_map(spelt).collect()
    }

    /// The case's own `call`, or else each way in which the language can call `form`.
    fn spellings(&self, form: &Form) -> Vec<Code> {
        if let Some(call) = &self.keys.call {
            return vec![Code::assign(call)];
        }
        (self.dialect.statements)(&Call {
            function: self.like(),
            substitute: self.keys.like.is_some().then_some(&self.keys.name),
            arguments: form.arguments.iter().map(Slot::variable).collect(),
            results: form.results.iter().map(Slot::variable).collect(),
        })
    }

    fn in_range(&self, form: Form) -> Form {
        let element = form.arguments[0].element;
        let within = self.keys.within;
        let except = self.keys.except;
        if within.is_none() && except.is_none() {
            return form;
        }
        form.only(move |row| {
            let x = element.to_f64(row[0]);
            let holds = |[low, high]: [f64; 2]| (low..=high).contains(&x);
            !x.is_finite() || (within.is_none_or(holds) && !except.is_some_and(holds))
        })
    }
}

/// Whether some type has a reference of this name.
pub fn knows(name: &str) -> bool {
    let converts = conversion_named(name, ElementType::F32).or_else(|| half_storage_named(name, ElementType::F32));
    converts.is_some() || names().any(|known| known == name)
}

/// The names to suggest; the conversions and half stores are too many to list in full.
pub fn names() -> impl Iterator<Item = &'static str> {
    let families = [
        integer::NAMES,
        dot::NAMES,
        two_results::NAMES,
        float::NAMES,
        relational::NAMES,
        geometric::NAMES,
        memory::NAMES,
        "convert_int_sat_rte",
    ];
    families.into_iter().flat_map(str::split_whitespace).chain(Function::all().iter().map(|function| function.name))
}

/// `arguments`, and for a vector each overload in which those at `positions` are scalars.
fn with_scalars(arguments: Vec<Slot>, positions: &[usize]) -> Vec<Vec<Slot>> {
    if positions.is_empty() || arguments[0].lanes == 1 {
        return vec![arguments];
    }
    let mut mixed = arguments.clone();
    positions.iter().for_each(|index| mixed[*index].lanes = 1);
    vec![arguments, mixed]
}
