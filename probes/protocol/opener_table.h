/* Who opened each descriptor, in the shared memory after the heap table. A hook leaves one word, a
 * stamp, under the descriptor's number, and the collector reads the table at its own pace. So a
 * storm of short connections puts nothing into the ring, and a leak beside it is not thinned.
 *
 * A stamp names a call site by its key. The stacks come as EVENT_OPEN: for each new site, and for
 * as many further opens as a budget allows. The stamp is stored before its event is written. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

enum { OPENER_MAX_DESCRIPTORS = 130048, OPENER_KNOWN_SITES = 1024 };

/* A stack costs one unit of a budget, and one more for each OPENER_UNIT_BYTES: about 4 us in the
 * host, and as much in the collector. New sites have their own, which a storm cannot use up. */
enum opener_budget { OPENER_NEW_SITES, OPENER_REPEATS, OPENER_BUDGET_COUNT };
enum { OPENER_UNIT_BYTES = 8192, OPENER_UNITS_PER_SECOND = 100 };

struct opener_table {
    _Atomic uint32_t extent;                     /* No stamp from here on has been set. */
    _Atomic uint32_t spent[OPENER_BUDGET_COUNT]; /* The collector takes from these as time goes. */
    _Alignas(64) _Atomic uint32_t known_sites[OPENER_KNOWN_SITES]; /* Their stacks were sent. */
    _Atomic uint64_t stamps[OPENER_MAX_DESCRIPTORS];
};

enum { OPENER_TABLE_BYTES = 1 << 20 };

_Static_assert(sizeof(struct opener_table) <= OPENER_TABLE_BYTES, "the table outgrew its pages");

/* The key of a call site is odd, so it is neither of these. */
enum {
    OPENER_NO_SITE = 0, /* Closed, or opened where no hook saw it. */
    OPENER_PROBES =
        2, /* Open only for a call of the API, and no part of the profile it asks for. */
};

/* The low half counts the changes, so that the same site's next use of a number is a new stamp. */
static inline uint64_t opener_next_stamp(uint64_t previous, uint32_t site) {
    return (uint64_t)site << 32 | (uint32_t)(previous + 1);
}

static inline uint32_t opener_site(uint64_t stamp) {
    return (uint32_t)(stamp >> 32);
}
