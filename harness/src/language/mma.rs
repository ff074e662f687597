//! Matrix instructions, in CUDA C++ and in Vulkan C: how one is spelt, what it needs, and which thread holds which
//! result.

use std::ops::Range;

use super::{CUDA, VULKAN};
use crate::device::{Api, DeviceInfo, Needs, Source};
use crate::math::mma::{Form, Generation, Instruction, Rule};
use crate::tensor::ElementType;

const TILES: &str = include_str!("../../../kernels/mma/tiles.cu");
const COOPERATIVE: &str = include_str!("../../../kernels/mma/cooperative.cl");
const FRAGMENTS: &str = include_str!("../../../kernels/mma/fragments.cuh");
/// Defines `this_unit()`, in CUDA C++ and in OpenCL C.
pub const UNIT: &str = include_str!("../../../kernels/mma/unit.h");

pub const WARP: usize = 32;

/// How an instruction's operands are given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Registers {
    /// D takes the registers of C.
    #[default]
    InPlace,
    /// `mma` only: D has registers of its own.
    Apart,
    /// `mma` only: D takes the registers of C, in reverse order.
    Reversed,
    /// `mma` only: D's first register stands for all of C's.
    OneForAll,
    /// `wgmma` only: A is in registers too, and not in shared memory.
    WithA,
}

impl Registers {
    pub fn suit(self, instruction: Instruction) -> bool {
        match instruction {
            Instruction::Warp => self != Self::WithA,
            Instruction::Warpgroup => matches!(self, Self::InPlace | Self::WithA),
            Instruction::Cooperative => self == Self::InPlace,
        }
    }
}

/// 90 for a device whose newest claim is `sm_90`. One that is missing only for an old compiler counts too.
pub fn architecture(device: &DeviceInfo) -> Option<usize> {
    device
        .capabilities
        .iter()
        .chain(device.missing.keys())
        .filter_map(|claim| claim.strip_prefix("sm_")?.parse().ok())
        .max()
}

pub fn generation(device: &DeviceInfo) -> Option<&'static Generation> {
    Generation::of(architecture(device)?)
}

/// How the device computes the form, if its model is confirmed and leaves the compiler no choice.
pub fn confirmed_rule(form: &Form, device: &DeviceInfo) -> Option<Rule> {
    let rules = generation(device).filter(|generation| generation.is_confirmed)?.rules(form);
    (rules.len() == 1).then(|| rules[0])
}

/// `None` if the API has no such instruction. With a device, its compiler must be new enough too.
pub fn needs(form: &Form, api: &Api, device: Option<&DeviceInfo>) -> Option<Needs> {
    if form.instruction == Instruction::Cooperative {
        return VULKAN.is_for(api).then(|| Needs::capability(&form.to_string()));
    }
    let mut needs = api.languages.contains(&CUDA.language).then(|| Needs::compiler(CUDA.language))?;
    needs.add_capability(&match form.instruction {
        Instruction::Warpgroup => "wgmma".into(),
        _ => format!("sm_{}", form.first_architecture()?),
    });
    let release = |version: &str| version.split('.').map(|part| part.parse().ok()).collect::<Option<Vec<u32>>>();
    let first = first_compiler(form);
    let version = device.and_then(|device| device.version(CUDA.language.capability()));
    needs.impossible = version
        .filter(|version| release(version) < release(first))
        .map(|version| format!("needs NVRTC {first} or later, and this is {version}"));
    Some(needs)
}

fn first_compiler(form: &Form) -> &'static str {
    match form.instruction {
        Instruction::Warpgroup if form.a != form.b && !form.a.is_fp8() => "12.4",
        Instruction::Warpgroup => "12.0",
        Instruction::Warp if form.a.is_fp8() && form.sum == ElementType::F16 => "12.8",
        Instruction::Warp if form.a.is_fp8() => "12.4",
        Instruction::Warp if form.first_architecture() == Some(90) => "11.8",
        _ => "11.0",
    }
}

/// The threads that share one instruction. A subgroup counts as a warp; see kernels/mma/cooperative.cl.
pub fn team(form: &Form) -> usize {
    if form.instruction == Instruction::Warpgroup { 4 * WARP } else { WARP }
}

/// Which of a team's warps holds this row of D.
pub fn warp_of_row(form: &Form, row: usize) -> usize {
    if form.instruction == Instruction::Warpgroup { row / 16 } else { 0 }
}

/// The elements of D that one thread holds.
pub fn results(form: &Form) -> usize {
    form.m * form.n / team(form)
}

/// The row and column of D that a thread holds as its result number `index`.
pub fn place(form: &Form, thread: usize, index: usize) -> (usize, usize) {
    let lane = thread % WARP;
    (thread / WARP * 16 + lane / 4 + index / 2 % 2 * 8, index / 4 % (form.n / 8) * 8 + lane % 4 * 2 + index % 2)
}

/// The kernel `multiply`, in which each team computes some tiles with one instruction each.
pub fn tiles_source(form: &Form, registers: Registers) -> Source {
    if form.instruction != Instruction::Cooperative {
        return source(form, registers, &format!("{UNIT}{TILES}"));
    }
    let Form { m, n, k, .. } = *form;
    let [a, b, sum] = [form.a.0, form.b.0, form.sum].map(|element| VULKAN.type_name(element));
    let text = format!(
        "#define A {a}\n#define B {b}\n#define Sum {sum}\n#define M {m}\n#define N {n}\n#define K {k}\n\
         #define SATURATES {}\n{UNIT}{COOPERATIVE}",
        u8::from(form.saturates),
    );
    Source::new(VULKAN.language, text.into(), Vec::new())
}

/// For PTX's forms: `kernel`, after the definitions that kernels/mma/fragments.cuh lists.
pub fn source(form: &Form, registers: Registers, kernel: &str) -> Source {
    let word = form.sum.size().max(4);
    let sums = results(form) * form.sum.size() / word;
    let words = form.k * form.a.0.size() / word;
    let is_warpgroup = form.instruction == Instruction::Warpgroup;
    let c_register = match registers {
        Registers::Reversed => "(SUMS - 1 - (i))",
        Registers::OneForAll => "0",
        Registers::InPlace | Registers::Apart | Registers::WithA => "(i)",
    };
    let text = format!(
        "typedef {} Word;\n#define M {}\n#define N {}\n#define WORDS {words}\n#define SUMS {sums}\n#define TEAM {}\n\
         #define A_IN_REGISTERS {}\n#define C_REGISTER(i) {c_register}\n#define MULTIPLY(d, a, b, c) {}\n\
         {FRAGMENTS}\n{kernel}",
        if word == 8 { "unsigned long long" } else { "unsigned" },
        form.m,
        form.n,
        team(form),
        u8::from(!is_warpgroup || registers == Registers::WithA),
        if is_warpgroup { warpgroup(form, registers, sums) } else { warp(form, registers, sums, words) },
    );
    let options = is_warpgroup.then(|| "--gpu-architecture=sm_90a".into());
    Source::new(CUDA.language, text.into(), options.into_iter().collect())
}

/// `{%0, %1}`
fn operands(numbers: impl Iterator<Item = usize>) -> String {
    format!("{{{}}}", numbers.map(|number| format!("%{number}")).collect::<Vec<_>>().join(", "))
}

/// `"r"(a[0]), "r"(a[1])`
fn bindings(constraint: &str, array: &str, indices: Range<usize>) -> String {
    indices.map(|index| format!("\"{constraint}\"(({array})[{index}])")).collect::<Vec<_>>().join(", ")
}

fn types(form: &Form) -> String {
    let saturation = if form.saturates { ".satfinite" } else { "" };
    format!("{saturation}.{}.{}.{}", form.sum_name(), form.a.name(), form.b.name())
}

fn warp(form: &Form, registers: Registers, sums: usize, words: usize) -> String {
    let Form { m, n, k, .. } = *form;
    let letter = if form.sum == ElementType::F64 { "l" } else { "r" };
    let a_count = m * words / WARP;
    let b_count = n * words / WARP;
    let b_start = sums + a_count;
    let c_start = b_start + b_count;
    let mut inputs = vec![bindings(letter, "a", 0..a_count), bindings(letter, "b", 0..b_count)];
    let c = operands((0..sums).map(|index| match registers {
        Registers::Apart => c_start + index,
        Registers::Reversed => sums - 1 - index,
        Registers::OneForAll => 0,
        Registers::InPlace | Registers::WithA => index,
    }));
    inputs.extend((registers == Registers::Apart).then(|| bindings(letter, "c", 0..sums)));
    format!(
        "asm volatile(\"mma.sync.aligned.m{m}n{n}k{k}.row.col{}.{} {}, {}, {}, {c};\" : {} : {})",
        types(form),
        form.sum_name(),
        operands(0..sums),
        operands(sums..b_start),
        operands(b_start..c_start),
        bindings(&format!("+{letter}"), "d", 0..sums),
        inputs.join(", "),
    )
}

/// Here `b` is a descriptor, and so is `a` unless it is in registers. `c` says whether to add to `d`.
fn warpgroup(form: &Form, registers: Registers, sums: usize) -> String {
    let Form { m, n, k, .. } = *form;
    let with_a = registers == Registers::WithA;
    let (a, a_bindings) = match with_a {
        true => (operands(sums + 2..sums + 6), bindings("r", "a", 0..4)),
        false => (format!("%{}", sums + 2), "\"l\"(a)".into()),
    };
    // Floating-point operands may be negated, and 16-bit ones in shared memory transposed. None is.
    let signs = if form.sum.is_float() { ", 1, 1" } else { "" };
    let transposes = ", 0".repeat(if form.a.0.size() == 2 { 2 - usize::from(with_a) } else { 0 });
    format!(
        "asm volatile(\"{{ .reg .pred adds; setp.ne.b32 adds, %{}, 0; \
         wgmma.mma_async.sync.aligned.m{m}n{n}k{k}{} {}, {a}, %{}, adds{signs}{transposes}; }}\" \
         : {} : \"r\"((int)(c)), \"l\"(b), {a_bindings})",
        sums,
        types(form),
        operands(0..sums),
        sums + 1,
        bindings("+r", "d", 0..sums),
    )
}
