/* Hooks that do nothing but forward. */
#include "next_hooked.h"

void *malloc(size_t size) {
    return next_malloc(size);
}

void free(void *block) {
    next_free(block);
}

int pthread_mutex_lock(pthread_mutex_t *mutex) {
    return next_pthread_mutex_lock(mutex);
}

int pthread_mutex_unlock(pthread_mutex_t *mutex) {
    return next_pthread_mutex_unlock(mutex);
}
