//! The kinds of work, their kernels, and how each shares its results among work-items.

use std::fmt;

use serde::Deserialize;

use crate::attempt::{self, Attempt, Log};
use crate::device::{Api, DeviceInfo, Needs, Source};
use crate::language::mma::{self, Registers, UNIT};
use crate::math::mma::{Form, Instruction, Rule};
use crate::tensor::ElementType::{self, F16, F32, F64, U32};
use crate::workload::Sources;

const STRESS: &str = include_str!("../../../../kernels/soak/stress.cl");
const PRODUCT: &str = include_str!("../../../../kernels/soak/product.cl");
const EXCHANGE: &str = include_str!("../../../../kernels/soak/exchange.cl");
const TENSOR: &str = include_str!("../../../../kernels/soak/tensor.cu");

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub enum Work {
    /// Multiply-adds in this type.
    Product(ElementType),
    /// Words that pass through local memory.
    Exchange,
    Tensor(Form),
}

const NAMED: [(&str, Work); 4] = [
    ("f32", Work::Product(F32)),
    ("f64", Work::Product(F64)),
    ("integer", Work::Product(U32)),
    ("local", Work::Exchange),
];

/// In a round, a team of work-items computes `rows` by `columns` results, each from `slices` times `depth` products.
/// Chains are short, since a cut or rounded sum soon loses a fault in its last bits.
#[derive(Clone, Copy)]
pub struct Shape {
    pub team: usize,
    pub group: usize,
    /// As many groups as an SM holds at once, so that all start and end together.
    pub groups_in_sm: usize,
    pub rows: usize,
    pub columns: usize,
    pub slices: usize,
    pub depth: usize,
}

impl Shape {
    /// Those of one work-item.
    pub fn results(&self) -> usize {
        self.rows * self.columns / self.team
    }
}

impl Work {
    pub fn shape(self) -> Shape {
        let plain = Shape { team: 128, group: 128, groups_in_sm: 4, rows: 128, columns: 64, slices: 32, depth: 1 };
        match self {
            Self::Product(F64) => Shape { columns: 32, slices: 16, ..plain },
            Self::Product(_) => plain,
            // More passes would take all of local memory's bandwidth, and starve the work beside this.
            Self::Exchange => Shape { slices: 3, ..plain },
            // While one warpgroup checks its results, two others keep the tensor cores busy.
            Self::Tensor(Form { instruction: Instruction::Warpgroup, m, n, k, .. }) => {
                Shape { team: 128, group: 384, groups_in_sm: 1, rows: m, columns: n, slices: 16, depth: k }
            }
            Self::Tensor(Form { m, n, k, sum, .. }) => {
                let rows = if sum == F64 { 2 * m } else { 4 * m };
                Shape { team: mma::WARP, group: 256, groups_in_sm: 2, rows, columns: 4 * n, slices: 8, depth: k }
            }
        }
    }

    /// The types of A, B and the results.
    pub fn types(self) -> [ElementType; 3] {
        match self {
            Self::Product(element) => [element; 3],
            Self::Exchange => [U32; 3],
            Self::Tensor(form) => [form.a.0, form.b.0, form.sum],
        }
    }

    /// The 32-bit words that a work-item computes in a round.
    pub fn words(self) -> usize {
        self.shape().results() * self.types()[2].size() / 4
    }

    pub fn input_bytes(self) -> usize {
        let Shape { rows, columns, slices, depth, .. } = self.shape();
        self.types()[0].size() * if self == Self::Exchange { rows * columns } else { (rows + columns) * slices * depth }
    }

    /// The multiplications and additions behind that many results, or else the bytes that are exchanged for them.
    pub fn amount(self, results: usize) -> attempt::Work {
        let Shape { slices, depth, .. } = self.shape();
        let steps = (results * slices * depth) as f64;
        match self {
            Self::Exchange => attempt::Work { bytes: Some(size_of::<u32>() as f64 * steps), ..Default::default() },
            _ => attempt::Work { flops: Some(2.0 * steps), ..Default::default() },
        }
    }

    /// Whether half its groups leave room in an SM for other work.
    pub fn can_share(self) -> bool {
        self.shape().groups_in_sm > 1
    }

    /// The row and column of a work-item's result number `index`.
    pub fn place(self, item: usize, index: usize) -> (usize, usize) {
        let Shape { columns, .. } = self.shape();
        match self {
            Self::Product(_) => {
                let across = columns / 8;
                (item / 8 * 8 + index / across, index % across / 4 * 32 + item % 8 * 4 + index % 4)
            }
            Self::Exchange => (item, index),
            Self::Tensor(form) => {
                let across = columns / form.n;
                let tile = index / mma::results(&form);
                let (row, column) = mma::place(&form, item, index % mma::results(&form));
                (tile / across * form.m + row, tile % across * form.n + column)
            }
        }
    }

    /// How the device's tensor cores add, if that is certain. Otherwise they get data that is exact in any order.
    pub fn rule(self, attempt: &mut Attempt) -> Option<Rule> {
        let Self::Tensor(form) = self else { return None };
        let exact = (!form.sum.is_float()).then_some(Rule::Integers { saturates: false });
        let rule = exact.or(mma::confirmed_rule(&form, attempt.device));
        if rule.is_none() {
            attempt.note("the data is small whole numbers, since no confirmed model gives the bits for others");
        }
        rule
    }

    pub fn needs(self, api: &Api, device: Option<&DeviceInfo>) -> Option<Needs> {
        if let Self::Tensor(form) = self {
            return mma::needs(&form, api, device);
        }
        let mut needs = Needs::compiler(self.sources(STRESS).language(api)?);
        needs.capabilities.extend((self == Self::Product(F64)).then(|| "fp64".into()));
        Some(Needs { groups: vec![vec![self.shape().group]], local_bytes: self.input_bytes(), ..needs })
    }

    /// Not every language promises that a multiply-add of floats is fused.
    fn sources(self, text: &str) -> Sources {
        if self.types()[2].is_float() { Sources::portable(text) } else { Sources::everywhere(text) }
    }

    pub fn source(self, api: &Api) -> Source {
        let Shape { team, group, groups_in_sm, rows, columns, slices, .. } = self.shape();
        let define = |values: &[(&str, usize)]| -> String {
            values.iter().map(|(name, value)| format!("#define {name} {value}\n")).collect()
        };
        let own = match self {
            Self::Product(element) => {
                let sizes = define(&[("TEAM", team), ("ROWS", rows), ("COLUMNS", columns)]);
                format!("{sizes}#define {}\n{PRODUCT}", element.name().to_uppercase())
            }
            Self::Exchange => define(&[("TEAM", team)]) + EXCHANGE,
            Self::Tensor(form) => define(&[("DOWN", rows / form.m), ("ACROSS", columns / form.n)]) + TENSOR,
        };
        let common =
            define(&[("GROUP", group), ("AT_ONCE", groups_in_sm), ("RESULTS", self.words()), ("SLICES", slices)]);
        let source = self.sources(&[&common, UNIT, Log::SOURCE, &own, STRESS].concat()).for_api(api, Vec::new());
        match self {
            Self::Tensor(form) => mma::source(&form, Registers::InPlace, &source.text),
            Self::Product(_) | Self::Exchange => source,
        }
    }
}

impl TryFrom<String> for Work {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        if let Some((_, work)) = NAMED.iter().find(|(known, _)| *known == name) {
            return Ok(*work);
        }
        if !name.contains("mma") {
            let help = crate::text::suggest(&name, NAMED.map(|(name, _)| name));
            return Err(format!("`{name}` is neither a kind of work nor a matrix instruction; {help}"));
        }
        match Form::try_from(name)? {
            form if form.sum == F16 || form.saturates => Err("a stress takes no form with f16 or clamped sums".into()),
            form => Ok(Self::Tensor(form)),
        }
    }
}

impl fmt::Display for Work {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self, NAMED.iter().find(|(_, work)| work == self)) {
            (Self::Tensor(form), _) => form.fmt(f),
            (_, named) => f.write_str(named.map_or("", |(name, _)| name)),
        }
    }
}
