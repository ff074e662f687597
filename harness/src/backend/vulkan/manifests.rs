//! Finds the installed drivers as the loader would, without loading any, and gives each an environment of its own.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use indexmap::IndexSet;

use crate::backend::Environment;
use crate::disk::{Found, look};

/// Each replaces the loader's search. Loaders before 1.3.207 know only the second.
const CHOOSERS: [&str; 2] = ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"];

/// A manifest, or why a place that may hold one cannot be read.
type Listed = Result<PathBuf, String>;

pub fn environments(base: &Environment) -> Vec<Result<Environment, String>> {
    let manifests = find(base);
    if manifests.is_empty() {
        return vec![Ok(base.clone())];
    }
    let environment = |manifest: PathBuf| {
        let chosen = CHOOSERS.map(|name| (name.into(), manifest.to_string_lossy().into()));
        base.clone().into_iter().chain(chosen).collect()
    };
    manifests.into_iter().map(|manifest| manifest.map(environment)).collect()
}

/// `base` overrides the variables of this process.
pub fn find(base: &Environment) -> IndexSet<Listed> {
    let variable =
        |name: &str| base.get(name).cloned().or_else(|| std::env::var(name).ok()).filter(|it| !it.is_empty());
    if let Some(chosen) = CHOOSERS.into_iter().find_map(variable) {
        return std::env::split_paths(&chosen).flat_map(|place| at(&place)).collect();
    }
    let at_home = |folder: &str| variable("HOME").map(|home| format!("{home}/{folder}"));
    let roots = [
        variable("XDG_CONFIG_HOME").or(at_home(".config")),
        variable("XDG_CONFIG_DIRS").or(Some("/etc/xdg".into())),
        Some("/etc".into()),
        variable("XDG_DATA_HOME").or(at_home(".local/share")),
        variable("XDG_DATA_DIRS").or(Some("/usr/local/share:/usr/share".into())),
    ];
    let folders = roots.iter().flatten().flat_map(std::env::split_paths).map(|root| root.join("vulkan/icd.d"));
    // A service often has another user's HOME, which it may not enter. Nothing says that a driver is there.
    let folders = folders.filter(|folder| folder.is_dir());
    let added = variable("VK_ADD_DRIVER_FILES");
    added.iter().flat_map(std::env::split_paths).chain(folders).flat_map(|place| at(&place)).collect()
}

/// The manifest itself, or those in a folder.
fn at(place: &Path) -> Vec<Listed> {
    let list = || match look(place)? {
        Found::Nothing => Ok(BTreeSet::new()),
        Found::Folder => fs::read_dir(place)?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>(),
        _ => Ok([place.into()].into()),
    };
    match list() {
        Ok(files) => files.into_iter().filter(|file| file.extension().is_some_and(|it| it == "json")).map(Ok).collect(),
        Err(error) => vec![Err(format!("cannot read {}: {error}", place.display()))],
    }
}

/// The driver's library, as `dlopen` takes it.
pub fn library(manifest: &Path) -> Result<String, String> {
    let wrong = |why: String| format!("cannot read {}: {why}", manifest.display());
    let text = fs::read_to_string(manifest).map_err(|error| wrong(error.to_string()))?;
    let json: serde_json::Value = serde_json::from_str(&text).map_err(|error| wrong(error.to_string()))?;
    let name = json["ICD"]["library_path"].as_str().ok_or_else(|| wrong("it has no ICD.library_path".into()))?;
    let is_path = name.contains('/');
    Ok(if is_path { crate::disk::folder_of(manifest).join(name).to_string_lossy().into() } else { name.into() })
}
