//! One launch of a kernel.

#[derive(Clone, Debug, Default)]
pub struct Step {
    pub entry: String,
    pub global: Vec<usize>,
    pub local: Option<Vec<usize>>,
    pub offset: Option<Vec<usize>>,
    /// Names of the workload's parameters.
    pub args: Vec<String>,
    pub times: u32,
}

impl Step {
    /// On failure, the key at fault and what is wrong with it.
    pub fn check_sizes(&self) -> Result<(), (&'static str, String)> {
        let dimensions = self.global.len();
        if !(1..=3).contains(&dimensions) {
            return Err(("global", format!("a launch has 1 to 3 dimensions, not {dimensions}")));
        }
        for (key, sizes) in
            [("global", Some(&self.global)), ("local", self.local.as_ref()), ("offset", self.offset.as_ref())]
        {
            let Some(sizes) = sizes else { continue };
            let items = sizes.iter().try_fold(1usize, |items, size| items.checked_mul(*size));
            if sizes.len() != dimensions {
                return Err((key, format!("`{key}` needs as many sizes as `global`, which has {dimensions}")));
            } else if key == "offset" {
                if sizes.iter().zip(&self.global).any(|(offset, size)| offset.checked_add(*size).is_none()) {
                    return Err((key, "the last global id does not fit a size_t".into()));
                }
            } else if items.is_none_or(|items| items == 0) {
                return Err((
                    key,
                    format!("`{key}` must come to at least 1 and under 2^64 work-items, and is {sizes:?}"),
                ));
            }
        }
        Ok(())
    }

    pub fn is_uniform(&self) -> bool {
        self.local.iter().flatten().zip(&self.global).all(|(local, global)| global.is_multiple_of(*local))
    }

    pub fn group_size(&self) -> usize {
        self.local.iter().flatten().product()
    }
}
