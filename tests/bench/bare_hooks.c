/* Hooks that do nothing but forward: the least that any preloaded profiler can cost. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#define FORWARD(result, name, parameter)                    \
    static result first_##name(parameter argument);         \
    static result (*next_##name)(parameter) = first_##name; \
    static result first_##name(parameter argument) {        \
        next_##name = dlsym(RTLD_NEXT, #name);              \
        return next_##name(argument);                       \
    }                                                       \
    result name(parameter argument) {                       \
        return next_##name(argument);                       \
    }

FORWARD(void *, malloc, size_t)
FORWARD(void, free, void *)
FORWARD(int, pthread_mutex_lock, pthread_mutex_t *)
FORWARD(int, pthread_mutex_unlock, pthread_mutex_t *)
