/* The lock that lets one thread at a time run an interpreter's code. It is a flag under a mutex,
 * and threads wait on a condition variable for the flag to clear. The collector finds it, and tells
 * the probes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct interpreter_lock {
    uint64_t start; /* Of a structure that may hold further mutexes and condition variables. */
    uint8_t size;   /* 0 while no such lock is known. */
    uint8_t flag, condition, mutex; /* Offsets. The flag is an int. */
};

/* The collector stores `size` last (release), so after a true answer all the fields are visible. */
static inline bool interpreter_lock_has(const struct interpreter_lock *lock, uint64_t address) {
    uint8_t size = __atomic_load_n(&lock->size, __ATOMIC_ACQUIRE);
    return address - lock->start < size;
}
