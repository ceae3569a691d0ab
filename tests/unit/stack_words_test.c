/* Folding the runtime's frames, and the one function that a stack comes to. */
#include "tests/unit/fixture.h"

#include "core/analysis/stack_summary.h"

/* As in a static program without debug information, only the names say what is libc's. */
static void forget_files(struct fixture *host) {
    array_each (line, &host->model.frames.lines)
        line->file = NAME_NONE;
}

static void assert_folds(const char *stack, const char *expected) {
    struct fixture *host = fixture_host();
    struct buffer line = {0};
    fixture_count(host, TRACK_CPU, 100, stack, 1000);
    fixture_tick(host, 250);
    forget_files(host);
    host->query.folds_runtime = true;
    fixture_select(host, "cpu", NULL);
    buffer_format(&line, "%s 1\n", expected);
    assert_folded(host, line.items);
    array_free(&line);
    fixture_free(host);
}

TEST(folding_keeps_the_outermost_of_each_run) {
    assert_folds("_start;__libc_start_main;main;qsort_r;msort_with_tmp;compare;malloc;_int_malloc",
                 "_start;main;qsort_r;compare;malloc");
    assert_folds("main+std::sort<int*>+std::__introsort;std::__heap+by_price;operator new;malloc",
                 "main;std::sort<int*>;by_price;operator new");
    assert_folds(
        "app::run;<alloc::vec::Vec<T> as core::clone::Clone>::clone;<&T as core::fmt::Debug>::fmt;"
        "<app::Row as core::fmt::Debug>::fmt;core::fmt::write;<u8 as app::Encode>::encode",
        "app::run;<alloc::vec::Vec<T> as core::clone::Clone>::clone;"
        "<app::Row as core::fmt::Debug>::fmt;core::fmt::write;<u8 as app::Encode>::encode");
    assert_folds("core::Engine::run;core::net::poll;stdio_flush;read_all",
                 "core::Engine::run;core::net::poll;stdio_flush;read_all");
}

TEST(folding_changes_no_total_and_is_the_same_in_a_pprof_file) {
    static const char *const names[] = {"main", "work", "malloc", "std::sort", "core::ptr::drop"};
    uint64_t seed = 1;
    for (int round = 0; round < 20; round++) {
        struct fixture *host = fixture_host();
        for (int sample = 0; sample < 30; sample++) {
            struct buffer stack = {0};
            for (size_t depth = 1 + random_below(&seed, 7); depth--;)
                buffer_format(&stack, "%s%s", names[random_below(&seed, COUNT_OF(names))],
                              !depth                   ? ""
                              : random_below(&seed, 3) ? ";"
                                                       : "+");
            fixture_count(host, TRACK_CPU, 100, stack.items, 1000);
            array_free(&stack);
        }
        fixture_tick(host, 250);
        forget_files(host);
        host->query.folds_runtime = true;
        host->query.hides_inlined = round % 2;
        fixture_select(host, "cpu", NULL);
        assert_int_equal(host->selection.total, 30000);
        struct fixture *file = fixture_reload(host, &format_pprof);
        assert_folded(file, fixture_write(host, &format_folded));
        assert_null(strstr(host->written.items, "malloc;std::sort"));
        fixture_free(file);
        fixture_free(host);
    }
}

/* Takes each stack and then its summary, and NULL after the last. */
static void assert_told_apart(const char *const *pairs) {
    struct fixture *host = fixture_host();
    struct stack_summaries summaries = {0};
    stack_id stacks[8];
    for (size_t i = 0; pairs[2 * i]; i++) {
        stacks[i] = fixture_stack(host, pairs[2 * i]);
        forget_files(host);
        stack_summaries_add(&summaries, &host->model, stacks[i]);
    }
    stack_summaries_tell_apart(&summaries);
    for (size_t i = 0; pairs[2 * i]; i++) {
        struct source_line line = stack_summaries_get(&summaries, &host->model, stacks[i]);
        assert_string_equal(model_text(&host->model, line.function), pairs[2 * i + 1]);
    }
    stack_summaries_free(&summaries);
    fixture_free(host);
}

#define TOLD_APART(...) assert_told_apart((const char *const[]){__VA_ARGS__, NULL})

TEST(summaries_skip_the_runtime_and_helpers) {
    TOLD_APART("start_thread;flusher;pause_ms;nanosleep", "flusher");
    TOLD_APART("main;add_worker;start_thread;pthread_create", "add_worker");
    TOLD_APART("Heap::Sweep;v8::base::ConditionVariable::WaitFor;uv_cond_wait", "Heap::Sweep");
    TOLD_APART("app::consume+app::sleepMs;std::thread::sleep", "app::consume");
    TOLD_APART("worker;wait_for_job;pthread_cond_wait", "wait_for_job");
    TOLD_APART("[cut short];pause_ms;nanosleep", "pause_ms");
    TOLD_APART("[cut short];sleep;nanosleep", "nanosleep");
}

TEST(summaries_go_out_to_where_stacks_part) {
    TOLD_APART("run;flush;snooze", "flush", "run;report;snooze", "report", "run;take", "take");
    TOLD_APART("a;loop;idle", "a", "b;loop;idle", "b", "c;idle", "c");
    TOLD_APART("worker;take;sleep", "take", "worker;take;read", "take", "[cut short];take", "take");
}
