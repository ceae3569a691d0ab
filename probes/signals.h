/* Shares SIGURG with the host: ours become samples, the host's reach its handler, and the host
 * sees only the handlers that it set. */
#pragma once

#include "probes/state.h"

#include <signal.h>

enum signal_use {
    SIGNAL_UNUSED, /* The host has no handler. */
    SIGNAL_HANDLED,
    SIGNAL_BY_GO,    /* Go's runtime, which changes masks behind libc's back and expects strays. */
    SIGNAL_NOT_OURS, /* Our handler is not installed. */
};

void signals_install(void);
/* Gives the signal back to the host. Returns once no thread is in our handler, or after a while. */
void signals_uninstall(void);
/* Safe in a signal handler. */
enum signal_use signals_use(void);
/* Around an exec, which must inherit a signal that the host ignores as ignored. */
void signals_prepare_exec(bool is_starting);
