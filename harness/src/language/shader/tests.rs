//! What lowered kernels compute is tested on real drivers, by the bundled suite.

use super::*;

fn lowered(source: &str, is_split: bool) -> Result<Interface> {
    let target = Target { group: [8, 2, 1], is_split, claims: &BTreeSet::new() };
    Interface::read(&Unit::read(source, &["-DN=3".into()])?.lower("k", &target)?, "k")
}

fn needs(body: &str) -> String {
    let needs = lowered(&format!("kernel void k(global uint *o) {{ {body} }}"), false).unwrap().needs;
    Vec::from_iter(needs.iter().filter_map(|name| name.strip_prefix("SPV_")).filter(|name| *name != "Shader")).join(" ")
}

#[test]
fn a_module_asks_only_for_what_its_kernel_uses() {
    assert_eq!(needs("*o = ((global uint *)((global char *)o + 4))[N];"), "");
    assert_eq!(needs("*o = (long)*o * 3 >> 32;"), "Int64");
    assert_eq!(needs("*(global uchar *)o = 1;"), "Int8 KHR_8bit_storage StorageBuffer8BitAccess");
    assert!(!needs("*o = as_uint(floor(as_float(*o)));").contains("RTE"));
    assert!(needs("*o = as_uint(as_float(*o) * 0.1f);").contains("RoundingModeRTE_32"));
}

#[test]
fn buffers_bind_in_order_and_values_are_pushed_with_their_alignment() {
    let source = "kernel void k(global int *unused, int a, global int *o, long b) { local int t[N][5]; *o = t[a][b]; }";
    let interface = lowered(source, true).unwrap();
    assert_eq!(Vec::from_iter(interface.resources), [([0, 1], Resource::Storage)]);
    assert_eq!(
        Vec::from_iter(interface.pushed.iter().map(|it| [it.offset, it.size])),
        [[0, 4], [8, 8], [16, 16], [32, 16]]
    );
    assert_eq!(interface.group.map(|extent| extent.size), [8, 2, 1]);
    assert_eq!(interface.local_bytes, 60);
}

#[test]
fn what_is_outside_the_subset_is_refused_with_its_line() {
    for (body, message) in [
        ("\n*o = missing;", "line 2: `missing` is not declared"),
        ("\n\ngoto end;", "line 3: expected `;`, not `end`"),
        ("*o = tan(1.0f);", "line 1: there is no function `tan` for these arguments"),
        ("int a[2]; int *p = a; p = o;", "line 1: a pointer stays in the buffer or the array that it is declared with"),
        ("k(o);", "line 1: `k` is a kernel or calls itself, so it cannot be called here"),
        (&format!("*o = {}1;", "(".repeat(999)), "line 1: this nests too deeply"),
    ] {
        assert_eq!(lowered(&format!("kernel void k(global int *o) {{ {body} }}"), false).err().unwrap(), message);
    }
}

#[test]
fn a_function_outside_the_subset_spoils_no_other() {
    assert!(lowered("void other() { goto end; end:; } kernel void k(global int *o) { *o = 1; }", false).is_ok());
}

#[test]
fn no_damage_to_a_module_makes_its_reader_panic() {
    let unit = Unit::read("kernel void k(global int *o, int n) { local int t[4]; *o = t[n]; }", &[]).unwrap();
    let words = unit.lower("k", &Target { group: [1; 3], is_split: false, claims: &BTreeSet::new() }).unwrap();
    let mut refused = 0;
    for at in 0..words.len() {
        for damage in [0, 1, u32::MAX, words[at] ^ 1 << 16] {
            let damaged = [&words[..at], &[damage], &words[at + 1..]].concat();
            refused += usize::from(Interface::read(&damaged, "k").is_err());
        }
    }
    assert!(refused > words.len() / 2);
}

#[test]
fn cooperative_matrices_are_lowered_only_as_vulkan_allows() {
    let claims = &BTreeSet::from(["coop_m8n8k8_u8_u32".into()]);
    let lower = |width, rest: &str| {
        let source =
            format!("kernel void k(global uint *d, global uchar *a) {{ sub_group_multiply_add(d, a, a, d, {rest}; }}");
        Unit::read(&source, &[])?.lower("k", &Target { group: [width, 1, 1], is_split: false, claims })
    };
    assert!(Interface::read(&lower(128, "8, 8, 8, 0)").unwrap(), "k").unwrap().needs.contains("SPIR-V_1.6"));
    for (width, rest, words) in [
        (128, "8, 8, 8, 1)", "does not claim coop_m8n8k8_u8_u32_sat"),
        (128, "8, 8, 6, 0)", "no function `sub_group_multiply_add`"),
        (64, "8, 8, 8, 0)", "a multiple of 128"),
        (128, "8, 8, 8, 0); barrier(1)", "no barrier and no atomic"),
    ] {
        assert!(lower(width, rest).unwrap_err().contains(words), "{words}");
    }
}
