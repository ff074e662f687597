//! Variables, pointers, loads and stores.

use spirv::{Capability, Decoration, Op, StorageClass};

use super::{Lowering, Value};
use crate::language::shader::Result;
use crate::language::shader::module::{Id, write};
use crate::language::shader::syntax::Expr;
use crate::language::shader::types::{Type, UINT};
use crate::tensor::ElementType;

/// What a place lies in.
#[derive(Clone, PartialEq)]
pub enum Root {
    /// By its binding.
    Buffer(u32),
    Variable {
        id: Id,
        class: StorageClass,
        of: Type,
    },
}

#[derive(Clone)]
pub struct Place {
    pub of: Type,
    pub root: Root,
    /// In leaves from the start of the root.
    offset: Id,
    /// The leaf that the offset reaches, and the members that lead from it to this place.
    leaf: Type,
    members: Vec<u32>,
    /// What the pointer that is stored here points into.
    points_into: Option<Root>,
}

/// A buffer as an array of one type. A buffer that is read as several types has a view for each.
pub struct View {
    binding: u32,
    element: Id,
    block: Id,
    variable: Id,
}

impl Place {
    fn at(of: &Type, root: Root, offset: Id) -> Self {
        Self { of: of.clone(), root, offset, leaf: of.leaf().clone(), members: Vec::new(), points_into: None }
    }

    /// An element of an array, a member of a struct or a lane of a vector.
    fn part(&self, index: u32, of: Type) -> Self {
        Self { of, members: [&self.members[..], &[index]].concat(), ..self.clone() }
    }

    fn pointer(&self, to: &Type) -> Value {
        Value { root: Some(self.root.clone()), ..Value::new(&Type::Pointer(to.clone().into()), self.offset) }
    }

    /// A buffer's vectors are reached lane by lane.
    fn lanes(&self) -> Option<Vec<Self>> {
        let (Root::Buffer(_), &Type::Number(element, lanes @ 2..)) = (&self.root, &self.of) else { return None };
        Some((0..lanes).map(|lane| self.part(lane, Type::Number(element, 1))).collect())
    }
}

impl Lowering<'_> {
    pub(super) fn variable(&mut self, of: &Type, class: StorageClass) -> Place {
        let pointee = self.module.type_of(of);
        let id = if class == StorageClass::Function {
            let id = self.module.id();
            write(&mut self.body.variables, Op::Variable, &[self.module.pointer(class, pointee), id, class as u32]);
            id
        } else {
            self.module.variable(class, pointee)
        };
        Place::at(of, Root::Variable { id, class, of: of.clone() }, self.module.uint(0))
    }

    /// Declares a private variable that starts as `value`.
    pub(super) fn bind(&mut self, name: &str, value: &Value) -> Result<()> {
        let place = Place { points_into: value.root.clone(), ..self.variable(&value.of, StorageClass::Function) };
        self.store(&place, value)?;
        self.body.names.push((name.into(), place));
        Ok(())
    }

    pub(super) fn initialise(&mut self, place: &Place, initial: &Expr) -> Result<()> {
        let Expr::List(items) = initial else {
            let value = self.value(initial)?;
            return self.store(place, &value).map(drop);
        };
        if let Root::Variable { id, of, .. } = &place.root
            && *of == place.of
        {
            let zero = self.module.zero(of);
            self.perform(Op::Store, &[*id, zero]);
        }
        for (index, item) in (0..).zip(items).filter(|(_, item)| item.constant() != Ok(0)) {
            let part = match &place.of {
                Type::Struct(members) if members.len() > index as usize => {
                    place.part(index, members[index as usize].1.clone())
                }
                Type::Array(inner, length) if *length > index => {
                    let step = self.module.uint(index * inner.leaves());
                    Place::at(inner, place.root.clone(), self.compute(Op::IAdd, &UINT, &[place.offset, step]).id)
                }
                _ => return Err("the braces hold more than the variable does".into()),
            };
            self.initialise(&part, item)?;
        }
        Ok(())
    }

    pub(super) fn place(&mut self, expr: &Expr) -> Result<Place> {
        match expr {
            Expr::Name(name) => {
                let found = self.body.names.iter().rfind(|(known, _)| known == name);
                found.map(|(_, place)| place.clone()).ok_or_else(|| format!("`{name}` is not declared"))
            }
            Expr::Unary("*", pointer) => pointee(&self.value(pointer)?),
            Expr::Member(whole, name) => {
                let whole = self.place(whole)?;
                whole.of.member(name).map(|(index, of)| whole.part(index, of))
            }
            _ => Err("a variable or an element is needed here".into()),
        }
    }

    pub(super) fn address_of(&mut self, expr: &Expr) -> Result<Value> {
        let place = self.place(expr)?;
        let is_whole = place.members.is_empty() && place.points_into.is_none();
        is_whole
            .then(|| place.pointer(&place.of))
            .ok_or_else(|| "a pointer cannot point to a member or a pointer".into())
    }

    /// An array gives a pointer to its first element.
    pub(super) fn load(&mut self, place: &Place) -> Result<Value> {
        if let Type::Array(inner, _) = &place.of {
            return Ok(place.pointer(inner));
        }
        if let Some(lanes) = place.lanes() {
            let lanes = lanes.iter().map(|lane| Ok(self.load(lane)?.id)).collect::<Result<Vec<_>>>()?;
            return Ok(self.compute(Op::CompositeConstruct, &place.of, &lanes));
        }
        let pointer = self.reach(place)?;
        Ok(Value { root: place.points_into.clone(), ..self.compute(Op::Load, &place.of, &[pointer]) })
    }

    /// Gives what was stored.
    pub(super) fn store(&mut self, place: &Place, value: &Value) -> Result<Value> {
        let value = self.convert(value, &place.of)?;
        if value.root != place.points_into {
            return Err("a pointer stays in the buffer or the array that it is declared with".into());
        }
        let Some(lanes) = place.lanes() else {
            let pointer = self.reach(place)?;
            self.perform(Op::Store, &[pointer, value.id]);
            return Ok(value);
        };
        for (index, lane) in (0..).zip(lanes) {
            let part = self.compute(Op::CompositeExtract, &lane.of, &[value.id, index]);
            self.store(&lane, &part)?;
        }
        Ok(value)
    }

    /// SPIR-V's pointer to the place.
    pub(super) fn reach(&mut self, place: &Place) -> Result<Id> {
        match &place.root {
            Root::Variable { id, class, of } => {
                let mut path = vec![*id];
                path.extend(matches!(of, Type::Array(..)).then_some(place.offset));
                path.extend(place.members.iter().map(|member| self.module.uint(*member)));
                Ok(if path.len() == 1 { *id } else { self.chain(*class, &place.of, &path) })
            }
            Root::Buffer(binding) => {
                let Type::Number(element, lanes) = place.leaf else { return Err("a buffer holds only numbers".into()) };
                let mut index = self.scaled(Op::IMul, place.offset, lanes.next_power_of_two());
                for lane in &place.members {
                    let lane = self.module.uint(*lane);
                    index = self.compute(Op::IAdd, &UINT, &[index, lane]).id;
                }
                let path = [self.view(*binding, element), self.module.uint(0), index];
                Ok(self.chain(StorageClass::StorageBuffer, &place.of, &path))
            }
        }
    }

    pub(super) fn chain(&mut self, class: StorageClass, of: &Type, path: &[Id]) -> Id {
        let pointee = self.module.type_of(of);
        let pointer = self.module.pointer(class, pointee);
        self.instruction(Op::AccessChain, pointer, path)
    }

    /// An offset, multiplied or divided.
    pub(super) fn scaled(&mut self, op: Op, offset: Id, factor: u32) -> Id {
        if factor <= 1 {
            return offset;
        }
        let factor = self.module.uint(factor);
        self.compute(op, &UINT, &[offset, factor]).id
    }

    pub(super) fn cast_pointer(&mut self, pointer: &Value, to: &Type) -> Result<Value> {
        let from = pointee(pointer)?;
        let mut offset = from.offset;
        if from.leaf != *to.leaf() {
            let Root::Buffer(_) = from.root else {
                return Err("only a pointer into a buffer can change its type".into());
            };
            let [old, new] = [from.leaf.size()?, to.leaf().size()?];
            offset = self.scaled(Op::IMul, offset, old / new);
            offset = self.scaled(Op::UDiv, offset, new / old);
        }
        Ok(Place { offset, ..from }.pointer(to))
    }

    fn view(&mut self, binding: u32, of: ElementType) -> Id {
        let module = &mut self.module;
        let element = module.scalar(of);
        if let Some(view) = self.views.iter().find(|view| (view.binding, view.element) == (binding, element)) {
            return view.variable;
        }
        match of.bits() {
            8 => module.require(Capability::StorageBuffer8BitAccess),
            16 => module.require(Capability::StorageBuffer16BitAccess),
            _ => {}
        }
        let array = module.new_type(Op::TypeRuntimeArray, &[element]);
        let block = module.new_type(Op::TypeStruct, &[array]);
        let variable = module.variable(StorageClass::StorageBuffer, block);
        module.decorate(array, Decoration::ArrayStride, &[of.size() as u32]);
        module.decorate(block, Decoration::Block, &[]);
        module.decorate_member(block, 0, Decoration::Offset, &[0]);
        module.decorate(variable, Decoration::DescriptorSet, &[0]);
        module.decorate(variable, Decoration::Binding, &[binding]);
        self.views.push(View { binding, element, block, variable });
        variable
    }

    /// As in C, any two buffers may be the same memory.
    pub(super) fn decorate_views(&mut self) {
        for view in &self.views {
            self.module.decorate(view.variable, Decoration::Aliased, &[]);
            if self.shares_buffers {
                self.module.decorate_member(view.block, 0, Decoration::Coherent, &[]);
            }
        }
    }
}

pub fn pointee(pointer: &Value) -> Result<Place> {
    match (&pointer.of, &pointer.root) {
        (Type::Pointer(of), Some(root)) => Ok(Place::at(of, root.clone(), pointer.id)),
        _ => Err("a pointer is needed here".into()),
    }
}
