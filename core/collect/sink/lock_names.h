/* Names what threads wait for in their own memory: locks, semaphores, barriers and futexes. A name
 * is a variable's, or says where the lock was made or first waited for: "made in queue_new #2". */
#pragma once

#include "core/collect/state/process.h"

enum lock_kind {
    LOCK_NONE,
    LOCK_MUTEX,       /* glibc's, which notes its owner, */
    LOCK_RWLOCK,      /* or its writer. */
    LOCK_OWNERLESS,   /* Any other lock, such as Rust's. */
    LOCK_INTERPRETER, /* Such as Python's GIL. */
    LOCK_SEMAPHORE,
    LOCK_BARRIER,
    LOCK_FUTEX, /* Of a purpose that is not known. */
};

/* Without a name for a wait that has no target, such as on a condition variable. */
struct lock_name {
    name_id name;
    stack_id stack; /* The name as a stack of one frame. */
    tags_id on;
    enum thread_state state; /* Where an interpreter says what the wait really is. */
    bool is_lock;
    bool had_permits; /* A semaphore that limits work, so that a wait for it is time lost. */
};

struct known_lock {
    uint64_t id, origin; /* As in the lock table. */
    stack_id first_waiter;
    uint64_t writers_id; /* Of a Rust RwLock for which no reader has waited: its second word's. */
    struct lock_name name;
    bool is_named;
};

struct lock_names {
    ARRAY(struct known_lock) locks;
    struct map positions;
    struct map numbers_used; /* A bit for each number, by the hash of a name without one. */
    int64_t pruned_at;
};

/* The id of the lock that is at an address now. */
uint64_t lock_names_current_id(const struct process *process, uint64_t address);
void lock_names_note_origin(struct process *process, uint64_t id, uint64_t origin,
                            stack_id first_waiter);
/* `stack` waits for the lock, or releases it. */
struct lock_name lock_names_get(struct process *process, enum lock_kind kind, uint64_t id,
                                stack_id stack);
void lock_names_free(struct lock_names *names);
