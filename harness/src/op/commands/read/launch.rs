//! Reads a launch: its sizes, its arguments, and the formulas for what it writes.

use indexmap::IndexMap;

use super::command::Body;
use super::{Named, Reader};
use crate::device::Sampler;
use crate::device::commands::{Dispatch, Flag, Form, Operand, Residence, TensorMap, Work};
use crate::keys::{Mistake, Mistakes};
use crate::op::commands::keys::{DispatchKeys, TensorMapKeys, TextureKeys};
use crate::op::commands::list::{Entry, memory_of};
use crate::workload::{self, Argument, Data, InputKeys};

/// The tensor memory accelerator moves rows in multiples of this many bytes.
const ROW_UNIT: usize = 16;
const LONGEST_TILE_SIDE: usize = 256;

impl<'a> Reader<'a> {
    pub(super) fn launch(&mut self, keys: &'a DispatchKeys) -> Result<Entry, Mistakes> {
        let entry = self.enqueue(keys.enqueued(), Named::Event, |reader| reader.dispatch(keys))?;
        let Some(Work::Launch(dispatch)) = entry.command().map(|command| &command.work) else { unreachable!() };
        Ok(Entry { gives: self.gives(keys, dispatch)?, ..entry })
    }

    fn dispatch(&self, keys: &DispatchKeys) -> Result<Body, Mistake> {
        self.needs_program()?;
        let sizes = workload::Step { global: keys.global.clone(), local: keys.local.clone(), ..Default::default() };
        sizes.check_sizes().map_err(|(key, why)| self.wrong(key, why))?;
        if keys.cluster.as_ref().is_some_and(|cluster| cluster.len() != keys.global.len() || cluster.contains(&0)) {
            return Err(self.wrong("cluster", "`cluster` needs as many sizes as `global`, each at least 1"));
        }
        if keys.local.is_none() && (keys.cooperative || keys.cluster.is_some()) {
            return Err(self.wrong("", "a launch that is cooperative or has clusters needs `local`"));
        }
        let operand = |(index, argument)| self.operand(&format!("args.{index}"), argument);
        let dispatch = Dispatch {
            entry: keys.entry.clone(),
            operands: keys.args.iter().enumerate().map(operand).collect::<Result<_, _>>()?,
            global: keys.global.clone(),
            local: keys.local.clone(),
            is_cloned: keys.clone,
            is_cooperative: keys.cooperative,
            cluster: keys.cluster.as_ref().map(|sizes| [0, 1, 2].map(|axis| sizes.get(axis).copied().unwrap_or(1))),
        };
        let objection = (!sizes.is_uniform()).then(|| "`local` does not divide `global`".into());
        Ok(Body { objection, ..Body::new(Work::Launch(dispatch), &keys.entry) })
    }

    fn operand(&self, key: &str, argument: &Argument) -> Result<Operand, Mistake> {
        let name = match argument {
            Argument::Name(name) => name,
            Argument::Literal(data) => {
                return Ok(Operand::Value(data.make(0).map_err(|why| self.wrong(key, why.to_string()))?.bytes));
            }
            Argument::OfDevice(..) => return Err(self.wrong(key, "a list cannot use the device's limits")),
        };
        if let Some(texture) = self.keys.textures.get(name) {
            self.texture(key, texture)
        } else if let Some(map) = self.keys.tensor_maps.get(name) {
            self.tensor_map(key, map)
        } else if self.names.contains_key(name.as_str()) {
            self.find(key, name, &[Named::Answer(Form::Number)]).map(Operand::Answer)
        } else {
            self.off_host(key, name).map(Operand::Memory)
        }
    }

    fn texture(&self, key: &str, keys: &TextureKeys) -> Result<Operand, Mistake> {
        let TextureKeys { ref of, normalized, addressing, linear } = *keys;
        let image = self.memory_in(key, of, "an image", |residence| residence.image().is_some())?;
        Ok(Operand::Texture(image, Sampler { normalized, addressing, linear }))
    }

    fn tensor_map(&self, key: &str, keys: &TensorMapKeys) -> Result<Operand, Mistake> {
        let is_linear = |residence: &Residence| matches!(residence, Residence::Buffer(_) | Residence::Virtual);
        let memory = self.memory_in(key, &keys.of, "a buffer or virtual memory", is_linear)?;
        let Data { element, shape, .. } = &self.memory[memory].data;
        let innermost_first = |sizes: &[usize]| sizes.iter().rev().copied().collect::<Vec<_>>();
        let map = TensorMap {
            memory,
            element_size: element.size(),
            extent: innermost_first(shape),
            tile: innermost_first(&keys.tile),
        };
        let has_whole_rows = |sizes: &[usize]| (sizes[0] * map.element_size).is_multiple_of(ROW_UNIT);
        let why = if !(1..=5).contains(&shape.len()) || map.tile.len() != shape.len() {
            "a tile has as many axes as its memory, which has 1 to 5".into()
        } else if !map.tile.iter().all(|side| (1..=LONGEST_TILE_SIDE).contains(side)) {
            format!("a tile's sides are 1 to {LONGEST_TILE_SIDE}")
        } else if !has_whole_rows(&map.tile) || !has_whole_rows(&map.extent) {
            format!("the rows of a tile and of its memory are multiples of {ROW_UNIT} bytes")
        } else {
            return Ok(Operand::TensorMap(map));
        };
        Err(self.wrong(key, why))
    }

    fn gives(&self, keys: &DispatchKeys, dispatch: &Dispatch) -> Result<Vec<(usize, Data)>, Mistakes> {
        let given = || memory_of(dispatch).map(|number| (number, &self.memory[number]));
        let readable = given().filter(|(number, _)| !self.memory.flags(*number).contains(&Flag::WriteOnly));
        let inputs: IndexMap<_, _> = readable.map(|(_, memory)| (memory.name.clone(), memory.data.clone())).collect();
        let mut gives = Vec::new();
        for (name, formula) in &keys.gives {
            let key = format!("gives.{name}");
            let found = given().find(|(_, memory)| memory.name == *name);
            let (number, memory) = found.ok_or_else(|| self.wrong(&key, format!("`{name}` is not among `args`")))?;
            if self.memory.flags(number).contains(&Flag::ReadOnly) {
                return Err(self.wrong(&key, format!("`{name}` is read-only")).into());
            }
            if let Some((_, alias)) = given().find(|(other, _)| *other != number && self.memory.overlap(*other, number))
            {
                return Err(self.wrong(&key, format!("the kernel also gets these bytes as `{}`", alias.name)).into());
            }
            let tensor = InputKeys {
                element: Some(memory.data.element),
                shape: Some(memory.data.shape.clone()),
                formula: Some(formula.clone()),
                ..InputKeys::default()
            };
            gives.push((number, tensor.check_among(&format!("{}.{key}", self.key), &inputs, self.files)?));
        }
        Ok(gives)
    }
}
