//! The built-in functions through which work-items know their place and meet: barriers, atomics and subgroups.

use spirv::{BuiltIn, Capability, Decoration, GroupOperation, MemorySemantics, Op, Scope, StorageClass};

use super::arithmetic::{NONE, pick};
use super::builtin::no_such;
use super::place::{Root, pointee};
use super::{GROUPS, Lowering, Value};
use crate::language::shader::Result;
use crate::language::shader::syntax::Expr;
use crate::language::shader::types::{BOOL, Type, UINT};
use crate::tensor::ElementType::U32;

/// `CLK_GLOBAL_MEM_FENCE`, as kernels/vulkan/library.cl defines it.
const GLOBAL_FENCE: i128 = 2;

fn atomic(name: &str) -> Option<[Op; 3]> {
    let both = |op| [op, op, NONE];
    Some(match name {
        "add" => both(Op::AtomicIAdd),
        "sub" => both(Op::AtomicISub),
        "and" => both(Op::AtomicAnd),
        "or" => both(Op::AtomicOr),
        "xor" => both(Op::AtomicXor),
        "xchg" => both(Op::AtomicExchange),
        "cmpxchg" => both(Op::AtomicCompareExchange),
        "min" => [Op::AtomicSMin, Op::AtomicUMin, NONE],
        "max" => [Op::AtomicSMax, Op::AtomicUMax, NONE],
        _ => return None,
    })
}

/// Reads a name such as `scan_inclusive_add`.
fn collective(name: &str) -> Option<(GroupOperation, [Op; 3])> {
    let (kind, operator) = name.rsplit_once('_')?;
    let operation = match kind {
        "reduce" => GroupOperation::Reduce,
        "scan_inclusive" => GroupOperation::InclusiveScan,
        "scan_exclusive" => GroupOperation::ExclusiveScan,
        _ => return None,
    };
    let row = match operator {
        "add" => [Op::GroupNonUniformIAdd, Op::GroupNonUniformIAdd, Op::GroupNonUniformFAdd],
        "mul" => [Op::GroupNonUniformIMul, Op::GroupNonUniformIMul, Op::GroupNonUniformFMul],
        "min" => [Op::GroupNonUniformSMin, Op::GroupNonUniformUMin, Op::GroupNonUniformFMin],
        "max" => [Op::GroupNonUniformSMax, Op::GroupNonUniformUMax, Op::GroupNonUniformFMax],
        "and" => [Op::GroupNonUniformBitwiseAnd, Op::GroupNonUniformBitwiseAnd, NONE],
        "or" => [Op::GroupNonUniformBitwiseOr, Op::GroupNonUniformBitwiseOr, NONE],
        "xor" => [Op::GroupNonUniformBitwiseXor, Op::GroupNonUniformBitwiseXor, NONE],
        _ => return None,
    };
    Some((operation, row))
}

impl Lowering<'_> {
    /// `None` if the function is not of this kind.
    pub(super) fn of_group(&mut self, name: &str, arguments: &[Expr], values: &[Value]) -> Result<Option<Value>> {
        let result = match (name.split_once('_'), arguments) {
            (None, [fences]) if name == "barrier" => self.barrier(fences.constant()?),
            (Some(("get", what)), [axis]) => match axis.constant()? {
                axis @ 0..3 => self.position(what, axis as u32)?,
                _ => return Err("a dimension is 0, 1 or 2".into()),
            },
            (Some(("get", what)), []) => {
                self.module.require(Capability::GroupNonUniform);
                let input = match what {
                    "sub_group_id" => BuiltIn::SubgroupId,
                    "num_sub_groups" => BuiltIn::NumSubgroups,
                    "sub_group_local_id" => BuiltIn::SubgroupLocalInvocationId,
                    "max_sub_group_size" => BuiltIn::SubgroupSize,
                    _ => return Err(no_such(name)),
                };
                self.input(input, &UINT)
            }
            (Some(("atomic" | "atom", what)), [_, _, ..]) => self.atomic(name, what, values)?,
            _ => match name.strip_prefix("sub_group_") {
                Some("multiply_add") => self.multiply_add(name, arguments, values)?,
                Some(what) => self.of_subgroup(name, what, values)?,
                None => return Ok(None),
            },
        };
        Ok(Some(result))
    }

    fn input(&mut self, input: BuiltIn, of: &Type) -> Value {
        let known = self.inputs.iter().find(|(known, _)| *known == input).map(|(_, variable)| *variable);
        let variable = known.unwrap_or_else(|| {
            let pointee = self.module.type_of(of);
            let variable = self.module.variable(StorageClass::Input, pointee);
            self.module.decorate(variable, Decoration::BuiltIn, &[input as u32]);
            self.inputs.push((input, variable));
            variable
        });
        self.compute(Op::Load, of, &[variable])
    }

    fn position(&mut self, what: &str, axis: u32) -> Result<Value> {
        let is_split = self.target.is_split;
        let triple = Type::Number(U32, 3);
        let group_size = self.number(U32, self.target.group[axis as usize].into());
        let whole = match what {
            "local_size" => return Ok(group_size),
            "global_size" => {
                return self.position("num_groups", axis).and_then(|it| self.binary("*", &it, &group_size));
            }
            "num_groups" if is_split => self.load_pushed(self.values + 1, &GROUPS),
            "num_groups" => self.input(BuiltIn::NumWorkgroups, &triple),
            "local_id" => self.input(BuiltIn::LocalInvocationId, &triple),
            "group_id" => self.input(BuiltIn::WorkgroupId, &triple),
            "global_id" => self.input(BuiltIn::GlobalInvocationId, &triple),
            _ => return Err(no_such(&format!("get_{what}"))),
        };
        let position = self.compute(Op::CompositeExtract, &UINT, &[whole.id, axis]);
        if !(is_split && matches!(what, "group_id" | "global_id")) {
            return Ok(position);
        }
        let first = self.load_pushed(self.values, &GROUPS);
        let first = self.compute(Op::CompositeExtract, &UINT, &[first.id, axis]);
        let before = if what == "global_id" { self.binary("*", &first, &group_size)? } else { first };
        self.binary("+", &before, &position)
    }

    fn barrier(&mut self, fences: i128) -> Value {
        self.has_meetings = true;
        let mut semantics = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::WORKGROUP_MEMORY;
        if fences & GLOBAL_FENCE != 0 {
            semantics |= MemorySemantics::UNIFORM_MEMORY;
            self.shares_buffers = true;
        }
        let operands = [Scope::Workgroup as u32, Scope::Workgroup as u32, semantics.bits()];
        let operands = operands.map(|operand| self.module.uint(operand));
        self.perform(Op::ControlBarrier, &operands);
        Value::new(&Type::Void, 0)
    }

    /// As in OpenCL C 1.2, an atomic orders no other access.
    fn atomic(&mut self, name: &str, what: &str, values: &[Value]) -> Result<Value> {
        self.has_meetings = true;
        let place = pointee(&values[0])?;
        let scope = match place.root {
            Root::Buffer(_) => Some(Scope::Device),
            Root::Variable { class, .. } => (class == StorageClass::Workgroup).then_some(Scope::Workgroup),
        };
        let (Some(row), Some(scope), &Type::Number(element, 1)) = (atomic(what), scope, &place.of) else {
            return Err(no_such(name));
        };
        if element.bits() < 32 || values.len() != 2 + usize::from(what == "cmpxchg") {
            return Err(no_such(name));
        } else if element.bits() == 64 {
            self.module.require(Capability::Int64Atomics);
        }
        let mut operands = vec![self.reach(&place)?, self.module.uint(scope as u32)];
        operands.extend(vec![self.module.uint(0); values.len() - 1]);
        // SPIR-V takes the new value before the one to compare with.
        for value in values[1..].iter().rev() {
            operands.push(self.convert(value, &place.of)?.id);
        }
        Ok(self.compute(pick(row, element, name)?, &place.of, &operands))
    }

    /// As in SPIR-V, these work on the active work-items, which need not be the whole subgroup.
    fn of_subgroup(&mut self, name: &str, what: &str, values: &[Value]) -> Result<Value> {
        use Capability::{
            GroupNonUniformBallot as Ballot, GroupNonUniformShuffle as Shuffle, GroupNonUniformVote as Vote,
        };
        let scope = self.module.uint(Scope::Subgroup as u32);
        let Some(first) = values.first() else {
            self.module.require(Capability::GroupNonUniform);
            return (what == "elect")
                .then(|| self.compute(Op::GroupNonUniformElect, &BOOL, &[scope]))
                .ok_or(no_such(name));
        };
        let own = first.of.clone();
        let (element, _) = own.number()?;
        let mut operands = vec![scope];
        let (op, capability, takes, gives) = match (what, collective(what)) {
            (_, Some((operation, row))) => {
                operands.push(operation as u32);
                (pick(row, element, name)?, Capability::GroupNonUniformArithmetic, vec![own.clone()], own)
            }
            ("all", _) => (Op::GroupNonUniformAll, Vote, vec![BOOL], BOOL),
            ("any", _) => (Op::GroupNonUniformAny, Vote, vec![BOOL], BOOL),
            ("all_equal", _) => (Op::GroupNonUniformAllEqual, Vote, vec![own], BOOL),
            ("ballot", _) => (Op::GroupNonUniformBallot, Ballot, vec![BOOL], Type::Number(U32, 4)),
            ("broadcast_first", _) => (Op::GroupNonUniformBroadcastFirst, Ballot, vec![own.clone()], own),
            ("shuffle", _) => (Op::GroupNonUniformShuffle, Shuffle, vec![own.clone(), UINT], own),
            ("shuffle_xor", _) => (Op::GroupNonUniformShuffleXor, Shuffle, vec![own.clone(), UINT], own),
            _ => return Err(no_such(name)),
        };
        if takes.len() != values.len() {
            return Err(no_such(name));
        }
        for (value, of) in values.iter().zip(&takes) {
            operands.push(self.convert(value, of)?.id);
        }
        self.module.require(capability);
        Ok(self.compute(op, &gives, &operands))
    }
}
