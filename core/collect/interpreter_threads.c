#include "core/collect/interpreter_threads.h"

#include "core/collect/interpreter/interpreter.h"
#include "core/collect/ring/header.h"
#include "core/collect/sink/sink.h"

/* Reading a name costs about 15 us, so this spends at most half a percent of a core on them. */
#define NAMING_PAUSE_PER_THREAD (3 * MILLISECOND)
/* A lone thread seldom takes a name, and a server may have a hundred such processes. */
#define LONE_THREAD_PAUSE (2 * SECOND)
/* A program that links an interpreter may never start it. */
#define START_UP SECOND

/* Such a thread may end before the next tick, and its name would go with it. */
static bool has_nameless_newcomer(const struct process *process) {
    for (size_t i = process->threads.count; i-- > 1;) {
        const struct thread *thread = process->threads.items[i];
        if (process->session->now - thread->account->time.born > TICK_INTERVAL)
            break;
        if (thread_is_live(thread) && !thread->given_name)
            return true;
    }
    return false;
}

static bool is_naming_due(const struct process *process, bool is_tick) {
    const struct threading_process *own = &process->interpreter->threading;
    int64_t age = process->session->now - own->named_at;
    if (age < (int64_t)process->threads.count * NAMING_PAUSE_PER_THREAD)
        return false;
    /* A scan may find a thread only after the process has gone quiet. */
    bool has_changed = own->cpu_clock != process->account->cpu_clock ||
                       own->known_threads != process->threads.count;
    return has_nameless_newcomer(process) ||
           (is_tick && has_changed && (process->threads.count > 1 || age >= LONE_THREAD_PAUSE));
}

void interpreter_threads_review(struct process *process, bool is_tick) {
    const struct interpreter *interpreter = interpreter_of(process);
    if (!interpreter || process->has_ended)
        return;
    const struct interpreter_threading *threading = interpreter->kind->threading;
    struct threading_process *own = &process->interpreter->threading;
    int64_t now = process->session->now;
    if (!own->lock.size && (is_tick || now - process->image_since < START_UP))
        own->lock = threading->find_lock(process);
    ring_header_tell_interpreter_lock(process, &own->lock);
    if (is_naming_due(process, is_tick)) {
        own->named_at = now;
        own->known_threads = process->threads.count;
        own->cpu_clock = is_tick ? process->account->cpu_clock : -1;
        threading->name_threads(process, sink_give_thread_name);
    }
}
