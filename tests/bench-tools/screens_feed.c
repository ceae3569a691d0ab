/* screens_feed SOCKET STACKS: serves a made-up host with that many distinct stacks and a full
 * history to one viewer after another, with four ticks a second. */
#include "core/base/clock.h"
#include "core/base/file.h"
#include "core/base/numbers.h"
#include "core/stream/feed.h"

#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    HISTORY_BYTES = 32 << 20,
    THREADS = 16,
    TICK_MS = 250,
    STACKS_PER_FUNCTION = 5,
    LIVE_ENTRIES = THREADS * 25, /* Every thread at 99 Hz, never twice in one stack. */
    PAST_ENTRIES = 5280,         /* As many as fill the history. */
};

static struct model model;
static ARRAY(stack_id) stacks;
static uint64_t seed = 1;

static size_t pick(size_t count) {
    return (size_t)(random_fraction(&seed) * (double)count);
}

/* Each stack branches off an earlier one, as calls do, and is 12 to 35 frames deep. */
static void make_stacks(size_t count) {
    ARRAY(frame_id) functions = {0};
    name_id file = names_intern(&model.names, "server.cc");
    for (size_t i = 0; i < count / STACKS_PER_FUNCTION; i++) {
        char name[64];
        snprintf(name, sizeof name, "server::part%zu::Handler<Request>::step_%zu(int)", i % 50, i);
        struct source_line line = {names_intern(&model.names, name), file, (uint32_t)i + 1};
        array_push(&functions, frames_add(&model.frames, 0, 0, &line, 1));
    }
    while (stacks.count < count) {
        frame_id frames[STACK_MAX_DEPTH];
        size_t depth = 12 + pick(24), shared = 0;
        if (stacks.count)
            shared = stacks_frames(&model.stacks, stacks.items[pick(stacks.count)], frames);
        shared = MIN(shared, depth - 1 - pick(8));
        for (size_t i = shared; i < depth; i++)
            frames[i] = functions.items[pick(functions.count)];
        stack_id stack = stacks_intern(&model.stacks, frames, depth);
        array_push(&stacks, stack);
    }
    array_free(&functions);
}

static struct task task_of(size_t thread) {
    return (struct task){1, 1 + (int32_t)thread, model.host.name, model.host.name};
}

static struct slice *add_slice(int64_t length, size_t samples) {
    static const track_id tracks[] = {TRACK_CPU, TRACK_CPU,    TRACK_CPU,    TRACK_CPU,
                                      TRACK_CPU, TRACK_OFFCPU, TRACK_ALLOCS, TRACK_HEAP};
    static size_t next;
    struct batch batch = {.from = history_end(&model.history)};
    batch.to = batch.from + length;
    for (size_t i = 0; i < samples; i++, next++) {
        size_t stack = next < stacks.count ? next : pick(stacks.count);
        track_id track = next < stacks.count ? TRACK_CPU : tracks[pick(COUNT_OF(tracks))];
        array_push(&batch.samples, (struct sample){.task = task_of(pick(THREADS)),
                                                   .stack = stacks.items[stack],
                                                   .track = track,
                                                   .count = 1,
                                                   .value = 10 * MILLISECOND});
    }
    for (size_t i = 0; i < THREADS; i++)
        array_push(&batch.threads,
                   (struct thread_row){task_of(i), STATE_RUNNING, STATE_POLL,
                                       stacks.items[pick(stacks.count)],
                                       .cpu_ns = (int64_t)pick((size_t)length) * MILLISECOND});
    array_push(
        &batch.readings,
        (struct reading){1, SERIES_CPU, (int64_t)pick((size_t)length) * THREADS * MILLISECOND});
    array_push(&batch.readings, (struct reading){1, SERIES_RSS, 1 << 30});
    array_push(&batch.readings, (struct reading){1, SERIES_THREADS, THREADS});
    struct slice *slice = model_append(&model, &batch);
    batch_free(&batch);
    return slice;
}

/* An hour, in slices as long as ageing would have left them. */
static void make_history(void) {
    for (int i = 0; i < 300; i++)
        add_slice(10000, PAST_ENTRIES);
    for (int i = 0; i < 585; i++)
        add_slice(1000, PAST_ENTRIES);
    for (int i = 0; i < 60; i++)
        add_slice(TICK_MS, PAST_ENTRIES / 4);
}

static void serve(int viewer) {
    struct feed feed;
    struct buffer line = {0};
    feed_open(&feed, &model, RANGE_ALL);
    for (bool is_open = true; is_open;) {
        for (line.count = 0; is_open && feed_next(&feed, &line); line.count = 0)
            is_open = file_write_all(viewer, line.items, line.count);
        usleep(TICK_MS * 1000);
        feed_push(&feed, add_slice(TICK_MS, LIVE_ENTRIES));
    }
    feed_close(&feed);
    array_free(&line);
}

int main(int count, char **arguments) {
    struct sockaddr_un address = {AF_UNIX};
    if (count != 3)
        return 2;
    model_init(&model, HISTORY_BYTES);
    catalog_add_builtins(&model.catalog, &model.names, SECOND / 99, 1 << 19);
    model.host = (struct host){names_intern(&model.names, "bench"), .pid = 1, .has_probes = true};
    model.sampling = (struct sampling){99, 1 << 19};
    make_stacks(strtoul(arguments[2], NULL, 10));
    make_history();

    snprintf(address.sun_path, sizeof address.sun_path, "%s", arguments[1]);
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, sizeof address) != 0 ||
        listen(listener, 1) != 0) {
        perror(arguments[1]);
        return 1;
    }
    signal(SIGPIPE, SIG_IGN);
    printf("%zu\n", model.history.bytes);
    fflush(stdout);
    for (int viewer; (viewer = accept(listener, NULL, NULL)) >= 0; close(viewer))
        serve(viewer);
    return 1;
}
