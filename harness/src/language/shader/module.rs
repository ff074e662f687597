//! Puts a SPIR-V module together, section by section.

use std::collections::{BTreeSet, HashMap};

use spirv::{AddressingModel, Capability, Decoration, ExecutionMode, MemoryModel, Op, StorageClass};

use super::types::{Type, UINT};
use crate::tensor::ElementType::{self, U32};

pub type Id = u32;
pub type Words = Vec<u32>;

/// SPIR-V 1.3, which every device with Vulkan 1.1 takes.
const VERSION: u32 = 0x0001_0300;
/// SPIR-V 1.6, in which subgroups are full, as cooperative matrices need them to be.
const VERSION_FOR_MATRICES: u32 = 0x0001_0600;
/// The id of the instructions of GLSL.std.450.
pub const EXTENDED: Id = 1;

pub fn write(words: &mut Words, op: Op, operands: &[u32]) {
    words.push((operands.len() as u32 + 1) << 16 | op as u32);
    words.extend(operands);
}

pub fn text(text: &str) -> Words {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize((bytes.len() + 1).next_multiple_of(4), 0);
    bytemuck::pod_collect_to_vec(&bytes)
}

/// The words of a literal number.
pub fn literal(element: ElementType, bits: u64) -> Words {
    [bits as u32, (bits >> 32) as u32][..element.size().div_ceil(4)].into()
}

#[derive(Default)]
pub struct Module {
    ids: u32,
    capabilities: BTreeSet<Capability>,
    /// The float controls, each with a width, without which the results would not be those of C.
    pub controls: BTreeSet<(ExecutionMode, u32)>,
    /// The entry point and its execution modes.
    pub entry: Words,
    decorations: Words,
    /// Types, constants and variables.
    globals: Words,
    /// Those among `globals`.
    pub variables: Vec<Id>,
    known: HashMap<(Op, Words), Id>,
    pub functions: Words,
}

impl Module {
    pub fn id(&mut self) -> Id {
        self.ids += 1;
        EXTENDED + self.ids
    }

    pub fn require(&mut self, capability: Capability) {
        self.capabilities.insert(capability);
    }

    pub fn has_matrices(&self) -> bool {
        self.capabilities.contains(&Capability::CooperativeMatrixKHR)
    }

    pub fn decorate(&mut self, id: Id, decoration: Decoration, operands: &[u32]) {
        write(&mut self.decorations, Op::Decorate, &[&[id, decoration as u32], operands].concat());
    }

    pub fn decorate_member(&mut self, id: Id, member: u32, decoration: Decoration, operands: &[u32]) {
        write(&mut self.decorations, Op::MemberDecorate, &[&[id, member, decoration as u32], operands].concat());
    }

    /// A type that is shared with nothing, so that it can be decorated.
    pub fn new_type(&mut self, op: Op, operands: &[u32]) -> Id {
        let id = self.id();
        write(&mut self.globals, op, &[&[id], operands].concat());
        id
    }

    /// A type or a constant, which is declared only once. A constant's first operand is its type.
    pub fn declare(&mut self, op: Op, operands: &[u32]) -> Id {
        let key = (op, operands.to_vec());
        if let Some(id) = self.known.get(&key) {
            return *id;
        }
        let id = self.id();
        let mut words = key.1.clone();
        words.insert(usize::from(matches!(op, Op::Constant | Op::ConstantNull)), id);
        write(&mut self.globals, op, &words);
        self.known.insert(key, id);
        id
    }

    /// Integers have no sign here, since instructions say how they are read. A pointer is held as its offset.
    pub fn type_of(&mut self, of: &Type) -> Id {
        let (op, operands) = match of {
            Type::Void => (Op::TypeVoid, vec![]),
            Type::Bool(1) => (Op::TypeBool, vec![]),
            Type::Bool(lanes) => (Op::TypeVector, vec![self.type_of(&Type::Bool(1)), *lanes]),
            Type::Number(element, 1) => return self.scalar(*element),
            Type::Number(element, lanes) => (Op::TypeVector, vec![self.scalar(*element), *lanes]),
            Type::Pointer(_) => return self.type_of(&UINT),
            Type::Array(..) => (Op::TypeArray, vec![self.type_of(of.leaf()), self.uint(of.leaves())]),
            Type::Struct(members) => (Op::TypeStruct, members.iter().map(|(_, member)| self.type_of(member)).collect()),
        };
        self.declare(op, &operands)
    }

    pub fn scalar(&mut self, element: ElementType) -> Id {
        self.capabilities.extend(match (element.is_float(), element.bits()) {
            (true, 16) => Some(Capability::Float16),
            (true, 64) => Some(Capability::Float64),
            (false, 8) => Some(Capability::Int8),
            (false, 16) => Some(Capability::Int16),
            (false, 64) => Some(Capability::Int64),
            _ => None,
        });
        self.controls.extend(element.is_float().then(|| (ExecutionMode::SignedZeroInfNanPreserve, element.bits())));
        match element.is_float() {
            true => self.declare(Op::TypeFloat, &[element.bits()]),
            false => self.declare(Op::TypeInt, &[element.bits(), 0]),
        }
    }

    pub fn constant(&mut self, element: ElementType, bits: u64) -> Id {
        let operands = [vec![self.scalar(element)], literal(element, bits)].concat();
        self.declare(Op::Constant, &operands)
    }

    pub fn uint(&mut self, value: u32) -> Id {
        self.constant(U32, value.into())
    }

    pub fn zero(&mut self, of: &Type) -> Id {
        let of = self.type_of(of);
        self.declare(Op::ConstantNull, &[of])
    }

    pub fn pointer(&mut self, class: StorageClass, to: Id) -> Id {
        self.declare(Op::TypePointer, &[class as u32, to])
    }

    pub fn variable(&mut self, class: StorageClass, of: Id) -> Id {
        let pointer = self.pointer(class, of);
        let id = self.id();
        write(&mut self.globals, Op::Variable, &[pointer, id, class as u32]);
        self.variables.push(id);
        id
    }

    pub fn finish(mut self) -> Words {
        let version = if self.has_matrices() { VERSION_FOR_MATRICES } else { VERSION };
        let model = if self.has_matrices() { MemoryModel::Vulkan } else { MemoryModel::GLSL450 };
        let mut words = vec![spirv::MAGIC_NUMBER, version, 0, self.id(), 0];
        self.require(Capability::Shader);
        self.capabilities.iter().for_each(|capability| write(&mut words, Op::Capability, &[*capability as u32]));
        let extension = |capability: &Capability| match capability {
            Capability::CooperativeMatrixKHR => Some("SPV_KHR_cooperative_matrix"),
            Capability::StorageBuffer8BitAccess => Some("SPV_KHR_8bit_storage"),
            Capability::SignedZeroInfNanPreserve | Capability::RoundingModeRTE | Capability::DenormPreserve => {
                Some("SPV_KHR_float_controls")
            }
            _ => None,
        };
        for name in BTreeSet::from_iter(self.capabilities.iter().filter_map(extension)) {
            write(&mut words, Op::Extension, &text(name));
        }
        write(&mut words, Op::ExtInstImport, &[vec![EXTENDED], text("GLSL.std.450")].concat());
        write(&mut words, Op::MemoryModel, &[AddressingModel::Logical as u32, model as u32]);
        [words, self.entry, self.decorations, self.globals, self.functions].concat()
    }
}
