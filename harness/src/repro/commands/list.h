/* What a list of commands is made of on any API, and the checks of its replies. */
#include <pthread.h>
#include <stdbool.h>
#include <time.h>

/* A list's own steps, and the waits and looks that end it. */
enum { MAX_STEPS = 4096 };
enum { IN_ORDER, OUT_OF_ORDER };
enum { PENDING, COMPLETE, FAILED };

typedef struct {
    bool own_context, profiles, prints;
    size_t memory, queues;
} Scene;

/* `after` names events by the places of their steps, and ends with -1. */
typedef struct {
    int queue;
    const int *after;
    bool has_event, blocks;
} Command;

/* Pixels of an image. Of other memory, one row of bytes. */
typedef struct {
    int memory;
    size_t origin[3], extent[3];
} Region;

/* Rows of bytes that the host can reach. */
typedef struct {
    unsigned char *start;
    size_t extent[3], row_pitch, slice_pitch;
} Window;

typedef struct {
    const char *entry;
    unsigned dimensions;
    const size_t *global, *local;
    bool is_cloned, is_cooperative;
    unsigned cluster[3];
} Dispatch;

static Scene scene;
static int place;
static const char *title;
static struct timespec step_began;
static uint64_t answers[MAX_STEPS];

/* What the last step has answered. */
static struct {
    Bytes bytes;
    int progress;
} reply;

static inline void at(int new_place, const char *new_title) {
    place = new_place, title = new_title;
    clock_gettime(CLOCK_MONOTONIC, &step_began);
}

static inline unsigned char *new_reply(size_t size) {
    free(reply.bytes.at);
    reply.bytes = (Bytes){zeros(size), size};
    return reply.bytes.at;
}

static inline int sleep_for(double seconds) {
    return nanosleep(&(struct timespec){(time_t)seconds, (long)((seconds - (double)(time_t)seconds) * 1e9)}, NULL);
}

/* A flag that one thread raises, and others wait for. */
static pthread_mutex_t flag_lock = PTHREAD_MUTEX_INITIALIZER;

static inline void raise_flag(void *flag) {
    pthread_mutex_lock(&flag_lock);
    *(bool *)flag = true;
    pthread_mutex_unlock(&flag_lock);
}

static inline bool is_raised(const bool *flag) {
    pthread_mutex_lock(&flag_lock);
    bool is = *flag;
    pthread_mutex_unlock(&flag_lock);
    return is;
}

static inline void wait_for_flag(void *flag) {
    while (!is_raised(flag)) sleep_for(1e-4);
}

/* The threads that open gates late. */
static struct Opener {
    pthread_t thread;
    void (*open)(void *);
    void *gate;
    double delay;
} openers[MAX_STEPS];
static int opener_count;

static inline void *open_late(void *data) {
    struct Opener *opener = data;
    sleep_for(opener->delay);
    opener->open(opener->gate);
    return NULL;
}

static inline int open_after(double delay, void (*open)(void *), void *gate) {
    if (delay == 0) return open(gate), 0;
    struct Opener *opener = &openers[opener_count++];
    *opener = (struct Opener){.open = open, .gate = gate, .delay = delay};
    NEED(pthread_create(&opener->thread, NULL, open_late, opener));
    return 0;
}

static inline void join_openers(void) {
    while (opener_count) pthread_join(openers[--opener_count].thread, NULL);
}

/* From a launch on, standard output goes to a file. This program's own messages bring it back. */
static FILE *printed;
static long printed_taken;
static int usual_output = -1;

static inline void collect_printed(void) {
    if (!scene.prints || usual_output >= 0) return;
    if (!printed && !(printed = tmpfile())) cannot_judge("no temporary file can be made");
    fflush(stdout);
    usual_output = dup(1);
    dup2(fileno(printed), 1);
}

static inline void restore_output(void) {
    if (usual_output < 0) return;
    fflush(stdout);
    dup2(usual_output, 1);
    close(usual_output);
    usual_output = -1;
}

static inline int take_printed(void) {
    restore_output();
    size_t size = printed ? (size_t)(lseek(fileno(printed), 0, SEEK_END) - printed_taken) : 0;
    unsigned char *text = new_reply(size);
    if (size && pread(fileno(printed), text, size, printed_taken) != (ssize_t)size) cannot_judge("what was printed is lost");
    printed_taken += (long)size;
    return 0;
}

static inline unsigned char *byte_of(Window window, size_t index) {
    size_t row = index / window.extent[0];
    return window.start + row / window.extent[1] * window.slice_pitch + row % window.extent[1] * window.row_pitch + index % window.extent[0];
}

static inline size_t volume(const size_t *extent) { return extent[0] * extent[1] * extent[2]; }

static inline int store(Window to, const char *pattern, size_t length) {
    for (size_t i = 0; i < volume(to.extent); i++) *byte_of(to, i) = (unsigned char)pattern[i % length];
    return 0;
}

static inline int look(Window from) {
    unsigned char *seen = new_reply(volume(from.extent));
    for (size_t i = 0; i < reply.bytes.size; i++) seen[i] = *byte_of(from, i);
    return 0;
}

#define WRONG_IF(is_wrong, ...) \
    do { \
        if (!(is_wrong)) break; \
        restore_output(); \
        printf("%s: ", title); \
        printf(__VA_ARGS__); \
        found_wrong = 1; \
    } while (0)

static inline void succeeds(int status) {
    WRONG_IF(status, "the call failed with %d\n", status);
    if (status) conclude();
}

/* `wanted` ends with 0. */
static inline void is_refused(int status, const int *wanted) {
    const int *found = wanted;
    while (*found && *found != status) found++;
    WRONG_IF(!*found, "expected the status %d, got %d\n", *wanted, status);
}

static inline bool is_still_pending(int status, int wanted, double patience) {
    static const char *names[] = {"pending", "complete", "failed"};
    struct timespec now;
    succeeds(status);
    clock_gettime(CLOCK_MONOTONIC, &now);
    double waited = (double)(now.tv_sec - step_began.tv_sec) + (double)(now.tv_nsec - step_began.tv_nsec) / 1e9;
    if (reply.progress == PENDING && waited < patience) return sleep_for(1e-3), true;
    WRONG_IF(reply.progress != wanted, "expected %s, got %s\n", names[wanted], names[reply.progress]);
    return false;
}

static inline unsigned long long number_at(const unsigned char *bytes, size_t size) {
    uint64_t number = 0;
    memcpy(&number, bytes, size < 8 ? size : 8);
    return number;
}

static inline void gives_number(int status) {
    succeeds(status);
    answers[place] = number_at(reply.bytes.at, reply.bytes.size);
}

static inline void is_number(unsigned long long wanted) {
    WRONG_IF(answers[place] != wanted, "expected %llu, got %llu\n", wanted, (unsigned long long)answers[place]);
}

static inline void is_at_least(unsigned long long least) {
    WRONG_IF(answers[place] < least, "expected at least %llu, got %llu\n", least, (unsigned long long)answers[place]);
}

static inline void gives_text(int status, const char *wanted) {
    succeeds(status);
    WRONG_IF(strcmp((char *)reply.bytes.at, wanted), "expected \"%s\", got \"%s\"\n", wanted, reply.bytes.at);
}

/* The file holds the elements, and then any guard. */
static inline void gives_bytes(int status, const char *name, size_t size, const char *file) {
    succeeds(status);
    Bytes wanted = load(file);
    size_t wrong = 0;
    for (size_t i = 0; i < wanted.size / size; i++) {
        unsigned long long expected = number_at(wanted.at + i * size, size), got = number_at(reply.bytes.at + i * size, size);
        WRONG_IF(expected != got && wrong++ < 4, "%s[%zu]: expected %#llx, got %#llx\n", name, i, expected, got);
    }
    WRONG_IF(wrong, "%zu elements of %s differ\n", wrong, name);
    free(wanted.at);
}

typedef void (*Round)(void);
static size_t bytes_in_use(void);

/* Plays the rounds in turn, until one is wrong. A leak counts from the end of the `warming` ones, if there are any. */
static inline void play(const Round *rounds, size_t kinds, size_t count, size_t warming, size_t leak_limit) {
    size_t warm = 0;
    for (size_t round = 0; round < count && !found_wrong; round++) {
        rounds[round % kinds]();
        restore_output();
        if (round + 1 == warming) warm = bytes_in_use();
    }
    if (!warming || found_wrong) return;
    size_t in_use = bytes_in_use();
    title = "after the last round";
    WRONG_IF(in_use > warm + leak_limit, "memory in use grew by %zu bytes\n", in_use - warm);
}
