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

static struct activity *add_wait(struct scene *scene, struct activity wait, double time) {
    const uint64_t key[] = {wait.thread, map_pair(wait.stack, wait.on),
                            map_pair(wait.state, wait.awaited)};
    struct activity *sum =
        map_item(&scene->wait_positions, &scene->waits, map_hash(key, sizeof key), wait);
    sum->time += time;
    return sum;
}

/* What a set of tags says of a wait. That is found by comparing texts, so it is kept. */
struct meaning {
    struct wait_cause cause;
    enum thread_state state;
    enum traffic traffic;
    bool is_in_turn;
    name_id title;
};

struct meanings {
    ARRAY(struct meaning) all;
    struct map positions;
};

static name_id value_of(const struct model *model, tags_id tags, const char *key) {
    return tags_value(&model->tags, tags, names_find(&model->names, key));
}

static const struct meaning *meaning_of(const struct scene *scene, struct meanings *meanings,
                                        tags_id tags) {
    uint64_t position = map_get(&meanings->positions, tags);
    if (position)
        return &meanings->all.items[position - 1];
    const struct model *model = scene->model;
    struct meaning meaning = {waits_cause(model, &scene->keys, tags),
                              .is_in_turn = value_of(model, tags, TAG_TOOK),
                              .title = value_of(model, tags, TAG_TITLE)};
    meaning.state = thread_state_parse(model_text(model, meaning.cause.state));
    const char *traffic = model_text(model, value_of(model, tags, TAG_TRAFFIC));
    for (enum traffic each = 0; each < TRAFFIC_COUNT; each++)
        meaning.traffic = strcmp(traffic, traffic_name(each)) ? meaning.traffic : each;
    return map_item(&meanings->positions, &meanings->all, tags, meaning);
}

static void add_samples(struct scene *scene, const struct slice *slice, struct meanings *meanings) {
    struct tag_runs runs = slice_track_tags(slice, TRACK_OFFCPU);
    for (struct track_reader reader = slice_track(slice, TRACK_OFFCPU); slice_next_task(&reader);) {
        size_t thread = scene_position(scene, find_or_add(scene, reader.sample.task));
        while (slice_next_sample(&reader)) {
            const struct meaning *meaning = meaning_of(scene, meanings, slice_next_tags(&runs));
            if (meaning->cause.awaited == AWAITED_CPU)
                continue;
            double time = (double)reader.sample.value;
            struct activity *sum =
                add_wait(scene,
                         (struct activity){thread, meaning->state, meaning->cause.awaited,
                                           meaning->cause.on, reader.sample.stack},
                         time);
            sum->by_traffic[meaning->traffic] += time;
            sum->in_turns += meaning->is_in_turn ? time : 0;
            sum->title = meaning->title;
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
        thread->ran_at = row->cpu_ns || row->switches ? batch->to : thread->ran_at;
        thread->life += row->born || row->state == STATE_ENDED ? 0 : length;
        /* Without tags, the state at a slice's end stands for all of its time off the CPU. */
        if (!has_tags && row->state != STATE_ENDED && !thread_state_wants_cpu(row->state))
            add_wait(scene, activity_of_row(scene, row, scene_position(scene, thread)),
                     MAX(length - (double)row->cpu_ns - (double)row->runnable_ns, 0));
        if (row->state == STATE_READ && batch->to - row->since >= TRAFFIC_OVERDUE_MS)
            add_wait(scene, activity_of_row(scene, row, scene_position(scene, thread)), 0)
                ->overdue += length;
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

struct phrase scene_local_address(const struct scene *scene, name_id on) {
    const char *text = model_text(scene->model, on);
    if (text_starts_with(text, "tcp 127.") || text_starts_with(text, "tcp [::1]"))
        return phrase_of("%s", strrchr(text, ':') ?: "");
    const char *path = text_starts_with(text, "unix ") ? text + strlen("unix ") : "";
    return phrase_of("%.*s", (int)strcspn(path, " (,"), path);
}

static void list_holdings(struct scene *scene) {
    const struct model *model = scene->model;
    struct tally tally = {0};
    tally_update(&tally, model,
                 &(struct tally_key){{.track = TRACK_FDS, .uses_count = true},
                                     scene->range,
                                     .by_task = true,
                                     .by_tags = true});
    array_each (row, &tally.rows) {
        name_id on = tags_value(&model->tags, row->tags, scene->keys.on);
        const char *text = model_text(model, on);
        if (row->value > 0 && (text_starts_with(text, "listen ") ||
                               (text_starts_with(text, "clients of ") &&
                                strcmp(model_text(model, value_of(model, row->tags, TAG_SOCKET)),
                                       "close-wait") != 0)))
            array_push(&scene->holdings, (struct holding){row->task.pid, on, (double)row->value});
    }
    tally_free(&tally);
}

int32_t scene_server_of(const struct scene *scene, name_id on) {
    struct phrase address = scene_local_address(scene, on);
    array_each (holding, &scene->holdings)
        if (*address.text && text_ends_with(model_text(scene->model, holding->on), address.text))
            return holding->pid;
    return 0;
}

/* How one process attends to its clients. */
struct service {
    double clients, readers;
    bool is_attended, is_polled;
};

struct services {
    ARRAY(struct service) all;
    struct map positions;
};

static struct service *service_of(struct services *services, int32_t pid) {
    return map_item(&services->positions, &services->all, (uint32_t)pid, (struct service){0});
}

static bool is_taken_up(const struct scene_thread *thread) {
    return thread->cpu + thread->ready + thread->held_up > 0.9 * thread->life &&
           thread->row.state != STATE_JOIN;
}

/* Marks the threads that may each have a client: those that read from one, or are in a turn. */
static void survey_services(struct scene *scene, struct services *services) {
    array_each (wait, &scene->waits) {
        struct scene_thread *thread = &scene->threads.items[wait->thread];
        const char *on = model_text(scene->model, wait->on);
        bool is_loop = wait->state == STATE_POLL && (strstr(on, "listen ") || strstr(on, "many "));
        thread->is_loop |= is_loop;
        service_of(services, thread->row.task.pid)->is_polled |= is_loop;
        thread->owns_client |= text_starts_with(on, "clients of ") ||
                               (wait->awaited == AWAITED_WORK && wait->in_turns > wait->time / 2);
    }
    array_each (thread, &scene->threads) {
        struct service *service = service_of(services, thread->row.task.pid);
        service->is_attended |= thread->has_clients;
        service->readers += thread->owns_client && thread->row.state != STATE_ENDED;
    }
}

/* Listing them takes a pass over all of the history, which a server at its ease is spared. */
static bool needs_holdings(const struct scene *scene, struct services *services) {
    const double notable = scene->length / 20;
    array_each (thread, &scene->threads)
        if (is_taken_up(thread) && !service_of(services, thread->row.task.pid)->is_attended)
            return true;
    array_each (wait, &scene->waits) {
        const struct scene_thread *thread = &scene->threads.items[wait->thread];
        bool is_answer = wait->awaited == AWAITED_ANSWER;
        if (wait->time >= notable &&
            ((is_answer && *scene_local_address(scene, wait->on).text) ||
             (thread->owns_client && !service_of(services, thread->row.task.pid)->is_polled &&
              (wait->state == STATE_DISK || wait_is_on_queue(wait)))))
            return true;
    }
    return false;
}

/* A server that is stuck or saturated is never seen waiting for its clients. Where a process has
 * some and no thread is free for them, those that are taken up must be the ones that serve them.
 * A parent that never stops waiting for a child is only its supervisor. */
static void find_servers(struct scene *scene) {
    struct services services = {0};
    survey_services(scene, &services);
    if (needs_holdings(scene, &services))
        list_holdings(scene);
    array_each (holding, &scene->holdings)
        if (text_starts_with(model_text(scene->model, holding->on), "clients of "))
            service_of(&services, holding->pid)->clients += holding->count;
    array_each (thread, &scene->threads) {
        const struct service *service = service_of(&services, thread->row.task.pid);
        bool supervises = thread->row.state == STATE_CHILD_WAIT && thread->row.switches < 3;
        thread->has_clients |=
            !service->is_attended && service->clients > 0 && is_taken_up(thread) && !supervises;
        thread->is_loop |= thread->has_clients && thread->row.last_wait != STATE_ACCEPT &&
                           service->readers == 1 && thread->owns_client && service->clients > 1;
        thread->owns_client &= !service->is_polled && service->clients >= service->readers;
    }
    array_free(&services.all);
    map_free(&services.positions);
}

void scene_init(struct scene *scene, const struct model *model, struct range range, int32_t pid) {
    range = history_snap(&model->history, range);
    *scene = (struct scene){model, range, pid, (double)MAX(range_length(range), 1) * MILLISECOND,
                            .keys = waits_keys(model)};
    struct span span = history_span(&model->history, range);
    bool has_tags = waits_are_tagged(model);
    struct batch batch = {0};
    struct meanings meanings = {0};
    for (size_t i = span.first; i < span.last; i++) {
        const struct slice *slice = model->history.slices.items[i];
        slice_unpack(slice, SLICE_THREADS | SLICE_TURN_COUNTS | SLICE_TURNS, &batch);
        add_rows(scene, &batch, has_tags);
        if (has_tags)
            add_samples(scene, slice, &meanings);
    }
    batch_free(&batch);
    array_free(&meanings.all);
    map_free(&meanings.positions);
    add_up_threads(scene);
    find_servers(scene);
    readings_of_span(model, span, pid, &scene->readings);
}

void scene_free(struct scene *scene) {
    array_free(&scene->threads);
    array_free(&scene->waits);
    array_free(&scene->sightings);
    array_free(&scene->holdings);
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
