//! Older and odder installations of NVIDIA's libraries.

use std::fs;
use std::os::unix::fs::symlink;

use proofmark::results::Status;
use serde_json::json;

use super::{COPY, STAND_IN, devices, install, run, sound_cards};
use crate::fixtures::counting;
use crate::support::{Needs, Sandbox, example, tests};

pub fn tests() -> Vec<libtest_mimic::Trial> {
    tests![
        Needs::Nothing => each_card_and_driver_gets_the_newest_toolkit_that_serves, an_old_compiler_skips_what_it_lacks,
            copies_alone_do_not_meet_a_requirement, the_toolkits_stubs_break_nothing, a_missing_function_fails_only_its_tests,
            an_old_cufile_skips_what_it_lacks, an_integrated_gpu_says_so, a_known_failure_can_hang_on_the_compiler;
    ]
}

/// A copy of the stand-in as `file`, to which `name` is a link. The `missing` functions get other names.
fn add_library(sandbox: &Sandbox, name: &str, file: &str, missing: &[&str]) {
    let mut bytes = fs::read(example(STAND_IN)).unwrap();
    for function in missing {
        let entry = format!("{function}\0");
        let at = bytes.windows(entry.len()).position(|window| window == entry.as_bytes()).unwrap();
        bytes[at] = b'_';
    }
    sandbox.write(&format!("lib/{file}"), bytes);
    let _ = fs::remove_file(sandbox.path("lib").join(name));
    symlink(file, sandbox.path("lib").join(name)).unwrap();
}

fn each_card_and_driver_gets_the_newest_toolkit_that_serves(sandbox: &mut Sandbox) {
    install(sandbox, sound_cards(1));
    for (name, release) in [("13", "13.0.1"), ("12", "12.6.1"), ("11", "11.8.1")] {
        add_library(sandbox, &format!("libcublas.so.{name}"), &format!("libcublas.so.{release}"), &[]);
        add_library(
            sandbox,
            &format!("libnvrtc.so.{}", name.replace("11", "11.2")),
            &format!("libnvrtc.so.{release}"),
            &[],
        );
    }
    for (cuda, architecture, release) in
        [(13000, 90, "13.0"), (13000, 70, "12.6"), (12040, 90, "12.6"), (11080, 80, "11.8")]
    {
        install(sandbox, json!({ "cuda": cuda, "cards": [{ "architecture": architecture }] }));
        let card = devices(sandbox).remove(0).info;
        assert_eq!([card.version("nvrtc"), card.version("cublas")], [Some(release), Some(&format!("{release}.0"))]);
    }
}

fn an_old_compiler_skips_what_it_lacks(sandbox: &mut Sandbox) {
    install(sandbox, json!({ "cuda": 12080, "cards": [{ "architecture": 100 }] }));
    let skips = |release: &str| {
        add_library(sandbox, "libnvrtc.so.12", &format!("libnvrtc.so.{release}"), &[]);
        let listed = sandbox.proofmark(&["list", "builtin/cuda/composed", "--device", "cuda", "--reasons"]);
        let card = devices(sandbox).remove(0).info;
        (listed.text.matches("skip: needs dp4a: NVRTC 12.2 cannot").count(), card.has("sm_90"), card.has("sm_100"))
    };
    assert_eq!(["12.2", "12.3", "12.8"].map(skips), [(2, true, false), (0, true, false), (0, true, true)]);
}

fn a_known_failure_can_hang_on_the_compiler(sandbox: &mut Sandbox) {
    install(sandbox, json!({ "cuda": 12080, "cards": [{}] }));
    sandbox.write("suite/copy.toml", format!("{COPY}timing.min_gbps = 1e9"));
    let entry = "device = 'cuda'\nstack.nvrtc = '<12.8'\nreason = 'Made up.'\nsignatures = [{ test = 'copy', kind = 'too-slow' }]";
    sandbox.write("suite/known-failures.toml", format!("[[failure]]\n{entry}"));
    for (release, code, words) in [("12.6", 0, "2 known failures"), ("12.8", 1, "2 failed")] {
        add_library(sandbox, "libnvrtc.so.12", &format!("libnvrtc.so.{release}"), &[]);
        run(sandbox, &[]).outcome.expect(code, words);
    }
}

fn copies_alone_do_not_meet_a_requirement(sandbox: &mut Sandbox) {
    install(sandbox, json!({ "cuda": 11000, "cards": [{}] }));
    sandbox.write("suite/kernel.toml", counting("[4]"));
    run(sandbox, &["--require", "cuda"]).outcome.expect(1, "cuda-nvidia-0 cannot build the tests' kernels");
}

fn the_toolkits_stubs_break_nothing(sandbox: &mut Sandbox) {
    install(sandbox, json!({ "cuda": 11000, "cards": [{}] }));
    fs::create_dir(sandbox.path("stubs")).unwrap();
    for name in ["libcuda.so", "libnvrtc.so", "libnvidia-ml.so"] {
        fs::copy(example(STAND_IN), sandbox.path("stubs").join(name)).unwrap();
    }
    sandbox.set("LD_LIBRARY_PATH", std::env::join_paths(["stubs", "lib"].map(|folder| sandbox.path(folder))).unwrap());
    sandbox.write("suite/kernel.toml", counting("[4]"));
    let ran = run(sandbox, &[]);
    ran.outcome.expect(0, "2 passed");
    ran.expect("kernel", Status::Skip, "stubs/libnvrtc.so is a stub; take its folder off the library path");
    assert!(!ran.results.devices[0].libraries.iter().any(|file| file.contains("stubs")));

    // Images are often built with this link, and then it hides the driver.
    symlink("libcuda.so", sandbox.path("stubs/libcuda.so.1")).unwrap();
    install(sandbox, json!({ "cards": [{}], "init_status": 34 }));
    run(sandbox, &["--require", "cuda"]).outcome.expect(1, "stubs/libcuda.so is a stub");
}

fn a_missing_function_fails_only_its_tests(sandbox: &mut Sandbox) {
    install(sandbox, sound_cards(1));
    add_library(sandbox, "libcuda.so.1", "libcuda.so.470.57", &["cuDeviceGetUuid_v2", "cuMemcpyDtoD_v2"]);
    sandbox.write("suite/upload.toml", crate::fixtures::copying("[4]"));
    let ran = run(sandbox, &[]);
    ran.expect("upload", Status::Pass, "");
    ran.expect("copy::n=4", Status::Fail, "libcuda.so.1 has no function cuMemcpyDtoD_v2");
    assert_eq!(ran.results.devices[0].info.driver, "470.57");
}

fn an_old_cufile_skips_what_it_lacks(sandbox: &mut Sandbox) {
    install(sandbox, json!({ "cards": [{}], "batch_limit": 5 }));
    add_library(sandbox, "libcufile.so.0", "libcufile.so.1.5.1", &[]);
    let storage = |header: &str, api: &str| {
        let transfer = format!("{{ api = '{api}', read = 'f', buffer = 'b', size = '64 KiB', pieces = 16 }}");
        format!(
            "{header}\nop = 'storage'\nfiles.f.size = '64 KiB'\nbuffers.b.size = '64 KiB'\ntransfers = [{transfer}]"
        )
    };
    sandbox.write("storage/batch.toml", storage("", "batch"));
    sandbox.write("storage/stream.toml", storage("", "stream"));
    sandbox.write("storage/demands.toml", storage("path = 'direct'", "sync"));
    sandbox.write("storage/requires.toml", storage("path = 'direct'\nrequires = ['direct']", "sync"));
    sandbox.set("CUFILE_USE_PCIP2PDMA", "true");
    let ran = sandbox.run(&["--suite", "storage", "--device", "cuda"]);
    ran.expect("batch", Status::Pass, "");
    ran.expect("stream", Status::Skip, "needs cufile_streams: libcufile.so.0 has no function cuFileReadAsync");
    ran.expect("demands", Status::Error, "this cuFile does not tell which it took");
    ran.expect("requires", Status::Skip, "only with cuFile 1.15 to 1.20");
    assert_eq!(ran.results.devices[0].info.version("cufile"), Some("1.5.1"));

    // A wheel's file has no version in its name.
    fs::rename(sandbox.path("lib/libcufile.so.1.5.1"), sandbox.path("lib/libcufile.so.0")).unwrap();
    assert!(devices(sandbox)[0].info.version("cufile").unwrap().starts_with("sha256 "));
}

fn an_integrated_gpu_says_so(sandbox: &mut Sandbox) {
    install(sandbox, json!({ "cards": [{ "is_integrated": true }, {}] }));
    let cards = devices(sandbox).into_iter().map(|card| (card.info.shares_host_memory, card.info.has("ipc")));
    assert_eq!(cards.collect::<Vec<_>>(), [(true, false), (false, true)]);
}
