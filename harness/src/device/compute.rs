//! Building and launching kernels.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::image::{Image, Sampler};
use super::memory::Buffer;
use super::{Error, Result};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    /// One of the API's languages.
    pub language: super::Language,
    pub text: Arc<str>,
    pub options: Vec<String>,
}

pub trait Program: Any + Send + Sync {
    /// The largest group that `entry` can be launched with.
    fn group_limit(&self, entry: &str) -> Result<usize>;
}

#[derive(Clone, Copy)]
pub enum Argument<'a> {
    Buffer(&'a dyn Buffer),
    /// A null pointer.
    Null,
    /// A scalar, vector or struct, as its bytes.
    Value(&'a [u8]),
    /// Bytes of local memory. On CUDA they are dynamic shared memory, and take no parameter.
    Local(usize),
    Image(&'a dyn Image),
    Sampler(Sampler),
}

#[derive(Clone, Copy, Default)]
pub struct Launch<'a> {
    pub entry: &'a str,
    /// Work-items in 1 to 3 dimensions, on CUDA too.
    pub global: &'a [usize],
    /// On CUDA, `None` picks a block size that divides `global`.
    pub local: Option<&'a [usize]>,
    /// OpenCL only.
    pub offset: Option<&'a [usize]>,
    pub arguments: &'a [Argument<'a>],
}

impl Launch<'_> {
    /// Drivers read as many sizes as there are dimensions, without asking how many were given.
    pub fn check_dimensions(&self) -> Result<()> {
        let dimensions = self.global.len();
        let agree = [self.local, self.offset].into_iter().flatten().all(|sizes| sizes.len() == dimensions);
        if (1..=3).contains(&dimensions) && agree {
            return Ok(());
        }
        Err(Error::Setup("a launch needs 1 to 3 dimensions, as many in `local` and `offset` as in `global`".into()))
    }
}

pub trait Compute: Sync {
    /// Keeps recent programs, so building one again is free. Several threads may build at once.
    fn build(&self, source: &Source) -> Result<Arc<dyn Program>>;

    /// Waits for the kernel, and gives its time by the device's own clock.
    fn launch(&self, program: &dyn Program, launch: &Launch) -> Result<Duration>;
}

const PROGRAMS_KEPT: usize = 256;

/// The programs that a device built or used last.
#[derive(Default)]
pub struct ProgramCache(Mutex<VecDeque<(Source, Arc<dyn Program>)>>);

impl ProgramCache {
    /// `build` runs with no lock held.
    pub fn get<P: Program>(&self, source: &Source, build: impl FnOnce() -> Result<P>) -> Result<Arc<dyn Program>> {
        let mut recent = self.0.lock().unwrap();
        if let Some(entry) = recent.iter().position(|(kept, _)| kept == source).and_then(|at| recent.remove(at)) {
            recent.push_front(entry);
            return Ok(recent[0].1.clone());
        }
        drop(recent);
        let program: Arc<dyn Program> = Arc::new(build()?);
        let mut recent = self.0.lock().unwrap();
        recent.push_front((source.clone(), program.clone()));
        recent.truncate(PROGRAMS_KEPT);
        Ok(program)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Numbered(usize);

    impl Program for Numbered {
        fn group_limit(&self, _: &str) -> Result<usize> {
            Ok(self.0)
        }
    }

    #[test]
    fn the_cache_drops_the_program_unused_for_longest() {
        let cache = ProgramCache::default();
        let get = |text: usize, number| {
            let source =
                Source { text: text.to_string().into(), language: crate::device::Language::Ptx, options: Vec::new() };
            cache.get(&source, || Ok(Numbered(number))).unwrap().group_limit("").unwrap()
        };
        (0..PROGRAMS_KEPT).for_each(|text| assert_eq!(get(text, 1), 1));
        assert_eq!([get(0, 2), get(PROGRAMS_KEPT, 2), get(0, 2), get(1, 2)], [1, 2, 1, 2]);
    }
}
