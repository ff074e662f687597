//! `SHADER` and `PIPELINE`.

use indexmap::IndexMap;

use super::bind::{Bind, Window};
use super::buffer::{read_file, scalar_type, value};
use super::script::Script;
use super::words::{Result, Words, unsupported};
use crate::device::{Language, Source};
use crate::keys::Files;
use crate::language::spirv;
use crate::text::suggest;

pub struct Pipeline {
    pub source: Source,
    pub entry: String,
    /// In the order of the source's `bindings`.
    pub windows: Vec<Window>,
    pub pushed: Option<usize>,
}

/// The number of the thing that the next word names.
pub fn named<T>(words: &mut Words, what: &str, known: &IndexMap<String, T>) -> Result<usize> {
    let name = words.word(&format!("a {what}"))?;
    let help = || suggest(name, known.keys().map(String::as_str));
    known.get_index_of(name).ok_or_else(|| words.wrong(format!("there is no {what} `{name}`; {}", help())))
}

/// Reads what follows a shader's name.
pub fn read_shader(words: &mut Words, files: &Files) -> Result<Source> {
    let language = match words.word("a language")? {
        "GLSL" => Language::Glsl,
        "SPIRV-BIN" => Language::VulkanSpirv,
        other => return unsupported(format!("{other} in SHADER")),
    };
    let mut source = Source::new(language, "".into(), Vec::new());
    source.shader.counts_groups = true;
    source.shader.spirv_minor = Some(if words.take("TARGET_ENV") { spirv_minor(words.word("a version")?)? } else { 0 });
    match (language, words.take("FILE")) {
        (Language::Glsl, true) => {
            source.text =
                files.source("FILE", words.word("a file's name")?).map_err(|mistake| words.locate(mistake))?;
        }
        (Language::Glsl, false) => source.text = words.finish("SHADER").and_then(|()| words.lines_until_end())?.into(),
        (_, true) => {
            source.binary = read_file(words, files)?.into();
            spirv::shader_words(&source.binary).map_err(|why| words.wrong(why))?;
        }
        (_, false) => return Err(words.wrong("FILE must follow")),
    }
    words.finish("SHADER").map(|()| source)
}

fn spirv_minor(target: &str) -> Result<u8> {
    match (target, target.strip_prefix("spv1.").and_then(|minor| minor.parse().ok())) {
        (_, Some(minor @ 0..=6)) => Ok(minor),
        ("vulkan1.0", _) => Ok(0),
        ("vulkan1.1", _) => Ok(3),
        ("vulkan1.1spv1.4", _) => Ok(4),
        ("vulkan1.2", _) => Ok(5),
        ("vulkan1.3", _) => Ok(6),
        _ => unsupported(format!("TARGET_ENV {target}")),
    }
}

impl Pipeline {
    /// Reads the block that follows a pipeline's name.
    pub fn read(words: &mut Words, script: &Script) -> Result<Self> {
        let mut attached = None;
        let mut bound = IndexMap::new();
        let mut pushed = None;
        while let Some(command) = words.in_block()? {
            match command {
                "ATTACH" => attached = Some(attach(words, script)?),
                "BIND" => match Bind::read(words, script)? {
                    Bind::Pushed(buffer) => pushed = Some(buffer),
                    Bind::Descriptors(place, descriptors) => _ = bound.insert(place, descriptors),
                },
                other => return unsupported(format!("{other} in PIPELINE")),
            }
            words.finish(command)?;
        }
        let (mut source, entry) = attached.ok_or_else(|| words.wrong("the pipeline has no ATTACH"))?;
        let mut windows = Vec::new();
        for (place, descriptors) in bound {
            source.shader.bindings.extend(descriptors.windows.iter().map(|_| place));
            source.shader.dynamic_offsets.extend(descriptors.dynamic_offsets.map(|offsets| (place, offsets)));
            source.shader.texel_formats.extend(descriptors.texel_format.map(|format| (place, format)));
            windows.extend(descriptors.windows);
        }
        Ok(Self { source, entry: entry.into(), windows, pushed })
    }
}

/// The shader with its constants, and its entry point.
fn attach<'a>(words: &mut Words<'a>, script: &Script) -> Result<(Source, &'a str)> {
    let mut source = script.shaders[named(words, "shader", &script.shaders)?].clone();
    let entry = if words.take("ENTRY_POINT") { words.word("a name")? } else { "main" };
    while words.take("SPECIALIZE") {
        let id = words.number()?;
        let name = words.expect("AS").and_then(|()| words.word("a type"))?;
        let element = scalar_type(name).ok_or_else(|| words.wrong("a constant is a scalar, such as uint32"))?;
        let bits = value(words.word("a number")?, element, words)?;
        source.shader.constants.insert(id, bits.to_le_bytes()[..element.size()].into());
    }
    Ok((source, entry))
}
