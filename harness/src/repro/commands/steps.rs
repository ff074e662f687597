//! Each step as a call of queues.h. Every such call gives a status, and leaves its answer in `reply`.

use crate::device::commands::{Command, Dispatch, Graph, Object, Operand, Question, Region, Route, Scene, Step, Work};
use crate::device::{Addressing, ChannelType, Sampler};
use crate::repro::data::DataFiles;
use crate::repro::program::source_file;
use crate::repro::spelling::{bytes, list, literal, sizes, texts};

pub fn call(step: &Step, scene: &Scene, files: &mut DataFiles) -> anyhow::Result<String> {
    Ok(match step {
        Step::Enqueue(command) => enqueue(command, &command.after),
        Step::Gate => "new_gate()".into(),
        Step::Open { gate, delay } => format!("open_gate({gate}, {})", delay.unwrap_or_default().as_secs_f64()),
        Step::Fail(gate) => format!("fail_gate({gate})"),
        Step::Flush(queue) => format!("flush({queue})"),
        Step::Finish(queue) => format!("finish({queue})"),
        Step::Wait(events) => format!("wait_for({})", places(events)),
        Step::Pause(time) => format!("sleep_for({})", time.as_secs_f64()),
        Step::Status(event) => format!("ask_status({event})"),
        Step::Store { to, pattern } => format!("store(window({}), {})", region(to), sized(pattern)),
        Step::Look(part) => format!("look(window({}))", region(part)),
        Step::Fetch(memory) => format!("fetch({memory})"),
        Step::Ask(question) => ask(question),
        Step::Build { route, options } => {
            let source = scene.source.as_ref().expect("only a list with a program builds");
            build(route, &source_file(source, files)?, options)
        }
        Step::Record(graph) => record(graph),
        Step::Release(Object::Queue(queue)) => format!("release_queue({queue})"),
        Step::Release(Object::Memory(memory)) => format!("release_memory({memory})"),
        Step::Release(Object::Event(event)) => format!("release_event({event})"),
        Step::Release(_) => "release_program()".into(),
        Step::Printed => "take_printed()".into(),
    })
}

fn places(places: &[usize]) -> String {
    format!("(int[]){{{}-1}}", places.iter().map(|place| format!("{place}, ")).collect::<String>())
}

fn region(Region { memory, origin, extent }: &Region) -> String {
    format!("(Region){{{memory}, {}, {}}}", list(origin), list(extent))
}

fn sized(data: &[u8]) -> String {
    format!("{}, {}", bytes(data), data.len())
}

fn enqueue(command: &Command, after: &[usize]) -> String {
    let (verb, rest) = match &command.work {
        Work::Copy { from, to } => ("copy", format!(", {}, {}", region(from), region(to))),
        Work::Fill { to, pattern } => ("fill", format!(", {}, {}", region(to), sized(pattern))),
        Work::Launch(dispatch) => ("launch", format!(", {}", launch(dispatch))),
        Work::Map(part, access) => ("map", format!(", {}, {}", region(part), *access as u8)),
        Work::Unmap(memory) => ("unmap", format!(", {memory}")),
        Work::Migrate { memory, to_host } => ("migrate", format!(", {memory}, {to_host}")),
        Work::Allocate(memory) => ("allocate", format!(", {memory}")),
        Work::Free(memory) => ("free", format!(", {memory}")),
        Work::Marker => ("marker", String::new()),
        Work::Barrier => ("barrier", String::new()),
        Work::Callback => ("callback", String::new()),
        Work::Replay { graph, times } => ("replay", format!(", {graph}, {times}")),
    };
    let mut fields = format!(".queue = {}, .after = {}", command.queue, places(after));
    fields.extend(command.has_event.then_some(", .has_event = true"));
    fields.extend(command.is_blocking.then_some(", .blocks = true"));
    format!("enqueue_{verb}((Command){{{fields}}}{rest})")
}

fn launch(dispatch: &Dispatch) -> String {
    let Dispatch { entry, global, local, .. } = dispatch;
    let mut fields = vec![
        format!(".entry = {}", literal(entry)),
        format!(".dimensions = {}", global.len()),
        format!(".global = {}", sizes(Some(global))),
        format!(".local = {}", sizes(local.as_deref())),
    ];
    fields.extend(dispatch.is_cloned.then(|| ".is_cloned = true".into()));
    fields.extend(dispatch.is_cooperative.then(|| ".is_cooperative = true".into()));
    fields.extend(dispatch.cluster.map(|cluster| format!(".cluster = {}", list(&cluster.map(|side| side as usize)))));
    let operands: String = dispatch.operands.iter().map(|one| operand(one) + ", ").collect();
    format!("(Dispatch){{{}}},\n    (Argument[]){{{operands}{{END}}}}", fields.join(", "))
}

fn operand(operand: &Operand) -> String {
    match operand {
        Operand::Memory(memory) => format!("memory_argument({memory})"),
        Operand::Value(value) => format!("{{VALUE, {}, {}}}", value.len(), bytes(value)),
        Operand::Answer(place) => format!("{{VALUE, 8, &answers[{place}]}}"),
        Operand::Texture(image, Sampler { normalized, addressing, linear }) => {
            let mode = match addressing {
                Addressing::Repeat => "WRAP",
                Addressing::None | Addressing::ClampToEdge => "CLAMP",
                Addressing::MirroredRepeat => "MIRROR",
                Addressing::Clamp => "BORDER",
            };
            format!("texture_argument({image}, {normalized}, CU_TR_ADDRESS_MODE_{mode}, {linear})")
        }
        Operand::TensorMap(map) => {
            let shapes = [&map.extent, &map.tile].map(|sides| sizes(Some(sides))).join(", ");
            format!("tensor_map_argument({}, {}, {}, {shapes})", map.memory, map.element_size, map.extent.len())
        }
    }
}

/// A `CUarray_format`, and whether a texture reads it as integers.
pub fn array_format(stored: ChannelType) -> String {
    use ChannelType::*;
    let element = stored.element();
    let name = match stored {
        F16 => "HALF".into(),
        F32 => "FLOAT".into(),
        _ => format!("{}SIGNED_INT{}", if element.is_signed() { "" } else { "UN" }, element.bits()),
    };
    format!("CU_AD_FORMAT_{name}, {}", stored.is_integer())
}

fn ask(Question { query, of, local }: &Question) -> String {
    let object = match of {
        Object::Context => "context".into(),
        Object::Queue(queue) => format!("queues[{queue}]"),
        Object::Memory(memory) => format!("memory[{memory}].object"),
        Object::Event(event) => format!("events[{event}].event"),
        Object::Program => "program".into(),
        Object::Kernel(entry) => format!("known_kernel({})", literal(entry)),
    };
    let group = if local.is_empty() { String::new() } else { format!(", {}, {}", local.len(), sizes(Some(local))) };
    format!("ASK_{}({object}, {}{group})", format!("{:?}", query.subject).to_uppercase(), query.name)
}

fn build(route: &Route, file: &str, options: &[String]) -> String {
    let options = texts(options);
    match route {
        Route::Source => format!("build_from_source({file}, {options})"),
        Route::Again => format!("build_again({options})"),
        Route::Binary => format!("build_from_binary({options})"),
        Route::Linked { units, through_library } => {
            let units: String = units.iter().map(|options| texts(options) + ", ").collect();
            format!("build_linked({file}, {options}, (const char **[]){{{units}NULL}}, {through_library})")
        }
    }
}

/// A built graph's commands name all that they follow, so that its queues play no part.
fn record(graph: &Graph) -> String {
    let node = |(place, command): (usize, &Command)| {
        let after = if graph.is_captured { command.after.clone() } else { graph.dependencies(place) };
        format!("    node({place}), succeeds({}),\n", enqueue(command, &after))
    };
    let nodes: String = graph.commands.iter().enumerate().map(node).collect();
    format!("(begin_graph({}),\n{nodes}    end_graph({}, {}))", graph.is_captured, graph.number, graph.is_update)
}
