/* What `proftop slow` prints, as text or as JSON. */
#pragma once

#include "core/analysis/resolver.h"
#include "core/analysis/slow_turns.h"

struct slow_report {
    struct turn_query query;
    struct slow_turns turns;
    name_id program;
    enum stack_form form;
    struct error gap; /* What cannot be seen; empty for nothing. */
};

void slow_write_text(const struct slow_report *report, struct buffer *out);
void slow_write_json(const struct slow_report *report, struct buffer *out);
