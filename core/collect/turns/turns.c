#include "core/collect/turns/turns.h"

#include "core/collect/sink/sink.h"
#include "core/collect/turns/area.h"
#include "core/collect/turns/estimates.h"
#include "core/collect/turns/histograms.h"

/* Polls at the sampling rate would miss many a slow wait, since a thread that is mostly busy or
 * mostly idle is polled less often. So the area is looked at too, which costs no system call, and a
 * turn of over 35 ms is always polled. Past a second, the ordinary polls have found it. */
#define LOOK_INTERVAL (25 * MILLISECOND)
#define LOOK_INTERVAL_PER_THREAD (20 * MICROSECOND)
#define FIRST_POLLED_AGE (10 * MILLISECOND)
#define LAST_POLLED_AGE SECOND
/* After so long without a turn the looks stop, until the probes wake us. */
#define QUIET_TIMEOUT (2 * SECOND)

static bool is_estimated(const struct process *process, const struct thread *thread) {
    return !thread->turns->has_had_place &&
           (!process->has_probes || (process->probes.enabled & PROBE_TURNS));
}

uint64_t turns_read_mark(struct process *process, struct thread *thread) {
    if (!thread->turns->place)
        turn_area_match_threads(process);
    const struct area_thread *shared = turn_area_thread(process, thread);
    return shared ? shared->mark : 0;
}

/* The outermost span, or else the turn. */
static bool read_outermost(const struct process *process, const struct area_thread *shared,
                           struct area_interval *copy) {
    return turn_area_read_interval(process, shared->spans, copy) ||
           turn_area_read_interval(process, &shared->turn, copy);
}

void turns_observe(struct process *process, struct thread *thread, uint64_t mark,
                   struct observation *seen, int64_t now) {
    const struct area_thread *shared = turn_area_thread(process, thread);
    struct thread_context context = turn_area_context(process, mark);
    struct area_interval outermost;
    if (is_estimated(process, thread))
        context.place = turn_estimates_observe(thread, seen, now);
    seen->context = context;
    if (shared && turn_place_is_inside(context.place) &&
        read_outermost(process, shared, &outermost) && now - outermost.began >= FIRST_POLLED_AGE) {
        seen->turn_began = outermost.began;
        seen->turn_serial = outermost.serial;
        seen->turn_cpu = MAX(thread->account->cpu_clock - outermost.cpu_clock, 0);
    }
}

void turns_observe_still(struct process *process, struct thread *thread, int64_t now) {
    if (thread->turns->away.began && is_estimated(process, thread))
        turn_estimates_observe(thread, &thread->account->seen, now);
}

struct thread_context turns_context_of_sample(struct process *process, struct thread *thread,
                                              const struct stack_memory *memory, int64_t time) {
    uint64_t mark = turns_read_mark(process, thread);
    const struct area_thread *shared = turn_area_thread(process, thread);
    /* A thread's last samples are read after it has left its place. */
    uint64_t offset = turn_area_mark_address(process, thread) - memory->start;
    struct area_interval outermost;
    /* Where the copy falls short of the mark, the present one will do for a turn that began before
     * the sample. */
    if (memory->size >= sizeof mark && offset <= memory->size - sizeof mark)
        memcpy(&mark, memory->bytes + offset, sizeof mark);
    else if (shared && read_outermost(process, shared, &outermost) && outermost.began > time)
        mark = 0;
    if (!shared && !mark)
        return (struct thread_context){.place = turn_estimates_place(thread, time)};
    return turn_area_context(process, mark);
}

void turns_note_end(struct process *process, struct thread *thread, struct interval interval) {
    int64_t now = clock_now();
    interval.began = wrapping_add(interval.began, process->turns->clock_offset);
    if (interval.began > process->image_since - SECOND && interval.began < now + SECOND &&
        interval.began + interval.length < now + SECOND)
        turn_account_note_end(&thread->account->turns, interval);
    else
        sink_count(process, SERIES_LOST, 1);
}

static void add_running(struct process *process, struct thread *thread,
                        const struct area_interval *copy, uint32_t flags, uint64_t mark,
                        int64_t now) {
    struct interval interval = {.first = copy->serial,
                                .last = copy->serial + INT32_MAX,
                                .flags = flags | TURN_RUNNING,
                                .began = copy->began,
                                .length = MAX(now - copy->began, 0),
                                .cpu = thread->account->cpu_clock - copy->cpu_clock,
                                .tags = turn_area_context(process, mark).tags};
    /* A process that has gone on without the thread has cut its turn off. */
    if (thread_is_live(thread) && !process->has_ended) {
        array_push(&thread->account->turns.running, interval);
    } else if (interval.length >= LONG_TURN_NS && !(flags & TURN_UNPROVEN)) {
        interval.flags = flags | TURN_CUT_OFF;
        turn_account_note_end(&thread->account->turns, interval);
        sink_add_turn_count(
            process->session,
            (struct turn_count){thread_task(process, thread), turn_area_tag(process, copy->name),
                                (uint16_t)turn_bucket_of(interval.length), 1, interval.length});
    }
}

/* From the innermost span outwards, since each knows the tags of the one around it. */
static void read_running(struct process *process, struct thread *thread,
                         const struct area_thread *shared, int64_t now) {
    union mark mark = {shared->mark};
    struct area_interval copy;
    thread->account->turns.last_serial = shared->last_serial;
    for (size_t depth = mark.flags & MARK_IN_SPAN ? AREA_SPAN_DEPTH : 0; depth--;)
        if (turn_area_read_interval(process, &shared->spans[depth], &copy)) {
            add_running(process, thread, &copy, TURN_IS_SPAN | (depth ? TURN_NESTED : 0), mark.word,
                        now);
            mark.set = copy.outer_set;
        }
    if (turn_area_read_interval(process, &shared->turn, &copy))
        add_running(process, thread, &copy, shared->is_unproven ? TURN_UNPROVEN : 0, mark.word,
                    now);
}

void turns_note_running(struct process *process) {
    turn_area_match_threads(process);
    int64_t now = process->has_ended ? process->ended_at : clock_now();
    bool is_current = process_has_live_ring(process) && !process->probes.was_stopped;
    array_each (item, &process->threads) {
        struct thread *thread = *item;
        const struct area_thread *shared = turn_area_thread(process, thread);
        struct interval estimate;
        thread->account->turns.running.count = 0;
        if (shared && is_current && !thread->turns->is_cut_off) {
            read_running(process, thread, shared,
                         thread->is_gone ? thread->account->observed_at : now);
            thread->turns->is_cut_off = !thread_is_live(thread) || process->has_ended;
        } else if (is_estimated(process, thread) && turn_estimates_has_loop(thread)) {
            thread->account->turns.last_serial = thread->turns->serial;
            if (!thread->has_ended && turn_estimates_running(thread, now, &estimate))
                array_push(&thread->account->turns.running, estimate);
            /* It may yet turn out to be long. */
            else if (thread->turns->away.began)
                thread->account->turns.last_serial--;
        }
    }
}

void turns_add_counts(struct process *process) {
    array_each (thread, &process->threads)
        sink_count(process, SERIES_UNTIMED_LOOPS,
                   !(*thread)->has_ended && !(*thread)->turns->has_had_place &&
                       turn_estimates_has_loop(*thread));
    if (!process->turns->area)
        return;
    sink_count(process, SERIES_TURNS_TIMED,
               process_has_live_ring(process) && (process->probes.enabled & PROBE_TURNS));
    turn_histograms_read(process);
    if (process->probes.header->turn_claims)
        turn_area_tell_limits(process);
}

int64_t turns_next_look(struct process *process) {
    struct turns_process *turns = process->turns;
    if (!turns->area || process->has_ended)
        return INT64_MAX;
    if (!turns->next_look && !process->probes.header->wants_turn_wakeup) {
        turns->active_at = process->session->now;
        turns->next_look = turns->active_at + LOOK_INTERVAL;
    }
    return turns->next_look ?: INT64_MAX;
}

/* A look that is nearly due shares a wake-up, rather than have its own. */
bool turns_look_is_due(struct process *process) {
    return turns_next_look(process) <= process->session->now + LOOK_INTERVAL / 3;
}

/* Those of the last look are polled too, so that what follows a slow turn is known. */
static void poll_slow_threads(struct process *process, size_t earlier, turns_poll *poll) {
    struct turns_process *turns = process->turns;
    int64_t now = clock_now();
    array_each (tid, &turns->slow_tids) {
        struct thread *thread = thread_find(process, *tid);
        const struct thread_account *account = thread ? thread->account : NULL;
        if (account && account->observed_at < now &&
            (!account->seen.turn_began || now - account->observed_at > LOOK_INTERVAL / 2))
            poll(process, thread);
    }
    array_remove(&turns->slow_tids, 0, earlier);
}

void turns_look(struct process *process, turns_poll *poll) {
    struct turns_process *turns = process->turns;
    struct ring_header *header = (struct ring_header *)process->probes.header;
    size_t count = header->turn_claims ? turn_area_thread_count(turns->area) : 0;
    int64_t now = clock_now();
    uint64_t serial_sum = 0;
    size_t earlier = turns->slow_tids.count;
    for (size_t i = 0; i < count; i++) {
        const struct area_thread *shared = &turns->area->threads[i];
        struct area_interval copy;
        serial_sum += shared->last_serial;
        if (read_outermost(process, shared, &copy) && now - copy.began >= FIRST_POLLED_AGE &&
            now - copy.began <= LAST_POLLED_AGE)
            array_push(&turns->slow_tids, turns->area->owners[i]);
    }
    poll_slow_threads(process, earlier, poll);
    if (serial_sum != turns->serial_sum)
        turns->active_at = now;
    turns->serial_sum = serial_sum;
    turns->next_look = now + MAX(LOOK_INTERVAL, (int64_t)count * LOOK_INTERVAL_PER_THREAD);
    /* One more look follows the request, for a turn that began just before it. */
    if (now - turns->active_at > QUIET_TIMEOUT && atomic_exchange(&header->wants_turn_wakeup, 1))
        turns->next_look = 0;
}
