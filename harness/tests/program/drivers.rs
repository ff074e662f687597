//! An OpenCL driver that is absent is a skip, and one that is broken is not.

use proofmark::results::Status;

use crate::support::{Needs, POCL, Sandbox, tests};

pub fn tests() -> Vec<libtest_mimic::Trial> {
    tests![
        POCL => a_library_that_is_gone_is_absent, a_library_that_does_not_load_is_broken, twin_devices_stay_two;
        Needs::Drivers(&["rusticl"]) => a_platform_without_a_device_names_the_remedy;
    ]
}

const RUN: [&str; 3] = ["run", "--suite", "fill.toml"];
const FILL: &str = "op = 'copy'\nsize = 4\nfill = [1]\nto.memory = 'device'\n";

fn add_driver(sandbox: &Sandbox) {
    sandbox.write("fill.toml", FILL);
    sandbox.write(".icd/other.icd", sandbox.path("libother.so").to_str().unwrap());
}

fn a_library_that_is_gone_is_absent(sandbox: &mut Sandbox) {
    add_driver(sandbox);
    sandbox.proofmark(&RUN).expect(0, "opencl-pocl-0");
}

fn a_library_that_does_not_load_is_broken(sandbox: &mut Sandbox) {
    add_driver(sandbox);
    sandbox.write("libother.so", "cut short by an update");
    sandbox.proofmark(&RUN).expect(1, "libother.so is installed and does not load").expect(1, "opencl-pocl-0");
}

fn twin_devices_stay_two(sandbox: &mut Sandbox) {
    sandbox.set("POCL_DEVICES", "pthread pthread");
    sandbox.write(".icd/again.icd", "libpocl.so.2");
    assert_eq!(sandbox.run_case(FILL, "opencl").count(Status::Pass), 2);
}

fn a_platform_without_a_device_names_the_remedy(sandbox: &mut Sandbox) {
    sandbox.set("RUSTICL_ENABLE", "");
    sandbox.proofmark(&["devices"]).expect(0, "RUSTICL_ENABLE");
}
