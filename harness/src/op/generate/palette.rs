//! The few operations, types and habits that one kernel is made from.
//!
//! Compilers break where operations meet, and a few operations meet far more often than many do.

use super::form::{Form, Meaning, Slot, Spelling, Style};
use super::meanings;
use crate::device::Language;
use crate::tensor::{ElementType, RandomStream};

const EVERYDAY_WEIGHT: usize = 4;

pub struct Palette {
    /// Each meaning, in those of its spellings that may be used.
    meanings: Vec<(&'static Meaning, Vec<&'static Spelling>)>,
    widths: &'static [u32],
    /// Inputs and constants are small, so operations that can overflow may be used.
    pub is_modest: bool,
    has_floats: bool,
    /// How many operands in a hundred are constants.
    pub constants: usize,
    /// How many in a hundred are indices of work-items, and other `int`s of the control flow.
    pub indices: usize,
    /// After this many operations, work starts afresh from the inputs, since few values stay at the edges for long.
    pub chain: usize,
}

impl Palette {
    /// With no language, it holds only plain C.
    pub fn draw(random: &mut RandomStream, language: Option<Language>) -> Self {
        use Style::{Cuda, Opencl, Packed, Plain, Ptx, Vector};
        // Most code uses only the commonest operations, on 32 and 64 bits.
        let is_everyday = random.chance(45);
        let styles: &[Style] = match random.below(10) {
            _ if is_everyday => &[Plain, Opencl, Cuda],
            0 => &[Plain],
            1..=3 => &[Plain, Opencl, Cuda],
            4 | 5 => &[Plain, Opencl, Vector, Cuda, Packed],
            6 => &[Plain, Opencl, Vector, Cuda, Packed, Ptx],
            7 => &[Plain, Opencl, Ptx],
            _ => &[Opencl, Vector, Ptx],
        };
        let is_modest = random.chance(12);
        let has_floats = is_modest && random.chance(40);
        let is_allowed = |spelling: &&Spelling| {
            let in_language = language.map_or(spelling.style == Plain, |language| spelling.is_in(language));
            let is_chosen = language.is_none() || styles.contains(&spelling.style);
            in_language && is_chosen && (has_floats || spelling.types != [ElementType::F32])
        };
        let usable: Vec<_> = meanings::all()
            .filter(|meaning| !is_everyday || meaning.weight >= EVERYDAY_WEIGHT)
            .filter(|meaning| is_modest || meaning.result != Slot::Exact)
            .filter(|meaning| meaning.spellings.iter().any(|spelling| is_allowed(&spelling)))
            .flat_map(|meaning| std::iter::repeat_n(meaning, meaning.weight))
            .collect();
        let size = random.pick(&[2, 3, 3, 4, 4, 5, 6, 8, 12, 30]);
        let chosen = (0..size).map(|_| random.pick(&usable));
        let meanings = chosen.map(|meaning| (meaning, meaning.spellings.iter().filter(is_allowed).collect())).collect();
        let widths: [&[u32]; 10] =
            [&[32], &[32], &[32], &[64], &[32, 64], &[32, 64], &[16], &[16, 32], &[8, 16, 32], &[8, 16, 32, 64]];
        Self {
            meanings,
            widths: random.pick(if is_everyday { &widths[..6] } else { &widths }),
            is_modest,
            has_floats,
            constants: random.pick(&[15, 30, 30, 45, 60]),
            indices: random.pick(&[0, 0, 3, 12]),
            chain: random.pick(&[2, 3, 3, 4, 4, 6, 8, usize::MAX]),
        }
    }

    pub fn form(&self, random: &mut RandomStream) -> Form {
        let (meaning, spellings) = &self.meanings[random.below(self.meanings.len())];
        let spelling = random.pick(spellings);
        let element = self.element(random, spelling.types);
        let lanes = match spelling.style {
            Style::Vector => random.pick(&[32, 64]).max(2 * element.bits()) / element.bits(),
            Style::Packed => 32 / element.bits(),
            _ => 1,
        };
        Form { meaning, spelling, element, lanes }
    }

    /// One of `types`, of the palette's widths if it can be.
    pub fn element(&self, random: &mut RandomStream, types: &[ElementType]) -> ElementType {
        if self.has_floats && types.contains(&ElementType::F32) && (types.len() == 1 || random.chance(70)) {
            return ElementType::F32;
        }
        let integers: Vec<_> = types.iter().copied().filter(|element| !element.is_float()).collect();
        let fitting: Vec<_> = integers.iter().copied().filter(|it| self.widths.contains(&it.bits())).collect();
        random.pick(if fitting.is_empty() { &integers } else { &fitting })
    }
}
