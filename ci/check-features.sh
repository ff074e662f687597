#!/bin/bash
# Checks that each Cargo feature compiles alone, and that a crate which uses cudarc in its own way can
# depend on a light proofmark.
set -euo pipefail
cd "$(dirname "$0")/.."
project=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

for feature in "" cuda opencl openvx ascend video pictures bundled cli; do
    echo "features: ${feature:-none}"
    cargo clippy --locked --quiet --no-default-features --features "$feature" -- -D warnings
done

crates=$(cargo tree --locked --no-default-features --features opencl --edges normal,build --prefix none --no-dedupe |
    sort -u | wc -l)
echo "crates with only OpenCL: $crates"
[ "$crates" -le 105 ]

# Outside the project, so that its .cargo/config.toml does not apply.
cd "$work"
mkdir src suite lib
cp "$project/Cargo.lock" .
cp "$project/harness/stand-ins/own_suite.rs" src/main.rs
cat >Cargo.toml <<END
[package]
name = "dependent"
edition = "2024"

[dependencies]
proofmark = { path = "$project", default-features = false, features = ["cuda"] }
cudarc = { version = "0.19", default-features = false, features = ["std", "driver", "cuda-12080"] }

[profile.dev]
opt-level = 1
debug = false
package.proofmark.opt-level = 0
END
cat >suite/one.toml <<END
op = "kernel"
outputs.o = { type = "i32", values = [1] }
kernel = { entry = "one", global = [1], args = ["o"], opencl_source = "kernel void one(global int *o) { *o = 1; }" }
END
# The linker wants to find CUDA's libraries, though nothing is taken from them.
for library in cuda nvrtc; do ar rc "lib/lib$library.a"; done
export CARGO_TARGET_DIR=$project/target LIBRARY_PATH=$work/lib CUDA_HOME=$work
cargo check --quiet --features cudarc/dynamic-loading
cargo run --quiet --features cudarc/dynamic-linking | tee output
grep -q 'one::default::opencl .*ignored.*not compiled in' output
