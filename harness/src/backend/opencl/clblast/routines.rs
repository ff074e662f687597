//! The routines for one product and for batches. Their names and scalars depend on the element type.

use std::ffi::c_int;
use std::ptr;
use std::time::Duration;

use opencl3::types::{cl_command_queue, cl_event, cl_mem};

use super::{Clblast, check};
use crate::backend::opencl::memory::handle;
use crate::device::{Batching, Memory, Product, Result};

#[rustfmt::skip]
type WorkspaceSize = unsafe extern "C" fn(
    c_int, c_int, c_int, usize, usize, usize, // layout, transposes, m, n, k
    usize, usize, usize, usize, usize, usize, // offset and leading dimension of A, B and C
    *mut cl_command_queue, *mut usize,
) -> c_int;

#[rustfmt::skip]
type Single<Scalar> = unsafe extern "C" fn(
    c_int, c_int, c_int, usize, usize, usize,
    Scalar, cl_mem, usize, usize, cl_mem, usize, usize, // alpha; A and B, each with offset and leading dimension
    Scalar, cl_mem, usize, usize, // beta, C
    *mut cl_command_queue, *mut cl_event, cl_mem, // the last is the workspace
) -> c_int;

#[rustfmt::skip]
type Strided<Scalar> = unsafe extern "C" fn(
    c_int, c_int, c_int, usize, usize, usize,
    Scalar, cl_mem, usize, usize, usize, cl_mem, usize, usize, usize, // each matrix ends with its stride
    Scalar, cl_mem, usize, usize, usize,
    usize, *mut cl_command_queue, *mut cl_event, // the first is the count
) -> c_int;

#[rustfmt::skip]
type Listed<Scalar> = unsafe extern "C" fn(
    c_int, c_int, c_int, usize, usize, usize,
    *const Scalar, cl_mem, *const usize, usize, cl_mem, *const usize, usize, // scalars and offsets are lists
    *const Scalar, cl_mem, *const usize, usize,
    usize, *mut cl_command_queue, *mut cl_event,
) -> c_int;

/// A product whose bounds have been checked, in CLBlast's terms.
pub struct Call<'a, Scalar> {
    clblast: &'a Clblast,
    product: &'a Product<'a>,
    letter: char,
    /// The layout, and what is done to A and to B.
    modes: [c_int; 3],
    buffers: [cl_mem; 3],
    alpha: Scalar,
    beta: Scalar,
}

impl<'a, Scalar: Copy> Call<'a, Scalar> {
    /// # Safety
    /// `Scalar` must be the type of alpha and beta in the routines with this letter.
    pub unsafe fn new(
        clblast: &'a Clblast,
        product: &'a Product,
        letter: char,
        scalar: fn([f64; 2]) -> Scalar,
    ) -> Result<Self> {
        let Product { a, b, c, .. } = product;
        Ok(Self {
            clblast,
            product,
            letter,
            modes: [101 + c_int::from(product.column_major), 111 + a.operation(), 111 + b.operation()],
            buffers: [handle(a.buffer)?, handle(b.buffer)?, handle(c.buffer)?],
            alpha: scalar(product.alpha),
            beta: scalar(product.beta),
        })
    }

    pub fn run(&self) -> Result<Duration> {
        match self.product.batching {
            None => self.single(),
            Some(Batching::Strided) => self.strided(),
            Some(Batching::Listed) => self.listed(),
        }
    }

    /// The library's own event would cover only the last of its kernels, so the queue is timed.
    ///
    /// # Safety
    /// `Routine` must be the type of the routine whose name ends in `ending`.
    unsafe fn timed<Routine: Copy>(
        &self,
        ending: &str,
        call: impl FnOnce(Routine, &mut cl_command_queue) -> c_int,
    ) -> Result<Duration> {
        let Clblast { context, library, .. } = self.clblast;
        let name = format!("CLBlast{}{ending}", self.letter);
        // SAFETY: the caller vouches for the type.
        let routine = unsafe { library.function(&name) }?;
        context.timed(|| check(&name, call(routine, &mut context.queue())))
    }

    #[rustfmt::skip]
    fn single(&self) -> Result<Duration> {
        let Self { modes: [layout, transa, transb], buffers: [in_a, in_b, in_c], alpha, beta, .. } = *self;
        let Product { m, n, k, a, b, c, .. } = *self.product;
        let Clblast { context, library, .. } = self.clblast;
        let mut size = 0;
        let name = format!("CLBlast{}GemmTempBufferSize", self.letter);
        // SAFETY: this is the declared type, and the call writes one size.
        check(&name, unsafe {
            library.function::<WorkspaceSize>(&name)?(
                layout, transa, transb, m, n, k,
                a.offset, a.leading, b.offset, b.leading, c.offset, c.leading,
                &mut context.queue(), &mut size,
            )
        })?;
        // Made here, its allocation is not timed; and full of NaN, it holds nothing of an earlier product.
        let workspace = (size > 0).then(|| context.allocate(size)).transpose()?;
        if let Some(workspace) = &workspace {
            context.fill(&**workspace, 0, size, &[0xff; 2])?;
        }
        let spare = workspace.as_deref().map_or(Ok(ptr::null_mut()), handle)?;
        // SAFETY: this is the declared type, the queue and the buffers outlive the work, and the event is optional.
        unsafe {
            self.timed("gemmWithTempBuffer", |routine: Single<Scalar>, queue| routine(
                layout, transa, transb, m, n, k,
                alpha, in_a, a.offset, a.leading, in_b, b.offset, b.leading,
                beta, in_c, c.offset, c.leading,
                queue, ptr::null_mut(), spare,
            ))
        }
    }

    #[rustfmt::skip]
    fn strided(&self) -> Result<Duration> {
        let Self { modes: [layout, transa, transb], buffers: [in_a, in_b, in_c], alpha, beta, .. } = *self;
        let Product { m, n, k, count, a, b, c, .. } = *self.product;
        // SAFETY: as in `single`.
        unsafe {
            self.timed("gemmStridedBatched", |routine: Strided<Scalar>, queue| routine(
                layout, transa, transb, m, n, k,
                alpha, in_a, a.offset, a.leading, a.stride, in_b, b.offset, b.leading, b.stride,
                beta, in_c, c.offset, c.leading, c.stride,
                count, queue, ptr::null_mut(),
            ))
        }
    }

    #[rustfmt::skip]
    fn listed(&self) -> Result<Duration> {
        let Self { modes: [layout, transa, transb], buffers: [in_a, in_b, in_c], .. } = *self;
        let Product { m, n, k, count, a, b, c, .. } = *self.product;
        let [alphas, betas] = [self.alpha, self.beta].map(|scalar| vec![scalar; count]);
        let [of_a, of_b, of_c] = [a, b, c].map(|matrix| Vec::from_iter(matrix.listed(count)));
        // SAFETY: as in `single`, and each list has `count` entries.
        unsafe {
            self.timed("gemmBatched", |routine: Listed<Scalar>, queue| routine(
                layout, transa, transb, m, n, k,
                alphas.as_ptr(), in_a, of_a.as_ptr(), a.leading, in_b, of_b.as_ptr(), b.leading,
                betas.as_ptr(), in_c, of_c.as_ptr(), c.leading,
                count, queue, ptr::null_mut(),
            ))
        }
    }
}
