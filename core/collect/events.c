#include "core/collect/events.h"

#include "core/base/file.h"
#include "core/collect/code_updates.h"
#include "core/collect/gaps.h"
#include "core/collect/looks.h"
#include "core/collect/ring_header.h"

#include <math.h>
#include <stdio.h>
#include <sys/wait.h>

enum { PAGE_BYTES = 4096, MAX_PENDING_CREATIONS = 65536, MAX_BELIEVABLE_LOSS = 100000000 };

/* No address, size or time is this large; one that is was scribbled. */
#define MAX_AMOUNT (UINT64_C(1) << 48)

_Static_assert((int)RING_REGISTERS == REGISTER_COUNT, "the ring's registers are the unwinder's");

static bool read_stack(const struct record *record, struct ring_stack *stack,
                       struct stack_memory *memory) {
    if (!(record->flags & EVENT_HAS_STACK) || record->payload_bytes < sizeof *stack)
        return false;
    memcpy(stack, record->payload, sizeof *stack);
    stack->thread_name[sizeof stack->thread_name - 1] = '\0';
    *memory = (struct stack_memory){record->payload + sizeof *stack, stack->start,
                                    MIN(stack->size, record->payload_bytes - sizeof *stack)};
    return true;
}

static stack_id stack_of(struct process *process, const struct record *record, size_t skipped) {
    struct ring_stack stack;
    struct stack_memory memory;
    if (!read_stack(record, &stack, &memory))
        return sampler_no_stack(process->sampler);
    struct unwind_input input = {.registers.known = stack.known_registers,
                                 .memory = &memory,
                                 .epoch = record->epoch,
                                 .skipped = skipped};
    memcpy(input.registers.values, stack.registers, sizeof stack.registers);
    return process_unwind(process, &input).stack;
}

static struct thread *known_thread(const struct process *process, const struct record *record) {
    return map_get_pointer(&process->by_own_tid, (uint32_t)record->tid);
}

/* A stack comes with the name that its thread had just then. */
static void take_name(struct process *process, struct thread *thread,
                      const struct ring_stack *stack) {
    if (stack->thread_name[0])
        thread_rename(process, thread, stack->thread_name);
}

static struct task task_of(struct process *process, const struct record *record) {
    struct thread *thread = known_thread(process, record);
    struct ring_stack stack;
    if (thread && read_stack(record, &stack, &(struct stack_memory){0}))
        take_name(process, thread, &stack);
    return thread_task(process, thread);
}

/* A thread cannot have run for longer than it has lived. */
static int64_t believable_cpu(const struct process *process, const struct thread *thread,
                              uint64_t claimed) {
    int64_t most = thread->account.cpu_at_birth + clock_now() - thread->account.born + SECOND;
    return (int64_t)claimed <= most ? (int64_t)claimed : thread->cpu_clock;
}

static void study_timer_sample(struct process *process, struct thread *thread,
                               const struct record *record) {
    struct ring_stack stack;
    struct stack_memory memory;
    if (!read_stack(record, &stack, &memory))
        return;
    take_name(process, thread, &stack);
    thread->perf.deepest_stack = MAX(thread->perf.deepest_stack, memory.size);
    if ((record->flags & EVENT_YOUNG) || thread->is_in_lockstep)
        return;
    thread->lockstep = thread->lockstep ?: memory_zeroed(1, sizeof *thread->lockstep);
    thread->is_in_lockstep = lockstep_sample(thread->lockstep, &memory);
    process->wants_other_sampler |= thread->is_in_lockstep;
    if (thread->is_in_lockstep)
        gaps_explain_lockstep(process);
}

static void on_cpu(struct process *process, const struct record *record) {
    struct thread *thread =
        process_thread(process, record->tid, process->sampler->now, (int64_t)record->amount);
    if (!thread)
        return;
    thread->is_announced = process->sampler->uses_timer = true;
    if (thread->perf.stage == PERF_LEAVING)
        thread->perf.stage = PERF_LEFT;
    study_timer_sample(process, thread, record);
    thread_sample(process, thread, stack_of(process, record, 0),
                  believable_cpu(process, thread, record->amount), record->flags & EVENT_YOUNG);
    looks_rouse(process, thread);
}

static void on_thread_create(struct process *process, const struct record *record) {
    if (process->creations.count >= MAX_PENDING_CREATIONS)
        map_clear(&process->creations);
    stack_id stack = stack_of(process, record, 0);
    if (stack)
        map_set(&process->creations, record->subject, stack);
}

static void on_thread_start(struct process *process, const struct record *record) {
    struct sampler *sampler = process->sampler;
    int64_t born = sampler->now;
    memcpy(&born, record->payload, sizeof born);
    /* The process may be in a time namespace of its own. */
    if (born < sampler->now - 10 * SECOND || born > sampler->now + SECOND)
        born = sampler->now;
    struct thread *thread = process_thread(process, record->tid, born, (int64_t)record->amount);
    if (!thread)
        return;
    thread->is_announced = true;
    thread->routine = record->detail;
    if (record->tid == process->own_pid)
        thread_credit_start_up(process, thread, believable_cpu(process, thread, record->amount));
    thread->created_by =
        (stack_id)map_get(&process->creations, record->subject) ?: thread->created_by;
    if (!map_get(&process->creations, record->subject))
        return;
    map_remove(&process->creations, record->subject);
    sampler_credit(sampler, (struct sample){thread_task(process, thread), thread->created_by,
                                            TRACK_THREADCREATE, 1, 0});
}

static void on_thread_end(struct process *process, const struct record *record) {
    struct thread *thread = known_thread(process, record);
    char name[16] = "";
    if (!thread || thread->has_ended)
        return;
    memcpy(name, record->payload, sizeof name - 1);
    thread_rename(process, thread, name);
    thread->has_told_end = true;
    thread->cpu_clock = MAX(thread->cpu_clock, believable_cpu(process, thread, record->amount));
    thread_end(process, thread, CLAMP((int64_t)record->detail, thread->account.born, clock_now()));
}

/* Rounds up or down by chance, so that many small weights still add up right. */
static int64_t fair_count(struct sampler *sampler, double weight) {
    return (int64_t)(weight + random_fraction(&sampler->random));
}

static void credit_estimate(struct sampler *sampler, struct sample sample,
                            struct variance variance) {
    sampler_credit(sampler, sample);
    if (!variance_is_zero(variance))
        sampler_credit(sampler, variance_sample(sample, variance));
}

static void on_alloc(struct process *process, const struct record *record) {
    struct sampler *sampler = process->sampler;
    double size = (double)record->amount;
    double weight =
        record->detail <= 1 || !record->amount ? 1 : -1 / expm1(-size / (double)record->detail);
    struct sample sample = {task_of(process, record), stack_of(process, record, 0), TRACK_ALLOCS,
                            fair_count(sampler, weight), rounded(size * weight)};
    struct variance variance = variance_of(weight, size);
    credit_estimate(sampler, sample, variance);
    process->counts.allocated = wrapping_add(process->counts.allocated, sample.value);
    sample.track = TRACK_HEAP;
    if ((record->flags & EVENT_UNTRACKED) ||
        !holdings_add_sampled(&process->heap, record->subject, sample, variance, &sampler->batch))
        process->counts.lost++;
}

static void on_free(struct process *process, const struct record *record) {
    holdings_remove(&process->heap, record->subject, &process->sampler->batch);
}

static uint64_t end_of_pages(const struct record *record) {
    return (record->subject + record->amount + PAGE_BYTES - 1) & ~(uint64_t)(PAGE_BYTES - 1);
}

/* For a mapping made in a storm, which comes with its caller but no stack. */
static stack_id stack_of_caller(struct process *process, uint64_t return_address) {
    struct unwind_input input = {.memory = &(struct stack_memory){0},
                                 .epoch = code_updates_epoch(process)};
    input.registers.values[REGISTER_PC] = return_address - 1;
    input.registers.known = 1 << REGISTER_PC;
    return process_unwind(process, &input).stack;
}

static void on_map(struct process *process, const struct record *record) {
    struct thread *thread = known_thread(process, record);
    struct batch *batch = &process->sampler->batch;
    if (record->subject >= MAX_AMOUNT)
        return;
    if ((record->flags & EVENT_MOVED) && !(thread && thread->moved_a_mapping)) {
        regions_unmap(&process->regions, record->subject, end_of_pages(record), batch);
        return;
    }
    stack_id stack = record->flags & EVENT_HAS_STACK ? stack_of(process, record, 0)
                                                     : stack_of_caller(process, record->detail);
    struct region region = {record->subject, end_of_pages(record), task_of(process, record), stack,
                            record->flags & EVENT_MOVED ? thread->moved_a_reservation
                                                        : record->flags & EVENT_RESERVED};
    process->counts.lost += !regions_map(&process->regions, region, batch);
}

static void on_unmap(struct process *process, const struct record *record) {
    struct thread *thread = known_thread(process, record);
    if (thread && (record->flags & EVENT_MOVED)) {
        const struct region *moved = regions_find(&process->regions, record->subject);
        thread->moved_a_mapping = moved;
        thread->moved_a_reservation = moved && moved->is_reserved;
    }
    regions_unmap(&process->regions, record->subject, end_of_pages(record),
                  &process->sampler->batch);
}

static void on_protect(struct process *process, const struct record *record) {
    regions_protect(&process->regions, record->subject, end_of_pages(record),
                    record->flags & EVENT_RESERVED, &process->sampler->batch);
}

static void on_wait_or_hold(struct process *process, const struct record *record) {
    struct sampler *sampler = process->sampler;
    double weight = ring_wait_weight(record->amount, record->detail);
    struct sample sample = {
        task_of(process, record),
        stack_of(process, record, 0),
        record->type == EVENT_WAIT ? TRACK_BLOCK : TRACK_MUTEX,
        fair_count(sampler, weight),
        rounded((double)record->amount * weight),
    };
    credit_estimate(sampler, sample, variance_of(weight, (double)record->amount));
    if (record->flags & EVENT_ON_LOCK) {
        sample.track = TRACK_LOCKS;
        sample.stack = process_lock_stack(process, record->subject);
        sampler_credit(sampler, sample);
    }
}

static void on_custom(struct process *process, const struct record *record) {
    struct sampler *sampler = process->sampler;
    track_id track = record->detail < RING_MAX_PROFILES
                         ? ring_header_custom_track(process, record->detail)
                         : TRACK_NONE;
    if (track && record->type == EVENT_CUSTOM_REMOVE) {
        holdings_remove(&process->custom[record->detail], record->subject, &sampler->batch);
        return;
    }
    struct sample sample = {task_of(process, record), stack_of(process, record, record->amount),
                            track, 1, 0};
    process->counts.lost += !track || !holdings_add(&process->custom[record->detail],
                                                    record->subject, sample, &sampler->batch);
}

static void on_exit_or_stop(struct process *process, const struct record *record) {
    struct thread *thread = known_thread(process, record);
    process->says_farewell = true;
    process->was_stopped = record->type == EVENT_STOP;
    if (process->was_stopped)
        return;
    process->exit_status = W_EXITCODE((int)(record->detail & 0xff), 0);
    if (record->subject < MAX_AMOUNT)
        process->cpu_clock = MAX(process->cpu_clock, (int64_t)record->subject);
    memcpy(&process->exited_at, record->payload, sizeof process->exited_at);
    if (!thread)
        return;
    thread->has_told_end = true;
    thread->cpu_clock = MAX(thread->cpu_clock, believable_cpu(process, thread, record->amount));
}

static void (*const handlers[EVENT_TYPE_COUNT])(struct process *, const struct record *) = {
    [EVENT_CPU] = on_cpu,
    [EVENT_THREAD_CREATE] = on_thread_create,
    [EVENT_THREAD_START] = on_thread_start,
    [EVENT_THREAD_END] = on_thread_end,
    [EVENT_ALLOC] = on_alloc,
    [EVENT_FREE] = on_free,
    [EVENT_MAP] = on_map,
    [EVENT_UNMAP] = on_unmap,
    [EVENT_PROTECT] = on_protect,
    [EVENT_WAIT] = on_wait_or_hold,
    [EVENT_HOLD] = on_wait_or_hold,
    [EVENT_MODULE] = code_updates_take_module,
    [EVENT_CUSTOM_ADD] = on_custom,
    [EVENT_CUSTOM_REMOVE] = on_custom,
    [EVENT_EXIT] = on_exit_or_stop,
    [EVENT_STOP] = on_exit_or_stop,
};

void events_drain(struct process *process, bool is_final) {
    struct ring_reader *ring = &process->ring;
    if (!ring->header || process->has_ended)
        return;
    uint64_t head = ring_reader_head(ring), start = ring->tail;
    struct record record;
    while (ring_reader_next(ring, head, process->sampler->now, is_final, &record)) {
        if (!handlers[record.type])
            continue;
        if (record.amount < MAX_AMOUNT &&
            record.detail < (record.type == EVENT_THREAD_END ? INT64_MAX : MAX_AMOUNT))
            handlers[record.type](process, &record);
        else
            process->counts.lost++;
    }
    process->counts.ring_bytes += (int64_t)(ring->tail - start);
    ring_reader_rewind(ring);
    if (ring->header->bell_rung)
        ring->header->bell_rung = 0;
}

static int64_t growth(uint64_t *mark, uint64_t value) {
    uint64_t grown = value - *mark;
    *mark = value;
    return grown <= MAX_BELIEVABLE_LOSS ? (int64_t)grown : 1;
}

/* A free that we missed must not show as a leak. */
static void drop_what_has_gone(struct process *process) {
    struct batch *batch = &process->sampler->batch;
    for (size_t i = process->heap.all.count; i--;)
        if (!ring_reader_holds_block(&process->ring, process->heap.all.items[i].key))
            holdings_remove(&process->heap, process->heap.all.items[i].key, batch);
    char path[48];
    struct buffer maps = {0};
    snprintf(path, sizeof path, "/proc/%d/maps", process->code.tid);
    if (process->regions.count && !process->has_ended && file_read_all(path, &maps, SIZE_MAX))
        regions_keep_listed(&process->regions, buffer_text(&maps), batch);
    array_free(&maps);
}

void events_count_losses(struct process *process) {
    struct ring_reader *ring = &process->ring;
    if (!ring->header)
        return;
    int64_t lost_frees = growth(&process->marks.lost_frees, ring->header->lost_frees);
    int64_t skipped = growth(&process->marks.skipped, ring->skipped);
    process->counts.lost += growth(&process->marks.lost, ring->header->lost) + lost_frees + skipped;
    /* The allocation whose free was lost may itself be still in the ring. */
    if (lost_frees || skipped)
        process->marks.doubted_until = ring_reader_head(ring);
    if (process->marks.doubted_until)
        drop_what_has_gone(process);
    if (ring->tail >= process->marks.doubted_until)
        process->marks.doubted_until = 0;
}
