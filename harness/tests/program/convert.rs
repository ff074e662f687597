//! The `convert` operation: the goldens, and a user's kernels with the faults that real ones have had.

use proofmark::results::Status;

use crate::support::{Needs, POCL, Sandbox, snapshot, tests};

pub fn tests() -> Vec<libtest_mimic::Trial> {
    tests![
        Needs::Nothing => the_host_checks_the_goldens, a_wrong_golden_fails, mistakes_are_explained;
        POCL => a_kernel_gives_the_hosts_digests, a_users_kernel_is_judged
    ]
}

/// Full-range BT.601 in floating point, with the planes apart.
const KERNELS: &str = r"
enum { RIGHT, WRAPS, EVEN_ONLY, ONE_PITCH, OVERRUNS, SCRIBBLES };

void convert(global uchar *source, int source_pitch, global uchar *y, int pitch, global uchar *uv,
             int chroma_pitch, int width, int height, int fault) {
    int left = 2 * get_global_id(0), top = 2 * get_global_id(1);
    if (left >= width || top >= height) return;
    float4 mean = 0;
    for (int i = 0; i < 4; i++) {
        int column = min(left + i % 2, width - 1), row = min(top + i / 2, height - 1);
        float4 bgra = convert_float4(vload4(column, source + row * source_pitch));
        y[row * pitch + (fault == OVERRUNS ? left + i % 2 : column)] = rint(dot(bgra, (float4)(.114f, .587f, .299f, 0)));
        mean += bgra / 4;
    }
    if (fault == SCRIBBLES && left == 2 && top == 2) source[2 * source_pitch + 11] ^= 1;
    if (fault == EVEN_ONLY && left + 1 == width) return;
    float2 chroma = (float2)(dot(mean, (float4)(.5f, -.331f, -.169f, 0)), dot(mean, (float4)(-.081f, -.419f, .5f, 0)));
    int2 whole = convert_int2_rte(chroma + 128);
    uchar2 bytes = fault == WRAPS ? convert_uchar2(whole & 255) : convert_uchar2_sat(whole);
    vstore2(bytes, 0, uv + top / 2 * (fault == ONE_PITCH ? pitch : chroma_pitch) + left);
}

#define ENTRY(name, fault) \
    kernel void name(global uchar *s, int sp, global uchar *y, int p, global uchar *uv, int cp, int w, int h) { \
        convert(s, sp, y, p, uv, cp, w, h, fault); \
    }
ENTRY(right, RIGHT) ENTRY(wraps, WRAPS) ENTRY(even_only, EVEN_ONLY)
ENTRY(one_pitch, ONE_PITCH) ENTRY(overruns, OVERRUNS) ENTRY(scribbles, SCRIBBLES)
";

const USERS_CASE: &str = r#"
extends = "bundled:convert/bars"
size = [33, 3]
tolerance = 1

[matrix]
format = ["nv12"]
standard = ["bt601"]
range = ["full"]
entry = ["right", "wraps", "even_only", "scribbles", "one_pitch", "overruns"]

[kernel]
opencl = "mine.cl"
entry = "${entry}"
arguments = ["source", "source_pitch", "y", "pitch", "uv", "chroma_pitch", "width", "height"]
"#;

fn the_host_checks_the_goldens(sandbox: &mut Sandbox) {
    let ran = sandbox.run(&["convert/", "--tier", "smoke"]);
    assert_eq!((ran.outcome.code, ran.count(Status::Pass)), (Some(0), 26), "{}", ran.outcome.text);
}

fn a_kernel_gives_the_hosts_digests(sandbox: &mut Sandbox) {
    let ran = sandbox.run(&["convert/bars::format=yuv444,standard=bt709,range=full"]);
    let [host, pocl] = ["::host", "::opencl"].map(|device| &ran.expect(device, Status::Pass, "").evidence);
    assert!(host.digests.len() == 3 && host.digests == pocl.digests && host.path != pocl.path);
}

fn a_wrong_golden_fails(sandbox: &mut Sandbox) {
    sandbox.write("cases/one.toml", "op = 'convert'\nformat = 'nv12'\nsize = [3, 3]\npattern = 'ramp'\ngolden = true");
    sandbox.proofmark(&["bless", "--suite", "."]).expect(0, "one.toml");
    let run = || sandbox.run(&["--suite", ".", "--device", "host"]);
    let digest = run().expect("one", Status::Pass, "").evidence.digests["uv"].clone();
    sandbox.write("golden/one.toml", sandbox.read("golden/one.toml").replace(&digest, &"0".repeat(64)));
    run().expect("one", Status::Fail, "uv: the digest differs from the golden");
}

fn a_users_kernel_is_judged(sandbox: &mut Sandbox) {
    sandbox.write("cases/mine.cl", KERNELS);
    let ran = sandbox.run_case(USERS_CASE, "opencl");
    assert!(ran.expect("=right", Status::Pass, "").evidence.worst_error.is_some());
    ran.expect("=one_pitch", Status::Fail, "uv: 34 bytes outside it changed\n  byte 94 past row 0");
    ran.expect("=overruns", Status::Fail, "outside it changed\n  byte 0 past row 0");
    ran.expect("=scribbles", Status::Fail, "source: this input was changed in");
    let wraps = ran.expect("=wraps", Status::Fail, "expected 255 (0xff), got 0 (0x00)");
    assert!(
        wraps.evidence.files.iter().any(|file| file.ends_with("uv.difference.png") && ran.folder.join(file).exists())
    );
    let message = ran.expect("=even_only", Status::Fail, "4 of 68 elements were never written").message.as_deref();
    let account = message.unwrap().lines().take_while(|line| !line.starts_with("repeat:"));
    snapshot("convert_unwritten_chroma", &account.collect::<Vec<_>>().join("\n"));
}

fn mistakes_are_explained(sandbox: &mut Sandbox) {
    let case = "op = 'convert'\nformat = 'nv12'\nsize = [64, 64]\npattern = 'all-colours'\ntolerance = 90\n\
                [kernel]\nentry = 'k'\narguments = ['source', 'y', 'u', 'v']\ncuda = 'absent.cu'";
    sandbox.write("bad.toml", case);
    snapshot("convert_mistakes", &sandbox.proofmark(&["check", "--suite", "bad.toml"]).expect(2, "4 mistakes").text);
}
