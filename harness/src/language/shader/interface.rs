//! What a module needs of a device and takes from a launch, whoever wrote it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use spirv::{BuiltIn, Capability, Decoration, Dim, ExecutionMode, ExecutionModel, Op, StorageClass};

use super::Result;
use super::module::Id;
use crate::language::spirv::{instructions, version_name};

pub struct Interface {
    /// The version of SPIR-V, capabilities, extensions and float controls, by the names under which devices claim them.
    pub needs: BTreeSet<String>,
    pub group: [Extent; 3],
    /// By set and binding.
    pub resources: BTreeMap<[u32; 2], Resource>,
    /// Of the resources that are arrays.
    pub array_lengths: BTreeMap<[u32; 2], u32>,
    /// The members of the block of push constants.
    pub pushed: Vec<Member>,
    /// The bytes of each specialisation constant, by its id.
    pub constants: BTreeMap<u32, usize>,
    /// Without padding.
    pub local_bytes: usize,
}

/// The size of a group along one side.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Extent {
    pub size: u32,
    /// The specialisation constant that sets it, if one does.
    pub constant: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Resource {
    Storage,
    Uniform,
    StorageTexels,
    UniformTexels,
    Other,
}

#[derive(Debug, PartialEq)]
pub struct Member {
    pub offset: usize,
    /// Without padding.
    pub size: usize,
    /// A scalar or a vector, which has no padding.
    pub is_plain: bool,
}

pub fn capability_name(capability: Capability) -> String {
    format!("SPV_{capability:?}")
}

/// Devices claim a float control for each width apart.
pub fn mode_name(mode: ExecutionMode, bits: u32) -> String {
    format!("SPV_{mode:?}_{bits}")
}

/// The string at the start of `words`, and the words after it.
fn split_text(words: &[u32]) -> (String, &[u32]) {
    let bytes: Vec<_> = words.iter().flat_map(|word| word.to_le_bytes()).take_while(|byte| *byte != 0).collect();
    (String::from_utf8_lossy(&bytes).into(), words.get(bytes.len() / 4 + 1..).unwrap_or_default())
}

/// A module's declarations, by their ids.
#[derive(Default)]
struct Declarations<'a> {
    needs: BTreeSet<String>,
    /// Each compute shader's name, its function, and the variables that it lists.
    entries: Vec<(String, Id, &'a [Id])>,
    modes: Vec<(Id, ExecutionMode, &'a [u32])>,
    /// With the first operand, or 0.
    decorations: HashMap<(Id, Decoration), u32>,
    offsets: HashMap<(Id, u32), u32>,
    types: HashMap<Id, (Op, &'a [u32])>,
    /// Of types, without padding.
    sizes: HashMap<Id, usize>,
    /// Each with its type, and its value or its parts.
    constants: BTreeMap<Id, (Id, &'a [u32])>,
    /// Each with the type that it holds.
    variables: Vec<(Id, StorageClass, Id)>,
}

impl<'a> Declarations<'a> {
    fn note(&mut self, op: Op, operands: &'a [u32]) -> Option<()> {
        match (op, operands) {
            (Op::Capability, &[number]) => {
                let name = Capability::from_u32(number).map(capability_name);
                self.needs.insert(name.unwrap_or_else(|| format!("SPIR-V's capability {number}")));
            }
            (Op::Extension, name) => _ = self.needs.insert(split_text(name).0),
            (Op::EntryPoint, [model, function, rest @ ..]) if *model == ExecutionModel::GLCompute as u32 => {
                let (name, listed) = split_text(rest);
                self.entries.push((name, *function, listed));
            }
            (Op::ExecutionMode | Op::ExecutionModeId, [function, mode, rest @ ..]) => {
                self.modes.push((*function, ExecutionMode::from_u32(*mode)?, rest));
            }
            (Op::Decorate, [id, decoration, rest @ ..]) => {
                self.decorations.insert((*id, Decoration::from_u32(*decoration)?), rest.first().copied().unwrap_or(0));
            }
            (Op::MemberDecorate, &[id, member, decoration, offset]) if decoration == Decoration::Offset as u32 => {
                self.offsets.insert((id, member), offset);
            }
            (Op::Variable, &[pointer, id, class, ..]) => {
                self.variables.push((id, StorageClass::from_u32(class)?, *self.types.get(&pointer)?.1.get(1)?));
            }
            (_, [of, id, rest @ ..]) if op.is_constant() => _ = self.constants.insert(*id, (*of, rest)),
            (_, [id, rest @ ..]) if op.is_type() => {
                self.types.insert(*id, (op, rest));
                self.sizes.insert(*id, self.measure(op, rest));
            }
            _ => {}
        }
        Some(())
    }

    fn size(&self, of: Id) -> usize {
        self.sizes.get(&of).copied().unwrap_or(0)
    }

    fn measure(&self, op: Op, operands: &[u32]) -> usize {
        match (op, operands) {
            (Op::TypeBool, _) => 4,
            (Op::TypeInt | Op::TypeFloat, &[bits, ..]) => bits as usize / 8,
            (Op::TypeVector | Op::TypeMatrix, &[part, parts]) => self.size(part).saturating_mul(parts as usize),
            (Op::TypeArray, &[element, length]) => {
                // A length that is worked out from other constants is not known here.
                let length = self.extent(length).filter(|length| length.constant.is_none());
                self.size(element).saturating_mul(length.map_or(1, |length| length.size as usize))
            }
            (Op::TypeStruct, members) => members.iter().fold(0, |sum, member| self.size(*member).saturating_add(sum)),
            _ => 0,
        }
    }

    fn decoration(&self, id: Id, decoration: Decoration) -> Option<u32> {
        self.decorations.get(&(id, decoration)).copied()
    }

    fn extent(&self, id: Id) -> Option<Extent> {
        let &(_, &[size]) = self.constants.get(&id)? else { return None };
        Some(Extent { size, constant: self.decoration(id, Decoration::SpecId) })
    }

    /// A constant that is marked as the size of a group overrides what the entry point says.
    fn group(&self, function: Id) -> Option<[Extent; 3]> {
        let is_marked = |id: &Id| self.decoration(*id, Decoration::BuiltIn) == Some(BuiltIn::WorkgroupSize as u32);
        let marked = self
            .constants
            .iter()
            .find(|(id, _)| is_marked(id))
            .map(|(_, (_, parts))| (ExecutionMode::LocalSizeId, *parts));
        let own = self.modes.iter().filter(|(of, ..)| *of == function).map(|(_, mode, operands)| (*mode, *operands));
        marked.into_iter().chain(own).find_map(|declared| match declared {
            (ExecutionMode::LocalSize, &[x, y, z]) => Some([x, y, z].map(|size| Extent { size, constant: None })),
            (ExecutionMode::LocalSizeId, &[x, y, z]) => Some([self.extent(x)?, self.extent(y)?, self.extent(z)?]),
            _ => None,
        })
    }

    fn float_controls(&self, function: Id) -> impl Iterator<Item = String> {
        use ExecutionMode::{
            DenormFlushToZero, DenormPreserve, RoundingModeRTE, RoundingModeRTZ, SignedZeroInfNanPreserve,
        };
        self.modes.iter().filter(move |(of, ..)| *of == function).filter_map(|(_, mode, operands)| {
            let controls =
                [DenormFlushToZero, DenormPreserve, RoundingModeRTE, RoundingModeRTZ, SignedZeroInfNanPreserve];
            operands.first().filter(|_| controls.contains(mode)).map(|bits| mode_name(*mode, *bits))
        })
    }

    /// The type of an array's elements, and its length, if that is a plain constant.
    fn array(&self, of: Id) -> Option<(Id, u32)> {
        let &(Op::TypeArray, &[element, length]) = self.types.get(&of)? else { return None };
        self.extent(length).filter(|length| length.constant.is_none()).map(|length| (element, length.size))
    }

    fn resource(&self, class: StorageClass, of: Id) -> Resource {
        let of = match self.types.get(&of) {
            Some((Op::TypeSampledImage, [image])) => *image,
            _ => of,
        };
        match (class, self.types.get(&of)) {
            (_, Some((Op::TypeImage, [_, dimension, _, _, _, sampled, ..]))) if *dimension == Dim::DimBuffer as u32 => {
                if *sampled == 1 {
                    Resource::UniformTexels
                } else {
                    Resource::StorageTexels
                }
            }
            (StorageClass::StorageBuffer, Some((Op::TypeStruct, _))) => Resource::Storage,
            _ if self.decoration(of, Decoration::BufferBlock).is_some() => Resource::Storage,
            (StorageClass::Uniform, Some((Op::TypeStruct, _))) => Resource::Uniform,
            _ => Resource::Other,
        }
    }

    fn members(&self, block: Id) -> Vec<Member> {
        let member = |(index, of): (u32, &Id)| Member {
            offset: self.offsets.get(&(block, index)).map_or(0, |offset| *offset as usize),
            size: self.size(*of),
            is_plain: matches!(self.types.get(of), Some((Op::TypeInt | Op::TypeFloat | Op::TypeVector, _))),
        };
        (0..).zip(self.types.get(&block).map_or(&[][..], |(_, members)| members)).map(member).collect()
    }
}

impl Interface {
    pub fn read(words: &[u32], entry: &str) -> Result<Self> {
        let mut all = Declarations::default();
        for (number, operands) in instructions(words)? {
            // What is too new to be known here comes with a capability that no device claims.
            Op::from_u32(number).and_then(|op| all.note(op, operands));
        }
        let &(_, function, listed) = all.entries.iter().find(|(name, ..)| name == entry).ok_or_else(|| {
            let help = crate::text::suggest(entry, all.entries.iter().map(|(name, ..)| name.as_str()));
            format!("the module has no compute shader `{entry}`; {help}")
        })?;
        let specialised =
            |(id, (of, _)): (&Id, &(Id, _))| Some((all.decoration(*id, Decoration::SpecId)?, all.size(*of)));
        let mut interface = Self {
            needs: all.needs.iter().cloned().chain(all.float_controls(function)).chain([version_name(words)]).collect(),
            group: all.group(function).ok_or("the shader does not give the size of its groups in plain constants")?,
            resources: BTreeMap::new(),
            array_lengths: BTreeMap::new(),
            pushed: Vec::new(),
            constants: all.constants.iter().filter_map(specialised).collect(),
            local_bytes: 0,
        };
        // From SPIR-V 1.4 on, an entry point lists all the variables that it uses.
        let lists_all = words[1] >= 0x0001_0400;
        for &(id, class, of) in all.variables.iter().filter(|(id, ..)| !lists_all || listed.contains(id)) {
            match (class, all.decoration(id, Decoration::Binding)) {
                (StorageClass::PushConstant, _) => interface.pushed = all.members(of),
                (StorageClass::Workgroup, _) => {
                    interface.local_bytes = interface.local_bytes.saturating_add(all.size(of))
                }
                (_, Some(binding)) => {
                    let set = all.decoration(id, Decoration::DescriptorSet).unwrap_or(0);
                    let array = all.array(of);
                    let one = array.map_or(of, |(element, _)| element);
                    interface.resources.insert([set, binding], all.resource(class, one));
                    interface.array_lengths.extend(array.map(|(_, length)| ([set, binding], length)));
                }
                _ => {}
            }
        }
        Ok(interface)
    }

    /// How many sets of descriptors a pipeline needs.
    pub fn sets(&self) -> u32 {
        self.resources.keys().next_back().map_or(0, |[set, _]| set.saturating_add(1))
    }
}
