//! The model and the promises, against results that were recorded on an H100.

use std::fs;
use std::path::{Path, PathBuf};

use super::model::Adder;
use super::*;
use crate::tensor::{ElementType, Rounding, npy};

/// One element of D, and what it was made from.
struct Recorded {
    a: Vec<u64>,
    b: Vec<u64>,
    c: u64,
    d: u64,
}

fn kept_in_the_project() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("harness/tests/data/tensor-cores")
}

fn form(name: &str) -> Form {
    name.to_string().try_into().unwrap()
}

fn recorded(folder: &Path, form: &Form) -> Vec<Recorded> {
    let read = |matrix| npy::read(&fs::read(folder.join(format!("{form}.{matrix}.npy"))).unwrap()).unwrap();
    let [a, b, c, d] = ["A", "B", "C", "D"].map(read);
    let Form { m, n, k, .. } = *form;
    let element = |index: usize| {
        let row = index / n;
        let column = row / m * n + index % n;
        Recorded {
            a: (0..k).map(|step| a.bits(row * k + step)).collect(),
            b: (0..k).map(|step| b.bits(column * k + step)).collect(),
            c: c.bits(index),
            d: d.bits(index),
        }
    };
    (0..d.len()).map(element).collect()
}

fn hopper(form: &Form) -> Vec<Rule> {
    Generation::of(90).unwrap().rules(form)
}

fn misses(rule: Rule, form: &Form, elements: &[Recorded], read: impl Fn(Factor) -> Factor) -> usize {
    let factors = |operand, bits: &[u64]| Vec::from_iter(bits.iter().map(|bits| read(rule.factor(operand, *bits))));
    let is_missed = |it: &&Recorded| rule.dot(form.sum, &factors(form.a, &it.a), &factors(form.b, &it.b), it.c) != it.d;
    elements.iter().filter(is_missed).count()
}

/// Gives how many results the folder holds.
fn check_folder(folder: &Path) -> usize {
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let check = |form: Form| {
        let elements = recorded(folder, &form);
        assert_eq!(misses(hopper(&form)[0], &form, &elements, |factor| factor), 0, "{form}");
        for Recorded { a, b, c, d } in &elements {
            let promise = Promise::of(&form, a, b, *c);
            assert!(promise.is_kept_by(form.sum.to_f64(*d)), "{form}: {promise}, got {}", form.sum.show(*d));
        }
        elements.len()
    };
    files.filter_map(|file| file.strip_suffix(".D.npy").map(form)).map(check).sum()
}

#[test]
fn the_model_gives_every_recorded_bit_and_hopper_keeps_every_promise() {
    assert_eq!(check_folder(&kept_in_the_project()), 9088);
    if let Some(shared) = std::env::var_os("PROOFMARK_TEST_SHARED") {
        assert_eq!(check_folder(&Path::new(&shared).join("tensor-cores")), 51_072);
    }
}

#[test]
fn a_model_with_one_rule_changed_does_not() {
    for name in ["mma_m16n8k16_bf16_f32", "mma_m16n8k16_f16_f16", "mma_m16n8k4_tf32_f32", "wgmma_m64n8k32_e4m3_f32"] {
        let form = form(name);
        let elements = recorded(&kept_in_the_project(), &form);
        let [rule @ Rule::Blocks(right)] = hopper(&form)[..] else { panic!("{name} adds in blocks") };
        let rounding =
            if right.rounding == Rounding::TowardZero { Rounding::NearestEven } else { Rounding::TowardZero };
        let mut changed = vec![
            Adder { kept_bits: right.kept_bits - 1, ..right },
            Adder { kept_bits: right.kept_bits + 1, ..right },
            Adder { block: right.block.min(form.k) / 2, ..right },
            Adder { result_bits: right.result_bits - 1, ..right },
            Adder { rounding, ..right },
        ];
        // No product of fp8 comes near the floor.
        changed.extend((!form.a.is_fp8()).then_some(Adder { floor: right.floor - 1, ..right }));
        for adder in changed {
            assert_ne!(misses(Rule::Blocks(adder), &form, &elements, |factor| factor), 0, "{name} with {adder:?}");
        }
        let zeros_count = |it: Factor| if it.value == 0.0 { Factor { exponent: 0, ..it } } else { it };
        assert_ne!(misses(rule, &form, &elements, zeros_count), 0, "{name} where zeros align the sum");
    }
    for (name, other) in [
        ("mma_m16n8k32_e4m3_e5m2_f32", hopper(&form("mma_m16n8k32_e4m3_e5m2_f32"))[1]),
        ("mma_m16n8k32_s8_s32_sat", Rule::Integers { saturates: false }),
        ("mma_m16n8k16_bf16_f32", Generation::of(80).unwrap().rules(&form("mma_m16n8k16_bf16_f32"))[0]),
    ] {
        let form = form(name);
        assert_ne!(misses(other, &form, &recorded(&kept_in_the_project(), &form), |factor| factor), 0, "{name}");
    }
}

#[test]
fn a_promise_is_exact_where_it_can_be_and_narrow_elsewhere() {
    let form = form("mma_m16n8k8_f16_f32");
    let promise = |a: f64, b: f64, c: f64| {
        let [a, b] = [a, b].map(|value| [ElementType::F16.round(value); 8]);
        Promise::of(&form, &a, &b, ElementType::F32.round(c))
    };
    assert_eq!(promise(1.5, -0.25, 100.0), Promise::Between(97.0, 97.0));
    let rounded = promise(1.5, -0.25, 0.1);
    assert!(rounded.is_kept_by(-2.900_001) && !rounded.is_kept_by(-2.900_01) && !rounded.is_kept_by(f64::NAN));
    assert!(promise(1e-7, 1.0, 0.0).is_kept_by(0.0), "a denormal may be flushed");
    assert!(!promise(f64::NAN, 0.0, 1.0).is_kept_by(1.0));
}

#[test]
fn only_the_forms_of_ptx_have_names() {
    for name in ["mma_m16n8k32_u8_s8_s32_sat", "wgmma_m64n256k16_bf16_f32", "mma_m8n8k4_f64_f64"] {
        assert_eq!(form(name).to_string(), name);
    }
    let others = "mma_m16n8k16_bf16_f16 mma_m16n8k8_f32_f32 mma_m16n8k16_f16_f32_sat wgmma_m64n40k32_s8_s32 \
                  wgmma_m64n8k4_f64_f64 mma_m16n8k16_f16_bf16_f32 mma_m16n16k16_f16_f32 mma";
    assert!(others.split_whitespace().all(|name| Form::try_from(name.to_string()).is_err()));
}
