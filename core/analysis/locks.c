#include "core/analysis/locks.h"

#include "core/base/clock.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/model/lock_targets.h"

struct survey {
    struct lock_summaries *summaries;
    const struct model *model;
    struct range range;
    const struct sample_filter *filter;
    struct wait_keys keys;
};

/* The `on` tag, if it names a lock or the like. */
static name_id lock_target(const struct survey *survey, tags_id tags) {
    static const char *const kinds[] = {ON_LOCK, ON_SEMAPHORE, ON_BARRIER, ON_FUTEX};
    name_id on = waits_cause(survey->model, &survey->keys, tags).on;
    for (size_t i = 0; on && i < COUNT_OF(kinds); i++)
        if (text_starts_with(model_text(survey->model, on), kinds[i]))
            return on;
    return NAME_NONE;
}

static struct lock_summary *find(const struct lock_summaries *summaries, name_id key) {
    uint64_t position = map_get(&summaries->positions, key);
    return position ? &summaries->locks.items[position - 1] : NULL;
}

static struct lock_summary *find_or_add(const struct survey *survey, name_id on, name_id name) {
    const char *text = on || name ? model_text(survey->model, on ?: name) : FRAME_NAME_UNKNOWN;
    /* "lock in XactLockTableWait" has no name to stand alone. */
    if (on && text_starts_with(text, ON_LOCK) && !text_starts_with(text, ON_LOCK "in "))
        text += strlen(ON_LOCK);
    return map_item(&survey->summaries->positions, &survey->summaries->locks, on ?: name,
                    (struct lock_summary){on ?: name, on, text});
}

static struct tally_key key_of_track(const struct survey *survey, track_id track) {
    return (struct tally_key){{.track = track, .scale = 1},
                              survey->range,
                              *survey->filter,
                              .by_task = track != TRACK_LOCKS,
                              .by_tags = true};
}

static void add_ended_waits(const struct survey *survey, bool counts) {
    const struct model *model = survey->model;
    struct tally *tally = counts ? &survey->summaries->counts : &survey->summaries->times;
    struct tally_key key = key_of_track(survey, TRACK_LOCKS);
    key.measure.uses_count = counts;
    tally_update(tally, model, &key);
    array_each (row, &tally->rows) {
        name_id name = names_find(&model->names, model_leaf_name(model, row->stack));
        struct lock_summary *lock = find_or_add(survey, lock_target(survey, row->tags), name);
        int64_t *sum = counts ? &lock->waits : &lock->lost_ns;
        *sum = wrapping_add(*sum, row->value);
        lock->evidence = LOCK_TIMED;
    }
}

/* Gives the locks that are known so far the stacks that a tally has for them. */
static void add_stacks(const struct survey *survey, const struct tally *tally,
                       struct stack_shares *shares, enum lock_evidence evidence) {
    array_each (row, &tally->rows) {
        name_id on = lock_target(survey, row->tags);
        struct lock_summary *lock = on ? find(survey->summaries, on) : NULL;
        if (!lock)
            continue;
        lock->evidence = MAX(lock->evidence, evidence);
        stack_shares_add(shares, survey->model,
                         (struct stack_share){on, row->stack, row->task, row->value});
    }
}

/* Samples stand in where the probes timed nothing: attached, or where a program makes its futex
 * calls by itself. */
static void add_sampled_waits(const struct survey *survey) {
    struct lock_summaries *summaries = survey->summaries;
    struct tally_key key = key_of_track(survey, TRACK_OFFCPU);
    tally_update(&summaries->samples, survey->model, &key);
    array_each (row, &summaries->samples.rows) {
        name_id on = lock_target(survey, row->tags);
        if (!on)
            continue;
        struct lock_summary *lock = find_or_add(survey, on, NAME_NONE);
        lock->sampled_ns = wrapping_add(lock->sampled_ns, row->value);
        if (awaited_class(waits_cause(survey->model, &survey->keys, row->tags).awaited) ==
            WAIT_IDLE)
            lock->sampled_idle_ns = wrapping_add(lock->sampled_idle_ns, row->value);
        lock->is_idle = lock->sampled_idle_ns > lock->sampled_ns / 2;
        if (lock->evidence > LOCK_SAMPLED)
            continue;
        lock->evidence = LOCK_SAMPLED;
        lock->lost_ns = lock->sampled_ns;
        stack_shares_add(&summaries->waiter_stacks, survey->model,
                         (struct stack_share){on, row->stack, row->task, row->value});
    }
}

static bool is_waiter(const struct survey *survey, const struct thread_row *row) {
    return (row->state == STATE_LOCK ||
            (row->state != STATE_ENDED && !thread_state_wants_cpu(row->state) &&
             lock_target(survey, row->tags))) &&
           sample_filter_admits_thread(survey->filter, survey->model, row);
}

static int64_t time_waited(const struct thread_row *row, struct range range) {
    return rounded((double)(range.to - CLAMP(row->since, range.from, range.to)) * MILLISECOND);
}

/* The probes time a wait only when it ends, and one in a deadlock never does. */
static void add_waiter(const struct survey *survey, const struct thread_row *row,
                       struct range covered) {
    struct lock_summaries *summaries = survey->summaries;
    struct lock_summary *lock = find_or_add(survey, lock_target(survey, row->tags), row->lock);
    int64_t so_far = time_waited(row, covered);
    if (lock->evidence != LOCK_SAMPLED) {
        lock->lost_ns = wrapping_add(lock->lost_ns, so_far);
        lock->waits = wrapping_add(lock->waits, 1);
        stack_shares_add(&summaries->waiter_stacks, survey->model,
                         (struct stack_share){lock->key, row->stack, row->task, so_far});
    }
    lock->waiters++;
    if (row->blocked_by) {
        lock->holder_tid = row->blocked_by;
        lock->holder = threads_find(&summaries->alive, row->task.pid, row->blocked_by);
    }
    array_push(&summaries->waiting, (struct lock_waiter){lock->key, row});
}

static void blame(const struct survey *survey, name_id key, const struct thread_row *holder,
                  int64_t time) {
    if (holder)
        stack_shares_add(&survey->summaries->holder_stacks, survey->model,
                         (struct stack_share){key, holder->stack, holder->task, time});
}

/* Each slice says who held what at its end, and that stands for the whole of it. */
static void add_seen_holders(const struct survey *survey) {
    const struct history *history = &survey->model->history;
    struct span span = history_span(history, survey->range);
    struct batch batch = {0};
    for (size_t i = span.first; i < span.last; i++) {
        slice_unpack(history->slices.items[i], SLICE_THREADS, &batch);
        array_each (row, &batch.threads) {
            if (!row->blocked_by || !is_waiter(survey, row))
                continue;
            const struct lock_summary *lock =
                find(survey->summaries, lock_target(survey, row->tags) ?: row->lock);
            if (lock && lock->evidence != LOCK_CHARGED)
                blame(survey, lock->key,
                      threads_find(&batch.threads, row->task.pid, row->blocked_by),
                      rounded((double)(batch.to - batch.from) * MILLISECOND));
        }
    }
    batch_free(&batch);
}

static void add_holders(const struct survey *survey, struct range covered) {
    struct lock_summaries *summaries = survey->summaries;
    struct tally_key key = key_of_track(survey, TRACK_MUTEX);
    key.filter = (struct sample_filter){.pid = survey->filter->pid};
    tally_update(&summaries->holds, survey->model, &key);
    add_stacks(survey, &summaries->holds, &summaries->holder_stacks, LOCK_CHARGED);
    /* The present holder is charged only when it lets go, which it may never do. */
    array_each (waiter, &summaries->waiting)
        if (find(summaries, waiter->key)->evidence == LOCK_CHARGED)
            blame(survey, waiter->key,
                  threads_find(&summaries->alive, waiter->row->task.pid, waiter->row->blocked_by),
                  time_waited(waiter->row, covered));
    bool is_any_uncharged = false;
    array_each (lock, &summaries->locks)
        is_any_uncharged |=
            lock->evidence != LOCK_CHARGED &&
            (!lock->has_tag || text_starts_with(model_text(survey->model, lock->key), ON_LOCK));
    if (is_any_uncharged)
        add_seen_holders(survey);
}

static int compare_locks(const void *left, const void *right) {
    const struct lock_summary *a = left, *b = right;
    return ORDER(a->is_idle, b->is_idle) ?: ORDER(b->lost_ns, a->lost_ns) ?: ORDER(a->key, b->key);
}

static void rank(struct lock_summaries *summaries) {
    array_sort(&summaries->locks, compare_locks);
    for (size_t i = 0; i < summaries->locks.count; i++)
        map_set(&summaries->positions, summaries->locks.items[i].key, i + 1);
    stack_shares_rank(&summaries->waiter_stacks);
    stack_shares_rank(&summaries->holder_stacks);
}

void locks_summarize(struct lock_summaries *summaries, const struct model *model,
                     struct range range, const struct sample_filter *filter) {
    struct survey survey = {summaries, model, range, filter, waits_keys(model)};
    struct range covered = history_snap(&model->history, range);
    struct tally_key blocks = key_of_track(&survey, TRACK_BLOCK);
    summaries->locks.count = summaries->waiting.count = 0;
    map_clear(&summaries->positions);
    stack_shares_clear(&summaries->waiter_stacks);
    stack_shares_clear(&summaries->holder_stacks);

    add_ended_waits(&survey, false);
    add_ended_waits(&survey, true);
    tally_update(&summaries->blocks, model, &blocks);
    add_stacks(&survey, &summaries->blocks, &summaries->waiter_stacks, LOCK_TIMED);
    add_sampled_waits(&survey);
    threads_alive_at(model, covered.to, &(struct sample_filter){0}, &summaries->alive);
    array_each (row, &summaries->alive)
        if (is_waiter(&survey, row))
            add_waiter(&survey, row, covered);
    add_holders(&survey, covered);
    rank(summaries);
}

const struct lock_summary *locks_find(const struct lock_summaries *summaries, name_id key) {
    return find(summaries, key);
}

void locks_free(struct lock_summaries *summaries) {
    struct tally *tallies[] = {&summaries->times, &summaries->counts, &summaries->blocks,
                               &summaries->holds, &summaries->samples};
    for (size_t i = 0; i < COUNT_OF(tallies); i++)
        tally_free(tallies[i]);
    stack_shares_free(&summaries->waiter_stacks);
    stack_shares_free(&summaries->holder_stacks);
    array_free(&summaries->locks);
    array_free(&summaries->waiting);
    array_free(&summaries->alive);
    map_free(&summaries->positions);
}
