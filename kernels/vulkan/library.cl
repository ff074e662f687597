// Put before every source that proofmark lowers to SPIR-V: the parts of OpenCL C that are not one instruction.

#define __OPENCL_VERSION__ 120
#define __VULKAN__ 1
#define CLK_LOCAL_MEM_FENCE 1
#define CLK_GLOBAL_MEM_FENCE 2

// These two work on bits, since Vulkan's own conversions may flush denormals and round either way.
float vload_half(size_t index, global const half *from) {
  const uint bits = ((global const ushort *)from)[index], magnitude = bits & 0x7fff;
  uint wide = (magnitude << 13) + (112 << 23);
  if (magnitude < 0x400) wide = as_uint((float)magnitude * 0x1p-24f);
  if (magnitude >= 0x7c00) wide = magnitude << 13 | 0x7f800000;
  return as_float(wide | (bits & 0x8000) << 16);
}

void vstore_half_rte(float value, size_t index, global half *to) {
  const uint bits = as_uint(value), magnitude = bits & 0x7fffffff, exponent = magnitude >> 23;
  const uint exact = exponent > 112 ? magnitude - (112 << 23) : (magnitude & 0x7fffff) | 0x800000;
  const uint dropped = exponent > 112 ? 13 : min(126 - exponent, 25u);
  const uint rounded = (exact + (1u << (dropped - 1)) - 1 + (exact >> dropped & 1)) >> dropped;
  ((global ushort *)to)[index] = (bits >> 16 & 0x8000) | (magnitude > 0x7f800000 ? 0x7e00 : min(rounded, 0x7c00u));
}
