// The hardware that runs this work-item, as harness/src/results/load.rs reads it.
#ifdef __CUDACC__
__device__ inline unsigned this_unit() {
  unsigned sm, warp;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(sm));
  asm volatile("mov.u32 %0, %%warpid;" : "=r"(warp));
  // Warps that are equal modulo 4 share a tensor core.
  return 4 * sm + warp % 4;
}
#else
// No other language tells, so the group stands for it.
static inline uint this_unit(void) { return 4 * (uint)get_group_id(0); }
#endif
