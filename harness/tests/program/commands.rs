//! Lists of commands: planted faults, real defects, the entry points that are reached, reproducers and the hunt.

use std::collections::BTreeSet;
use std::fs;

use proofmark::results::Status;

use crate::fixtures::misbehave;
use crate::standalone::Program;
use crate::support::{Needs, POCL, Sandbox, project, snapshot, tests};

pub fn tests() -> Vec<libtest_mimic::Trial> {
    tests![
        Needs::Nothing => mistakes_are_explained;
        POCL => each_planted_fault_is_caught, wrong_expectations_fail, a_hunt_shrinks_a_list,
            a_user_event_hangs_the_basic_device;
        Needs::Drivers(&["pocl-7.1"]) => the_manual_names_the_entry_points_that_no_case_reaches;
        Needs::Drivers(&["pocl-3.1", "pocl-7.1"]) => the_gate_blocks_a_command_that_runs_after_a_failed_event;
        Needs::Both(&["pocl-7.1"], "PROOFMARK_TEST_CC") => reproducers_give_the_verdicts_of_their_tests;
    ]
}

/// Each fault, a bundled test that catches it, and how.
const FAULTS: [(&str, &str, Status, &str); 10] = [
    ("drop-non-blocking", "queues/in_order", Status::Fail, "as it began"),
    ("ignore-wait-lists", "queues/gate", Status::Fail, "expected pending, got complete"),
    ("ignore-other-queues", "queues/wait_lists::queue=in_order,first=write,second=read", Status::Fail, "result: "),
    ("finish-at-once", "queues/finish_after_flush", Status::Fail, "step 6 (check result)"),
    ("ignore-barriers", "queues/barriers::by=barrier::", Status::Fail, "z: "),
    ("ignore-host-pointers", "memory/flags::pointer=use_host_ptr,access=one_way", Status::Fail, "input: "),
    ("copy-host-pointers", "memory/maps::access=write,pointer=used", Status::Fail, "step 6 (check x)"),
    ("cache-ignores-options", "programs/options", Status::Fail, "second: "),
    ("leak-buffers", "lifetimes/memory_comes_back::memory=device", Status::Fail, "memory in use grew by"),
    ("abort-in-clEnqueueSVMMemFill", "memory/svm::grain=svm", Status::Crash, "SIGABRT"),
];

fn each_planted_fault_is_caught(sandbox: &mut Sandbox) {
    let filters = FAULTS.map(|(_, test, ..)| format!("commands/{test}"));
    let flags = ["--device", "opencl", "--no-rerun"];
    misbehave(sandbox, "none");
    let sound = sandbox.run(&[&filters.each_ref().map(String::as_str)[..], &flags].concat());
    assert_eq!(sound.count(Status::Pass), FAULTS.len(), "{}", sound.outcome.text);
    for ((fault, test, status, words), filter) in FAULTS.into_iter().zip(&filters) {
        misbehave(sandbox, fault);
        sandbox.run(&[&[filter.as_str()], &flags[..]].concat()).expect(test, status, words);
    }
}

fn the_manual_names_the_entry_points_that_no_case_reaches(sandbox: &mut Sandbox) {
    misbehave(sandbox, "none");
    let log = sandbox.path("calls");
    sandbox.set("CALL_LOG", &log);
    let cases = ["commands/", "copy/rectangle_at_the_end", "copy/rectangle_sub_buffers", "images/samplers::std=CL3.0"];
    let flags =
        ["--device", "opencl", "--no-rerun", "--skip", "commands/generated", "--skip", "commands/queues/wait_lists"];
    sandbox.run(&[&cases[..], &flags].concat()).outcome.expect(0, "passed");

    let names = regex_lite::Regex::new(r"\bcl[A-Z]\w+").unwrap();
    let in_text = |text: &str| names.find_iter(text).map(|name| name.as_str().to_string()).collect::<BTreeSet<_>>();
    let in_file = |path| in_text(&fs::read_to_string(path).unwrap());
    let is_extension = regex_lite::Regex::new("GL|KHR$|EXT$").unwrap();
    let mut unreached = &in_file(project("harness/stand-ins/faulty_layer/entry_points.txt")) - &in_file(log);
    unreached.retain(|name| !is_extension.is_match(name));
    let manual = fs::read_to_string(project("docs/commands.md")).unwrap();
    assert_eq!(unreached, in_text(manual.split_once("## What is left out").unwrap().1));
}

fn the_gate_blocks_a_command_that_runs_after_a_failed_event(sandbox: &mut Sandbox) {
    let [before, after] = ["pocl-3.1", "pocl-7.1"].map(|driver| {
        sandbox.use_drivers(&[driver]);
        sandbox.run(&["commands/queues/failed_event", "--device", "opencl"])
    });
    before.expect("failed_event", Status::Pass, "");
    after.expect("failed_event", Status::Fail, "never: 256 of 256 elements differ");
    let folders = [&before, &after].map(|ran| ran.folder.to_str().unwrap());
    sandbox.proofmark(&["compare", folders[0], folders[1]]).expect(1, "Blocked").expect(1, "failed_event");
}

fn a_user_event_hangs_the_basic_device(sandbox: &mut Sandbox) {
    sandbox.set("POCL_DEVICES", "basic");
    let ran = sandbox.run(&["commands/queues/gate", "--device", "opencl", "--timeout", "2"]);
    assert!(ran.expect("gate", Status::Timeout, "").known_failure.is_some());
}

/// Each kind of expectation is wrong in it, after a first step that is right.
const WRONG: &str = r#"
op = "commands"
queues.a = "in_order"
memory.x = { type = "u32", shape = [4] }
memory.y = { type = "u32", shape = [4], fill = 1 }
kernel.portable_source = 'KERNEL void k(GLOBAL uint *y) { y[1] = 7; printf("hi\n"); }'
commands = [
  { fill = { on = "a", to = "x", value = [1], error = ["CL_INVALID_VALUE"], origin = [999], extent = [1] } },
  { fill = { on = "a", to = "x", value = [1], error = ["CL_INVALID_EVENT"], origin = [999], extent = [1] } },
  { marker = { on = "a", error = ["CL_INVALID_VALUE"] } },
  { query = { ask = "CL_KERNEL_NUM_ARGS", of = "k", is = 2, name = "count" } },
  { query = { ask = "CL_QUEUE_PROPERTIES", of = "a", at_least = "count" } },
  { query = { ask = "CL_KERNEL_FUNCTION_NAME", of = "k", is = "other" } },
  { launch = { on = "a", entry = "k", global = [1], args = ["y"] } },
  { finish = "a" },
  { printed = "ho\n" },
]
"#;

fn wrong_expectations_fail(sandbox: &mut Sandbox) {
    snapshot(
        "commands_wrong",
        sandbox.run_case(WRONG, "opencl").expect("case", Status::Fail, "").text_without_repeat(),
    );
    let overrun = WRONG.replace("y[1]", "y[4]");
    sandbox.run_case(&overrun, "opencl").expect("case", Status::Fail, "byte 0 past the end");
}

fn reproducers_give_the_verdicts_of_their_tests(sandbox: &mut Sandbox) {
    let wrong = Program::of_case(sandbox, WRONG, Status::Fail).run();
    assert_eq!(wrong.expect(1, "y[1]: expected 0x1, got 0x7").text.matches("expected").count(), 7, "{}", wrong.text);
    for test in ["queues/failed_event", "images/fill_colours::format=unorm8::"] {
        Program::of_bundled(sandbox, &format!("commands/{test}"), Status::Fail).run().expect(1, "differ");
    }
    let sound = [
        "generated::queues=out_of_order,seed=3::",
        "images/maps::image=3d,pointer=used",
        "memory/svm::grain=svm",
        "programs/linking::from=library,shared=constant",
        "programs/printf::text=reals",
        "lifetimes/destructor",
    ];
    for test in sound {
        Program::of_bundled(sandbox, &format!("commands/{test}"), Status::Pass).run().expect(0, "RIGHT");
    }
    misbehave(sandbox, "finish-at-once");
    Program::of_bundled(sandbox, "commands/queues/finish_after_flush", Status::Fail).run().expect(1, "step 6");
}

fn a_hunt_shrinks_a_list(sandbox: &mut Sandbox) {
    let hunt = |sandbox: &Sandbox, out| {
        let line =
            format!("hunt --for 1ms --jobs 1 --device opencl --grammar commands --seed 0 --shrink 5m --out {out}");
        sandbox.proofmark(&line.split(' ').collect::<Vec<_>>())
    };
    hunt(sandbox, "sound").expect(0, "8 lists").expect(0, "nothing new");
    misbehave(sandbox, "drop-non-blocking");
    hunt(sandbox, "faulty").expect(1, "It has 1 command");
    assert!(sandbox.run(&["--suite", "faulty/found", "--device", "opencl", "--no-rerun"]).count(Status::Fail) > 0);
    misbehave(sandbox, "none");
    sandbox.run(&["--suite", "faulty/found", "--device", "opencl"]).outcome.expect(0, "passed");
}

fn mistakes_are_explained(sandbox: &mut Sandbox) {
    let scene =
        "op = 'commands'\nqueues = { a = 'in_order', b = 'in_order' }\nmemory.x = { type = 'u8', shape = [4] }\n";
    let fill = |rest| format!("{{ fill = {{ to = 'x', value = [1], {rest} }} }}");
    let cases = [
        ("keys", vec!["{ finnish = 'a' }".into(), fill("on = 'a', blocking = true")]),
        ("names", vec![fill("on = 'c'"), fill("on = 'a', after = ['later']"), "{ flush = 'a', finish = 'a' }".into()]),
        ("race", vec![fill("on = 'a'"), fill("on = 'b'")]),
        (
            "sizes",
            vec![
                fill("on = 'a', extent = [5]"),
                fill("on = 'a', error = ['oops']"),
                "{ query.ask = 'CL_MEM_SIZ' }".into(),
            ],
        ),
    ];
    for (name, steps) in cases {
        sandbox.write(&format!("cases/{name}.toml"), format!("{scene}commands = [\n  {},\n]\n", steps.join(",\n  ")));
    }
    snapshot("commands_mistakes", &sandbox.proofmark(&["check", "--suite", "cases"]).expect(2, "").text);
}
