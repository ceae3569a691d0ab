/* Reads, slice by slice, the turns and spans that a filter admits.
 *
 * A request in a program that marks spans is both a span and a turn. So that it counts once,
 * threads that have spans in the range are told by those, and the others by their turns. Threads of
 * one name go together, since history drops the ids of short-lived ones. */
#pragma once

#include "core/analysis/sample_filter.h"

struct turn_reader {
    /* After turn_reader_read: */
    turn_counts counts;
    turn_list turns; /* Kept ones. They include the slow turns that no span explains. */

    const struct model *model;
    struct sample_filter filter;
    struct tag_filter on_counts; /* The conditions that a count can be held to. Not owned. */
    struct map span_threads;
    struct batch batch;
};

void turn_reader_open(struct turn_reader *reader, const struct model *model, struct range range,
                      const struct sample_filter *filter);
/* A running turn holds only at its slice's end, so ask for those only in a range's last slice. */
void turn_reader_read(struct turn_reader *reader, size_t slice, bool with_running);
void turn_reader_close(struct turn_reader *reader);

/* Whether a kept turn is of the kind that its thread's counts are of. */
bool turn_reader_counts(const struct turn_reader *reader, const struct turn *turn);
/* Whether the filter admits a kept turn. It is held to the exact --slower-than. */
bool turn_is_admitted(const struct model *model, const struct sample_filter *filter,
                      const struct turn *turn);
/* Counts know their thread, process and span. Other tags are known only for the kept turns. */
bool turn_counts_have_key(const char *key);
