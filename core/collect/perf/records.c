#include "core/collect/perf/records.h"

#include "core/collect/kernel/descriptor_budget.h"
#include "core/collect/sink/sink.h"
#include "core/collect/sink/thread_time.h"
#include "core/collect/state/code_updates.h"
#include "core/collect/turns/turns.h"
#include "core/symbols/mapped_file.h"

/* For this long after an exec, a program that has yet to join is taken to be starting. */
#define START_UP_TIMEOUT (100 * MILLISECOND)

struct sample_record {
    struct perf_event_header header;
    int32_t pid, tid;
    uint64_t time;
    uint64_t address;     /* Of a page fault. A sample of the CPU clock has 0. */
    uint64_t id, copy_id; /* They differ for an inherited event. */
    uint64_t rest[];      /* For the CPU clock, its period. Then a struct user_state. */
};

struct user_state {
    uint64_t abi;
    /* Only where `abi` says that the thread had user registers. The copy follows, then how much of
     * it is real, and for a page fault the size of the page. */
    uint64_t registers[REGISTER_COUNT], stack_room;
    uint8_t stack[];
};

struct task_record {
    struct perf_event_header header;
    int32_t pid, parent_pid, tid, parent_tid;
};

struct name_record {
    struct perf_event_header header;
    int32_t pid, tid;
    char name[];
};

struct mapping_record {
    struct perf_event_header header;
    int32_t pid, tid;
    uint64_t start, size, offset;
    union {
        struct {
            uint32_t major, minor;
            uint64_t inode, generation;
        };
        struct {
            uint8_t build_id_size, unused[3], build_id[20];
        };
    };
    uint32_t protection, flags;
    char path[];
};

struct lost_record {
    struct perf_event_header header;
    uint64_t id, lost;
};

/* Records give ids in our own pid namespace, which need not be that of /proc. */
static struct thread *known_thread(const struct process *process, pid_t tid) {
    return map_get_pointer(
        process->pid == process->proc_pid ? &process->by_tid : &process->by_own_tid, (uint32_t)tid);
}

static struct thread *thread_of(struct process *process, pid_t tid, int64_t born) {
    struct thread *thread = known_thread(process, tid);
    if (thread || map_get(&process->just_ended, (uint32_t)tid))
        return thread && !thread->has_ended ? thread : NULL;
    if (process->pid != process->proc_pid)
        return thread_find_or_add(process, tid, born, 0);
    pid_t own_tid = thread_own_tid(process, process->proc_pid, tid);
    return process->session->hooks->add_thread(process, tid, own_tid, born, 0);
}

struct sampled_stack {
    struct stack_memory memory;
    uint64_t room;
    pid_t tid;
    bool is_too_deep;
};

/* The kernel's copy stops at a page that was never touched, as in a large buffer on the stack. The
 * stack has changed since, so this sample stays cut. But reading those pages maps them, and later
 * copies then get past them. */
static bool prepare_later_copies(struct stack_memory *memory, uint64_t address) {
    struct sampled_stack *stack = (struct sampled_stack *)memory;
    uint8_t byte;
    stack->is_too_deep |= memory->size == stack->room && address > memory->start;
    if (address - memory->start >= stack->room)
        return false;
    for (uint64_t page = (memory->start + memory->size) & ~(uint64_t)(PAGE_BYTES - 1);
         page <= address && proc_read_memory(stack->tid, page, &byte, 1) == 1;)
        page += PAGE_BYTES;
    return false;
}

/* A sample older than our first sight of the present epoch may belong to the one before. */
static uint32_t epoch_at(struct process *process, int64_t time) {
    uint32_t epoch = code_updates_epoch(process);
    if (epoch != process->perf->settled_epoch) {
        process->perf->settled_epoch = epoch;
        process->perf->settled_since = clock_now();
    }
    return time >= process->perf->settled_since ? epoch : EPOCH_UNSTABLE;
}

static bool has_stack(const struct user_state *user) {
    return user->abi == PERF_SAMPLE_REGS_ABI_64 && user->stack_room;
}

static struct unwind_input input_of(struct process *process, const struct sample_record *record,
                                    const struct user_state *user, struct sampled_stack *copy) {
    *copy = (struct sampled_stack){
        {.bytes = user->stack, .fetch = prepare_later_copies}, user->stack_room, record->tid};
    struct unwind_input input = {cpu_registers_from_perf(user->registers), &copy->memory,
                                 epoch_at(process, (int64_t)record->time)};
    copy->memory.start = input.registers.values[REGISTER_STACK];
    memcpy(&copy->memory.size, user->stack + user->stack_room, sizeof copy->memory.size);
    return input;
}

static bool is_wanted(const struct process *process, int64_t time) {
    int64_t age = time - process->image_since;
    return (process->probes.enabled & PROBE_CPU) &&
           (!process->has_probes || age >= (process->probes.header ? 0 : START_UP_TIMEOUT));
}

/* Estimates the thread's CPU clock at a sample: one period past what has been credited. */
static int64_t clock_at(const struct process *process, const struct thread *thread, int64_t time,
                        int64_t period) {
    const struct thread_account *account = thread->account;
    int64_t clock = account->time.cpu_credited + period, since_poll = time - account->observed_at;
    /* If kernel time is sampled too, a lag can only be a period that was cut short: make it up. */
    if (process->has_probes && !process->session->is_perf_user_only && since_poll > 0)
        clock += CLAMP(account->schedule.run_ns - clock, 0, period);
    /* The event counts time stolen by a hypervisor, but the thread's clock does not. */
    int64_t most = account->schedule.run_ns + MAX(since_poll, 0) + 2 * period;
    return account->schedule.slices ? MIN(clock, most) : clock;
}

/* A young thread may have two events, and then only the faster one counts. */
static bool is_counted(struct thread *thread, const struct perf_counter *counter, int64_t time,
                       int64_t period) {
    if (counter && counter->reach == PERF_NEW_THREADS) {
        if (thread->account->cpu_clock >= THREAD_YOUTH)
            return false;
        thread->perf->fast_sample_at = time;
        return true;
    }
    return time - thread->perf->fast_sample_at > period;
}

/* Interpreted frames are read after the sample, so it must wake us. A thread that inherited an
 * event from before its program was an interpreter gets another, and then only that one counts. */
static bool is_superseded(struct perf_events *events, const struct process *process,
                          struct thread *thread, const struct perf_counter *counter) {
    if (!counter || counter->is_prompt || counter->reach == PERF_NEW_THREADS)
        return false;
    if (thread->perf->has_extra_event)
        return true;
    thread->perf->has_extra_event =
        interpreter_of(process) && events->counters.count < descriptor_budget()->sampler_events &&
        perf_events_watch(events, thread_call_tid(process, thread), PERF_THREAD_AGAIN, true);
    return false;
}

static void on_sample(struct perf_events *events, struct process *process,
                      const struct sample_record *record, int64_t time) {
    struct perf_counter *counter = perf_events_find(events, record->id);
    /* The kernel gives the period that an event began with, which is right for an inherited one. */
    int64_t period = counter && record->id == record->copy_id
                         ? perf_events_count_sample(events, counter)
                         : (int64_t)record->rest[0];
    struct thread *thread = is_wanted(process, time) ? thread_of(process, record->tid, time) : NULL;
    if (!thread || !thread_uses_perf_events(process, thread) ||
        !is_counted(thread, counter, time, period) ||
        is_superseded(events, process, thread, counter))
        return;
    sink_note_sampler(process->session, SAMPLER_PERF);
    stack_id stack = sink_no_stack(process->session);
    struct stack_memory memory = {0};
    const struct user_state *user = (const void *)(record->rest + 1);
    if (has_stack(user)) {
        struct sampled_stack copy;
        struct unwind_input input = input_of(process, record, user, &copy);
        struct chain_source chain = {CHAIN_AFTER_CPU_SAMPLE, .thread = thread, .time = time};
        struct unwind_result result = sink_unwind(process, &input, &chain);
        process->session->hooks->perf_sampled(process, thread, result.is_whole, copy.is_too_deep);
        stack = result.stack;
        memory = copy.memory;
    }
    /* This sample and later ones must not make up for those that were lost. */
    if (process->has_probes && time > thread->account->observed_at)
        thread_time_close_gap(process, thread);
    thread_time_sample(process, thread, stack,
                       turns_context_of_sample(process, thread, &memory, time),
                       clock_at(process, thread, time, period), false);
}

static struct last_fault *last_fault_on(struct faults *faults, const struct perf_buffer *buffer) {
    array_cover(&faults->last, (size_t)buffer->cpu + 1);
    return &faults->last.items[buffer->cpu];
}

static void on_fault(struct session *session, const struct sample_record *record,
                     const struct perf_buffer *buffer) {
    struct last_fault *last = last_fault_on(session->faults, buffer);
    const struct fault_watch *watch =
        fault_events_count_sample(&session->faults->events, record->id);
    struct process *process = process_find(session, record->pid);
    int64_t time = (int64_t)record->time;
    last->id = record->id;
    if (!watch || !process || process->is_retired || time < process->image_since)
        return;
    struct thread *thread = thread_of(process, record->tid, time);
    if (thread && !faults_accepts(thread, watch, time))
        return;
    const struct user_state *user = (const void *)record->rest;
    struct fault_sample fault = {record->address, 0, sink_no_stack(session), time};
    if (has_stack(user)) {
        struct sampled_stack copy;
        struct unwind_input input = input_of(process, record, user, &copy);
        struct chain_source chain = {CHAIN_AFTER_EVENT, .thread = thread, .time = time};
        fault.stack = interpreter_unwind(process, &input, &chain).stack;
        if (thread)
            fault.tags = turns_context_of_sample(process, thread, &copy.memory, time).tags;
        const uint8_t *page_size = user->stack + user->stack_room + sizeof(uint64_t);
        if (page_size < (const uint8_t *)record + record->header.size)
            memcpy(&fault.page_bytes, page_size, sizeof fault.page_bytes);
    }
    fault.page_bytes = fault.page_bytes ?: PAGE_BYTES;
    faults_add(process, thread, watch, fault, last);
}

static bool is_for_faults(const struct session *session, const struct perf_buffer *buffer) {
    array_each (own, &session->faults->events.own_buffers)
        if (own == buffer)
            return true;
    return false;
}

static void on_fork(struct session *session, const struct task_record *record, int64_t time) {
    struct process *parent = process_find(session, record->parent_pid),
                   *process = process_find(session, record->pid);
    if (parent && record->pid == record->tid && (!process || process->has_ended))
        process = session->hooks->fork(parent, record->pid);
    if (process)
        thread_of(process, record->tid, time);
}

static void on_name(struct process *process, const struct name_record *record, int64_t time) {
    struct thread *thread = known_thread(process, record->tid);
    if (time < process->image_since)
        return;
    if (record->header.misc & PERF_RECORD_MISC_COMM_EXEC) {
        process->session->hooks->exec(process, record->name, time);
        touched_pages_begin(&process->perf->touched, 0);
    } else if (thread) {
        sink_rename_thread(process, thread, record->name);
    }
}

static void on_mapping(struct process *process, const struct mapping_record *record) {
    struct mapping mapping = {
        .start = record->start,
        .limit = record->start + record->size,
        .offset = record->offset,
        .path = mapped_file_is_named(record->path) ? (char *)record->path : NULL,
    };
    if (record->header.misc & MAPPING_HAS_BUILD_ID)
        elf_file_spell_build_id(mapping.build_id, record->build_id,
                                MIN(record->build_id_size, sizeof record->build_id));
    else
        mapping.inode = record->inode;
    code_map_add(&process->code, &mapping);
}

static void apply(struct perf_events *events, const struct perf_buffer *buffer, const void *record,
                  int64_t time) {
    const struct task_record *task = record;
    struct session *session = events->session;
    if (task->header.type == PERF_RECORD_EXIT)
        map_remove(&events->inheritors, (uint32_t)task->tid);
    if (task->header.type == PERF_RECORD_FORK) {
        map_set(&events->inheritors, (uint32_t)task->tid, 1);
        /* With probes, each process and thread announces itself. */
        if (!session->model->host.has_probes)
            on_fork(session, task, time);
        else
            perf_events_note_spawner(events, task->parent_tid);
        return;
    }
    if (task->header.type == PERF_RECORD_SAMPLE &&
        ((const struct sample_record *)record)->address) {
        on_fault(session, record, buffer);
        return;
    }
    if (task->header.type == PERF_RECORD_LOST && is_for_faults(session, buffer)) {
        faults_add_lost(session, last_fault_on(session->faults, buffer),
                        (int64_t)((const struct lost_record *)record)->lost);
        return;
    }
    if (task->header.type == PERF_RECORD_LOST) {
        sink_add_reading(session, 0, SERIES_LOST,
                         (int64_t)((const struct lost_record *)record)->lost);
        /* Some of them may have told of new code. */
        array_each (process, &session->processes)
            if ((*process)->has_probes)
                session->hooks->perf_lost(*process);
            else if (!(*process)->has_ended)
                code_map_read(&(*process)->code, 0, false);
        return;
    }
    struct process *process = process_find(session, task->pid);
    if (!process || process->is_retired)
        return;
    if (task->header.type == PERF_RECORD_SAMPLE) {
        on_sample(events, process, record, time);
    } else if (task->header.type == PERF_RECORD_COMM) {
        on_name(process, record, time);
    } else if (task->header.type == PERF_RECORD_MMAP2) {
        on_mapping(process, record);
    } else if (task->header.type == PERF_RECORD_EXIT && !process->has_probes) {
        struct thread *thread = map_get_pointer(&process->by_tid, (uint32_t)task->tid);
        if (thread)
            thread_time_note_exit(thread, time);
    }
}

struct pending {
    uint64_t time, position;
    const struct perf_buffer *buffer;
};

typedef ARRAY(struct pending) pending_records;

static const uint8_t *bytes_at(const struct perf_buffer *buffer, uint64_t position) {
    return (const uint8_t *)buffer->page + PAGE_BYTES + (position & (buffer->data_bytes - 1));
}

static uint64_t word_at(const struct perf_buffer *buffer, uint64_t position) {
    return *(const uint64_t *)bytes_at(buffer, position);
}

static int compare_pending(const void *left, const void *right) {
    return ORDER(((const struct pending *)left)->time, ((const struct pending *)right)->time);
}

static const void *whole_record(struct perf_events *events, const struct pending *pending) {
    const struct perf_buffer *buffer = pending->buffer;
    const struct perf_event_header *header = (const void *)bytes_at(buffer, pending->position);
    size_t to_end = buffer->data_bytes - (pending->position & (buffer->data_bytes - 1));
    if (header->size <= to_end)
        return header;
    events->wrapped.count = 0;
    buffer_add(&events->wrapped, header, to_end);
    buffer_add(&events->wrapped, bytes_at(buffer, 0), header->size - to_end);
    return events->wrapped.items;
}

static void list_records(perf_buffers *buffers, int64_t until, pending_records *all) {
    array_each (buffer, buffers) {
        uint64_t head = __atomic_load_n(&buffer->page->data_head, __ATOMIC_ACQUIRE);
        while (buffer->read_to < head) {
            uint64_t at = buffer->read_to;
            const struct perf_event_header *header = (const void *)bytes_at(buffer, at);
            /* Other records end with the time and two ids. */
            uint64_t time = word_at(
                buffer, header->type == PERF_RECORD_SAMPLE ? at + 16 : at + header->size - 24);
            if ((int64_t)time > until)
                break;
            array_push(all, (struct pending){time, at, buffer});
            buffer->read_to += MAX(header->size, sizeof *header);
        }
    }
}

static void free_room(const perf_buffers *buffers) {
    array_each (buffer, buffers)
        __atomic_store_n(&buffer->page->data_tail, buffer->read_to, __ATOMIC_RELEASE);
}

/* The kernel reports a loss only with the next record, which may be the next burst's first. */
static void note_full_buffers(struct faults *faults) {
    array_each (buffer, faults->events.buffers) {
        uint64_t used =
            __atomic_load_n(&buffer->page->data_head, __ATOMIC_ACQUIRE) - buffer->page->data_tail;
        if (used + 2 * (uint64_t)faults->events.stack_bytes > buffer->data_bytes)
            fault_events_note_overflow(&faults->events, last_fault_on(faults, buffer)->id);
    }
}

/* Records from all CPUs are put in order, so that a sample meets the libraries of its own time. */
void perf_records_drain(struct perf_events *events, int64_t until) {
    struct faults *faults = events->session->faults;
    pending_records all = {0};
    list_records(&events->buffers, until, &all);
    list_records(&faults->events.own_buffers, until, &all);
    array_sort(&all, compare_pending);
    array_each (pending, &all)
        apply(events, pending->buffer, whole_record(events, pending), (int64_t)pending->time);
    if (faults->events.buffers)
        note_full_buffers(faults);
    fault_events_calm(&faults->events);
    free_room(&events->buffers);
    free_room(&faults->events.own_buffers);
    array_free(&all);
}
