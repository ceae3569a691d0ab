#include "core/collect/perf_records.h"

#include "core/collect/looks.h"
#include "core/symbols/mapped_file.h"

#include <linux/perf_event.h>
#include <sys/uio.h>

enum { PAGE_BYTES = 4096 };

struct sample_record {
    struct perf_event_header header;
    int32_t pid, tid;
    uint64_t time, period, abi;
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

static struct thread *thread_of(struct process *process, pid_t tid, int64_t born) {
    struct thread *thread = map_get_pointer(&process->by_tid, (uint32_t)tid);
    if (thread || map_get(&process->just_ended, (uint32_t)tid))
        return thread && !thread->has_ended ? thread : NULL;
    struct task task = {process->proc_pid, tid};
    struct task_status status = {.own_tid = tid};
    if (process->own_pid != process->proc_pid)
        proc_read_status(&task, &status);
    proc_close(&task, false);
    return thread_add(process, tid, status.own_tid, born, 0);
}

struct sampled_stack {
    struct stack_memory memory;
    uint64_t room;
    pid_t tid;
};

/* The kernel's copy ends at a page that was never touched, as in a large buffer on the stack. What
 * is there by now may be of other calls, but reading those pages makes later copies pass them. */
static bool prepare_later_copies(struct stack_memory *memory, uint64_t address) {
    const struct sampled_stack *stack = (const struct sampled_stack *)memory;
    uint8_t byte;
    if (address - memory->start >= stack->room)
        return false;
    for (uint64_t page = (memory->start + memory->size) & ~(uint64_t)(PAGE_BYTES - 1);
         page <= address && process_vm_readv(stack->tid, &(struct iovec){&byte, 1}, 1,
                                             &(struct iovec){(void *)page, 1}, 1, 0) == 1;)
        page += PAGE_BYTES;
    return false;
}

static void on_sample(struct process *process, const struct sample_record *record, int64_t time) {
    struct thread *thread = thread_of(process, record->tid, time);
    if (!thread || !(process->probes & PROBE_CPU))
        return;
    stack_id stack = sampler_no_stack(process->sampler);
    if (record->abi == PERF_SAMPLE_REGS_ABI_64 && record->stack_room) {
        struct sampled_stack copy = {{.bytes = record->stack, .fetch = prepare_later_copies},
                                     record->stack_room,
                                     record->tid};
        struct unwind_input input = {cpu_registers_from_perf(record->registers), &copy.memory};
        copy.memory.start = input.registers.values[REGISTER_STACK];
        memcpy(&copy.memory.size, record->stack + record->stack_room, sizeof copy.memory.size);
        stack = process_unwind(process, &input).stack;
    }
    /* The timer runs on while a hypervisor has taken the CPU away, but the thread's clock does not.
     */
    int64_t clock = thread->account.cpu_credited + (int64_t)record->period;
    int64_t most =
        thread->schedule.run_ns + MAX(time - thread->looked_at, 0) + 2 * (int64_t)record->period;
    thread_sample(process, thread, stack, thread->schedule.slices ? MIN(clock, most) : clock,
                  false);
    looks_rouse(process, thread);
}

static void on_fork(struct perf_events *events, const struct task_record *record, int64_t time) {
    struct sampler *sampler = events->sampler;
    struct process *parent = process_find(sampler, record->parent_pid),
                   *process = process_find(sampler, record->pid);
    if (parent && record->pid == record->tid && (!process || process->has_ended)) {
        struct task task = {record->pid, record->pid};
        struct task_status status = {.own_tid = record->pid};
        if (parent->own_pid != parent->proc_pid)
            proc_read_status(&task, &status);
        proc_close(&task, false);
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

static void on_name(struct process *process, const struct name_record *record) {
    struct thread *thread = map_get_pointer(&process->by_tid, (uint32_t)record->tid);
    if (record->header.misc & PERF_RECORD_MISC_COMM_EXEC)
        process_exec(process, record->name);
    else if (thread)
        thread_rename(process, thread, record->name);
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
    if (task->header.type == PERF_RECORD_FORK) {
        on_fork(events, task, time);
        return;
    }
    if (task->header.type == PERF_RECORD_LOST) {
        sampler_read(sampler, 0, SERIES_LOST, (int64_t)((const struct lost_record *)record)->lost);
        /* Some of them may have told of new code. */
        array_each (process, &sampler->processes)
            if (!(*process)->has_ended)
                code_map_read(&(*process)->code, 0, false);
        return;
    }
    struct process *process = process_find(sampler, task->pid);
    if (!process || process->is_retired)
        return;
    if (task->header.type == PERF_RECORD_SAMPLE) {
        on_sample(process, record, time);
    } else if (task->header.type == PERF_RECORD_COMM) {
        on_name(process, record);
    } else if (task->header.type == PERF_RECORD_MMAP2) {
        on_mapping(process, record);
    } else if (task->header.type == PERF_RECORD_EXIT) {
        struct thread *thread = map_get_pointer(&process->by_tid, (uint32_t)task->tid);
        if (thread) {
            thread->is_gone = true;
            thread->looked_at = MAX(thread->looked_at, time);
        }
    }
}
