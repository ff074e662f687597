/* The calls, on OpenCL. */
#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#include <CL/cl.h>

typedef cl_mem Buffer;
typedef cl_program Program;

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_int status;

/* The first device of the first platform whose name or version holds `word`. */
static void open_device(const char *word) {
    cl_platform_id platforms[32];
    cl_uint count;
    NEED(clGetPlatformIDs(32, platforms, &count));
    for (cl_uint i = 0; i < count && i < 32 && !device; i++) {
        char name[1024], version[1024];
        NEED(clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, sizeof name, name, NULL));
        NEED(clGetPlatformInfo(platforms[i], CL_PLATFORM_VERSION, sizeof version, version, NULL));
        if (!strstr(name, word) && !strstr(version, word)) continue;
        if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL) == CL_SUCCESS) printf("%s, %s\n", name, version);
    }
    if (!device) cannot_judge("there is no such device");
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    need(status, "clCreateContext");
    queue = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, &status);
    need(status, "clCreateCommandQueue");
}

static inline Buffer allocate(size_t size) {
    Buffer buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, size, NULL, &status);
    check(status, "clCreateBuffer");
    return buffer;
}

/* A device may align sub-buffers more strictly than the recorded one. It then works on a shifted copy of the whole. */
static struct Shifted {
    Buffer part, whole, copy;
    size_t shift, size;
    struct Shifted *next;
} *shifted;

enum { BEFORE_USE, AFTER_USE };

static inline void mirror(const void *buffer, int when) {
    for (struct Shifted *s = shifted; s; s = s->next) {
        if (memcmp(buffer, &s->part, sizeof(Buffer))) continue;
        if (when == BEFORE_USE) CHECK(clEnqueueCopyBuffer(queue, s->whole, s->copy, 0, s->shift, s->size, 0, NULL, NULL));
        else CHECK(clEnqueueCopyBuffer(queue, s->copy, s->whole, s->shift, 0, s->size, 0, NULL, NULL));
        CHECK(clFinish(queue));
    }
}

static inline Buffer view(Buffer whole, size_t offset, size_t size) {
    cl_uint bits;
    CHECK(clGetDeviceInfo(device, CL_DEVICE_MEM_BASE_ADDR_ALIGN, sizeof bits, &bits, NULL));
    size_t alignment = bits < 8 ? 1 : bits / 8, shift = (alignment - offset % alignment) % alignment;
    if (shift) {
        struct Shifted *s = zeros(sizeof *s);
        if (!shifted) puts("this device aligns sub-buffers more strictly than the recorded one, so it is given copies");
        CHECK(clGetMemObjectInfo(whole, CL_MEM_SIZE, sizeof s->size, &s->size, NULL));
        s->whole = whole, s->shift = shift, s->next = shifted;
        s->copy = allocate(shift + s->size);
        s->part = view(s->copy, shift + offset, size);
        shifted = s;
        return s->part;
    }
    cl_buffer_region region = {offset, size};
    Buffer part = clCreateSubBuffer(whole, CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, &region, &status);
    check(status, "clCreateSubBuffer");
    return part;
}

static inline Buffer allocate_pitched(size_t row_bytes, size_t rows, size_t pitch) {
    (void)row_bytes;
    return allocate(pitch * rows);
}

static inline void *pin(size_t size) {
    Buffer buffer = clCreateBuffer(context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, size, NULL, &status);
    check(status, "clCreateBuffer");
    void *bytes = clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, size, 0, NULL, NULL, &status);
    check(status, "clEnqueueMapBuffer");
    return bytes;
}

static inline void upload(Buffer to, size_t offset, Bytes host) {
    mirror(&to, BEFORE_USE);
    if (host.size) CHECK(clEnqueueWriteBuffer(queue, to, CL_TRUE, offset, host.size, host.at, 0, NULL, NULL));
    mirror(&to, AFTER_USE);
}

static inline void download(Buffer from, size_t offset, Bytes host) {
    mirror(&from, BEFORE_USE);
    if (host.size) CHECK(clEnqueueReadBuffer(queue, from, CL_TRUE, offset, host.size, host.at, 0, NULL, NULL));
}

static inline void upload_rectangle(Buffer buffer, const size_t *extent, Placement from, Placement to, Bytes host) {
    mirror(&buffer, BEFORE_USE);
    CHECK(clEnqueueWriteBufferRect(queue, buffer, CL_TRUE, to.origin, from.origin, extent, to.row_pitch, to.slice_pitch,
                                   from.row_pitch, from.slice_pitch, host.at, 0, NULL, NULL));
    mirror(&buffer, AFTER_USE);
}

static inline void download_rectangle(Buffer buffer, const size_t *extent, Placement from, Placement to, Bytes host) {
    mirror(&buffer, BEFORE_USE);
    CHECK(clEnqueueReadBufferRect(queue, buffer, CL_TRUE, from.origin, to.origin, extent, from.row_pitch, from.slice_pitch,
                                  to.row_pitch, to.slice_pitch, host.at, 0, NULL, NULL));
}

static inline Buffer image(cl_mem_object_type kind, cl_channel_order order, cl_channel_type type, const size_t *extent,
                           const char *file) {
    static cl_image_format listed[4096];
    cl_uint count, found = 0;
    CHECK(clGetSupportedImageFormats(context, CL_MEM_READ_WRITE, kind, 4096, listed, &count));
    for (cl_uint i = 0; i < count && i < 4096; i++)
        found |= listed[i].image_channel_order == order && listed[i].image_channel_data_type == type;
    if (!found) cannot_judge("the device does not list the image's format");
    cl_image_desc description = {.image_type = kind, .image_width = extent[0], .image_height = extent[1], .image_depth = extent[2]};
    Buffer made = clCreateImage(context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, &(cl_image_format){order, type}, &description,
                                load(file).at, &status);
    check(status, "clCreateImage");
    return made;
}

static inline void download_image(Buffer from, const size_t *extent, Bytes host) {
    const size_t origin[3] = {0};
    CHECK(clEnqueueReadImage(queue, from, CL_TRUE, origin, extent, 0, 0, host.at, 0, NULL, NULL));
}

static inline cl_sampler sampler(cl_bool normalized, cl_addressing_mode addressing, cl_filter_mode filter) {
    cl_sampler made = clCreateSampler(context, normalized, addressing, filter, &status);
    check(status, "clCreateSampler");
    return made;
}

/* From OpenCL 2.1. It is weak, so that the program still links with an older loader. */
extern cl_program clCreateProgramWithIL(cl_context, const void *, size_t, cl_int *) __attribute__((weak));

static inline Program from_spirv(Bytes module) {
    char versions[1024] = "";
    clGetDeviceInfo(device, 0x105b /* CL_DEVICE_IL_VERSION */, sizeof versions, versions, NULL);
    if (!clCreateProgramWithIL || !strstr(versions, "SPIR-V")) cannot_judge("the device takes no SPIR-V");
    Program program = clCreateProgramWithIL(context, module.at, module.size, &status);
    check(status, "clCreateProgramWithIL");
    return program;
}

/* The options as one text, until the next call. */
static inline const char *joined(const char **options) {
    static char text[1 << 16];
    size_t used = 0;
    for (text[0] = 0; *options && used < sizeof text; options++)
        used += (size_t)snprintf(text + used, sizeof text - used, "%s%s", used ? " " : "", *options);
    return text;
}

static inline Program unbuilt(const char *file) {
    Bytes text = load(file);
    const char *source = (char *)text.at;
    Program program = strstr(file, ".spv") ? from_spirv(text) : clCreateProgramWithSource(context, 1, &source, &text.size, &status);
    check(status, "clCreateProgramWithSource");
    return program;
}

static inline Program build(const char *file, const char **options) {
    static char log[1 << 20];
    Program program = unbuilt(file);
    status = clBuildProgram(program, 1, &device, joined(options), NULL, NULL);
    if (status && !clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL)) puts(log);
    check(status, "clBuildProgram");
    return program;
}

static inline void mirror_arguments(const Argument *arguments, int when) {
    for (; arguments->kind != END; arguments++)
        if (arguments->kind == VALUE && arguments->size == sizeof(Buffer)) mirror(arguments->value, when);
}

static inline void launch(Program program, const char *entry, unsigned dimensions, const size_t *global, const size_t *local,
                          const size_t *offset, const Argument *arguments) {
    cl_kernel kernel = clCreateKernel(program, entry, &status);
    check(status, "clCreateKernel");
    size_t limit, group = 1;
    CHECK(clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_WORK_GROUP_SIZE, sizeof limit, &limit, NULL));
    for (unsigned d = 0; local && d < dimensions; d++) group *= local[d];
    if (limit && group > limit) cannot_judge("the driver does not allow this kernel such large groups");
    for (cl_uint i = 0; arguments[i].kind != END; i++) CHECK(clSetKernelArg(kernel, i, arguments[i].size, arguments[i].value));
    mirror_arguments(arguments, BEFORE_USE);
    CHECK(clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, 0, NULL, NULL));
    CHECK(clFinish(queue));
    mirror_arguments(arguments, AFTER_USE);
}
