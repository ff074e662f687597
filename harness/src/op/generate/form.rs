//! One operation of generated arithmetic: a meaning, in one of its spellings, at one type.
//!
//! A value is the whole number that it stands for. A `float` holds only whole numbers that it can hold exactly.

use std::fmt;
use std::hash::{Hash, Hasher};

use crate::device::Language;
use crate::language::Dialect;
use crate::tensor::ElementKind::{self, Signed, Unsigned};
use crate::tensor::ElementType;

pub const MAX_OPERANDS: usize = 5;
/// Up to here a `float` holds every whole number.
pub const EXACT_IN_FLOAT: i128 = 1 << 24;

/// The result may be too large for its type, and is then wrapped unless its slot is [`Slot::Exact`].
pub type Evaluate = fn(ElementType, [i128; MAX_OPERANDS]) -> i128;

pub struct Meaning {
    /// Meanings that a compiler is likely to treat alike share a name.
    pub name: &'static str,
    /// How often it is drawn.
    pub weight: usize,
    pub operands: &'static [Slot],
    pub result: Slot,
    pub evaluate: Evaluate,
    pub spellings: &'static [Spelling],
}

/// An operand or a result, by how its type follows from the form's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Slot {
    Same,
    /// A result of the same type, which is undefined if it does not fit.
    Exact,
    /// In plain C, the unsigned type of 32 or 64 bits in which the operation cannot overflow.
    Wrapping,
    Magnitude,
    Wide,
    Fixed(ElementType),
    /// Unsigned, and masked to less than the type's width times this.
    Count(u32),
    /// A constant other than 0 and -1.
    Divisor,
    /// A constant below this, which is written as a bare number.
    Below(u32),
    /// A constant that picks one of these texts for plain C and built-ins, and one of those for PTX.
    Choice(&'static [&'static str], &'static [&'static str]),
}

pub struct Spelling {
    pub style: Style,
    pub types: &'static [ElementType],
    /// See `spell.rs` for what follows a `$`.
    pub text: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// C that every language has.
    Plain,
    Opencl,
    /// Lane by lane on an OpenCL vector, whose bits come from an integer and go to one.
    Vector,
    Cuda,
    /// Lane by lane within 32 bits, on CUDA.
    Packed,
    /// Inline PTX, whose result is `%0`.
    Ptx,
}

impl Spelling {
    pub fn is_in(&self, language: Language) -> bool {
        match (self.style, Dialect::subsets().find(|subset| subset.language == language)) {
            (Style::Plain, _) => true,
            (Style::Opencl, Some(subset)) => {
                let function = self.text.split('(').next().unwrap_or_default();
                self.types.iter().all(|element| (subset.call)(function, *element, &[]).is_some())
            }
            (Style::Opencl | Style::Vector, _) => language == Language::OpenclC,
            (Style::Cuda | Style::Packed | Style::Ptx, _) => language == Language::CudaCpp,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Form {
    pub meaning: &'static Meaning,
    pub spelling: &'static Spelling,
    pub element: ElementType,
    pub lanes: u32,
}

impl Form {
    /// The meaning's first spelling in plain C for this type.
    pub fn plain(meaning: &'static Meaning, element: ElementType) -> Option<Self> {
        let spelling = meaning.spellings.iter().find(|it| it.style == Style::Plain && it.types.contains(&element))?;
        Some(Self { meaning, spelling, element, lanes: 1 })
    }

    pub fn plainer(self) -> Option<Self> {
        Self::plain(self.meaning, self.element).filter(|plain| self.lanes == 1 && *plain != self)
    }

    pub fn name(self) -> &'static str {
        self.meaning.name
    }

    pub fn is_assembly(self) -> bool {
        self.spelling.style == Style::Ptx
    }

    pub fn is_statement(self) -> bool {
        matches!(self.spelling.style, Style::Ptx | Style::Vector)
    }

    pub fn operand(self, index: usize) -> ElementType {
        self.type_of(self.meaning.operands[index])
    }

    pub fn result(self) -> ElementType {
        self.type_of(self.meaning.result)
    }

    pub fn type_of(self, slot: Slot) -> ElementType {
        let bits = self.element.bits();
        match slot {
            Slot::Below(_) | Slot::Choice(..) => ElementType::U32,
            _ if self.lanes > 1 => integer(Unsigned, bits * self.lanes),
            Slot::Wrapping if self.spelling.style == Style::Plain => integer(Unsigned, bits.max(32)),
            Slot::Same | Slot::Exact | Slot::Divisor | Slot::Wrapping => self.element,
            Slot::Magnitude => integer(Unsigned, bits),
            Slot::Wide => integer(if self.element.is_signed() { Signed } else { Unsigned }, 2 * bits),
            Slot::Fixed(element) => element,
            Slot::Count(_) => ElementType::U32,
        }
    }

    /// What the operand is reduced modulo, if anything.
    pub fn modulus(self, index: usize) -> Option<i128> {
        match self.meaning.operands[index] {
            Slot::Count(widths) if self.lanes == 1 => Some((widths * self.element.bits()).into()),
            Slot::Below(limit) => Some(limit.into()),
            Slot::Choice(texts, _) => Some(texts.len() as i128),
            _ => None,
        }
    }

    /// `None` where the language leaves the result undefined. The operands have their slots' types.
    pub fn apply(self, mut operands: [i128; MAX_OPERANDS]) -> Option<i128> {
        let Meaning { operands: slots, result, evaluate, .. } = *self.meaning;
        for (index, slot) in slots.iter().enumerate() {
            if *slot == Slot::Divisor && matches!(operands[index], 0 | -1) {
                return None;
            }
            operands[index] = self.modulus(index).map_or(operands[index], |modulus| operands[index] % modulus);
        }
        if self.lanes == 1 {
            let value = evaluate(self.element, operands);
            return convert(value, ElementType::I64, self.result())
                .filter(|kept| result != Slot::Exact || *kept == value);
        }
        let bits = self.element.bits();
        let lane = |shift: u32| {
            let of_lane = |index: usize| match slots.get(index) {
                Some(Slot::Choice(..)) => operands[index],
                Some(Slot::Count(_)) => (operands[index] >> shift) % i128::from(bits),
                _ => wrapped(operands[index] >> shift, self.element),
            };
            i128::from(self.element.wrap(evaluate(self.element, std::array::from_fn(of_lane)))) << shift
        };
        Some((0..self.lanes).map(|index| lane(index * bits)).sum())
    }

    fn identity(&self) -> (&'static str, &'static str, ElementType, u32) {
        (self.meaning.name, self.spelling.text, self.element, self.lanes)
    }
}

impl PartialEq for Form {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Form {}

impl Hash for Form {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl fmt::Debug for Form {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.identity().fmt(f)
    }
}

pub fn integer(kind: ElementKind, bits: u32) -> ElementType {
    ElementType::of(kind, bits).expect("no spelling has a type too wide for its slots")
}

pub fn wrapped(value: i128, integer: ElementType) -> i128 {
    integer.to_i128(integer.wrap(value))
}

/// Integers wrap. `None` if a `float` would be rounded, or does not fit the integer.
pub fn convert(value: i128, from: ElementType, to: ElementType) -> Option<i128> {
    if to.is_float() {
        return Some(value).filter(|value| value.abs() <= EXACT_IN_FLOAT);
    }
    Some(wrapped(value, to)).filter(|kept| !from.is_float() || *kept == value)
}
