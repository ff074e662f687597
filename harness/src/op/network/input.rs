//! An input, and how it lies in host memory.

use super::keys::OperandKeys;
use super::values::Values;
use crate::attempt::guard_bytes;
use crate::device::network::{Port, row_offsets};
use crate::keys::{Files, Mistake, Mistakes};
use crate::tensor::{MAX_BYTES, Tensor};

pub struct Input {
    pub port: Port,
    pub values: Values,
    /// In bytes.
    pub strides: Vec<usize>,
}

impl Input {
    pub(super) fn check(mut keys: OperandKeys, at: &str, port: Port, files: &Files) -> Result<Self, Mistakes> {
        let values = keys.take_described().values(at, &port, files)?;
        let strides = keys.strides.map_or(Ok(port.dense_strides()), |strides| byte_strides(&strides, &port));
        let strides = strides.map_err(|message| Mistake::new(format!("{at}.strides"), message))?;
        Ok(Self { port, values, strides })
    }

    /// The tensor at its strides, with noise between the rows.
    pub fn spread(&self, tensor: &Tensor) -> Vec<u8> {
        let shape = &self.port.shape;
        let mut bytes = guard_bytes(&self.port.name, shape[0] * self.strides[0]);
        let rows = tensor.bytes.chunks_exact(shape[shape.len() - 1] * tensor.element.size());
        for (row, offset) in rows.zip(row_offsets(shape, &self.strides)) {
            bytes[offset..][..row.len()].copy_from_slice(row);
        }
        bytes
    }
}

fn byte_strides(strides: &[usize], port: &Port) -> Result<Vec<usize>, String> {
    if strides.len() != port.shape.len() {
        return Err(format!("shape {:?} takes {} strides", port.shape, port.shape.len()));
    }
    if strides.last() != Some(&1) {
        return Err("the last stride must be 1: the driver accepts others and then copies nothing".into());
    }
    let mut inner = 1;
    for (axis, (stride, extent)) in strides.iter().zip(&port.shape).enumerate().rev() {
        if *stride < inner {
            return Err(format!("stride {axis} is {stride}, and below {inner} the rows would overlap"));
        }
        inner = stride.saturating_mul(*extent);
    }
    if inner > MAX_BYTES / port.element.size() {
        return Err(format!("these strides take more than the limit of {} GiB", MAX_BYTES >> 30));
    }
    Ok(strides.iter().map(|stride| stride * port.element.size()).collect())
}
