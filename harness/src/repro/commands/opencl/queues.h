/* The events, waits and commands of a list, on OpenCL. */

static inline int new_gate(void) {
    events[place] = (struct Event){clCreateUserEvent(context, &status), .queue = -1};
    return status;
}

static inline void complete_gate(void *gate) { CHECK(clSetUserEventStatus(gate, CL_COMPLETE)); }
static inline int open_gate(int gate, double delay) { return open_after(delay, complete_gate, events[gate].event); }
static inline int fail_gate(int gate) { return has_failed_gate = true, clSetUserEventStatus(events[gate].event, -1); }
static inline int flush(int number) { return clFlush(queues[number]); }

static inline void flush_owing(bool all) {
    for (size_t q = 0; q < scene.queues; owing[q++] = false)
        if ((all || owing[q]) && queues[q]) succeeds(clFlush(queues[q]));
}

static inline int finish(int number) { return owing[number] = false, flush_owing(false), clFinish(queues[number]); }

static inline int wait_for(const int *places) {
    static cl_event list[MAX_STEPS];
    cl_uint count = 0;
    bool has_call = false;
    for (const int *p = places; *p >= 0; p++)
        if (events[*p].called) has_call = true;
        else if (count < MAX_STEPS) list[count++] = events[*p].event;
    flush_owing(has_call);
    if (count && (status = clWaitForEvents(count, list))) return status;
    for (; *places >= 0; places++)
        if (events[*places].called) wait_for_flag(events[*places].called);
    return 0;
}

static inline int ask_status(int of) {
    cl_int state = CL_QUEUED;
    status = clGetEventInfo(events[of].event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    reply.progress = state == CL_COMPLETE ? COMPLETE : state < 0 ? FAILED : PENDING;
    return status;
}

static size_t answer_size;
#define ASK(call, ...) ((status = call(__VA_ARGS__, 0, NULL, &answer_size)) ? status : call(__VA_ARGS__, answer_size, new_reply(answer_size), NULL))
#define ASK_CONTEXT(object, name) ASK(clGetContextInfo, object, name)
#define ASK_QUEUE(object, name) ASK(clGetCommandQueueInfo, object, name)
#define ASK_MEMORY(object, name) ASK(clGetMemObjectInfo, object, name)
#define ASK_IMAGE(object, name) ASK(clGetImageInfo, object, name)
#define ASK_EVENT(object, name) ASK(clGetEventInfo, object, name)
#define ASK_PROFILE(object, name) ASK(clGetEventProfilingInfo, object, name)
#define ASK_PROGRAM(object, name) ASK(clGetProgramInfo, object, name)
#define ASK_BUILD(object, name) ASK(clGetProgramBuildInfo, object, device, name)
#define ASK_KERNEL(object, name) ASK(clGetKernelInfo, object, name)
#define ASK_GROUP(object, name) ASK(clGetKernelWorkGroupInfo, object, device, name)
#define ASK_SUBGROUP(object, name, axes, ...) \
    clGetKernelSubGroupInfo(object, device, name, (axes) * sizeof(size_t), __VA_ARGS__, sizeof(size_t), new_reply(sizeof(size_t)), NULL)

/* Commands */

static cl_event waits[MAX_STEPS], made_event;
static cl_uint wait_count;
/* What every call that enqueues ends with. */
#define WAITS wait_count, wait_count ? waits : NULL, &made_event

static inline cl_command_queue prepare(Command c) {
    for (wait_count = 0; c.after[wait_count] >= 0 && wait_count < MAX_STEPS; wait_count++) {
        struct Event *earlier = &events[c.after[wait_count]];
        waits[wait_count] = earlier->event;
        if (earlier->queue >= 0 && earlier->queue != c.queue) owing[earlier->queue] = true;
    }
    if (c.blocks) flush_owing(false);
    return queues[c.queue];
}

static inline int enqueued(Command c, int result) {
    if (result) return result;
    if (!c.has_event) return clReleaseEvent(made_event);
    events[place] = (struct Event){made_event, .queue = c.queue};
    return 0;
}

static inline int enqueue_copy(Command c, Region from, Region to) {
    struct Memory *a = &memory[from.memory], *b = &memory[to.memory];
    cl_command_queue q = prepare(c);
    size_t start = from.origin[0], at = to.origin[0], size = from.extent[0];
    return enqueued(c,
        a->kind == HOST && b->kind == BUFFER ? clEnqueueWriteBuffer(q, b->object, c.blocks, at, size, a->pointer + start, WAITS)
        : a->kind == BUFFER && b->kind == HOST ? clEnqueueReadBuffer(q, a->object, c.blocks, start, size, b->pointer + at, WAITS)
        : a->kind == BUFFER && b->kind == BUFFER ? clEnqueueCopyBuffer(q, a->object, b->object, start, at, size, WAITS)
        : a->kind == HOST && b->kind == IMAGE ? clEnqueueWriteImage(q, b->object, c.blocks, to.origin, to.extent, 0, 0, a->pointer + start, WAITS)
        : a->kind == IMAGE && b->kind == HOST ? clEnqueueReadImage(q, a->object, c.blocks, from.origin, from.extent, 0, 0, b->pointer + at, WAITS)
        : a->kind == IMAGE && b->kind == IMAGE ? clEnqueueCopyImage(q, a->object, b->object, from.origin, to.origin, to.extent, WAITS)
        : b->kind == IMAGE ? clEnqueueCopyBufferToImage(q, a->object, b->object, start, to.origin, to.extent, WAITS)
        : a->kind == IMAGE ? clEnqueueCopyImageToBuffer(q, a->object, b->object, from.origin, from.extent, at, WAITS)
        : clEnqueueSVMMemcpy(q, c.blocks, b->pointer + at, a->pointer + start, size, WAITS));
}

/* The pattern is overwritten as soon as the call returns, since the driver must have copied it by then. */
static inline int enqueue_fill(Command c, Region to, const char *pattern, size_t length) {
    struct Memory *m = &memory[to.memory];
    cl_command_queue q = prepare(c);
    void *lent = memcpy(new_reply(length), pattern, length);
    status = m->kind == IMAGE ? clEnqueueFillImage(q, m->object, lent, to.origin, to.extent, WAITS)
           : m->kind == SVM ? clEnqueueSVMMemFill(q, m->pointer + to.origin[0], lent, length, to.extent[0], WAITS)
           : clEnqueueFillBuffer(q, m->object, lent, length, to.origin[0], to.extent[0], WAITS);
    memset(lent, 0, length);
    return enqueued(c, status);
}

/* A size of 0 marks shared virtual memory. */
static inline Argument memory_argument(int number) {
    struct Memory *m = &memory[number];
    return m->kind == SVM ? (Argument){VALUE, 0, m->pointer} : (Argument){VALUE, sizeof(cl_mem), &m->object};
}

static inline int enqueue_launch(Command c, Dispatch d, const Argument *arguments) {
    cl_kernel kernel = find_kernel(d.entry);
    for (cl_uint i = 0; !status && arguments[i].kind != END; i++)
        status = arguments[i].size ? clSetKernelArg(kernel, i, arguments[i].size, arguments[i].value)
                                   : clSetKernelArgSVMPointer(kernel, i, arguments[i].value);
    if (!status && d.is_cloned) kernel = clCloneKernel(kernel, &status);
    if (status) return status;
    cl_command_queue q = prepare(c);
    collect_printed();
    status = clEnqueueNDRangeKernel(q, kernel, d.dimensions, NULL, d.global, d.local, WAITS);
    if (d.is_cloned) clReleaseKernel(kernel);
    return enqueued(c, status);
}

/* Memory that uses a host pointer is reached through that pointer, where the mapping must have put its bytes. */
static inline int enqueue_map(Command c, Region r, cl_map_flags flags) {
    struct Memory *m = &memory[r.memory];
    cl_command_queue q = prepare(c);
    Window w = {.extent = {r.extent[0] * m->unit, r.extent[1], r.extent[2]}};
    if (m->kind == SVM) status = clEnqueueSVMMap(q, c.blocks, flags, w.start = m->pointer + r.origin[0], r.extent[0], WAITS);
    else if (m->kind == BUFFER) w.start = clEnqueueMapBuffer(q, m->object, c.blocks, flags, r.origin[0], r.extent[0], WAITS, &status);
    else w.start = clEnqueueMapImage(q, m->object, c.blocks, flags, r.origin, r.extent, &w.row_pitch, &w.slice_pitch, WAITS, &status);
    if (status) return status;
    m->mapped = w.start;
    if (m->pointer) {
        w.row_pitch = m->sides[0] * m->unit, w.slice_pitch = m->sides[1] * w.row_pitch;
        w.start = m->pointer + r.origin[0] * m->unit + r.origin[1] * w.row_pitch + r.origin[2] * w.slice_pitch;
    }
    m->window = w;
    return enqueued(c, 0);
}

static inline int enqueue_unmap(Command c, int number) {
    struct Memory *m = &memory[number];
    cl_command_queue q = prepare(c);
    status = m->kind == SVM ? clEnqueueSVMUnmap(q, m->mapped, WAITS) : clEnqueueUnmapMemObject(q, m->object, m->mapped, WAITS);
    m->mapped = NULL;
    return enqueued(c, status);
}

static inline int enqueue_migrate(Command c, int number, bool to_host) {
    struct Memory *m = &memory[number];
    cl_command_queue q = prepare(c);
    cl_mem_migration_flags flags = to_host ? CL_MIGRATE_MEM_OBJECT_HOST : 0;
    return enqueued(c, m->kind == SVM ? clEnqueueSVMMigrateMem(q, 1, (const void *[]){m->pointer}, NULL, flags, WAITS)
                                      : clEnqueueMigrateMemObjects(q, 1, &m->object, flags, WAITS));
}

static inline int enqueue_free(Command c, int number) {
    cl_command_queue q = prepare(c);
    memory[number].kind = GONE;
    return enqueued(c, clEnqueueSVMFree(q, 1, (void *[]){memory[number].pointer}, NULL, NULL, WAITS));
}

static inline int enqueue_marker(Command c) {
    cl_command_queue q = prepare(c);
    return enqueued(c, clEnqueueMarkerWithWaitList(q, WAITS));
}

static inline int enqueue_barrier(Command c) {
    cl_command_queue q = prepare(c);
    return enqueued(c, clEnqueueBarrierWithWaitList(q, WAITS));
}

static inline void CL_CALLBACK completed(cl_event event, cl_int state, void *flag) { (void)event, (void)state, raise_flag(flag); }

static inline int enqueue_callback(Command c) {
    c.has_event = true;
    return (status = enqueue_marker(c)) ? status : clSetEventCallback(made_event, CL_COMPLETE, completed, events[place].called = zeros(1));
}

/* Releases */

static inline void CL_CALLBACK deleted(cl_mem object, void *flag) { (void)object, raise_flag(flag); }

static inline int release_memory(int number) {
    memory[number].kind = GONE;
    succeeds(clSetMemObjectDestructorCallback(memory[number].object, deleted, events[place].called = zeros(1)));
    return clReleaseMemObject(memory[number].object);
}

static inline int release_queue(int number) { return status = clReleaseCommandQueue(queues[number]), queues[number] = NULL, status; }
static inline int release_event(int of) { return status = clReleaseEvent(events[of].event), events[of].event = NULL, status; }

/* No rule says that a context still answers once a gate has failed, so that one is left as it is. */
static inline void end_round(void) {
    join_openers();
    if (has_failed_gate) {
        program = NULL;
        return;
    }
    for (int e = 0; e < MAX_STEPS; e++)
        if (events[e].event) release_event(e);
    release_program();
    for (struct Memory *m = memory; m < memory + scene.memory; m++)
        if (m->kind == HOST) free(m->pointer);
        else if (m->kind == SVM) clSVMFree(context, m->pointer);
        else if (m->kind != GONE) clReleaseMemObject(m->object);
    for (size_t q = 0; q < scene.queues; q++)
        if (queues[q]) release_queue((int)q);
}
