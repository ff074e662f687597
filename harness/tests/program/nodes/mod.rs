//! Machines with several cards, shared cards and older toolkits, as the CUDA stand-in plays them.

mod cards;
mod health;
mod pairs;
mod resources;
mod toolkits;

use std::fs;
use std::os::unix::fs::symlink;

use proofmark::results::Device;
use serde_json::{Value, json};

use crate::support::{Ran, Sandbox, example};

pub fn tests() -> Vec<libtest_mimic::Trial> {
    [cards::tests, health::tests, pairs::tests, resources::tests, toolkits::tests]
        .iter()
        .flat_map(|tests| tests())
        .collect()
}

const STAND_IN: &str = "libcuda_stand_in.so";
const EXCLUSIVE_PROCESS: u32 = 3;

/// A copy within a card, which is what brings the stand-in's mishaps about.
const COPY: &str = "op = 'copy'\nsize = 'n'\nmatrix.n = [4, 8]\nfrom.memory = 'device'\nto.memory = 'device'\n";

/// Makes the stand-in the machine's driver, with a fresh history. `node` is its `Node`.
fn install(sandbox: &mut Sandbox, node: Value) {
    let _ = fs::remove_dir_all(sandbox.path("node"));
    sandbox.write("node/node.json", node.to_string());
    if fs::create_dir(sandbox.path("lib")).is_ok() {
        // A real decoder's library would call into the stand-in.
        for name in ["libcuda.so.1", "libnvidia-ml.so.1", "libnvcuvid.so.1"] {
            symlink(example(STAND_IN), sandbox.path("lib").join(name)).unwrap();
        }
        sandbox.set("LD_LIBRARY_PATH", sandbox.path("lib"));
        sandbox.set("STAND_IN_NODE", sandbox.path("node"));
        sandbox.unset("CUDA_VISIBLE_DEVICES");
        sandbox.write("suite/copy.toml", COPY);
    }
}

/// `count` sound cards, of which the one at `place` is `odd`.
fn cards_with(count: usize, place: usize, odd: Value) -> Value {
    json!({ "cards": Vec::from_iter((0..count).map(|card| if card == place { odd.clone() } else { json!({}) })) })
}

fn sound_cards(count: usize) -> Value {
    cards_with(count, 0, json!({}))
}

/// Runs the folder `suite` on every card.
fn run(sandbox: &Sandbox, flags: &[&str]) -> Ran {
    sandbox.run(&[&["--suite", "suite", "--device", "cuda"], flags].concat())
}

fn devices(sandbox: &Sandbox) -> Vec<Device> {
    let output = sandbox.command(env!("CARGO_BIN_EXE_proofmark")).args(["devices", "--json"]).output().unwrap();
    let all: Vec<Device> = serde_json::from_slice(&output.stdout).unwrap();
    all.into_iter().filter(|device| device.info.api == "cuda").collect()
}

fn folder(ran: &Ran) -> &str {
    ran.folder.to_str().unwrap()
}
