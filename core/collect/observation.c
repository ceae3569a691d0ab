#include "core/collect/observation.h"

#include "core/collect/code_updates.h"
#include "core/collect/gaps.h"
#include "core/collect/wait_states.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/uio.h>

enum { PAGE_BYTES = 4096, FIRST_WINDOW_BYTES = 8192, WINDOW_BYTES = 32768, MAX_WINDOWS = 256 };

bool observe_schedule(struct process *process, struct thread *thread) {
    struct schedule old = thread->schedule, *now = &thread->schedule;
    if (!proc_read_schedule(&thread->files, now)) {
        thread->is_gone |= errno == ESRCH || errno == ENOENT;
        return false;
    }
    if (!old.slices && !thread->is_new) {
        thread->reported.slices = now->slices;
        thread->reported.delay_ns = thread->account.runnable_credited = now->delay_ns;
    }
    process->cpu_of_threads += now->run_ns - old.run_ns;
    thread->cpu_clock = MAX(thread->cpu_clock, now->run_ns);
    return now->run_ns != old.run_ns || now->slices != old.slices;
}

/* Through the thread itself: once the first thread has left, the process's id leads to no memory.
 */
pid_t observe_call_tid(const struct process *process, const struct thread *thread) {
    return process->pid == process->proc_pid  ? thread->files.tid
           : process->pid == process->own_pid ? thread->own_tid
                                              : process->pid;
}

static ssize_t read_memory(pid_t tid, uint64_t address, void *bytes, size_t size) {
    return process_vm_readv(tid, &(struct iovec){bytes, size}, 1,
                            &(struct iovec){(void *)address, size}, 1, 0);
}

struct remote_stack {
    struct stack_memory memory;
    pid_t tid;
    unsigned windows;
    uint8_t bytes[WINDOW_BYTES];
};

/* A read stops at the first page that is not there, such as the one past the stack's end. */
static bool fetch_window(struct stack_memory *memory, uint64_t address) {
    enum { SAVED_REGISTER_BYTES = 256 };
    struct remote_stack *stack = (struct remote_stack *)memory;
    uint64_t start = MAX(address & ~(uint64_t)(PAGE_BYTES - 1), address - SAVED_REGISTER_BYTES);
    size_t wanted = stack->windows ? WINDOW_BYTES : FIRST_WINDOW_BYTES - start % PAGE_BYTES;
    ssize_t got = stack->windows++ < MAX_WINDOWS && start <= address
                      ? read_memory(stack->tid, start, stack->bytes, wanted)
                      : -1;
    if (got > 0) {
        memory->start = start;
        memory->size = (size_t)got;
    }
    return got > 0 && address - start + sizeof(uint64_t) <= (size_t)got;
}

static struct thread *thread_with_own_tid(const struct process *process, int32_t tid) {
    struct thread *thread = map_get_pointer(&process->by_own_tid, (uint32_t)tid);
    return thread && !thread->has_ended ? thread : NULL;
}

struct thread *observe_lock_owner(const struct process *process, const struct thread *waiter) {
    size_t offset = waiter->lock_kind == LOCK_MUTEX
                        ? offsetof(pthread_mutex_t, __data.__owner)
                        : offsetof(pthread_rwlock_t, __data.__cur_writer);
    int32_t tid = 0;
    if (waiter->lock_kind != LOCK_NONE)
        read_memory(observe_call_tid(process, waiter), waiter->lock + offset, &tid, sizeof tid);
    return thread_with_own_tid(process, tid);
}

static void explain_futex(const struct process *process, const struct blocked_call *call,
                          enum thread_state hint, struct observation *seen) {
    enum { CONTENDED_MUTEX = 2, RWLOCK_FUTEX_OFFSET = 8 };
    int command = (int)call->arguments[1] & FUTEX_CMD_MASK;
    uint32_t expected = (uint32_t)call->arguments[2];
    /* A condition wait that is taking its mutex back waits for a lock. */
    bool is_mutex_call =
        command == FUTEX_LOCK_PI || (command == FUTEX_WAIT && expected == CONTENDED_MUTEX);
    seen->state = hint ?: STATE_FUTEX;
    if (hint == WAIT_FOR_RWLOCK) {
        *seen = (struct observation){STATE_LOCK, seen->stack, LOCK_RWLOCK,
                                     (call->arguments[0] & ~(uint64_t)7) - RWLOCK_FUTEX_OFFSET};
    } else if (hint == STATE_LOCK || is_mutex_call) {
        *seen = (struct observation){STATE_LOCK, seen->stack, LOCK_MUTEX, call->arguments[0]};
    } else if (!hint && !(call->arguments[1] & FUTEX_PRIVATE_FLAG) &&
               thread_with_own_tid(process, (int32_t)expected)) {
        seen->state = STATE_JOIN;
    }
}

static enum thread_state state_of_letter(char letter, enum thread_state otherwise) {
    return letter == 'R'                    ? STATE_RUNNING
           : letter == 'D'                  ? STATE_DISK
           : letter == 'T' || letter == 't' ? STATE_STOPPED
                                            : otherwise;
}

static struct observation observe_without_access(struct process *process, struct thread *thread) {
    struct task_stat stat;
    char channel[64] = "";
    if (!proc_read_stat(&thread->files, &stat) || stat.state == 'Z' || stat.state == 'X') {
        thread->is_gone = true;
        return (struct observation){0};
    }
    if (stat.state == 'S') {
        proc_read_wait_channel(&thread->files, channel, sizeof channel);
        if (process->probes & PROBE_OFFCPU)
            gaps_explain_no_access(process);
    }
    return (struct observation){state_of_letter(stat.state, wait_state_of_channel(channel)),
                                sampler_no_stack(process->sampler)};
}

static stack_id find_parked_stack(const struct process *process, const struct thread *thread) {
    for (size_t i = 0; thread->parked_marks && i < MARKED_STACKS; i++) {
        const struct marked_stack *marked = &thread->parked_marks->stacks[i];
        uint64_t words[MARKED_WORDS];
        ssize_t got = marked->count ? read_memory(observe_call_tid(process, thread), marked->start,
                                                  words, sizeof words)
                                    : 0;
        if (got > 0 && stack_marks_hold(marked, words, (size_t)got / sizeof *words))
            return marked->stack;
    }
    return STACK_EMPTY;
}

/* Only a thread on a CPU has arrived at one once more often than it has left. */
bool observe_is_off_cpu(struct thread *thread) {
    struct task_status status;
    if (!proc_read_status(&thread->files, &status))
        return false;
    bool has_counts = thread->blocks || thread->preemptions;
    if (has_counts && status.voluntary_switches != thread->blocks)
        thread->blocked_at = thread->looked_at;
    thread->blocks = status.voluntary_switches;
    thread->preemptions = status.forced_switches;
    return thread->schedule.slices <= thread->blocks + thread->preemptions;
}

/* /proc says "running" of a thread on a CPU, of one that was preempted, and of one that was woken
 * and is still in the call that it blocked in. Which of its counts of switches has grown says how
 * it last left a CPU. Where both have, its stack does. */
static struct observation observe_running(struct process *process, struct thread *thread) {
    if (!thread_waits_after_waking(thread))
        return (struct observation){STATE_RUNNING};
    bool is_off_cpu = observe_is_off_cpu(thread);
    bool has_blocked = thread->blocks != thread->judged_blocks,
         was_preempted = thread->preemptions != thread->judged_preemptions;
    thread->judged_blocks = thread->blocks;
    thread->judged_preemptions = thread->preemptions;
    if (has_blocked || was_preempted) {
        stack_id found =
            has_blocked && is_off_cpu ? find_parked_stack(process, thread) : STACK_EMPTY;
        thread->woken_in = found ?: was_preempted ? STACK_EMPTY : thread->account.last_parked_stack;
    }
    stack_id stack = is_off_cpu ? thread->woken_in : STACK_EMPTY;
    return (struct observation){stack ? STATE_RUNNABLE : STATE_RUNNING, stack};
}

void observe_between_ticks(struct process *process, struct thread *thread) {
    struct lockstep *lockstep = thread->lockstep;
    uint64_t words[LOCKSTEP_WORDS];
    struct blocked_call call;
    size_t size = lockstep->count * sizeof *words;
    /* Threads tend to be preempted at particular places, such as where they wake another. */
    bool may_be_preempted = thread_is_short_of_cpu(thread);
    if (size && lockstep_wants_reading(lockstep, may_be_preempted) &&
        !(may_be_preempted && observe_is_off_cpu(thread)) &&
        read_memory(observe_call_tid(process, thread), lockstep->start, words, size) ==
            (ssize_t)size &&
        proc_read_call(&thread->files, &call) && call.is_running)
        lockstep_read_between_ticks(lockstep, words);
}

struct observation observe_thread(struct process *process, struct thread *thread) {
    struct blocked_call call;
    struct task_stat stat;
    /* A thread that is exiting has no stack pointer. */
    if (!proc_read_call(&thread->files, &call) || (!call.is_running && !call.sp))
        return observe_without_access(process, thread);
    if (call.is_running)
        return observe_running(process, thread);

    struct remote_stack stack;
    stack.memory = (struct stack_memory){.bytes = stack.bytes, .fetch = fetch_window};
    stack.tid = observe_call_tid(process, thread);
    stack.windows = 0;
    struct observation seen = {wait_state_of_call(call.number)};
    if (wait_state_may_be_disk(seen.state) && proc_read_stat(&thread->files, &stat) &&
        stat.state != 'R')
        seen.state = state_of_letter(stat.state, seen.state);
    fetch_window(&stack.memory, call.sp);
    /* A copy counts only if the thread did not run meanwhile. */
    if (observe_schedule(process, thread))
        return (struct observation){0};
    struct marked_stack marked = thread_is_short_of_cpu(thread)
                                     ? stack_marks_find(&process->code, &stack.memory, call.sp)
                                     : (struct marked_stack){0};
    code_map_use_thread(&process->code, thread->files.tid, stack.tid);
    struct unwind_input input = {
        cpu_registers_in_call(call.arguments, call.number >= 0, call.sp, call.pc), &stack.memory,
        code_updates_epoch(process), .is_in_call = call.number >= 0};
    struct unwind_result result = process_unwind(process, &input);
    if (stack.windows > 1 && observe_schedule(process, thread))
        return (struct observation){0};
    seen.stack = marked.stack = result.stack;
    if (marked.count) {
        thread->parked_marks =
            thread->parked_marks ?: memory_zeroed(1, sizeof *thread->parked_marks);
        stack_marks_remember(thread->parked_marks, &marked);
    }
    if (seen.state == STATE_FUTEX)
        explain_futex(process, &call, result.wait, &seen);
    return seen;
}
