//! From a case's keys to a network with its inputs and outputs.

use indexmap::IndexMap;

use super::input::Input;
use super::keys::{Keys, LayerKeys, OperandKeys};
use super::model::{Binary, Model};
use super::output::OutputPort;
use super::{NetworkTest, POISONS};
use crate::device::network::{Graph, Layer, Port, Signature};
use crate::keys::{Files, Mistake, Mistakes};
use crate::op::{Operation, OperationKeys};
use crate::text::suggest;

impl OperationKeys for Keys {
    fn check(self, files: &Files) -> Result<Box<dyn Operation>, Mistakes> {
        let (model, signature) = match (&self.network.nbg, self.layers.is_empty() && self.constants.is_empty()) {
            (Some(names), true) => self.binaries(&names.0, files)?,
            (None, false) => self.graph(files)?,
            (Some(_), false) => {
                return Err(Mistake::new("network.nbg", "give `nbg` or layers and constants, not both").into());
            }
            (None, true) => {
                return Err(Mistake::new("op", "there is no network")
                    .help("add `nbg` to [network], or a [layers.NAME]")
                    .into());
            }
        };
        let mut mistakes = Mistakes::default();
        let mut inputs = Vec::new();
        let mut outputs = Vec::new();
        for ((name, keys), port) in self.inputs.into_iter().zip(signature.inputs) {
            inputs.extend(mistakes.note(Input::check(keys, &format!("inputs.{name}"), Port { name, ..port }, files)));
        }
        let has_reference = matches!(model, Model::Graph { .. });
        for ((name, keys), port) in self.outputs.into_iter().zip(signature.outputs) {
            let at = format!("outputs.{name}");
            let output = OutputPort::check(keys, &at, Port { name, ..port }, has_reference, files);
            outputs.extend(mistakes.note(output));
        }
        let runs = self.network.runs.map_or(POISONS.len(), usize::from);
        if runs < POISONS.len() {
            mistakes.add("network.runs", "a network runs at least twice, once for each poison");
        }
        mistakes.finish()?;
        Ok(Box::new(NetworkTest { model, load: self.network.load, runs, inputs, outputs }))
    }
}

impl Keys {
    fn binaries(&self, names: &[String], files: &Files) -> Result<(Model, Signature), Mistakes> {
        let mut mistakes = Mistakes::default();
        let mut binaries = Vec::<Binary>::new();
        let wrong = |message: String| Mistake::new("network.nbg", message);
        for name in names {
            let found =
                files.find("network.nbg", name).and_then(|file| Binary::open(file.place.clone(), files).map_err(wrong));
            let Some(binary) = mistakes.note(found) else { continue };
            if let Some(twin) = binaries.iter().find(|other| other.nbg.chip == binary.nbg.chip) {
                mistakes.push(wrong(format!("{} and {name} are both for chip {}", twin.place.name(), twin.nbg.chip)));
            }
            if let Some(difference) =
                binaries.first().and_then(|first| first.nbg.signature.difference(&binary.nbg.signature))
            {
                mistakes.push(
                    wrong(format!("{name} has {difference}, as in {}", binaries[0].place.name()))
                        .help("give each a case of its own"),
                );
            }
            binaries.push(binary);
        }
        mistakes.finish()?;
        let signature = binaries.first().ok_or_else(|| wrong("the list names no file".into()))?.nbg.signature.clone();
        let mut mistakes = Mistakes::default();
        mistakes.note(check_order("input", &self.inputs, &signature.inputs));
        mistakes.note(check_order("output", &self.outputs, &signature.outputs));
        mistakes.finish().map(|()| (Model::Binaries(binaries), signature))
    }

    fn graph(&self, files: &Files) -> Result<(Model, Signature), Mistakes> {
        let mut graph = Graph::default();
        let mut mistakes = Mistakes::default();
        let mut constants = Vec::new();
        for (name, keys) in &self.inputs {
            graph.inputs.extend(mistakes.note(declare(&mut graph.values, "inputs", name, keys, files)));
        }
        for (name, keys) in &self.constants {
            let Some(value) = mistakes.note(declare(&mut graph.values, "constants", name, keys, files)) else {
                continue;
            };
            let at = format!("constants.{name}");
            if keys.strides.is_some() {
                mistakes.add(format!("{at}.strides"), "only inputs have strides");
            }
            graph.constants.push(value);
            constants.extend(mistakes.note(keys.clone().take_described().values(&at, &graph.values[value], files)));
        }
        mistakes.finish()?;
        for (name, keys) in &self.layers {
            add_layer(&mut graph, name, keys)?;
        }
        for name in self.outputs.keys() {
            let unknown = || {
                Mistake::new(format!("outputs.{name}"), format!("there is no layer `{name}`"))
                    .help(suggest(name, self.layers.keys().map(String::as_str)))
            };
            graph.outputs.push(graph.layers[self.layers.get_index_of(name).ok_or_else(unknown)?].result);
        }
        check_all_used(&graph)?;
        let signature = graph.signature();
        Ok((Model::Graph { graph, constants }, signature))
    }
}

/// Tables stand for the file's tensors by position. Their names are free, unless they mislead.
fn check_order<T>(role: &str, tables: &IndexMap<String, T>, ports: &[Port]) -> Result<(), Mistake> {
    if tables.len() != ports.len() {
        let message =
            format!("the network has {}, and the case lists {}", crate::text::count(ports.len(), role), tables.len());
        return Err(
            Mistake::new(format!("{role}s"), message).help("list them all, in the order of `proofmark inspect`")
        );
    }
    for (index, name) in tables.keys().enumerate().filter(|(index, name)| ports[*index].name != **name) {
        if let Some(place) = ports.iter().position(|port| port.name == *name) {
            let message = format!("`{name}` is {role} {place} of the network, and is listed as {role} {index}");
            return Err(
                Mistake::new(format!("{role}s.{name}"), message).help("list them in the order of `proofmark inspect`")
            );
        }
    }
    Ok(())
}

fn declare(
    values: &mut Vec<Port>,
    table: &str,
    name: &str,
    keys: &OperandKeys,
    files: &Files,
) -> Result<usize, Mistakes> {
    let at = format!("{table}.{name}");
    Ok(add_value(values, &at, keys.clone().take_described().declare(&at, name, files)?)?)
}

fn add_value(values: &mut Vec<Port>, at: &str, port: Port) -> Result<usize, Mistake> {
    if values.iter().any(|other| other.name == port.name) {
        return Err(Mistake::new(at, format!("another tensor is called `{}`", port.name)));
    }
    values.push(port);
    Ok(values.len() - 1)
}

fn add_layer(graph: &mut Graph, name: &str, keys: &LayerKeys) -> Result<(), Mistake> {
    let at = format!("layers.{name}");
    let names = || graph.values.iter().map(|port| port.name.as_str());
    let wrong = |message: String| Mistake::new(format!("{at}.of"), message);
    let find = |operand: &String| {
        let unknown =
            || wrong(format!("`{operand}` is no input, constant or earlier layer")).help(suggest(operand, names()));
        names().position(|name| name == operand).ok_or_else(unknown)
    };
    let operands: Vec<_> = keys.of.iter().map(find).collect::<Result<_, _>>()?;
    let (kind, port) =
        keys.check(&at, name, &operands.iter().map(|value| &graph.values[*value]).collect::<Vec<_>>())?;
    let result = add_value(&mut graph.values, &at, port)?;
    graph.layers.push(Layer { kind, operands, result });
    Ok(())
}

fn check_all_used(graph: &Graph) -> Result<(), Mistake> {
    let is_used = |value: &usize| {
        graph.outputs.contains(value) || graph.layers.iter().any(|layer| layer.operands.contains(value))
    };
    let Some(value) = (0..graph.values.len()).find(|value| !is_used(value)) else { return Ok(()) };
    let table = [("inputs", &graph.inputs), ("constants", &graph.constants)]
        .into_iter()
        .find(|(_, values)| values.contains(&value));
    let name = &graph.values[value].name;
    let at = format!("{}.{name}", table.map_or("layers", |(table, _)| table));
    Err(Mistake::new(at, format!("no output depends on `{name}`, so it would not be checked")))
}
