// The log that harness/src/attempt/log.rs reads.
#ifdef __CUDACC__
#define atomic_add atomicAdd
#endif

// Adds to the kernel's own word of the log, and gives what that held.
FUNCTION uint add_to_tally(GLOBAL uint *log, uint amount) { return atomic_add(log + 1, amount); }

// Counts a record, and gives where in the log it starts, or 0 if there is no room.
FUNCTION uint new_record(GLOBAL uint *log, uint capacity, uint words) {
  // The count stops well before it could wrap around to zero.
  if (atomic_add(log, 0u) >= 1u << 31) return 0;
  const uint number = atomic_add(log, 1u);
  return number < capacity ? 2 + number * words : 0;
}
