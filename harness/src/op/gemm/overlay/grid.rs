//! An overlay's work sizes for one shape, or why it cannot do that shape.

use serde::Deserialize;

use super::description::Description;
use crate::keys::{Value, evaluate_with};

/// Over m, n and k. JSON may give a plain number.
#[derive(Deserialize)]
#[serde(from = "serde_json::Value")]
pub struct Expression(String);

impl From<serde_json::Value> for Expression {
    fn from(value: serde_json::Value) -> Self {
        Self(value.as_str().map_or_else(|| value.to_string(), |text| text.trim().into()))
    }
}

impl Expression {
    pub fn is_free(&self) -> bool {
        self.0 == "?"
    }

    fn value(&self, [m, n, k]: [Value; 3]) -> Result<Value, String> {
        let value = evaluate_with(&self.0.replace("//", "/"), &[("m", &m), ("n", &n), ("k", &k)], "m, n or k");
        value.map_err(|message| format!("in `{}`, {message}", self.0))
    }

    fn whole_value(&self, shape: [usize; 3]) -> Result<Value, String> {
        self.value(shape.map(|size| Value::Integer(size as i128)))
    }

    /// Tries it on a shape that suits most kernels, so that a slip is a mistake and not a skip.
    pub fn check(&self, is_condition: bool) -> Result<(), String> {
        match (self.whole_value([4096; 3])?, is_condition) {
            (Value::Boolean(_), true) | (Value::Integer(1..), false) => Ok(()),
            (_, true) => Err(format!("`{}` is not true or false", self.0)),
            (_, false) => Err(format!("`{}` is not a whole number above 0", self.0)),
        }
    }

    /// `n/4` must come out whole. `(n+3)/4` and `n//4` round on purpose.
    fn size(&self, shape: [usize; 3]) -> Result<usize, String> {
        let rounds = self.0.contains('+') || self.0.contains("//");
        let real = self.value(shape.map(|size| Value::Float(size as f64)));
        match (self.whole_value(shape)?, real) {
            (_, Ok(Value::Float(real))) if !rounds && real.fract() != 0.0 => None,
            (Value::Integer(size @ 1..), _) => size.try_into().ok(),
            _ => None,
        }
        .ok_or_else(|| format!("the kernel needs {} to be a whole number above 0", self.0))
    }
}

#[derive(Debug, PartialEq)]
pub struct Grid {
    pub global: Vec<usize>,
    pub local: Option<Vec<usize>>,
}

impl Grid {
    /// A `?` becomes the largest power of two, up to `free_local`, that suits the grid and the device.
    pub fn new(kernel: &Description, shape: [usize; 3], free_local: usize, group_limit: usize) -> Result<Self, String> {
        for condition in &kernel.conditions {
            if condition.whole_value(shape)? != Value::Boolean(true) {
                return Err(format!("the kernel needs {}", condition.0));
            }
        }
        let global = kernel.global_size.iter().map(|size| size.size(shape)).collect::<Result<Vec<_>, _>>()?;
        let Some(sizes) = &kernel.local_size else { return Ok(Self { global, local: None }) };
        let mut local = Vec::new();
        for ((size, items), whole) in sizes.iter().zip(&global).zip(&kernel.global_size) {
            let size =
                if size.is_free() { 1 << items.trailing_zeros().min(free_local.ilog2()) } else { size.size(shape)? };
            if items % size != 0 {
                return Err(format!("the kernel needs {} to be a multiple of {size}", whole.0));
            }
            local.push(size);
        }
        loop {
            let group = local.iter().fold(1, |group: usize, size| group.saturating_mul(*size));
            if group <= group_limit {
                return Ok(Self { global, local: Some(local) });
            }
            let free = local.iter_mut().zip(sizes).filter(|(size, written)| written.is_free() && **size > 1);
            let too_large = || format!("the kernel needs groups of {group}, and the device allows {group_limit}");
            *free.map(|(size, _)| size).max().ok_or_else(too_large)? /= 2;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grid(global: &str, local: &str, shape: [usize; 3], group_limit: usize) -> Result<Grid, String> {
        let json =
            format!(r#"{{"kernel_name": "k", "argument_order": [], "global_size": {global}, "local_size": {local}}}"#);
        Grid::new(&serde_json::from_str(&json).unwrap(), shape, 16, group_limit)
    }

    #[test]
    fn a_free_size_suits_the_grid_and_the_device() {
        let lift = |shape, limit| grid(r#"["n/4", "m/4", "1"]"#, r#"["?", "?", 1]"#, shape, limit);
        assert_eq!(lift([512; 3], 1024), Ok(Grid { global: vec![128, 128, 1], local: Some(vec![16, 16, 1]) }));
        assert_eq!(lift([24, 512, 8], 1024).unwrap().local, Some(vec![16, 2, 1]));
        assert_eq!(lift([512; 3], 32).unwrap().local, Some(vec![8, 4, 1]));
        assert_eq!(lift([8, 9, 8], 32), Err("the kernel needs n/4 to be a whole number above 0".into()));
    }

    #[test]
    fn a_fixed_size_is_kept_or_the_shape_is_refused() {
        assert_eq!(grid(r#"["(n+7)/8*8"]"#, "[8]", [1, 9, 1], 8).unwrap().global, [16]);
        assert!(grid(r#"["n"]"#, "[8]", [1, 9, 1], 8).unwrap_err().contains("multiple of 8"));
        assert!(grid(r#"["n"]"#, "[8]", [1, 8, 1], 4).unwrap_err().contains("groups of 8"));
    }
}
