//! Runs the real program, as a user would. A test that needs a driver is ignored without it,
//! unless `PROOFMARK_REQUIRE` is set.

mod adoption;
mod amber;
mod builtin;
mod commands;
mod convert;
mod copy;
mod decode;
mod drivers;
mod false_reds;
mod fixtures;
mod fleet;
mod float_mode;
mod gate;
mod gemm;
mod generate;
mod goldens;
mod hunt;
mod kernel;
mod known;
mod layers;
mod leeway;
mod libtest;
mod limits;
mod network;
mod network_faults;
mod nodes;
mod own;
mod piglit;
mod references;
mod repro;
mod resume;
mod selection;
mod selftest;
mod soak;
mod standalone;
mod storage;
mod supervision;
mod support;
mod sweep;
mod unreadable;
mod vulkan;

fn main() -> std::process::ExitCode {
    let areas = [
        adoption::tests,
        goldens::tests,
        known::tests,
        layers::tests,
        libtest::tests,
        limits::tests,
        repro::tests,
        resume::tests,
        selection::tests,
        standalone::tests,
        supervision::tests,
        unreadable::tests,
        false_reds::tests,
        float_mode::tests,
        selftest::tests,
        builtin::tests,
        commands::tests,
        convert::tests,
        copy::tests,
        decode::tests,
        drivers::tests,
        fleet::tests,
        gate::tests,
        gemm::tests,
        generate::tests,
        hunt::tests,
        kernel::tests,
        leeway::tests,
        network::tests,
        network_faults::tests,
        nodes::tests,
        own::tests,
        piglit::tests,
        references::tests,
        soak::tests,
        storage::tests,
        sweep::tests,
        vulkan::tests,
        amber::tests,
    ];
    libtest_mimic::run(&libtest_mimic::Arguments::from_args(), areas.iter().flat_map(|tests| tests()).collect())
        .exit_code()
}
