//! Kernel source for overloads.
//!
//! A kernel takes one buffer of results and one of arguments, each a series of arrays with an
//! entry for every work-item, and the number of the overload to run.

use std::fmt::Write;

use super::form::{ARGUMENT_NAMES, Form, RESULT_NAMES, Slot};
use crate::math::{Format, Scalar};

/// Work-items in a group: enough for a compiler to vectorise across them. Launches are whole
/// groups, which also keeps every array aligned. It never varies, because PoCL would compile again.
pub const GROUP: usize = 32;

const EXTENSIONS: [(Format, &str); 2] = [(Format::F16, "cl_khr_fp16"), (Format::F64, "cl_khr_fp64")];

pub fn entry(kernel: usize) -> String {
    format!("builtin_{kernel}")
}

/// The statements that load an overload's arguments, call it and store its results.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Body {
    text: String,
    extensions: Vec<&'static str>,
    uses_local_memory: bool,
}

impl Body {
    pub fn of(form: &Form, cuda: bool) -> Self {
        let mut text = String::new();
        let mut stores = String::new();
        let arrays =
            [(&form.arguments, &ARGUMENT_NAMES[..], "in", "const "), (&form.results, &RESULT_NAMES[..], "out", "")];
        for (slots, names, buffer, constant) in arrays {
            let space = format!("{}{constant}", if cuda { "" } else { "global " });
            let mut offset = 0;
            for (slot, name) in slots.iter().zip(names) {
                let (element, whole) = types(*slot, cuda);
                let _ =
                    write!(text, "    {space}{element} *all_{name} = ({space}{element} *)({buffer} + n * {offset});");
                let _ = write!(text, " {whole} {name}");
                offset += slot.bytes();
                // Not `vload` and `vstore`: a fault in those must not show as one in every function.
                let place = format!("(({space}{whole} *)all_{name})[i]");
                let [x, y, z] = [0, 1, 2].map(|lane| format!("all_{name}[3 * i + {lane}]"));
                let _ = match (buffer, slot.lanes) {
                    ("in", 3) => write!(text, " = ({whole})({x}, {y}, {z})"),
                    ("in", _) => write!(text, " = {place}"),
                    _ if form.stores => Ok(()),
                    (_, 3) => writeln!(stores, "    {x} = {name}.x; {y} = {name}.y; {z} = {name}.z;"),
                    _ => writeln!(stores, "    {place} = {name};"),
                };
                text += ";\n";
            }
        }
        let extensions = EXTENSIONS.into_iter().filter(|(format, _)| !cuda && form.uses(Scalar::Float(*format)));
        Self {
            text: format!("{text}    {}\n{stores}", form.code),
            extensions: extensions.map(|(_, extension)| extension).collect(),
            uses_local_memory: !cuda && form.code.contains("shared"),
        }
    }
}

/// One program, with a kernel for each list of bodies.
pub fn program(kernels: &[Vec<Body>], cuda: bool) -> String {
    let mut text = String::new();
    for (_, extension) in EXTENSIONS {
        if kernels.iter().flatten().any(|body| body.extensions.contains(&extension)) {
            let _ = writeln!(text, "#pragma OPENCL EXTENSION {extension} : enable");
        }
    }
    let (kernel, space, item, items) = match cuda {
        true => (r#"extern "C" __global__"#, "", "blockIdx.x * blockDim.x + threadIdx.x", "gridDim.x * blockDim.x"),
        false => ("kernel", "global ", "get_global_id(0)", "get_global_size(0)"),
    };
    for (number, bodies) in kernels.iter().enumerate() {
        let _ =
            writeln!(text, "{kernel} void {}({space}char *out, {space}const char *in, int branch) {{", entry(number));
        let _ = writeln!(text, "  size_t i = {item}, n = {items};");
        if bodies.iter().any(|body| body.uses_local_memory) {
            let _ = writeln!(text, "  local uint16 memory[{}];", 4 * GROUP);
            text += "  local uint16 *shared = memory + 4 * get_local_id(0);\n";
        }
        if let [alone] = bodies.as_slice() {
            text += &alone.text;
        } else {
            text += "  switch (branch) {\n";
            for (branch, body) in bodies.iter().enumerate() {
                let _ = writeln!(text, "  case {branch}: {{\n{}  }} break;", body.text);
            }
            text += "  }\n";
        }
        text += "}\n";
    }
    text
}

/// The type of the array's elements, and of the variable.
fn types(slot: Slot, cuda: bool) -> (&'static str, String) {
    if !cuda {
        return (slot.opencl_element(), slot.opencl());
    }
    let whole = if slot.lanes == 1 { slot.scalar.cuda() } else { "unsigned" };
    (whole, whole.into())
}
