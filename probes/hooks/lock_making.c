/* Hooks on the making and destroying of locks, which give those on the heap their names. */
#include "probes/libc/real.h"
#include "probes/record/lock_lives.h"

/* Success is 0 for all of these. */
#define INIT_HOOK(name, has_permits, arguments, ...)                          \
    EXPORT int name(__VA_ARGS__) {                                            \
        int result = REAL(name) arguments;                                    \
        if (result == 0)                                                      \
            lock_lives_begin(lock, __builtin_return_address(0), has_permits); \
        return result;                                                        \
    }

#define DESTROY_HOOK(name, ...)        \
    EXPORT int name(__VA_ARGS__) {     \
        int result = REAL(name)(lock); \
        if (result == 0)               \
            lock_lives_end(lock);      \
        return result;                 \
    }

INIT_HOOK(pthread_mutex_init, false, (lock, attributes), pthread_mutex_t *lock,
          const pthread_mutexattr_t *attributes)
INIT_HOOK(pthread_rwlock_init, false, (lock, attributes), pthread_rwlock_t *lock,
          const pthread_rwlockattr_t *attributes)
INIT_HOOK(mtx_init, false, (lock, type), mtx_t *lock, int type)
INIT_HOOK(sem_init, value > 0, (lock, is_shared, value), sem_t *lock, int is_shared, unsigned value)

DESTROY_HOOK(pthread_mutex_destroy, pthread_mutex_t *lock)
DESTROY_HOOK(pthread_rwlock_destroy, pthread_rwlock_t *lock)
DESTROY_HOOK(sem_destroy, sem_t *lock)

EXPORT void mtx_destroy(mtx_t *lock) {
    lock_lives_end(lock);
    REAL(mtx_destroy)(lock);
}
