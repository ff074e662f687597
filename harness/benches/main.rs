//! Benchmarks, each beside its peer or baseline: `cargo bench -- NAME...`, or all of them.

mod amber;
mod decode;
mod fleet;
mod gate;
mod harness;
mod hashing;
mod piglit;
mod planning;
mod sweep;

use std::path::PathBuf;

const BENCHMARKS: [(&str, fn()); 9] = [
    ("harness", harness::run),
    ("planning", planning::run),
    ("gate", gate::run),
    ("fleet", fleet::run),
    ("hashing", hashing::run),
    ("decode", decode::run),
    ("sweep", sweep::run),
    ("piglit", piglit::run),
    ("amber", amber::run),
];

/// The program to measure. `PROOFMARK` names it on a machine that the binaries were copied to.
pub fn program() -> PathBuf {
    std::env::var_os("PROOFMARK").map_or_else(|| env!("CARGO_BIN_EXE_proofmark").into(), PathBuf::from)
}

fn main() {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    if let Some(unknown) = wanted.iter().find(|word| BENCHMARKS.iter().all(|(name, _)| name != word)) {
        eprintln!("there is no benchmark `{unknown}`; choose from: {}", BENCHMARKS.map(|(name, _)| name).join(", "));
        std::process::exit(2);
    }
    for (name, run) in BENCHMARKS.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|word| word == name))
    {
        println!("== {name}");
        run();
    }
}
