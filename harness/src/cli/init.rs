//! `proofmark init`

use std::path::PathBuf;

use anyhow::ensure;

use super::Exit;
use crate::text::{say, shell_word};

const KERNEL_CASE: &str = r#"#:schema ../case.schema.json
about = "Doubling is exact, whatever the size of a group."
op = "kernel"

[matrix]
group = [1, 2, 4]

[kernel]
portable = "twice.cl"
entry = "twice"
global = [4]
local = ["group"]
args = ["out", "x"]

[inputs]
x = { type = "f32", values = [1, 2.5, -0.0, inf] }

[outputs]
out = { type = "f32", values = [2, 5, -0.0, inf] }
"#;

const KERNEL: &str = "// One source for OpenCL and CUDA.
KERNEL void twice(GLOBAL float *out, GLOBAL const float *x) {
    size_t i = get_global_id(0);
    out[i] = x[i] + x[i];
}
";

#[derive(clap::Args)]
pub struct Args {
    /// The suite's folder
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
}

pub fn run(Args { folder }: Args) -> anyhow::Result<Exit> {
    let schema = serde_json::to_string_pretty(&crate::suite::schema::case_schema())?;
    let files = [("cases/twice.toml", KERNEL_CASE), ("kernels/twice.cl", KERNEL), ("case.schema.json", &schema)]
        .map(|(name, text)| (folder.join(name), text));
    for (path, _) in &files {
        ensure!(path.symlink_metadata().is_err(), "{} exists; nothing was written", path.display());
    }
    for (path, text) in &files {
        crate::disk::write_whole(path, |file| file.write_all(text.as_bytes()))?;
        say(format!("wrote {}", path.display()));
    }
    say(format!("\nrun it with: proofmark run --suite {}", shell_word(&folder.to_string_lossy())));
    Ok(Exit::Good)
}
