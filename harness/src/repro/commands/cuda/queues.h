/* The events, waits, commands and graphs of a list, on CUDA. A gate is a host function that waits for a flag. */

static inline int new_gate(void) { return list.events[place].flag = zeros(1), 0; }
static inline int open_gate(int gate, double delay) { return open_after(delay, raise_flag, list.events[gate].flag); }
static inline int finish(int number) { return cuStreamSynchronize(list.streams[number]); }

static inline int progress_of(CUresult result) {
    reply.progress = result == CUDA_ERROR_NOT_READY ? PENDING : COMPLETE;
    return result == CUDA_ERROR_NOT_READY ? 0 : (int)result;
}

static inline int flush(int number) { return progress_of(cuStreamQuery(list.streams[number])); }

static inline int ask_status(int of) {
    struct Event *e = &list.events[of];
    return progress_of(!e->flag ? cuEventQuery(e->event) : is_raised(e->flag) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY);
}

static inline int wait_for(const int *places) {
    for (; *places >= 0; places++)
        if (list.events[*places].flag) wait_for_flag(list.events[*places].flag);
        else succeeds(cuEventSynchronize(list.events[*places].event));
    return 0;
}

static inline int release_queue(int number) {
    CUstream stream = target->streams[number];
    return target->streams[number] = NULL, cuStreamDestroy(stream);
}

static inline int release_event(int of) {
    CUevent event = target->events[of].event;
    return target->events[of].event = NULL, cuEventDestroy(event);
}

static inline void release_streams_and_events(void) {
    for (int e = 0; e < MAX_STEPS; e++)
        if (target->events[e].event) release_event(e);
    for (size_t q = 0; q < scene.queues; q++)
        if (target->streams[q]) release_queue((int)q);
}

/* Commands */

static CUgraphNode dependencies[MAX_STEPS];
static size_t dependency_count;
/* What every call that adds a node begins with. */
#define NODE &target->events[place].node, target->built, dependency_count ? dependencies : NULL, dependency_count

static inline CUstream prepare(Command c) {
    CUstream stream = target->streams[c.queue];
    for (dependency_count = 0; *c.after >= 0 && dependency_count < MAX_STEPS; c.after++) {
        struct Event *earlier = &target->events[*c.after];
        if (target->built) dependencies[dependency_count++] = earlier->node;
        else succeeds(earlier->flag ? cuLaunchHostFunc(stream, wait_for_flag, earlier->flag) : cuStreamWaitEvent(stream, earlier->event, 0));
    }
    return stream;
}

static inline int enqueued(Command c, int result) {
    if (result || target->built) return result;
    if (c.has_event) {
        succeeds(cuEventCreate(&target->events[place].event, CU_EVENT_DISABLE_TIMING));
        succeeds(cuEventRecord(target->events[place].event, target->streams[c.queue]));
    }
    return c.blocks ? finish(c.queue) : 0;
}

static inline CUcontext current_context(void) {
    CUcontext current;
    return succeeds(cuCtxGetCurrent(&current)), current;
}

static inline int enqueue_copy(Command c, Region from, Region to) {
    struct Memory *a = &memory[from.memory], *b = &memory[to.memory];
    CUstream stream = prepare(c);
    CUDA_MEMCPY3D copy = box_copy(a, from.origin, b, to.origin, b->kind == ARRAY ? to.extent : from.extent);
    return enqueued(c,
        target->built ? cuGraphAddMemcpyNode(NODE, &copy, current_context())
        : a->kind == ARRAY || b->kind == ARRAY ? cuMemcpy3DAsync(&copy, stream)
        : a->kind == HOST ? cuMemcpyHtoDAsync(copy.dstDevice, copy.srcHost, copy.WidthInBytes, stream)
        : b->kind == HOST ? cuMemcpyDtoHAsync(copy.dstHost, copy.srcDevice, copy.WidthInBytes, stream)
        : cuMemcpyDtoDAsync(copy.dstDevice, copy.srcDevice, copy.WidthInBytes, stream));
}

static inline int enqueue_fill(Command c, Region to, const char *pattern, size_t length) {
    CUstream stream = prepare(c);
    unsigned value = (unsigned)number_at((const unsigned char *)pattern, length);
    CUDA_MEMSET_NODE_PARAMS set = {memory[to.memory].address + to.origin[0], to.extent[0], value, (unsigned)length, to.extent[0] / length, 1};
    return enqueued(c,
        target->built ? cuGraphAddMemsetNode(NODE, &set, current_context())
        : length == 1 ? cuMemsetD8Async(set.dst, (unsigned char)value, set.width, stream)
        : length == 2 ? cuMemsetD16Async(set.dst, (unsigned short)value, set.width, stream)
        : cuMemsetD32Async(set.dst, value, set.width, stream));
}

static inline Argument memory_argument(int number) { return (Argument){VALUE, sizeof(CUdeviceptr), &memory[number].address}; }

static inline Argument texture_argument(int number, bool normalized, CUaddress_mode mode, bool linear) {
    CUDA_RESOURCE_DESC resource = {.resType = CU_RESOURCE_TYPE_ARRAY, .res.array.hArray = memory[number].array};
    CUDA_TEXTURE_DESC settings = {.addressMode = {mode, mode, mode}, .filterMode = linear ? CU_TR_FILTER_MODE_LINEAR : CU_TR_FILTER_MODE_POINT};
    settings.flags = (memory[number].is_integer ? CU_TRSF_READ_AS_INTEGER : 0) | (normalized ? CU_TRSF_NORMALIZED_COORDINATES : 0);
    CUtexObject *texture = zeros(sizeof *texture);
    succeeds(cuTexObjectCreate(texture, &resource, &settings, NULL));
    return (Argument){VALUE, sizeof *texture, texture};
}

/* Sizes are innermost first. The unsigned types are numbered by half their size. */
static inline Argument tensor_map_argument(int number, size_t element_size, unsigned rank, const size_t *extent, const size_t *tile) {
    cuuint64_t sides[5], strides[5], stride = element_size;
    cuuint32_t box[5], steps[5] = {1, 1, 1, 1, 1};
    void *map;
    for (unsigned d = 0; d < rank; d++) sides[d] = extent[d], strides[d] = stride *= extent[d], box[d] = (cuuint32_t)tile[d];
    NEED(posix_memalign(&map, 128, sizeof(CUtensorMap)));
    succeeds(cuTensorMapEncodeTiled(map, (CUtensorMapDataType)(element_size / 2), rank, (void *)memory[number].address, sides, strides, box, steps, 0, 0, 0, 0));
    return (Argument){VALUE, sizeof(CUtensorMap), map};
}

static inline int enqueue_launch(Command c, Dispatch d, const Argument *arguments) {
    static void *values[MAX_STEPS];
    unsigned grid[3], block[3];
    CUfunction function;
    succeeds(cuModuleGetFunction(&function, program, d.entry));
    choose_blocks(function, d.dimensions, d.global, d.local, grid, block);
    for (int i = 0; arguments[i].kind != END && i < MAX_STEPS; i++) values[i] = (void *)arguments[i].value;
    CUstream stream = prepare(c);
    CUlaunchAttribute attributes[] = {{CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, .value.clusterDim = {d.cluster[0], d.cluster[1], d.cluster[2]}},
                                      {CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1}};
#define SIZES grid[0], grid[1], grid[2], block[0], block[1], block[2], 0
    collect_printed();
    return enqueued(c,
        target->built ? cuGraphAddKernelNode(NODE, &(CUDA_KERNEL_NODE_PARAMS){function, SIZES, .kernelParams = values})
        : d.cluster[0] ? cuLaunchKernelEx(&(CUlaunchConfig){SIZES, stream, attributes, 1 + d.is_cooperative}, function, values, NULL)
        : d.is_cooperative ? cuLaunchCooperativeKernel(function, SIZES, stream, values)
        : cuLaunchKernel(function, SIZES, stream, values, NULL));
}

static inline int enqueue_allocate(Command c, int number) {
    struct Memory *m = &memory[number];
    CUstream stream = prepare(c);
    succeeds(cuMemAllocAsync(&m->address, m->sides[0], stream));
    return enqueued(c, cuMemcpyHtoDAsync(m->address, m->pointer, m->sides[0], stream));
}

static inline int enqueue_free(Command c, int number) {
    CUdeviceptr address = memory[number].address;
    memory[number].address = 0;
    return enqueued(c, cuMemFreeAsync(address, prepare(c)));
}

static inline int enqueue_marker(Command c) { return prepare(c), enqueued(c, target->built ? cuGraphAddEmptyNode(NODE) : 0); }
static inline int enqueue_barrier(Command c) { return enqueue_marker(c); }
static inline int enqueue_callback(Command c) { return cuLaunchHostFunc(prepare(c), raise_flag, list.events[place].flag = zeros(1)); }

static inline int enqueue_replay(Command c, int graph, unsigned times) {
    CUstream stream = prepare(c);
    int result = 0;
    collect_printed();
    while (times-- && !result) result = cuGraphLaunch(graphs[graph], stream);
    return enqueued(c, result);
}

/* Graphs. A capture has streams of its own, which all fork from the first and join it. */

static inline void tie(size_t from, size_t to) {
    CUevent event;
    succeeds(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    succeeds(cuEventRecord(event, recording.streams[from]));
    succeeds(cuStreamWaitEvent(recording.streams[to], event, 0));
}

static inline void begin_graph(bool is_captured) {
    target = memset(&recording, 0, sizeof recording);
    recording.streams = zeros(scene.queues * sizeof(CUstream));
    if (!is_captured) {
        succeeds(cuGraphCreate(&recording.built, 0));
        return;
    }
    for (size_t q = 0; q < scene.queues; q++) new_queue((int)q, IN_ORDER);
    succeeds(cuStreamBeginCapture(recording.streams[0], CU_STREAM_CAPTURE_MODE_RELAXED));
    for (size_t q = 1; q < scene.queues; q++) tie(0, q);
}

static inline void node(int number) { place = number; }

static inline int end_graph(int number, bool is_update) {
    CUgraph graph = recording.built;
    CUgraphExecUpdateResultInfo why;
    for (size_t q = 1; !graph && q < scene.queues; q++) tie(q, 0);
    if (!graph) succeeds(cuStreamEndCapture(recording.streams[0], &graph));
    release_streams_and_events();
    target = &list;
    succeeds(is_update ? cuGraphExecUpdate(graphs[number], graph, &why) : cuGraphInstantiateWithFlags(&graphs[number], graph, 0));
    return cuGraphDestroy(graph);
}

static inline void end_round(void) {
    join_openers();
    succeeds(cuCtxSynchronize());
    release_streams_and_events();
    for (size_t number = scene.memory; number--;) {
        struct Memory *m = &memory[number];
        if (m->kind == VIRTUAL) cuMemUnmap(m->address - m->offset, m->mapped_size), cuMemAddressFree(m->address - m->offset, m->mapped_size);
        else if (m->kind == ARRAY) cuArrayDestroy(m->array);
        else if (m->address) cuMemFree(m->address);
        if (m->kind == VIRTUAL && m->pointer) cuMemRelease(m->physical);
        if (m->pointer) cuMemFreeHost(m->pointer);
    }
    if (scene.own_context) succeeds(cuCtxDestroy(own_context));
}
