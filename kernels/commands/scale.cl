KERNEL void scale(GLOBAL uint *to, GLOBAL const uint *from) {
    to[get_global_id(0)] = FACTOR * from[get_global_id(0)];
}
