//! SPIR-V modules, as files hold them. Drivers crash on what is no module, so that is refused here.

const MAGIC: u32 = 0x0723_0203;
const HEADER_WORDS: usize = 5;
const MEMORY_MODEL: u32 = 14;
const OPENCL_MODEL: u32 = 2;
const DAMAGED: &str = "the module is damaged or cut short";

/// Each instruction's number and operands.
pub fn instructions(words: &[u32]) -> Result<Vec<(u32, &[u32])>, &'static str> {
    if words.len() < HEADER_WORDS || words[0] != MAGIC {
        return Err("it is not a little-endian SPIR-V module");
    }
    let mut instructions = Vec::new();
    let mut rest = &words[HEADER_WORDS..];
    while let Some(first) = rest.first() {
        let instruction = rest.split_off(..*first as usize >> 16).ok_or(DAMAGED)?;
        instructions.push((first & 0xffff, instruction.get(1..).ok_or(DAMAGED)?));
    }
    Ok(instructions)
}

/// The module's words, and its memory model.
fn read(module: &[u8]) -> Result<(Vec<u32>, Option<u32>), &'static str> {
    let (words, tail) = module.as_chunks();
    let words: Vec<_> = words.iter().copied().map(u32::from_le_bytes).collect();
    let declared = instructions(&words)?.into_iter().find(|(number, _)| *number == MEMORY_MODEL);
    let model = declared.and_then(|(_, operands)| operands.get(1).copied());
    if tail.is_empty() { Ok((words, model)) } else { Err(DAMAGED) }
}

/// The capability that stands for a module's version.
pub fn version_name(words: &[u32]) -> String {
    format!("SPIR-V_{}.{}", words[1] >> 16 & 0xff, words[1] >> 8 & 0xff)
}

/// The capability that an OpenCL device needs to load the module.
pub fn capability(module: &[u8]) -> Result<String, &'static str> {
    match read(module)? {
        (words, Some(OPENCL_MODEL)) => Ok(version_name(&words)),
        _ => Err("the module's memory model is not OpenCL's"),
    }
}

/// The words of a module for Vulkan.
pub fn shader_words(module: &[u8]) -> Result<Vec<u32>, &'static str> {
    match read(module)? {
        (_, None | Some(OPENCL_MODEL)) => Err("the module's memory model is not one of Vulkan's"),
        (words, _) => Ok(words),
    }
}
