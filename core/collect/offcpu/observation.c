#include "core/collect/offcpu/observation.h"

#include "core/collect/interpreter/interpreter.h"
#include "core/collect/offcpu/own_locks.h"
#include "core/collect/offcpu/wait_states.h"
#include "core/collect/sink/lock_sites.h"
#include "core/collect/sink/notices.h"
#include "core/collect/sink/sink.h"
#include "core/collect/sink/thread_time.h"
#include "core/collect/state/code_updates.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>

enum { FIRST_WINDOW_BYTES = 8192, WINDOW_BYTES = 32768, MAX_WINDOWS = 256 };

bool observe_schedule(struct process *process, struct thread *thread) {
    struct schedule old = thread->account->schedule, now;
    if (!proc_read_schedule(&thread->files, &now)) {
        if (errno == ESRCH || errno == ENOENT)
            thread_set_gone(thread);
        return false;
    }
    process->offcpu->cpu_of_threads += now.run_ns - old.run_ns;
    thread_time_note_schedule(thread, &now);
    return now.run_ns != old.run_ns || now.slices != old.slices;
}

/* In the last tick it waited for a CPU for over a twentieth of the time that it ran. */
static bool is_short_of_cpu(const struct thread *thread) {
    return thread->account->recent.runnable_ns * 20 > thread->account->recent.cpu_ns;
}

bool observe_waits_after_waking(const struct thread *thread) {
    return is_short_of_cpu(thread) &&
           thread->account->observed_at - thread->offcpu->blocked_at < 2 * TICK_INTERVAL;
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
    uint64_t start = MAX(address & ~(uint64_t)(MIN_PAGE_BYTES - 1), address - SAVED_REGISTER_BYTES);
    size_t wanted = stack->windows ? WINDOW_BYTES : FIRST_WINDOW_BYTES - start % MIN_PAGE_BYTES;
    ssize_t got = stack->windows++ < MAX_WINDOWS && start <= address
                      ? proc_read_memory(stack->tid, start, stack->bytes, wanted)
                      : -1;
    if (got > 0) {
        memory->start = start;
        memory->size = (size_t)got;
    }
    return got > 0 && address - start + sizeof(uint64_t) <= (size_t)got;
}

/* glibc keeps the id of a mutex's owner, and of a rwlock's writer, in the lock. */
static pid_t lock_owner(const struct process *process, const struct thread *waiter) {
    const struct observation *seen = &waiter->account->seen;
    size_t offset = seen->lock_kind == LOCK_MUTEX ? offsetof(pthread_mutex_t, __data.__owner)
                                                  : offsetof(pthread_rwlock_t, __data.__cur_writer);
    int32_t tid = seen->hold.own_tid;
    if (seen->lock_kind == LOCK_MUTEX || seen->lock_kind == LOCK_RWLOCK)
        proc_read_memory(thread_call_tid(process, waiter), seen->lock + offset, &tid, sizeof tid);
    const struct thread *owner = thread_find(process, tid);
    return owner ? owner->files.tid : 0;
}

/* Only glibc's locks note their owner, and glibc makes its futex calls itself. */
static enum lock_kind kind_of_mutex(const struct model *model, stack_id stack) {
    return lock_sites_futex_use(model, stack) || !strcmp(model_leaf_name(model, stack), "syscall")
               ? LOCK_OWNERLESS
               : LOCK_MUTEX;
}

static void explain_futex(struct process *process, const struct blocked_call *call,
                          const struct unwind_result *where, struct observation *seen) {
    enum {
        COMMAND_LOCK_PI2 = 13,
        CONTENDED_MUTEX = 2,
        RWLOCK_FUTEX_OFFSET = 8,
        BARRIER_FUTEX_OFFSET = 4
    };
    struct model *model = process->session->model;
    enum thread_state hint = where->wait;
    int command = (int)call->arguments[1] & FUTEX_CMD_MASK;
    uint32_t expected = (uint32_t)call->arguments[2];
    /* A condition wait that is taking its mutex back waits for a lock. */
    bool is_mutex_call =
        command == FUTEX_LOCK_PI ||
        (where->may_be_in_glibc && command == FUTEX_WAIT && expected == CONTENDED_MUTEX);
    seen->state = hint == WAIT_FOR_RWLOCK || is_mutex_call ? STATE_LOCK : hint ?: STATE_FUTEX;
    seen->lock = call->arguments[0];
    struct interpreter_lock *global = &process->interpreter->threading.lock;
    /* A snapshot of an attached process is over before the first tick would find it. */
    if (!global->size && interpreter_of(process))
        *global = interpreter_of(process)->kind->threading->find_lock(process);
    if (interpreter_lock_has(global, seen->lock)) {
        seen->lock_kind = LOCK_INTERPRETER;
        seen->hold = interpreter_of(process)->kind->threading->read_hold(process, global);
    } else if (!where->may_be_in_glibc && (seen->state == STATE_LOCK || hint == STATE_BARRIER)) {
        /* musl lays these out in another way. */
        seen->lock_kind = hint == STATE_BARRIER ? LOCK_NONE : LOCK_OWNERLESS;
    } else if (hint == WAIT_FOR_RWLOCK) {
        seen->lock_kind = LOCK_RWLOCK;
        seen->lock = (seen->lock & ~(uint64_t)7) - RWLOCK_FUTEX_OFFSET;
    } else if (hint == STATE_LOCK || is_mutex_call) {
        seen->lock_kind = kind_of_mutex(model, seen->stack);
    } else if (hint == STATE_SEMAPHORE) {
        seen->lock_kind = LOCK_SEMAPHORE;
    } else if (hint == STATE_BARRIER) {
        seen->lock_kind = LOCK_BARRIER;
        seen->lock -= BARRIER_FUTEX_OFFSET;
    } else if (!hint && !(call->arguments[1] & FUTEX_PRIVATE_FLAG) &&
               thread_find(process, (int32_t)expected)) {
        seen->state = STATE_JOIN;
    } else if (!hint) {
        seen->lock_kind = LOCK_FUTEX;
    }
    bool is_wait = command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET ||
                   command == FUTEX_LOCK_PI || command == COMMAND_LOCK_PI2;
    if (call->number != SYS_futex || !is_wait)
        seen->lock_kind = LOCK_NONE;
    if (!seen->lock_kind)
        return;
    struct lock_name lock = lock_names_get(process, seen->lock_kind,
                                           lock_names_current_id(process, seen->lock), seen->stack);
    seen->state = lock.is_lock ? STATE_LOCK : lock.state ?: seen->state;
    seen->lock_name = lock.name;
    seen->tags = tags_union(&model->tags, seen->tags, lock.on);
    if (lock.had_permits || (lock.on && !lock.is_lock && own_locks_find(model, seen->stack)))
        seen->tags =
            tags_union(&model->tags, seen->tags, model_tag(model, TAG_AWAITS, AWAITS_ANSWER));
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
    bool is_read = proc_read_stat(&thread->files, &stat);
    /* Another failure, such as our own lack of descriptors, says nothing of the thread. */
    if (!is_read && errno != ESRCH && errno != ENOENT)
        return (struct observation){0};
    if (!is_read || stat.state == 'Z' || stat.state == 'X') {
        thread_set_gone(thread);
        return (struct observation){0};
    }
    if (stat.state == 'S') {
        proc_read_wait_channel(&thread->files, channel, sizeof channel);
        if (process->probes.enabled & PROBE_OFFCPU)
            notice_no_access(process);
    }
    return (struct observation){state_of_letter(stat.state, wait_state_of_channel(channel)),
                                sink_no_stack(process->session)};
}

static stack_id find_parked_stack(const struct process *process, const struct thread *thread) {
    for (size_t i = 0; thread->offcpu->fingerprints && i < FINGERPRINTS_KEPT; i++) {
        const struct fingerprint *print = &thread->offcpu->fingerprints->stacks[i];
        uint64_t words[FINGERPRINT_WORDS];
        ssize_t got = print->count ? proc_read_memory(thread_call_tid(process, thread),
                                                      print->start, words, sizeof words)
                                   : 0;
        if (got > 0 && fingerprint_matches(print, words, (size_t)got / sizeof *words))
            return print->stack;
    }
    return STACK_EMPTY;
}

/* schedstat counts a thread's arrivals on a CPU, and status its departures. While it is on one,
 * arrivals are one ahead. False also where they cannot be read. */
static bool is_off_cpu(struct thread *thread) {
    struct offcpu_thread *own = thread->offcpu;
    struct task_status status;
    if (!proc_read_status(&thread->files, &status))
        return false;
    if ((own->blocks || own->preemptions) && status.voluntary_switches != own->blocks)
        own->blocked_at = thread->account->observed_at;
    own->blocks = status.voluntary_switches;
    own->preemptions = status.forced_switches;
    return thread->account->schedule.slices <= own->blocks + own->preemptions;
}

/* /proc says "running" of a thread on a CPU, of one that was preempted, and of one that was woken
 * and is still in the call that it blocked in. Which of its counts of switches has grown says how
 * it last left a CPU. Where both have, its fingerprints decide. */
static struct observation observe_running(struct process *process, struct thread *thread) {
    struct offcpu_thread *own = thread->offcpu;
    if (!observe_waits_after_waking(thread))
        return (struct observation){STATE_RUNNING};
    bool is_waiting = is_off_cpu(thread);
    bool has_blocked = own->blocks != own->judged_blocks;
    bool was_preempted = own->preemptions != own->judged_preemptions;
    own->judged_blocks = own->blocks;
    own->judged_preemptions = own->preemptions;
    if (has_blocked || was_preempted) {
        stack_id found =
            has_blocked && is_waiting ? find_parked_stack(process, thread) : STACK_EMPTY;
        stack_id likeliest = was_preempted ? STACK_EMPTY : thread->account->time.last_parked_stack;
        own->woken_in = found ?: likeliest;
    }
    stack_id stack = is_waiting ? own->woken_in : STACK_EMPTY;
    return (struct observation){stack ? STATE_RUNNABLE : STATE_RUNNING, stack,
                                .is_queued = is_waiting};
}

void observe_between_ticks(struct process *process, struct thread *thread,
                           struct lockstep *lockstep) {
    uint64_t words[LOCKSTEP_WORDS];
    struct blocked_call call;
    size_t size = lockstep->count * sizeof *words;
    /* Threads tend to be preempted at particular places, such as where they wake another. */
    bool may_be_preempted = is_short_of_cpu(thread);
    if (size && lockstep_wants_reading(lockstep, may_be_preempted) &&
        !(may_be_preempted && is_off_cpu(thread)) &&
        proc_read_memory(thread_call_tid(process, thread), lockstep->start, words, size) ==
            (ssize_t)size &&
        proc_read_call(&thread->files, &call) && call.is_running)
        lockstep_read_between_ticks(lockstep, words);
}

/* Where the kernel has no pause, libc polls no descriptors for ever. */
static long as_libc_means_it(const struct blocked_call *call) {
    bool is_pause = !HAS_LEGACY_CALLS && call->number == SYS_ppoll && !call->arguments[0] &&
                    !call->arguments[1] && !call->arguments[2];
    return is_pause ? LEGACY_CALL(pause) : call->number;
}

struct observation observe_thread(struct process *process, struct thread *thread) {
    struct blocked_call call;
    struct task_stat stat;
    /* A thread that is exiting has no stack pointer. */
    if (!proc_read_call(&thread->files, &call) || (!call.is_running && !call.sp))
        return observe_without_access(process, thread);
    if (call.is_running)
        return observe_running(process, thread);

    struct registers registers =
        cpu_registers_in_call(call.number, call.arguments, call.sp, call.pc);
    call.number = as_libc_means_it(&call);
    struct remote_stack stack;
    stack.memory = (struct stack_memory){.bytes = stack.bytes, .fetch = fetch_window};
    stack.tid = thread_call_tid(process, thread);
    stack.windows = 0;
    struct observation seen = {wait_state_of_call(call.number)};
    if (wait_state_may_be_disk(seen.state) && proc_read_stat(&thread->files, &stat) &&
        stat.state != 'R')
        seen.state = state_of_letter(stat.state, seen.state);
    fetch_window(&stack.memory, call.sp);
    struct wait_subject *subject = wait_tags_begin(process, thread, &call, seen.state);
    /* A copy counts only if the thread did not run meanwhile. */
    if (observe_schedule(process, thread))
        return (struct observation){0};
    struct fingerprint print = is_short_of_cpu(thread)
                                   ? fingerprint_take(&process->code, &stack.memory, call.sp)
                                   : (struct fingerprint){0};
    code_map_use_thread(&process->code, thread->files.tid, stack.tid);
    struct unwind_input input = {registers, &stack.memory, code_updates_epoch(process),
                                 .is_in_call = call.number >= 0};
    struct unwind_result result = sink_unwind(
        process, &input, &(struct chain_source){CHAIN_OF_PARKED_THREAD, .thread = thread});
    if ((stack.windows > 1 || interpreter_of(process)) && observe_schedule(process, thread))
        return (struct observation){0};
    seen.stack = print.stack = result.stack;
    struct offcpu_thread *own = thread->offcpu;
    if (print.count) {
        own->fingerprints = own->fingerprints ?: memory_zeroed(1, sizeof *own->fingerprints);
        fingerprints_remember(own->fingerprints, &print);
    }
    if (seen.state == STATE_FUTEX)
        explain_futex(process, &call, &result, &seen);
    /* It has just taken the lock, or has yet to see that it lost it. */
    if (seen.hold.own_tid == thread->own_tid)
        seen.hold.own_tid = 0;
    wait_tags_finish(process, thread, &call, subject, &seen);
    return seen;
}

enum thread_state observe_for_row(const struct process *process, struct thread *thread) {
    const struct thread_account *account = thread->account;
    enum thread_state state = account->seen.state ?: STATE_RUNNING;
    thread->offcpu->blocked_by = state == STATE_LOCK ? lock_owner(process, thread) : 0;
    if (!thread_state_wants_cpu(state))
        return state;
    bool has_run_freely =
        account->cpu_clock > account->reported.cpu_clock &&
        account->schedule.delay_ns - account->reported.delay_ns < TICK_INTERVAL / 20;
    return !has_run_freely && is_off_cpu(thread) ? STATE_RUNNABLE : STATE_RUNNING;
}
