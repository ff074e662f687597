use super::*;
use crate::attempt::{Expected, Script};
use crate::backend::{CUDA, OPENCL, VULKAN};
use crate::device::commands::Step;
use crate::keys::Place;

const SCENE: &str = r#"
queues = { a = "in_order", b = "in_order" }
memory.h = { in = "host", type = "u8", values = [1, 2, 3, 4] }
memory.x = { type = "u8", shape = [4] }
memory.y = { type = "u8", shape = [4], fill = 10 }
kernel.portable_source = ""
"#;
const WRITE: &str = r#"{ copy = { on = "a", from = "h", to = "x", name = "w" } }"#;
const FILL: &str = r#"{ fill = { on = "b", to = "x", value = [0] } }"#;

fn read(text: &str) -> Result<List, String> {
    let place = Place::disk("case.toml");
    let keys: Keys = Node::parse(text).and_then(|root| crate::keys::read(&root, &[], &[])).unwrap();
    keys.list(&Files::new(&place, &place)).map_err(|mistakes| mistakes.0[0].message.clone())
}

/// In the usual scene, with more of it in `extra`.
fn list(extra: &str, steps: &[&str]) -> Result<List, String> {
    read(&format!("commands = [{}]\n{SCENE}{extra}", steps.join(",\n")))
}

#[track_caller]
fn refused(steps: &[&str], words: &str) {
    let why = list("", steps).err().expect("the list was accepted");
    assert!(why.contains(words), "{why}");
}

fn at_the_end(script: &Script, memory: &str) -> Vec<u8> {
    let found = script.lines.iter().rev().find_map(|line| match &line.expected {
        Expected::Contents(contents) if contents.name == memory => Some(contents.elements.bytes.clone()),
        _ => None,
    });
    found.expect("all memory is looked at")
}

#[test]
fn a_race_is_refused_until_something_orders_it() {
    refused(&[WRITE, FILL], "a race: nothing orders this after step 1 (copy h to x on a), which writes `x`");
    refused(&[WRITE, r#"{ flush = "a" }"#, r#"{ pause = 1 }"#, r#"{ finish = "b" }"#, FILL], "a race");
    refused(&[WRITE, r#"{ store = { to = "h", value = [0] } }"#], "which reads `h`");
    let orders = [
        r#"{ finish = "a" }"#,
        r#"{ wait = ["w"] }"#,
        r#"{ marker = { on = "b", after = ["w"] } }"#,
        r#"{ copy = { on = "a", from = "y", to = "h", blocking = true } }"#,
        r#"{ flush = "a" }, { status = { of = "w", is = "complete", within = 1 } }"#,
    ];
    for order in orders {
        assert!(list("", &[WRITE, order, FILL]).is_ok(), "{order}");
    }
    assert!(list("", &[WRITE, r#"{ check = "h" }"#]).is_ok(), "two reads do not race");
}

#[test]
fn a_blocking_write_is_only_sure_to_be_done_with_its_source() {
    let write = "{ copy = { on = 'a', from = 'h', to = 'x', blocking = true } }";
    assert!(list("", &[write, "{ store = { to = 'h', value = [0] } }"]).is_ok());
    refused(&[write, FILL], "which writes `x`");
}

#[test]
fn the_source_of_a_write_must_be_ready_at_the_call() {
    let read = "{ copy = { on = 'a', from = 'y', to = 'h' } }";
    refused(&[read, WRITE], "which writes `h`; a write may take its bytes at the call");
    refused(&[read, "{ copy = { on = 'a', from = 'h', to = 'x', blocking = true } }"], "which writes `h`");
    assert!(list("", &[read, "{ finish = 'a' }", WRITE]).is_ok());
}

#[test]
fn only_a_barrier_orders_an_out_of_order_queue() {
    let is_sound = |between: &str| {
        let steps = [WRITE, between, FILL].join(",").replace(r#"on = "b""#, r#"on = "a""#);
        read(&format!("commands = [{steps}]\n{}", SCENE.replace("in_order", "out_of_order"))).is_ok()
    };
    assert!(is_sound(r#"{ barrier.on = "a" }"#));
    assert!(!is_sound(r#"{ marker.on = "a" }"#));
    assert!(!is_sound(r#"{ marker = { on = "a", name = "m" } }, { pause = 1 }"#));
    let other = r#"{ fill = { on = "a", to = "y", value = [0], name = "f" } }"#;
    assert!(!is_sound(&format!(r#"{other}, {{ barrier = {{ on = "a", after = ["f"] }} }}"#)));
}

#[test]
fn sub_buffers_race_where_they_share_bytes() {
    let parts = "memory.low = { within = 'x', type = 'u8', shape = [2] }
                 memory.high = { within = 'x', origin = 2, type = 'u8', shape = [2] }";
    let fills =
        |other: &str| list(parts, &["{ fill = { on = 'a', to = 'low', value = [1] } }", &FILL.replace('x', other)]);
    assert!(fills("x").is_err());
    assert_eq!(at_the_end(&model::script(&fills("high").unwrap(), &OPENCL.api, 0, 0).unwrap(), "x"), [1, 1, 0, 0]);
}

#[test]
fn a_list_whose_outcome_is_open_is_refused() {
    let gate = r#"{ gate = "g" }"#;
    let map = |access| format!("{{ map = {{ on = 'a', of = 'x', access = '{access}', blocking = true }} }}");
    refused(&[gate], "never opened");
    refused(&[gate, r#"{ finish = "b" }"#], "may wait for ever");
    refused(&[WRITE, r#"{ status = { of = "w", is = "pending" } }"#], "nothing makes sure");
    refused(&[WRITE, r#"{ status = { of = "w", is = "complete", within = 1 } }"#], "nothing makes sure");
    refused(&[gate, WRITE, r#"{ fail = "g" }"#], "no rule says what now becomes of step 2");
    refused(&[gate, r#"{ fail = "g" }"#, FILL], "after a gate has failed");
    refused(&[r#"{ check = "x" }"#], "cannot reach");
    refused(&[&map("read")], "still mapped");
    refused(&[&map("read"), WRITE], "`x` is mapped");
    refused(&[&map("read"), "{ store = { to = 'x', value = [0] } }"], "mapped for reading");
    refused(&[&map("write_invalidate"), "{ unmap = { on = 'a', of = 'x' } }"], "nothing was stored");
    refused(&["{ release.of = 'x' }", WRITE], "`x` does not exist here");
    refused(&[WRITE, "{ release.of = 'a' }"], "nothing waits for this");
    refused(
        &["{ copy = { on = 'a', from = 'x', to = 'h', origin = [1], error = ['CL_INVALID_VALUE'] } }"],
        "does not lie in `h`",
    );
}

#[test]
fn a_graph_has_no_race_within_and_is_replayed_as_last_recorded() {
    let graph = |name, gives| {
        format!(
            "graphs.{name} = [{{ launch = {{ on = 'a', entry = 'k', global = [4], args = ['y'], gives.y = '{gives}' }} }}]\n"
        )
    };
    let graphs = graph("old", "y[i] + i") + &graph("new", "2 * y[i]") + &format!("graphs.racy = [{WRITE}, {FILL}]");
    let replay = "{ replay = { on = 'a', graph = 'old', times = 2 } }";
    let steps = ["{ record.graph = 'old' }", replay, "{ record = { graph = 'new', updates = 'old' } }", replay];
    let sound = list(&graphs, &steps).unwrap();
    assert_eq!(at_the_end(&model::script(&sound, &CUDA.api, 0, 0).unwrap(), "y"), [40, 48, 56, 64]);
    assert!(sound.needs_of(&CUDA.api).is_some() && sound.needs_of(&OPENCL.api).is_none());
    assert!(list(&graphs, &["{ record.graph = 'racy' }"]).is_err_and(|why| why.contains("a race")));
    let beside = "{ fill = { on = 'b', to = 'y', value = [0] } }";
    assert!(list(&graphs, &[steps[0], replay, beside]).is_err_and(|why| why.contains("a race")));
}

#[test]
fn an_api_gets_only_the_lists_that_it_has_the_notions_for() {
    let apis = |list: List| [&OPENCL, &CUDA, &VULKAN].map(|backend| list.needs_of(&backend.api).is_some());
    let shader = "kernel.vulkan_source = ''\n";
    assert_eq!(apis(list(shader, &[WRITE]).unwrap()), [true; 3]);
    let image = "memory.i = { type = 'u8', shape = [2, 4], image = { channels = 'rgba', format = 'u8' } }";
    let others = [
        list("", &[WRITE]),
        list(&format!("{shader}{image}"), &[WRITE]),
        list(shader, &[WRITE, "{ release.of = 'w' }"]),
        list(shader, &["{ printed = '' }"]),
        list(shader, &["{ marker = { on = 'a', error = ['CL_INVALID_VALUE'] } }"]),
    ];
    assert_eq!(others.map(|list| apis(list.unwrap())), [[true, true, false]; 5]);
    assert_eq!(apis(read(&Draft::grow(0, true).keys()).unwrap()), [true, false, true]);
}

#[test]
fn every_draft_and_every_part_of_one_is_free_of_races() {
    for seed in 0..150 {
        let mut turn = seed;
        let mut draft = Draft::grow(seed, seed % 2 == 1);
        read(&draft.keys()).unwrap();
        let keeps_some = |part: &Draft| {
            turn += 1;
            read(&part.keys()).map(|_| turn % 3 == 0).map_err(|why| format!("{why}\n{}", part.keys()))
        };
        draft.shrink(keeps_some).unwrap();
    }
}

#[test]
fn a_draft_needs_its_dependencies() {
    let without = regex_lite::Regex::new(r", after = \[[^\]]*\]").unwrap();
    for seed in 0..20 {
        let keys = Draft::grow(seed, false).keys();
        assert!(read(&without.replace_all(&keys, "")).is_err_and(|why| why.contains("a race")), "{keys}");
    }
}

#[test]
fn shrinking_keeps_only_what_a_failure_needs() {
    let holds_a_fill = |draft: &Draft| {
        let is_held_fill =
            |step: &Step| matches!(step, Step::Enqueue(it) if !it.after.is_empty() && draft.shape().contains("fill"));
        read(&draft.keys()).map(|list| list.steps().any(is_held_fill) && draft.shape().contains("gate"))
    };
    let mut draft = (0..).map(|seed| Draft::grow(seed, true)).find(|draft| holds_a_fill(draft).unwrap()).unwrap();
    draft.shrink(holds_a_fill).unwrap();
    assert!(draft.length() <= 2 && !draft.shape().contains("out_of_order"), "{}", draft.keys());
}

#[test]
fn a_seed_gives_the_list_that_it_always_gave() {
    let all: String = (0..32).map(|seed| Draft::grow(seed, seed % 2 == 1).keys()).collect();
    assert_eq!(&crate::tensor::sha256(all.as_bytes())[..16], "5cef98fefc91aa03");
}
