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

use super::expected::element;
use super::form::{Form, Slot};
use super::keys::{FunctionKeys, PerType};
use crate::device::DeviceInfo;
use crate::math::{Bound, Conversion, Format, Function, Scalar, Tolerance};

/// What the code and the references depend on, of a device.
#[derive(Clone, Debug, Default)]
pub struct Target {
    pub cuda: bool,
    /// The formats whose denormals the device may flush.
    pub flushed: Vec<Format>,
}

impl Target {
    pub fn of(cuda: bool, device: &DeviceInfo, options: &[String]) -> Self {
        let optional = [(Format::F16, "fp16_denormals"), (Format::F32, "fp32_denormals")];
        let lacking = optional.into_iter().filter(|(_, capability)| !cuda && !device.has(capability));
        let asked = options.iter().flat_map(|option| match option.as_str() {
            "-cl-denorms-are-zero" => &[Format::F16, Format::F32, Format::F64][..],
            "--ftz=true" | "-ftz=true" => &[Format::F32],
            _ => &[],
        });
        Self { cuda, flushed: lacking.map(|(format, _)| format).chain(asked.copied()).collect() }
    }
}

/// A function of a case, for one type and width.
pub struct Request<'a> {
    pub keys: &'a FunctionKeys,
    pub scalar: Scalar,
    pub width: usize,
    pub target: &'a Target,
}

impl Request<'_> {
    /// What the kernel calls.
    fn name(&self) -> &str {
        &self.keys.name
    }

    /// The name of the reference.
    fn like(&self) -> &str {
        self.keys.reference()
    }

    fn slot(&self) -> Slot {
        Slot::new(self.scalar, self.width)
    }

    fn flushes(&self, format: Format) -> bool {
        self.keys.flush || self.target.flushed.contains(&format)
    }

    /// The case's bound. An absolute one is for operands of magnitude 1.
    fn tolerance(&self, format: Format) -> Tolerance {
        let of_type = |table: &Option<PerType>| table.as_ref()?.get(&element(self.scalar)).copied();
        let more = of_type(&self.keys.per_lane).unwrap_or(0.0) * self.width as f64;
        let bound = match (of_type(&self.keys.ulp), of_type(&self.keys.absolute), of_type(&self.keys.epsilons)) {
            (Some(ulp), ..) if ulp + more == 0.0 => Bound::Rounded,
            (Some(ulp), ..) if self.target.cuda => Bound::UlpFromRounded(ulp + more),
            (Some(ulp), ..) => Bound::Ulp(ulp + more),
            (_, Some(absolute), _) => Bound::Absolute(absolute + more),
            (.., Some(epsilons)) => Bound::Absolute((epsilons + more) * format.epsilon()),
            _ => Bound::Rounded,
        };
        Tolerance { flush_denormals: self.flushes(format), ..Tolerance::new(format, bound) }
    }

    /// The overloads: none if the API has no such function for the type and width.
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
        let flushed: Vec<_> = self.scalar.format().filter(|format| self.flushes(*format)).into_iter().collect();
        let forms = match computing.into_iter().find_map(|family| family(self)) {
            Some(forms) => forms.into_iter().map(|form| Form { flushed: flushed.clone(), ..form }).collect(),
            // These only move bits, and so have no excuse to flush.
            None => relational::selections(self).or_else(|| memory::copies(self)).unwrap_or_default(),
        };
        self.spelt(forms).into_iter().map(|form| self.in_range(form)).collect()
    }

    /// In CUDA, and with `call`, only the plainest overload is left.
    fn spelt(&self, mut forms: Vec<Form>) -> Vec<Form> {
        let call = self.keys.call.as_ref().map(|call| format!("r = {call};"));
        if forms.is_empty() || (!self.target.cuda && call.is_none()) {
            return forms;
        }
        let form = forms.swap_remove(0);
        let renamed = self.keys.like.is_some().then(|| form.code.clone());
        let own = call.or(renamed);
        // CUDA's only vectors with functions of their own are those packed into 32 bits.
        let fits = !self.target.cuda || self.width == 1 || (own.is_some() && self.slot().bytes() == 4);
        let code = own.or_else(|| form.cuda.clone()).filter(|_| fits);
        code.map(|code| Form { code, stores: false, ..form }).into_iter().collect()
    }

    fn in_range(&self, form: Form) -> Form {
        let scalar = form.arguments[0].scalar;
        let within = self.keys.within;
        let except = self.keys.except;
        if within.is_none() && except.is_none() {
            return form;
        }
        form.only(move |row| {
            let x = scalar.value(row[0]);
            let holds = |[low, high]: [f64; 2]| (low..=high).contains(&x);
            !x.is_finite() || (within.is_none_or(holds) && !except.is_some_and(holds))
        })
    }
}

/// Whether some type has a reference of this name.
pub fn knows(name: &str) -> bool {
    Conversion::named(name, Scalar::Signed(32)).is_some()
        || names().any(|known| known == name)
        || memory::is_half_store(name)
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
    let mixed = arguments
        .iter()
        .enumerate()
        .map(|(index, slot)| if positions.contains(&index) { slot.one_lane() } else { *slot })
        .collect();
    vec![arguments, mixed]
}
