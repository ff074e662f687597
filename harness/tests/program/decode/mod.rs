//! Video decoding, on the host and on the Ascend stand-in.

mod ascend;
mod fluster;

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use md5::{Digest, Md5};
use proofmark::device::decode::Codec;
use proofmark::internals::{Goldens, Packets, Place};
use proofmark::results::Status;

use crate::support::{Needs, Outcome, Ran, Sandbox, project, snapshot, tests};

pub fn tests() -> Vec<libtest_mimic::Trial> {
    let own = tests![
        Needs::Nothing => bundled_cases_pass_on_the_host, mistakes_are_all_reported, a_damaged_file_must_be_noticed,
            memory_does_not_grow_with_the_stream, higher_layers_are_ignored, too_many_slices_are_the_hosts_limit;
        Needs::Variable("PROOFMARK_TEST_FFMPEG") => goldens_agree_with_ffmpeg, the_manuals_command_gives_the_md5,
            interleaved_422_gives_ffmpegs_md5;
    ];
    [own, ascend::tests(), fluster::tests()].into_iter().flatten().collect()
}

/// Of the frames of small.h264, by ffmpeg.
const SMALL_MD5: &str = "1480265de763b42b5eec639cb9afa3d0";

fn stream(name: &str) -> Vec<u8> {
    fs::read(project("cases/decode/streams").join(name)).unwrap()
}

/// A case for small.h264, with more keys.
fn small(keys: &str) -> String {
    format!("op = 'decode'\nstream = 'bundled:decode/streams/small.h264'\n{keys}\n")
}

fn bundled_cases_pass_on_the_host(sandbox: &mut Sandbox) {
    let ran = sandbox.run(&["decode/", "--device", "host"]);
    ran.outcome.expect(0, "");
    assert!(ran.count(Status::Pass) > 50 && ran.count(Status::Pass) == ran.results.tests.len());
    assert_eq!(ran.expect("h265::stream=444", Status::Pass, "").evidence.path.as_deref(), Some("software"));
}

fn mistakes_are_all_reported(sandbox: &mut Sandbox) {
    sandbox.write("cases/numbers.toml", small("channels = 0\ntolerance = 1\nhidden = [12]\nlayout = 'p010'"));
    sandbox.write("cases/rgb.toml", small("layout = 'rgb'\ndamage = { kind = 'truncated', frame = 40 }"));
    sandbox.write("cases/md5.toml", small("md5 = 'abc'"));
    sandbox.write("cases/container.toml", "op = 'decode'\nstream = 'clip.mp4'\ncodec = 'h264'");
    sandbox.write("cases/clip.mp4", b"\0\0\0\x20ftypisom");
    sandbox.write("cases/other_codec.toml", small("codec = 'h265'"));
    snapshot("decode_mistakes", &sandbox.proofmark(&["check", "--suite", "cases"]).expect(2, "").text);
}

fn a_damaged_file_must_be_noticed(sandbox: &mut Sandbox) {
    let case = "op = 'decode'\nstream = 'clip.h264'\ndamage = { kind = 'in_file' }";
    sandbox.write("cases/clip.h264", &stream("cavlc.h264")[..3000]);
    sandbox.run_case(case, "host").expect("case", Status::Pass, "");
    sandbox.write("cases/clip.h264", stream("cavlc.h264"));
    sandbox.run_case(case, "host").expect("case", Status::Fail, "24 frames and ended with no error");
}

fn input(name: &str) -> Vec<u8> {
    fs::read(project("harness/tests/program/decode/streams").join(name)).unwrap()
}

fn run_stream(sandbox: &Sandbox, name: &str, stream: Vec<u8>, keys: &str) -> Ran {
    sandbox.write(&format!("cases/{name}"), stream);
    sandbox.run_case(&format!("op = 'decode'\nstream = '{name}'\n{keys}"), "host")
}

fn higher_layers_are_ignored(sandbox: &mut Sandbox) {
    run_stream(sandbox, "a.h265", input("two_layers.h265"), "md5 = '04df05dc7d235a105672cbc8cce64719'").expect(
        "case",
        Status::Pass,
        "",
    );

    // In H.264 they have types of their own: a prefix, a subset SPS, and a slice of another view.
    let mut layered = Vec::new();
    for packet in Packets::new(Codec::H264, &stream("small.h264")[..]) {
        layered.extend([14, 15].into_iter().flat_map(|kind| [0, 0, 1, 0x60 | kind, 0x40, 1, 0x47, 0x80]));
        layered.extend(packet.unwrap().bytes);
        layered.extend([0, 0, 1, 0x60 | 20, 0x40, 1, 0x47, 0x88, 0x80]);
    }
    run_stream(sandbox, "a.h264", layered, &format!("md5 = '{SMALL_MD5}'")).expect("case", Status::Pass, "");
}

fn too_many_slices_are_the_hosts_limit(sandbox: &mut Sandbox) {
    for keys in ["md5 = '2f64b899ebad93c9518eef495d9fa57b'", "damage.kind = 'in_file'"] {
        run_stream(sandbox, "a.h264", input("slice_per_macroblock.h264"), keys).expect(
            "case",
            Status::Skip,
            "the host's H.264 decoder is the limit",
        );
    }
}

fn the_manuals_command_gives_the_md5(sandbox: &mut Sandbox) {
    let manual = fs::read_to_string(project("docs/decode.md")).unwrap();
    let options = regex_lite::Regex::new("ffmpeg (.* -f md5 -)").unwrap().captures(&manual).unwrap()[1].to_string();
    let md5 = "57f743077a90e813bbda125c3ebc624b";
    run_stream(sandbox, "a.h264", input("two_sizes.h264"), &format!("md5 = '{md5}'")).expect("case", Status::Pass, "");
    let mut ffmpeg = sandbox.command(env::var_os("PROOFMARK_TEST_FFMPEG").unwrap());
    Outcome::of(ffmpeg.args(options.replace("FILE", "cases/a.h264").split(' '))).expect(0, md5);
}

fn interleaved_422_gives_ffmpegs_md5(sandbox: &mut Sandbox) {
    let ffmpeg = |options: &str| {
        let mut command = sandbox.command(env::var_os("PROOFMARK_TEST_FFMPEG").unwrap());
        command.args(["-v", "error"]).args(options.split(' ')).output().unwrap().stdout
    };
    for (format, layout) in [("yuv422p", "nv16"), ("yuv422p10le", "p210")] {
        let stream =
            ffmpeg(&format!("-f lavfi -i testsrc=size=64x48 -frames 3 -pix_fmt {format} -c:v libx264 -f h264 -"));
        sandbox.write("made.h264", &stream);
        let md5 = hex::encode(Md5::digest(ffmpeg("-i made.h264 -f rawvideo -")));
        run_stream(sandbox, "a.h264", stream, &format!("md5 = '{md5}'\nlayout = '{layout}'")).expect(
            "case",
            Status::Pass,
            "",
        );
    }
}

fn goldens_agree_with_ffmpeg(sandbox: &mut Sandbox) {
    let ffmpeg = |file: &Path, format: &str| {
        let mut command = sandbox.command(env::var_os("PROOFMARK_TEST_FFMPEG").unwrap());
        command.args(["-v", "error", "-i"]).arg(file).args(["-autoscale", "0", "-fps_mode", "passthrough"]);
        command.args(["-f", format, "-"]).output().unwrap().stdout
    };
    let golden = |case: &str| Goldens::load(&Place::disk(project(&format!("golden/decode/{case}.toml")))).unwrap();
    for file in fs::read_dir(project("cases/decode/streams")).unwrap().map(|entry| entry.unwrap().path()) {
        let (name, codec) = file.file_name().unwrap().to_str().unwrap().split_once('.').unwrap();
        let (case, variant) = match name {
            "small" => ("channels", format!("codec={codec}")),
            "1080p" | "4k" => ("large", format!("size={name},codec={codec}")),
            _ => (codec, format!("stream={name}")),
        };
        let listing = String::from_utf8(ffmpeg(&file, "framehash")).unwrap();
        let digests = listing.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.rsplit(' ').next());
        assert!(digests.eq(golden(case).variants[&variant].digests.values()), "{}", file.display());
    }
    assert_eq!(hex::encode(Md5::digest(ffmpeg(&project("cases/decode/streams/small.h264"), "rawvideo"))), SMALL_MD5);
}

/// The most memory that a run's workers had, in KiB.
fn peak_memory(command: &mut Command) -> usize {
    let mut run = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let mut peak = 0;
    let read = |path: String| fs::read_to_string(path).unwrap_or_default();
    while run.try_wait().unwrap().is_none() {
        for process in fs::read_dir("/proc").unwrap().flatten() {
            let status = read(format!("{}/status", process.path().display()));
            let number =
                |key| status.lines().find_map(|line| line.strip_prefix(key)?.split_whitespace().next()?.parse().ok());
            if number("PPid:") == Some(run.id() as usize) {
                peak = peak.max(number("VmHWM:").unwrap_or(0));
            }
        }
        thread::sleep(Duration::from_millis(20));
    }
    assert!(run.wait().unwrap().success());
    peak
}

fn memory_does_not_grow_with_the_stream(sandbox: &mut Sandbox) {
    // Filler makes the file large and keeps the decoding quick.
    let part = [stream("small.h264"), vec![0, 0, 1, 12], vec![0xff; 1 << 18], vec![0x80]].concat();
    let [short, long] = [10, 100].map(|copies| {
        sandbox.write("cases/clip.h264", part.repeat(copies));
        sandbox.write("cases/clip.toml", "op = 'decode'\nstream = 'clip.h264'");
        let command = |verb| {
            let mut command = sandbox.command(env!("CARGO_BIN_EXE_proofmark"));
            command.args([verb, "--suite", "cases", "--device", "host"]).env("RAYON_NUM_THREADS", "2");
            command
        };
        Outcome::of(&mut command("bless")).expect(0, "");
        peak_memory(command("run").args(["--out", &format!("run{copies}")]))
    });
    // The long file has 25 MB more in it, and its frames 41 MB more.
    assert!(short > 0 && long < short + 8000, "{short} KiB grew to {long} KiB");
}
