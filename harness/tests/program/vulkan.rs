//! Vulkan's drivers are found and told apart, and users' shaders get their arguments or a clear refusal.

use std::path::PathBuf;

use proofmark::results::Status;

use crate::support::{Needs, Outcome, Sandbox, tests};

pub const VULKAN: Needs = Needs::Variable("PROOFMARK_TEST_VULKAN");

pub fn tests() -> Vec<libtest_mimic::Trial> {
    tests![
        Needs::Nothing => mistakes_in_the_keys_are_found, a_portable_source_makes_no_test;
        VULKAN =>
            absent_drivers_are_skips_and_broken_ones_are_not,
            a_shader_gets_buffers_values_and_constants,
            a_launch_that_does_not_fit_the_shader_is_an_error,
            what_the_device_does_not_claim_is_skipped,
            stray_and_missing_writes_are_seen,
            a_hunt_leaves_a_case_that_needs_no_compiler,
            a_sweep_is_hashed_on_the_device,
            a_list_runs_a_shader_and_is_judged,
            a_hunt_tries_lists,
            only_claimed_cooperative_matrices_reach_the_driver;
    ]
}

fn installed(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("PROOFMARK_TEST_VULKAN").unwrap()).join(path)
}

/// Puts one driver in sight, and the shader compiler.
pub fn use_driver(sandbox: &mut Sandbox, driver: &str) {
    sandbox.set("VK_DRIVER_FILES", installed(&format!("vulkan/{driver}.json")));
    sandbox.set("PATH", installed("vulkan-tools/bin"));
}

const SCALE: &str = "#version 450
layout(local_size_x_id = 0) in;
layout(constant_id = 7) const int extra = 0;
layout(binding = 0) buffer O { int o[]; };
layout(binding = 1) uniform X { ivec4 x; };
layout(push_constant) uniform P { int factor; ivec2 shifts; };
void main() {
  uint i = gl_GlobalInvocationID.x;
  o[i] = x[i] * factor + shifts.y + extra + 1000 * int(gl_WorkGroupSize.x);
}";

const SCALED: &str = "op = 'kernel'
inputs.x = { type = 'i32', values = [1, 2, 3, 4] }
outputs.o = { type = 'i32', values = [2123, 2126, 2129, 2132] }
[kernel]
glsl = 'scale.comp'
entry = 'main'
global = [4]
local = [2]
args = ['o', { i32 = 3 }, 'x', { i32 = [10, 20] }]
constants = { 7 = { i32 = 100 } }";

/// A case whose shader has one work-item, and should leave 1 and 2 in `o`.
fn writing(preamble: &str, body: &str) -> String {
    format!(
        "op = 'kernel'\noutputs.o = {{ type = 'u32', values = [1, 2] }}\n\
         [kernel]\nentry = 'main'\nglobal = [1]\nargs = ['o']\nglsl_source = '''\n#version 450\n{preamble}\n\
         layout(binding = 0) buffer O {{ uint o[]; }};\nvoid main() {{ {body} }}'''"
    )
}

fn mistakes_in_the_keys_are_found(sandbox: &mut Sandbox) {
    sandbox.write("scale.comp", SCALE);
    for (old, new, words) in [
        ("glsl =", "vulkan_source = ''\nglsl =", "more than one source for Vulkan"),
        ("glsl =", "spirv =", "not a little-endian SPIR-V module"),
        ("glsl =", "vulkan =", "only a shader in `spirv`, `glsl` or `glsl_source` has constants"),
        ("{ 7 =", "{ extra =", "id is a whole number"),
        ("{ i32 = 100 }", "'x'", "a value with its type"),
    ] {
        sandbox.write("case.toml", SCALED.replace(old, new));
        sandbox.proofmark(&["check", "--suite", "case.toml"]).expect(2, words);
    }
}

fn a_portable_source_makes_no_test(sandbox: &mut Sandbox) {
    let case = "op = 'kernel'\noutputs.o = { type = 'i32', values = [1] }\n\
                kernel = { entry = 'k', global = [1], args = ['o'], portable_source = '' }";
    sandbox.write("cases/portable.toml", case);
    sandbox.write("cases/subset.toml", case.replace("portable_source", "vulkan_source"));
    let ran = sandbox.run(&["--suite", "cases", "--device", "vulkan"]);
    ran.expect("::vulkan", Status::Skip, "no Vulkan driver found; install");
    assert_eq!(ran.results.tests[0].case, "subset");
}

fn absent_drivers_are_skips_and_broken_ones_are_not(sandbox: &mut Sandbox) {
    let manifest = |library: &str| {
        format!(r#"{{"file_format_version": "1.0.0", "ICD": {{"api_version": "1.3.0", "library_path": "{library}"}}}}"#)
    };
    sandbox.set("VK_DRIVER_FILES", sandbox.path("drivers"));
    sandbox.write("drivers/gone.json", manifest("libvulkan_gone.so"));
    sandbox.write("drivers/32_bits.json", manifest("./32_bits.so"));
    sandbox.write("drivers/32_bits.so", [&b"\x7fELF\x01\x01\x01"[..], &[0; 999]].concat());
    sandbox.proofmark(&["devices"]).expect(0, "vulkan: no device").expect(0, "libvulkan_gone.so not found");

    for driver in ["lavapipe-22", "lavapipe-26"] {
        sandbox.write(
            &format!("drivers/{driver}.json"),
            std::fs::read(installed(&format!("vulkan/{driver}.json"))).unwrap(),
        );
    }
    sandbox.proofmark(&["devices"]).expect(0, "driver 22.3.6 (cpu)").expect(0, "vulkan-lavapipe-1");

    sandbox.write("drivers/damaged.json", manifest("./damaged.so"));
    sandbox.write("drivers/damaged.so", [0; 999]);
    sandbox.run(&["copy/one_buffer", "--device", "vulkan"]).outcome.expect(1, "damaged.json is broken");
}

fn a_shader_gets_buffers_values_and_constants(sandbox: &mut Sandbox) {
    use_driver(sandbox, "swiftshader");
    sandbox.write("cases/scale.comp", SCALE);
    sandbox.run_case(SCALED, "vulkan").expect("case", Status::Pass, "");
    sandbox.run_case(&SCALED.replace("100", "101"), "vulkan").expect("case", Status::Fail, "got 2124");

    Outcome::of(sandbox.command("glslangValidator").args(["-V", "cases/scale.comp", "-o", "cases/scale.spv"]))
        .expect(0, "");
    sandbox.set("PATH", "/nowhere");
    sandbox.run_case(SCALED, "vulkan").expect("case", Status::Skip, "neither glslangValidator nor glslc");
    let compiled = SCALED.replace("glsl = 'scale.comp'", "spirv = 'scale.spv'");
    sandbox.run_case(&compiled, "vulkan").expect("case", Status::Pass, "");
}

fn a_launch_that_does_not_fit_the_shader_is_an_error(sandbox: &mut Sandbox) {
    use_driver(sandbox, "swiftshader");
    sandbox.write("cases/scale.comp", SCALE);
    sandbox.write("cases/fixed.comp", SCALE.replace("local_size_x_id = 0", "local_size_x = 4"));
    sandbox.write("cases/third.comp", SCALE.replace("binding = 1", "binding = 2"));
    sandbox.write("cases/wrong.comp", SCALE.replace("x[i]", "y[i]"));
    for (old, new, words) in [
        ("'main'", "'mian'", "no compute shader `mian`; did you mean `main`"),
        ("{ i32 = 3 }, ", "", "has 2 push constants, and is given 1 value"),
        ("{ i32 = 3 }", "{ i64 = 3 }", "push constant 1 takes 4 bytes, not 8"),
        ("{ i32 = 3 }", "'null'", "takes only buffers and values"),
        ("{ 7 =", "{ 8 =", "no constant with the id 8"),
        ("{ i32 = 100 }", "{ i8 = 100 }", "constant 7 takes 4 bytes, not 1"),
        ("scale.comp", "fixed.comp", "`local` is [2, 1, 1], and the shader has groups of [4, 1, 1]"),
        ("scale.comp", "third.comp", "no buffer for binding 2 of set 0"),
        ("scale.comp", "wrong.comp", "shader.comp:9: 'y' : undeclared identifier"),
    ] {
        sandbox.run_case(&SCALED.replace(old, new), "vulkan").expect("case", Status::Error, words);
    }
}

fn what_the_device_does_not_claim_is_skipped(sandbox: &mut Sandbox) {
    let wide =
        writing("#extension GL_ARB_gpu_shader_int64 : require", "o[0] = 1; o[1] = uint((uint64_t(o[0]) << 33) >> 32);");
    use_driver(sandbox, "lavapipe-26");
    sandbox.run_case(&wide, "vulkan").expect("case", Status::Pass, "");
    use_driver(sandbox, "swiftshader");
    let uniforms = (1..100).map(|n| format!("layout(binding = {n}) uniform U{n} {{ uint u{n}; }};"));
    let uniforms: String = uniforms.collect();
    let reads: String = (1..100).map(|n| format!("o[0] += u{n};")).collect();
    for (case, words) in [
        (wide, "needs SPV_Int64, which the device lacks"),
        (writing("layout(local_size_x = 512) in;", ""), "needs 512 work-items in a group"),
        (writing("shared uint s[9000];", "o[0] = s[o[1]];"), "needs 36000 bytes of local memory"),
        (writing("layout(set = 4, binding = 0) buffer X { uint x; };", "o[0] = x;"), "needs 5 sets of descriptors"),
        (writing(&uniforms, &reads), "needs 99 uniform buffers"),
        (writing("layout(binding = 1, r32ui) uniform uimage2D i;", "o[0] = imageSize(i).x;"), "takes an image"),
        (writing("", "").replace("global = [1]", "global = [65536]"), "needs [65536, 1, 1] groups"),
    ] {
        sandbox.run_case(&case, "vulkan").expect("case", Status::Skip, words);
    }
}

fn only_claimed_cooperative_matrices_reach_the_driver(sandbox: &mut Sandbox) {
    let mma = |form: &str| format!("op = 'mma'\ntiles = 3\nform = 'coop_{form}'");
    let in_glsl = writing(
        "#extension GL_KHR_cooperative_matrix : require\n#extension GL_KHR_memory_scope_semantics : require",
        "coopMatStore(coopmat<uint, gl_ScopeSubgroup, 1, 2, gl_MatrixUseAccumulator>(1), o, 0, 2, 0);",
    );
    use_driver(sandbox, "lavapipe-26");
    sandbox.run_case(&mma("m8n8k8_s8_s32"), "vulkan").expect("case", Status::Pass, "");
    sandbox.run_case(&mma("m8n8k16_s8_s32"), "vulkan").expect("case", Status::Skip, "needs coop_m8n8k16_s8_s32");
    sandbox.run_case(&in_glsl, "vulkan").expect("case", Status::Skip, "only from Vulkan C");
}

fn stray_and_missing_writes_are_seen(sandbox: &mut Sandbox) {
    use_driver(sandbox, "lavapipe-26");
    sandbox.run_case(&writing("", "o[0] = 1;"), "vulkan").expect("case", Status::Fail, "never written: [1]");
    sandbox.run_case(&writing("", "o[0] = 1; o[1] = o[2] = 2;"), "vulkan").expect("case", Status::Fail, "past the end");
}

fn a_hunt_leaves_a_case_that_needs_no_compiler(sandbox: &mut Sandbox) {
    use_driver(sandbox, "lavapipe-22");
    sandbox.set("PATH", "/nowhere");
    let hunt = |flags: &str| {
        let line =
            format!("hunt --for 1ms --jobs 1 --device vulkan --grammar arithmetic --seed 416 --shrink 5m {flags}");
        sandbox.proofmark(&line.split(' ').collect::<Vec<_>>())
    };
    hunt("--out known").expect(0, "has the shape of vulkan/widened_comparison");
    hunt("--out strict --strict").expect(1, "1 new cause");
    sandbox.run(&["--suite", "strict/found", "--no-rerun"]).expect("::vulkan-lavapipe-0", Status::Fail, "differ");
    use_driver(sandbox, "lavapipe-26");
    sandbox.run(&["--suite", "strict/found"]).expect("::vulkan-lavapipe-0", Status::Pass, "");
}

fn a_list_runs_a_shader_and_is_judged(sandbox: &mut Sandbox) {
    use_driver(sandbox, "swiftshader");
    let list = "op = 'commands'
        queues = { a = 'out_of_order', b = 'in_order' }
        memory.o = { type = 'u32', values = [1, 2] }
        memory.result = { in = 'host', type = 'u32', shape = [2] }
        commands = [
          { gate = 'g' },
          { launch = { on = 'a', entry = 'main', global = [2], args = ['o'], gives.o = 'o[i] + 5', after = ['g'], name = 'e' } },
          { copy = { on = 'b', from = 'o', to = 'result', after = ['e'] } },
          { open = { gate = 'g', delay = 0.02 } },
          { finish = 'b' },
          { check = 'result' },
        ]
        kernel.constants.0.u32 = 5
        kernel.glsl_source = '''#version 450
        layout(constant_id = 0) const uint extra = 0;
        layout(binding = 0) buffer O { uint o[]; };
        void main() { o[gl_GlobalInvocationID.x] += extra; }'''";
    sandbox.run_case(list, "vulkan").expect("case", Status::Pass, "");
    sandbox.run_case(&list.replace("u32 = 5", "u32 = 6"), "vulkan").expect(
        "case",
        Status::Fail,
        "step 6 (check result)",
    );
    sandbox.run_case(&list.replace("global = [2]", "global = [3]"), "vulkan").expect(
        "case",
        Status::Fail,
        "past the end",
    );
}

fn a_hunt_tries_lists(sandbox: &mut Sandbox) {
    use_driver(sandbox, "lavapipe-26");
    let line = "hunt --for 1ms --jobs 1 --device vulkan --grammar commands --seed 0 --out hunted";
    sandbox.proofmark(&line.split(' ').collect::<Vec<_>>()).expect(0, "8 lists").expect(0, "nothing new");
}

/// Only hardware does so unasked.
fn a_sweep_is_hashed_on_the_device(sandbox: &mut Sandbox) {
    use_driver(sandbox, "lavapipe-26");
    let case = "op = 'sweep'\nfunction = 'floor'\ntype = 'f32'\nranges = [[1, 2]]\nhash = 'device'\nvulkan = {}";
    sandbox.run_case(case, "vulkan").outcome.expect(0, "paths: host-hash");
    sandbox.run_case(case, "vulkan").outcome.expect(0, "paths: device-hash");
    sandbox.run_case(&case.replace("{}", "{ call = 'rint(x)' }"), "vulkan").expect("case", Status::Fail, "got 2.0");
}
