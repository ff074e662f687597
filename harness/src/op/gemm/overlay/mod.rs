//! Overlays: a kernel file, and a JSON file beside it that says how to call it.

mod description;
mod grid;

use std::time::Duration;

use self::description::{Description, Parameter};
use self::grid::Grid;
use super::keys::Layout;
use super::problem::Problem;
use crate::attempt::Fault;
use crate::device::{Api, Argument, Buffer, Device, Launch, Needs};
use crate::keys::{Files, Mistakes};
use crate::tensor::ElementType;
use crate::workload::Sources;

pub struct Overlay {
    pub name: String,
    pub sources: Sources,
    description: Description,
    free_local: usize,
}

impl Overlay {
    /// `stem` is the path of its files without their extensions.
    pub fn read(stem: &str, free_local: usize, files: &Files) -> Result<Self, Mistakes> {
        let description = Description::read(stem, files)?;
        let (folder, name) = stem.split_at(stem.rfind(['/', '\\', ':']).map_or(0, |slash| slash + 1));
        Ok(Self { sources: description.sources(folder, name, files)?, name: name.into(), description, free_local })
    }

    /// Whether it is column-major, and has A and B transposed. What it takes as an argument counts as not.
    pub fn usual_arrangement(&self) -> [bool; 3] {
        let Description { layout, transpose_a, transpose_b, .. } = self.description;
        let fixed = |parameter, value: bool| value && !self.takes(parameter);
        [
            fixed(Parameter::ColumnMajor, layout == Layout::Column),
            fixed(Parameter::TransposeA, transpose_a),
            fixed(Parameter::TransposeB, transpose_b.unwrap_or(true)),
        ]
    }

    fn takes(&self, parameter: Parameter) -> bool {
        self.description.argument_order.contains(&parameter)
    }

    pub fn needs(&self, api: &Api, problem: &Problem) -> Option<Needs> {
        let mut needs = Needs::compiler(self.sources.language(api)?);
        // A `?` can shrink to 1, so this is the least group that the kernel can run in.
        let least = Grid::new(&self.description, [problem.m, problem.n, problem.k], 1, usize::MAX);
        needs.impossible = self.unsuited_to(problem).or(least.as_ref().err().cloned());
        needs.groups.extend(least.ok().and_then(|grid| grid.local));
        Some(needs)
    }

    /// What the kernel takes for granted, and the problem does not keep to.
    fn unsuited_to(&self, problem: &Problem) -> Option<String> {
        use Parameter::*;
        let Problem { a, b, c, .. } = problem;
        let element = &a.element;
        let [by_columns, a_turned, b_turned] = self.usual_arrangement();
        if !self.description.types.contains(element) {
            return Some(format!("the kernel has no {element}"));
        }
        if !problem.is_plain() {
            return Some("a kernel computes one real product, with C of the type of A".into());
        }
        let assumptions = [
            (ColumnMajor, problem.column_major() == by_columns, "the other layout"),
            (TransposeA, a.transposed == a_turned, if a_turned { "A transposed" } else { "A not transposed" }),
            (TransposeB, b.transposed == b_turned, if b_turned { "B transposed" } else { "B not transposed" }),
            (Alpha, problem.alpha[0] == 1.0, "alpha = 1"),
            (Beta, !problem.reads_c(), "beta = 0"),
            (Lda, a.padding == 0, "no padding in A"),
            (Ldb, b.padding == 0, "no padding in B"),
            (Ldc, c.padding == 0, "no padding in C"),
            (OffsetA, a.offset == 0, "no offset of A"),
            (OffsetB, b.offset == 0, "no offset of B"),
            (OffsetC, c.offset == 0, "no offset of C"),
        ];
        let (_, _, assumption) = assumptions.iter().find(|(parameter, holds, _)| !holds && !self.takes(*parameter))?;
        Some(format!("the kernel needs {assumption}"))
    }

    pub fn launch(
        &self,
        device: &dyn Device,
        api: &Api,
        problem: &Problem,
        buffers: [&dyn Buffer; 3],
    ) -> Result<Duration, Fault> {
        let Description { kernel_name: entry, argument_order, options, .. } = &self.description;
        let compute = device.compute()?;
        let define = format!("-DGEMM_{}", problem.a.element).to_uppercase();
        let program = compute.build(&self.sources.for_api(api, [&[define], &options[..]].concat()))?;
        let sizes = [problem.m, problem.n, problem.k];
        let grid = Grid::new(&self.description, sizes, self.free_local, program.group_limit(entry)?);
        let Grid { global, local } = grid.map_err(Fault::Skip)?;
        let values: Vec<_> = argument_order.iter().map(|parameter| value(*parameter, problem)).collect();
        let bind = |(parameter, value)| match parameter {
            &Parameter::A => Argument::Buffer(buffers[0]),
            Parameter::B => Argument::Buffer(buffers[1]),
            Parameter::C => Argument::Buffer(buffers[2]),
            _ => Argument::Value(value),
        };
        let arguments = &argument_order.iter().zip(values.iter().map(Vec::as_slice)).map(bind).collect::<Vec<_>>();
        Ok(compute
            .launch(&*program, &Launch { entry, global: &global, local: local.as_deref(), offset: None, arguments })?)
    }
}

/// The bytes of an argument that is no buffer.
fn value(parameter: Parameter, problem: &Problem) -> Vec<u8> {
    let int = |value: usize| (value as i32).to_le_bytes().to_vec();
    // Scalars are never narrower than a `float`.
    let scalar = if problem.c.element.bits() > 32 { problem.c.element } else { ElementType::F32 };
    let real = |value: f64| scalar.round(value).to_le_bytes()[..scalar.size()].to_vec();
    match parameter {
        Parameter::A | Parameter::B | Parameter::C => Vec::new(),
        Parameter::M => int(problem.m),
        Parameter::N => int(problem.n),
        Parameter::K => int(problem.k),
        Parameter::Alpha => real(problem.alpha[0]),
        Parameter::Beta => real(problem.beta[0]),
        Parameter::Lda => int(problem.a.leading()),
        Parameter::Ldb => int(problem.b.leading()),
        Parameter::Ldc => int(problem.c.leading()),
        Parameter::OffsetA => int(problem.a.offset),
        Parameter::OffsetB => int(problem.b.offset),
        Parameter::OffsetC => int(problem.c.offset),
        Parameter::TransposeA => int(problem.a.transposed.into()),
        Parameter::TransposeB => int(problem.b.transposed.into()),
        Parameter::ColumnMajor => int(problem.column_major().into()),
    }
}
