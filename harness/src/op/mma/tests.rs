//! The judge, on results that the model stands in for.

use super::data::{Data, Tiles};
use super::judge::{Judge, model};
use crate::attempt::{Attempt, Fault, Settings};
use crate::backend::CUDA;
use crate::device::DeviceInfo;
use crate::math::mma::{Form, Generation, Rule};
use crate::results::Evidence;
use crate::tensor::Tensor;

const TILES: usize = 4;
const COPIES: usize = 3;

/// Judges results by rule number `rule` of the architecture `made_on`, as if they came from `judged_as`. `change`
/// is given each one's index and bits. Each warp is on a unit of its own, and computes one tile.
fn judged(
    form: &str,
    data: Data,
    [made_on, judged_as]: [usize; 2],
    rule: usize,
    change: impl Fn(usize, u64) -> u64,
) -> (Result<(), Fault>, Evidence) {
    let form = &Form::try_from(form.to_string()).unwrap();
    let tiles = Tiles::new(form, data, TILES, 0);
    let results = model(Generation::of(made_on).unwrap().rules(form)[rule], form, &tiles);
    let d = Tensor::from_fn(form.sum, &[COPIES * results.len()], |at| change(at, results[at % results.len()]));
    let device = DeviceInfo { capabilities: [format!("sm_{judged_as}")].into(), ..DeviceInfo::default() };
    let settings = Settings::default();
    let mut attempt = Attempt::new(&CUDA.api, &device, &settings, "", "");
    let judge = Judge::new(form, &tiles, COPIES * TILES, 1, &attempt);
    (judge.judge(&mut attempt, &d.bytes, &Vec::from_iter(0..100)), attempt.evidence)
}

#[track_caller]
fn assert_fails((outcome, _): (Result<(), Fault>, Evidence), parts: &[&str]) {
    let message = outcome.unwrap_err().to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}

const F16: &str = "mma_m16n8k16_f16_f32";
const HOPPER: usize = 90;
const AMPERE: usize = 80;
/// There is no model of it.
const UNKNOWN: usize = 120;

#[test]
fn no_data_makes_a_modelled_card_break_a_promise() {
    use Data::*;
    let warp =
        "m16n8k8_f16_f16 m16n8k16_f16_f32 m16n8k16_bf16_f32 m16n8k8_tf32_f32 m8n8k4_f64_f64 m16n8k32_s8_u8_s32_sat";
    let everywhere = warp.split(' ').flat_map(|form| [AMPERE, HOPPER].map(|card| (format!("mma_{form}"), card)));
    let fp8 =
        ["mma_m16n8k32_e4m3_e5m2_f32", "mma_m16n8k32_e5m2_f16", "wgmma_m64n8k32_e4m3_f32", "wgmma_m64n8k32_e5m2_f16"];
    for (form, card) in everywhere.chain(fp8.map(|form| (form.into(), HOPPER))) {
        let all = [Ordinary, Integers, Wide, Bits, Cancelling, Subnormal, Special, Zeros, Huge, Carries, Floor];
        for data in all.into_iter().filter(|data| data.suits(&form.clone().try_into().unwrap())) {
            let (outcome, _) = judged(&form, data, [card, UNKNOWN], 0, |_, bits| bits);
            outcome.unwrap_or_else(|fault| panic!("sm_{card}, {data:?}: {fault}"));
        }
    }
}

#[test]
fn a_steady_departure_fails_only_where_the_model_is_confirmed() {
    assert_fails(
        judged(F16, Data::Wide, [AMPERE, HOPPER], 0, |_, bits| bits),
        &["the model of Hopper", "PTX allows it"],
    );
    let [(own, before), (other, after)] =
        [AMPERE, HOPPER].map(|card| judged(F16, Data::Wide, [card, AMPERE], 0, |_, bits| bits));
    assert!(own.is_ok() && other.is_ok());
    assert!(before.notes[0].contains("Ampere is unconfirmed") && before.notes[0].contains("; 0 of 512"));
    assert_ne!(before.digests, after.digests, "the gate sees the change");
}

#[test]
fn on_any_card_a_unit_must_agree_with_the_others_and_keep_the_promise() {
    let one_flip = |at, bits| bits ^ u64::from(at == 6 * 128 + 9);
    for card in [HOPPER, UNKNOWN] {
        let parts = ["1 of 1536", "[2, 1, 1] on SM 1, tensor core 2", "bit 0 flipped", "1 of 3 teams gave these bits"];
        assert_fails(judged(F16, Data::Ordinary, [HOPPER, card], 0, one_flip), &parts);
    }
    assert_fails(judged(F16, Data::Integers, [HOPPER, UNKNOWN], 0, |_, bits| bits ^ 1), &["expected exactly"]);
    assert_fails(judged(F16, Data::Ordinary, [HOPPER, UNKNOWN], 0, |_, bits| bits ^ 1 << 13), &[" to "]);
}

#[test]
fn either_compilers_rule_for_fp8_passes_and_is_named() {
    for (rule, words) in [(0, "since CUDA 12.8"), (1, "before CUDA 12.8")] {
        let (outcome, evidence) = judged("mma_m16n8k32_e5m2_f32", Data::Wide, [HOPPER; 2], rule, |_, bits| bits);
        assert!(outcome.is_ok() && evidence.path.unwrap().ends_with(words));
    }
}

/// Judges cooperative matrices whose results are the exact ones, rounded once and then changed.
fn judged_cooperative(form: &str, data: Data, change: impl Fn(usize, u64) -> u64) -> (Result<(), Fault>, Evidence) {
    let form = &Form::try_from(format!("coop_m32n4k8_{form}")).unwrap();
    let tiles = Tiles::new(form, data, TILES, 0);
    let rule = if form.sum.is_float() { Rule::Fused } else { Rule::Integers { saturates: form.saturates } };
    let results = model(rule, form, &tiles);
    let d = Tensor::from_fn(form.sum, &[COPIES * results.len()], |at| change(at, results[at % results.len()]));
    let device = DeviceInfo::default();
    let settings = Settings::default();
    let mut attempt = Attempt::new(&CUDA.api, &device, &settings, "", "");
    let judge = Judge::new(form, &tiles, COPIES * TILES, 1, &attempt);
    (judge.judge(&mut attempt, &d.bytes, &Vec::from_iter(0..100)), attempt.evidence)
}

#[test]
fn cooperative_whole_numbers_must_be_exact() {
    let integers = ["s8_s32", "u8_u32", "s8_u8_s32_sat", "u8_u32_sat"].map(|form| (form, Data::Huge));
    for (form, data) in integers.into_iter().chain([("f16_f16", Data::Integers), ("f16_f32", Data::Integers)]) {
        let (outcome, evidence) = judged_cooperative(form, data, |_, bits| bits);
        assert!(outcome.is_ok() && evidence.notes.is_empty(), "{form}");
        let parts = ["1536 of 1536", "as Vulkan promises", "expected exactly"];
        assert_fails(judged_cooperative(form, data, |_, bits| bits ^ 1), &parts);
    }
}

#[test]
fn other_cooperative_floats_need_only_agree() {
    let [(fine, before), (coarse, after)] =
        [0, 0xffff].map(|lost| judged_cooperative("f16_f32", Data::Ordinary, |_, bits| bits & !lost));
    assert!(fine.is_ok() && coarse.is_ok());
    assert!(after.notes[0].contains("promises nothing of 512 of 512"));
    assert_ne!(before.digests, after.digests, "the gate sees the change");
    let one_flip = |at, bits| bits ^ u64::from(at == 7 * 128 + 127);
    assert_fails(judged_cooperative("f16_f32", Data::Ordinary, one_flip), &["[3, 31, 3] on group 1", "1 of 3 teams"]);
}
