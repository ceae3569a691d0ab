#include "core/analysis/tag_filter.h"

#include <stdio.h>

#define MATCHES_MISSING "^$"

bool tag_filter_add(struct tag_filter *filter, const char *text, struct error *error) {
    size_t key_length = strcspn(text, "=");
    if (key_length == 0 || !text[key_length] || !text[key_length + 1])
        return fail(error, "give KEY=REGEX, such as state=lock, not '%s'", text);
    if (key_length > PATTERN_MAX_BYTES)
        return fail(error, "a key may have at most %d bytes", PATTERN_MAX_BYTES);
    if (filter->count == TAG_FILTER_MAX_CONDITIONS)
        return fail(error, "at most %d conditions can be given", TAG_FILTER_MAX_CONDITIONS);
    struct tag_condition condition = {0};
    memcpy(condition.key, text, key_length);
    if (!pattern_set(&condition.pattern, text + key_length + 1, error))
        return false;
    filter->conditions[filter->count++] = condition;
    return true;
}

void tag_filter_remove(struct tag_filter *filter, size_t position) {
    struct tag_condition *gone = &filter->conditions[position];
    pattern_clear(&gone->pattern);
    memmove(gone, gone + 1, (--filter->count - position) * sizeof *gone);
}

void tag_filter_clear(struct tag_filter *filter) {
    while (filter->count)
        tag_filter_remove(filter, filter->count - 1);
}

uint64_t tag_filter_digest(const struct tag_filter *filter) {
    uint64_t digest = 0;
    for (size_t i = 0; filter && i < filter->count; i++) {
        const struct tag_condition *condition = &filter->conditions[i];
        digest = map_mix(digest + map_hash(condition->key, strlen(condition->key))) +
                 map_hash(condition->pattern.text, strlen(condition->pattern.text));
    }
    if (filter && filter->slower_than.is_set)
        digest = map_mix(digest + 1 + filter->slower_than.is_inverted) +
                 took_class_of(filter->slower_than.asked_ns);
    return digest;
}

bool tag_filter_has_key(const struct tag_filter *filter, const char *key) {
    for (size_t i = 0; filter && i < filter->count; i++)
        if (strcmp(filter->conditions[i].key, key) == 0)
            return true;
    return filter && filter->slower_than.is_set && strcmp(key, TAG_TOOK) == 0;
}

/* What a task has under one key: a name with the id that goes with it, or only an id. */
struct task_value {
    bool is_known_key, is_id;
    name_id name;
    int32_t id;
};

static struct task_value task_value(const struct task *task, const char *key) {
    return strcmp(key, "thread") == 0 ? (struct task_value){true, false, task->thread, task->tid}
           : strcmp(key, "process") == 0
               ? (struct task_value){true, false, task->process, task->pid}
           : strcmp(key, "tid") == 0 ? (struct task_value){true, true, .id = task->tid}
           : strcmp(key, "pid") == 0 ? (struct task_value){true, true, .id = task->pid}
                                     : (struct task_value){0};
}

bool tag_key_is_of_task(const char *key) {
    return task_value(&(struct task){0}, key).is_known_key;
}

bool tag_key_is_of_process(const char *key) {
    return strcmp(key, "process") == 0 || strcmp(key, "pid") == 0 || strcmp(key, TAG_TITLE) == 0;
}

struct tag_filter tag_filter_part(const struct tag_filter *filter, bool of_process) {
    struct tag_filter part = {0};
    for (size_t i = 0; i < filter->count; i++)
        if (tag_key_is_of_process(filter->conditions[i].key) == of_process)
            part.conditions[part.count++] = filter->conditions[i];
    return part;
}

static const char *tag_text(const struct model *model, tags_id tags, const char *key) {
    return model_text(model, tags_value(&model->tags, tags, names_find(&model->names, key)));
}

static bool meets(const struct tag_condition *condition, const char *value) {
    return *value ? pattern_matches(&condition->pattern, value)
                  : strcmp(condition->pattern.text, MATCHES_MISSING) == 0;
}

bool tag_filter_admits_task(const struct tag_filter *filter, const struct model *model,
                            const struct task *task) {
    for (size_t i = 0; filter && i < filter->count; i++) {
        struct task_value value = task_value(task, filter->conditions[i].key);
        char id[16] = "";
        if (value.is_id && value.id)
            snprintf(id, sizeof id, "%d", value.id);
        if (value.is_known_key &&
            !meets(&filter->conditions[i], value.is_id ? id : model_text(model, value.name)))
            return false;
    }
    return true;
}

bool tag_filter_admits_completed(const struct tag_filter *filter, const struct model *model,
                                 tags_id tags, const char *key, const char *value) {
    for (size_t i = 0; filter && i < filter->count; i++) {
        const struct tag_condition *condition = &filter->conditions[i];
        const char *own = tag_text(model, tags, condition->key);
        if (!tag_key_is_of_task(condition->key) &&
            !meets(condition, *own || strcmp(condition->key, key) != 0 ? own : value))
            return false;
    }
    return true;
}

bool tag_filter_admits_tags(const struct tag_filter *filter, const struct model *model,
                            tags_id tags) {
    return !filter || (slower_than_admits(&filter->slower_than, model, tags) &&
                       tag_filter_admits_completed(filter, model, tags, "", ""));
}

bool tag_filter_admits_state(const struct tag_filter *filter, const struct model *model,
                             const struct thread_row *row) {
    return tag_filter_admits_completed(filter, model, row->tags, TAG_STATE,
                                       thread_state_name(row->state));
}

struct group_name tag_group_name(const struct model *model, const char *key,
                                 const struct task *task, tags_id tags, bool shows_ids) {
    struct group_name name;
    struct task_value of_task = task_value(task, key);
    const char *value =
        of_task.is_known_key ? model_text(model, of_task.name) : tag_text(model, tags, key);
    if (of_task.is_id && of_task.id)
        snprintf(name.text, sizeof name.text, "[%d]", of_task.id);
    else if (of_task.id && shows_ids)
        snprintf(name.text, sizeof name.text, "[%.100s %d]", value, of_task.id);
    else if (of_task.is_known_key && !of_task.is_id)
        snprintf(name.text, sizeof name.text, "[%.100s]", *value ? value : "unnamed");
    else if (!*value)
        snprintf(name.text, sizeof name.text, "[no %.250s]", key);
    else if (value == model_text(model, NAME_OTHER))
        snprintf(name.text, sizeof name.text, "%s", value);
    else
        snprintf(name.text, sizeof name.text, "[%s]", value);
    return name;
}

void tag_keys_describe(const struct model *model, struct buffer *text) {
    buffer_add_text(text, "thread, process");
    array_each (key, &model->tags.keys)
        buffer_format(text, ", %s", model_text(model, key->name));
}

bool tag_key_check(const struct model *model, const char *key, struct error *warning) {
    const struct tag_key *known = tags_find_key(&model->tags, names_find(&model->names, key));
    if (known && known->has_overflowed)
        return fail(warning, "the tag '%s' has too many values; the later ones are [other]", key);
    if (model->tags.has_overflowed && !tag_key_is_of_task(key))
        return fail(warning, "some samples lack tags: there were over %d keys or %d sets of them",
                    TAGS_MAX_KEYS, TAGS_MAX_SETS);
    if (known || tag_key_is_of_task(key))
        return true;
    struct buffer keys = {0};
    tag_keys_describe(model, &keys);
    error_set(warning, "no sample has the tag '%s'; there are: %s", key, keys.items);
    array_free(&keys);
    return false;
}
