//! A call of a built-in function, before and after a language has spelt it, and the spelling common to C's family.

use crate::tensor::ElementType;

pub const ARGUMENT_NAMES: [&str; 4] = ["a", "b", "c", "d"];
pub const RESULT_NAMES: [&str; 2] = ["r", "s"];

/// The type of a variable. With one lane it is a scalar.
#[derive(Clone, Copy, Debug)]
pub struct Vector {
    pub element: ElementType,
    pub lanes: usize,
}

/// One overload of a function.
pub struct Call<'a> {
    /// The function, by its name in cases.
    pub function: &'a str,
    /// Another function to call in its place, which behaves alike.
    pub substitute: Option<&'a str>,
    pub arguments: Vec<Vector>,
    /// A second result comes back through a pointer.
    pub results: Vec<Vector>,
}

/// Statements that set the variables [`RESULT_NAMES`] from [`ARGUMENT_NAMES`]. They may use the work-item's number
/// `i`, the arrays `all_a`, `all_r` and so on, and the work-item's 256 bytes of local memory at `shared`.
#[derive(Clone, Default)]
pub struct Code {
    pub text: String,
    /// The statements write to `all_r` themselves, and leave `r` unset.
    pub stores: bool,
}

impl Code {
    pub fn assign(expression: &str) -> Self {
        format!("r = {expression};").into()
    }
}

impl From<String> for Code {
    fn from(text: String) -> Self {
        Self { text, stores: false }
    }
}

impl Call<'_> {
    pub(super) fn name(&self) -> &str {
        self.substitute.unwrap_or(self.function)
    }

    pub(super) fn argument_names(&self) -> &'static [&'static str] {
        &ARGUMENT_NAMES[..self.arguments.len()]
    }

    /// What follows a call of `remquo`, to drop the bits of the quotient that are not specified.
    pub(super) fn reduce_quotient(&self, modulus: i32) -> String {
        if self.function == "remquo" { format!(" s %= {modulus};") } else { String::new() }
    }
}

pub(super) fn plain_call(name: &str, arguments: &[&str]) -> String {
    format!("{name}({})", arguments.join(", "))
}

/// The expression for a function that C writes as an operator.
pub(super) fn operator(name: &str, element: ElementType, arguments: &[&str]) -> Option<String> {
    Some(match (name, arguments) {
        ("add", [x, y]) => format!("({x} + {y})"),
        ("subtract", [x, y]) => format!("({x} - {y})"),
        ("multiply", [x, y]) => format!("({x} * {y})"),
        ("divide", [x, y]) if element.is_float() => format!("({x} / {y})"),
        ("divide", [x, y]) => format!("{x} / {y}"),
        ("recip", [x]) => format!("(1 / {x})"),
        ("modulo", [x, y]) => format!("{x} % {y}"),
        ("shift_left", [x, y]) => format!("{x} << {y}"),
        ("shift_right", [x, y]) => format!("{x} >> {y}"),
        _ => return None,
    })
}
