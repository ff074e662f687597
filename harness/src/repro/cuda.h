/* The calls, on CUDA. */
#include <cuda.h>
#include <nvrtc.h>

typedef CUdeviceptr Buffer;
typedef CUmodule Program;

static CUdevice device;

static void open_device(const char *number) {
    CUcontext context;
    char name[256];
    NEED(cuInit(0));
    NEED(cuDeviceGet(&device, atoi(number)));
    NEED(cuDeviceGetName(name, sizeof name, device));
    NEED(cuDevicePrimaryCtxRetain(&context, device));
    NEED(cuCtxSetCurrent(context));
    puts(name);
}

static inline Buffer allocate(size_t size) {
    Buffer buffer;
    CHECK(cuMemAlloc(&buffer, size));
    return buffer;
}

static inline Buffer view(Buffer whole, size_t offset, size_t size) {
    (void)size;
    return whole + offset;
}

static inline Buffer allocate_pitched(size_t row_bytes, size_t rows, size_t pitch) {
    Buffer buffer;
    size_t chosen;
    CHECK(cuMemAllocPitch(&buffer, &chosen, row_bytes, rows, 16));
    if (chosen != pitch) cannot_judge("this device pads rows to another pitch than the recorded one");
    return buffer;
}

static inline void *pin(size_t size) {
    void *bytes;
    CHECK(cuMemHostAlloc(&bytes, size, 0));
    return bytes;
}

static inline void upload(Buffer to, size_t offset, Bytes host) {
    CHECK(cuMemcpyHtoD(to + offset, host.at, host.size));
    CHECK(cuCtxSynchronize());
}

static inline void download(Buffer from, size_t offset, Bytes host) {
    CHECK(cuMemcpyDtoH(host.at, from + offset, host.size));
}

/* `copy` names the two ends. */
static inline void copy_box(CUDA_MEMCPY3D copy, const size_t *extent, Placement from, Placement to) {
    copy.srcXInBytes = from.origin[0], copy.srcY = from.origin[1], copy.srcZ = from.origin[2];
    copy.dstXInBytes = to.origin[0], copy.dstY = to.origin[1], copy.dstZ = to.origin[2];
    copy.srcPitch = from.row_pitch, copy.srcHeight = from.slice_pitch / from.row_pitch;
    copy.dstPitch = to.row_pitch, copy.dstHeight = to.slice_pitch / to.row_pitch;
    copy.WidthInBytes = extent[0], copy.Height = extent[1], copy.Depth = extent[2];
    CHECK(cuMemcpy3D(&copy));
    CHECK(cuCtxSynchronize());
}

static inline void upload_rectangle(Buffer buffer, const size_t *extent, Placement from, Placement to, Bytes host) {
    CUDA_MEMCPY3D copy = {.srcMemoryType = CU_MEMORYTYPE_HOST, .srcHost = host.at,
                          .dstMemoryType = CU_MEMORYTYPE_DEVICE, .dstDevice = buffer};
    copy_box(copy, extent, from, to);
}

static inline void download_rectangle(Buffer buffer, const size_t *extent, Placement from, Placement to, Bytes host) {
    CUDA_MEMCPY3D copy = {.srcMemoryType = CU_MEMORYTYPE_DEVICE, .srcDevice = buffer,
                          .dstMemoryType = CU_MEMORYTYPE_HOST, .dstHost = host.at};
    copy_box(copy, extent, from, to);
}

/* Kernels that go by their names in C++, and what the compiler has called them. */
static struct Named {
    const char *name, *lowered;
    struct Named *next;
} *named;

static inline struct Named *find_named(const char *name) {
    struct Named *found = named;
    while (found && strcmp(found->name, name)) found = found->next;
    return found;
}

static inline void name_kernel(const char *name) {
    if (find_named(name)) return;
    struct Named *added = zeros(sizeof *added);
    added->name = name, added->next = named;
    named = added;
}

static inline char *compile(const char *source, const char *file, const char **options) {
    int major, minor, count = 0, has_architecture = 0;
    char architecture[64], headers[4096];
    const char *all[256], *toolkit = getenv("CUDA_HOME");
    size_t size;
    nvrtcProgram program;
    CHECK(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device));
    CHECK(cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device));
    snprintf(architecture, sizeof architecture, "--gpu-architecture=sm_%d%d", major, minor);
    for (; *options && count < 254; options++) {
        has_architecture |= !strncmp(*options, "-arch", 5) || !strncmp(*options, "--gpu-architecture", 18);
        all[count++] = *options;
    }
    if (!has_architecture) all[count++] = architecture;
    snprintf(headers, sizeof headers, "--include-path=%s/include", toolkit ? toolkit : "/usr/local/cuda");
    all[count++] = headers;
    CHECK(nvrtcCreateProgram(&program, source, file, 0, NULL, NULL));
    for (struct Named *n = named; n; n = n->next) CHECK(nvrtcAddNameExpression(program, n->name));
    nvrtcResult status = nvrtcCompileProgram(program, count, all);
    CHECK(status ? nvrtcGetProgramLogSize(program, &size) : nvrtcGetCUBINSize(program, &size));
    char *result = zeros(size);
    CHECK(status ? nvrtcGetProgramLog(program, result) : nvrtcGetCUBIN(program, result));
    if (status) puts(result);
    check(status, "nvrtcCompileProgram");
    for (struct Named *n = named; n; n = n->next) CHECK(nvrtcGetLoweredName(program, n->name, &n->lowered));
    return result;
}

static inline Program build(const char *file, const char **options) {
    Program module;
    char *source = (char *)load(file).at;
    CHECK(cuModuleLoadData(&module, strstr(file, ".ptx") ? source : compile(source, file, options)));
    return module;
}

/* `global` counts threads. Without `local`, the block is the largest up to 256 threads that divides it. */
static inline void choose_blocks(CUfunction function, unsigned dimensions, const size_t *global, const size_t *local,
                                 unsigned *grid, unsigned *block) {
    unsigned room = 256;
    int limit;
    CHECK(cuFuncGetAttribute(&limit, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function));
    if (room > (unsigned)limit) room = (unsigned)limit;
    for (unsigned d = 0; d < 3; d++) grid[d] = block[d] = 1;
    for (unsigned d = 0; d < dimensions; d++) {
        block[d] = local ? (unsigned)local[d] : d == 2 && room > 64 ? 64 : room;
        while (global[d] % block[d]) block[d]--;
        room /= local ? 1 : block[d];
        grid[d] = (unsigned)(global[d] / block[d]);
    }
    if (block[0] * block[1] * block[2] > (unsigned)limit) cannot_judge("the driver does not allow this kernel such large blocks");
}

static inline void launch(Program module, const char *entry, unsigned dimensions, const size_t *global, const size_t *local,
                          const size_t *offset, const Argument *arguments) {
    unsigned grid[3], block[3], shared = 0, count = 0;
    void *values[1024];
    CUfunction function;
    (void)offset;
    CHECK(cuModuleGetFunction(&function, module, find_named(entry) ? find_named(entry)->lowered : entry));
    choose_blocks(function, dimensions, global, local, grid, block);
    for (; arguments->kind != END && count < 1024; arguments++) {
        if (arguments->kind == LOCAL) shared += (unsigned)arguments->size;
        else values[count++] = (void *)arguments->value;
    }
    CHECK(cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, (int)shared));
    CHECK(cuLaunchKernel(function, grid[0], grid[1], grid[2], block[0], block[1], block[2], shared, NULL, values, NULL));
    CHECK(cuCtxSynchronize());
}
