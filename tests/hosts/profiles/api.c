/* usage: api SCENE
 * Calls the public interface, and checks its answers. It is built as C and as C++. */
#include "steps.h"

#include <fcntl.h>
#include <proftop.h>

/* Also checks that errno is kept. */
#define EXPECT(status, call)                                                                \
    do {                                                                                    \
        errno = EDOM;                                                                       \
        enum proftop_status got = (call);                                                   \
        CHECK(got == PROFTOP_##status, "line %d: %s (%s)", __LINE__, proftop_strerror(got), \
              proftop_start_error());                                                       \
        CHECK(got == PROFTOP_SYSTEM || errno == EDOM, "line %d: errno is %m", __LINE__);    \
    } while (0)
#define HOLDS(condition) CHECK(condition, "line %d: not so: %s", __LINE__, #condition)
#define SITE(name)                                  \
    static void name(uintptr_t key) __asm__(#name); \
    KEEP_NAME static void name(uintptr_t key)

static struct proftop_profile *things;

SITE(adds_early) {
    EXPECT(OK, proftop_profile_add(things, key, 0));
}

SITE(adds_late) {
    EXPECT(OK, proftop_profile_add(things, key, 0));
}

SITE(computes_before) {
    (void)COMPUTE(0.1);
}

SITE(computes_during) {
    printf("during %f\n", COMPUTE(0.4));
}

static void save(const char *profile, const char *path) {
    EXPECT(OK, proftop_write_file(proftop_lookup(profile), path));
}

static void use_custom_profiles(void) {
    struct proftop_profile *other, *heap = proftop_lookup("heap");
    EXPECT(OK, proftop_profile_create("things", &things));
    EXPECT(EXISTS, proftop_profile_create("things", &other));
    EXPECT(EXISTS, proftop_profile_create("heap", &other));
    EXPECT(INVALID, proftop_profile_create("", &other));
    EXPECT(INVALID, proftop_profile_create(NULL, &other));
    HOLDS(!other && proftop_lookup("things") == things && proftop_profile_at(10) == things);
    HOLDS(!proftop_profile_at(11) && !proftop_lookup("nothing") && !proftop_lookup(NULL));
    adds_early(0);
    adds_early(UINTPTR_MAX);
    adds_early(7);
    EXPECT(EXISTS, proftop_profile_add(things, 0, 0));
    EXPECT(EXISTS, proftop_profile_add(things, 7, 0));
    EXPECT(OK, proftop_profile_remove(things, 7));
    EXPECT(NOT_FOUND, proftop_profile_remove(things, 7));
    EXPECT(BUILT_IN, proftop_profile_add(heap, 1, 0));
    EXPECT(BUILT_IN, proftop_profile_remove(heap, 1));
    EXPECT(INVALID, proftop_profile_add(NULL, 1, 0));
    HOLDS(proftop_profile_count(things) == 2 && proftop_profile_count(NULL) == 0);
}

static void use_meters(void) {
    struct proftop_meter *gauge, *again, *counter;
    EXPECT(OK, proftop_gauge("depth", &gauge));
    EXPECT(OK, proftop_gauge("depth", &again));
    EXPECT(EXISTS, proftop_counter("depth", &counter));
    HOLDS(gauge == again && !counter);
    proftop_gauge_set(gauge, -2.5);
    proftop_gauge_set(NULL, 1);
    proftop_counter_add(NULL, 1);
    proftop_pause_end();
    proftop_pause_begin();
    proftop_pause_end();
}

static void fill_up(void) {
    struct proftop_profile *profile;
    struct proftop_meter *meter;
    char name[65];
    for (int i = 1; i < 64; i++) {
        snprintf(name, sizeof name, "%063d", i);
        EXPECT(OK, proftop_profile_create(name, &profile));
        EXPECT(OK, proftop_counter(name, &meter));
    }
    EXPECT(FULL, proftop_profile_create("more", &profile));
    EXPECT(FULL, proftop_gauge("more", &meter));
    snprintf(name, sizeof name, "%064d", 0);
    EXPECT(INVALID, proftop_profile_create(name, &profile));
}

static void off(void) {
    use_custom_profiles();
    use_meters();
    fill_up();
    HOLDS(!proftop_socket() && proftop_profile_count(proftop_lookup("threads")) == 0);
    EXPECT(NOT_RUNNING, proftop_stop());
    EXPECT(NOT_RUNNING, proftop_set_hz(10));
    EXPECT(NOT_RUNNING, proftop_set_heap_rate(1));
    EXPECT(NOT_RUNNING, proftop_set_probes(0));
    EXPECT(NOT_RUNNING, proftop_write_file(things, "never.folded"));
    EXPECT(NOT_RUNNING, proftop_begin_file("cpu", "never.folded"));
    EXPECT(NOT_RUNNING, proftop_timed_file("cpu", 1, "never.folded"));
    EXPECT(NOT_RUNNING, proftop_end());
    HOLDS(access("never.folded", F_OK) != 0);
}

static void missing(void) {
    EXPECT(NO_COLLECTOR, proftop_start(NULL));
    puts(proftop_start_error());
    off();
}

static void misuse(void) {
    struct proftop_options options = {sizeof options, "no/such/folder.sock"};
    EXPECT(BAD_SOCKET, proftop_start(&options));
    options.socket = NULL;
    options.hz = 1001;
    EXPECT(INVALID, proftop_start(&options));
    /* A caller from before `hz` was added. */
    options.size = offsetof(struct proftop_options, hz);
    EXPECT(OK, proftop_start(&options));
    EXPECT(BUSY, proftop_start(NULL));
    EXPECT(INVALID, proftop_set_hz(0));
    EXPECT(INVALID, proftop_set_probes(64));
    use_custom_profiles();
    use_meters();
    fill_up();
    EXPECT(NOT_FOUND, proftop_end());
    EXPECT(NOT_FOUND, proftop_begin_file("nothing", "never.folded"));
    EXPECT(INVALID, proftop_begin_file("cpu", "never.gif"));
    EXPECT(INVALID, proftop_timed_file("cpu", 0, "never.folded"));
    EXPECT(INVALID, proftop_write(NULL, PROFTOP_TEXT, STDOUT_FILENO));
    EXPECT(SYSTEM, proftop_write_file(things, "no/such.folded"));
    HOLDS(errno == ENOENT);
    EXPECT(SYSTEM, proftop_write(things, PROFTOP_TEXT, 99));
    HOLDS(errno == EBADF);
    EXPECT(SYSTEM, proftop_write(things, PROFTOP_TEXT, open("/dev/full", O_WRONLY)));
    HOLDS(errno == ENOSPC);
    save(proftop_profile_name(proftop_profile_at(73)), "last.folded");
}

static void formats(void) {
    static const char *const extensions[] = {"pb.gz", "folded", "txt", "svg", "json"};
    EXPECT(OK, proftop_start(NULL));
    use_custom_profiles();
    computes_before(0);
    EXPECT(OK, proftop_begin("cpu", PROFTOP_FOLDED, creat("during.folded", 0600)));
    EXPECT(BUSY, proftop_begin_file("wall", "never.folded"));
    computes_during(0);
    EXPECT(OK, proftop_end());
    EXPECT(NOT_FOUND, proftop_end());
    HOLDS(proftop_profile_count(proftop_lookup("threads")) == 1);
    HOLDS(proftop_profile_count(proftop_lookup("cpu")) > 10);
    HOLDS(proftop_profile_count(proftop_lookup("cpu")) < 1000);
    char path[96];
    for (size_t i = 0; proftop_profile_at(i); i++)
        for (size_t k = 0; k < sizeof extensions / sizeof *extensions; k++) {
            const char *name = proftop_profile_name(proftop_profile_at(i));
            snprintf(path, sizeof path, "%s.%s", name, extensions[k]);
            save(name, path);
        }
}

/* Each round has a collector of its own, on the same socket. */
static void restart(void) {
    struct proftop_options options = {sizeof options, "app.sock", NULL, 0, 1};
    use_custom_profiles();
    for (uintptr_t round = 1; round <= 5; round++) {
        char output[32];
        snprintf(output, sizeof output, "round-%d.proftop", (int)round);
        options.output = output;
        EXPECT(OK, proftop_start(&options));
        adds_late(round);
        used(malloc(1000 * round)); /* NOLINT(clang-analyzer-unix.Malloc) */
        computes_before(0);
        EXPECT(OK, proftop_begin_file("cpu", "unfinished.folded"));
        EXPECT(OK, proftop_stop());
        HOLDS(!proftop_socket());
    }
    expect_no_children();
}

static void forks(void) {
    EXPECT(OK, proftop_start(NULL));
    use_custom_profiles();
    EXPECT(OK, proftop_begin_file("cpu", "parent.folded"));
    pid_t child = fork();
    if (child == 0) {
        EXPECT(NOT_FOUND, proftop_end());
        EXPECT(BUSY, proftop_start(NULL));
        EXPECT(OK, proftop_begin_file("cpu", "child.folded"));
        computes_during(0);
        EXPECT(OK, proftop_end());
        adds_late(1);
        HOLDS(proftop_profile_count(things) == 3);
        save("things", "child-things.folded");
        EXPECT(OK, proftop_stop());
        EXPECT(OK, proftop_start(NULL));
        save("threads", "child-threads.folded");
        _exit(0);
    }
    computes_before(0);
    reap(child, 0, "the child");
    EXPECT(OK, proftop_end());
    save("things", "parent-things.folded");
}

enum { WORKERS = 4, KEYS = 500 };

static void *worker(void *argument) {
    uintptr_t first = (uintptr_t)argument * KEYS;
    struct proftop_meter *calls;
    EXPECT(OK, proftop_counter("calls", &calls));
    for (uintptr_t key = first; key < first + KEYS; key++) {
        adds_late(key);
        proftop_counter_add(calls, 3);
        if (key % 100 == 0)
            EXPECT(OK, proftop_write(things, PROFTOP_PPROF, open("/dev/null", O_WRONLY)));
    }
    for (uintptr_t key = first; key < first + KEYS; key++)
        if (key % 5)
            EXPECT(OK, proftop_profile_remove(things, key));
    return NULL;
}

static void *pauser(void *unused) {
    for (int i = 0; i < 200000; i++) {
        proftop_pause_begin();
        proftop_pause_end();
    }
    return NULL;
}

static void on_all_workers(void *(*body)(void *)) {
    pthread_t threads[WORKERS];
    for (uintptr_t i = 0; i < WORKERS; i++)
        threads[i] = start(body, (void *)i);
    for (int i = 0; i < WORKERS; i++)
        pthread_join(threads[i], NULL);
}

static void threads(void) {
    EXPECT(OK, proftop_profile_create("things", &things));
    on_all_workers(worker);
    HOLDS(proftop_profile_count(things) == WORKERS * KEYS / 5);
    double began = now();
    proftop_pause_begin();
    double surely_began = now();
    on_all_workers(pauser);
    printf("least %f\n", now() - surely_began);
    proftop_pause_end();
    printf("most %f\n", now() - began);
}

static void timed(void) {
    int fd = creat("cut-short.folded", 0600);
    EXPECT(OK, proftop_start(NULL));
    EXPECT(OK, proftop_timed("cpu", 3600, PROFTOP_FOLDED, fd));
    EXPECT(OK, proftop_timed("cpu", 3600, PROFTOP_FOLDED, STDERR_FILENO));
    close(fd);
    computes_during(0);
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } scenes[] = {{"off", off},         {"missing", missing}, {"misuse", misuse},
                  {"formats", formats}, {"restart", restart}, {"forks", forks},
                  {"threads", threads}, {"timed", timed}};
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++)
        if (has_argument(argv, scenes[i].name)) {
            scenes[i].run();
            return puts("ok") < 0;
        }
    return 2;
}
