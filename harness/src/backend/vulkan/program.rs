//! A program, and the pipelines that have been made of it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use ::spirv::Capability;

use super::context::Owner;
use super::glsl;
use super::pipeline::Pipeline;
use crate::device::{Declared, Error, Language, Program, Result, ShaderSettings, Source};
use crate::language::shader::{Interface, Target, Unit, capability_name};
use crate::language::spirv;

pub struct Shader {
    owner: Owner,
    code: Code,
    pub settings: ShaderSettings,
    pipelines: Mutex<HashMap<Variation, Arc<Pipeline>>>,
}

enum Code {
    /// It is lowered to a module for each variation.
    Parsed(Unit),
    Module(Vec<u32>),
}

/// What a launch decides of its pipeline.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Variation {
    pub entry: String,
    /// `None` leaves the size of a group to the module.
    pub group: Option<[u32; 3]>,
    /// See [`Target::is_split`].
    pub is_split: bool,
}

/// No driver has seen the source yet, so none is blamed.
fn not_lowered(why: String) -> Error {
    Error::Setup(format!("proofmark cannot translate this source for Vulkan: {why}"))
}

impl Shader {
    pub fn build(owner: Owner, source: &Source) -> Result<Self> {
        let module =
            |bytes: &[u8]| spirv::shader_words(bytes).map(Code::Module).map_err(|why| Error::Setup(why.into()));
        let code = match source.language {
            Language::VulkanC => Code::Parsed(Unit::read(&source.text, &source.options).map_err(not_lowered)?),
            Language::Glsl => module(&glsl::compile(source)?)?,
            _ => module(&source.binary)?,
        };
        Ok(Self { owner, code, settings: source.shader.clone(), pipelines: Mutex::default() })
    }

    /// Whether it takes any size of group, and can be launched in parts.
    pub fn is_lowered_here(&self) -> bool {
        matches!(self.code, Code::Parsed(_))
    }

    pub fn pipeline(&self, variation: Variation) -> Result<Arc<Pipeline>> {
        let mut pipelines = self.pipelines.lock().unwrap();
        if let Some(pipeline) = pipelines.get(&variation) {
            return Ok(pipeline.clone());
        }
        let Variation { entry, group, is_split } = &variation;
        let words = match &self.code {
            Code::Module(words) => words,
            Code::Parsed(unit) => {
                let target =
                    Target { group: group.unwrap_or([1; 3]), is_split: *is_split, claims: &self.owner.physical.claims };
                &unit.lower(entry, &target).map_err(not_lowered)?
            }
        };
        let interface = Interface::read(words, entry).map_err(Error::Setup)?;
        // Only the lowering holds their shapes against the device's.
        if !self.is_lowered_here() && interface.needs.contains(&capability_name(Capability::CooperativeMatrixKHR)) {
            return Err(Error::Unsupported("proofmark runs cooperative matrices only from Vulkan C".into()));
        }
        let pipeline = Arc::new(Pipeline::new(self.owner, words, interface, &variation, &self.settings)?);
        pipelines.insert(variation, pipeline.clone());
        Ok(pipeline)
    }
}

impl Program for Shader {
    /// In Vulkan it does not depend on the shader.
    fn group_limit(&self, _entry: &str) -> Result<usize> {
        Ok(self.owner.physical.limits().max_compute_work_group_invocations as usize)
    }

    fn parameters(&self, entry: &str) -> Result<Option<Vec<Declared>>> {
        match &self.code {
            Code::Parsed(unit) => unit.parameters(entry).map(Some).map_err(Error::Setup),
            Code::Module(_) => Ok(None),
        }
    }
}
