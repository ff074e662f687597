//! Selectors match device ids by their parts: `opencl`, `opencl-pocl`, `cuda-nvidia-0`.

pub fn matches(selector: &str, id: &str) -> bool {
    format!("-{id}-").to_lowercase().contains(&format!("-{selector}-").to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_parts_match() {
        for selector in ["opencl", "pocl", "opencl-pocl", "pocl-10", "opencl-pocl-10"] {
            assert!(matches(selector, "opencl-pocl-10"), "{selector}");
        }
        for selector in ["open", "opencl-pocl-1", "opencl-10", ""] {
            assert!(!matches(selector, "opencl-pocl-10"), "{selector}");
        }
    }
}
