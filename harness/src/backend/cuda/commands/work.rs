//! Copies, fills and launches, as the driver takes them for a stream or for a graph.

use std::ffi::c_uint;
use std::ptr;

use cudarc::driver::sys::CUstream;

use super::Objects;
use super::abi::{self, ArrayResource, KernelNode, LaunchAttribute, LaunchConfig, Memset, Outcome, Texture, issue};
use super::memory::{End, box_copy};
use crate::backend::commands::misuse;
use crate::backend::cuda::launch::Call;
use crate::device::commands::{Dispatch, Operand, Region, TensorMap, Work};
use crate::device::{Addressing, Argument, Channels, Error, Launch, Result, Sampler};

impl Objects<'_> {
    pub(super) fn enqueue(&mut self, stream: CUstream, work: &Work) -> Outcome {
        match work {
            Work::Copy { from, to } => self.copy(stream, from, to),
            Work::Fill { to, pattern } => fill(stream, &self.memset(to, pattern)?),
            Work::Launch(dispatch) => self.with_kernel(dispatch, |node| launch(stream, node, dispatch)),
            Work::Allocate(memory) => self.allocate_in_stream(*memory, stream),
            Work::Free(memory) => self.free_in_stream(*memory, stream),
            Work::Replay { graph, times } => {
                let graph = *self.graphs.get(graph).ok_or_else(|| misuse("the graph is not recorded"))?;
                // SAFETY: the graph and the stream are alive.
                (0..*times).try_for_each(|_| unsafe { issue!(cuGraphLaunch(graph, stream)) })
            }
            Work::Marker | Work::Barrier | Work::Callback => Ok(()),
            Work::Map(..) | Work::Unmap(_) | Work::Migrate { .. } => Err(misuse("only OpenCL has it").into()),
        }
    }

    /// The two ends of a copy, and its bytes, rows and slices.
    pub(super) fn ends(&self, from: &Region, to: &Region) -> Result<(End, End, [usize; 3])> {
        let lead = if self.scene.memory[to.memory].residence.image().is_some() { to } else { from };
        Ok((self.end(from)?, self.end(to)?, self.scene.byte_extent(lead)))
    }

    fn copy(&self, stream: CUstream, from: &Region, to: &Region) -> Outcome {
        let (from, to, extent) = self.ends(from, to)?;
        let size = extent[0];
        // SAFETY: `end` has checked each address, and memory outlives the session's commands.
        unsafe {
            match (from, to) {
                (End::Host(from), End::Device(to)) => issue!(cuMemcpyHtoDAsync_v2(to, from.cast(), size, stream)),
                (End::Device(from), End::Host(to)) => issue!(cuMemcpyDtoHAsync_v2(to.cast(), from, size, stream)),
                (End::Device(from), End::Device(to)) => issue!(cuMemcpyDtoDAsync_v2(to, from, size, stream)),
                _ => issue!(cuMemcpy3DAsync_v2(&box_copy(from, to, extent), stream)),
            }
        }
    }

    pub(super) fn memset(&self, to: &Region, pattern: &[u8]) -> Result<Memset> {
        let value = match *pattern {
            [byte] => byte.into(),
            [a, b] => u16::from_le_bytes([a, b]).into(),
            [a, b, c, d] => u32::from_le_bytes([a, b, c, d]),
            _ => return Err(misuse("a pattern has 1, 2 or 4 bytes")),
        };
        let size = to.extent[0];
        let element_size = pattern.len() as c_uint;
        Ok(Memset {
            start: self.address(to)?,
            pitch: size,
            value,
            element_size,
            width: size / pattern.len(),
            height: 1,
        })
    }

    /// The node's parameters live only as long as `visit`.
    pub(super) fn with_kernel(&mut self, dispatch: &Dispatch, visit: impl FnOnce(&KernelNode) -> Outcome) -> Outcome {
        let Dispatch { entry, global, local, operands, .. } = dispatch;
        let values = operands.iter().map(|operand| self.value(operand)).collect::<Outcome<Vec<_>>>()?;
        let arguments = &values.iter().map(|bytes| Argument::Value(bytes)).collect::<Vec<_>>();
        let launch = Launch { entry, global, local: local.as_deref(), offset: None, arguments };
        let program = self.programs.last().ok_or_else(|| misuse("there is no program"))?;
        let mut call = Call::new(&self.context, &**program, &launch)?;
        let Call { function, grid, block, shared_bytes, .. } = call;
        let mut pointers = call.pointers();
        let parameters = pointers.as_mut_ptr();
        visit(&KernelNode { function, grid, block, shared_bytes, parameters, extra: ptr::null_mut() })
    }

    fn value(&mut self, operand: &Operand) -> Outcome<Vec<u8>> {
        Ok(match operand {
            Operand::Memory(memory) => self.address(&self.scene.whole(*memory))?.to_ne_bytes().into(),
            Operand::Value(bytes) => bytes.clone(),
            Operand::Texture(image, sampler) => self.texture(*image, *sampler)?.to_ne_bytes().into(),
            Operand::TensorMap(map) => self.tensor_map(map)?.0.into(),
            Operand::Answer(_) => return Err(misuse("only OpenCL has queries").into()),
        })
    }

    fn texture(&mut self, image: usize, Sampler { normalized, addressing, linear }: Sampler) -> Outcome<u64> {
        let format = self.scene.memory[image].residence.image();
        let (End::Array(array, _), Some(format)) = (self.end(&self.scene.whole(image))?, format) else {
            return Err(misuse("that is no image").into());
        };
        if format.channels == Channels::Bgra {
            return Err(Error::Unsupported("CUDA's textures do not reorder channels".into()).into());
        }
        // A `CUaddress_mode`.
        let mode = match addressing {
            Addressing::Repeat => 0,
            Addressing::None | Addressing::ClampToEdge => 1,
            Addressing::MirroredRepeat => 2,
            Addressing::Clamp => 3,
        };
        let is_integer = format.channel_type.is_integer();
        let flags = if is_integer { abi::TEXTURE_READ_AS_INTEGER } else { 0 }
            | if normalized { abi::TEXTURE_NORMALIZED } else { 0 };
        let settings = Texture { addressing: [mode; 3], filter: linear.into(), flags, ..Texture::default() };
        let mut texture = 0;
        // SAFETY: the array is alive, and the call writes one handle.
        unsafe {
            issue!(cuTexObjectCreate(
                &mut texture,
                &ArrayResource { kind: 0, array, rest: [0; 16] },
                &settings,
                ptr::null()
            ))
        }?;
        // SAFETY: a session waits for the device before it cleans up.
        self.cleanup.add(move || unsafe { issue!(cuTexObjectDestroy(texture)) });
        Ok(texture)
    }

    fn tensor_map(&self, map: &TensorMap) -> Outcome<abi::TensorMap> {
        // The unsigned `CUtensorMapDataType` of that size, since elements are only moved.
        let element = map.element_size as c_uint / 2;
        let rank = map.extent.len();
        let address = ptr::without_provenance_mut(self.address(&self.scene.whole(map.memory))? as usize);
        let extent: Vec<_> = map.extent.iter().map(|side| *side as u64).collect();
        // One more than is read, so that the list is a real one at rank 1 too.
        let strides: Vec<_> = map.strides().into_iter().chain([0]).map(|stride| stride as u64).collect();
        let tile: Vec<_> = map.tile.iter().map(|side| *side as u32).collect();
        let steps = vec![1; rank];
        let mut encoded = abi::TensorMap([0; 128]);
        // SAFETY: each list has an item for each axis, and the call writes one map.
        #[rustfmt::skip]
        unsafe {
            issue!(cuTensorMapEncodeTiled(
                &mut encoded, element, rank as c_uint, address,
                extent.as_ptr(), strides.as_ptr(), tile.as_ptr(), steps.as_ptr(), 0, 0, 0, 0,
            ))
        }?;
        Ok(encoded)
    }
}

fn fill(stream: CUstream, &Memset { start, value, element_size, width, .. }: &Memset) -> Outcome {
    // SAFETY: the range has been checked, and memory outlives the session's commands.
    unsafe {
        match element_size {
            1 => issue!(cuMemsetD8Async(start, value as u8, width, stream)),
            2 => issue!(cuMemsetD16Async(start, value as u16, width, stream)),
            _ => issue!(cuMemsetD32Async(start, value, width, stream)),
        }
    }
}

fn launch(stream: CUstream, node: &KernelNode, dispatch: &Dispatch) -> Outcome {
    let &KernelNode { function, grid, block, shared_bytes, parameters, extra } = node;
    let [columns, rows, layers] = grid;
    let [x, y, z] = block;
    // SAFETY: the parameters outlive the call. A kernel that misbehaves takes only this worker down.
    unsafe {
        match (dispatch.cluster, dispatch.is_cooperative) {
            (None, false) => issue!(cuLaunchKernel(
                function,
                columns,
                rows,
                layers,
                x,
                y,
                z,
                shared_bytes,
                stream,
                parameters,
                extra
            )),
            (None, true) => issue!(cuLaunchCooperativeKernel(
                function,
                columns,
                rows,
                layers,
                x,
                y,
                z,
                shared_bytes,
                stream,
                parameters
            )),
            (Some(cluster), is_cooperative) => {
                let attribute = |id, value| LaunchAttribute { id, value, ..LaunchAttribute::default() };
                let attributes =
                    [attribute(abi::LAUNCH_CLUSTER_DIMENSION, cluster), attribute(abi::LAUNCH_COOPERATIVE, [1, 0, 0])];
                let count = 1 + c_uint::from(is_cooperative);
                let config = LaunchConfig { grid, block, shared_bytes, stream, attributes: attributes.as_ptr(), count };
                issue!(cuLaunchKernelEx(&config, function, parameters, extra))
            }
        }
    }
}
