//! The direction of imports in harness/src, which docs/extending.md shows.

use regex_lite::Regex;
use walkdir::WalkDir;

use crate::support::{Needs, Sandbox, project, tests};

pub fn tests() -> Vec<libtest_mimic::Trial> {
    tests![Needs::Nothing => imports_point_one_way, operations_stand_alone_and_name_no_api]
}

/// Each may import only those before it.
const LAYERS: [&str; 21] = [
    "text", "disk", "system", "tensor", "math", "keys", "device", "language", "codec", "results", "backend", "attempt",
    "workload", "op", "suite", "verdict", "report", "run", "repro", "cli", "libtest",
];

/// Each source file's path below harness/src, and its code without comments. Unit tests are left out,
/// since they may use the host back end as a device.
fn sources() -> Vec<(String, String)> {
    let root = project("harness/src");
    let comment = Regex::new(r"(?m)^\s*//.*$").unwrap();
    let unit_tests = Regex::new(r"(?s)#\[cfg\(test\)\]\n(pub )?mod \w+ \{.*").unwrap();
    let files = WalkDir::new(&root).min_depth(1).into_iter().map(|entry| entry.unwrap().into_path());
    let source = |path: std::path::PathBuf| {
        let name = path.strip_prefix(&root).unwrap().to_str()?.strip_suffix(".rs")?.to_string();
        let is_test = name.ends_with("/tests") || name.ends_with("/planted");
        let code = std::fs::read_to_string(&path).unwrap();
        (!is_test && !["lib", "main"].contains(&&*name))
            .then(|| (name, comment.replace_all(&unit_tests.replace(&code, ""), "").into()))
    };
    files.filter_map(source).collect()
}

/// The modules that `code` names right after `prefix`, alone or first in a path in braces.
fn imported(prefix: &str, code: &str) -> Vec<String> {
    let paths = Regex::new(&format!(r"{prefix}(\w+|\{{[^;]*;)")).unwrap();
    let first_word = Regex::new(r"(?:^\{?|,)\s*([a-z_0-9]+)\b").unwrap();
    let words = |paths: &str| first_word.captures_iter(paths).map(|word| word[1].to_string()).collect::<Vec<_>>();
    paths.captures_iter(code).flat_map(|found| words(&found[1])).collect()
}

fn imports_point_one_way(_: &mut Sandbox) {
    let rank = |name: &str| LAYERS.iter().position(|layer| *layer == name);
    let sources = sources();
    assert!(sources.len() > 200);
    for (file, code) in sources {
        let layer = file.split('/').next().unwrap();
        assert!(rank(layer).is_some(), "{layer} has no place among the layers");
        assert!(
            !code.contains(&"super::".repeat(file.trim_end_matches("/mod").split('/').count())),
            "{file} leaves its layer by `super`"
        );
        for import in imported("crate::", &code).iter().filter(|import| *import != layer) {
            assert!(rank(import) < rank(layer), "{file} imports {import}, which comes after it");
            assert!(import != "backend" || layer == "run", "{file} imports backend, and only run/ may");
            assert!(import != "cli", "{file} imports the other front end");
        }
    }
}

fn operations_stand_alone_and_name_no_api(_: &mut Sandbox) {
    let operations = proofmark::internals::KINDS.map(|kind| kind.name);
    let asks_the_name = Regex::new(r"api\.name|device\.(api|family)\b").unwrap();
    // Some keys and spellings of OpenCL and CUDA are an operation's own. No later language has any.
    let names_a_language = Regex::new(r"(?i)vulkan|glsl|spir-?v").unwrap();
    for (file, code) in sources() {
        let Some((own, _)) = file.strip_prefix("op/").and_then(|rest| rest.split_once('/')) else { continue };
        let foreign =
            imported("crate::op::", &code).into_iter().find(|name| name != own && operations.contains(&&**name));
        assert_eq!(foreign, None, "{file} imports another operation");
        assert!(!asks_the_name.is_match(&code), "{file} asks which API it is on");
        assert!(!names_a_language.is_match(&code), "{file} names what belongs in language/ or workload/");
    }
}
