/* The queues, memory and program of a list, on OpenCL. */
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "calls.h"

static struct Memory {
    enum { GONE, HOST, BUFFER, IMAGE, SVM } kind;
    cl_mem object;
    cl_mem_flags flags;
    /* Host memory, shared virtual memory, or what an object uses in place. */
    unsigned char *pointer;
    /* The bytes of a pixel or else 1, and how many of those it has along each axis. */
    size_t unit, sides[3];
    void *mapped;
    Window window;
} *memory;

static struct Event {
    cl_event event;
    int queue;
    bool *called;
} events[MAX_STEPS];

static struct Kernel {
    const char *entry;
    cl_kernel kernel;
} kernels[MAX_STEPS];

static cl_command_queue *queues;
/* The queues whose commands something else waits for. They are flushed when the host next waits. */
static bool *owing;
static cl_program program;
static bool has_failed_gate;

static size_t bytes_in_use(void) {
    size_t pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || fscanf(file, "%*s %zu", &pages) != 1) cannot_judge("/proc/self/statm cannot be read");
    fclose(file);
    return pages * (size_t)sysconf(_SC_PAGESIZE);
}

static inline void begin_round(Scene next) {
    scene = next;
    title = "before the first step";
    memory = zeros(scene.memory * sizeof *memory);
    queues = zeros(scene.queues * sizeof *queues);
    owing = zeros(scene.queues);
    memset(events, 0, sizeof events);
    memset(kernels, 0, sizeof kernels);
    if (!scene.own_context) return;
    if (!has_failed_gate) clReleaseCommandQueue(queue), clReleaseContext(context);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    succeeds(status);
    queue = clCreateCommandQueue(context, device, 0, &status);
    succeeds(status);
}

static inline void scene_is_set(void) {}

static inline void new_queue(int number, int order) {
    char version[256] = "";
    cl_command_queue_properties properties = scene.profiles ? CL_QUEUE_PROFILING_ENABLE : 0;
    if (order == OUT_OF_ORDER) properties |= CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    clGetDeviceInfo(device, CL_DEVICE_VERSION, sizeof version, version, NULL);
    queues[number] = strncmp(version, "OpenCL 1.", 9)
        ? clCreateCommandQueueWithProperties(context, device, (cl_queue_properties[]){CL_QUEUE_PROPERTIES, properties, 0}, &status)
        : clCreateCommandQueue(context, device, properties, &status);
    succeeds(status);
}

/* Memory */

static inline struct Memory *new_host(int number, const char *file) {
    Bytes contents = load(file);
    void *aligned;
    NEED(posix_memalign(&aligned, 4096, contents.size));
    memory[number] = (struct Memory){HOST, .pointer = memcpy(aligned, contents.at, contents.size), .unit = 1, .sides = {contents.size, 1, 1}};
    free(contents.at);
    return &memory[number];
}

static inline void CL_CALLBACK free_host(cl_mem object, void *pointer) { (void)object, free(pointer); }

static inline void keep_object(struct Memory *m, int kind, cl_mem_flags flags, cl_mem object) {
    succeeds(status);
    m->kind = kind, m->flags = flags, m->object = object;
    if (flags & CL_MEM_USE_HOST_PTR) succeeds(clSetMemObjectDestructorCallback(object, free_host, m->pointer));
    else free(m->pointer), m->pointer = NULL;
}

static inline void new_buffer(int number, const char *file, cl_mem_flags flags) {
    struct Memory *m = new_host(number, file);
    keep_object(m, BUFFER, flags, clCreateBuffer(context, flags, m->sides[0], m->pointer, &status));
}

static inline void new_image(int number, const char *file, cl_mem_flags flags, size_t pixel, cl_mem_object_type kind,
                             cl_channel_order order, cl_channel_type type, const size_t *sides) {
    struct Memory *m = new_host(number, file);
    cl_image_desc description = {.image_type = kind, .image_width = sides[0], .image_height = sides[1], .image_depth = sides[2]};
    cl_mem made = clCreateImage(context, flags, &(cl_image_format){order, type}, &description, m->pointer, &status);
    if (status == CL_IMAGE_FORMAT_NOT_SUPPORTED) cannot_judge("the device does not have the image's format");
    keep_object(m, IMAGE, flags, made);
    m->unit = pixel;
    memcpy(m->sides, sides, sizeof m->sides);
}

static inline void new_part(int number, int whole, size_t offset, size_t size) {
    struct Memory *all = &memory[whole];
    cl_mem part = clCreateSubBuffer(all->object, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){offset, size}, &status);
    if (status == CL_MISALIGNED_SUB_BUFFER_OFFSET) cannot_judge("this device aligns sub-buffers more strictly");
    succeeds(status);
    memory[number] = (struct Memory){BUFFER, part, all->flags, all->pointer ? all->pointer + offset : NULL, .unit = 1, .sides = {size, 1, 1}};
}

static inline void new_svm(int number, const char *file, bool is_fine) {
    struct Memory *m = new_host(number, file);
    void *shared = clSVMAlloc(context, CL_MEM_READ_WRITE | (is_fine ? CL_MEM_SVM_FINE_GRAIN_BUFFER : 0), m->sides[0], 0);
    if (!shared) cannot_judge("the device gives no such shared virtual memory");
    succeeds(clEnqueueSVMMemcpy(queue, CL_TRUE, shared, m->pointer, m->sides[0], 0, NULL, NULL));
    free(m->pointer);
    m->kind = SVM, m->pointer = shared, m->flags = is_fine ? CL_MEM_SVM_FINE_GRAIN_BUFFER : 0;
}

static inline Window window(Region r) {
    struct Memory *m = &memory[r.memory];
    return m->mapped ? m->window : (Window){.start = m->pointer + r.origin[0], .extent = {r.extent[0], 1, 1}};
}

static inline int fetch(int number) {
    struct Memory *m = &memory[number];
    const size_t size = m->unit * volume(m->sides), origin[3] = {0};
    void *to = new_reply(size);
    join_openers();
    if (m->kind == HOST || m->flags & CL_MEM_SVM_FINE_GRAIN_BUFFER) return memcpy(to, m->pointer, size), 0;
    if (m->kind == SVM) return clEnqueueSVMMemcpy(queue, CL_TRUE, to, m->pointer, size, 0, NULL, NULL);
    if (!(m->flags & (CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS)))
        return m->kind == IMAGE ? clEnqueueReadImage(queue, m->object, CL_TRUE, origin, m->sides, 0, 0, to, 0, NULL, NULL)
                                : clEnqueueReadBuffer(queue, m->object, CL_TRUE, 0, size, to, 0, NULL, NULL);
    cl_mem readable = allocate(size);
    succeeds(m->kind == IMAGE ? clEnqueueCopyImageToBuffer(queue, m->object, readable, origin, m->sides, 0, 0, NULL, NULL)
                              : clEnqueueCopyBuffer(queue, m->object, readable, 0, 0, size, 0, NULL, NULL));
    succeeds(clEnqueueReadBuffer(queue, readable, CL_TRUE, 0, size, to, 0, NULL, NULL));
    return clReleaseMemObject(readable);
}

/* The program */

static inline int release_kernels(void) {
    for (struct Kernel *k = kernels; k->entry; k++) succeeds(clReleaseKernel(k->kernel)), k->entry = NULL;
    return 0;
}

static inline int release_program(void) {
    if (program) succeeds(clReleaseProgram(program));
    program = NULL;
    return release_kernels();
}

static inline int use_program(cl_program next, const char **entries) {
    (void)entries, release_program();
    program = next;
    return 0;
}

static inline cl_kernel find_kernel(const char *entry) {
    struct Kernel *k = kernels;
    while (k->entry && strcmp(k->entry, entry)) k++;
    status = CL_SUCCESS;
    if (!k->entry) k->kernel = clCreateKernel(program, entry, &status);
    k->entry = status ? NULL : entry;
    return k->kernel;
}

static inline cl_kernel known_kernel(const char *entry) {
    cl_kernel kernel = find_kernel(entry);
    return succeeds(status), kernel;
}

static inline int build_and_use(cl_program next, const char **options) {
    return status || (status = clBuildProgram(next, 1, &device, joined(options), NULL, NULL)) ? status : use_program(next, NULL);
}

static inline int build_from_source(const char *file, const char **options) { return build_and_use(unbuilt(file), options); }

static inline int build_again(const char **options) {
    return release_kernels(), clBuildProgram(program, 1, &device, joined(options), NULL, NULL);
}

static inline int build_from_binary(const char **options) {
    size_t size;
    succeeds(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    const unsigned char *binary = new_reply(size);
    succeeds(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    return build_and_use(clCreateProgramWithBinary(context, 1, &device, &size, &binary, NULL, &status), options);
}

static inline int build_linked(const char *file, const char **options, const char ***units, bool through_library) {
    static cl_program objects[MAX_STEPS];
    cl_uint count = 0;
    for (; units[count] && count < MAX_STEPS; count++) {
        objects[count] = unbuilt(file);
        if ((status = clCompileProgram(objects[count], 1, &device, joined(units[count]), 0, NULL, NULL, NULL, NULL))) return status;
    }
    if (through_library) objects[1] = clLinkProgram(context, 1, &device, "-create-library", count - 1, objects + 1, NULL, NULL, &status);
    if (status) return status;
    cl_program linked = clLinkProgram(context, 1, &device, joined(options), through_library ? 2 : count, objects, NULL, NULL, &status);
    return status ? status : use_program(linked, NULL);
}
