#include "core/collect/ring/records.h"

#include "core/collect/ring/header.h"
#include "core/collect/ring/modules.h"
#include "core/collect/ring/segments.h"
#include "core/collect/sink/lockstep_watch.h"
#include "core/collect/sink/thread_time.h"
#include "core/collect/state/code_updates.h"
#include "core/collect/turns/area.h"
#include "core/collect/turns/turns.h"

#include <math.h>
#include <sys/wait.h>

enum { MAX_PENDING_CREATIONS = 65536 };

/* No address, size or time is this large; such a field has been overwritten. */
#define MAX_AMOUNT (UINT64_C(1) << 48)

static bool read_stack(const struct ring_record *record, struct ring_stack *stack,
                       struct stack_memory *memory) {
    if (!(record->flags & EVENT_HAS_STACK) || record->payload_bytes < sizeof *stack)
        return false;
    memcpy(stack, record->payload, sizeof *stack);
    stack->thread_name[sizeof stack->thread_name - 1] = '\0';
    size_t skipped = sizeof *stack + stack->chain.count * sizeof(struct chain_link);
    if (stack->chain.count > CHAIN_MAX_LINKS || skipped > record->payload_bytes)
        return false;
    *memory = (struct stack_memory){record->payload + skipped, stack->start,
                                    MIN(stack->size, record->payload_bytes - skipped)};
    return true;
}

/* Another core wrote the stack, and a walk would wait for its lines one after another. */
static void prefetch(const struct stack_memory *memory) {
    enum { LINE_BYTES = 64, MOST_BYTES = 4096 };
    for (size_t at = 0; at < MIN(memory->size, (size_t)MOST_BYTES); at += LINE_BYTES)
        __builtin_prefetch(memory->bytes + at);
}

static stack_id stack_of(struct process *process, const struct ring_record *record) {
    struct ring_stack stack;
    struct stack_memory memory;
    if (!read_stack(record, &stack, &memory))
        return sink_no_stack(process->session);
    prefetch(&memory);
    struct unwind_input input = {.registers.known = stack.known_registers,
                                 .memory = &memory,
                                 .epoch = record->epoch,
                                 .skipped = record->type == EVENT_CUSTOM_ADD ? record->amount : 0};
    memcpy(input.registers.values, stack.registers, sizeof stack.registers);
    struct chain chain = {(const struct chain_link *)(record->payload + sizeof stack),
                          stack.chain.count, stack.chain.status};
    return sink_unwind(process, &input, &(struct chain_source){CHAIN_FROM_PROBES, chain}).stack;
}

static struct thread *known_thread(const struct process *process,
                                   const struct ring_record *record) {
    return map_get_pointer(&process->by_own_tid, (uint32_t)record->tid);
}

/* A stack comes with the name that its thread had just then. */
static void take_name(struct process *process, struct thread *thread,
                      const struct ring_record *record, struct stack_memory *memory) {
    struct ring_stack stack;
    if (thread && read_stack(record, &stack, memory) && stack.thread_name[0])
        sink_rename_thread(process, thread, stack.thread_name);
}

static tags_id tags_of(struct process *process, const struct ring_record *record) {
    return titles_tag(process, turn_area_context(process, record->mark).tags);
}

/* One event, by the record's thread and stack. */
static struct sample sample_of(struct process *process, const struct ring_record *record,
                               track_id track) {
    struct thread *thread = known_thread(process, record);
    take_name(process, thread, record, &(struct stack_memory){0});
    return (struct sample){.task = thread_task(process, thread),
                           .stack = stack_of(process, record),
                           .track = track,
                           .tags = tags_of(process, record),
                           .count = 1};
}

/* The CPU clock in a record. A thread cannot have run for longer than it has lived. */
static int64_t plausible_cpu(const struct thread *thread, const struct ring_record *record) {
    const struct time_account *time = &thread->account->time;
    int64_t most = time->cpu_at_birth + clock_now() - time->born + SECOND;
    return (int64_t)record->amount <= most ? (int64_t)record->amount : thread->account->cpu_clock;
}

static void on_cpu(struct process *process, const struct ring_record *record) {
    struct session *session = process->session;
    struct thread *thread =
        thread_find_or_add(process, record->tid, session->now, (int64_t)record->amount);
    if (!thread)
        return;
    struct stack_memory memory = {0};
    bool is_young = record->flags & EVENT_YOUNG;
    thread->probes.is_announced = true;
    take_name(process, thread, record, &memory);
    bool found_lockstep =
        memory.bytes && !is_young && lockstep_watch_sample(process, thread, &memory);
    session->hooks->timer_sampled(process, thread, memory.size, found_lockstep);
    sink_note_sampler(session, SAMPLER_TIMER);
    thread_time_sample(process, thread, stack_of(process, record),
                       turn_area_context(process, record->mark), plausible_cpu(thread, record),
                       is_young);
}

static void on_thread_create(struct process *process, const struct ring_record *record) {
    if (process->ring->creations.count >= MAX_PENDING_CREATIONS)
        map_clear(&process->ring->creations);
    stack_id stack = stack_of(process, record);
    if (stack)
        map_set(&process->ring->creations, record->subject, stack);
}

static void on_thread_start(struct process *process, const struct ring_record *record) {
    struct session *session = process->session;
    int64_t born = session->now;
    memcpy(&born, record->payload, sizeof born);
    /* The process may be in a time namespace of its own. */
    if (born < session->now - 10 * SECOND || born > session->now + SECOND)
        born = session->now;
    struct thread *thread = thread_find_or_add(process, record->tid, born, (int64_t)record->amount);
    if (!thread)
        return;
    thread->probes.is_announced = true;
    thread->probes.routine = record->detail;
    if (record->tid == process->own_pid)
        thread_time_start_up(process, thread, plausible_cpu(thread, record));
    stack_id creator = (stack_id)map_get(&process->ring->creations, record->subject);
    if (!creator)
        return;
    thread->probes.created_by = creator;
    map_remove(&process->ring->creations, record->subject);
    sink_add(session, (struct sample){.task = thread_task(process, thread),
                                      .stack = creator,
                                      .track = TRACK_THREADCREATE,
                                      .tags = titles_tag(process, TAGS_NONE),
                                      .count = 1});
}

static void on_thread_end(struct process *process, const struct ring_record *record) {
    struct thread *thread = thread_find(process, record->tid);
    char name[16] = "";
    if (!thread)
        return;
    memcpy(name, record->payload, MIN(sizeof name - 1, record->payload_bytes));
    sink_rename_thread(process, thread, name);
    thread->probes.has_told_end = true;
    thread_time_note_clock(thread, plausible_cpu(thread, record));
    process->session->hooks->end_thread(
        process, thread, CLAMP((int64_t)record->detail, thread->account->time.born, clock_now()));
}

/* For a record that stands for `weight` events of its size. Returns what it added. */
static struct live_entry add_estimate(struct process *process, const struct ring_record *record,
                                      struct sample sample, double weight) {
    struct session *session = process->session;
    struct variance variance = variance_of(weight, (double)record->amount);
    /* Rounded up or down by chance, so that many small weights still add up right. */
    sample.count = (int64_t)(weight + random_fraction(&session->random));
    sample.value = rounded((double)record->amount * weight);
    sink_add(session, sample);
    if (!variance_is_zero(variance))
        sink_add(session, variance_sample(sample, variance));
    return (struct live_entry){record->subject, sample, variance};
}

static void on_alloc(struct process *process, const struct ring_record *record) {
    double size = (double)record->amount, rate = (double)record->detail;
    double weight = rate <= 1 || !record->amount ? 1 : -1 / expm1(-size / rate);
    struct live_entry block =
        add_estimate(process, record, sample_of(process, record, TRACK_ALLOCS), weight);
    sink_count(process, SERIES_ALLOCATED, block.sample.value);
    block.sample.track = TRACK_HEAP;
    if ((record->flags & EVENT_UNTRACKED) ||
        !live_set_add(&process->ring->heap, block, &process->session->sink->batch))
        sink_count(process, SERIES_LOST, 1);
}

static void on_free(struct process *process, const struct ring_record *record) {
    live_set_remove(&process->ring->heap, record->subject, &process->session->sink->batch);
}

static uint64_t end_of_pages(const struct ring_record *record) {
    return (record->subject + record->amount + PAGE_BYTES - 1) & ~(uint64_t)(PAGE_BYTES - 1);
}

/* Where mappings are made very fast, the probes send only the caller's address. */
static stack_id stack_of_caller(struct process *process, uint64_t return_address) {
    struct unwind_input input = {.memory = &(struct stack_memory){0},
                                 .epoch = code_updates_epoch(process)};
    registers_set(&input.registers, REGISTER_PC, cpu_strip_signature(return_address) - 1);
    return sink_unwind(process, &input, &(struct chain_source){0}).stack;
}

static void on_map(struct process *process, const struct ring_record *record) {
    struct thread *thread = known_thread(process, record);
    struct batch *batch = &process->session->sink->batch;
    if (record->subject >= MAX_AMOUNT)
        return;
    if ((record->flags & EVENT_MOVED) && !(thread && thread->ring->moved_a_mapping)) {
        regions_unmap(&process->ring->regions, record->subject, end_of_pages(record), batch);
        return;
    }
    stack_id stack = record->flags & EVENT_HAS_STACK ? stack_of(process, record)
                                                     : stack_of_caller(process, record->detail);
    take_name(process, thread, record, &(struct stack_memory){0});
    struct region region = {record->subject,
                            end_of_pages(record),
                            thread_task(process, thread),
                            stack,
                            record->flags & EVENT_MOVED ? thread->ring->moved_a_reservation
                                                        : record->flags & EVENT_RESERVED,
                            tags_of(process, record)};
    if (record->flags & EVENT_SEGMENT) {
        region.segment = region.start;
        region.limit = segments_find_limit(process, region.start);
    }
    sink_count(process, SERIES_LOST, !regions_map(&process->ring->regions, region, batch));
}

static void on_unmap(struct process *process, const struct ring_record *record) {
    struct thread *thread = known_thread(process, record);
    if (thread && (record->flags & EVENT_MOVED)) {
        const struct region *moved = regions_find(&process->ring->regions, record->subject);
        thread->ring->moved_a_mapping = moved;
        thread->ring->moved_a_reservation = moved && moved->is_reserved;
    }
    uint64_t limit = end_of_pages(record);
    for (const struct region *piece; (record->flags & EVENT_SEGMENT) &&
                                     (piece = regions_find(&process->ring->regions, limit)) &&
                                     piece->segment == record->subject;)
        limit = piece->limit;
    regions_unmap(&process->ring->regions, record->subject, limit, &process->session->sink->batch);
}

static void on_protect(struct process *process, const struct ring_record *record) {
    regions_protect(&process->ring->regions, record->subject, end_of_pages(record),
                    record->flags & EVENT_RESERVED, &process->session->sink->batch);
}

static enum lock_kind lock_kind_of(uint16_t flags) {
    if (flags & EVENT_ON_FUTEX)
        return flags & EVENT_ON_LOCK ? LOCK_OWNERLESS : LOCK_FUTEX;
    return flags & EVENT_ON_LOCK        ? LOCK_MUTEX
           : flags & EVENT_ON_SEMAPHORE ? LOCK_SEMAPHORE
           : flags & EVENT_ON_BARRIER   ? LOCK_BARRIER
                                        : LOCK_NONE;
}

static void on_wait_or_hold(struct process *process, const struct ring_record *record) {
    bool is_wait = record->type == EVENT_WAIT;
    struct sample sample = sample_of(process, record, is_wait ? TRACK_BLOCK : TRACK_MUTEX);
    enum lock_kind kind = lock_kind_of(record->flags);
    struct lock_name lock =
        kind ? lock_names_get(process, kind, record->subject, sample.stack) : (struct lock_name){0};
    sample.tags = tags_union(&process->session->model->tags, sample.tags, lock.on);
    sample = add_estimate(process, record, sample, ring_wait_weight(record->amount, record->detail))
                 .sample;
    if (is_wait && lock.stack) {
        sample.track = TRACK_LOCKS;
        sample.stack = lock.stack;
        sink_add(process->session, sample);
    }
}

static void on_lock_origin(struct process *process, const struct ring_record *record) {
    lock_names_note_origin(
        process, record->subject, record->amount | record->detail << LOCK_ADDRESS_BITS,
        record->flags & EVENT_HAS_STACK ? stack_of(process, record) : STACK_EMPTY);
}

static void on_custom(struct process *process, const struct ring_record *record) {
    struct batch *batch = &process->session->sink->batch;
    track_id track = record->detail < RING_MAX_PROFILES
                         ? ring_header_custom_track(process, record->detail)
                         : TRACK_NONE;
    struct live_set *keys = track ? &process->ring->custom[record->detail] : NULL;
    if (keys && record->type == EVENT_CUSTOM_REMOVE) {
        live_set_remove(keys, record->subject, batch);
        return;
    }
    struct live_entry key = {record->subject, sample_of(process, record, track)};
    sink_count(process, SERIES_LOST, !keys || !live_set_add(keys, key, batch));
}

static void on_open(struct process *process, const struct ring_record *record) {
    struct thread *thread = known_thread(process, record);
    take_name(process, thread, record, &(struct stack_memory){0});
    process->session->hooks->opened(
        process, record->amount, record->subject, thread_task(process, thread),
        record->flags & EVENT_HAS_STACK ? stack_of(process, record)
                                        : stack_of_caller(process, record->detail));
}

/* The child of a fork sends code objects before any stack has led us to its interpreter. */
static void on_code(struct process *process, const struct ring_record *record) {
    interpreter_look(process);
    codes_learn(process, record->subject, record->payload, record->payload_bytes);
}

static void on_turn(struct process *process, const struct ring_record *record) {
    struct thread *thread = thread_find(process, record->tid);
    struct interval interval = {.first = (uint32_t)record->subject,
                                .last = (uint32_t)(record->subject >> 32),
                                .flags = (record->flags & EVENT_SPAN ? TURN_IS_SPAN : 0u) |
                                         (record->flags & EVENT_NESTED ? TURN_NESTED : 0u) |
                                         (record->flags & EVENT_CUT_OFF ? TURN_CUT_OFF : 0u),
                                .length = (int64_t)record->amount,
                                .cpu = (int64_t)record->detail,
                                .tags = turn_area_context(process, record->mark).tags};
    memcpy(&interval.began, record->payload, sizeof interval.began);
    if (thread)
        turns_note_end(process, thread, interval);
}

static void on_exit_or_stop(struct process *process, const struct ring_record *record) {
    struct thread *thread = known_thread(process, record);
    process->probes.is_exiting = true;
    process->probes.was_stopped = record->type == EVENT_STOP;
    if (process->probes.was_stopped)
        return;
    process_set_exit_status(process, W_EXITCODE((int)(record->detail & 0xff), 0));
    if (record->subject < MAX_AMOUNT)
        sink_note_process_clock(process, (int64_t)record->subject);
    memcpy(&process->probes.exited_at, record->payload, sizeof process->probes.exited_at);
    if (!thread)
        return;
    thread->probes.has_told_end = true;
    thread_time_note_clock(thread, plausible_cpu(thread, record));
}

static void (*const handlers[EVENT_TYPE_COUNT])(struct process *, const struct ring_record *) = {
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
    [EVENT_MODULE] = ring_modules_take,
    [EVENT_CUSTOM_ADD] = on_custom,
    [EVENT_CUSTOM_REMOVE] = on_custom,
    [EVENT_OPEN] = on_open,
    [EVENT_EXIT] = on_exit_or_stop,
    [EVENT_STOP] = on_exit_or_stop,
    [EVENT_CODE] = on_code,
    [EVENT_TURN] = on_turn,
    [EVENT_LOCK_ORIGIN] = on_lock_origin,
};

int64_t ring_records_drain(struct process *process, bool is_final) {
    struct ring_reader *ring = &process->ring->reader;
    if (!ring->header || process->has_ended)
        return 0;
    uint64_t head = ring_reader_head(ring), start = ring->tail;
    struct ring_record record;
    while (ring_reader_next(ring, head, process->session->now, is_final, &record)) {
        if (!handlers[record.type])
            continue;
        if (record.amount < MAX_AMOUNT &&
            record.detail < (record.type == EVENT_THREAD_END ? INT64_MAX : MAX_AMOUNT))
            handlers[record.type](process, &record);
        else
            sink_count(process, SERIES_LOST, 1);
    }
    int64_t bytes = (int64_t)(ring->tail - start);
    process->ring->bytes_read += bytes;
    ring_reader_rewind(ring);
    if (ring->header->wakeup_sent)
        ring->header->wakeup_sent = 0;
    return bytes;
}
