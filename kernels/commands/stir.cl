// Each element depends on what both buffers held, so no two orders of launches give the same.
KERNEL void stir(GLOBAL uint *to, GLOBAL const uint *from, uint salt) {
    size_t i = get_global_id(0);
    to[i] = (3 * to[i] + from[i] + salt) % 65521;
}

// The same, late. The compiler cannot know that `zero` is 0, so it cannot leave the loop out.
KERNEL void stir_slowly(GLOBAL uint *to, GLOBAL const uint *from, uint turns, uint zero) {
    size_t i = get_global_id(0);
    uint idle = (uint)i;
    for (uint turn = 0; turn < turns; turn++) idle = idle * idle + turn;
    i += idle & zero;
    to[i] = (3 * to[i] + from[i]) % 65521;
}

KERNEL void negate(GLOBAL uint *to, GLOBAL const uint *from) {
    to[get_global_id(0)] = ~from[get_global_id(0)];
}
