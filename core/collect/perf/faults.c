#include "core/collect/perf/faults.h"

#include "core/collect/perf/records.h"
#include "core/collect/sink/sink.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum {
    /* More than a small program needs to start. Huge pages reach that size in fewer faults. */
    NOTABLE_FAULTS = 512,
    NOTABLE_GROWTH = 2 << 20,
    /* An event adds about 0.3 us to each context switch, so this many cost a thread 0.3%. */
    MANY_SWITCHES_PER_TICK = 2500,
};

/* Threads that have not lived this long share their credit, or each one's would be kept apart. */
#define SHORT_LIFE SECOND

static bool is_enabled(const struct session *session) {
    return session->settings.probes & PROBE_FAULTS;
}

static void watch_all(struct session *session) {
    struct faults *faults = session->faults;
    faults->is_watching_all = true;
    array_each (item, &session->processes) {
        struct process *process = *item;
        struct task_status status;
        array_each (thread, &process->threads)
            fault_events_watch(&faults->events, process, *thread, true);
        if (!process->perf->touched.has_begun &&
            proc_read_status_of(process->proc_pid, process->code.tid, &status))
            touched_pages_begin(&process->perf->touched, task_status_private_memory(&status));
    }
}

void faults_start(struct session *session) {
    struct faults *faults = session->faults;
    faults->wants_all = !session->model->host.has_probes ||
                        (is_enabled(session) && session->settings.probes != PROBES_ALL);
    if (faults->wants_all && is_enabled(session))
        watch_all(session);
}

bool faults_accepts(struct thread *thread, const struct fault_watch *watch, int64_t time) {
    struct fault_thread *own = &thread->perf->faults;
    if (own->watch || own->is_refused)
        return own->watch == watch || time < own->watched_since;
    if (watch->serial < own->inherited_serial)
        return false;
    own->inherited_serial = watch->serial;
    own->inherited_period = watch->period;
    return true;
}

void faults_add(struct process *process, struct thread *thread, const struct fault_watch *watch,
                struct fault_sample fault, struct last_fault *last) {
    struct session *session = process->session;
    struct sample sample = {.task = thread_task(process, thread),
                            .stack = fault.stack,
                            .track = TRACK_FAULTS,
                            .tags = titles_tag(process, fault.tags),
                            .count = watch->period,
                            .value = watch->period * (int64_t)fault.page_bytes};
    uint64_t address = fault.address & ~(fault.page_bytes - 1);
    *last = (struct last_fault){
        process->pid, last->id, address,
        fault.time,   sample,   last->pid == process->pid && last->sample.stack == sample.stack};
    sink_add(session, sample);
    if (thread)
        thread->perf->faults.faults_covered += sample.count;
    if (thread && thread->account->is_new && thread->files.tid != process->shown_pid &&
        session->now - thread->account->time.born < SHORT_LIFE)
        sample.task.tid = 0;
    touched_pages_add(&process->perf->touched, address, sample);
}

/* A buffer overflows in a burst, and a burst that began at one stack most likely went on there. */
void faults_add_lost(struct session *session, const struct last_fault *last, int64_t count) {
    struct process *process = process_find(session, last->pid);
    struct sample sample = last->sample;
    sink_add_reading(session, 0, SERIES_FAULTS_LOST, count);
    if (!process || process->is_retired)
        return;
    sample.count *= count;
    sample.value *= count;
    if (last->is_repeated)
        touched_pages_extend(&process->perf->touched, last->address, sample.value);
    else
        sample.stack = sink_no_stack(session);
    struct thread *thread = map_get_pointer(&process->by_tid, (uint32_t)sample.task.tid);
    /* A loss that is reported late has been made up from /proc by now. */
    if (session->now - last->time > 2 * TICK_INTERVAL)
        return;
    if (thread)
        thread->perf->faults.faults_covered += sample.count;
    sink_add(session, sample);
}

/* Pages are touched in runs, and reading this many entries costs little more than one. */
enum { PAGEMAP_WINDOW = 64 };

struct pagemap {
    pid_t tid;
    int fd;
    bool is_tried;
    uint64_t window_end; /* In pages; 0 while `entries` holds nothing. */
    uint64_t entries[PAGEMAP_WINDOW];
};

/* A page that cannot be looked up counts as held, and only the process's total then limits it. */
static enum page_state find_page(void *context, uint64_t address) {
    const uint64_t present = 1ull << 63, swapped = 1ull << 62, file_or_shared = 1ull << 61;
    struct pagemap *pagemap = context;
    uint64_t page = address / PAGE_BYTES, first = page - page % PAGEMAP_WINDOW;
    if (!pagemap->is_tried) {
        char path[48];
        snprintf(path, sizeof path, "/proc/%d/pagemap", pagemap->tid);
        pagemap->fd = open(path, O_RDONLY | O_CLOEXEC);
        pagemap->is_tried = true;
    }
    if (pagemap->window_end != first + PAGEMAP_WINDOW) {
        ssize_t got = pread(pagemap->fd, pagemap->entries, sizeof pagemap->entries,
                            (off_t)(first * sizeof *pagemap->entries));
        pagemap->window_end = got == sizeof pagemap->entries ? first + PAGEMAP_WINDOW : 0;
    }
    if (!pagemap->window_end)
        return PAGE_HELD;
    uint64_t entry = pagemap->entries[page - first];
    return entry & file_or_shared        ? PAGE_SHARED
           : entry & (present | swapped) ? PAGE_HELD
                                         : PAGE_GONE;
}

/* /proc counts faults that no sample covers, such as those in system calls, but not their size. */
static void add_unsampled(struct process *process, struct thread *thread, int64_t count) {
    if (count <= 0)
        return;
    thread->perf->faults.faults_covered += count;
    sink_add(process->session, (struct sample){.task = thread_task(process, thread),
                                               .stack = sink_no_stack(process->session),
                                               .track = TRACK_FAULTS,
                                               .tags = titles_tag(process, TAGS_NONE),
                                               .count = count,
                                               .value = count * PAGE_BYTES});
}

/* This also finds a thread that began just as the events that it would have inherited changed. */
static void review_thread(struct process *process, struct thread *thread, bool has_grown) {
    struct faults *faults = process->session->faults;
    struct fault_thread *own = &thread->perf->faults;
    const struct thread_account *account = thread->account;
    if (!own->is_met && !account->is_new)
        own->faults_covered = account->faults;
    own->is_met = true;
    int64_t missed = account->faults - own->faults_covered;
    if (own->is_refused) {
        add_unsampled(process, thread, missed);
    } else if (!faults->is_watching_all && account->recent.switches > MANY_SWITCHES_PER_TICK) {
        fault_events_forget(&faults->events, thread);
        add_unsampled(process, thread, missed);
    } else if (own->watch) {
        /* Each CPU has a period under way, and the latest samples may not have been read. */
        int64_t under_way = (own->watch->period - 1) * (int64_t)own->watch->counters.count;
        add_unsampled(process, thread, own->faults_before - own->faults_covered - under_way);
    } else if (missed > NOTABLE_FAULTS * MAX(own->inherited_period, 1) ||
               (missed > 0 && has_grown && !own->inherited_period)) {
        fault_events_watch(&faults->events, process, thread, faults->is_watching_all);
    }
    own->faults_before = account->faults;
}

void faults_tick_process(struct process *process, int64_t memory) {
    struct session *session = process->session;
    struct touched_pages *touched = &process->perf->touched;
    if (!is_enabled(session)) {
        touched_pages_release(touched, &session->sink->batch);
        array_each (thread, &process->threads)
            (*thread)->perf->faults.faults_covered = (*thread)->account->faults;
        return;
    }
    bool has_grown = touched->has_begun && memory > touched->memory &&
                     memory - touched->lowest_memory > NOTABLE_GROWTH;
    bool is_refused = false;
    array_each (thread, &process->threads) {
        review_thread(process, *thread, has_grown);
        is_refused |= (*thread)->perf->faults.is_refused;
    }
    sink_count(process, SERIES_FAULTS_REFUSED, is_refused);
    if (!memory)
        return;
    struct pagemap pagemap = {process->code.tid, -1};
    struct sample unexplained = {.task = thread_task(process, NULL),
                                 .stack = sink_no_stack(session),
                                 .tags = titles_tag(process, TAGS_NONE)};
    touched_pages_tick(touched, memory, (struct page_lookup){find_page, &pagemap}, unexplained,
                       &session->sink->batch);
    if (pagemap.fd >= 0)
        close(pagemap.fd);
}

void faults_tick(struct session *session) {
    struct faults *faults = session->faults;
    if (!is_enabled(session)) {
        fault_events_unwatch_all(&faults->events);
        faults->is_watching_all = false;
    } else if (faults->wants_all && !faults->is_watching_all) {
        watch_all(session);
    }
    fault_events_tick(&faults->events);
}

void faults_close(struct faults *faults) {
    fault_events_close(&faults->events);
    array_free(&faults->last);
}
