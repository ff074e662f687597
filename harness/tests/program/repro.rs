//! `repro` and `selftest`.

use std::fs;

use proofmark::results::Status;

use crate::fixtures::{copying, counting, golden_counting};
use crate::support::{Bench, Needs, Outcome, POCL, tests};

pub fn tests() -> Vec<libtest_mimic::Trial> {
    tests![
        POCL => a_repro_needs_nothing_from_its_suite, a_repro_carries_its_golden, selftest_names_a_case_that_notices_nothing;
        Needs::Both(&["pocl-7.1"], "PROOFMARK_TEST_CC") => the_c_program_shows_a_real_defect_without_proofmark, the_c_program_replays_products_and_builtins;
        Needs::Nothing => selftest_passes_a_sound_case;
    ]
}

fn a_repro_needs_nothing_from_its_suite(bench: &mut Bench) {
    bench.write(
        "suite/kernels/copy it.cl",
        "kernel void k(global uchar *out, global uchar *x) { out[get_global_id(0)] = x[get_global_id(0)]; }",
    );
    bench.write("suite/data/x2.bin", [1, 2]);
    bench.write("suite/data/x3.bin", [1, 2, 4]);
    let case = "op = 'kernel'\nmatrix.n = [2, 3]\nkernel = { opencl = 'copy it.cl', entry = 'k', global = ['n'], args = ['out', 'x'] }
inputs.x = { type = 'u8', shape = ['n'], file = '../../data/x${n}.bin' }\noutputs.out = { type = 'u8', shape = ['n'], ramp = { start = 1, step = 1 } }";
    bench.write("suite/cases/deep/copy.toml", case);
    bench.proofmark(&["run", "--suite", "suite", "--out", "out", "--no-rerun"]).expect(1, "1 passed, 1 failed");
    bench.proofmark(&["repro", "out", "n=9"]).expect(2, "no test with");
    bench.proofmark(&["repro", "out", "deep/copy", "--out", "sent"]).expect(0, "wrote sent");
    bench.proofmark(&["repro", "out", "deep/copy", "--out", "sent"]).expect(2, "exists");
    bench.write("suite/data/x3.bin", [1, 2, 3]);
    bench.proofmark(&["repro", "out", "deep/copy"]).expect(2, "has changed since the run");

    fs::remove_dir_all(bench.path("suite")).unwrap();
    let again = bench.run(&["--suite", "sent", "--no-rerun"]);
    again.expect("deep/copy", Status::Fail, "[2] expected 3 (0x03), got 4 (0x04)");
    let actual: Vec<_> =
        fs::read_dir(bench.path("sent/actual")).unwrap().map(|file| fs::read(file.unwrap().path()).unwrap()).collect();
    assert!(
        actual.iter().any(|bytes| bytes.ends_with(&[1, 2, 4])) && bench.read("sent/stack.json").contains("libpocl")
    );
}

fn a_repro_carries_its_golden(bench: &mut Bench) {
    bench.write("cases/count.toml", golden_counting("[3, 4]"));
    bench.proofmark(&["bless", "--suite", ".", "--device", "opencl"]).expect(0, "");
    bench.proofmark(&["run", "--suite", ".", "--out", "out"]).expect(0, "2 passed");
    bench.proofmark(&["repro", "out", "count::n=4::opencl-pocl-0", "--out", "sent"]).expect(0, "");
    bench.run(&["--suite", "sent"]).expect("count", Status::Pass, "");
}

fn run_c_program(bench: &Bench, repro: &str) -> Outcome {
    let script =
        "cd \"$1\"/standalone && \"$0\" -Wall -Wno-unused-variable -Werror repro.c -o repro -lOpenCL && ./repro";
    Outcome::of(bench.command("sh").args(["-c", script, &std::env::var("PROOFMARK_TEST_CC").unwrap(), repro]))
}

fn the_c_program_replays_products_and_builtins(bench: &mut Bench) {
    let tests = [
        "gemm/overlays::kernel=dot_2x2,shape=8x24x16::",
        "builtin/convert/f32_to_integer::from=f32,to=char,mode=_rte::",
    ];
    for (test, repro) in tests.into_iter().zip(["product", "builtin"]) {
        let ran = bench.run(&[test, "--device", "opencl"]);
        bench.proofmark(&["repro", ran.folder.to_str().unwrap(), test, "--out", repro]).expect(0, "");
        run_c_program(bench, repro).expect(0, ".out: ");
        let files = fs::read_dir(bench.path(repro).join("standalone")).unwrap().map(|file| file.unwrap().path());
        let mut outputs = files.filter(|path| path.extension().is_some_and(|extension| extension == "out"));
        assert!(
            outputs.all(|path| fs::read(path).unwrap().iter().any(|byte| *byte != proofmark::attempt::POISONS[0])),
            "{test}"
        );
    }
}

fn the_c_program_shows_a_real_defect_without_proofmark(bench: &mut Bench) {
    bench
        .proofmark(&["run", "defects/zero_trip_loop", "--strict", "--no-rerun", "--out", "out"])
        .expect(1, "[5] expected 0 (0x00000000), got 1");
    bench.proofmark(&["repro", "out", "zero_trip_loop", "--out", "sent"]).expect(0, "");
    run_c_program(bench, "sent").expect(0, "o.out: ");
    assert_eq!(fs::read(bench.path("sent/standalone/o.out")).unwrap()[20], 1);
}

fn selftest_names_a_case_that_notices_nothing(bench: &mut Bench) {
    bench.write("cases/sharp.toml", counting("[4]"));
    bench.write("cases/blunt.toml", counting("[4]").replace("ramp =", "absolute = 4e9, ramp ="));
    let outcome = bench.proofmark(&["selftest", "--suite", "."]);
    outcome
        .expect(1, "blunt does not notice a flipped bit in `out`, swapped lanes in `out`\n")
        .expect(1, "1 of 2 cases noticed every corruption");
}

fn selftest_passes_a_sound_case(bench: &mut Bench) {
    bench.write("cases/copy.toml", copying("[1, 100]"));
    bench.proofmark(&["selftest", "--suite", "."]).expect(0, "ok: 1 of 1 case");
}
