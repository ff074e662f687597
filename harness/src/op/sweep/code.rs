//! The device's source for a sweep.

use super::inputs::Inputs;
use super::reference::Subject;
use crate::device::compute::Source;
use crate::device::{Api, Language};
use crate::math::{Format, Scalar};
use crate::workload::source::Sources;

const APPLY: &str = include_str!("../../../../kernels/sweep/apply.cl");
const ARGUMENTS: [&str; 3] = ["x", "y", "z"];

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

/// Whether this is one of the conversions that OpenCL has even without `fp16`.
pub fn is_half_storage(name: &str) -> bool {
    name.starts_with("vstore_half") || name == "vload_half"
}

impl Action {
    pub fn assign(expression: &str) -> Self {
        Self::Statement(format!("sweep_out[sweep_at] = ({expression}\n);"))
    }

    pub fn built_in(api: Language, name: &str, subject: Subject) -> Option<Self> {
        let expression = match (api, subject) {
            (Language::CudaCpp, Subject::Function(function, format)) => {
                function.cuda(format, &ARGUMENTS[..function.arity])?
            }
            (Language::CudaCpp, Subject::Conversion(conversion)) => conversion.cuda("x")?,
            (Language::CudaCpp, Subject::Integer(_, Format::F32)) if name == "ilogb" => "ilogbf(x)".into(),
            (_, Subject::Integer(_, format))
                if name == "ilogb" && (api, format) != (Language::CudaCpp, Format::F16) =>
            {
                "ilogb(x)".into()
            }
            (_, Subject::Integer(..)) => return None,
            (_, Subject::Function(function, _)) => function.opencl(&ARGUMENTS[..function.arity]),
            _ if name == "vload_half" => "vload_half(0, (const half *)&x)".into(),
            _ if is_half_storage(name) => {
                return Some(Self::Statement(format!("{name}(x, sweep_at, (GLOBAL half *)sweep_out);")));
            }
            _ => format!("{name}(x)"),
        };
        Some(Self::assign(&expression))
    }
}

/// Writes sources for one API.
pub struct Writer<'a> {
    pub api: &'a Api,
    /// Halves travel as their bits.
    pub half_as_bits: bool,
    pub arguments: &'a [Scalar],
    pub inputs: &'a Inputs,
}

impl Writer<'_> {
    /// The program that computes the results.
    pub fn results(&self, code: &Code, result: Scalar) -> Source {
        let text = match &code.action {
            Action::Statement(statement) => self.applying(&code.source, statement, result),
            Action::Launch(_) => code.source.clone(),
        };
        Sources::portable(text).for_api(self.api, code.options.clone())
    }

    /// The program that stores one argument, for a user's kernel to read.
    pub fn argument(&self, place: usize) -> Source {
        let statement = format!("sweep_out[sweep_at] = {};", ARGUMENTS[place]);
        Sources::portable(self.applying("", &statement, self.arguments[place])).for_api(self.api, Vec::new())
    }

    fn applying(&self, source: &str, statement: &str, result: Scalar) -> String {
        let mut body = String::new();
        let mut shift = 0;
        for (place, (&scalar, layout)) in self.arguments.iter().zip(&self.inputs.layouts).enumerate() {
            let bits = match self.inputs.seed {
                Some(_) => {
                    format!("sweep_sample(sweep_seed, sweep_index, {place}, {}, {})", layout.bits, layout.fraction)
                }
                None => format!("(sweep_index >> {shift})"),
            };
            shift += layout.bits;
            let spelt = self.spell(scalar);
            let value = match spelt {
                "half" => format!("as_half((ushort){bits})"),
                "float" => format!("as_float((uint){bits})"),
                "double" => format!("as_double({bits})"),
                _ => format!("({spelt}){bits}"),
            };
            body += &format!("  const {spelt} {} = {value};\n", ARGUMENTS[place]);
        }
        let uses_half = self.arguments.iter().chain([&result]).any(|&scalar| self.spell(scalar) == "half");
        format!(
            "{}#define SWEEP_RESULT {}\n{APPLY}#line 1\n{source}\n\
             FUNCTION void sweep_apply(GLOBAL SWEEP_RESULT *sweep_out, size_t sweep_at, ulong sweep_seed, ulong sweep_index) {{\n\
             {body}  {} other, spare;\n  int n;\n  {statement}\n}}\n",
            if uses_half { "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n" } else { "" },
            self.spell(result),
            self.spell(self.arguments[0]),
        )
    }

    fn spell(&self, scalar: Scalar) -> &'static str {
        match scalar {
            _ if self.api.language() == Some(Language::CudaCpp) => scalar.cuda(),
            Scalar::Float(Format::F16) if self.half_as_bits => "ushort",
            _ => scalar.opencl(),
        }
    }
}
