//! One overload of a function at one width: its types, its code, and what it must return.

use std::rc::Rc;

use super::expected::Expected;
use super::samples::Values;
use crate::language::opencl::vector_name;
use crate::language::{ARGUMENT_NAMES, Code, Vector};
use crate::math::flushings;
use crate::tensor::{ElementKind, ElementType, RandomStream};

/// Beyond this many denormals in a row, the ways to flush them are too many to list.
const MOST_DENORMALS: usize = 3;

/// An argument or a result, as one work-item sees it.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    pub element: ElementType,
    pub lanes: usize,
    pub values: Values,
    /// A half that the kernel holds as a `ushort`, and so needs no `cl_khr_fp16`.
    pub as_bits: bool,
}

impl Slot {
    pub fn new(element: ElementType, lanes: usize) -> Self {
        Self { element, lanes, values: Values::Any, as_bits: false }
    }

    /// As many lanes of another type.
    pub fn of(self, element: ElementType) -> Self {
        Self::new(element, self.lanes)
    }

    pub fn unsigned(self) -> Self {
        self.of(self.element.as_integer(ElementKind::Unsigned))
    }

    pub fn signed(self) -> Self {
        self.of(self.element.as_integer(ElementKind::Signed))
    }

    pub fn one_lane(self) -> Self {
        Self { lanes: 1, ..self }
    }

    pub fn with(self, values: Values) -> Self {
        Self { values, ..self }
    }

    pub fn bytes(self) -> usize {
        self.lanes * self.element.size()
    }

    /// Its type in the kernel.
    pub fn variable(&self) -> Vector {
        Vector { element: if self.as_bits { self.unsigned().element } else { self.element }, lanes: self.lanes }
    }
}

/// What each result of a row must be, or `None` where the function is undefined.
type Expect = Rc<dyn Fn(&[u64]) -> Option<Vec<Expected>>>;

/// Makes a row that plain random values would seldom give.
type Draw = Rc<dyn Fn(&mut RandomStream) -> Vec<u64>>;

/// The reference works on rows. Where lanes are independent, a row is one lane of each argument;
/// otherwise it is every lane of every argument.
#[derive(Clone)]
pub struct Form {
    pub arguments: Vec<Slot>,
    pub results: Vec<Slot>,
    /// Empty until the language has spelt the call.
    pub code: Code,
    pub lanes_are_independent: bool,
    /// The type whose denormal arguments may count as zeros.
    pub flushed: Option<ElementType>,
    pub expect: Expect,
    pub draw: Option<Draw>,
}

impl Form {
    /// An overload whose lanes are independent.
    pub fn new(
        arguments: &[Slot],
        results: &[Slot],
        expect: impl Fn(&[u64]) -> Option<Vec<Expected>> + 'static,
    ) -> Self {
        Self {
            arguments: arguments.to_vec(),
            results: results.to_vec(),
            code: Code::default(),
            lanes_are_independent: true,
            flushed: None,
            expect: Rc::new(expect),
            draw: None,
        }
    }

    pub fn across_lanes(self) -> Self {
        Self { lanes_are_independent: false, ..self }
    }

    pub fn draw(self, draw: impl Fn(&mut RandomStream) -> Vec<u64> + 'static) -> Self {
        Self { draw: Some(Rc::new(draw)), ..self }
    }

    /// How many rows one work-item handles.
    pub fn rows_per_item(&self) -> usize {
        if self.lanes_are_independent { self.results[0].lanes } else { 1 }
    }

    /// The slot of each value in a row of `slots`.
    pub fn columns(&self, slots: &[Slot]) -> Vec<Slot> {
        let repeats = |slot: &Slot| if self.lanes_are_independent { 1 } else { slot.lanes };
        slots.iter().flat_map(|slot| std::iter::repeat_n(*slot, repeats(slot))).collect()
    }

    /// Leaves out the rows that are not `wanted`.
    pub fn only(self, wanted: impl Fn(&[u64]) -> bool + 'static) -> Self {
        let expect = self.expect;
        Self { expect: Rc::new(move |row| if wanted(row) { expect(row) } else { None }), ..self }
    }

    /// What the results of a row may be, whichever of its denormals the device flushes.
    /// `None` if there is nothing to check.
    pub fn expected(&self, row: &[u64]) -> Option<Vec<Expected>> {
        let Some(flushed) = self.flushed else {
            return (self.expect)(row).filter(|results| results.iter().any(Expected::is_specified));
        };
        let columns = self.columns(&self.arguments);
        let may_flush = |column: usize| columns[column].element == flushed && flushed.is_denormal(row[column]);
        if (0..row.len()).filter(|column| may_flush(*column)).count() > MOST_DENORMALS {
            return None;
        }
        let rows = flushings(row, |column| may_flush(column).then_some([0, flushed.sign_bit()]));
        let mut outcomes = rows.iter().map(|row| (self.expect)(row)).collect::<Option<Vec<_>>>()?;
        let either = |result: usize| Expected::AnyOf(outcomes.iter().map(|outcome| outcome[result].clone()).collect());
        let results = if outcomes.len() == 1 { outcomes.pop()? } else { (0..outcomes[0].len()).map(either).collect() };
        results.iter().any(Expected::is_specified).then_some(results)
    }

    /// The types of the kernel's variables.
    pub fn variables(&self) -> impl Iterator<Item = Vector> {
        self.arguments.iter().chain(&self.results).map(Slot::variable)
    }

    pub fn element_types(&self) -> Vec<ElementType> {
        self.variables().map(|vector| vector.element).collect()
    }

    /// The code with its declarations, whose types are named as in OpenCL C: `float4 a, int b: r = ldexp(a, b);`.
    pub fn title(&self) -> String {
        let declare = |(slot, name): (&Slot, &str)| format!("{} {name}", vector_name(slot.variable()));
        let declared: Vec<_> = self.arguments.iter().zip(ARGUMENT_NAMES).map(declare).collect();
        format!("{}: {}", declared.join(", "), self.code.text)
    }
}
