//! Storage cases through the bounce buffer, and what they do to the scratch folder.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::time::{Duration, Instant};
use std::{fs, thread};

use proofmark::results::Status;
use proofmark::tensor::{mix, random_bytes, sha256};
use rustix::process::{Pid, Signal, geteuid, kill_process};

use crate::support::{Needs, POCL, Sandbox, snapshot, tests};

pub fn tests() -> Vec<libtest_mimic::Trial> {
    tests![
        POCL => the_round_trip_has_one_sha256_and_is_labelled;
        Needs::Nothing => mistakes_are_explained, every_corruption_is_noticed, a_folder_without_room_is_an_error,
            a_folder_that_cannot_be_written_is_an_error, ctrl_c_leaves_only_the_users_files;
    ]
}

fn case(size: &str) -> String {
    format!(
        "op = 'storage'\nfiles.'../mine'.size = '{size}'\nbuffers.b.size = 9\ntransfers = [{{ read = '../mine', buffer = 'b', size = 9 }}]\n"
    )
}

fn files_in_scratch(sandbox: &Sandbox) -> Vec<String> {
    let entries = walkdir::WalkDir::new(sandbox.path("disk")).min_depth(1).into_iter().flatten();
    entries.map(|entry| entry.file_name().to_string_lossy().into()).collect()
}

fn the_round_trip_has_one_sha256_and_is_labelled(sandbox: &mut Sandbox) {
    sandbox.write("disk/mine", "kept");
    let ran = sandbox.run(&["storage/round_trip", "--scratch", "disk", "--require", "opencl+direct"]);
    ran.outcome.expect(1, "direct");
    let mut source = vec![0; 1 << 20];
    random_bytes(mix(0, 0), &mut source);
    for device in ["host", "pocl"] {
        let evidence = &ran.expect(device, Status::Pass, "").evidence;
        assert_eq!([&evidence.digests["1.data"], &evidence.digests["2.copy"]], [&sha256(&source); 2]);
        assert_eq!(evidence.path.as_deref(), Some("bounce-buffer"));
    }
    assert_eq!(files_in_scratch(sandbox), ["mine"]);
}

fn mistakes_are_explained(sandbox: &mut Sandbox) {
    let head = "op = 'storage'\nfiles.source.size = 99\nbuffers.data.size = 99\ntransfers = [";
    let names = "
  { read = 'sorce', buffer = 'data', size = 0 },
  { write = 'source', buffer = 'data', size = 99, buffer_offset = 1, threads = 4, pieces = 2 },
  { buffer = 'data', size = 1 },";
    let order = "
  { read = 'source', buffer = 'data', size = 1, api = 'batch', together = true },
  { write = 'source', buffer = 'data', size = 1, api = 'batch', together = true },";
    for (name, transfers) in [("names", names), ("none", ""), ("order", order)] {
        sandbox.write(&format!("cases/{name}.toml"), format!("{head}{transfers}\n]\n"));
    }
    snapshot("storage_mistakes", &sandbox.proofmark(&["check", "--suite", "cases"]).expect(2, "8 mistakes").text);
}

fn every_corruption_is_noticed(sandbox: &mut Sandbox) {
    let cases = ["storage/round_trip", "storage/growth", "storage/end_of_file", "storage/read_only"];
    sandbox.proofmark(&[&["selftest", "--device", "host"], &cases[..]].concat()).expect_all_noticed(4);
}

fn a_folder_without_room_is_an_error(sandbox: &mut Sandbox) {
    sandbox.run_case(&case("1 << 50"), "host").expect("case", Status::Error, "the scratch folder is too full");
}

fn a_folder_that_cannot_be_written_is_an_error(sandbox: &mut Sandbox) {
    // Permissions do not stop root, and a file in the folder's place does.
    if geteuid().is_root() {
        sandbox.write("disk", "");
    } else {
        fs::create_dir(sandbox.path("disk")).unwrap();
        fs::set_permissions(sandbox.path("disk"), fs::Permissions::from_mode(0o555)).unwrap();
    }
    sandbox
        .proofmark(&["run", "storage/round_trip", "--scratch", "disk"])
        .expect(2, "cannot write in the scratch folder");
}

fn ctrl_c_leaves_only_the_users_files(sandbox: &mut Sandbox) {
    sandbox.write("disk/mine", "kept");
    sandbox.write("long.toml", case("4 MiB") + "timing.repeat = 60000\n");
    let mut command = sandbox.command(env!("CARGO_BIN_EXE_proofmark"));
    command.args(["run", "--suite", "long.toml", "--device", "host", "--scratch", "disk"]);
    let mut run = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let started = Instant::now();
    while !files_in_scratch(sandbox).contains(&"0".into()) {
        assert!(started.elapsed() < Duration::from_secs(60), "the test made no file");
        thread::sleep(Duration::from_millis(5));
    }
    kill_process(Pid::from_child(&run), Signal::INT).unwrap();
    assert_eq!(run.wait().unwrap().code(), Some(2));
    assert_eq!((files_in_scratch(sandbox), sandbox.read("disk/mine")), (vec!["mine".into()], "kept".into()));
}
