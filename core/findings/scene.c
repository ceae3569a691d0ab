#include "core/findings/scene.h"

#include "core/base/clock.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

/* Threads that have lost their ids are told apart by name. */
static uint64_t key_of(struct task task) {
    return task.tid ? map_pair((uint32_t)task.pid, (uint32_t)task.tid)
                    : map_hash(&task, sizeof task);
}

static struct scene_thread *find_or_add(struct scene *scene, struct task task) {
    return map_item(&scene->thread_positions, &scene->threads, key_of(task),
                    (struct scene_thread){.row = {.task = task, .state = STATE_ENDED}});
}

const struct scene_thread *scene_find(const struct scene *scene, int32_t pid, int32_t tid) {
    uint64_t position = map_get(&scene->thread_positions, key_of((struct task){pid, tid}));
    return position ? &scene->threads.items[position - 1] : NULL;
}

/* For a recording from before waits had tags. A read may be of either kind. */
static enum awaited awaited_by_state(enum thread_state state) {
    switch (state) {
    case STATE_LOCK:
    case STATE_FILE_LOCK:
    case STATE_WRITE:
    case STATE_CONNECT:
    case STATE_DISK:
        return AWAITED_ANSWER;
    case STATE_POLL:
    case STATE_ACCEPT:
    case STATE_COND_WAIT:
        return AWAITED_WORK;
    case STATE_SLEEP:
        return AWAITED_TIME;
    default:
        return AWAITED_UNKNOWN;
    }
}

static struct activity activity_of_row(const struct scene *scene, const struct thread_row *row,
                                       size_t thread) {
    if (thread_state_wants_cpu(row->state))
        return (struct activity){thread, row->state, AWAITED_CPU, NAME_NONE, row->stack};
    struct wait_cause cause = waits_cause(scene->model, &scene->keys, row->tags);
    return (struct activity){thread, row->state,
                             cause.awaited == AWAITED_UNKNOWN ? awaited_by_state(row->state)
                                                              : cause.awaited,
                             cause.on
                                 ?: row->state == STATE_LOCK ? row->lock
                                                             : NAME_NONE,
                             row->stack};
}

struct activity scene_last_activity(const struct scene *scene, const struct scene_thread *thread) {
    return activity_of_row(scene, &thread->row, scene_position(scene, thread));
}

static void add_wait(struct scene *scene, struct activity wait, double time) {
    const uint64_t key[] = {wait.thread, map_pair(wait.stack, wait.on),
                            map_pair(wait.state, wait.awaited)};
    map_item(&scene->wait_positions, &scene->waits, map_hash(key, sizeof key), wait)->time += time;
}

static void add_samples(struct scene *scene, const struct slice *slice, struct map *causes) {
    struct tag_runs runs = slice_track_tags(slice, TRACK_OFFCPU);
    for (struct track_reader reader = slice_track(slice, TRACK_OFFCPU); slice_next_task(&reader);) {
        size_t thread = scene_position(scene, find_or_add(scene, reader.sample.task));
        while (slice_next_sample(&reader)) {
            tags_id tags = slice_next_tags(&runs);
            /* A set's meaning is found by comparing texts, so it is kept, packed. */
            uint64_t known = map_get(causes, tags);
            if (!known) {
                struct wait_cause cause = waits_cause(scene->model, &scene->keys, tags);
                enum thread_state state = thread_state_parse(model_text(scene->model, cause.state));
                known = map_pair(cause.on, 1u << 16 | state << 8 | cause.awaited);
                map_set(causes, tags, known);
            }
            struct activity wait = {thread, known >> 8 & 0xff, known & 0xff, (name_id)(known >> 32),
                                    reader.sample.stack};
            if (wait.awaited != AWAITED_CPU)
                add_wait(scene, wait, (double)reader.sample.value);
        }
    }
}

static void add_sighting(struct scene *scene, const struct batch *batch,
                         const struct thread_row *waiter) {
    struct sighting sighting = {waiter->task.pid, activity_of_row(scene, waiter, 0).on,
                                waiter->blocked_by};
    /* Many threads wait for one holder, and one look at it is enough. */
    if (scene->sightings.count && array_last(&scene->sightings).lock == sighting.lock &&
        waiter != batch->threads.items && waiter[-1].blocked_by == waiter->blocked_by)
        return;
    array_each (row, &batch->threads)
        if (row->task.tid == waiter->blocked_by && row->state != STATE_ENDED) {
            size_t thread = scene_position(scene, find_or_add(scene, row->task));
            sighting.holder = activity_of_row(scene, row, thread);
            sighting.is_watched = true;
            break;
        }
    array_push(&scene->sightings, sighting);
}

static void add_rows(struct scene *scene, const struct batch *batch, bool has_tags) {
    double length = (double)(batch->to - batch->from) * MILLISECOND;
    array_each (row, &batch->threads) {
        struct scene_thread *thread = find_or_add(scene, row->task);
        thread_row_merge(&thread->row, row);
        thread->life += row->born || row->state == STATE_ENDED ? 0 : length;
        /* Without tags, the state at a slice's end stands for all of its time off the CPU. */
        if (!has_tags && row->state != STATE_ENDED && !thread_state_wants_cpu(row->state))
            add_wait(scene, activity_of_row(scene, row, scene_position(scene, thread)),
                     MAX(length - (double)row->cpu_ns - (double)row->runnable_ns, 0));
        if (row->state == STATE_LOCK && row->blocked_by)
            add_sighting(scene, batch, row);
    }
    array_each (count, &batch->turn_counts)
        find_or_add(scene, count->task)->turns += (double)count->count;
    array_each (turn, &batch->turns)
        if ((turn->flags & TURN_RUNNING) && !(turn->flags & (TURN_UNPROVEN | TURN_IS_SPAN)))
            find_or_add(scene, turn->task)->is_in_turn = true;
}

static bool awaits_clients(const struct scene *scene, const struct activity *wait) {
    const char *on = model_text(scene->model, wait->on);
    return wait->state == STATE_ACCEPT || strstr(on, "listen ") || strstr(on, "clients of ") ||
           !strcmp(on, "many descriptors");
}

static void add_up_threads(struct scene *scene) {
    array_keep(wait, &scene->waits, wait->time > 0);
    array_each (wait, &scene->waits) {
        struct scene_thread *thread = &scene->threads.items[wait->thread];
        *(wait->awaited == AWAITED_ANSWER ? &thread->held_up
          : wait->awaited == AWAITED_TIME ? &thread->asleep
                                          : &thread->idle) += wait->time;
        thread->has_clients |= wait->awaited == AWAITED_WORK && awaits_clients(scene, wait);
    }
    array_each (thread, &scene->threads) {
        thread->cpu = (double)MAX(thread->row.cpu_ns, 0);
        thread->ready = (double)MAX(thread->row.runnable_ns, 0);
        thread->has_clients |= thread->row.last_wait == STATE_ACCEPT;
        double seen = thread->cpu + thread->ready + thread->held_up + thread->idle + thread->asleep;
        thread->life = MAX(MAX(thread->life, seen), 1);
    }
}

/* Marks, by pid, the processes that hold connections which they accepted. */
static void find_servers(const struct scene *scene, struct map *servers) {
    struct tally tally = {0};
    tally_update(&tally, scene->model,
                 &(struct tally_key){{.track = TRACK_FDS, .uses_count = true},
                                     scene->range,
                                     .by_task = true,
                                     .by_tags = true});
    array_each (row, &tally.rows) {
        name_id on = tags_value(&scene->model->tags, row->tags, scene->keys.on);
        if (row->value > 0 && text_starts_with(model_text(scene->model, on), "clients of "))
            map_set(servers, (uint32_t)row->task.pid, 1);
    }
    tally_free(&tally);
}

static bool is_taken_up(const struct scene_thread *thread) {
    return thread->cpu + thread->ready + thread->held_up > 0.9 * thread->life &&
           thread->row.state != STATE_JOIN && thread->row.state != STATE_CHILD_WAIT;
}

/* A server that is stuck or saturated is never seen waiting for its clients. Where a process has
 * some and no thread is free for them, those that are taken up must be the ones that serve them. */
static void find_overrun_servers(struct scene *scene) {
    struct map attended = {0}, servers = {0};
    bool has_looked = false;
    array_each (thread, &scene->threads)
        if (thread->has_clients)
            map_set(&attended, (uint32_t)thread->row.task.pid, 1);
    array_each (thread, &scene->threads) {
        if (!is_taken_up(thread) || map_get(&attended, (uint32_t)thread->row.task.pid))
            continue;
        if (!has_looked)
            find_servers(scene, &servers);
        has_looked = true;
        thread->has_clients = map_get(&servers, (uint32_t)thread->row.task.pid);
    }
    map_free(&attended);
    map_free(&servers);
}

void scene_init(struct scene *scene, const struct model *model, struct range range, int32_t pid) {
    range = history_snap(&model->history, range);
    *scene = (struct scene){model, range, pid, (double)MAX(range_length(range), 1) * MILLISECOND,
                            .keys = waits_keys(model)};
    struct span span = history_span(&model->history, range);
    bool has_tags = waits_are_tagged(model);
    struct batch batch = {0};
    struct map causes = {0};
    for (size_t i = span.first; i < span.last; i++) {
        const struct slice *slice = model->history.slices.items[i];
        slice_unpack(slice, SLICE_THREADS | SLICE_TURN_COUNTS | SLICE_TURNS, &batch);
        add_rows(scene, &batch, has_tags);
        if (has_tags)
            add_samples(scene, slice, &causes);
    }
    batch_free(&batch);
    map_free(&causes);
    add_up_threads(scene);
    find_overrun_servers(scene);
    readings_of_span(model, span, pid, &scene->readings);
}

void scene_free(struct scene *scene) {
    array_free(&scene->threads);
    array_free(&scene->waits);
    array_free(&scene->sightings);
    map_free(&scene->thread_positions);
    map_free(&scene->wait_positions);
}

struct activity scene_usual_activity(const struct scene *scene, const struct scene_thread *thread) {
    size_t position = scene_position(scene, thread);
    struct activity usual = {position, STATE_RUNNING, AWAITED_CPU,
                             .time = thread->cpu + thread->ready};
    array_each (wait, &scene->waits)
        if (wait->thread == position && wait->time > usual.time)
            usual = *wait;
    return usual;
}

struct place scene_cpu_place(const struct scene *scene, const bool *is_chosen) {
    const struct history *history = &scene->model->history;
    struct span span = history_span(history, scene->range);
    struct stack_sums sums = {0};
    for (size_t i = span.first; i < span.last; i++)
        for (struct track_reader reader = slice_track(history->slices.items[i], TRACK_CPU);
             slice_next_task(&reader);) {
            uint64_t position = map_get(&scene->thread_positions, key_of(reader.sample.task));
            while (slice_next_sample(&reader))
                if (position && is_chosen[position - 1])
                    stack_sums_add(&sums, reader.sample.stack, (double)reader.sample.value);
        }
    return place_take(&sums, scene->model);
}

struct phrase scene_name_threads(const struct scene *scene, const struct scene_thread *first,
                                 size_t count) {
    if (count > 1)
        return phrase_of("%zu threads", count);
    return phrase_of(first->row.task.tid ? "Thread %s" : "Short-lived thread %s",
                     model_text(scene->model, first->row.task.thread));
}
