/* Tells folded text from other text whose lines happen to end in a number. Stacks of several frames
 * settle it. Where there are hardly any, the lines must not be mostly prose or rows of a table. */
#pragma once

#include "core/formats/folded_line.h"
#include "core/formats/lines.h"

/* Counts of lines. */
struct folded_evidence {
    size_t with_callers, single_frames, near_misses, against;
    bool has_empty_stack; /* One is usual. More of them are a column of numbers. */
    size_t first_against; /* The number of that line. */
};

void folded_evidence_add(struct folded_evidence *evidence, const struct line *text,
                         enum folded_verdict verdict, const struct folded_line *line);
bool folded_evidence_suffices(const struct folded_evidence *evidence);
