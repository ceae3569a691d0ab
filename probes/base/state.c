#include "probes/base/state.h"

SPARSE struct image image;
__thread struct thread_state self;
_Atomic bool probes_disabled, kernel_tsc_faults, kernel_calls_blocked;
_Atomic bool avoids_signals, has_sample_handler;
_Atomic int kernel_calls_under_way;
__typeof__(clock_gettime) *kernel_read_clock = clock_gettime;
