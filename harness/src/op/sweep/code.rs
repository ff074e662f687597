//! The device's source for a sweep.

use super::reference::Subject;
use super::verify::Task;
use crate::device::{Api, Source};
use crate::language::Dialect;
use crate::tensor::ElementType;
use crate::workload::Sources;

const APPLY: &str = include_str!("../../../../kernels/sweep/apply.cl");
pub const ARGUMENTS: [&str; 3] = ["x", "y", "z"];

/// The kernel in [`APPLY`].
pub const ENTRY: &str = "sweep_blocks";

#[derive(Debug)]
pub struct Code {
    pub action: Action,
    /// The user's own.
    pub source: String,
    pub options: Vec<String>,
}

#[derive(Debug)]
pub enum Action {
    /// Stores the result of the arguments.
    Statement(String),
    /// The user's kernel, which reads its arguments from buffers.
    Launch(String),
}

fn is_half_storage(name: &str) -> bool {
    name.starts_with("vstore_half") || name == "vload_half"
}

/// The type in which a kernel holds an argument or a result of the function `name`. The half loads and stores
/// hold a half as its bits, so they need no support for halves, and never flush one.
pub fn variable_type(name: &str, element: ElementType) -> ElementType {
    if element == ElementType::F16 && is_half_storage(name) { ElementType::U16 } else { element }
}

impl Action {
    pub fn assign(expression: &str) -> Self {
        Self::Statement(format!("sweep_out[sweep_at] = ({expression}\n);"))
    }

    /// `None` if the language has no such function.
    pub fn built_in(dialect: &Dialect, name: &str, subject: Subject) -> Option<Self> {
        let types = subject.arguments();
        let expression = match subject {
            // The others come back through a pointer, so their case gives a `call`.
            Subject::Integer(..) if name != "ilogb" => None,
            Subject::Function(..) | Subject::Integer(..) => (dialect.call)(name, types[0], &ARGUMENTS[..types.len()]),
            Subject::Conversion(conversion) => {
                let store = (dialect.store_half)(conversion, "x", "sweep_at", "sweep_out");
                if let Some(statement) = store.filter(|_| name.starts_with("vstore_half")) {
                    return Some(Self::Statement(statement));
                }
                (dialect.load_half)("x").filter(|_| name == "vload_half").or((dialect.convert)(conversion, 1, "x"))
            }
        };
        expression.as_deref().map(Self::assign)
    }
}

/// The program that computes the results.
pub fn results(task: &Task, api: &Api) -> Source {
    let text = match &task.code.action {
        Action::Statement(statement) => applying(task, &task.code.source, statement, task.reference.result),
        Action::Launch(_) => task.code.source.clone(),
    };
    Sources::portable(text).for_api(api, task.code.options.clone())
}

/// The program that stores one argument, for a user's kernel to read.
pub fn argument(task: &Task, api: &Api, place: usize) -> Source {
    let statement = format!("sweep_out[sweep_at] = {};", ARGUMENTS[place]);
    Sources::portable(applying(task, "", &statement, task.inputs.types[place])).for_api(api, Vec::new())
}

/// The text of a program that makes each input, and runs `statement` on it to store a `result`.
fn applying(task: &Task, source: &str, statement: &str, result: ElementType) -> String {
    let dialect = task.reference.dialect;
    let variable = |element| variable_type(task.name, element);
    let mut body = String::new();
    let mut shift = 0;
    for (place, &element) in task.inputs.types.iter().enumerate() {
        let bits = match task.inputs.seed {
            Some(_) => format!(
                "sweep_sample(sweep_seed, sweep_index, {place}, {}, {})",
                element.bits(),
                element.fraction_bits()
            ),
            None => format!("(sweep_index >> {shift})"),
        };
        shift += element.bits();
        let value = dialect.reinterpret(variable(element), &bits);
        body += &format!("  const {} {} = {value};\n", dialect.type_name(variable(element)), ARGUMENTS[place]);
    }
    let mut types = vec![variable(task.inputs.types[0]), variable(result)];
    let first = dialect.type_name(types[0]);
    let result = dialect.type_name(types[1]);
    // `kernels/portable.h` has enabled doubles already.
    types.retain(|element| *element != ElementType::F64);
    format!(
        "{}#define SWEEP_RESULT {result}\n{APPLY}#line 1\n{source}\n\
         FUNCTION void sweep_apply(GLOBAL SWEEP_RESULT *sweep_out, size_t sweep_at, ulong sweep_seed, ulong sweep_index) {{\n\
         {body}  {first} other, spare;\n  int n;\n  {statement}\n}}\n",
        dialect.preamble(&types),
    )
}
