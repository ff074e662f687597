//! How long it takes to plan the bundled suite for a machine with eight cards, once they are probed.

use std::sync::Arc;
use std::time::Instant;

use proofmark::Tier;
use proofmark::device::{DeviceInfo, Nature};
use proofmark::internals::{Plan, ProbedDevice, RunOptions};

/// A card shows under both.
const APIS: [&str; 2] = ["cuda", "opencl"];

pub fn run() {
    for (cards, remark) in [(1, "the baseline"), (8, "target: under 1 s")] {
        let tries = (0..3).map(|_| plan(cards));
        let (tests, seconds) = tries.min_by(|a, b| a.1.total_cmp(&b.1)).unwrap();
        println!("cards: {cards}; {tests} tests planned in {seconds:.2} s ({remark})");
    }
}

/// From reading the suite to knowing of each test whether it is skipped.
fn plan(cards: usize) -> (usize, f64) {
    let start = Instant::now();
    let mut options = RunOptions::default();
    options.selection.tier = Tier::Standard;
    let mut plan = Plan::without_devices(options).unwrap();
    plan.inventory.devices = APIS.iter().flat_map(|api| (0..cards).map(|ordinal| made_up(api, ordinal))).collect();
    let (jobs, _) = plan.prepare_run().unwrap();
    std::hint::black_box(jobs.iter().filter_map(|job| job.skip()).count());
    (jobs.len(), start.elapsed().as_secs_f64())
}

fn made_up(api: &str, ordinal: usize) -> Arc<ProbedDevice> {
    let capabilities = ["kernels", "nvrtc", "fp16", "fp64", "int64", "cublas", "clblast", "cufile", "peer_access"];
    let info = DeviceInfo {
        api: api.into(),
        family: "nvidia".into(),
        nature: Nature::Hardware,
        capabilities: capabilities.map(String::from).into(),
        ..DeviceInfo::default()
    };
    let id = format!("{api}-nvidia-{ordinal}");
    Arc::new(ProbedDevice { plain_id: id.clone(), id, info, ..ProbedDevice::default() })
}
