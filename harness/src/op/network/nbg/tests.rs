use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::sample::{Record, file};
use super::*;
use crate::device::network::{Port, Quantisation};
use crate::tensor::ElementType;

/// One of each layout.
const FORMATS: [u32; 7] = [0x1_0002, 0x1_0003, 0x1_0005, 0x1_0009, 0x1_0020, 0x2_0005, 0x2_0006];

fn record() -> impl Strategy<Value = (Record, Port)> {
    let element = select(vec![
        (2, ElementType::U8),
        (3, ElementType::I8),
        (5, ElementType::I16),
        (1, ElementType::F16),
        (0, ElementType::F32),
    ]);
    (prop::collection::vec(1..40u32, 1..=4), element, 0..3u32, any::<i8>(), 1e-6..9f32, -200..300).prop_map(
        |(dims, (code, element), kind, fraction_bits, scale, zero_point)| {
            let quantisation = match kind {
                1 if !element.is_float() => Quantisation::FixedPoint { fraction_bits },
                2 if !element.is_float() => Quantisation::Affine { scale, zero_point },
                _ => Quantisation::None,
            };
            let shape = dims.iter().rev().map(|extent| *extent as usize).collect();
            let record = Record {
                name: "t".into(),
                dims,
                element: code,
                quantisation: kind,
                fraction_bits: fraction_bits.into(),
                scale,
                zero_point,
            };
            (record, Port { name: "t".into(), element, shape, quantisation })
        },
    )
}

fn network() -> impl Strategy<Value = (Vec<u8>, Signature)> {
    let records = |least| {
        prop::collection::vec(record(), least..4).prop_map(|pairs| pairs.into_iter().unzip::<_, _, Vec<_>, Vec<_>>())
    };
    (select(&FORMATS[..]), records(0), records(1)).prop_map(|(format, mut inputs, mut outputs)| {
        if format < 0x1_0004 {
            inputs.1.iter_mut().chain(&mut outputs.1).for_each(|port| port.name.clear());
        }
        (file(format, 0x9f, &inputs.0, &outputs.0), Signature { inputs: inputs.1, outputs: outputs.1 })
    })
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn every_layout_reads_back((bytes, signature) in network()) {
        let nbg = Nbg::parse(&bytes).unwrap();
        prop_assert_eq!((nbg.chip, nbg.name.as_str(), nbg.signature), (Chip(0x9f), "sample", signature));
    }

    #[test]
    fn every_cut_is_called_a_truncation((bytes, _) in network()) {
        for length in MAGIC.len()..bytes.len() {
            let truncated = matches!(Nbg::parse(&bytes[..length]), Err(NbgError::Truncated { .. }));
            prop_assert!(truncated, "at {length}");
        }
    }

    #[test]
    fn damage_gives_an_error_or_a_usable_signature(
        (mut bytes, _) in network(),
        damage in prop::collection::vec((any::<Index>(), prop_oneof![any::<u32>(), 0..9u32, Just(u32::MAX)]), 1..12),
    ) {
        for (place, word) in damage {
            let at = 4 * place.index(bytes.len() / 4);
            bytes[at..at + 4].copy_from_slice(&word.to_le_bytes());
        }
        if let Ok(Nbg { signature, .. }) = Nbg::parse(&bytes) {
            prop_assert!(!signature.outputs.is_empty());
            prop_assert!(signature.inputs.iter().chain(&signature.outputs).all(|port| port.validate().is_ok()));
        }
    }

    #[test]
    fn a_checksum_finds_any_flipped_bit(place: Index, bit in 0..8u8) {
        let mut bytes = file(0x2_0005, 0x15, &[], &[Record::affine_u8("y", &[4])]);
        // A flipped version is another format, whose checksum is unknown.
        let at = 8 + place.index(bytes.len() - 8);
        bytes[at] ^= 1u8 << bit;
        prop_assert!(Nbg::parse(&bytes).is_err());
    }
}

#[test]
fn refusals_name_their_cause() {
    let with = |change: fn(&mut Record)| {
        let mut record = Record::affine_u8("y", &[4, 2]);
        change(&mut record);
        file(0x1_0020, 0x15, &[], &[record])
    };
    for (bytes, cause) in [
        (Vec::new(), "it is empty"),
        (b"version https://git-lfs.github.com/spec/v1".into(), "Git LFS pointer"),
        (b"\x1c\0\0\0TFL3".into(), "TensorFlow Lite"),
        (file(0x3_0000, 0x15, &[], &[]), "format 3.0"),
        (file(0x1_0020, 0x15, &[Record::affine_u8("x", &[1])], &[]), "no output"),
        (with(|record| record.dims.clear()), "output 0 has rank 0"),
        (with(|record| record.dims = vec![u32::MAX; 6]), "larger than the limit"),
        (with(|record| record.scale = f32::NAN), "has scale NaN"),
        (with(|record| record.element = 6), "elements of type 6"),
        (with(|record| record.quantisation = 3), "quantisation of kind 3"),
    ] {
        let message = Nbg::parse(&bytes).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn names_cannot_steer_a_terminal() {
    let nbg = Nbg::parse(&file(0x1_0020, 0x15, &[], &[Record::affine_u8("a\x1b[2J\n", &[1])])).unwrap();
    assert_eq!(nbg.signature.outputs[0].name, "a\u{fffd}[2J\u{fffd}");
}
