//! A list's memory and program, and its copies, fills and launches as a command buffer takes them.

use std::sync::Arc;

use ash::vk;

use crate::backend::commands::misuse;
use crate::backend::vulkan::buffer::{Home, Span};
use crate::backend::vulkan::context::{Context, Owner, show_writes_to_device, show_writes_to_host};
use crate::backend::vulkan::launch::Prepared;
use crate::backend::vulkan::memory::Filling;
use crate::device::commands::{Allocation, Dispatch, Operand, Region, Residence, Scene, Work};
use crate::device::{Argument, Buffer, Compute, Launch, Memory, Program, Result, Source};

pub struct Objects<'a> {
    pub scene: &'a Scene,
    owner: Owner,
    memory: Vec<Span>,
    program: Option<Arc<dyn Program>>,
    /// Vulkan keeps nothing alive for a command, so these stay until the list ends.
    recordings: Vec<Recording>,
}

/// One command, with all that it names.
pub enum Recording {
    Copy {
        from: Span,
        to: Span,
        is_to_host: bool,
    },
    /// The edges are copied from a word on the host, which is there if they are.
    Fill(Filling, Option<Span>),
    Launch(Prepared),
    Barrier,
}

impl<'a> Objects<'a> {
    pub fn new(scene: &'a Scene, context: &Context) -> Result<Self> {
        let memory = scene.memory.iter().map(|allocation| allocate(context, allocation)).collect::<Result<_>>()?;
        let mut objects = Self { scene, owner: context.owner, memory, program: None, recordings: Vec::new() };
        scene.source.iter().try_for_each(|source| objects.build(context, source))?;
        Ok(objects)
    }

    pub fn build(&mut self, context: &Context, source: &Source) -> Result<()> {
        self.program = Some(context.build(source)?);
        Ok(())
    }

    fn span(&self, region: &Region) -> Result<Span> {
        self.memory[region.memory].part(region.origin[0], region.extent[0])
    }

    fn is_on_host(&self, region: &Region) -> bool {
        self.scene.memory[region.memory].residence.is_on_host()
    }

    pub fn store(&self, to: &Region, pattern: &[u8]) -> Result<()> {
        self.span(to)?.store(0, &Vec::from_iter(pattern.iter().copied().cycle().take(to.extent[0])))
    }

    /// No command may be using it.
    pub fn read(&self, context: &Context, region: &Region) -> Result<Vec<u8>> {
        let span = self.span(region)?;
        let mut bytes = vec![0; span.size()];
        if self.is_on_host(region) { span.load(0, &mut bytes) } else { context.read(&span, 0, &mut bytes) }?;
        Ok(bytes)
    }

    /// `None` for a command that only waits and signals.
    pub fn prepare(&mut self, work: &Work) -> Result<Option<&Recording>> {
        let recording = match work {
            Work::Copy { from, to } => {
                Recording::Copy { from: self.span(from)?, to: self.span(to)?, is_to_host: self.is_on_host(to) }
            }
            Work::Fill { to, pattern } => self.fill(to, pattern)?,
            Work::Launch(dispatch) => Recording::Launch(self.launch(dispatch)?),
            Work::Barrier => Recording::Barrier,
            Work::Marker | Work::Callback => return Ok(None),
            Work::Map(..)
            | Work::Unmap(_)
            | Work::Migrate { .. }
            | Work::Allocate(_)
            | Work::Free(_)
            | Work::Replay { .. } => return Err(misuse("Vulkan does not have it")),
        };
        self.recordings.push(recording);
        Ok(self.recordings.last())
    }

    fn fill(&self, to: &Region, pattern: &[u8]) -> Result<Recording> {
        let filling = Filling::new(&self.memory[to.memory], to.origin[0], to.extent[0], pattern)?;
        let word = (!filling.edges.is_empty()).then(|| on_host(self.owner, &filling.word)).transpose()?;
        Ok(Recording::Fill(filling, word))
    }

    fn launch(&self, Dispatch { entry, global, local, operands, .. }: &Dispatch) -> Result<Prepared> {
        let arguments = operands.iter().map(|operand| match operand {
            Operand::Memory(memory) => Ok(Argument::Buffer(&self.memory[*memory])),
            Operand::Value(bytes) => Ok(Argument::Value(bytes)),
            Operand::Answer(_) | Operand::Texture(..) | Operand::TensorMap(_) => Err(misuse("Vulkan does not have it")),
        });
        let arguments = &arguments.collect::<Result<Vec<_>>>()?;
        let program = self.program.as_deref().ok_or_else(|| misuse("there is no program"))?;
        Prepared::new(self.owner, program, &Launch { entry, global, local: local.as_deref(), offset: None, arguments })
    }
}

fn on_host(owner: Owner, contents: &[u8]) -> Result<Span> {
    let span = Span::allocate(owner, contents.len(), Home::Host)?;
    span.store(0, contents).map(|()| span)
}

fn allocate(context: &Context, Allocation { residence, contents }: &Allocation) -> Result<Span> {
    match residence {
        Residence::Host => on_host(context.owner, contents),
        Residence::Buffer(flags) if flags.is_empty() => {
            let span = Span::allocate(context.owner, contents.len(), Home::Device)?;
            context.write(&span, 0, contents).map(|()| span)
        }
        _ => Err(misuse("on Vulkan, memory is a plain buffer or the host's")),
    }
}

impl Recording {
    /// # Safety
    /// `commands` must be being recorded, and this must outlive their execution.
    pub unsafe fn record(&self, device: &ash::Device, commands: vk::CommandBuffer) {
        let copy = |from: &Span, to: &Span| {
            let region = vk::BufferCopy { src_offset: from.offset(), dst_offset: to.offset(), size: to.size() as u64 };
            // SAFETY: a span lies in its buffer, and a list's copy has ends that are as long and apart.
            unsafe { device.cmd_copy_buffer(commands, from.handle(), to.handle(), &[region]) };
        };
        // SAFETY: the caller vouches for the buffer.
        unsafe {
            match self {
                Self::Copy { from, to, is_to_host } => {
                    copy(from, to);
                    if *is_to_host {
                        show_writes_to_host(device, commands);
                    }
                }
                Self::Fill(filling, word) => {
                    filling.record_words(device, commands);
                    word.iter().for_each(|word| filling.edges.iter().for_each(|edge| copy(word, edge)));
                }
                Self::Launch(prepared) => prepared.record(device, commands),
                Self::Barrier => show_writes_to_device(device, commands),
            }
        }
    }
}
