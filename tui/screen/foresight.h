/* Adds up, while no key is waiting, what the likeliest keys would need from all of history. Each
 * sum is slow only once, as long as it is kept up to date. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Less history than this is added up faster than anyone notices. */
enum { FORESIGHT_LEAST_BYTES = 2 << 20 };

struct viewer;

struct foresight {
    size_t next;
    int64_t due;
};

/* Works for a moment, and spoils the selection. Returns true where there is more to do at once. */
bool foresight_work(struct viewer *viewer);
