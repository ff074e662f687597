//! A whole script: what it declares, and what it then does.

use indexmap::IndexMap;

use super::buffer::{Buffer, value};
use super::pipeline::{Pipeline, named, read_shader};
use super::words::{Result, Stop, Words, unsupported};
use crate::attempt::Tolerance;
use crate::device::Source;
use crate::keys::Files;

/// How near amber takes floats to be equal, as a fraction.
const EQUAL: f64 = 1e-8;

/// AmberScript's other commands. A word that is none of them is a mistake, so that it does not skip a test for ever.
const NOT_SUPPORTED: &str = "ACCELERATION_STRUCTURE CLEAR CLEAR_COLOR CLEAR_DEPTH CLEAR_STENCIL COPY DERIVE_PIPELINE \
    DEVICE_PROPERTY IMAGE SAMPLER SET STRUCT VIRTUAL_FILE";

/// Features and extensions that only let a shader declare something. The device is held against the module for those.
const IMPLIED: &str = "shaderInt8 shaderInt16 shaderInt64 shaderFloat16 shaderFloat64 shaderSubgroupExtendedTypes \
    storageBuffer8BitAccess storageBuffer16BitAccess storagePushConstant8 storagePushConstant16 \
    uniformAndStorageBuffer8BitAccess uniformAndStorageBuffer16BitAccess variablePointers variablePointersStorageBuffer \
    vulkanMemoryModel vulkanMemoryModelDeviceScope VK_KHR_8bit_storage VK_KHR_16bit_storage VK_KHR_shader_float16_int8 \
    VK_KHR_get_physical_device_properties2 VK_KHR_shader_float_controls VK_KHR_shader_subgroup_extended_types \
    VK_KHR_spirv_1_4 VK_KHR_storage_buffer_storage_class VK_KHR_variable_pointers VK_KHR_vulkan_memory_model";

#[derive(Default)]
pub struct Script {
    pub shaders: IndexMap<String, Source>,
    pub buffers: IndexMap<String, Buffer>,
    pub pipelines: IndexMap<String, Pipeline>,
    pub commands: Vec<Command>,
}

/// Pipelines and buffers go by their numbers.
pub enum Command {
    Run { pipeline: usize, groups: [usize; 3] },
    Expect { line: usize, buffer: usize, wanted: Wanted },
    Repeat(u32, Vec<Command>),
}

pub enum Wanted {
    /// The bits of some elements, each with its place.
    Values(Vec<(usize, u64)>, Tolerance),
    Buffer(usize),
}

impl Command {
    fn expects(&self) -> bool {
        match self {
            Self::Run { .. } => false,
            Self::Expect { .. } => true,
            Self::Repeat(times, commands) => *times > 0 && commands.iter().any(Self::expects),
        }
    }
}

pub fn read(text: &str, files: &Files) -> Result<Script> {
    if !text.starts_with("#!amber") {
        return Err(Stop::Unsupported(
            "the file does not start with #!amber, and proofmark does not read VkScript".into(),
        ));
    }
    let words = &mut Words::new(text);
    let mut script = Script::default();
    while let Some(command) = words.any() {
        match command {
            "SHADER" | "PIPELINE" if !words.take("compute") => {
                return unsupported(format!("{command} {}", words.word("a kind")?));
            }
            "SHADER" => _ = script.shaders.insert(new_name(words, &script.shaders)?, read_shader(words, files)?),
            "BUFFER" => _ = script.buffers.insert(new_name(words, &script.buffers)?, Buffer::read(words, files)?),
            "PIPELINE" => {
                let name = new_name(words, &script.pipelines)?;
                let pipeline = Pipeline::read(words, &script)?;
                script.pipelines.insert(name, pipeline);
            }
            "DEVICE_FEATURE" | "DEVICE_EXTENSION" | "INSTANCE_EXTENSION" => {
                let name = words.word("a name")?;
                if !IMPLIED.split_whitespace().any(|implied| name.rsplit('.').next() == Some(implied)) {
                    return unsupported(format!("{command} {name}"));
                }
            }
            "REPEAT" => {
                let times = words.number()?;
                let mut commands = Vec::new();
                while let Some(command) = words.in_block()? {
                    commands.push(script.command(command, words)?);
                }
                script.commands.push(Command::Repeat(times, commands));
            }
            _ => script.commands.push(script.command(command, words)?),
        }
    }
    if !script.commands.iter().any(Command::expects) {
        return Err(Stop::Unsupported("the script has no EXPECT, so nothing would be checked".into()));
    }
    Ok(script)
}

fn new_name<T>(words: &mut Words, known: &IndexMap<String, T>) -> Result<String> {
    let name = words.word("a name")?;
    if known.contains_key(name) { Err(words.wrong("this name is taken")) } else { Ok(name.into()) }
}

impl Script {
    fn command(&self, name: &str, words: &mut Words) -> Result<Command> {
        let command = match name {
            "RUN" => {
                // Every launch is timed.
                words.take("TIMED_EXECUTION");
                let pipeline = named(words, "pipeline", &self.pipelines)?;
                let mut side = || words.number::<std::num::NonZeroU32>().map(|groups| groups.get() as usize);
                Command::Run { pipeline, groups: [side()?, side()?, side()?] }
            }
            "EXPECT" => {
                let line = words.line();
                let buffer = named(words, "buffer", &self.buffers)?;
                Command::Expect { line, buffer, wanted: self.wanted(&self.buffers[buffer], words)? }
            }
            _ if NOT_SUPPORTED.split_whitespace().any(|known| known == name) => return unsupported(name),
            _ => return Err(words.wrong(format!("`{name}` is no command that can stand here"))),
        };
        words.finish(name).map(|()| command)
    }

    fn wanted(&self, of: &Buffer, words: &mut Words) -> Result<Wanted> {
        match words.word("IDX or EQ_BUFFER")? {
            "IDX" => values(of, words),
            "EQ_BUFFER" => {
                let other = named(words, "buffer", &self.buffers)?;
                let is_alike = self.buffers[other].data.byte_size() == of.data.byte_size();
                if is_alike { Ok(Wanted::Buffer(other)) } else { Err(words.wrong("the two buffers differ in size")) }
            }
            other => unsupported(format!("{other} in EXPECT")),
        }
    }
}

/// Reads what follows `IDX`, which counts bytes.
fn values(Buffer { layout, data, .. }: &Buffer, words: &mut Words) -> Result<Wanted> {
    let element = layout.element;
    let offset: usize = words.number()?;
    if !offset.is_multiple_of(layout.item_bytes()) {
        return Err(words.wrong(format!("this offset is no multiple of the type's {} bytes", layout.item_bytes())));
    }
    let mut tolerance = Tolerance { relative: if element.is_float() { EQUAL } else { 0.0 }, ..Tolerance::default() };
    if words.take("TOLERANCE") {
        let word = words.word("a tolerance")?;
        let amount =
            word.trim_end_matches('%').parse::<f64>().ok().filter(|amount| (0.0..f64::INFINITY).contains(amount));
        match amount.ok_or_else(|| words.wrong("this is no tolerance"))? {
            percent if word.ends_with('%') || words.take("%") => {
                tolerance.relative = tolerance.relative.max(percent / 100.0)
            }
            absolute => tolerance.absolute = absolute,
        }
    }
    if !words.take("EQ") {
        return unsupported(format!("{} in EXPECT", words.word("EQ")?));
    }
    let mut values = Vec::new();
    while let Some(word) = words.more() {
        let place = (offset / element.size()).saturating_add(layout.place(values.len()));
        if place >= data.count() {
            return Err(words.wrong("this value lies past the end of the buffer"));
        }
        values.push((place, value(word, element, words)?));
    }
    if values.is_empty() { Err(words.wrong("a value must follow")) } else { Ok(Wanted::Values(values, tolerance)) }
}
