#include "core/collect/interpreter/remote_chain.h"

#include "probes/protocol/chain_copier.h"

/* A listing costs a system call for each thread. Past a few, they get a hundredth of our time. */
enum { LISTING_PAUSE_FACTOR = 100 };
#define LISTING_CREDIT (500 * MILLISECOND)
#define LISTING_COST_PER_THREAD (2 * MICROSECOND)

static long read_pieces(int tid, const struct iovec *to, const struct iovec *from, size_t count) {
    return process_vm_readv(tid, to, count, from, count, 0);
}

static struct chain chain_in(const struct chain_copier *copier) {
    return (struct chain){copier->links, copier->chain.count, copier->chain.status};
}

static void walk(struct process *process, const struct thread *thread,
                 struct chain_copier *copier) {
    uint64_t state = map_get(&process->interpreter->thread_states, (uint32_t)thread->own_tid);
    chain_walk(copier, state, copier->plan.thread.tid, (uint32_t)thread->own_tid);
}

static bool list_threads(struct process *process) {
    struct interpreter_process *own = process->interpreter;
    int64_t now = process->session->now;
    if (now < own->next_listing)
        return false;
    map_clear(&own->thread_states);
    own->found->kind->list_threads(process, &own->thread_states);
    own->next_listing =
        MAX(own->next_listing, now - LISTING_CREDIT) +
        (int64_t)(own->thread_states.count + 1) * LISTING_COST_PER_THREAD * LISTING_PAUSE_FACTOR;
    return true;
}

struct chain remote_chain_walk(struct process *process, const struct thread *thread) {
    struct interpreters *shared = process->session->interpreters;
    struct chain_copier *copier = shared->copier =
        shared->copier ?: memory_zeroed(1, sizeof *copier);
    copier->plan = process->interpreter->found->plan;
    copier->read = read_pieces;
    copier->tid = thread_call_tid(process, thread);
    walk(process, thread, copier);
    /* A native thread gets a new state each time that it calls into the interpreter. */
    if (!copier->chain.count && list_threads(process))
        walk(process, thread, copier);
    return chain_in(copier);
}

static void learn_code(struct process *process, struct chain_copier *copier,
                       const struct chain_link *link) {
    struct chain_code head = {0};
    size_t size = sizeof head + chain_measure_code(copier, link, &head);
    uint8_t *copy = memory_zeroed(1, size);
    memcpy(copy, &head, sizeof head);
    if (chain_copy_parts(copier, link, &head, copy + sizeof head))
        codes_learn(process, link->code, copy, size);
    free(copy);
}

struct chain remote_chain_identify(struct process *process) {
    struct chain_copier *copier = process->session->interpreters->copier;
    chain_identify(copier);
    for (size_t i = 0; i < copier->chain.count; i++)
        if (copier->links[i].code &&
            !codes_is_fresh(&process->interpreter->codes, copier->links[i].code))
            learn_code(process, copier, &copier->links[i]);
    return chain_in(copier);
}
