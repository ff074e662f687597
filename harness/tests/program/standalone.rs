//! The C program that `repro` writes gives the verdict that the test gives.

use std::fs;

use proofmark::results::{Status, Test};
use proofmark::tensor::sha256;

use crate::fixtures::{counting, golden_counting, misbehave};
use crate::support::{Needs, Outcome, Ran, Sandbox, tests};

pub fn tests() -> Vec<libtest_mimic::Trial> {
    tests![
        Needs::Both(&["pocl-3.1"], "PROOFMARK_TEST_CC") => every_rule_of_a_kernel_is_checked, digests_are_checked,
            images_are_checked, each_operation_is_checked, piglit_tests_are_checked, a_driver_that_dies_is_wrong,
            what_cannot_be_judged_is_neither;
        Needs::Both(&["pocl-3.1", "pocl-7.1", "rusticl"], "PROOFMARK_TEST_CC") => known_defects_tell_drivers_apart,
            what_is_only_recorded_is_not_wrong,
            guards_hold_on_a_device_with_another_alignment, program_variables_start_afresh;
    ]
}

/// A reproducer's program, built.
pub struct Program<'a> {
    sandbox: &'a Sandbox,
    folder: String,
}

impl<'a> Program<'a> {
    fn of(sandbox: &'a Sandbox, ran: &Ran, test: &Test) -> Self {
        let sent = (1..).map(|number| format!("sent{number}")).find(|sent| !sandbox.path(sent).exists()).unwrap();
        sandbox.proofmark(&["repro", ran.folder.to_str().unwrap(), &test.name, "--out", &sent]).expect(0, "");
        let folder = format!("{sent}/standalone");
        assert!(sandbox.path(&folder).exists(), "{}", sandbox.read(&format!("{sent}/README.txt")));
        let mut compiler = sandbox.command(std::env::var("PROOFMARK_TEST_CC").unwrap());
        compiler.current_dir(sandbox.path(&folder));
        Outcome::of(compiler.args(["-Wall", "-Wno-unused-variable", "-Werror", "repro.c", "-o", "repro", "-lOpenCL"]))
            .expect(0, "");
        Self { sandbox, folder }
    }

    #[track_caller]
    pub fn of_case(sandbox: &'a Sandbox, case: &str, status: Status) -> Self {
        let ran = sandbox.run_case(case, "opencl");
        Self::of(sandbox, &ran, ran.expect("case", status, ""))
    }

    #[track_caller]
    pub fn of_bundled(sandbox: &'a Sandbox, filter: &str, status: Status) -> Self {
        let ran = sandbox.run(&[filter, "--device", "opencl", "--no-rerun"]);
        Self::of(sandbox, &ran, ran.expect(filter, status, ""))
    }

    pub fn run(&self) -> Outcome {
        self.run_with(&[])
    }

    /// From another folder, as `git bisect run` does.
    fn run_with(&self, variables: &[(&str, &str)]) -> Outcome {
        let program = self.sandbox.path(&self.folder).join("repro");
        Outcome::of(self.sandbox.command(program).envs(variables.iter().copied()))
    }

    fn files(&self, extension: &str) -> Vec<std::path::PathBuf> {
        let files = fs::read_dir(self.sandbox.path(&self.folder)).unwrap().map(|file| file.unwrap().path());
        files.filter(|path| path.extension().is_some_and(|found| found == extension)).collect()
    }

    /// Stands for a driver that drops the launches.
    fn without_launches(&self) -> Outcome {
        let calls = format!("{}/calls.h", self.folder);
        self.sandbox.write(&calls, self.sandbox.read(&calls) + "#define launch(...)\n");
        let mut compiler = self.sandbox.command(std::env::var("PROOFMARK_TEST_CC").unwrap());
        compiler.current_dir(self.sandbox.path(&self.folder));
        Outcome::of(compiler.args(["repro.c", "-o", "repro", "-lOpenCL"])).expect(0, "");
        self.run()
    }
}

/// `o` is a copy of `x`, but for the fault that the entry names.
fn copying(entry: &str, input: &str, output: &str) -> String {
    format!(
        r"op = 'kernel'
inputs.x = {{ type = 'f32', {input} }}
outputs.o = {{ type = 'f32', {output} }}
[kernel]
entry = '{entry}'
global = [2]
args = ['o', 'x']
opencl_source = '''
#define COPY(name, fault) kernel void name(global uint *o, global uint *x) {{ int i = get_global_id(0); if (i) {{ fault }} o[i] = x[i]; }}
COPY(right, )
COPY(leaves_one, return;)
COPY(strays, o[-1] = 0;)
COPY(changes_input, o[i] = x[i]++; return;)
'''"
    )
}

fn every_rule_of_a_kernel_is_checked(sandbox: &mut Sandbox) {
    let plain = "values = [1, -2.5]";
    let other_nan = "values = [1, 'bits:0xffc00001']";
    let poison = "values = [1, 'bits:0xa5a5a5a5']";
    let two_steps_away = "values = [1, 'bits:0xc0200002']";
    for (entry, input, output, complaint) in [
        ("right", other_nan, "values = [1, nan]", ""),
        ("right", other_nan, "values = [1, nan], nan_bits = true", "o[1]: expected NaN (0x7fc00000), got -NaN"),
        ("right", "values = [1, -0.0]", "values = [1, 0]", "o[1]: expected 0 (0x00000000), got -0 (0x80000000)"),
        ("right", two_steps_away, "values = [1, -2.5], ulp = 2", ""),
        ("right", two_steps_away, "values = [1, -2.5], ulp = 1", "expected -2.5 (0xc0200000), got -2.50000048"),
        ("right", "values = [1, inf]", "values = [1, 'max'], ulp = 9", "got inf"),
        ("right", poison, poison, ""),
        ("leaves_one", plain, "values = [1, 2], absolute = 1e30", "o[1]: never written"),
        ("strays", plain, plain, "around o: 4 of"),
        ("changes_input", plain, plain, "bytes that must not change did"),
    ] {
        let (status, code) = if complaint.is_empty() { (Status::Pass, 0) } else { (Status::Fail, 1) };
        Program::of_case(sandbox, &copying(entry, input, output), status).run().expect(code, complaint);
    }
}

fn digests_are_checked(sandbox: &mut Sandbox) {
    let digest = sha256(&[1f32.to_le_bytes(), 0x7fc0_0000u32.to_le_bytes()].concat());
    let output = format!("shape = [2], sha256 = '{digest}'");
    let case = |input| copying("right", input, &output);
    Program::of_case(sandbox, &case("values = [1, 'bits:0xffc00001']"), Status::Pass).run().expect(0, "RIGHT");
    Program::of_case(sandbox, &case("values = [1, 2]"), Status::Fail).run().expect(1, &format!("not {digest}"));

    // Its length spills the digest's padding into a block of its own.
    sandbox.write("blessed/cases/count.toml", golden_counting("[30]"));
    sandbox.proofmark(&["bless", "--suite", "blessed", "--device", "opencl"]).expect(0, "");
    let ran = sandbox.run(&["--suite", "blessed"]);
    let program = Program::of(sandbox, &ran, ran.expect("count", Status::Pass, ""));
    program.run().expect(0, "RIGHT");
    program.without_launches().expect(1, "out: the digest is");
}

fn images_are_checked(sandbox: &mut Sandbox) {
    let case = r"op = 'kernel'
images = { to = { channels = 'rgba', format = 'u8' }, from = { channels = 'rgba', format = 'u8' } }
samplers.edge = { addressing = 'clamp_to_edge' }
inputs.from = { type = 'u8', shape = [1, 2, 4], values = [1, 2, 3, 4, 5, 6, 7, 8] }
outputs.to = { type = 'u8', shape = [1, 2, 4], values = [5, 6, 7, 8, 5, 6, 7, LAST] }
[kernel]
entry = 'k'
global = [2]
args = ['to', 'from', 'edge']
opencl_source = '''kernel void k(write_only image2d_t to, read_only image2d_t from, sampler_t edge) {
    int x = get_global_id(0);
    write_imageui(to, (int2)(x, 0), read_imageui(from, edge, (int2)(x + 1, 0)));
}'''";
    Program::of_case(sandbox, &case.replace("LAST", "8"), Status::Pass).run().expect(0, "RIGHT");
    Program::of_case(sandbox, &case.replace("LAST", "9"), Status::Fail)
        .run()
        .expect(1, "to[7]: expected 9 (0x09), got 8");
}

fn each_operation_is_checked(sandbox: &mut Sandbox) {
    let gemm = "op = 'gemm'\nimplementation = 'simple'\ntype = 'f32'\nshape = [5, 7, 9]\noffsets = [1, 2, 3]\n";
    for case in [
        gemm,
        &format!("{gemm}data = 'real'\nbeta = 0.5"),
        "op = 'builtin'\nfunction = { name = 'frexp' }\ntype = 'f32'\nwidths = [1, 3]",
        "op = 'builtin'\nfunction = { name = 'exp', ulp = { f32 = 3 } }\ntype = 'f32'\nwidths = [1]",
        "op = 'convert'\npattern = 'random'\nsize = [10, 6]\nformat = 'nv12'",
        "op = 'generate'\nseed = 1\nbatch = 1",
    ] {
        let program = Program::of_case(sandbox, case, Status::Pass);
        program.run().expect(0, "RIGHT");
        program.without_launches().expect(1, "elements are wrong in round 2");
    }

    let copy =
        Program::of_case(sandbox, &crate::fixtures::copying("[100]").replace("pageable", "pinned"), Status::Pass);
    copy.run().expect(0, "RIGHT");
    let payload = copy.files("bin").into_iter().find(|file| fs::metadata(file).unwrap().len() == 100).unwrap();
    fs::write(payload, [0; 100]).unwrap();
    copy.run().expect(1, "was written as");
}

fn piglit_tests_are_checked(sandbox: &mut Sandbox) {
    let file = "/*!\n[config]\nkernel_name: k\n[test]\nname: right\narg_out: 0 buffer int3[1] 1 2 3
[test]\nname: wrong\narg_out: 0 buffer int3[1] 1 2 4
[test]\nname: differs\nexpect_test_fail: true\narg_out: 0 buffer int3[1] 1 2 4
!*/\nkernel void k(global int3 *o) { *o = (int3)(1, 2, 3); }";
    sandbox.write("piglit/lanes.cl", file);
    let ran = sandbox.run(&["--suite", "piglit/lanes.cl", "--no-rerun"]);
    let program = |name, status| Program::of(sandbox, &ran, ran.expect(name, status, ""));
    program("right", Status::Pass).run().expect(0, "RIGHT");
    program("wrong", Status::Fail).run().expect(1, "[2]: expected 4");
    program("differs", Status::Pass).run().expect(125, "does not pass by giving the expected values");
}

fn a_driver_that_dies_is_wrong(sandbox: &mut Sandbox) {
    misbehave(sandbox, "");
    let program = Program::of_case(sandbox, &counting("[13]"), Status::Pass);
    program.run_with(&[("FAULT", "crash-at-start")]).expect(1, "crashed with signal 6");
    program.run_with(&[("FAULT", "exit")]).expect(1, "the driver called exit");
    program.run_with(&[("FAULT", "hang"), ("REPRO_TIMEOUT", "1")]).expect(1, "no end after 1 s");
    fs::write(&program.files("cl")[0], "no kernel").unwrap();
    program.run().expect(1, "clBuildProgram failed");
}

fn what_cannot_be_judged_is_neither(sandbox: &mut Sandbox) {
    Program::of_case(sandbox, &golden_counting("[4]"), Status::Error)
        .run()
        .expect(125, "what `out` should hold is not known");

    let program = Program::of_case(sandbox, &counting("[4]"), Status::Pass);
    program.run_with(&[("REPRO_TIMEOUT", "0")]).expect(0, "RIGHT");
    program.run_with(&[("REPRO_TIMEOUT", "soon")]).expect(125, "REPRO_TIMEOUT");
    let expected = &program.files("expected")[0];
    fs::write(expected, "").unwrap();
    program.run().expect(125, "a file is damaged");
    fs::remove_file(expected).unwrap();
    program.run().expect(125, "a file cannot be read");

    let ran = sandbox.run_case("op = 'copy'\nsize = 8\nfrom.memory = 'device'\nto.memory = 'device'", "opencl");
    sandbox.proofmark(&["repro", ran.folder.to_str().unwrap(), "case", "--out", "bare"]).expect(0, "");
    assert!(sandbox.read("bare/README.txt").contains("There is no C program"));

    let ran = sandbox.run_case(&(counting("[4]") + "requires = ['cl_khr_fp16']"), "opencl");
    sandbox.proofmark(&["repro", ran.folder.to_str().unwrap(), "case", "--out", "skipped"]).expect(0, "");
    assert!(sandbox.read("skipped/README.txt").contains("the device skips it"));

    sandbox.use_drivers(&[]);
    program.run().expect(125, "CANNOT JUDGE");
}

fn known_defects_tell_drivers_apart(sandbox: &mut Sandbox) {
    for (case, bad, good, complaint) in [
        ("defects/switch_before_barrier", "pocl-3.1", "pocl-7.1", "elements are wrong"),
        ("defects/zero_trip_loop", "pocl-7.1", "pocl-3.1", "o[5]: expected 0 (0x00000000), got 1"),
        ("defects/sin_vector_lanes", "pocl-3.1", "rusticl", "allowed: "),
    ] {
        sandbox.use_drivers(&[bad]);
        let program = Program::of_bundled(sandbox, case, Status::Fail);
        program.run().expect(1, complaint);
        sandbox.use_drivers(&[good]);
        program.run().expect(0, "RIGHT");
    }
}

fn guards_hold_on_a_device_with_another_alignment(sandbox: &mut Sandbox) {
    sandbox.use_drivers(&["pocl-3.1"]);
    let program = Program::of_case(sandbox, &copying("strays", "values = [1, 2]", "values = [1, 2]"), Status::Fail);
    sandbox.use_drivers(&["rusticl"]);
    program.run().expect(1, "it is given copies").expect(1, "around o: 4 of");
}

fn program_variables_start_afresh(sandbox: &mut Sandbox) {
    sandbox.use_drivers(&["pocl-7.1"]);
    let case =
        "op = 'kernel'\noutputs.o = { type = 'i32', values = [41] }\n[kernel]\nentry = 'k'\nglobal = [1]\nargs = ['o']
options = ['-cl-std=CL3.0']\nopencl_source = 'global int calls = 40; kernel void k(global int *o) { *o = ++calls; }'";
    Program::of_case(sandbox, case, Status::Pass).run().expect(0, "RIGHT");
}

fn what_is_only_recorded_is_not_wrong(sandbox: &mut Sandbox) {
    sandbox.use_drivers(&["pocl-3.1"]);
    let case = |last| format!("recorded.within = 1\n{}", copying("right", "values = [1, 2]", last));
    Program::of_case(sandbox, &case("values = [1, 3]"), Status::Pass).run().expect(0, "RIGHT");
    Program::of_case(sandbox, &case("values = [1, 4]"), Status::Fail).run().expect(1, "o[1]: expected 4");

    // It does not saturate NaN to 0.
    sandbox.use_drivers(&["rusticl"]);
    let ran = sandbox.run(&["builtin/convert/f32_to_integer::from=f32,to=int,mode=_sat::", "--device", "opencl"]);
    let test = ran.expect("mode=_sat", Status::Pass, "");
    assert!(test.evidence.notes.iter().any(|note| note.starts_with("recorded")), "{test:?}");
    Program::of(sandbox, &ran, test).run().expect(0, "RIGHT");
}
