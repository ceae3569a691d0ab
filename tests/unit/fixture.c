#include "tests/unit/fixture.h"

#include "core/base/file.h"
#include "core/base/gzip.h"
#include "core/formats/load.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

struct fixture *fixture_empty(void) {
    struct fixture *fixture = memory_zeroed(1, sizeof *fixture);
    model_init(&fixture->model, MODEL_VIEWER_BUDGET);
    selection_init(&fixture->selection);
    return fixture;
}

void fixture_free(struct fixture *fixture) {
    model_free(&fixture->model);
    selection_free(&fixture->selection);
    batch_free(&fixture->batch);
    array_free(&fixture->written);
    free(fixture);
}

struct fixture *fixture_host(void) {
    struct fixture *fixture = fixture_empty();
    struct model *model = &fixture->model;
    catalog_add_builtins(&model->catalog, &model->names, 10000000, 524288);
    model->host = (struct host){
        .name = names_intern(&model->names, "server"), .pid = 100, .started = 1700000000000};
    frames_add_module(&model->frames,
                      (struct module){.path = names_intern(&model->names, "/opt/server"),
                                      .build_id = names_intern(&model->names, "abc123"),
                                      .start = 0x1000,
                                      .limit = 0x9000,
                                      .offset = 0x1000});
    return fixture;
}

bool fixture_try_load(struct fixture *fixture, const void *bytes, size_t size) {
    int fd = memfd_create("fixture", MFD_CLOEXEC);
    assert_true(file_write_all(fd, bytes, size));
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    bool is_loaded = load_file(&fixture->model, path, &fixture->error);
    close(fd);
    return is_loaded;
}

struct fixture *fixture_load(const void *bytes, size_t size) {
    struct fixture *fixture = fixture_empty();
    assert_string_equal(fixture_try_load(fixture, bytes, size) ? "" : fixture->error.message, "");
    if (fixture->model.catalog.profiles.count)
        fixture_select(fixture, NULL, NULL);
    return fixture;
}

struct fixture *fixture_load_text(const char *text) {
    return fixture_load(text, strlen(text));
}

struct fixture *fixture_reload(struct fixture *fixture, const struct format *format) {
    fixture_write(fixture, format);
    return fixture_load(fixture->written.items, fixture->written.count);
}

/* Each frame lies in the host's one module, at a place that follows from its name. */
static frame_id frame_of(struct model *model, char *text) {
    uint64_t address = 0x1000 + map_hash(text, strlen(text)) % 0x8000;
    struct source_line lines[FRAME_MAX_LINES] = {0};
    size_t count = 0;
    for (const char *name; (name = strsep(&text, "+")); count++)
        lines[count] = (struct source_line){names_intern(&model->names, name),
                                            names_intern(&model->names, "server.c"),
                                            10 * (uint32_t)strlen(name)};
    for (frame_id id = 0; id < model->frames.all.count; id++)
        if (model->frames.all.items[id].address == address &&
            frames_lines(&model->frames, id)->function == lines[0].function)
            return id;
    return frames_add(&model->frames, 1, address, lines, count);
}

stack_id fixture_stack(struct fixture *fixture, const char *frames) {
    frame_id ids[64];
    size_t depth = 0;
    char copy[1024], *rest = copy;
    snprintf(copy, sizeof copy, "%s", frames);
    for (char *frame; *frames && (frame = strsep(&rest, ";"));)
        ids[depth++] = frame_of(&fixture->model, frame);
    return stacks_intern(&fixture->model.stacks, ids, depth);
}

struct task fixture_task(struct fixture *fixture, int32_t tid) {
    name_id process = fixture->model.host.name;
    return (struct task){100, tid, process,
                         tid == 100 ? process : names_intern(&fixture->model.names, "worker")};
}

void fixture_count(struct fixture *fixture, track_id track, int32_t tid, const char *frames,
                   int64_t value) {
    struct sample sample = {.task = fixture_task(fixture, tid),
                            .stack = fixture_stack(fixture, frames),
                            .track = track,
                            .tags = fixture->tags,
                            .count = value < 0 ? -1 : 1,
                            .value = value};
    array_push(&fixture->batch.samples, sample);
}

struct turn *fixture_turn(struct fixture *fixture, int32_t tid, const char *span,
                          const char *frames, int64_t length_ns, uint32_t flags) {
    struct turn turn = {.task = fixture_task(fixture, tid),
                        .flags = flags | (span ? TURN_IS_SPAN : 0),
                        .start_us = history_end(&fixture->model.history) * 1000,
                        .length_ns = length_ns,
                        .cpu_ns = length_ns,
                        .stack = fixture_stack(fixture, frames),
                        .tags = span ? model_tag(&fixture->model, TAG_SPAN, span) : TAGS_NONE,
                        .sample_count = 1};
    turn.samples[0] = (struct turn_sample){turn.stack, turn.tags, length_ns};
    if (!(flags & (TURN_RUNNING | TURN_ESTIMATED)))
        array_push(&fixture->batch.turn_counts,
                   (struct turn_count){turn.task, turn.tags, (uint16_t)turn_bucket_of(length_ns), 1,
                                       length_ns});
    array_push(&fixture->batch.turns, turn);
    return &array_last(&fixture->batch.turns);
}

void fixture_invent(struct fixture *fixture, uint64_t *seed) {
    static const char *const stacks[] = {"main",
                                         "main;serve",
                                         "main;serve;parse+peek",
                                         "main;serve;reply;write",
                                         "start;work;sort",
                                         "start;work;sort;sort;sort",
                                         "start;a;b;c;d;e;f;g;h;i;j"};
    static const char *const routes[] = {"", "/cart", "/pay"};
    static const track_id tracks[] = {TRACK_CPU, TRACK_CPU, TRACK_OFFCPU, TRACK_ALLOCS, TRACK_HEAP};
    int64_t now = history_end(&fixture->model.history);
    /* Two threads live on, and a third only for this tick. */
    const int32_t tids[] = {100, 101, 200 + (int32_t)(now / 250)};
    for (size_t i = 0; i < 4; i++) {
        track_id track = tracks[random_below(seed, COUNT_OF(tracks))];
        int32_t tid = tids[random_below(seed, track == TRACK_HEAP ? 2 : 3)];
        const char *stack = stacks[random_below(seed, COUNT_OF(stacks))];
        size_t size = random_below(seed, 9000);
        fixture->tags = model_tag(&fixture->model, "route", routes[size % COUNT_OF(routes)]);
        fixture_count(fixture, track, tid, stack, 1000 * (1 + (int64_t)size));
    }
    fixture->tags = TAGS_NONE;
    for (size_t i = 0; i < COUNT_OF(tids); i++) {
        struct thread_row row = {
            .task = fixture_task(fixture, tids[i]),
            .state = i == 2 ? STATE_ENDED : (enum thread_state)(1 + random_below(seed, 5)),
            .stack = fixture_stack(fixture, stacks[random_below(seed, COUNT_OF(stacks))]),
            .since = now,
            .tags = model_tag(&fixture->model, "route", routes[i]),
            .born = i == 2,
            .cpu_ns = 1000000};
        array_push(&fixture->batch.threads, row);
    }
    array_push(&fixture->batch.readings, (struct reading){100, SERIES_CPU, 3000000});
    array_push(&fixture->batch.readings, (struct reading){100, SERIES_RSS, 4096 + now});
}

struct slice *fixture_tick(struct fixture *fixture, int64_t milliseconds) {
    fixture->batch.from = history_end(&fixture->model.history);
    fixture->batch.to = fixture->batch.from + milliseconds;
    struct slice *slice = model_append(&fixture->model, &fixture->batch);
    batch_clear(&fixture->batch);
    return slice;
}

void fixture_run(struct fixture *fixture, uint64_t *seed, size_t ticks, int64_t milliseconds) {
    while (ticks--) {
        fixture_invent(fixture, seed);
        fixture_tick(fixture, milliseconds);
        history_coarsen(&fixture->model.history, &fixture->model.catalog);
    }
}

void fixture_select(struct fixture *fixture, const char *type, const char *measure) {
    assert_true(
        dataset_choose(&fixture->query.dataset, &fixture->model, type, measure, &fixture->error));
    selection_update(&fixture->selection, &fixture->query);
}

const char *fixture_write(struct fixture *fixture, const struct format *format) {
    selection_update(&fixture->selection, &fixture->query);
    fixture->written.count = 0;
    format->write(&fixture->selection, &fixture->written);
    return buffer_text(&fixture->written);
}

int64_t fixture_total(struct fixture *fixture, const char *type, struct range range) {
    struct dataset dataset;
    assert_true(dataset_choose(&dataset, &fixture->model, type, NULL, &fixture->error));
    struct tally tally = {0};
    tally_update(&tally, &fixture->model,
                 &(struct tally_key){.measure = *dataset_measure(&dataset), .range = range});
    int64_t total = 0;
    array_each (sample, &tally.rows)
        total += sample->value;
    tally_free(&tally);
    return total;
}

bool fixture_has_notice(const struct fixture *fixture, const char *part) {
    array_each (notice, &fixture->model.notices)
        if (strstr(model_text(&fixture->model, *notice), part))
            return true;
    return false;
}

void fixture_gzip(const void *bytes, size_t size, struct buffer *out) {
    struct gzip gzip;
    gzip_begin(&gzip);
    gzip_add(&gzip, bytes, size, GZIP_END, out);
}

void assert_contains(const char *text, const char *part) {
    if (!strstr(text, part))
        assert_string_equal(text, part);
}

void assert_refused(const void *bytes, size_t size, const char *cause) {
    struct fixture *fixture = fixture_empty();
    assert_contains(fixture_try_load(fixture, bytes, size) ? "(loaded)" : fixture->error.message,
                    cause);
    fixture_free(fixture);
}

void assert_same_profiles(struct fixture *a, struct fixture *b) {
    assert_int_equal(a->model.catalog.profiles.count, b->model.catalog.profiles.count);
    array_each (profile, &a->model.catalog.profiles)
        for (size_t i = 0; i < profile->measure_count; i++) {
            const char *type = model_text(&a->model, profile->name),
                       *measure = model_text(&a->model, profile->measures[i].name);
            fixture_select(a, type, measure);
            fixture_select(b, type, measure);
            assert_folded(b, fixture_write(a, &format_folded));
            a->query.group_key = b->query.group_key = "route";
            assert_folded(b, fixture_write(a, &format_folded));
            a->query.group_key = b->query.group_key = NULL;
        }
}
