/* Puts what a thread is blocked in into words. */
#pragma once

#include "core/model/thread_state.h"

enum thread_state wait_state_of_call(long number);
/* By the kernel function that it sleeps in, where the call may not be read. */
enum thread_state wait_state_of_channel(const char *function);
/* Whether a call of this kind may turn out to be waiting for the disk. */
bool wait_state_may_be_disk(enum thread_state state);
