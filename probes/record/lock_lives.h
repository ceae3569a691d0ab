/* Follows each lock from its making to its end, in the ring's lock table. None of this runs when a
 * lock is taken or released without a wait. Lock-free, and safe in a signal handler. */
#pragma once

#include "probes/base/state.h"

/* `caller` is the return address of the call that initializes the lock. */
void lock_lives_begin(const void *lock, const void *caller, bool has_permits);
void lock_lives_end(const void *lock);
/* For a lock that is contended. Returns its id, or its bare address where the table has no room. */
uint64_t lock_lives_identify(const void *lock);
/* Ends the locks in a block of malloc's that is about to be freed. It may be NULL. */
void lock_lives_end_in_block(const void *block);
/* Before a new ring, whose table and log are empty. */
void lock_lives_forget_all(void);

/* The allocator's malloc_usable_size. While it is NULL, frees end no lock. */
extern size_t (*lock_lives_block_size)(void *block) HIDDEN;
