/* Splits a pprof file into its top-level fields. Decoding these one at a time takes little memory,
 * where the whole message at once can take fifty times its size. */
#pragma once

#include "core/model/slice.h"

/* As in profile.proto. */
enum pprof_field_number {
    PPROF_SAMPLE_TYPE = 1,
    PPROF_SAMPLE,
    PPROF_MAPPING,
    PPROF_LOCATION,
    PPROF_FUNCTION,
    PPROF_STRING,
    PPROF_TIME = 9,
    PPROF_PERIOD_TYPE = 11,
    PPROF_COMMENT = 13,
    PPROF_LAST_FIELD = 14,
};

struct pprof_field {
    uint64_t number;
    const uint8_t *start, *contents, *end; /* `start` is at the tag. */
};

enum pprof_step { PPROF_FIELD, PPROF_END, PPROF_CUT_OFF, PPROF_MALFORMED };

static inline struct slice_cursor pprof_fields(const char *bytes, size_t size) {
    return (struct slice_cursor){(const uint8_t *)bytes, (const uint8_t *)bytes + size, false};
}

enum pprof_step pprof_next_field(struct slice_cursor *cursor, struct pprof_field *field);
/* Whether these could be the first bytes of a profile. */
bool pprof_fields_look_right(const char *head, size_t size);

/* Sample types do not tell a mutex profile from a block profile, nor mmap from heap, so the name
 * goes into a comment. pprof does not show those that start with '#'. */
#define PPROF_TYPE_COMMENT "#proftop-type="
/* In milliseconds, for a profile whose header must have no duration. */
#define PPROF_LENGTH_COMMENT "#proftop-length="
/* "N/MS": whole runs of a command, and their length, which shows a merge by another tool. */
#define PPROF_RUNS_COMMENT "#proftop-runs="
#define PPROF_BASE_LABEL "pprof::base"
