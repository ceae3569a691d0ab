/* next_malloc and its kin: the functions that the benchmarks' own hooks stand in front of. */
#pragma once

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#define NEXT(result, name, parameter)                       \
    static result first_##name(parameter argument);         \
    static result (*next_##name)(parameter) = first_##name; \
    static result first_##name(parameter argument) {        \
        next_##name = dlsym(RTLD_NEXT, #name);              \
        return next_##name(argument);                       \
    }

NEXT(void *, malloc, size_t)
NEXT(void, free, void *)
NEXT(int, pthread_mutex_lock, pthread_mutex_t *)
NEXT(int, pthread_mutex_unlock, pthread_mutex_t *)
