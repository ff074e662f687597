//! From a kernel and the functions that it calls to a module.
//!
//! Vulkan has no pointers that can be stored. So a pointer is an offset, and what it points into is known here:
//! a function is written once for each set of buffers and arrays that it is given.

mod arithmetic;
mod builtin;
mod expression;
mod function;
mod group;
mod matrix;
mod place;
mod statement;

use spirv::{BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass};

use self::place::{Place, Root, View};
use super::module::{Id, Module, Words, text, write};
use super::syntax::{Function, Unit};
use super::types::Type;
use super::{Result, Target, mode_name};
use crate::tensor::ElementType::U32;

const FLOAT_CONTROLS: [(ExecutionMode, Capability); 3] = [
    (ExecutionMode::SignedZeroInfNanPreserve, Capability::SignedZeroInfNanPreserve),
    (ExecutionMode::RoundingModeRTE, Capability::RoundingModeRTE),
    (ExecutionMode::DenormPreserve, Capability::DenormPreserve),
];

/// The type of each value that [`Target::is_split`] adds.
const GROUPS: Type = Type::Number(U32, 4);

#[derive(Clone)]
struct Value {
    of: Type,
    id: Id,
    /// What a pointer points into.
    root: Option<Root>,
    /// The value of an integer literal.
    literal: Option<i128>,
}

impl Value {
    fn new(of: &Type, id: Id) -> Self {
        Self { of: of.clone(), id, root: None, literal: None }
    }
}

/// The function that is being written.
#[derive(Default)]
struct Body {
    variables: Words,
    code: Words,
    /// The latest block has its last instruction.
    has_ended: bool,
    names: Vec<(String, Place)>,
    /// Where `break` and `continue` go.
    exit: Option<Id>,
    next_round: Option<Id>,
    result: Option<Type>,
}

struct Lowering<'a> {
    unit: &'a Unit,
    target: &'a Target<'a>,
    module: Module,
    body: Body,
    /// Of the latest statement.
    line: i64,
    /// The functions that have been written, by name and by what their pointers point into.
    instances: Vec<((String, Vec<Root>), Id)>,
    /// The functions that are being written.
    callers: Vec<String>,
    views: Vec<View>,
    inputs: Vec<(BuiltIn, Id)>,
    /// The variable of the push constants.
    pushed: Id,
    /// How many of its members are the kernel's own.
    values: u32,
    /// A barrier orders accesses to buffers.
    shares_buffers: bool,
    /// There is a barrier or an atomic.
    has_meetings: bool,
}

pub fn kernel(unit: &Unit, entry: &str, target: &Target) -> Result<Words> {
    let function = unit.kernel(entry)?;
    let mut lowering = Lowering {
        unit,
        target,
        module: Module::default(),
        body: Body::default(),
        line: function.body.as_ref().map_err(String::clone)?.first().map_or(1, |(line, _)| *line),
        instances: Vec::new(),
        callers: vec![entry.into()],
        views: Vec::new(),
        inputs: Vec::new(),
        pushed: 0,
        values: 0,
        shares_buffers: false,
        has_meetings: false,
    };
    let id = lowering.entry_point(function).map_err(|why| format!("line {}: {why}", lowering.line))?;
    // Those are written for the older memory model.
    if lowering.has_meetings && lowering.module.has_matrices() {
        return Err("a kernel with `sub_group_multiply_add` can have no barrier and no atomic".into());
    }
    Ok(lowering.finish(entry, id))
}

impl Lowering<'_> {
    /// Buffers are bound in the order of the parameters, and the other parameters are push constants.
    fn entry_point(&mut self, function: &Function) -> Result<Id> {
        let (buffers, values): (Vec<_>, Vec<_>) =
            function.parameters.iter().partition(|(_, of)| matches!(of, Type::Pointer(_)));
        self.declare_pushed(values.iter().map(|(_, of)| of.clone()).collect())?;
        for (binding, (name, of)) in (0..).zip(buffers) {
            let start = Value { root: Some(Root::Buffer(binding)), ..Value::new(of, self.module.uint(0)) };
            self.bind(name, &start)?;
        }
        for (member, (name, of)) in (0..).zip(values) {
            let value = self.load_pushed(member, of);
            self.bind(name, &value)?;
        }
        self.write_function(function, &[])
    }

    fn declare_pushed(&mut self, mut members: Vec<Type>) -> Result<()> {
        self.values = members.len() as u32;
        if self.target.is_split {
            members.extend([GROUPS, GROUPS]);
        }
        if members.is_empty() {
            return Ok(());
        }
        let types: Vec<_> = members.iter().map(|member| self.module.type_of(member)).collect();
        let block = self.module.new_type(Op::TypeStruct, &types);
        self.module.decorate(block, Decoration::Block, &[]);
        let mut end = 0u32;
        for (index, member) in (0..).zip(&members) {
            if !matches!(member, Type::Number(element, _) if element.bits() >= 32) {
                return Err("a kernel takes buffers, and numbers of 32 or 64 bits".into());
            }
            let offset = end.next_multiple_of(member.size()?);
            self.module.decorate_member(block, index, Decoration::Offset, &[offset]);
            end = offset + member.size()?;
        }
        self.pushed = self.module.variable(StorageClass::PushConstant, block);
        Ok(())
    }

    fn load_pushed(&mut self, member: u32, of: &Type) -> Value {
        let path = [self.pushed, self.module.uint(member)];
        let pointer = self.chain(StorageClass::PushConstant, of, &path);
        self.compute(Op::Load, of, &[pointer])
    }

    fn finish(mut self, entry: &str, id: Id) -> Words {
        self.decorate_views();
        let Self { mut module, target, inputs, .. } = self;
        // From SPIR-V 1.4 on, an entry point lists more than its inputs.
        let listed = match module.has_matrices() {
            true => module.variables.clone(),
            false => inputs.iter().map(|(_, variable)| *variable).collect(),
        };
        let operands = [vec![ExecutionModel::GLCompute as u32, id], text(entry), listed].concat();
        write(&mut module.entry, Op::EntryPoint, &operands);
        let [x, y, z] = target.group;
        write(&mut module.entry, Op::ExecutionMode, &[id, ExecutionMode::LocalSize as u32, x, y, z]);
        // Some devices cannot set the widths apart, so a control is also asked for those that are not used.
        for (mode, capability) in FLOAT_CONTROLS {
            for bits in [16, 32, 64] {
                let is_offered = !module.controls.is_empty() && target.claims.contains(&mode_name(mode, bits));
                if is_offered || module.controls.contains(&(mode, bits)) {
                    module.require(capability);
                    write(&mut module.entry, Op::ExecutionMode, &[id, mode as u32, bits]);
                }
            }
        }
        module.finish()
    }

    /// Writes an instruction that has no result.
    fn perform(&mut self, op: Op, operands: &[u32]) {
        write(&mut self.body.code, op, operands);
    }

    fn instruction(&mut self, op: Op, result: Id, operands: &[u32]) -> Id {
        let id = self.module.id();
        self.perform(op, &[&[result, id], operands].concat());
        id
    }

    fn compute(&mut self, op: Op, of: &Type, operands: &[u32]) -> Value {
        let result = self.module.type_of(of);
        Value::new(of, self.instruction(op, result, operands))
    }
}
