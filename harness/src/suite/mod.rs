//! From files to variants: discovery, cases, goldens, and other tools' formats.
//!
//! It reads keys with `keys/` and hands them to `op/`. Nothing here opens a device.

pub mod case;
pub mod discover;
pub mod fingerprint;
pub mod golden;
pub mod header;
pub mod import;
#[cfg(feature = "cli")]
pub mod schema;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

pub use case::{Case, Variant};
pub use discover::CaseFile;
use discover::Discovery;
pub use header::Header;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::keys::{Diagnostics, Place};

/// What reading a case depends on, apart from its files.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Options {
    /// Where fluster's vectors are.
    pub resources: Option<PathBuf>,
}

pub struct Suite {
    pub cases: Vec<Arc<Case>>,
    pub known_failures: Vec<Place>,
}

impl Suite {
    /// Reads the suites at `paths`, or the bundled one if there is none, and reports every mistake.
    /// Only cases whose name is `wanted` are read.
    pub fn load(paths: &[PathBuf], options: &Options, wanted: &dyn Fn(&str) -> bool) -> Result<Self, Diagnostics> {
        let (suite, diagnostics) = Self::load_what_is_sound(paths, options, wanted);
        if diagnostics.0.is_empty() { Ok(suite) } else { Err(diagnostics) }
    }

    /// The cases that have no mistake, and the mistakes of the others.
    pub fn load_what_is_sound(
        paths: &[PathBuf],
        options: &Options,
        wanted: &dyn Fn(&str) -> bool,
    ) -> (Self, Diagnostics) {
        let mut found = Discovery::default();
        let mut diagnostics = Vec::from_iter(paths.is_empty().then(|| found.add_bundled()).and_then(Result::err));
        diagnostics.extend(paths.iter().filter_map(|path| found.add_path(path).err()));

        let mut places = HashMap::new();
        found.cases.retain(|file| match places.insert(file.name.clone(), file.place.clone()) {
            None => wanted(&file.name),
            Some(other) if other == file.place => false,
            Some(other) => {
                let message = format!("the case name `{}` is taken by {other}; rename one of them", file.name);
                diagnostics.push(Diagnostics::about(&file.place, message));
                false
            }
        });
        let loaded: Vec<_> = found.cases.into_par_iter().map(|file| Case::load(file, options)).collect();
        let sound = loaded.into_iter().filter_map(|case| case.map_err(|mistakes| diagnostics.push(mistakes)).ok());
        let cases = sound.map(Arc::new).collect();
        found.known_failures.sort();
        found.known_failures.dedup();
        let mistakes = diagnostics.into_iter().flat_map(|found| found.0).collect();
        (Self { cases, known_failures: found.known_failures }, Diagnostics(mistakes))
    }
}
