// Kernels that need more of a launch than its sizes. Every wait gives up in the end, and the results are then wrong.
#define KERNEL extern "C" __global__ void
#define ITEM (blockIdx.x * blockDim.x + threadIdx.x)
#define PATIENCE (1 << 22)

KERNEL nothing() {}

// The blocks meet at a counter, which all reach only if they run at once.
KERNEL reverse_grid(unsigned *x, volatile unsigned *staged, unsigned *arrived) {
  __shared__ bool have_met;
  staged[ITEM] = x[ITEM];
  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) {
    atomicAdd(arrived, 1);
    have_met = false;
    for (int turn = 0; turn < PATIENCE && !have_met; turn++) have_met = atomicAdd(arrived, 0) == gridDim.x;
    __threadfence();
  }
  __syncthreads();
  if (have_met) x[ITEM] = staged[gridDim.x * blockDim.x - 1 - ITEM];
}

// For a picture of 8 by 4 pixels, with coordinates from 0 to 1.
KERNEL sample(float *seen, unsigned long long texture, float shift) {
  const unsigned column = ITEM, row = blockIdx.y * blockDim.y + threadIdx.y;
  float4 pixel;
  asm("tex.2d.v4.f32.f32 {%0, %1, %2, %3}, [%4, {%5, %6}];"
      : "=f"(pixel.x), "=f"(pixel.y), "=f"(pixel.z), "=f"(pixel.w)
      : "l"(texture), "f"((column + shift) / 8), "f"((row + 0.5f) / 4));
  seen[16 * row + column] = pixel.x;
}

#if __CUDA_ARCH__ >= 900
__device__ unsigned shared_address(const void *pointer) { return (unsigned)__cvta_generic_to_shared(pointer); }

__device__ void cluster_barrier() { asm volatile("barrier.cluster.arrive;\nbarrier.cluster.wait;" ::: "memory"); }

// Blocks of 64 threads.
KERNEL rotate_cluster(unsigned *y, const unsigned *x) {
  __shared__ unsigned own[64];
  unsigned rank, size, theirs, value;
  asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
  asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(size));
  own[threadIdx.x] = x[ITEM];
  cluster_barrier();
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(theirs) : "r"(shared_address(&own[threadIdx.x])), "r"((rank + 1) % size));
  asm volatile("ld.shared::cluster.u32 %0, [%1];" : "=r"(value) : "r"(theirs) : "memory");
  y[ITEM] = value;
  // No block may end while another still reads its memory.
  cluster_barrier();
}

struct alignas(64) TensorMap {
  unsigned long long opaque[16];
};

// One block, with a thread for each element of the tile.
KERNEL load_tile(const __grid_constant__ TensorMap map, unsigned *out, int row, int column) {
  __shared__ alignas(128) unsigned tile[128];
  __shared__ alignas(8) unsigned long long barrier;
  const unsigned at_barrier = shared_address(&barrier);
  tile[threadIdx.x] = 0xdeadbeef;
  if (threadIdx.x == 0) asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(at_barrier) : "memory");
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  __syncthreads();
  if (threadIdx.x == 0) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(at_barrier), "r"((unsigned)sizeof tile) : "memory");
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];"
                 ::"r"(shared_address(tile)), "l"(&map), "r"(column), "r"(row), "r"(at_barrier) : "memory");
  }
  unsigned has_come = 0;
  for (int turn = 0; turn < PATIENCE && !has_come; turn++)
    asm volatile("{ .reg .pred over; mbarrier.test_wait.parity.shared::cta.b64 over, [%1], 0; selp.u32 %0, 1, 0, over; }"
                 : "=r"(has_come) : "r"(at_barrier) : "memory");
  if (has_come) out[threadIdx.x] = tile[threadIdx.x];
}
#endif
