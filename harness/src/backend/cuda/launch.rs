//! Turns work-items into grids and blocks, and arguments into parameters.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;
use std::time::Duration;

use cudarc::driver::sys::CUfunction_attribute::{
    self, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
};
use cudarc::driver::sys::{CUfunction, CUstream};

use super::context::Context;
use super::driver::{cu, cu_wait};
use super::memory::address;
use super::program::Module;
use super::stream::{STREAM, Stopwatch, Stream};
use crate::device::{Argument, Compute, Error, Launch, Program, Result, Source, own};
use crate::text::count;

const USUAL_BLOCK: usize = 256;
const BLOCK_EXTENT: [usize; 3] = [1024, 1024, 64];
const GRID_EXTENT: [usize; 3] = [i32::MAX as usize, 65535, 65535];
/// A kernel must ask for more dynamic shared memory than this.
const USUAL_SHARED_BYTES: usize = 48 << 10;
const ALL_SHARED_PERCENT: i32 = 100;

fn padded(sizes: &[usize]) -> [usize; 3] {
    std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(1))
}

/// A block that divides `global`: large enough for the grid to fit, then as wide as is usual.
fn dividing_block(global: [usize; 3], limit: usize) -> [usize; 3] {
    let divisors = |axis: usize| (1..=BLOCK_EXTENT[axis]).filter(move |size| global[axis].is_multiple_of(*size));
    let mut block =
        [0, 1, 2].map(|axis| divisors(axis).find(|size| global[axis] / size <= GRID_EXTENT[axis]).unwrap_or(1));
    for axis in 0..3 {
        let room = limit.min(USUAL_BLOCK) / (block.iter().product::<usize>() / block[axis]);
        block[axis] = divisors(axis).take_while(|size| *size <= room).last().unwrap_or(1).max(block[axis]);
    }
    block
}

fn grid_and_block(launch: &Launch, limit: usize) -> Result<[[u32; 3]; 2]> {
    launch.check_dimensions()?;
    if launch.offset.is_some_and(|offset| offset.iter().any(|start| *start != 0)) {
        return Err(Error::Setup("CUDA has no global offset".into()));
    }
    let global = padded(launch.global);
    let block = launch.local.map_or_else(|| dividing_block(global, limit), padded);
    if (0..3).any(|axis| global[axis] == 0 || !global[axis].is_multiple_of(block[axis])) {
        return Err(Error::Setup(format!("on CUDA, blocks of {block:?} must divide the {global:?} work-items")));
    }
    let grid = [0, 1, 2].map(|axis| global[axis] / block[axis]);
    if (0..3).any(|axis| grid[axis] > GRID_EXTENT[axis] || block[axis] > BLOCK_EXTENT[axis]) {
        return Err(Error::Setup(format!("a grid of {grid:?} blocks of {block:?} is past CUDA's limits")));
    }
    Ok([grid, block].map(|sizes| sizes.map(|size| size as u32)))
}

/// Each parameter's bytes, and the bytes of dynamic shared memory.
fn parameters(Launch { entry, arguments, .. }: &Launch, wanted: Option<&[usize]>) -> Result<(Vec<Vec<u8>>, usize)> {
    let mut values = Vec::new();
    let mut shared = 0usize;
    for argument in *arguments {
        match argument {
            Argument::Buffer(buffer) => values.push(address(*buffer)?.to_ne_bytes().to_vec()),
            Argument::Null => values.push(0u64.to_ne_bytes().to_vec()),
            Argument::Value(bytes) => values.push(bytes.to_vec()),
            Argument::Local(size) => shared = shared.saturating_add(*size),
            Argument::Image(_) | Argument::Sampler(_) => {
                return Err(Error::Unsupported("images and samplers are for OpenCL only".into()));
            }
        }
    }
    let Some(wanted) = wanted else { return Ok((values, shared)) };
    if wanted.len() != values.len() {
        return Err(Error::Setup(format!("`{entry}` takes {}, not {}", count(wanted.len(), "argument"), values.len())));
    }
    if let Some(at) = (0..wanted.len()).find(|at| wanted[*at] != values[*at].len()) {
        let place = at + 1;
        let wanted = count(wanted[at], "byte");
        let given = values[at].len();
        return Err(Error::Setup(format!("argument {place} of `{entry}` takes {wanted}, not {given}")));
    }
    Ok((values, shared))
}

/// A launch that has been checked, and lacks only a stream.
pub struct Call {
    pub function: CUfunction,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    values: Vec<Vec<u8>>,
}

impl Call {
    pub fn new(context: &Context, program: &dyn Program, launch: &Launch) -> Result<Self> {
        let kernel = own::<Module>(program)?.kernel(launch.entry)?;
        let [grid, block] = grid_and_block(launch, kernel.group_limit)?;
        let (values, shared) = parameters(launch, kernel.parameters.as_deref())?;
        let shared_bytes = shared.min(i32::MAX as usize) as u32;
        let call = Self { function: kernel.function, grid, block, shared_bytes, values };
        if shared > USUAL_SHARED_BYTES {
            call.set(context, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shared_bytes as i32)?;
        }
        Ok(call)
    }

    fn set(&self, context: &Context, attribute: CUfunction_attribute, value: i32) -> Result<()> {
        // SAFETY: the function's module is alive.
        unsafe { cu_wait!(context, cuFuncSetAttribute(self.function, attribute, value)) }
    }

    /// The address of each parameter's value, good for as long as the call lives.
    pub fn pointers(&mut self) -> Vec<*mut c_void> {
        self.values.iter_mut().map(|value| value.as_mut_ptr().cast()).collect()
    }

    fn enqueue(&mut self, stream: CUstream) -> Result<()> {
        let Self { function, grid: [columns, rows, layers], block: [x, y, z], shared_bytes: shared, .. } = *self;
        let mut pointers = self.pointers();
        let pointers = pointers.as_mut_ptr();
        // SAFETY: the parameters outlive the call. A kernel that misbehaves takes only this worker down.
        unsafe {
            cu!(cuLaunchKernel(function, columns, rows, layers, x, y, z, shared, stream, pointers, ptr::null_mut()))
        }
    }
}

impl Compute for Context {
    fn build(&self, source: &Source) -> Result<Arc<dyn Program>> {
        self.programs.get(source, || Module::build(self, source))
    }

    fn launch(&self, program: &dyn Program, launch: &Launch) -> Result<Duration> {
        let mut call = Call::new(self, program, launch)?;
        self.timed(&format!("the kernel `{}`", launch.entry), || call.enqueue(STREAM))
    }

    fn launch_together(&self, launches: &[(&dyn Program, Launch)]) -> Result<Vec<Duration>> {
        let mut lanes = Vec::new();
        for (program, launch) in launches {
            let call = Call::new(self, *program, launch)?;
            // An SM empties before it moves the border between its cache and its shared memory. So all ask for one.
            call.set(self, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, ALL_SHARED_PERCENT)?;
            lanes.push((call, Stream::new(self)?));
        }
        let start = |(call, lane): &mut (Call, Stream)| {
            let stopwatch = Stopwatch::start(lane.stream)?;
            call.enqueue(lane.stream).and_then(|()| stopwatch.stop()).map(|()| stopwatch)
        };
        let stopwatches: Result<Vec<_>> = lanes.iter_mut().map(start).collect();
        self.finish("the kernels")?;
        stopwatches?.iter().map(Stopwatch::read).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chosen_block_divides_the_work_and_keeps_the_grid_legal() {
        assert_eq!(dividing_block([1 << 20, 1, 1], 1024), [256, 1, 1]);
        assert_eq!(dividing_block([1009, 1, 1], 1024), [1, 1, 1]);
        assert_eq!(dividing_block([6, 100, 7], 128), [6, 20, 1]);
        assert_eq!(dividing_block([256, 1 << 17, 1], 1024), [64, 4, 1]);
    }

    #[test]
    fn arguments_must_match_the_parameters() {
        let arguments = [Argument::Null, Argument::Local(64), Argument::Value(&[0; 4])];
        let launch = Launch { entry: "k", arguments: &arguments, ..Launch::default() };
        let message = |wanted: &[usize]| parameters(&launch, Some(wanted)).unwrap_err().to_string();
        assert_eq!(parameters(&launch, Some(&[8, 4])).unwrap().1, 64);
        assert_eq!(message(&[8]), "`k` takes 1 argument, not 2");
        assert_eq!(message(&[8, 8]), "argument 2 of `k` takes 8 bytes, not 4");
    }
}
