use indexmap::IndexMap;

use super::{InputKeys, OutputKeys};
use crate::keys;
use crate::keys::{Files, Mistakes, Node, Place};
use crate::tensor::Tensor;

fn read<T: serde::de::DeserializeOwned>(table: &str) -> T {
    keys::read(&Node::parse(&table.replace("; ", "\n")).unwrap(), &[], &[]).unwrap()
}

/// The elements that `output` expects, given the input `x`; or the first mistake.
fn expected(x: &str, output: &str) -> Result<Vec<f64>, String> {
    let case = Place::disk("case.toml");
    let files = Files::new(&case, &case);
    let first = |mistakes: Mistakes| mistakes.0[0].message.clone();
    let inputs = IndexMap::from([("x".into(), read::<InputKeys>(x).check("x", &files).map_err(first)?)]);
    let tensor: Tensor =
        read::<OutputKeys>(output).check("o", &inputs, &files).map_err(first)?.values(0).unwrap().unwrap();
    Ok((0..tensor.len()).map(|index| tensor.value(index)).collect())
}

const MATRIX: &str = "type = 'u8'; shape = [2, 3]; values = [1, 2, 3, 200, 100, 2]";

#[test]
fn sources_give_their_elements() {
    let rows: [(&str, &[f64]); 7] = [
        ("type = 'u8'; shape = [3]; ramp = { start = 1, step = -1 }", &[1.0, 0.0, 255.0]),
        ("type = 'f16'; shape = [3]; ramp = { start = 2047 }", &[2047.0, 2048.0, 2048.0]),
        ("type = 'i8'; shape = [5]; cycle = ['min', 7]; hold = 2", &[-128.0, -128.0, 7.0, 7.0, -128.0]),
        ("type = 'i8'; shape = [4]; special = true", &[0.0, 1.0, 2.0, -1.0]),
        ("type = 'i32'; shape = [2, 2]; formula = '100 * i0 + 10 * i1 + n1 * i'", &[0.0, 12.0, 104.0, 116.0]),
        // SplitMix64 from this seed starts 0x599ed017fb08fc85, 0x2c73f08458540fa5.
        ("type = 'u16'; shape = [2]; random = { seed = 1234567 }", &[64645.0, 4005.0]),
        ("type = 'f32'; shape = [2]; random = { seed = 1234567, min = 0, max = 255, whole = true }", &[89.0, 44.0]),
    ];
    for (keys, elements) in rows {
        assert_eq!(expected(MATRIX, keys).unwrap(), elements, "{keys}");
    }
}

#[test]
fn references_follow_their_definitions() {
    let rows: [(&str, &str, &str, &[f64]); 8] = [
        ("type = 'u8'", "add", "'x', 'x'", &[2.0, 4.0, 6.0, 144.0, 200.0, 4.0]),
        ("type = 'f32'", "multiply", "'x', 'x'", &[1.0, 4.0, 9.0, 4e4, 1e4, 4.0]),
        ("type = 'u8'", "reverse", "'x'", &[2.0, 100.0, 200.0, 3.0, 2.0, 1.0]),
        ("type = 'u8'; shape = [3, 2]", "transpose", "'x'", &[1.0, 200.0, 2.0, 100.0, 3.0, 2.0]),
        ("type = 'u32'; shape = [2]", "sum", "'x'", &[6.0, 302.0]),
        ("type = 'f32'", "sum", "'x'", &[308.0]),
        ("type = 'f64'; shape = [2, 3]", "prefix_sum", "'x'", &[1.0, 3.0, 6.0, 200.0, 300.0, 302.0]),
        ("type = 'u32'; shape = [4]", "histogram", "'x'", &[0.0, 1.0, 2.0, 1.0]),
    ];
    for (keys, name, args, elements) in rows {
        let output = format!("{keys}; reference = {{ name = '{name}', args = [{args}] }}");
        assert_eq!(expected(MATRIX, &output).unwrap(), elements, "{name}");
    }
}

#[test]
fn what_cannot_be_made_is_refused() {
    for (keys, words) in [
        ("type = 'u8'; values = []", "no elements"),
        ("type = 'u8'; shape = [2]; cycle = []", "0 values"),
        ("type = 'u8'; shape = [2]; fill = 1; hold = 2", "goes with"),
        ("type = 'u8'; shape = [300]; formula = 'i'", "299 does not fit"),
        ("type = 'u8'; shape = [2]; random = { seed = 1, min = 3, max = 2 }", "no whole number"),
        ("type = 'f32'; shape = [2]; ramp = { step = inf }", "not a finite"),
        ("type = 'f32'; shape = [2]; fill = 0; ulp = nan", "finite"),
        ("type = 'u8'; reference = { name = 'sin', args = ['x'] }", "no reference `sin` for u8"),
        ("type = 'u8'; reference = { name = 'add', args = ['x'] }", "takes 2 inputs"),
        ("type = 'u8'; shape = [4]; reference = { name = 'sum', args = ['x'] }", "cannot make"),
    ] {
        let mistake = expected(MATRIX, keys).unwrap_err();
        assert!(mistake.contains(words), "{keys}: {mistake}");
    }
}
