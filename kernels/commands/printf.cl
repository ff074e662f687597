KERNEL void first(GLOBAL int *x) {
    printf("first %d\n", (*x)++);
}

KERNEL void integers(GLOBAL const int *x) {
    printf("%d|%5d|%-5i|%05d|%+d|%x|%#X|%o|%u\n", *x, *x, *x, *x, -*x, -*x, -*x, -*x, *x);
}

// Every digit is exact, so no rule of rounding comes into it.
KERNEL void reals(GLOBAL const int *x) {
    float real = *x * 0.25f;
    printf("%f|%.4f|%.3e|%g|%8.2f\n", real, real, real, real, real);
}

KERNEL void strings(GLOBAL const int *x) {
    printf("%c|%s|%4.2s|100%%\n", 24 - *x, "text", "text");
}
