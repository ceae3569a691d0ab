/* What `--tag KEY=REGEX` and `--group KEY` mean. Beside its tags, every sample has the keys
 * "thread", "process", "tid" and "pid", which its task supplies. */
#pragma once

#include "core/analysis/pattern.h"
#include "core/analysis/slower_than.h"
#include "core/base/buffer.h"
#include "core/model/model.h"

enum { TAG_FILTER_MAX_CONDITIONS = 16 };

struct tag_condition {
    char key[PATTERN_MAX_BYTES + 1];
    struct pattern pattern;
};

/* A sample passes where it meets every condition. A missing tag meets only "^$". */
struct tag_filter {
    struct tag_condition conditions[TAG_FILTER_MAX_CONDITIONS];
    size_t count;
    struct slower_than slower_than; /* One more condition, on `took`. */
};

/* Takes "KEY=REGEX". A failure leaves the filter as it was. */
bool tag_filter_add(struct tag_filter *filter, const char *text, struct error *error);
void tag_filter_remove(struct tag_filter *filter, size_t position);
void tag_filter_clear(struct tag_filter *filter);

/* The rest take NULL for a filter with no conditions. */

/* Equal for filters with the same conditions, and 0 for none. */
uint64_t tag_filter_digest(const struct tag_filter *filter);
bool tag_filter_has_key(const struct tag_filter *filter, const char *key);
/* Each judges the conditions on its own part of a sample. */
bool tag_filter_admits_task(const struct tag_filter *filter, const struct model *model,
                            const struct task *task);
bool tag_filter_admits_tags(const struct tag_filter *filter, const struct model *model,
                            tags_id tags);
/* Ignores `slower_than`, and takes `value` for that of `key` where the set lacks it. */
bool tag_filter_admits_completed(const struct tag_filter *filter, const struct model *model,
                                 tags_id tags, const char *key, const char *value);
/* The same for a thread's tags. Its state counts as one even where a recording has no tags. */
bool tag_filter_admits_state(const struct tag_filter *filter, const struct model *model,
                             const struct thread_row *row);

bool tag_key_is_of_task(const char *key);
/* Whether a whole process has one value of it. */
bool tag_key_is_of_process(const char *key);
/* The conditions on such keys, or the others. They stay the filter's, so do not clear them. */
struct tag_filter tag_filter_part(const struct tag_filter *filter, bool of_process);

struct group_name {
    char text[NAME_MAX_BYTES + 8];
};

/* The frame that grouping by `key` puts at the root, such as "[worker 4711]", "[poll]" or
 * "[no span]". A thread's or process's has its id only if `shows_ids`. */
struct group_name tag_group_name(const struct model *model, const char *key,
                                 const struct task *task, tags_id tags, bool shows_ids);

/* Adds the model's keys, joined by commas. */
void tag_keys_describe(const struct model *model, struct buffer *text);
/* Returns false, and says why, where a result that rests on `key` would mislead: no sample has it,
 * or some of its values were past the limit. */
bool tag_key_check(const struct model *model, const char *key, struct error *warning);
