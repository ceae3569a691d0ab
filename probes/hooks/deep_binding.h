/* A library opened with RTLD_DEEPBIND looks in libc before it looks in us. Its blocks would go
 * unseen, and those that it frees for the host would seem to leak. So before the first library is
 * bound, libc's own symbols for memory are pointed at our hooks. Safe in a signal handler. */
#pragma once

#include "probes/base/kernel.h"

#include <link.h>

void deep_binding_redirect(void);

/* For the hook on calloc, which the loader calls while it adds a library and before it binds it. */
static inline void deep_binding_watch_loader(void) {
    if (!LIKELY(_r_debug.r_state != RT_ADD))
        deep_binding_redirect();
}
