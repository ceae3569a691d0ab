#include "tests/unit/fixture.h"

#include <stdio.h>

TEST(names_are_interned_once_and_stay_in_place) {
    struct names names;
    names_init(&names);
    name_id first = names_intern(&names, "main");
    const char *text = names_text(&names, first);
    for (unsigned round = 0; round < 2; round++)
        for (unsigned i = 0; i < 10000; i++) {
            char name[32];
            snprintf(name, sizeof name, "function_%u", i);
            assert_int_equal(names_intern(&names, name), first + 1 + i);
        }
    assert_ptr_equal(names_text(&names, names_find(&names, "main")), text);
    assert_int_equal(names_find(&names, "mai"), NAME_NONE);
    assert_int_equal(names_intern(&names, ""), NAME_NONE);
    names_free(&names);
}

TEST(names_are_cleaned_and_bounded) {
    struct names names;
    names_init(&names);
    assert_int_equal(names_intern_bytes(&names, "a\0b", 3), names_intern(&names, "a\\x00b"));
    static char huge[3 * NAME_MAX_BYTES];
    memset(huge, 'x', sizeof huge);
    assert_int_equal(strlen(names_text(&names, names_intern_bytes(&names, huge, sizeof huge))),
                     NAME_MAX_BYTES);
    names_free(&names);
}

TEST(stacks_give_back_their_frames) {
    static frame_id frames[STACK_MAX_DEPTH], found[STACK_MAX_DEPTH];
    struct stacks stacks;
    stacks_init(&stacks);
    uint64_t seed = 3;
    for (int round = 0; round < 500; round++) {
        size_t depth = random_below(&seed, 40);
        for (size_t i = 0; i < depth; i++)
            frames[i] = (frame_id)(1 + random_below(&seed, 2));
        stack_id id = stacks_intern(&stacks, frames, depth);
        assert_int_equal(stacks_intern(&stacks, frames, depth), id);
        assert_int_equal(stacks_frames(&stacks, id, found), depth);
        assert_memory_equal(found, frames, depth * sizeof *frames);
    }
    stacks_free(&stacks);
}

TEST(stacks_past_a_limit_are_other) {
    static frame_id frames[STACK_MAX_DEPTH + 1] = {7};
    struct stacks stacks;
    stacks_init(&stacks);
    stack_id deepest = stacks_intern(&stacks, frames, STACK_MAX_DEPTH);
    assert_int_not_equal(deepest, STACK_OTHER);
    assert_int_equal(stacks_intern(&stacks, frames, STACK_MAX_DEPTH + 1), STACK_OTHER);
    stacks.limit = stacks.links.count;
    assert_int_equal(stacks_intern(&stacks, &(frame_id){9}, 1), STACK_OTHER);
    assert_int_equal(stacks_intern(&stacks, frames, STACK_MAX_DEPTH), deepest);
    stacks_free(&stacks);
}

TEST(custom_series_is_found_again_by_a_name_that_needs_cleaning) {
    struct fixture *host = fixture_host();
    struct catalog *catalog = &host->model.catalog;
    for (int round = 0; round < 2; round++)
        assert_int_equal(catalog_custom_series(catalog, &host->model.names, "caf\xe9\n", true),
                         SERIES_FIRST_CUSTOM);
    fixture_free(host);
}

static int64_t any_number(uint64_t *seed) {
    static const int64_t edges[] = {1, -1, 127, 128, INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN};
    return edges[random_below(seed, COUNT_OF(edges))];
}

static void assert_same_rows(const struct thread_row *a, const struct thread_row *b) {
    assert_int_equal(task_compare(&a->task, &b->task), 0);
    assert_true(a->state == b->state && a->last_wait == b->last_wait && a->born == b->born);
    assert_true(a->stack == b->stack && a->created_by == b->created_by && a->since == b->since);
    assert_true(a->blocked_by == b->blocked_by && a->lock == b->lock && a->folded == b->folded);
    assert_true(a->cpu_ns == b->cpu_ns && a->runnable_ns == b->runnable_ns);
    assert_true(a->switches == b->switches && a->faults == b->faults);
}

TEST(slice_unpacks_what_was_packed) {
    struct fixture *host = fixture_host();
    struct batch *batch = &host->batch, unpacked = {0};
    uint64_t seed = 4;
    for (int round = 0; round < 100; round++) {
        batch_clear(batch);
        fixture_invent(host, &seed);
        batch->samples.items[0].value = any_number(&seed);
        batch->samples.items[1].task.pid = (int32_t)any_number(&seed);
        batch->readings.items[0].value = any_number(&seed);
        batch->threads.items[0].cpu_ns = 0;
        batch->threads.items[1] = (struct thread_row){batch->threads.items[1].task,
                                                      STATE_LOCK,
                                                      STATE_READ,
                                                      1,
                                                      2,
                                                      100,
                                                      3,
                                                      .since = -4,
                                                      .folded = 5,
                                                      .cpu_ns = any_number(&seed),
                                                      .runnable_ns = 6,
                                                      .switches = 7,
                                                      .faults = 8};
        batch_tidy(batch);
        struct slice *slice = slice_pack(batch);
        assert_true(slice_unpack(slice, SLICE_ALL, &unpacked));
        assert_int_equal(unpacked.samples.count, batch->samples.count);
        for (size_t i = 0; i < unpacked.samples.count; i++) {
            const struct sample *a = &batch->samples.items[i], *b = &unpacked.samples.items[i];
            assert_true(task_compare(&a->task, &b->task) == 0 && a->stack == b->stack);
            assert_true(a->track == b->track && a->count == b->count && a->value == b->value);
        }
        assert_int_equal(unpacked.threads.count, 3);
        for (size_t i = 0; i < unpacked.threads.count; i++)
            assert_same_rows(&batch->threads.items[i], &unpacked.threads.items[i]);
        assert_int_equal(unpacked.readings.count, 2);
        assert_int_equal(unpacked.readings.items[0].value, batch->readings.items[0].value);
        slice->size--;
        assert_false(slice_unpack(slice, SLICE_ALL, &unpacked));
        slice_release(slice);
    }
    batch_free(&unpacked);
    fixture_free(host);
}

static void add_row(struct fixture *host, struct task task, bool born, enum thread_state state) {
    array_push(&host->batch.threads,
               (struct thread_row){.task = task, .born = born, .state = state, .cpu_ns = 10});
}

TEST(batch_folds_short_lived_threads_but_not_their_heap) {
    struct fixture *host = fixture_host();
    struct batch *batch = &host->batch;
    for (int32_t tid = 101; tid <= 104; tid++) {
        add_row(host, fixture_task(host, tid), tid != 101, tid == 102 ? STATE_SLEEP : STATE_ENDED);
        fixture_count(host, TRACK_CPU, tid, "work", tid);
    }
    fixture_count(host, TRACK_HEAP, 104, "work", 64);
    batch_fold_short_lived(batch);
    assert_int_equal(batch->threads.count, 3);
    const struct thread_row *folded = batch->threads.items;
    assert_true(folded->task.tid == 0 && folded->folded == 2 && folded->cpu_ns == 20);
    assert_int_equal(batch->samples.count, 4);
    assert_int_equal(batch->samples.items[0].task.tid, 0);
    assert_int_equal(batch->samples.items[0].value, 103 + 104);
    assert_int_equal(array_last(&batch->samples).task.tid, 104);
    fixture_free(host);
}

TEST(batch_keeps_folded_threads_apart_by_creator) {
    struct fixture *host = fixture_host();
    stack_id rare = fixture_stack(host, "main;flush"), common = fixture_stack(host, "main;accept");
    struct batch sum = {0};
    for (int tick = 0; tick < 2; tick++) {
        batch_clear(&host->batch);
        for (int32_t tid = 101; tid <= 104; tid++) {
            add_row(host, fixture_task(host, tid), true, STATE_ENDED);
            array_last(&host->batch.threads).created_by = tid == 102 ? rare : common;
        }
        batch_fold_short_lived(&host->batch);
        batch_merge(&sum, &host->batch, &host->model.catalog);
    }
    assert_int_equal(sum.threads.count, 2);
    const struct thread_row *rows = sum.threads.items;
    assert_true(rows[0].created_by == rare && rows[0].folded == 2 && rows[0].cpu_ns == 20);
    assert_true(rows[1].created_by == common && rows[1].folded == 6 && rows[1].cpu_ns == 60);
    batch_free(&sum);
    fixture_free(host);
}

TEST(batch_folds_a_process_only_when_all_of_it_has_ended) {
    struct fixture *host = fixture_host();
    add_row(host, (struct task){.pid = 7, .tid = 7}, true, STATE_ENDED);
    add_row(host, (struct task){.pid = 8, .tid = 8}, true, STATE_ENDED);
    add_row(host, (struct task){.pid = 8, .tid = 9}, true, STATE_RUNNING);
    batch_fold_short_lived(&host->batch);
    const struct thread_row *rows = host->batch.threads.items;
    assert_int_equal(host->batch.threads.count, 3);
    assert_true(rows[0].task.pid == 0 && rows[1].task.pid == 8 && rows[1].task.tid == 0);
    assert_int_equal(rows[2].task.tid, 9);
    fixture_free(host);
}
