//! The vector loads and stores, those that convert from and to half among them.

use super::Request;
use super::conversion::near_a_boundary;
use crate::language::opencl::half_storage_named;
use crate::op::builtin::expected::Expected;
use crate::op::builtin::form::{Form, Slot};
use crate::tensor::ElementType::F16;

pub const NAMES: &str = "vload vstore vload_half vloada_half vstore_half vstorea_half vstore_half_rte vstorea_half_rte";

pub fn copies(request: &Request) -> Option<Vec<Form>> {
    let t = request.slot();
    let exists = matches!(request.like(), "vload" | "vstore") && t.lanes > 1;
    exists.then(|| vec![Form::new(&[t], &[t], |row| Some(vec![Expected::Bits(row[0])]))])
}

/// These never flush a denormal half, whatever the device.
pub fn halves(request: &Request) -> Option<Vec<Form>> {
    let t = request.slot();
    // The aligned functions have no scalar form.
    let exists = t.lanes > 1 || !request.like().contains("a_half");
    let conversion = half_storage_named(request.like(), t.element).filter(|_| exists)?;
    let half = Slot { as_bits: true, ..t.of(F16) };
    let expect = move |row: &[u64]| Some(vec![Expected::Bits(conversion.apply(row[0])?)]);
    if conversion.from == F16 {
        return Some(vec![Form::new(&[half], &[t], expect)]);
    }
    Some(vec![Form::new(&[t], &[half], expect).draw(move |random| vec![near_a_boundary(random, t.element, F16)])])
}
