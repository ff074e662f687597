use std::io::BufReader;

use proptest::prelude::*;

use super::*;
use crate::keys::Place;

const STREAMS: [&str; 6] =
    ["slices.h264", "interlaced.h264", "size_change.h264", "slices.h265", "open_gop.h265", "size_change.h265"];

fn stream(name: &str) -> (Codec, Vec<u8>) {
    let codec = if name.ends_with("h264") { Codec::H264 } else { Codec::H265 };
    (codec, Place::bundled("cases/decode/streams").join(name).read().unwrap().into())
}

fn split(codec: Codec, bytes: &[u8]) -> Result<Vec<Packet>> {
    Packets::new(codec, bytes).collect()
}

fn joined(packets: &[Packet]) -> Vec<u8> {
    packets.iter().flat_map(|packet| &packet.bytes).copied().collect()
}

/// Whatever the input, packets are an error or the input itself, cut in pieces.
fn nothing_is_lost(codec: Codec, bytes: &[u8]) -> Result<(), TestCaseError> {
    let Some(packets) = split(codec, bytes).ok().filter(|packets| !packets.is_empty()) else { return Ok(()) };
    prop_assert!(joined(&packets) == bytes);
    for packet in packets {
        prop_assert!(packet.bytes[..packet.last_slice.start].ends_with(&[0, 0, 1]));
        prop_assert!(!packet.last_slice.is_empty() && packet.last_slice.end <= packet.bytes.len());
        prop_assert!((1..=packet.sequence.coded_width).contains(&packet.sequence.shape.width));
    }
    Ok(())
}

#[test]
fn pictures_and_their_shapes_are_found() {
    for (name, frames, last) in [
        ("slices.h264", 24, "352x288 yuv420p"),
        ("slices.h265", 24, "352x288 yuv420p"),
        ("cropped.h264", 12, "354x290 yuv420p"),
        ("10bit.h265", 12, "352x288 yuv420p10le"),
        ("444.h265", 12, "352x288 yuv444p"),
        ("size_change.h264", 18, "176x144 yuv420p"),
    ] {
        let (codec, bytes) = stream(name);
        let packets = split(codec, &bytes).unwrap();
        assert_eq!(packets.iter().filter(|packet| packet.role == Role::Frame).count(), frames, "{name}");
        assert_eq!(packets[frames - 1].sequence.shape.to_string(), last, "{name}");
    }
}

#[test]
fn leading_pictures_are_withheld_when_a_stream_starts_at_an_open_gop() {
    let (codec, bytes) = stream("open_gop.h265");
    let packets = split(codec, &bytes).unwrap();
    assert!(packets.iter().all(|packet| packet.role == Role::Frame));
    let kind = |packet: &Packet| packet.bytes[packet.last_slice.start] >> 1;
    let open = packets.iter().position(|packet| kind(packet) == 21).unwrap();
    let parameter_sets = &packets[0].bytes[..packets[0].last_slice.start - 3];
    let cut = split(codec, &[parameter_sets, &joined(&packets[open..])].concat()).unwrap();
    let leading = cut[1..].iter().take_while(|packet| matches!(kind(packet), 8 | 9)).count();
    assert!(leading > 0 && cut[1..=leading].iter().all(|packet| packet.role == Role::Withheld));
    assert_eq!(cut.iter().filter(|packet| packet.role == Role::Withheld).count(), leading);
}

#[test]
fn a_container_is_named_as_the_cause() {
    let error = split(Codec::H264, b"\0\0\0\x20ftypisom\0\0\x01\x67").unwrap_err();
    assert!(error.to_string().contains("not an Annex B stream"), "{error}");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, ..crate::seeded() })]

    #[test]
    fn the_size_of_reads_makes_no_difference(name in prop::sample::select(&STREAMS[..]), capacity in 1..64usize) {
        let (codec, bytes) = stream(name);
        let packets: Result<Vec<_>> = Packets::new(codec, BufReader::with_capacity(capacity, &bytes[..])).collect();
        prop_assert!(packets.unwrap() == split(codec, &bytes).unwrap());
    }

    #[test]
    fn zeros_between_pictures_make_no_difference(name in prop::sample::select(&STREAMS[..]), zeros in 0..9usize) {
        let (codec, bytes) = stream(name);
        let packets = split(codec, &bytes).unwrap();
        let padded: Vec<_> = packets.iter().flat_map(|packet| [&vec![0; zeros][..], &packet.bytes].concat()).collect();
        let meaning = |packets: &[Packet]| packets.iter().map(|one| (one.role, one.sequence, one.order)).collect::<Vec<_>>();
        prop_assert_eq!(meaning(&split(codec, &padded).unwrap()), meaning(&packets));
        nothing_is_lost(codec, &padded)?;
    }

    #[test]
    fn damaged_headers_lose_nothing(
        name in prop::sample::select(&STREAMS[..]),
        changes in prop::collection::vec((0..120usize, any::<u8>()), 0..4),
        length in 120..40_000usize,
    ) {
        let (codec, mut bytes) = stream(name);
        bytes.truncate(length);
        changes.into_iter().for_each(|(at, byte)| bytes[at] = byte);
        nothing_is_lost(codec, &bytes)?;
    }

    #[test]
    fn arbitrary_units_lose_nothing(
        name in prop::sample::select(&STREAMS[..]),
        units in prop::collection::vec(prop::collection::vec(prop_oneof![0..4u8, 0..128u8, any::<u8>()], 0..24), 1..3),
    ) {
        let (codec, bytes) = stream(name);
        let first = Packets::new(codec, &bytes[..]).next().unwrap().unwrap().bytes;
        nothing_is_lost(codec, &[vec![first], units].concat().join(&[0, 0, 1][..]))?;
    }

    #[test]
    fn numbers_read_back_through_emulation_prevention(numbers in prop::collection::vec(prop_oneof![0..9u32, (1..32u32).prop_map(|n| (1 << n) - 1), 0..u32::MAX], 1..20)) {
        let code = |number: &u32| format!("{}{:b}", "0".repeat((number + 1).ilog2() as usize), number + 1);
        let digits = numbers.iter().map(code).collect::<String>() + "10000000";
let mut bytes = Vec::new();
let mut zeros = 0;
        for byte in digits.as_bytes().chunks_exact(8).map(|bits| bits.iter().fold(0, |byte, bit| byte << 1 | bit & 1)) {
            if zeros == 2 && byte <= 3 {
                bytes.push(3);
                zeros = 0;
            }
            bytes.push(byte);
            zeros = if byte == 0 { zeros + 1 } else { 0 };
        }
        let mut bits = Bits::new(&bytes);
        prop_assert_eq!(numbers.iter().map(|_| bits.unsigned().unwrap()).collect::<Vec<_>>(), numbers);
    }
}
