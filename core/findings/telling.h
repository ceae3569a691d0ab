/* Findings as text and as JSON, each with the command that shows its evidence. */
#pragma once

#include "core/base/buffer.h"
#include "core/findings/findings.h"
#include "core/findings/place.h"

/* How a command can get the same samples. */
struct findings_source {
    const char *const *words; /* Name the source on a command line. Ends with NULL. */
    bool has_history;         /* Else it samples afresh, so that times do not apply. */
    bool has_same_pids;
    const char *group_key; /* Divide each finding's evidence by this; or NULL. */
    bool follows_event;    /* The text comes after word of a crash, or the like. */
};

/* "since 14:02:10", or "from 14:02:10 to 14:05:00" for what is over. */
struct phrase finding_tell_time(const struct model *model, const struct finding *finding);
/* What was looked at; and then a line for each thing that could not be seen. */
void findings_tell_scope(const struct findings *findings, struct buffer *out);
void findings_write_text(const struct findings *findings, const struct findings_source *source,
                         struct buffer *out);
void findings_write_json(const struct findings *findings, const struct findings_source *source,
                         struct buffer *out);
