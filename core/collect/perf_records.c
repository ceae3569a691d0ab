#include "core/collect/perf_records.h"

#include "core/collect/code_updates.h"
#include "core/collect/looks.h"
#include "core/collect/sampler_choice.h"
#include "core/symbols/mapped_file.h"

#include <linux/perf_event.h>
#include <sys/uio.h>

enum { PAGE_BYTES = 4096 };

/* For this long after an exec, a program that has yet to join is taken to be starting. */
#define START_UP_PATIENCE (100 * MILLISECOND)

struct sample_record {
    struct perf_event_header header;
    int32_t pid, tid;
    uint64_t time, id, copy_id, period, abi; /* The ids differ for an inherited event. */
    /* Only where `abi` says that the thread had user registers. The copy follows, and after it how
     * much of it is real. */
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

/* Records number threads as our system calls do, which /proc may not. */
static struct thread *known_thread(const struct process *process, pid_t tid) {
    return map_get_pointer(
        process->pid == process->proc_pid ? &process->by_tid : &process->by_own_tid, (uint32_t)tid);
}

static struct thread *thread_of(struct process *process, pid_t tid, int64_t born) {
    struct thread *thread = known_thread(process, tid);
    if (thread || map_get(&process->just_ended, (uint32_t)tid))
        return thread && !thread->has_ended ? thread : NULL;
    if (process->pid != process->proc_pid)
        return process_thread(process, tid, born, 0);
    struct task_files files = {process->proc_pid, tid};
    struct task_status status = {.own_tid = tid};
    if (process->own_pid != process->proc_pid)
        proc_read_status(&files, &status);
    proc_close(&files, false);
    return thread_add(process, tid, status.own_tid, born, 0);
}

struct sampled_stack {
    struct stack_memory memory;
    uint64_t room;
    pid_t tid;
    bool is_too_deep;
};

/* The kernel's copy ends at a page that was never touched, as in a large buffer on the stack. What
 * is there by now may be of other calls, but reading those pages makes later copies pass them. */
static bool prepare_later_copies(struct stack_memory *memory, uint64_t address) {
    struct sampled_stack *stack = (struct sampled_stack *)memory;
    uint8_t byte;
    stack->is_too_deep |= memory->size == stack->room && address > memory->start;
    if (address - memory->start >= stack->room)
        return false;
    for (uint64_t page = (memory->start + memory->size) & ~(uint64_t)(PAGE_BYTES - 1);
         page <= address && process_vm_readv(stack->tid, &(struct iovec){&byte, 1}, 1,
                                             &(struct iovec){(void *)page, 1}, 1, 0) == 1;)
        page += PAGE_BYTES;
    return false;
}

static bool is_wanted(const struct process *process, int64_t time) {
    int64_t age = time - process->image_since;
    return (process->probes & PROBE_CPU) &&
           (!process->has_probes || age >= (process->ring.header ? 0 : START_UP_PATIENCE));
}

/* Where the thread's CPU clock stood at a sample. */
static int64_t clock_at(const struct process *process, const struct thread *thread, int64_t time,
                        int64_t period) {
    int64_t clock = thread->account.cpu_credited + period;
    /* With the kernel's time sampled too, nothing but a cut period can be missing. */
    if (process->has_probes && !process->sampler->is_perf_user_only && time > thread->looked_at)
        clock += CLAMP(thread->schedule.run_ns - clock, 0, period);
    /* The event runs on while a hypervisor has taken the CPU away, but the thread's clock does not.
     */
    int64_t most = thread->schedule.run_ns + MAX(time - thread->looked_at, 0) + 2 * period;
    return thread->schedule.slices ? MIN(clock, most) : clock;
}

/* A young thread may have two events, and then only the faster one counts. */
static bool is_counted(struct thread *thread, const struct perf_counter *counter, int64_t time,
                       int64_t period) {
    if (counter && counter->reach == PERF_NEWBORNS) {
        if (thread->cpu_clock >= THREAD_YOUTH)
            return false;
        thread->perf.fast_sample_at = time;
        return true;
    }
    return time - thread->perf.fast_sample_at > period;
}

static void on_sample(struct perf_events *events, struct process *process,
                      const struct sample_record *record, int64_t time) {
    struct perf_counter *counter = perf_events_find(events, record->id);
    /* The kernel gives the period that an event began with, which is right for an inherited one. */
    int64_t period = counter && record->id == record->copy_id
                         ? perf_events_count_sample(events, counter)
                         : (int64_t)record->period;
    struct thread *thread = is_wanted(process, time) ? thread_of(process, record->tid, time) : NULL;
    if (!thread || !thread_uses_perf_events(process, thread) ||
        !is_counted(thread, counter, time, period))
        return;
    process->sampler->uses_perf_events = true;
    stack_id stack = sampler_no_stack(process->sampler);
    if (record->abi == PERF_SAMPLE_REGS_ABI_64 && record->stack_room) {
        struct sampled_stack copy = {{.bytes = record->stack, .fetch = prepare_later_copies},
                                     record->stack_room,
                                     record->tid};
        struct unwind_input input = {cpu_registers_from_perf(record->registers), &copy.memory,
                                     code_updates_epoch_at(process, time)};
        copy.memory.start = input.registers.values[REGISTER_STACK];
        memcpy(&copy.memory.size, record->stack + record->stack_room, sizeof copy.memory.size);
        struct unwind_result result = process_unwind(process, &input);
        sampler_choice_note_sample(process, thread, result.is_whole, copy.is_too_deep);
        stack = result.stack;
    }
    thread_sample(process, thread, stack, clock_at(process, thread, time, period), false);
    looks_rouse(process, thread);
}

static void on_fork(struct perf_events *events, const struct task_record *record, int64_t time) {
    struct sampler *sampler = events->sampler;
    struct process *parent = process_find(sampler, record->parent_pid),
                   *process = process_find(sampler, record->pid);
    if (parent && record->pid == record->tid && (!process || process->has_ended)) {
        struct task_files files = {record->pid, record->pid};
        struct task_status status = {.own_tid = record->pid};
        if (parent->own_pid != parent->proc_pid)
            proc_read_status(&files, &status);
        proc_close(&files, false);
        if (!(process = process_add(sampler, record->pid, status.own_tid,
                                    model_text(sampler->model, parent->name))))
            return;
        process->has_perf_events = true;
        array_each (mapping, &parent->code.mappings)
            code_map_add(&process->code, mapping);
        events->on_new_process(events->context, process);
    }
    if (process)
        thread_of(process, record->tid, time);
}

static void on_name(struct process *process, const struct name_record *record, int64_t time) {
    struct thread *thread = known_thread(process, record->tid);
    if (time < process->image_since)
        return;
    if (record->header.misc & PERF_RECORD_MISC_COMM_EXEC) {
        process_exec(process, record->name);
        process->image_since = time;
    } else if (thread) {
        thread_rename(process, thread, record->name);
    }
}

static void on_mapping(struct process *process, const struct mapping_record *record) {
    struct mapping mapping = {
        .start = record->start,
        .limit = record->start + record->size,
        .offset = record->offset,
        .path = mapped_file_is_named(record->path) ? (char *)record->path : NULL,
    };
    if (record->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
        elf_file_spell_build_id(mapping.build_id, record->build_id,
                                MIN(record->build_id_size, sizeof record->build_id));
    else
        mapping.inode = record->inode;
    code_map_add(&process->code, &mapping);
}

void perf_records_apply(struct perf_events *events, const void *record, int64_t time) {
    const struct task_record *task = record;
    struct sampler *sampler = events->sampler;
    if (task->header.type == PERF_RECORD_EXIT)
        map_remove(&events->inheritors, (uint32_t)task->tid);
    if (task->header.type == PERF_RECORD_FORK) {
        map_set(&events->inheritors, (uint32_t)task->tid, 1);
        /* With probes, each process and thread announces itself. */
        if (events->reports_code)
            on_fork(events, task, time);
        else
            perf_events_note_spawner(events, task->parent_tid);
        return;
    }
    if (task->header.type == PERF_RECORD_LOST) {
        sampler_read(sampler, 0, SERIES_LOST, (int64_t)((const struct lost_record *)record)->lost);
        /* Some of them may have told of new code. */
        array_each (process, &sampler->processes)
            if ((*process)->has_probes)
                sampler_choice_note_loss(*process);
            else if (!(*process)->has_ended)
                code_map_read(&(*process)->code, 0, false);
        return;
    }
    struct process *process = process_find(sampler, task->pid);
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
        if (thread) {
            thread->is_gone = true;
            thread->looked_at = MAX(thread->looked_at, time);
        }
    }
}
