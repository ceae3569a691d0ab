/* One turn in words, for whatever shows it. */
#pragma once

#include "core/analysis/resolver.h"
#include "core/analysis/time_range.h"
#include "core/base/buffer.h"
#include "core/base/units.h"

/* "" where the tags lack the key. */
const char *turn_tag(const struct model *model, tags_id tags, const char *key);
/* The span's name; "" for a turn. */
const char *turn_span_name(const struct model *model, const struct turn *turn);
/* The part of its length that was not CPU time. That includes waiting for a CPU. */
int64_t turn_waiting_ns(const struct turn *turn);
/* The target of its longest wait that has one; "" for none. */
const char *turn_target(const struct model *model, const struct turn *turn);
/* "14:02:10.25", dated unless it is today; "+2m50s" where there is no clock. */
struct clock_text turn_start_text(const struct model *model, const struct turn *turn);
/* "63.2ms"; "~63.2ms" for an estimate, and "63.2ms+" for one that is still running. */
struct amount turn_length_text(const struct turn *turn);
/* "worker 4711". */
struct error turn_thread_text(const struct model *model, const struct turn *turn);
/* Such as "still running, estimated"; "" for a turn that was timed to its end. */
struct error turn_status(const struct turn *turn);
/* What a sample's thread was doing: "running", "sleep", "read on tcp 10.0.0.7:5432". */
struct error turn_activity(const struct model *model, tags_id tags);
/* Adds its span, what most of it was spent on, and its status: "checkout: sleep (still running)".
 */
void turn_describe(const struct model *model, const struct turn *turn, struct buffer *text);
/* Adds a stack as one line, from the innermost function that says something outwards:
 * "parse (json.c:12) < handle < ...". */
void turn_describe_stack(const struct model *model, stack_id stack, enum stack_form form,
                         size_t max_callers, struct buffer *text);
