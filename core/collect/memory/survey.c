#include "core/collect/memory/survey.h"

#include "core/collect/proc/refresh.h"
#include "core/collect/ring/state.h"

/* The longest that a tick is held up; and in the first round, which somebody may be waiting for. */
#define SLICE (4 * MILLISECOND)
#define FIRST_SLICE (20 * MILLISECOND)
/* A quiet time saves up this much CPU time, so that the first round and the one after a fork are
 * not held to the budget. */
#define BURST (250 * MILLISECOND)
/* The least time between the starts of two rounds: after a clear change, and after mere running. */
#define CHANGE_PAUSE SECOND
#define RUN_PAUSE (10 * SECOND)

enum {
    BUDGET_DIVISOR = 500, /* 0.2% of a core. */
    /* A process is read whole up to this many resident windows, which is 1 GiB and takes 5 ms. */
    MAX_WINDOWS = 512,
    CHANGE_DIVISOR = 50,    /* A clear change is one of 2%, */
    MIN_CHANGE = 256 << 10, /* and at least this. */
    /* An unjoined thread leaves a stack with only a page or two resident. So a clear change is also
     * this much new address space, if that is many times the change of the pages. */
    MIN_NEW_SPACE = 128 << 10,
    TIMES_PAGES = 4,
};

static struct memory_levels levels_of(const struct process *process) {
    struct memory_levels levels = findings_levels_of(&process->proc->status);
    levels.heap = process->ring->heap.total;
    levels.mapped = process->ring->regions.total;
    return levels;
}

static int64_t faults_of(const struct process *process) {
    int64_t faults = 0;
    array_each (thread, &process->threads)
        faults += (*thread)->account->faults;
    return faults;
}

/* Until its survey, a fork is taken to share all that its parent has. */
static void meet(struct process *process) {
    struct memory_process *memory = process->memory;
    struct task_stat stat;
    memory->is_met = true;
    if (!proc_read_stat_of(process->proc_pid, process->proc_pid, &stat) || !stat.is_fork)
        return;
    memory->inherited = process->proc->status.rss_anonymous;
    array_each (item, &process->session->processes)
        if ((*item)->proc_pid == stat.parent && !(*item)->has_ended) {
            memory->inherited = MIN(memory->inherited, (*item)->proc->status.rss_anonymous);
            memory->findings.anonymous = memory->inherited;
            for (enum page_kind kind = 0; kind < PAGE_KIND_COUNT; kind++)
                memory->findings.duplicates[kind] = 1;
        }
}

static void note_state(struct process *process) {
    const struct probe_status *probes = &process->probes;
    if (!process->memory->is_met && process->proc->status.rss)
        meet(process);
    process->memory->has_missed_heap |= !process_has_live_ring(process) || probes->is_late ||
                                        !(probes->enabled & PROBE_HEAP) ||
                                        (probes->failures & FAILURES_OF_HEAP);
}

static bool has_changed(const struct process *process) {
    const struct memory_process *memory = process->memory;
    struct memory_levels now = levels_of(process);
    int64_t change = magnitude(now.heap - memory->levels_then.heap), size = 0;
    for (enum page_kind kind = 0; kind < PAGE_KIND_COUNT; kind++) {
        change += magnitude(now.pages[kind] - memory->levels_then.pages[kind]);
        size += now.pages[kind];
    }
    if (process->proc->status.virtual_size - memory->largest_virtual_size >=
        MAX(MIN_NEW_SPACE, TIMES_PAGES * change))
        return true;
    /* A write to a shared page copies it, which only the count of faults shows. */
    if (process->session->processes.count > 1)
        change = MAX(change, (faults_of(process) - memory->faults_then) * PAGE_BYTES);
    return change > MAX(size / CHANGE_DIVISOR, MIN_CHANGE);
}

static bool is_round_due(const struct session *session) {
    const struct survey *survey = session->survey;
    int64_t pause = session->now - survey->began_at;
    if (survey->began_at && pause < CHANGE_PAUSE)
        return false;
    array_each (item, &session->processes) {
        const struct process *process = *item;
        const struct memory_process *memory = process->memory;
        if (!process->has_ended && memory->is_met &&
            (survey->has_lost_process || has_changed(process) ||
             (!memory->findings.is_surveyed && !memory->is_forbidden) ||
             (pause >= RUN_PAUSE && process->account->cpu_clock != memory->cpu_then)))
            return true;
    }
    return false;
}

/* A process that is born during a round waits for the next: its parent's pages may have been read
 * while they were still exclusive. */
static void begin_round(struct session *session) {
    struct survey *survey = session->survey;
    survey->is_in_round = true;
    survey->has_lost_process = false;
    survey->began_at = session->now;
    survey->stride = 1;
    array_each (item, &session->processes) {
        const struct task_status *status = &(*item)->proc->status;
        (*item)->memory->is_due = (*item)->memory->is_met;
        while ((uint64_t)(status->rss + status->hugetlb) / WINDOW_BYTES / survey->stride >
               MAX_WINDOWS)
            survey->stride *= 2;
    }
}

static void begin_next_process(struct session *session) {
    struct survey *survey = session->survey;
    array_each (item, &session->processes) {
        struct process *process = *item;
        struct memory_process *memory = process->memory;
        if (!memory->is_due || process->has_ended)
            continue;
        memory->is_due = false;
        memory->levels_then = levels_of(process);
        memory->largest_virtual_size =
            MAX(memory->largest_virtual_size, process->proc->status.virtual_size);
        memory->faults_then = faults_of(process);
        memory->cpu_then = process->account->cpu_clock;
        memory->is_forbidden =
            !scan_begin(&survey->scan, process, survey->stride, &survey->set, &survey->devices);
        return;
    }
    survey->is_in_round = false;
    survey->has_had_round = true;
    page_set_free(&survey->set);
}

static int64_t advance(struct session *session) {
    struct survey *survey = session->survey;
    survey->spent = MAX(survey->spent - (session->now - survey->paid_at) / BUDGET_DIVISOR, 0);
    survey->paid_at = session->now;
    if (survey->spent >= BURST || !(survey->is_in_round || is_round_due(session)))
        return 0;
    if (!survey->is_in_round)
        begin_round(session);
    int64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    int64_t deadline = clock_now() + (survey->has_had_round ? SLICE : FIRST_SLICE);
    while (survey->is_in_round && clock_now() < deadline)
        if (!survey->scan.process)
            begin_next_process(session);
        else if (!scan_step(&survey->scan))
            scan_end(&survey->scan);
    int64_t cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - began;
    survey->spent += cost;
    return cost;
}

static bool is_shown(const struct process *process, bool is_final) {
    return !process->is_retired && (!process->has_ended || is_final);
}

/* When an older process ends, the others' duplicates are too high until the next round. But the
 * whole is never less than any one process has, so that one makes up the difference. */
static void add_readings(struct session *session, bool is_final) {
    int64_t together[PAGE_KIND_COUNT] = {0}, most[PAGE_KIND_COUNT] = {0};
    array_each (item, &session->processes) {
        struct memory_levels levels = levels_of(*item);
        for (enum page_kind kind = 0; kind < PAGE_KIND_COUNT && is_shown(*item, is_final); kind++) {
            together[kind] +=
                levels.pages[kind] - findings_duplicates(&(*item)->memory->findings, &levels, kind);
            most[kind] = MAX(most[kind], levels.pages[kind]);
        }
    }
    array_each (item, &session->processes) {
        struct process *process = *item;
        if (!is_shown(process, is_final))
            continue;
        struct memory_levels levels = levels_of(process);
        int64_t duplicates[PAGE_KIND_COUNT], series[SERIES_BUILTIN_COUNT] = {0};
        for (enum page_kind kind = 0; kind < PAGE_KIND_COUNT; kind++) {
            int64_t missing = levels.pages[kind] == most[kind] ? most[kind] - together[kind] : 0;
            duplicates[kind] =
                findings_duplicates(&process->memory->findings, &levels, kind) - MAX(missing, 0);
            together[kind] += MAX(missing, 0);
        }
        findings_split(&process->memory->findings, &levels, duplicates, series);
        series[SERIES_PAGE_TABLES] = process->proc->status.page_tables;
        for (enum builtin_series id = 0; id < SERIES_BUILTIN_COUNT; id++)
            sink_count(process, id, series[id]);
    }
}

int64_t survey_tick(struct session *session, bool is_final) {
    array_each (item, &session->processes)
        if (!(*item)->has_ended)
            note_state(*item);
    int64_t cost = advance(session);
    add_readings(session, is_final);
    return cost;
}

void survey_forget(struct process *process) {
    struct survey *survey = process->session->survey;
    if (survey->scan.process == process)
        scan_end(&survey->scan);
    survey->has_lost_process |= process->memory->findings.is_surveyed;
    *process->memory = (struct memory_process){0};
}

void survey_free(struct survey *survey) {
    page_set_free(&survey->set);
    map_free(&survey->devices);
}
