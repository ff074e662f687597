//! `BIND`.

use super::pipeline::named;
use super::script::Script;
use super::words::{Result, Words, unsupported};

/// Every device takes offsets that are multiples of this.
const ALIGNMENT: u32 = 256;
/// The range that reaches to the end of a buffer.
const WHOLE: i64 = -1;

pub enum Bind {
    Pushed(usize),
    /// With their set and their binding.
    Descriptors([u32; 2], Descriptors),
}

/// What one binding holds.
pub struct Descriptors {
    pub windows: Vec<Window>,
    pub dynamic_offsets: Option<Vec<u32>>,
    pub texel_format: Option<String>,
}

/// The bytes of a buffer that a shader sees.
pub struct Window {
    /// Its number in the script.
    pub buffer: usize,
    pub offset: usize,
    pub size: usize,
}

impl Bind {
    pub fn read(words: &mut Words, script: &Script) -> Result<Self> {
        let is_array = match words.word("BUFFER")? {
            "BUFFER" => false,
            "BUFFER_ARRAY" => true,
            other => return unsupported(format!("{other} in BIND")),
        };
        let mut buffers = vec![named(words, "buffer", &script.buffers)?];
        while is_array && !words.take("AS") {
            buffers.push(named(words, "buffer", &script.buffers)?);
        }
        if !is_array {
            words.expect("AS")?;
        }
        let kind = words.word("a kind of binding")?;
        let texel_format = match kind {
            "push_constant" if !is_array => return Ok(Self::Pushed(buffers[0])),
            "storage" | "uniform" | "storage_dynamic" | "uniform_dynamic" => None,
            "storage_texel_buffer" | "uniform_texel_buffer" => Some(common_format(&buffers, script)?),
            other => return unsupported(format!("{other} in BIND")),
        };
        let set = words.expect("DESCRIPTOR_SET").and_then(|()| words.number())?;
        let binding = words.expect("BINDING").and_then(|()| words.number())?;

        let dynamic_offsets =
            kind.ends_with("_dynamic").then(|| words.expect("OFFSET").and_then(|()| offsets(words, buffers.len())));
        let dynamic_offsets = dynamic_offsets.transpose()?;
        let has_starts = texel_format.is_none() && words.take("DESCRIPTOR_OFFSET");
        let starts = has_starts.then(|| offsets(words, buffers.len())).transpose()?;
        let has_ranges = texel_format.is_none() && words.take("DESCRIPTOR_RANGE");
        let mut windows = Vec::new();
        for (at, buffer) in buffers.into_iter().enumerate() {
            let offset = [&starts, &dynamic_offsets].into_iter().flatten().map(|all| all[at] as usize).sum();
            let room = script.buffers[buffer].data.byte_size().saturating_sub(offset);
            let range = if has_ranges { words.number()? } else { WHOLE };
            let size = if range == WHOLE { room } else { usize::try_from(range).unwrap_or(0) };
            if !(1..=room).contains(&size) {
                return Err(words.wrong("what is bound must lie within the buffer, and not be empty"));
            }
            windows.push(Window { buffer, offset, size });
        }
        Ok(Self::Descriptors([set, binding], Descriptors { windows, dynamic_offsets, texel_format }))
    }
}

fn offsets(words: &mut Words, count: usize) -> Result<Vec<u32>> {
    let offset = |_| match words.number::<u32>()? {
        offset if offset.is_multiple_of(ALIGNMENT) => Ok(offset),
        _ => unsupported(format!("offsets in BIND that are no multiple of {ALIGNMENT}")),
    };
    (0..count).map(offset).collect()
}

fn common_format(buffers: &[usize], script: &Script) -> Result<String> {
    let format = |buffer: &usize| script.buffers[*buffer].format.as_ref();
    match format(&buffers[0]) {
        Some(first) if buffers.iter().all(|buffer| format(buffer) == Some(first)) => Ok(first.clone()),
        _ => unsupported("texel buffers, unless those of a binding have one format, such as R32_UINT"),
    }
}
