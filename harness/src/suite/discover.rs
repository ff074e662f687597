//! Finds the cases in a suite, a plain folder or a single file.

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::import;
use crate::disk::Found;
use crate::keys::{Diagnostics, Place};
use crate::workload::GoldenValues;

pub const KNOWN_FAILURES: &str = "known-failures.toml";
/// Deep enough for any suite, and the end of a loop of links.
const MAX_DEPTH: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CaseFormat {
    Toml,
    Piglit,
    Fluster,
    Amber,
}

/// A case that has been found and not yet read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CaseFile {
    /// The path below the cases folder, without extension.
    pub name: String,
    pub place: Place,
    /// The folder that holds `kernels/` and `golden/`.
    pub root: Place,
    pub format: CaseFormat,
}

impl CaseFile {
    /// A TOML case that belongs to no suite.
    pub fn alone(place: Place) -> Self {
        Self { name: case_name(&place, &place.parent()), root: place.parent(), place, format: CaseFormat::Toml }
    }

    pub fn golden(&self) -> Place {
        self.root.join("golden").join(format!("{}.toml", self.name))
    }

    pub fn golden_values(&self) -> GoldenValues {
        GoldenValues(self.root.join("golden").join(format!("{}.values", self.name)))
    }
}

/// What a suite holds.
#[derive(Default)]
pub struct Discovery {
    pub cases: Vec<CaseFile>,
    pub known_failures: Vec<Place>,
}

/// Goldens and kernels are found from `root`, and cases are named by their path below `cases`.
struct SuiteFolders {
    root: Place,
    cases: Place,
}

impl Discovery {
    pub fn add_bundled(&mut self) -> Result<(), Diagnostics> {
        let folders = SuiteFolders { root: Place::bundled(""), cases: Place::bundled("cases") };
        if !cfg!(feature = "bundled") {
            return Err(Diagnostics::about(
                &folders.cases,
                crate::text::not_compiled_in("the bundled suite", "bundled"),
            ));
        }
        self.walk(&folders.cases, &folders, 0)
    }

    pub fn add_path(&mut self, path: &Path) -> Result<(), Diagnostics> {
        let given = Place::embedded_from(path).unwrap_or_else(|| Place::disk("").join(path));
        if given.on_disk().is_some() {
            std::fs::metadata(path)
                .map_err(|error| Diagnostics::about(&path.display(), format!("cannot open this suite: {error}")))?;
        }
        let start = if look(&given.join("cases"))? == Found::Folder { given.join("cases") } else { given.clone() };
        let (start, folders) = match given.on_disk() {
            Some(_) => folders_around(start),
            None => (start.clone(), SuiteFolders { root: given.clone(), cases: start }),
        };
        let before = self.cases.len();
        // Lists of known failures in the folders above also apply to these cases.
        let above = start.path().ancestors().skip(1).take_while(|folder| folder.starts_with(folders.root.path()));
        let lists =
            above.map(|folder| if given.on_disk().is_some() { Place::disk(folder) } else { Place::bundled(folder) });
        let lists = lists.map(|folder| folder.join(KNOWN_FAILURES));
        self.known_failures.extend(lists.filter(|list| !list.is_absent()));
        if start.is_file() {
            self.add_file(&start, &folders, true).map_err(|error| Diagnostics::about(&start, error))?;
        } else {
            self.walk(&start, &folders, 0)?;
        }
        if self.cases.len() == before {
            let message =
                "no case found: a suite holds .toml cases, .amber scripts, piglit program tests or fluster suite files";
            return Err(Diagnostics::about(&given, message));
        }
        Ok(())
    }

    fn walk(&mut self, folder: &Place, folders: &SuiteFolders, depth: usize) -> Result<(), Diagnostics> {
        if depth > MAX_DEPTH {
            let message = format!("folders nest more than {MAX_DEPTH} deep; is there a loop of links?");
            return Err(Diagnostics::about(folder, message));
        }
        for child in folder.children().map_err(|error| Diagnostics::about(folder, error))? {
            if child.name().starts_with('.') || child == folders.root.join("golden") {
                continue;
            } else if look(&child)? != Found::Folder {
                self.add_file(&child, folders, false).map_err(|error| Diagnostics::about(&child, error))?;
            } else if !child.join(crate::results::JOURNAL).is_file() {
                self.walk(&child, folders, depth + 1)?;
            }
        }
        Ok(())
    }

    fn add_file(&mut self, place: &Place, folders: &SuiteFolders, named_by_user: bool) -> io::Result<()> {
        let format = match &*place.name() {
            KNOWN_FAILURES => {
                self.known_failures.push(place.clone());
                return Ok(());
            }
            "proofmark.toml" | "policy.toml" | "Cargo.toml" if !named_by_user => return Ok(()),
            name if name.to_ascii_lowercase().ends_with(".toml") => CaseFormat::Toml,
            _ if import::amber::claims(place) => CaseFormat::Amber,
            _ if import::piglit::claims(place, named_by_user)? => CaseFormat::Piglit,
            _ if import::fluster::claims(place)? => CaseFormat::Fluster,
            _ => return Ok(()),
        };
        crate::disk::check_utf8(place.path())?;
        let name = case_name(place, &folders.cases);
        self.cases.push(CaseFile { name, place: place.clone(), root: folders.root.clone(), format });
        Ok(())
    }
}

fn look(place: &Place) -> Result<Found, Diagnostics> {
    place.look().map_err(|error| Diagnostics::about(place, error))
}

/// A file or folder inside a suite's `cases/` keeps that suite's names, kernels and goldens.
fn folders_around(start: Place) -> (Place, SuiteFolders) {
    let in_suite = |start: &Place| {
        let is_cases = |folder: &&Path| {
            let near = *folder == start.path() || (start.is_file() && Some(*folder) == start.path().parent());
            let may_be_folder =
                |name| matches!(crate::disk::look(&folder.with_file_name(name)), Ok(Found::Folder) | Err(_));
            folder.ends_with("cases") && (near || ["kernels", "golden"].into_iter().any(may_be_folder))
        };
        let cases = Place::disk(start.path().ancestors().find(is_cases)?);
        Some((start.clone(), SuiteFolders { root: cases.parent(), cases }))
    };
    let absolute = || Place::disk(PathBuf::from(".").join(start.path()).canonicalize().unwrap_or_default());
    in_suite(&start).or_else(|| in_suite(&absolute())).unwrap_or_else(|| {
        let folder = if start.is_file() { start.parent() } else { start.clone() };
        (start.clone(), SuiteFolders { root: folder.clone(), cases: folder })
    })
}

fn case_name(place: &Place, cases: &Place) -> String {
    let below = place.path().strip_prefix(cases.path()).unwrap_or(place.path());
    below.with_extension("").to_string_lossy().replace(char::is_control, "_").replace("::", "_")
}
