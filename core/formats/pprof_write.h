/* pprof for a scraper, which tells the kinds of profile apart by their headers. */
#pragma once

#include "core/formats/save.h"

enum pprof_form {
    PPROF_RANGE,  /* Stamped with its start, and has a duration: a file, or Go's CPU profile. */
    PPROF_CHANGE, /* Stamped with its end, as Go's other profiles are with `seconds`. */
    /* Stamped with its end, and has no duration, which would mark it as a change to add up. */
    PPROF_SO_FAR,
};

struct pprof_options {
    enum pprof_form form;
    int64_t clock_shift; /* Milliseconds to add to the stamp. */
    const char *remark;  /* Optional: a comment that pprof shows. */
};

void pprof_write(struct selection *selection, struct pprof_options options, struct buffer *out);
