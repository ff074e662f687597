/* The streams, program and memory of a list, on CUDA 12 or later. */
#include "calls.h"

static struct Memory {
    enum { HOST, DEVICE, ARRAY, POOL, VIRTUAL } kind;
    /* Host memory, or the first contents of the pool's. */
    unsigned char *pointer;
    CUdeviceptr address;
    CUarray array;
    bool is_integer;
    /* The bytes of a pixel or else 1, and how many of those it has along each axis. */
    size_t unit, sides[3];
    /* Of virtual memory. `offset` is where a second mapping starts in it. */
    CUmemGenericAllocationHandle physical;
    size_t mapped_size, offset;
} *memory;

/* Where commands go: to the list's streams, to those of a capture, or into a graph. */
static struct Target {
    CUstream *streams;
    struct Event {
        CUevent event;
        bool *flag;
        CUgraphNode node;
    } events[MAX_STEPS];
    CUgraph built;
} list, recording, *target = &list;

static CUgraphExec graphs[MAX_STEPS];
static CUmodule program;
static const char **program_entries;
static CUcontext own_context;

static size_t bytes_in_use(void) {
    size_t free_bytes, total;
    CHECK(cuMemGetInfo(&free_bytes, &total));
    return total - free_bytes;
}

static inline void begin_round(Scene next) {
    scene = next;
    title = "before the first step";
    memory = zeros(scene.memory * sizeof *memory);
    memset(&list, 0, sizeof list);
    list.streams = zeros(scene.queues * sizeof(CUstream));
#if CUDA_VERSION >= 13000
    if (scene.own_context) succeeds(cuCtxCreate(&own_context, NULL, 0, device));
#else
    if (scene.own_context) succeeds(cuCtxCreate(&own_context, 0, device));
#endif
}

/* The streams do not wait for the default one, which has written the first contents. */
static inline void scene_is_set(void) { succeeds(cuCtxSynchronize()); }

static inline void new_queue(int number, int order) {
    (void)order, succeeds(cuStreamCreate(&target->streams[number], CU_STREAM_NON_BLOCKING));
}

/* Loading a kernel at its launch could wait for a stream that is held back. */
static inline int use_program(CUmodule next, const char **entries) {
    CUfunction function;
    program = next, program_entries = entries;
    for (; *entries; entries++) succeeds(cuModuleGetFunction(&function, program, *entries));
    return 0;
}

static inline int build_from_source(const char *file, const char **options) { return use_program(build(file, options), program_entries); }

/* Memory */

static inline struct Memory *new_host(int number, const char *file) {
    Bytes contents = load(file);
    memory[number] = (struct Memory){HOST, memcpy(pin(contents.size), contents.at, contents.size), .unit = 1, .sides = {contents.size, 1, 1}};
    free(contents.at);
    return &memory[number];
}

static inline void new_pool(int number, const char *file) { new_host(number, file)->kind = POOL; }

/* An end that is no array is dense. */
static inline CUDA_MEMCPY3D box_copy(const struct Memory *a, const size_t *from, const struct Memory *b, const size_t *to, const size_t *extent) {
    CUDA_MEMCPY3D copy = {.WidthInBytes = extent[0] * (a->kind == ARRAY ? a : b)->unit, .Height = extent[1], .Depth = extent[2]};
    copy.srcPitch = copy.dstPitch = copy.WidthInBytes, copy.srcHeight = copy.dstHeight = copy.Height;
    if (a->kind == HOST) copy.srcMemoryType = CU_MEMORYTYPE_HOST, copy.srcHost = a->pointer + from[0];
    else if (a->kind != ARRAY) copy.srcMemoryType = CU_MEMORYTYPE_DEVICE, copy.srcDevice = a->address + from[0];
    else copy.srcMemoryType = CU_MEMORYTYPE_ARRAY, copy.srcArray = a->array, copy.srcXInBytes = from[0] * a->unit, copy.srcY = from[1], copy.srcZ = from[2];
    if (b->kind == HOST) copy.dstMemoryType = CU_MEMORYTYPE_HOST, copy.dstHost = b->pointer + to[0];
    else if (b->kind != ARRAY) copy.dstMemoryType = CU_MEMORYTYPE_DEVICE, copy.dstDevice = b->address + to[0];
    else copy.dstMemoryType = CU_MEMORYTYPE_ARRAY, copy.dstArray = b->array, copy.dstXInBytes = to[0] * b->unit, copy.dstY = to[1], copy.dstZ = to[2];
    return copy;
}

static const size_t corner[3];

static inline void new_buffer(int number, const char *file, unsigned flags) {
    struct Memory *m = new_host(number, file);
    (void)flags, m->kind = DEVICE, m->address = allocate(m->sides[0]);
    succeeds(cuMemcpyHtoD(m->address, m->pointer, m->sides[0]));
}

static inline void new_array(int number, const char *file, size_t pixel, int dimensions, const size_t *sides, unsigned channels,
                             CUarray_format format, bool is_integer) {
    struct Memory *m = new_host(number, file), first = *m;
    CUDA_ARRAY3D_DESCRIPTOR shape = {sides[0], dimensions > 1 ? sides[1] : 0, dimensions > 2 ? sides[2] : 0, format, channels, 0};
    succeeds(cuArray3DCreate(&m->array, &shape));
    m->kind = ARRAY, m->unit = pixel, m->is_integer = is_integer;
    memcpy(m->sides, sides, sizeof m->sides);
    CUDA_MEMCPY3D copy = box_copy(&first, corner, m, corner, sides);
    succeeds(cuMemcpy3D(&copy));
}

static inline void map_physical(struct Memory *m) {
    CUmemAccessDesc rights = {{CU_MEM_LOCATION_TYPE_DEVICE, device}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    succeeds(cuMemAddressReserve(&m->address, m->mapped_size, 0, 0, 0));
    succeeds(cuMemMap(m->address, m->mapped_size, 0, m->physical, 0));
    succeeds(cuMemSetAccess(m->address, m->mapped_size, &rights, 1));
    m->kind = VIRTUAL, m->address += m->offset;
}

static inline void new_virtual(int number, const char *file) {
    struct Memory *m = new_host(number, file);
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location = {CU_MEM_LOCATION_TYPE_DEVICE, device}};
    size_t granule;
    succeeds(cuMemGetAllocationGranularity(&granule, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    m->mapped_size = (m->sides[0] + granule - 1) / granule * granule;
    succeeds(cuMemCreate(&m->physical, m->mapped_size, &properties, 0));
    map_physical(m);
    succeeds(cuMemcpyHtoD(m->address, m->pointer, m->sides[0]));
}

static inline void new_part(int number, int whole, size_t offset, size_t size) {
    struct Memory *m = &memory[number];
    *m = memory[whole];
    m->pointer = NULL, m->offset = offset, m->sides[0] = size;
    map_physical(m);
}

static inline Window window(Region r) { return (Window){.start = memory[r.memory].pointer + r.origin[0], .extent = {r.extent[0], 1, 1}}; }

static inline int fetch(int number) {
    struct Memory *m = &memory[number], to = {HOST, new_reply(m->unit * volume(m->sides)), .unit = 1};
    if (m->kind == HOST) return memcpy(to.pointer, m->pointer, m->sides[0]), 0;
    CUDA_MEMCPY3D copy = box_copy(m, corner, &to, corner, m->sides);
    return m->kind == ARRAY ? cuMemcpy3D(&copy) : cuMemcpyDtoH(to.pointer, m->address, m->sides[0]);
}
