//! The `gemm` operation: planted faults, a real one, overlays and timing.

use std::time::Duration;

use proofmark::device::{Device, DeviceInfo, Gemm, Matrix, Memory, Product};
use proofmark::internals;
use proofmark::internals::{Attempt, Options, Settings, Suite};
use proofmark::results::Status;

use crate::support::{Needs, POCL, Ran, Sandbox, snapshot, tests};

pub fn tests() -> Vec<libtest_mimic::Trial> {
    tests![
        Needs::Nothing => one_wrong_element_in_4096_cubed_is_located, a_minimum_rate_is_held, mistakes_are_explained,
            a_library_that_slips_in_a_batch_or_a_complex_product_fails, a_change_late_in_a_large_input_is_found;
        POCL => planted_faults_fail, narrower_arithmetic_fails, overlays_stand_side_by_side;
        Needs::Drivers(&["rusticl"]) => rusticl_cuts_a_long_sum_short
    ]
}

/// C = A times B transposed, in f32 or f16, with one fault in each kernel.
const KERNELS: &str = r"
enum { RIGHT, LAST_STEP, TF32, F16_SUMS, SQUARE_ONLY, READS_C, SKIPS_ONE, IN_PADDING, CHANGES_A };

#ifdef GEMM_F16
#define Real half
#define LOAD(from, at) vload_half(at, from)
#define STORE(to, at, value) vstore_half(value, at, to)
#else
#define Real float
#define LOAD(from, at) from[at]
#define STORE(to, at, value) to[at] = value
#endif

float to_11_bits(float value) { return as_float((as_uint(value) + 0x1000) & 0xffffe000); }

void multiply(global Real *a, global Real *b, global Real *c, int k, int m, int n, int ldc, int fault) {
    int column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (int step = 0; step < k - (fault == LAST_STEP); step++) {
        float x = LOAD(a, (fault == SQUARE_ONLY ? row % n : row) * k + step), y = LOAD(b, column * k + step);
        sum += fault == TF32 ? to_11_bits(x) * to_11_bits(y) : x * y;
        if (fault == F16_SUMS) sum = to_11_bits(sum);
    }
    if (fault == READS_C) sum += 0 * LOAD(c, row * ldc + column);
    if (fault != SKIPS_ONE || row != 2 || column != 1) STORE(c, row * ldc + column, sum);
    if (fault == IN_PADDING && row == 1 && column == 0) STORE(c, ldc + n, 0.0f);
    if (fault == CHANGES_A && row == 0 && column == 0) STORE(a, 0, 99.0f);
}

#define ENTRY(name, fault) \
    kernel void name(global Real *a, global Real *b, global Real *c, int k, int m, int n, int ldc) { \
        multiply(a, b, c, k, m, n, ldc, fault); \
    }
ENTRY(right, RIGHT) ENTRY(last_step, LAST_STEP) ENTRY(tf32, TF32) ENTRY(f16_sums, F16_SUMS)
ENTRY(square_only, SQUARE_ONLY) ENTRY(reads_c, READS_C) ENTRY(skips_one, SKIPS_ONE)
ENTRY(in_padding, IN_PADDING) ENTRY(changes_a, CHANGES_A)
";

/// Runs a case over a folder of these kernels. `keys` ends in a `[matrix]`.
fn run_overlays(sandbox: &Sandbox, kernels: &[&str], keys: &str) -> Ran {
    sandbox.write("cases/folder/all.cl", KERNELS);
    for kernel in kernels {
        let description = format!(
            r#"{{"kernel_name": "{kernel}", "source": "all.cl", "types": ["f16", "f32"], "conditions": ["k > 1"],
                "global_size": ["n", "m"], "local_size": [1, 1], "argument_order": ["a", "b", "c", "k", "m", "n", "ldc"]}}"#
        );
        sandbox.write(&format!("cases/folder/{kernel}.json"), description);
    }
    let case =
        format!("op = 'gemm'\nimplementation = '${{kernel.path}}'\n{keys}\nkernel = {{ files = 'folder/*.json' }}");
    sandbox.run_case(&case, "opencl")
}

fn planted_faults_fail(sandbox: &mut Sandbox) {
    let kernels = ["right", "last_step", "square_only", "reads_c", "skips_one", "in_padding", "changes_a"];
    let ran = run_overlays(sandbox, &kernels, "shape = ['m', 3, 6]\npadding = [0, 0, 2]\n[matrix]\nm = [3, 4]");
    ran.expect("m=4,kernel=right", Status::Pass, "");
    ran.expect("m=4,kernel=last_step", Status::Fail, "12 of 12 elements differ");
    ran.expect("m=4,kernel=reads_c", Status::Fail, "the NaN may be from padding, or from C");
    ran.expect("m=4,kernel=skips_one", Status::Fail, "never written");
    ran.expect("m=4,kernel=in_padding", Status::Fail, "4 bytes outside it changed\n  byte 0 past row 1");
    ran.expect("m=4,kernel=changes_a", Status::Fail, "a: this input was changed");
    ran.expect("m=3,kernel=square_only", Status::Pass, "");
    let test = ran.expect("m=4,kernel=square_only", Status::Fail, "3 of 12 elements differ");
    assert_eq!(test.evidence.timing.as_ref().unwrap().samples.len(), 4, "a wrong round does not end a timed test");
    assert!(test.evidence.files.iter().any(|file| file.ends_with("c.difference.png")));
    let account = test.message.as_deref().unwrap().lines().take_while(|line| !line.starts_with("repeat:"));
    snapshot("gemm_square_only", &account.collect::<Vec<_>>().join("\n"));
}

fn narrower_arithmetic_fails(sandbox: &mut Sandbox) {
    let keys = "type = '${type}'\ndata = '${data}'\nshape = [8, 8, 40]\n[matrix]\ntype = ['f16', 'f32']\ndata = ['wide', 'real']";
    let ran = run_overlays(sandbox, &["right", "tf32", "f16_sums"], keys);
    for (data, rule) in [("wide", "(exact)"), ("real", "(within the forward error bound)")] {
        for (element, fault) in [("f32", "tf32"), ("f16", "f16_sums")] {
            ran.expect(&format!("type={element},data={data},kernel=right"), Status::Pass, "");
            ran.expect(&format!("type={element},data={data},kernel={fault}"), Status::Fail, rule);
        }
    }
}

fn overlays_stand_side_by_side(sandbox: &mut Sandbox) {
    let keys = "shape = [4, 4, 'k']\nalpha = 'alpha'\n[matrix]\nk = [1, 8]\nalpha = [1, 2]";
    let ran = run_overlays(sandbox, &["right", "last_step"], keys);
    ran.expect("k=1,alpha=1,kernel=right", Status::Skip, "the kernel needs k > 1");
    ran.expect("k=8,alpha=2,kernel=right", Status::Skip, "the kernel needs alpha = 1");
    for (kernel, status) in [("right", Status::Pass), ("last_step", Status::Fail)] {
        let timing = ran.expect(&format!("k=8,alpha=1,kernel={kernel}"), status, "").evidence.timing.as_ref().unwrap();
        assert_eq!((timing.samples.len(), timing.gflops), (4, Some(256.0 / timing.median().unwrap() / 1e9)));
    }
    let line = |start: &str| ran.outcome.text.lines().find(|line| line.trim().starts_with(start)).unwrap_or_default();
    let heading = line("gemm on opencl-pocl-0");
    let row = line("f32 4x4x8 row NT");
    assert!(
        heading.contains("last_step") && heading.contains("right") && row.contains("(fail)"),
        "{}",
        ran.outcome.text
    );
}

fn a_minimum_rate_is_held(sandbox: &mut Sandbox) {
    let case =
        "op = 'gemm'\nshape = [9, 9, 9]\ntiming = { repeat = 2, min_gflops = 'least' }\n[matrix]\nleast = [0, 999999]";
    let ran = sandbox.run_case(case, "host");
    assert_eq!(ran.expect("least=0", Status::Pass, "").evidence.timing.as_ref().unwrap().samples.len(), 2);
    ran.expect("least=999999", Status::Fail, "too slow");
}

fn rusticl_cuts_a_long_sum_short(sandbox: &mut Sandbox) {
    let case = "op = 'gemm'\nimplementation = 'clblast'\nshape = [4, 4, 2_000_000]\ndata = 'ones'\ntimeout = 200\ntiming.repeat = 0";
    sandbox.run_case(case, "opencl").expect("case", Status::Fail, "expected 2000000.0 (0x49f42400), got 10485");
}

/// How a [`Faulty`] device goes about a product, given the sound device.
type Misdeed = fn(&dyn Device, Product) -> proofmark::device::Result<Duration>;

struct Faulty(Box<dyn Device>, Misdeed);

impl Device for Faulty {
    fn signature(&self) -> proofmark::device::Result<String> {
        self.0.signature()
    }

    fn describe(&self) -> proofmark::device::Result<DeviceInfo> {
        self.0.describe()
    }

    fn memory(&self) -> proofmark::device::Result<&dyn Memory> {
        self.0.memory()
    }

    fn gemm(&self) -> proofmark::device::Result<&dyn Gemm> {
        Ok(self)
    }
}

impl Gemm for Faulty {
    fn multiply(&self, product: &Product) -> proofmark::device::Result<Duration> {
        self.1(&*self.0, *product)
    }
}

/// Runs a case with these keys on the host, and gives its failure.
#[track_caller]
fn failure(sandbox: &Sandbox, keys: &str, misdeed: Misdeed) -> String {
    sandbox.write("case.toml", format!("op = 'gemm'\n{keys}"));
    let suite = Suite::load(&[sandbox.path("case.toml")], &Options::default(), &|_| true).unwrap();
    let device = Faulty((internals::HOST.open)(0).unwrap(), misdeed);
    let info = device.describe().unwrap();
    let settings = Settings::default();
    let attempt = &mut Attempt::new(&internals::HOST.api, &info, &settings, "case", "");
    let fault = suite.cases[0].variants[0].operation.run(&device, attempt).unwrap_err();
    assert_eq!(fault.status(), Status::Fail, "{fault}");
    fault.to_string()
}

/// Multiplies, and then adds 1 to f32 number `at` of C.
fn off_by_one(device: &dyn Device, product: Product, at: usize) -> proofmark::device::Result<Duration> {
    let time = device.gemm()?.multiply(&product)?;
    let mut bytes = [0; 4];
    device.memory()?.read(product.c.buffer, 4 * at, &mut bytes)?;
    device.memory()?.write(product.c.buffer, 4 * at, &(f32::from_le_bytes(bytes) + 1.0).to_le_bytes())?;
    Ok(time)
}

fn one_wrong_element_in_4096_cubed_is_located(sandbox: &mut Sandbox) {
    let fault = failure(sandbox, "shape = [4096, 4096, 4096]", |device, it| off_by_one(device, it, 2731 * 4096 + 1365));
    assert!(fault.starts_with("c: 1 of 16777216 elements differ (exact)\n  [2731, 1365]"), "{fault}");
}

fn a_change_late_in_a_large_input_is_found(sandbox: &mut Sandbox) {
    let fault = failure(sandbox, "shape = [4200, 1, 1024]", |device, it| {
        let time = device.gemm()?.multiply(&it)?;
        device.memory()?.write(it.a.buffer, 17_000_000, &[7]).map(|()| time)
    });
    assert!(fault.starts_with("a: this input was changed") && fault.contains("byte 17000000: "), "{fault}");
}

fn a_library_that_slips_in_a_batch_or_a_complex_product_fails(sandbox: &mut Sandbox) {
    let slips: [(Misdeed, &str); 5] = [
        (|device, it| device.gemm()?.multiply(&Product { a: Matrix { conjugated: false, ..it.a }, ..it }), "differ"),
        (|device, it| device.gemm()?.multiply(&Product { alpha: [it.alpha[0], 0.0], ..it }), "differ"),
        (|device, it| device.gemm()?.multiply(&Product { count: it.count - 1, ..it }), "[0, 0] in matrix 2"),
        (
            |device, it| device.gemm()?.multiply(&Product { b: Matrix { stride: it.b.stride - 1, ..it.b }, ..it }),
            "matrix 1",
        ),
        (
            |device, it| off_by_one(device, it, 2 * (2 * it.c.stride + 3 * it.c.leading + 4) + 1),
            "the imaginary part of [3, 4] in matrix 2",
        ),
    ];
    // The larger is checked by checksums.
    for shape in [[5, 6, 3], [130, 120, 100]] {
        let keys = format!(
            "shape = {shape:?}\ncomplex = true\ntranspose_a = true\nconjugate_a = true\nalpha_imaginary = 2\n\
             batch = 3\ngaps = [0, 1, 5]"
        );
        for (misdeed, words) in slips {
            let fault = failure(sandbox, &keys, misdeed);
            assert!(fault.contains(words), "{fault}");
        }
    }
}

fn mistakes_are_explained(sandbox: &mut Sandbox) {
    let overlay = |size: &str, letter: &str| {
        format!(r#"{{"kernel_name": "k", "global_size": ["{size}"], "argument_order": ["a", "b", "c", "{letter}"]}}"#)
    };
    for (name, description) in
        [("letter", overlay("n", "q")), ("size", overlay("w/4", "k")), ("alone", overlay("n", "k"))]
    {
        sandbox.write(&format!("cases/{name}.json"), description);
        sandbox.write(
            &format!("cases/{name}.toml"),
            format!("op = 'gemm'\nshape = [4, 4, 4]\nimplementation = '{name}.json'"),
        );
    }
    let cases = [
        ("names", "shape = [0, 1, 1]\nimplementation = 'cublass'\ntype = 'i32'"),
        ("huge", "shape = [65536, 65536, 1]\nalpha = 1e99\narithmetic = 'f16'"),
        ("loose", "shape = [4, 4, 2048]\ntype = 'f16'\narithmetic = 'f16'\ndata = 'real'"),
        ("inexact", "shape = [4, 4, 4]\nbeta = 0.5\ntuning.XgemmDirect = { WGD = 8, KWD = 1 }"),
    ];
    let more = [
        ("pairs", "shape = [4, 4, 4]\ntype = 'e4m3'\ntype_b = 'f16'\ngaps = [1, 0, 0]\nconjugate_b = true"),
        ("unmodelled", "shape = [4, 4, 100]\nimplementation = 'cublaslt'\ntype = 'e4m3'\ndata = 'modelled'"),
        ("whole", "shape = [4, 4, 4]\ntype = 'i8'\ndata = 'real'\nalpha = 0.5\ncomplex = true"),
    ];
    for (name, keys) in cases.into_iter().chain(more) {
        sandbox.write(&format!("cases/{name}.toml"), format!("op = 'gemm'\n{keys}"));
    }
    snapshot("gemm_mistakes", &sandbox.proofmark(&["check", "--suite", "cases"]).expect(2, "19 mistakes").text);
}
