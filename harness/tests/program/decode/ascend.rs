//! The Ascend back end against its stand-in, which also plays the faults that `decode` must find.

use std::fs;
use std::os::unix::fs::symlink;

use proofmark::device::Nature;
use proofmark::results::Status;

use super::{SMALL_MD5, small};
use crate::support::{Needs, Ran, Sandbox, example, snapshot, tests};

pub fn tests() -> Vec<libtest_mimic::Trial> {
    tests![
        Needs::Nothing => bundled_cases_pass, wrong_frames_fail, a_wrong_block_is_located, failing_calls_leave_nothing_behind,
            a_stall_resets_the_channel, allowed_behaviour_passes, absent_is_not_broken, visible_devices_are_obeyed,
            chips_have_their_own_limits, every_corruption_is_noticed;
    ]
}

pub fn install(sandbox: &mut Sandbox) {
    fs::create_dir_all(sandbox.path("cann/lib64")).unwrap();
    for name in ["libascendcl.so", "libacl_dvpp_mpi.so"] {
        symlink(example("libascend_stand_in.so"), sandbox.path("cann/lib64").join(name)).unwrap();
    }
    sandbox.set("ASCEND_HOME_PATH", sandbox.path("cann"));
    // Or a real CANN would be found first.
    sandbox.set("LD_LIBRARY_PATH", "");
    sandbox.set("ASCEND_STAND_IN_LOG", sandbox.path("log"));
}

/// Runs small.h264 against goldens from the host, while the stand-in plays `fault`.
fn play(sandbox: &mut Sandbox, fault: &str, keys: &str) -> Ran {
    let case = small(&format!("patience = 2\n{keys}"));
    if fs::read_to_string(sandbox.path("cases/case.toml")).ok() != Some(case.clone()) && !keys.contains("md5") {
        sandbox.write("cases/case.toml", &case);
        sandbox.proofmark(&["bless", "--suite", "cases/case.toml", "--device", "host"]).expect(0, "");
    }
    sandbox.write("log", "");
    sandbox.set("ASCEND_STAND_IN_FAULT", fault);
    sandbox.run_case(&case, "ascend")
}

fn bundled_cases_pass(sandbox: &mut Sandbox) {
    install(sandbox);
    let ran = sandbox.run(&["decode/", "--require", "ascend", "--device", "ascend"]);
    ran.outcome.expect(0, "stand-in");
    assert_eq!(ran.results.devices[0].info.nature, Nature::StandIn);
    assert_eq!(ran.expect("h264::stream=high", Status::Pass, "").evidence.path.as_deref(), Some("dvpp"));
    ran.expect("h264::stream=10bit", Status::Skip, "does not decode H.264 at 352x288 yuv420p10le");
    ran.expect("h265::stream=444", Status::Skip, "does not decode");
    ran.expect("h265::stream=10bit", Status::Skip, "not as YUV");
    ran.expect("format=p010", Status::Skip, "not as p010");
    ran.expect("format=planar", Status::Skip, "not as planar");
    assert!(ran.count(Status::Pass) > 45 && ran.count(Status::Pass) + 5 == ran.results.tests.len());
    let log = sandbox.read("log");
    let exits: Vec<_> = log.lines().filter(|line| line.starts_with("exit")).collect();
    assert!(!exits.is_empty() && exits.iter().all(|line| *line == "exit with 0 channels and 0 buffers"), "{log}");
}

fn wrong_frames_fail(sandbox: &mut Sandbox) {
    install(sandbox);
    let md5 = format!("md5 = '{SMALL_MD5}'");
    for (fault, keys, words) in [
        ("drop_last_frame", "", "11 frames came, and 12 were due"),
        ("swap_frames", "", "frame 5 is the first wrong one, of 2 wrong in 12\n  it holds frame 6"),
        ("swap_chroma", "", "U and V are swapped"),
        ("flag_frame", "", "after 5 frames, the decoder flagged one as failed"),
        ("unknown_flag", "", "frame_flag 64"),
        ("repeat_result", "", "which no waiting packet has"),
        ("wrong_buffer", "", "another packet's buffer"),
        ("wrong_stride", "", "do not fit the picture"),
        ("overrun", "", "written outside its buffer"),
        ("spoil_input", "", "with its input changed"),
        ("unwritten_samples", "", "perhaps never written"),
        ("wrong_block_after_reset", "", "after a reset:\nframe 5"),
        ("wrong_block", "channels = 3", "channel 0:\nframe 5"),
        ("write_hidden", "hidden = [2]", "sent without display"),
        ("wrong_block", "layout = 'bgr'\ntolerance = 3", "plane R, in the 16x16 block at column 3, row 2"),
        ("ignore_matrix", "layout = 'bgr'\ntolerance = 3", "frame 0 is the first wrong one"),
        ("wrong_block", &md5, "plane Y, in the 16x16 block at column 3, row 2"),
        ("drop_last_frame", &md5, "11 frames came, and 12 were due\nthe MD5 of the frames: the digest differs"),
    ] {
        play(sandbox, fault, keys).expect("case", Status::Fail, words);
    }
    sandbox.set("ASCEND_STAND_IN_FAULT", "ignore_damage");
    let ran =
        sandbox.run(&["decode/damaged::stream=small.h265,kind=truncated,frame=1", "--device", "ascend", "--no-rerun"]);
    ran.expect("damaged", Status::Fail, "no error and no flagged frame");
}

fn a_wrong_block_is_located(sandbox: &mut Sandbox) {
    install(sandbox);
    let ran = play(sandbox, "wrong_block", "");
    let test = ran.expect("case", Status::Fail, "");
    snapshot("decode_wrong_block", test.message.as_deref().unwrap());
    for ending in ["frame_5.176x144.yuv420p", "frame_5.Y.difference.png"] {
        assert!(test.evidence.files.iter().any(|file| file.ends_with(ending) && ran.folder.join(file).is_file()));
    }
}

fn failing_calls_leave_nothing_behind(sandbox: &mut Sandbox) {
    install(sandbox);
    for (fault, words, channels) in [
        ("sys_init_fails", "hi_mpi_sys_init returned 0xA0028015", 0),
        ("no_decoders", "a virtual instance may have few decoders or none", 0),
        ("zero_buffer_size", "hi_vdec_get_pic_buf_size returned 0", 0),
        ("out_of_memory", "hi_mpi_dvpp_malloc returned 0xA005800C (out of memory)", 1),
        ("send_fails", "hi_mpi_vdec_send_stream returned 0xA0058015", 1),
        ("receive_fails", "hi_mpi_vdec_get_frame returned 0xA0058015", 1),
    ] {
        play(sandbox, fault, "").expect("case", Status::Fail, words);
        let log = sandbox.read("log");
        assert_eq!([log.matches("create").count(), log.matches("destroy").count()], [channels; 2], "{fault}: {log}");
    }
    play(sandbox, "destroy_fails", "").expect("case", Status::Fail, "hi_mpi_vdec_destroy_chn returned 0xA0058012");
}

fn a_stall_resets_the_channel(sandbox: &mut Sandbox) {
    install(sandbox);
    play(sandbox, "stall", "").expect("case", Status::Fail, "the decoder stalled: no progress for 2s");
    assert!(sandbox.read("log").contains("create 0\nreset 0\ndestroy 0\n"), "{}", sandbox.read("log"));
}

fn allowed_behaviour_passes(sandbox: &mut Sandbox) {
    install(sandbox);
    play(sandbox, "on_board,end_has_result,ids_taken", "channels = 2").expect("case", Status::Pass, "");
    assert!(sandbox.read("log").contains("create 3\ncreate 4\n"));
    assert!(sandbox.read("log").ends_with("exit with 0 channels and 0 buffers\nfinalize\n"), "{}", sandbox.read("log"));
}

fn absent_is_not_broken(sandbox: &mut Sandbox) {
    install(sandbox);
    for (fault, code, words) in [
        ("no_device", 0, "CANN shows no device"),
        ("init_fails", 0, "install a card and the Ascend driver"),
        ("count_fails", 1, "aclrtGetDeviceCount returned 507899"),
        ("set_device_fails", 1, "aclrtSetDevice returned 507033"),
    ] {
        sandbox.set("ASCEND_STAND_IN_FAULT", fault);
        sandbox.run(&["decode/hidden"]).outcome.expect(code, words);
    }
    fs::remove_file(sandbox.path("cann/lib64/libascendcl.so")).unwrap();
    sandbox.write("cann/lib64/libascendcl.so", "not a library");
    sandbox.run(&["decode/hidden"]).outcome.expect(1, "is installed and does not load");
}

fn visible_devices_are_obeyed(sandbox: &mut Sandbox) {
    install(sandbox);
    sandbox.set("ASCEND_STAND_IN_CHIP", "Ascend910B4");
    sandbox.set("ASCEND_STAND_IN_CARDS", "4");
    for (visible, uuids) in [("1,3", &["a1", "a3"][..]), ("2", &["a2"]), ("", &[])] {
        sandbox.set("ASCEND_RT_VISIBLE_DEVICES", visible);
        let ran = sandbox.run(&["decode/hidden::codec=h264"]);
        let cards = ran.results.devices.iter().filter(|device| device.id.starts_with("ascend-"));
        assert_eq!(cards.map(|device| &device.info.identity["uuid"][..2]).collect::<Vec<_>>(), uuids);
        assert_eq!(ran.count(Status::Pass), uuids.len() + 1);
    }
}

fn chips_have_their_own_limits(sandbox: &mut Sandbox) {
    install(sandbox);
    let case = small(&format!("md5 = '{SMALL_MD5}'\nchannels = 33"));
    for (chip, status, words) in [
        ("Ascend310B1", Status::Pass, ""),
        ("Ascend910B4", Status::Skip, "needs 33 channels, and the device has 32"),
        ("Ascend310", Status::Skip, "only the first version"),
    ] {
        sandbox.set("ASCEND_STAND_IN_CHIP", chip);
        sandbox.run_case(&case, "ascend").expect("case", status, words);
    }
}

fn every_corruption_is_noticed(sandbox: &mut Sandbox) {
    install(sandbox);
    let cases = ["decode/hidden", "decode/rgb::layout=bgr_planar", "decode/reset"];
    sandbox.proofmark(&[&["selftest", "--device", "ascend"], &cases[..]].concat()).expect_all_noticed(3);
}
