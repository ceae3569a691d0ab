/* The right to write PROFTOP_OUTPUT. A hidden mark lies beside the file from its first write until
 * the run ends well, and its writer keeps it locked. So a mark that nobody holds says that the file
 * is a crash's record, even where the collector was killed before it knew of the crash. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/error.h"

struct claim {
    char *mark; /* NULL while it is not held. */
    int fd;
};

/* The word in the name of a profile of a run that is still going. */
#define CLAIM_PARTIAL "partial"

/* Makes "last.WORD.svg" of "last.svg". */
void claim_name_beside(struct buffer *name, const char *path, const char *word);

enum claim_result { CLAIM_TAKEN, CLAIM_BUSY, CLAIM_FAILED };

/* First moves a crash's record aside, to the name that it then leaves in `kept`. */
enum claim_result claim_take(struct claim *claim, const char *path, struct buffer *kept,
                             struct error *error);
void claim_release(struct claim *claim, bool is_crash);
