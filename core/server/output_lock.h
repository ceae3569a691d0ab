/* The right to write PROFTOP_OUTPUT. A hidden lock file lies beside it from its first write until
 * the run ends well, and the writer holds a flock on that. So a lock file that nobody holds marks
 * the output as a crash's record, even where the collector was killed before it knew of the crash.
 */
#pragma once

#include "core/base/buffer.h"
#include "core/base/error.h"

struct output_lock {
    char *lock_file; /* NULL while it is not held. */
    int fd;
};

/* The word in the name of a profile of a run that is still going. */
#define OUTPUT_PARTIAL "partial"

/* Makes "last.WORD.svg" of "last.svg". */
void output_sibling_name(struct buffer *name, const char *path, const char *word);

enum lock_result { OUTPUT_LOCK_TAKEN, OUTPUT_LOCK_BUSY, OUTPUT_LOCK_FAILED };

/* First moves a crash's record aside, to the name that it then leaves in `kept`. */
enum lock_result output_lock_acquire(struct output_lock *lock, const char *path,
                                     struct buffer *kept, struct error *error);
void output_lock_release(struct output_lock *lock, bool is_crash);
