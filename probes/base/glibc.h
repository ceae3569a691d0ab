/* What glibc offers only from 2.32 on. Safe in a signal handler. */
#pragma once

#include "probes/base/kernel.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

/* Weak, so that a library that was built on one release runs on all later ones. */
extern char __libc_single_threaded __attribute__((weak));

/* True until the process first makes a thread, also where glibc makes it for itself. */
static inline bool glibc_is_single_threaded(void) {
    return LIKELY(&__libc_single_threaded)
               ? __libc_single_threaded
               : !*(const volatile int *)(pthread_self() + OLD_THREADS_FLAG_OFFSET);
}

/* Not strerror, which may allocate and read a translation. */
static inline const char *glibc_error_text(int number) {
#if __GLIBC_PREREQ(2, 32)
    return strerrordesc_np(number);
#else
    return number < sys_nerr ? sys_errlist[number] : NULL;
#endif
}
