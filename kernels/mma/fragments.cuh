// Where the operands of a matrix instruction lie. harness/src/language/mma.rs first defines:
//   Word            a register's type: 64 bits for f64, and else 32
//   M, N            the rows and columns of D
//   WORDS           the words in a row of A, or in a column of B
//   SUMS            the registers of D in one thread
//   TEAM            the threads that share an instruction: 32 for mma.sync, 128 for wgmma
//   A_IN_REGISTERS  0 or 1
//   C_REGISTER(i)   the register of D that holds C's register i
//   MULTIPLY        the instruction

#define A_REGISTERS (M * WORDS / TEAM)
#define B_REGISTERS (WORDS / 4)
// The words that two neighbours in a row of D take.
#define PAIR (2 * SUMS * TEAM / (M * N))

__device__ inline unsigned first_row() { return threadIdx.x % TEAM / 32 * 16 + threadIdx.x % 32 / 4; }
__device__ inline unsigned a_row(int i) { return first_row() + i % 2 * 8; }
__device__ inline unsigned a_word(int i) { return threadIdx.x % 4 + i / 2 * 4; }
__device__ inline unsigned b_column() { return threadIdx.x % 32 / 4; }
__device__ inline unsigned b_word(int i) { return threadIdx.x % 4 + i * 4; }

// Where register i of C or D lies in a dense tile.
__device__ inline unsigned sum_word(int i) {
  const unsigned row = first_row() + i / PAIR % 2 * 8, pair = i / PAIR / 2 * 4 + threadIdx.x % 4;
  return (row * (N / 2) + pair) * PAIR + i % PAIR;
}

// Shared memory holds blocks of 8 rows by 4 words, as wgmma reads them.
__device__ inline unsigned shared_word(unsigned row, unsigned word) {
  return row / 8 * 8 * WORDS + word / 4 * 32 + row % 8 * 4 + word % 4;
}

#if TEAM == 128
// The next block along a row is 128 bytes on, and the next 8 rows are 256 bytes on. Both count in units of 16.
__device__ inline unsigned long long descriptor(const Word *tile) {
  return __cvta_generic_to_shared(tile) % (1 << 18) / 16 | 8ull << 16 | 16ull << 32;
}

// Lets the tensor cores see what every thread has stored in shared memory.
__device__ inline void publish() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  __syncthreads();
}

// Keeps the compiler from moving a use of these registers past this point.
template <int COUNT> __device__ inline void pin(Word (&registers)[COUNT]) {
#pragma unroll
  for (int i = 0; i < COUNT; i++) asm volatile("" : "+r"(registers[i])::"memory");
}

__device__ inline void begin(Word (&d)[SUMS]) {
  __syncwarp();
  pin(d);
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

__device__ inline void finish(Word (&d)[SUMS]) {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
  asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
  pin(d);
}
#endif
