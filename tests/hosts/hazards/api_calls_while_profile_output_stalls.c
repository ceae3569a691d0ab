/* One thread ends a profile into a full pipe, while the main thread goes on tracking objects in a
 * custom profile and asking for a gauge. Those calls must not wait for the pipe, which is read only
 * once they are done, or after 3 s. Without proftop's API there is nothing to check. */
#include "../host.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>

enum { FOLDED_FORMAT = 1, NOT_RUNNING = -2 };

static int (*begin)(const char *type, int format, int fd);
static int (*end)(void);
static int (*profile_create)(const char *name, void **profile);
static int (*profile_add)(void *profile, uintptr_t key, unsigned skip);
static int (*profile_remove)(void *profile, uintptr_t key);
static int (*gauge)(const char *name, void **gauge);

#define FIND(name) ((name) = (__typeof__(name))dlsym(RTLD_DEFAULT, "proftop_" #name))

static int pipe_ends[2];
static size_t filler_bytes, bytes_read;
static _Atomic bool is_ending, are_calls_done, has_reader_given_up;

static void fill_pipe(void) {
    static const char filler[4096];
    CHECK(pipe2(pipe_ends, O_NONBLOCK) == 0, "pipe2: %m");
    for (ssize_t written; (written = write(pipe_ends[1], filler, sizeof filler)) > 0;)
        filler_bytes += written;
    fcntl(pipe_ends[0], F_SETFL, 0);
    fcntl(pipe_ends[1], F_SETFL, 0);
}

static void *end_profile(void *arg) {
    is_ending = true;
    int status = end();
    CHECK(status == 0, "proftop_end returned %d", status);
    close(pipe_ends[1]);
    return arg;
}

static void *read_late(void *arg) {
    for (double deadline = now() + 3; !are_calls_done && now() < deadline;)
        usleep(10000);
    has_reader_given_up = !are_calls_done;
    char piece[4096];
    for (ssize_t got; (got = read(pipe_ends[0], piece, sizeof piece)) > 0;)
        bytes_read += got;
    return arg;
}

int main(void) {
    if (!FIND(begin) || !FIND(end) || !FIND(profile_create) || !FIND(profile_add) ||
        !FIND(profile_remove) || !FIND(gauge)) {
        puts("ok");
        return 0;
    }
    void *requests, *level;
    CHECK(profile_create("requests", &requests) == 0, "proftop_profile_create failed");
    fill_pipe();
    int status = begin("cpu", FOLDED_FORMAT, pipe_ends[1]);
    if (status == NOT_RUNNING) {
        puts("ok");
        return 0;
    }
    CHECK(status == 0, "proftop_begin returned %d", status);
    burn(0.5);

    pthread_t ender = start(end_profile, NULL), reader = start(read_late, NULL);
    while (!is_ending)
        usleep(1000);
    double longest = 0;
    for (double until = now() + 1; now() < until; burn(0.002)) {
        double began = now();
        CHECK(profile_add(requests, 1, 0) == 0, "proftop_profile_add failed");
        CHECK(gauge("level", &level) == 0, "proftop_gauge failed");
        CHECK(profile_remove(requests, 1) == 0, "proftop_profile_remove failed");
        double took = now() - began;
        longest = took > longest ? took : longest;
    }
    are_calls_done = true;
    pthread_join(ender, NULL);
    pthread_join(reader, NULL);
    CHECK(!has_reader_given_up, "a call waited %.1f s, until the pipe was read", longest);
    CHECK(bytes_read > filler_bytes, "no profile was written");
    puts("ok");
    return 0;
}
