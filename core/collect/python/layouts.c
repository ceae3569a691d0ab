#include "core/collect/python/layouts.h"

#include "core/base/memory.h"

#include <pthread.h>

/* The GIL holds two of each, and their sizes depend on the processor. */
enum { GIL_BYTES = 32 + 2 * (sizeof(pthread_cond_t) + sizeof(pthread_mutex_t)) };

static const struct python_layout layouts[] = {
    {
        .minor = 11,
        .runtime = {.thread_key = 384 + GIL_BYTES, .interpreters = 40, .gil = 360},
        .interpreter = {.next = 0, .threads = 16, .modules = 888},
        .thread = {.id = 152, .native_id = 160, .frame = 56, .chunk = 296},
        .cframe = {.size = 24, .frame = 8, .previous = 16},
        .frame = {.size = 72, .code = 32, .previous = 48, .owner = 69, .is_entry = 68},
        .code = {.first_line = 72, .first_traceable = 168, .bytecode = 184},
        .str = {.ascii = 48, .compact = 72},
    },
    {
        .minor = 12,
        .runtime = {.thread_key = 1544, .interpreters = 40},
        .interpreter = {.next = 0, .threads = 72, .modules = 944, .gil = 384},
        .thread = {.id = 136, .native_id = 144, .frame = 56, .chunk = 232},
        .cframe = {.size = 16, .frame = 0, .previous = 8},
        .frame = {.size = 72, .code = 0, .previous = 8, .owner = 70},
        .code = {.first_line = 68, .version = 92, .first_traceable = 176, .bytecode = 192},
        .str = {.ascii = 40, .compact = 56},
    },
    {
        .minor = 13,
        .runtime = {.thread_key = 2160, .interpreters = 632},
        .interpreter = {.next = 7264, .threads = 7344, .modules = 7656, .gil = 16},
        .thread = {.id = 152, .native_id = 160, .frame = 72, .chunk = 232},
        .frame = {.size = 72, .code = 0, .previous = 8, .owner = 70},
        .code = {.first_line = 68, .version = 92, .first_traceable = 184, .bytecode = 200},
        .str = {.ascii = 40, .compact = 56},
    },
    {
        .minor = 14,
        .runtime = {.thread_key = 2336, .interpreters = 808},
        /* Its modules move between patch releases, so only the build itself can say. */
        .interpreter = {.next = 7272, .threads = 7344, .gil = 16},
        .thread = {.id = 152, .native_id = 160, .frame = 72, .chunk = 232},
        .frame = {.size = 80, .code = 0, .previous = 8, .owner = 74},
        .code = {.first_line = 68, .version = 92, .first_traceable = 192, .bytecode = 208},
        .str = {.ascii = 40, .compact = 56},
    },
};

const struct python_layout *python_layout_of(unsigned minor) {
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        if (layouts[i].minor == minor)
            return &layouts[i];
    return NULL;
}
