/* Puts what a thread is blocked in into words. */
#pragma once

#include "core/model/thread_state.h"

/* Calls that are newer than some headers. */
enum { CALL_OPENAT2 = 437, CALL_FACCESSAT2 = 439, CALL_EPOLL_PWAIT2 = 441, CALL_FUTEX_WAITV = 449 };

enum thread_state wait_state_of_call(long number);
/* By the kernel function that it sleeps in, where the call may not be read. */
enum thread_state wait_state_of_channel(const char *function);
/* Whether a call of this kind may turn out to be waiting for the disk. */
bool wait_state_may_be_disk(enum thread_state state);
