#!/bin/bash
# Checks that each Cargo feature compiles alone, that a crate which uses cudarc in its own way can depend on a
# light proofmark, and that the manual's walk-through passes. The last needs an OpenCL device and nextest.
set -euo pipefail
cd "$(dirname "$0")/.."
project=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

for feature in "" cuda opencl vulkan openvx ascend video pictures bundled cli; do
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

echo "a fresh crate, made of the files in docs/own-kernels.md"
mkdir -p "$work"/fresh/{src,tests/suite/cases,.cargo}
cd "$work/fresh"
cp "$project/Cargo.lock" .
touch src/lib.rs
printf '[package]\nname = "fresh"\nedition = "2024"\n\n[workspace]\n\n' >Cargo.toml
# Each block goes to the file that the text before it names last.
awk '/^```/ { inside = !inside; next }
    inside { print >>file }
    !inside && match($0, /`[^`]+`:$/) { file = substr($0, RSTART + 1, RLENGTH - 3) }' "$project/docs/own-kernels.md"
sed -i "s|\"../proofmark\"|\"$project\"|" Cargo.toml
# The same profile as above, so that no dependency is built again.
sed -n '/^\[profile.dev\]/,$p' ../Cargo.toml >.cargo/config.toml
cargo test --test kernels 2>&1 | tee output
grep -q 'softmax::width=500::opencl-.* ok$' output
cargo nextest run --test kernels 2>&1 | tee output
grep -q 'PASS .*softmax::width=500::opencl-' output
