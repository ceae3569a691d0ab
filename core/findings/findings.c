#include "core/findings/findings.h"

#include "core/base/numbers.h"
#include "core/findings/chain.h"
#include "core/findings/onset.h"
#include "core/findings/rules.h"

static void (*const stretch_rules[])(const struct scene *, finding_list *) = {
    rule_deadlock, rule_waits,   rule_held_replies, rule_backlog, rule_cpu,
    rule_spinning, rule_starved, rule_faults,       rule_stall,
};

enum {
    /* Stretches are shortest at the end, where it matters most what is true now. */
    MOST_EVEN_STRETCHES = 48,
    MOST_NOTES = 5,
};

static int compare_findings(const void *left, const void *right) {
    const struct finding *a = left, *b = right;
    return ORDER(b->is_problem, a->is_problem)
               ?: ORDER(b->is_open, a->is_open)
               ?: ORDER(b->weight, a->weight)
               ?: ORDER(finding_key(a), finding_key(b));
}

static bool is_one_of(const struct finding *finding, unsigned kinds) {
    return kinds >> finding->kind & 1;
}

static bool overlap(const struct finding *a, const struct finding *b) {
    return a->range.from <= b->range.to && b->range.from <= a->range.to;
}

/* Whether the lesser finding only tells again, in other terms, what the greater one does. */
static bool repeats(const struct finding *lesser, const struct finding *greater) {
    const unsigned of_time = 1 << FINDING_CPU | 1 << FINDING_LOCK | 1 << FINDING_WAIT |
                             1 << FINDING_STALL | 1 << FINDING_FAULTS | 1 << FINDING_DEADLOCK;
    if (finding_key(lesser) == finding_key(greater))
        return true;
    if (!is_one_of(lesser, of_time) || !is_one_of(greater, of_time) || !overlap(lesser, greater))
        return false;
    if (lesser->target && greater->target)
        return lesser->target == greater->target;
    return lesser->place.line.function &&
           lesser->place.line.function == greater->place.line.function;
}

/* Ranks them, and leaves each cause once. */
static void rank(finding_list *list) {
    /* A stall on a lock is only the symptom, where a rule has followed that lock's chain. */
    array_each (stall, list)
        array_each (other, list)
            if (stall->kind == FINDING_STALL && other->is_problem && stall->has_lock_waiters &&
                other->kind != FINDING_STALL && other->has_lock_waiters && overlap(stall, other))
                stall->is_problem = false;
    array_sort(list, compare_findings);
    size_t kept = 0;
    array_each (finding, list) {
        bool is_new = true;
        for (size_t i = 0; i < kept && is_new; i++)
            is_new = !repeats(finding, &list->items[i]);
        if (is_new)
            list->items[kept++] = *finding;
    }
    list->count = kept;
}

/* Adds a finding of an earlier stretch. The latest time that it was a problem is the one told, from
 * as far back as it has been one with no break longer than a stretch. */
static void add_earlier(finding_list *list, const struct finding *earlier, int64_t stretch) {
    array_each (later, list) {
        if (finding_key(later) != finding_key(earlier))
            continue;
        if (earlier->is_problem && !later->is_problem)
            *later = *earlier;
        else if (earlier->is_problem == later->is_problem &&
                 later->range.from - earlier->range.to <= 2 * stretch)
            later->range.from = MIN(later->range.from, earlier->range.from);
        return;
    }
    array_push(list, *earlier);
}

static void judge_stretches(struct findings *findings) {
    const struct findings_query *query = &findings->query;
    const struct history *history = &query->model->history;
    struct range all = findings->covered;
    struct span span = history_span(history, all);
    finding_list found = {0};
    for (size_t last = span.last, first; last > span.first; last = first) {
        int64_t to = history->slices.items[last - 1]->to;
        int64_t length = MAX(FINDINGS_STRETCH_MS,
                             MIN((all.to - to) / 2, range_length(all) / MOST_EVEN_STRETCHES));
        /* What is left at the start joins this stretch if it is too short to stand alone. */
        int64_t from =
            to - length - all.from < FINDINGS_STRETCH_MS * 3 / 4 ? all.from : to - length;
        first = CLAMP(history_span(history, (struct range){from, to}).first, span.first, last - 1);
        struct scene scene;
        scene_init(&scene, query->model, (struct range){history->slices.items[first]->from, to},
                   query->pid);
        scene.wants_notes = last == span.last && !query->skips_changes;
        chain_mark_deadlocks(&scene);
        found.count = 0;
        for (size_t i = 0; i < COUNT_OF(stretch_rules) && range_length(scene.range) > 0; i++)
            stretch_rules[i](&scene, &found);
        rank(&found);
        array_each (finding, &found) {
            finding->is_open = last == span.last;
            add_earlier(&findings->list, finding, length);
        }
        scene_free(&scene);
    }
    array_free(&found);
}

/* A minute of each side says enough, and keeps a day cheap. */
static void judge_change(struct findings *findings) {
    const struct findings_query *query = &findings->query;
    struct range all = findings->covered;
    int64_t length =
        MIN(query->base ? range_length(all) : range_length(all) / 3, FINDINGS_RECENT_MS);
    if (!query->base && (query->skips_changes || range_length(all) < FINDINGS_STRETCH_MS * 3 / 4))
        return;
    struct scene before, after;
    if (query->base)
        scene_init(&before, query->base, findings_recent_range(query->base), 0);
    else
        scene_init(&before, query->model, (struct range){all.from, all.from + length}, query->pid);
    /* The start of a long range is kept in slices of minutes. */
    if (!query->base && range_length(before.range) == 0) {
        const struct history *history = &query->model->history;
        const struct slice *first = history->slices.items[history_span(history, all).first];
        scene_free(&before);
        scene_init(&before, query->model, (struct range){first->from, first->to}, query->pid);
    }
    scene_init(&after, query->model, (struct range){all.to - length, all.to}, query->pid);
    if (range_length(before.range) >= FINDINGS_LEAST_MS &&
        range_length(after.range) >= FINDINGS_LEAST_MS)
        rule_change(&before, &after, query->base ? "since the baseline" : "within the range",
                    query->scale, &findings->list);
    scene_free(&before);
    scene_free(&after);
}

/* The slices that a crop leaves at the start, and an exit at the end, have no time in them. */
static struct range range_with_samples(const struct findings_query *query) {
    const struct history *history = &query->model->history;
    struct span span = history_span(history, query->range);
    struct batch batch = {0};
    for (bool has_time = false; span.first < span.last; span.first++) {
        slice_unpack(history->slices.items[span.first], SLICE_THREADS | SLICE_SAMPLES, &batch);
        array_each (row, &batch.threads)
            has_time |= row->cpu_ns || row->runnable_ns;
        array_each (sample, &batch.samples)
            has_time |= !track_is_state(sample->track);
        if (has_time || span.first > 0)
            break;
    }
    for (bool is_alive = false; span.first < span.last; span.last--) {
        slice_unpack(history->slices.items[span.last - 1], SLICE_THREADS, &batch);
        array_each (row, &batch.threads)
            is_alive |= row->state != STATE_ENDED && (!query->pid || row->task.pid == query->pid);
        if (is_alive)
            break;
    }
    batch_free(&batch);
    if (span.first == span.last)
        return (struct range){0, 0};
    return (struct range){history->slices.items[span.first]->from,
                          history->slices.items[span.last - 1]->to};
}

void findings_update(struct findings *findings, const struct findings_query *query) {
    findings->query = *query;
    findings->list.count = findings->problems = 0;
    findings->covered =
        model_has_host(query->model) ? range_with_samples(query) : (struct range){0};
    if (range_length(findings->covered) < FINDINGS_LEAST_MS)
        return;
    if (!query->skips_stretches)
        judge_stretches(findings);
    if (!query->skips_levels)
        rule_growth(query->model, findings->covered, query->pid, &findings->list);
    judge_change(findings);
    rank(&findings->list);
    array_each (finding, &findings->list) {
        findings->problems += finding->is_problem;
        if (finding->is_problem)
            onset_refine(finding, query->model, findings->covered.from);
        finding->range.from = CLAMP(finding->range.from, findings->covered.from, finding->range.to);
    }
    findings->list.count = MIN(findings->list.count, findings->problems + MOST_NOTES);
}

void findings_free(struct findings *findings) {
    array_free(&findings->list);
    *findings = (struct findings){0};
}
