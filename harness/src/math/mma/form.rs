//! Which matrix instructions exist, and their names.

use std::fmt;
use std::sync::LazyLock;

use regex_lite::Regex;
use serde::Deserialize;

use crate::tensor::ElementType::{self, Bf16, E4m3, E5m2, F16, F32, F64, I8, I32, U8, U32};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Instruction {
    /// `mma.sync`: one warp, with every operand in registers.
    Warp,
    /// `wgmma`: four warps, with B in shared memory.
    Warpgroup,
    /// SPIR-V's cooperative matrices: one subgroup, of any size.
    Cooperative,
}

impl Instruction {
    const ALL: [Self; 3] = [Self::Warp, Self::Warpgroup, Self::Cooperative];

    fn name(self) -> &'static str {
        match self {
            Self::Warp => "mma",
            Self::Warpgroup => "wgmma",
            Self::Cooperative => "coop",
        }
    }

    /// What makes the [`super::Promise`].
    pub fn specification(self) -> &'static str {
        if self == Self::Cooperative { "Vulkan" } else { "PTX" }
    }
}

/// The type of A or B, by the type that it is stored in. An f32 is read as tf32.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand(pub ElementType);

/// PTX's name for each type.
const NAMES: [(&str, ElementType); 11] = [
    ("f16", F16),
    ("bf16", Bf16),
    ("f32", F32),
    ("tf32", F32),
    ("f64", F64),
    ("e4m3", E4m3),
    ("e5m2", E5m2),
    ("s8", I8),
    ("u8", U8),
    ("s32", I32),
    ("u32", U32),
];

impl Operand {
    /// The bits of an f32 that tf32 does not have.
    pub const BEYOND_TF32: u64 = (1 << 13) - 1;

    pub fn name(self) -> &'static str {
        if self.0 == F32 { "tf32" } else { name_of(self.0) }
    }

    pub fn is_fp8(self) -> bool {
        self.0.is_fp8()
    }
}

fn name_of(element: ElementType) -> &'static str {
    NAMES.iter().find(|(_, named)| *named == element).expect("forms are made from these names").0
}

/// One instruction: D = A B + C, where A is m by k and B is k by n.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Form {
    pub instruction: Instruction,
    pub m: usize,
    pub n: usize,
    pub k: usize,
    pub a: Operand,
    pub b: Operand,
    /// The type of C and D.
    pub sum: ElementType,
    /// `.satfinite`: integer sums are clamped, and do not wrap.
    pub saturates: bool,
}

/// Forms that differ only in their types. A and B may each be any of `operands`.
struct Family {
    operands: &'static [ElementType],
    sums: &'static [ElementType],
    /// Of `mma.sync`: m and k, and the first architecture that has them.
    warp_shapes: &'static [(usize, usize, usize)],
    /// Of `wgmma`, if there is one.
    warpgroup_k: Option<usize>,
}

const FAMILIES: [Family; 6] = [
    Family { operands: &[F16], sums: &[F32, F16], warp_shapes: &[(16, 8, 75), (16, 16, 80)], warpgroup_k: Some(16) },
    Family { operands: &[Bf16], sums: &[F32], warp_shapes: &[(16, 8, 80), (16, 16, 80)], warpgroup_k: Some(16) },
    Family { operands: &[F32], sums: &[F32], warp_shapes: &[(16, 4, 80), (16, 8, 80)], warpgroup_k: Some(8) },
    Family { operands: &[E4m3, E5m2], sums: &[F32, F16], warp_shapes: &[(16, 32, 89)], warpgroup_k: Some(32) },
    Family { operands: &[I8, U8], sums: &[I32], warp_shapes: &[(16, 16, 80), (16, 32, 80)], warpgroup_k: Some(32) },
    Family {
        operands: &[F64],
        sums: &[F64],
        warp_shapes: &[(8, 4, 80), (16, 4, 90), (16, 8, 90), (16, 16, 90)],
        warpgroup_k: None,
    },
];

impl Form {
    pub fn exists(&self) -> bool {
        self.first_architecture().is_some() || self.is_known_cooperative()
    }

    /// Each device lists its own forms. Sides are powers of two, so that dense rows are aligned as Vulkan asks.
    fn is_known_cooperative(&self) -> bool {
        let has_types = match (self.a.0, self.b.0, self.sum) {
            (F16, F16, F16 | F32) => !self.saturates,
            (I8 | U8, I8 | U8, I32 | U32) => true,
            _ => false,
        };
        let has_shape = [self.m, self.n, self.k].iter().all(|side| side.is_power_of_two() && (4..=128).contains(side));
        self.instruction == Instruction::Cooperative && has_types && has_shape
    }

    /// The first architecture that has the form, such as 80 for `sm_80`. `None` if PTX has no such form.
    pub fn first_architecture(&self) -> Option<usize> {
        let has_types = |family: &&Family| {
            family.operands.contains(&self.a.0)
                && family.operands.contains(&self.b.0)
                && family.sums.contains(&self.sum)
        };
        let family = FAMILIES.iter().find(has_types).filter(|_| self.sum == I32 || !self.saturates)?;
        match self.instruction {
            Instruction::Warp => {
                let mut shapes = family.warp_shapes.iter();
                shapes.find(|&&(m, k, _)| [m, 8, k] == [self.m, self.n, self.k]).map(|(.., since)| *since)
            }
            Instruction::Warpgroup => {
                let step = if self.sum == I32 && self.n > 24 { 16 } else { 8 };
                let has_n = (8..=256).contains(&self.n) && self.n.is_multiple_of(step);
                (self.m == 64 && has_n && family.warpgroup_k == Some(self.k)).then_some(90)
            }
            Instruction::Cooperative => None,
        }
    }

    pub fn sum_name(&self) -> &'static str {
        name_of(self.sum)
    }

    fn parse(name: &str) -> Option<Self> {
        static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"^([a-z]+)_m(\d+)n(\d+)k(\d+)_([a-z0-9]+)(?:_([a-z0-9]+))??_([fsu]\d+)(_sat)?$")
                .expect("the pattern is valid")
        });
        let parts = PATTERN.captures(name)?;
        let element = |part: usize| NAMES.iter().find(|(name, _)| *name == &parts[part]).map(|(_, element)| *element);
        let form = Self {
            instruction: Instruction::ALL.into_iter().find(|instruction| instruction.name() == &parts[1])?,
            m: parts[2].parse().ok()?,
            n: parts[3].parse().ok()?,
            k: parts[4].parse().ok()?,
            a: Operand(element(5)?),
            b: Operand(element(if parts.get(6).is_some() { 6 } else { 5 })?),
            sum: element(7)?,
            saturates: parts.get(8).is_some(),
        };
        // Each form has one name.
        (form.to_string() == name).then_some(form)
    }
}

impl TryFrom<String> for Form {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let examples = match name.starts_with(Instruction::Cooperative.name()) {
            true => "coop_m16n16k16_f16_f32 or coop_m16n16k32_u8_u32",
            false => "mma_m16n8k16_f16_f32 or wgmma_m64n8k32_e4m3_e5m2_f32",
        };
        let form = Self::parse(&name).filter(Self::exists);
        form.ok_or_else(|| format!("there is no form `{name}`; write one such as {examples}"))
    }
}

/// `mma_m16n8k32_u8_s8_s32_sat`. B's type is left out where it is A's.
impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { m, n, k, a, b, .. } = *self;
        write!(f, "{}_m{m}n{n}k{k}_{}", self.instruction.name(), a.name())?;
        if a != b {
            write!(f, "_{}", b.name())?;
        }
        write!(f, "_{}{}", self.sum_name(), if self.saturates { "_sat" } else { "" })
    }
}
