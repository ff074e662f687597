//! How CUDA spells the math functions and conversions. None of it needs a header.

use super::{Conversion, Format, Function, Rounding, Scalar};

/// The functions that CUDA's library has under their OpenCL names, with `f` appended for f32.
const LIBRARY: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh cospi \
    erf erfc exp exp10 exp2 expm1 fabs fdim floor fma fmax fmin fmod hypot ldexp lgamma log log10 \
    log1p log2 logb nextafter pow remainder rint round rsqrt sin sinh sinpi sqrt tan tanh \
    tgamma trunc";

impl Function {
    /// The CUDA expression that applies the function to `arguments`, if CUDA has it.
    pub fn cuda(&self, format: Format, arguments: &[&str]) -> Option<String> {
        let suffix = match format {
            Format::F16 => return self.half_instruction(arguments),
            Format::F32 => "f",
            Format::F64 => "",
        };
        let name = self.name;
        self.operator(arguments).or_else(|| {
            let known = LIBRARY.split(' ').any(|known| known == name);
            known.then(|| format!("{name}{suffix}({})", arguments.join(", ")))
        })
    }

    /// The half-precision instructions of PTX whose results are exactly specified.
    fn half_instruction(&self, arguments: &[&str]) -> Option<String> {
        let instruction = match self.name {
            "add" => "add.rn.f16",
            "subtract" => "sub.rn.f16",
            "multiply" => "mul.rn.f16",
            "fma" => "fma.rn.f16",
            "fabs" => "abs.f16",
            "rint" => "cvt.rni.f16.f16",
            "trunc" => "cvt.rzi.f16.f16",
            "ceil" => "cvt.rpi.f16.f16",
            "floor" => "cvt.rmi.f16.f16",
            _ => return None,
        };
        let half = Scalar::Float(Format::F16);
        Some(ptx(instruction, half, half, arguments))
    }
}

impl Conversion {
    /// The CUDA expression that converts `argument`: a cast for the default mode, an intrinsic
    /// where one has the rounding mode, and otherwise PTX's `cvt`. `None` for a rounding mode that
    /// can have no effect, which CUDA has no way to ask for.
    pub fn cuda(self, argument: &str) -> Option<String> {
        let from = self.from;
        let to = self.to;
        let from_float = from.format().is_some();
        let to_float = to.format().is_some();
        let rounds = if to_float { !from_float || to.bits() < from.bits() } else { from_float };
        if self.rounding.is_some() && !rounds {
            return None;
        }
        let cast = format!("({})({argument})", to.cuda());
        let half = from != to && [from, to].contains(&Scalar::Float(Format::F16));
        if self.rounding.is_none() && !self.saturate && !half {
            return Some(cast);
        }
        let (intrinsic_mode, ptx_mode) = match self.mode() {
            Rounding::NearestEven => ("rn", "rn"),
            Rounding::TowardZero => ("rz", "rz"),
            Rounding::Up => ("ru", "rp"),
            Rounding::Down => ("rd", "rm"),
        };
        if let (Some(a), Some(b), false) = (intrinsic_word(from), intrinsic_word(to), self.saturate)
            && (b != "double" || from.bits() == 64)
        {
            return Some(format!("__{a}2{b}_{intrinsic_mode}({argument})"));
        }
        let fits = to.limits().0 <= from.limits().0 && from.limits().1 <= to.limits().1;
        let modifier = match (from_float, to_float) {
            (true, false) => format!(".{ptx_mode}i"),
            (_, true) if rounds => format!(".{ptx_mode}"),
            (_, true) => String::new(),
            // PTX refuses `.sat` where nothing can saturate.
            (false, false) if fits => return Some(cast),
            (false, false) => ".sat".to_owned(),
        };
        let ptx_type = |scalar: Scalar| scalar.name().replace('i', "s");
        let instruction = format!("cvt{modifier}.{}.{}", ptx_type(to), ptx_type(from));
        Some(ptx(&instruction, to, from, &[argument]))
    }
}

/// What the names of the conversion intrinsics, such as `__float2ull_rz`, call a type.
fn intrinsic_word(scalar: Scalar) -> Option<&'static str> {
    match scalar.name() {
        "i64" => Some("ll"),
        "u64" => Some("ull"),
        "i32" | "u32" | "f32" | "f64" => Some(scalar.opencl()),
        _ => None,
    }
}

/// An expression that runs one PTX instruction.
fn ptx(instruction: &str, result: Scalar, argument: Scalar, arguments: &[&str]) -> String {
    // There is no 8-bit register: a byte travels in a 16-bit one.
    let register = |scalar: Scalar| match (scalar, scalar.bits()) {
        (Scalar::Float(_), 32) => ('f', "float"),
        (Scalar::Float(_), 64) => ('d', "double"),
        (_, 8 | 16) => ('h', "unsigned short"),
        (_, 32) => ('r', "unsigned"),
        _ => ('l', "unsigned long long"),
    };
    let (out, out_type) = register(result);
    let (class, in_type) = register(argument);
    let operands: String = (1..=arguments.len()).map(|n| format!(", %{n}")).collect();
    let inputs: Vec<_> = arguments.iter().map(|a| format!("\"{class}\"(({in_type})({a}))")).collect();
    format!(
        "[&] {{ {out_type} r_; asm(\"{instruction} %0{operands};\" : \"={out}\"(r_) : {}); \
         return ({})r_; }}()",
        inputs.join(", "),
        result.cuda()
    )
}
