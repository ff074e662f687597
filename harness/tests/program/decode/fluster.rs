//! fluster's suite files, and public streams where they are at hand.

use std::path::PathBuf;
use std::{env, fs};

use proofmark::results::Status;
use serde_json::json;

use super::{SMALL_MD5, ascend, stream};
use crate::support::{Needs, Outcome, Sandbox, example, tests};

pub fn tests() -> Vec<libtest_mimic::Trial> {
    tests![
        Needs::Nothing => each_vector_is_a_test, vectors_can_be_required, a_vector_behind_a_bad_link_is_no_skip, bad_suite_files_are_refused,
            upper_layers_and_screen_content_are_skips;
        Needs::Variable("PROOFMARK_TEST_SHARED") => public_vectors_and_streams_match;
    ]
}

fn suite(codec: &str, vectors: &[(&str, &str, &str)]) -> String {
    let vector = |(name, file, md5): &(&str, &str, &str)| json!({ "name": name, "input_file": file, "result": md5 });
    let vectors: Vec<_> = vectors.iter().map(vector).collect();
    format!("{:#}", json!({ "name": "OURS", "codec": codec, "test_vectors": vectors }))
}

fn each_vector_is_a_test(sandbox: &mut Sandbox) {
    let upper = SMALL_MD5.to_uppercase();
    let other = "0".repeat(32);
    let vectors = [
        ("right", "a.bit", &*upper),
        ("wrong", "a.bit", &other),
        ("absent", "a.bit", SMALL_MD5),
        ("empty", "a.bit", SMALL_MD5),
    ];
    sandbox.write("checkout/test_suites/h.264/OURS.json", format!("\u{feff}{}", suite("H.264", &vectors)));
    sandbox.write("checkout/test_suites/vp9/OTHER.json", suite("VP9", &[("foreign", "a.webm", SMALL_MD5)]));
    for (vector, bytes) in [("right", stream("small.h264")), ("wrong", stream("small.h264")), ("empty", Vec::new())] {
        sandbox.write(&format!("checkout/resources/OURS/{vector}/a.bit"), bytes);
    }
    let arguments = ["--suite", "checkout/test_suites", "--device", "host", "--no-rerun"];
    let ran = sandbox.run(&arguments);
    ran.expect("OURS::right", Status::Pass, "");
    ran.expect("OURS::wrong", Status::Fail, &format!("got      {SMALL_MD5}"));
    ran.expect("OURS::absent", Status::Skip, "fluster download OURS");
    ran.expect("OURS::empty", Status::Error, "it holds no frame");
    ran.expect("OTHER::foreign", Status::Skip, "not VP9");

    fs::rename(sandbox.path("checkout/resources"), sandbox.path("elsewhere")).unwrap();
    sandbox.run(&arguments).expect("OURS::right", Status::Skip, "--resources");
    sandbox.run(&[&arguments[..], &["--resources", "elsewhere"]].concat()).expect("OURS::right", Status::Pass, "");
}

fn upper_layers_and_screen_content_are_skips(sandbox: &mut Sandbox) {
    let of_upper_layer = "0".repeat(32);
    let vectors = [("base", "a.bit", SMALL_MD5), ("layered", "a.bit", &of_upper_layer)];
    sandbox.write("suite/SVC.json", suite("H.264", &vectors).replace("OURS", "JVT-SVC"));
    sandbox.write("resources/JVT-SVC/base/a.bit", stream("small.h264"));
    let upper_slice = [0, 0, 1, 0x60 | 20, 0x80, 1, 0x47, 0x88, 0x80];
    sandbox.write("resources/JVT-SVC/layered/a.bit", [&stream("small.h264")[..], &upper_slice].concat());

    let mut screen = stream("slices.h265");
    let sequence_set = screen.windows(5).position(|start| start == [0, 0, 1, 33 << 1, 1]).unwrap();
    let general_profile = sequence_set + 6;
    screen[general_profile] = 9;
    sandbox.write("suite/OURS.json", suite("H.265", &[("screen", "a.bit", SMALL_MD5)]));
    sandbox.write("resources/OURS/screen/a.bit", screen);

    let ran = sandbox.run(&["--suite", "suite", "--device", "host"]);
    ran.expect("::base", Status::Pass, "");
    ran.expect("::layered", Status::Skip, "several layers");
    ran.expect("::screen", Status::Skip, "does not decode H.265 Screen-Extended profile");
}

fn vectors_can_be_required(sandbox: &mut Sandbox) {
    sandbox.write("suite/OURS.json", suite("H.264", &[("here", "a.bit", SMALL_MD5), ("absent", "a.bit", SMALL_MD5)]));
    sandbox.write("suite/OTHER.json", suite("VP9", &[("foreign", "a.webm", SMALL_MD5)]));
    sandbox.write("vectors/OURS/here/a.bit", stream("small.h264"));
    let ran = sandbox.run(&["--suite", "suite", "--device", "host", "--resources", "vectors", "--require-vectors"]);
    ran.outcome.expect(2, "1 passed, 1 could not run, 1 skipped");
    ran.expect("absent", Status::Error, "fluster download OURS");

    sandbox.set("PROOFMARK_DEVICE", "host");
    sandbox.set("PROOFMARK_RESOURCES", "vectors");
    Outcome::of(&mut sandbox.command(example("own_suite"))).expect(0, "2 passed; 0 failed; 2 ignored");
    sandbox.set("PROOFMARK_REQUIRE_VECTORS", "1");
    Outcome::of(&mut sandbox.command(example("own_suite"))).expect(101, "2 passed; 1 failed; 1 ignored");
}

fn a_vector_behind_a_bad_link_is_no_skip(sandbox: &mut Sandbox) {
    sandbox.write("OURS.json", suite("H.264", &[("a", "a.bit", SMALL_MD5)]));
    std::os::unix::fs::symlink("unmounted", sandbox.path("resources")).unwrap();
    sandbox.proofmark(&["list", "--suite", "OURS.json"]).expect(2, "resources leads nowhere");
}

fn bad_suite_files_are_refused(sandbox: &mut Sandbox) {
    let sound = suite("H.264", &[("a", "a.bit", SMALL_MD5)]);
    for (text, words) in [
        (sound[..sound.len() - 9].into(), "not a fluster suite file"),
        (suite("H.264", &[]), "has no vectors"),
        (suite("H.264", &[("a", "a.bit", "")]), "32 hexadecimal digits"),
        (suite("H.264", &[("a", "../../a.bit", SMALL_MD5)]), "leads out of the resources folder"),
        (suite("H.264", &[("a", "a.bit", SMALL_MD5); 2]), "two vectors are called `a`"),
    ] {
        sandbox.write("suite.json", text);
        sandbox.proofmark(&["check", "--suite", "suite.json"]).expect(2, words);
    }
    sandbox.write("suite.json", sound);
    sandbox
        .proofmark(&["list", "--suite", "suite.json", "--resources", "nowhere"])
        .expect(2, "nowhere is not a folder");
}

fn public_vectors_and_streams_match(sandbox: &mut Sandbox) {
    ascend::install(sandbox);
    let video = PathBuf::from(env::var_os("PROOFMARK_TEST_SHARED").unwrap()).join("video");
    for line in fs::read_to_string(video.join("streams/MANIFEST.tsv")).unwrap().lines().skip(1) {
        let columns: Vec<_> = line.split('\t').collect();
        let file = video.join("streams").join(columns[0]);
        let md5 = columns[7];
        sandbox
            .write(&format!("cases/{}.toml", columns[0]), format!("op = 'decode'\nstream = {file:?}\nmd5 = '{md5}'"));
    }
    let vectors = video.join("test_suites/h.264/JVT-AVC_V1.json");
    // DVPP gives no 10-bit YUV.
    for (device, streams) in [("host", 5), ("ascend", 4)] {
        let ran = sandbox.run(&["--suite", vectors.to_str().unwrap(), "--device", device]);
        assert_eq!((ran.count(Status::Pass), ran.count(Status::Skip)), (7, 128), "{}", ran.outcome.text);
        let ran = sandbox.run(&["--suite", "cases", "--device", device]);
        assert_eq!((ran.count(Status::Pass), ran.count(Status::Skip)), (streams, 5 - streams), "{}", ran.outcome.text);
    }
}
