//! Conversions between scalar types, in every rounding and saturation mode.

use super::{Format, Rounding, Scalar};

/// One of OpenCL C's `convert_*` functions, for one argument type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Conversion {
    pub from: Scalar,
    pub to: Scalar,
    pub saturate: bool,
    /// `None` is the default: toward zero for an integer result, otherwise to nearest.
    pub rounding: Option<Rounding>,
}

impl Conversion {
    /// Reads a name such as `convert_uchar_sat_rte`.
    pub fn named(name: &str, from: Scalar) -> Option<Self> {
        let (name, rounding) = Rounding::split(name.strip_prefix("convert_")?);
        let (name, saturate) = name.strip_suffix("_sat").map_or((name, false), |n| (n, true));
        let to = Scalar::all().find(|to| to.opencl() == name)?;
        let exists = !saturate || to.format().is_none();
        exists.then_some(Self { from, to, saturate, rounding })
    }

    /// The function's name for vectors of `width` lanes; 1 is the scalar form.
    pub fn opencl(self, width: usize) -> String {
        let width = if width == 1 { String::new() } else { width.to_string() };
        let saturate = if self.saturate { "_sat" } else { "" };
        let rounding = self.rounding.map_or("", Rounding::suffix);
        format!("convert_{}{width}{saturate}{rounding}", self.to.opencl())
    }

    pub fn mode(self) -> Rounding {
        self.rounding.unwrap_or(match self.to {
            Scalar::Float(_) => Rounding::NearestEven,
            _ => Rounding::TowardZero,
        })
    }

    /// The bits of the result. `None` where the specification leaves it open: a NaN or a value out
    /// of range, from a floating-point type to an integer type, without saturation.
    pub fn apply(self, bits: u64) -> Option<u64> {
        let from = self.from;
        let to = self.to;
        let mode = self.mode();
        Some(match (from.format(), to.format()) {
            (Some(from), Some(to)) => to.encode(to.round(from.decode(bits), mode)),
            (None, Some(to)) => to.encode(to.round_integer(from.integer(bits), mode)),
            (None, None) if self.saturate => to.saturate(from.integer(bits)),
            (None, None) => to.wrap(from.integer(bits)),
            (Some(from), None) => {
                let x = mode.to_integer(from.decode(bits));
                // The cast saturates, and turns NaN into zero.
                let n = x as i128;
                let (least, greatest) = to.limits();
                if !self.saturate && (x.is_nan() || n < least || n > greatest) {
                    return None;
                }
                to.saturate(n)
            }
        })
    }

    /// Like [`Self::apply`], for what [`Self::cuda`] spells. PTX's `cvt` turns NaN into the top bit
    /// alone where the argument is an f64 or the result has 64 bits.
    pub fn apply_cuda(self, bits: u64) -> Option<u64> {
        let wide = self.from == Scalar::Float(Format::F64) || self.to.bits() == 64;
        if self.saturate && wide && self.from.value(bits).is_nan() {
            return Some(1 << (self.to.bits() - 1));
        }
        self.apply(bits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn from_f32(name: &str, x: f32) -> Option<u64> {
        let conversion = Conversion::named(name, Scalar::Float(Format::F32)).unwrap();
        assert_eq!(conversion.opencl(1), name);
        conversion.apply(x.to_bits().into())
    }

    #[test]
    fn saturation_clamps_and_turns_nan_into_zero() {
        assert_eq!(from_f32("convert_int_sat", f32::NAN), Some(0));
        assert_eq!(from_f32("convert_int_sat", 2147483648.0), Some(0x7fff_ffff));
        assert_eq!(from_f32("convert_ulong_sat", f32::INFINITY), Some(u64::MAX));
        assert_eq!(from_f32("convert_char_sat_rtn", -127.5), Some(0x80));
    }

    #[test]
    fn the_range_is_judged_after_rounding() {
        assert_eq!(from_f32("convert_uchar", 255.5), Some(255));
        assert_eq!(from_f32("convert_uchar_rte", 255.5), None);
        assert_eq!(from_f32("convert_uchar_rtp", -0.5), Some(0));
        assert_eq!(from_f32("convert_uchar", f32::NAN), None);
    }

    #[test]
    fn floating_point_results_do_not_saturate() {
        assert_eq!(Conversion::named("convert_float_sat", Scalar::Signed(32)), None);
    }
}
