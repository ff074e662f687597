// Moves words between the buffers of two devices, for harness/src/op/pair.

KERNEL void one_way(uint first, GLOBAL uint *to_peer, GLOBAL const uint *from_here) {
  const size_t at = first + get_global_id(0);
  to_peer[at] = from_here[at];
}

KERNEL void both_ways(uint first, GLOBAL uint *to_peer, GLOBAL const uint *from_here, GLOBAL uint *to_here,
                      GLOBAL const uint *from_peer) {
  const size_t at = first + get_global_id(0);
  to_peer[at] = from_here[at];
  to_here[at] = from_peer[at];
}
