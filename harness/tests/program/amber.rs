//! AmberScript runs in place.

use proofmark::results::Status;

use crate::support::{Needs, Sandbox, tests};
use crate::vulkan::{VULKAN, use_driver};

pub fn tests() -> Vec<libtest_mimic::Trial> {
    tests![
        Needs::Nothing => mistakes_have_their_line;
        VULKAN => each_expectation_is_judged_where_it_stands, what_is_not_supported_is_named,
            arrays_offsets_and_texels_reach_their_buffers;
    ]
}

const SCRIPT: &str = r"#!amber
DEVICE_EXTENSION VK_KHR_storage_buffer_storage_class
SHADER compute add GLSL
#version 450
layout(local_size_x = 2) in;
layout(constant_id = 3) const float factor = 0;
layout(set = 1, binding = 4) buffer Sums { vec3 sums[]; };
layout(set = 0, binding = 0) buffer Counts { int counts[]; };
layout(push_constant) uniform P { float step; };
void main() {
  uint i = gl_GlobalInvocationID.x;
  sums[i] += vec3(1, 2, 3) * factor * step;
  counts[i] += counts.length();
}
END
BUFFER sums DATA_TYPE vec3<float> SIZE 4 FILL 0.5
BUFFER counts DATA_TYPE int32 SIZE 4 SERIES_FROM -1 INC_BY 2
BUFFER step DATA_TYPE float DATA 0.25 END
BUFFER last DATA_TYPE int32 DATA
  11 13   # three runs
  15 0x11
END
PIPELINE compute p
  ATTACH add \
    SPECIALIZE 3 AS float 4.0
  BIND BUFFER sums AS storage DESCRIPTOR_SET 1 BINDING 4
  BIND BUFFER counts AS storage DESCRIPTOR_SET 0 BINDING 0
  BIND BUFFER step AS push_constant
END
RUN p 2 1 1
EXPECT sums IDX 32 EQ 1.5 2.5 3.5 1.5
REPEAT 2
  RUN p 2 1 1
END
EXPECT sums IDX 0 TOLERANCE 1% EQ 3.52
EXPECT sums IDX 0 TOLERANCE 0.2 EQ 3.6 6.4
EXPECT counts EQ_BUFFER last
";

fn run(sandbox: &Sandbox, old: &str, new: &str, status: Status, words: &str) {
    sandbox.write("script.amber", SCRIPT.replace(old, new));
    sandbox.run(&["--suite", "script.amber", "--no-rerun"]).expect("script::default::vulkan-", status, words);
}

fn each_expectation_is_judged_where_it_stands(sandbox: &mut Sandbox) {
    use_driver(sandbox, "swiftshader");
    run(sandbox, "\n", "\r\n", Status::Pass, "");
    sandbox.proofmark(&["selftest", "--suite", "script.amber"]).expect(0, "1 of 1 case noticed every corruption");
    run(sandbox, "3.5 1.5", "3.5 1.5001", Status::Fail, "[12]: expected 1.5001");
    run(sandbox, "3.52", "3.54", Status::Fail, "at the EXPECT of line 35");
    run(sandbox, "6.4", "6.2", Status::Fail, "got 6.5");
    run(sandbox, "0x11", "0x12", Status::Fail, "[3]: expected 18");
    run(sandbox, "RUN p 2 1 1\nEXPECT", "RUN p 3 1 1\nEXPECT", Status::Fail, "");
}

const BINDINGS: &str = "#!amber
SHADER compute s GLSL
#version 450
layout(binding = 0) buffer O { int o[]; } parts[2];
layout(binding = 1) uniform U { int first; };
layout(binding = 2) uniform samplerBuffer colours;
layout(binding = 3, r32i) uniform iimageBuffer cells;
void main() {
  parts[0].o[0] = parts[0].o.length();
  parts[1].o[1] = parts[1].o.length();
  imageStore(cells, 1, ivec4(first + int(texelFetch(colours, 1).y)));
}
END
BUFFER o DATA_TYPE int32 SIZE 200 FILL 0
BUFFER series DATA_TYPE int32 SIZE 68 SERIES_FROM 0 INC_BY 1
BUFFER colours DATA_TYPE R8G8B8A8_UNORM DATA 0 0 0 0 0 255 0 0 END
BUFFER cells DATA_TYPE R32_SINT SIZE 2 FILL 0
PIPELINE compute p
  ATTACH s
  BIND BUFFER series AS uniform_dynamic DESCRIPTOR_SET 0 BINDING 1 OFFSET 256
  BIND BUFFER_ARRAY o o AS storage_dynamic DESCRIPTOR_SET 0 BINDING 0 OFFSET 0 512 DESCRIPTOR_OFFSET 256 256 DESCRIPTOR_RANGE 12 -1
  BIND BUFFER colours AS uniform_texel_buffer DESCRIPTOR_SET 0 BINDING 2
  BIND BUFFER cells AS storage_texel_buffer DESCRIPTOR_SET 0 BINDING 3
END
RUN p 1 1 1
EXPECT o IDX 256 EQ 3
EXPECT o IDX 772 EQ 8
EXPECT cells IDX 0 EQ 0 65
";

fn arrays_offsets_and_texels_reach_their_buffers(sandbox: &mut Sandbox) {
    use_driver(sandbox, "lavapipe-26");
    for (old, new, status, words) in [
        ("RUN", "RUN", Status::Pass, ""),
        ("BINDING 1 OFFSET 256", "BINDING 1 OFFSET 0", Status::Fail, "expected 65"),
        ("parts[2]", "parts[3]", Status::Error, "no buffer for element 2 of binding 0"),
        ("storage_texel_buffer", "storage", Status::Error, "binding 3 of set 0 is a texel buffer"),
    ] {
        sandbox.write("script.amber", BINDINGS.replace(old, new));
        sandbox.run(&["--suite", "script.amber", "--no-rerun"]).expect("script::default::vulkan-", status, words);
    }
}

fn what_is_not_supported_is_named(sandbox: &mut Sandbox) {
    use_driver(sandbox, "swiftshader");
    for (old, new, words) in [
        ("SHADER compute", "SHADER vertex", "SHADER vertex"),
        ("BUFFER step DATA_TYPE", "IMAGE step DATA_TYPE", "IMAGE"),
        ("BINDING 4", "BINDING 4 DESCRIPTOR_OFFSET 16", "no multiple of 256"),
        ("IDX 32 EQ", "IDX 32 NE", "NE in EXPECT"),
        (
            "DEVICE_EXTENSION VK_KHR_storage_buffer_storage_class",
            "DEVICE_FEATURE robustBufferAccess",
            "robustBufferAccess",
        ),
        ("EXPECT", "# EXPECT", "nothing would be checked"),
        ("#!amber", "[require]", "VkScript"),
    ] {
        run(sandbox, old, new, Status::Skip, words);
    }
}

fn mistakes_have_their_line(sandbox: &mut Sandbox) {
    for (old, new, line, words) in [
        ("EXPECT counts", "EXPCT counts", 37, "`EXPCT` is no command"),
        ("EQ_BUFFER last", "EQ_BUFFER lost", 37, "there is no buffer `lost`; did you mean `last`"),
        ("EQ_BUFFER last", "EQ_BUFFER step", 37, "differ in size"),
        ("IDX 32", "IDX 36", 31, "no multiple of the type's 16 bytes"),
        ("BINDING 4", "BINDING 4 DESCRIPTOR_OFFSET 256", 26, "must lie within the buffer"),
        ("BINDING 4", "BINDING 4 DESCRIPTOR_RANGE 65", 26, "must lie within the buffer"),
        ("IDX 32", "IDX 48", 31, "past the end"),
        ("0x11", "1.5", 21, "needs a whole number"),
        ("BUFFER last DATA", "BUFFER step DATA", 19, "this name is taken"),
    ] {
        sandbox.write("script.amber", SCRIPT.replace(old, new));
        sandbox
            .proofmark(&["check", "--suite", "script.amber"])
            .expect(2, words)
            .expect(2, &format!("script.amber:{line}:"));
    }
}
