//! The vector loads and stores, those that convert from and to half among them.

use super::Request;
use super::conversion::near_a_decision;
use crate::math::{Conversion, Format, Rounding, Scalar};
use crate::op::builtin::expected::Expected;
use crate::op::builtin::form::{Form, Slot};

pub const NAMES: &str = "vload vstore vload_half vloada_half vstore_half vstorea_half vstore_half_rte vstorea_half_rte";

const HALF: Scalar = Scalar::Float(Format::F16);

pub fn is_half_store(name: &str) -> bool {
    matches!(Rounding::split(name).0, "vstore_half" | "vstorea_half")
}

/// In global memory, and in private and local memory at an address that suits only one element.
pub fn copies(request: &Request) -> Option<Vec<Form>> {
    let name = request.like();
    let t = request.slot();
    if !matches!(name, "vload" | "vstore") || t.lanes == 1 {
        return None;
    }
    let n = t.lanes;
    let element = t.opencl_element();
    let vector = t.opencl();
    let form = |code: String| Form::new(name, &[t], &[t], |row| Some(vec![Expected::Bits(row[0])])).code(code);
    let places = [format!("{element} t[{}];", n + 1), format!("local {element} *t = (local {element} *)shared;")];
    if name == "vload" {
        let fill: String = (0..n).map(|lane| format!(" t[{}] = a.s{lane:x};", lane + 1)).collect();
        let unaligned = places.map(|place| form(format!("{place}{fill} r = vload{n}(0, t + 1);")));
        return Some([form(format!("r = vload{n}(i, all_a);"))].into_iter().chain(unaligned).collect());
    }
    let lanes = (1..=n).map(|lane| format!("t[{lane}]")).collect::<Vec<_>>().join(", ");
    let unaligned = places.map(|place| form(format!("{place} vstore{n}(a, 0, t + 1); r = ({vector})({lanes});")));
    Some([Form { stores: true, ..form(format!("vstore{n}(a, i, all_r);")) }].into_iter().chain(unaligned).collect())
}

/// In global and in private memory. These never flush a denormal half, whatever the device.
pub fn halves(request: &Request) -> Option<Vec<Form>> {
    let t = request.slot();
    let (name, rounding) = Rounding::split(request.like());
    match (name, t.scalar.format()?, t.lanes) {
        ("vloada_half" | "vstorea_half", _, 1) => return None,
        ("vload_half" | "vloada_half", Format::F32, _)
        | ("vstore_half" | "vstorea_half", Format::F32 | Format::F64, _) => {}
        _ => return None,
    }
    let loads = name.starts_with("vload");
    let aligned = name.ends_with("a_half");
    let half = Slot { as_bits: true, ..t.of(HALF) };
    let (from, to) = if loads { (half, t) } else { (t, half) };
    let conversion = Conversion { from: from.scalar, to: to.scalar, saturate: false, rounding };
    let name = format!("{name}{}{}", t.width_suffix(), rounding.map_or("", Rounding::suffix));
    let form = |code: String| {
        let form = Form::new(&name, &[from], &[to], move |row| Some(vec![Expected::Bits(conversion.apply(row[0])?)]))
            .code(code);
        if loads { form } else { form.draw(move |random| vec![near_a_decision(random, from.scalar, HALF)]) }
    };
    // Vector types may alias a half; a plain `ushort` may not.
    let (pair, second) =
        if t.lanes == 1 { ("ushort2 t[1]".into(), "t[0].y") } else { (format!("{} t[2]", half.opencl()), "t[1]") };
    let (global, private) = if loads {
        (
            form(format!("r = {name}(i, (global const half *)all_a);")),
            form(format!("{pair}; {second} = a; r = {name}(1, (const half *)t);")),
        )
    } else {
        (
            Form { stores: true, ..form(format!("{name}(a, i, (global half *)all_r);")) },
            form(format!("{pair}; {name}(a, 1, (half *)t); r = {second};")),
        )
    };
    // Three halves are packed in the global arrays, and take the room of four in the private one.
    Some(match (t.lanes, aligned) {
        (3, true) => vec![private],
        (3, false) => vec![global],
        _ => vec![global, private],
    })
}
