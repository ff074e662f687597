//! Kernel source for overloads.
//!
//! A kernel takes one buffer of results and one of arguments, each a series of arrays with an
//! entry for every work-item, and the number of the overload to run.

use super::form::Form;
use crate::language::{ARGUMENT_NAMES, Dialect, RESULT_NAMES};
use crate::tensor::ElementType;

/// Work-items in a group: enough for a compiler to vectorise across them. Launches are whole
/// groups, which also keeps every array aligned. It never varies, because PoCL would compile again.
pub const GROUP: usize = 32;

pub fn entry(kernel: usize) -> String {
    format!("builtin_{kernel}")
}

/// The statements that load an overload's arguments, call it and store its results.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Body {
    text: String,
    types: Vec<ElementType>,
}

impl Body {
    pub fn of(form: &Form, dialect: &Dialect) -> Self {
        let mut text = String::new();
        let mut stores = String::new();
        for (slots, names, is_input) in
            [(&form.arguments, &ARGUMENT_NAMES[..], true), (&form.results, &RESULT_NAMES, false)]
        {
            let (buffer, constant) = if is_input { ("in", "const ") } else { ("out", "") };
            let mut offset = 0;
            for (slot, name) in slots.iter().zip(names) {
                let (element, whole) = (dialect.vector)(slot.variable()).expect("a form has only the language's types");
                let pointer = format!("{}{constant}{element} *", dialect.global);
                text += &format!("    {pointer}all_{name} = ({pointer})({buffer} + n * {offset}); {whole} {name}");
                if is_input {
                    text += &format!(" = {}", (dialect.load)(slot.variable(), name));
                } else if !form.code.stores {
                    stores += &format!("    {}\n", (dialect.store)(slot.variable(), name));
                }
                text += ";\n";
                offset += slot.bytes();
            }
        }
        Self { text: format!("{text}    {}\n{stores}", form.code.text), types: form.element_types() }
    }
}

/// One program, with a kernel for each list of bodies.
pub fn program(kernels: &[Vec<Body>], dialect: &Dialect) -> String {
    let Dialect { kernel, global, global_id, global_size, .. } = dialect;
    let types: Vec<_> = kernels.iter().flatten().flat_map(|body| &body.types).copied().collect();
    let mut text = dialect.preamble(&types);
    for (number, bodies) in kernels.iter().enumerate() {
        text += &format!("{kernel} void {}({global}char *out, {global}const char *in, int branch) {{\n", entry(number));
        text += &format!("  size_t i = {global_id}, n = {global_size};\n");
        if bodies.iter().any(|body| body.text.contains("shared")) {
            text += &(dialect.declare_shared)(GROUP);
        }
        if let [alone] = bodies.as_slice() {
            text += &alone.text;
        } else {
            text += "  switch (branch) {\n";
            for (branch, body) in bodies.iter().enumerate() {
                text += &format!("  case {branch}: {{\n{}  }} break;\n", body.text);
            }
            text += "  }\n";
        }
        text += "}\n";
    }
    text
}
