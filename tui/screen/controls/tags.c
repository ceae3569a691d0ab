/* The keys that filter and group by tags, as --tag and --group do. */
#include "core/analysis/tag_values.h"
#include "core/base/text.h"
#include "tui/screen/controls/handlers.h"

#include <stdio.h>

/* About what the rows above the prompt can show. */
enum { NOTE_BYTES = 240, VALUE_WIDTH = 40 };

static void describe_values(const struct viewer *viewer, const char *key, struct buffer *note) {
    struct query query = viewer_query(viewer, NULL);
    tag_values values = {0};
    int64_t total = tag_values_list(&query.dataset, &query.filter, key, &values);
    size_t listed = 0;
    for (; listed < values.count && note->count < NOTE_BYTES; listed++) {
        const struct tag_value *value = &values.items[listed];
        const char *name = model_text(viewer->model, value->name);
        size_t size = pen_fit(name, VALUE_WIDTH);
        buffer_format(note, "%s %.*s%s", listed ? "," : "", (int)size, name, name[size] ? "~" : "");
        if (value->total)
            buffer_format(note, " (%.0f%%)", percent(value->total, total));
    }
    if (listed < values.count)
        buffer_format(note, ", and %zu more", values.count - listed);
    if (!listed)
        buffer_add_text(note, " none to list");
    array_free(&values);
}

/* Lists the keys, and once one is typed its values. */
static void update_note(struct viewer *viewer, const char *text) {
    struct buffer key = {0}, note = {0};
    buffer_format(&key, "%.*s", (int)MIN(strcspn(text, "="), PATTERN_MAX_BYTES), text);
    bool has_key =
        text[key.count] == '=' &&
        (tag_key_is_of_task(key.items) ||
         tags_find_key(&viewer->model->tags, names_find(&viewer->model->names, key.items)));
    if (has_key)
        buffer_format(&note, "Values of %s:", key.items);
    else
        buffer_add_text(&note,
                        "KEY=REGEX; empty takes all off. Type = to see a key's values. Keys: ");
    /* Values take a pass over the range, so they are listed once and not at each letter. */
    if (!text_starts_with(viewer->prompt.note, note.items)) {
        if (has_key)
            describe_values(viewer, key.items, &note);
        else
            tag_keys_describe(viewer->model, &note);
        snprintf(viewer->prompt.note, sizeof viewer->prompt.note, "%s", note.items);
    }
    array_free(&key);
    array_free(&note);
}

static bool accept_condition(struct viewer *viewer, const char *text, struct error *error) {
    struct error warning;
    if (!*text) {
        tag_filter_clear(&viewer->tags);
        viewer_set(viewer, CHOICE_TAG, false);
        return true;
    }
    if (!viewer_add_tag(viewer, text, error))
        return false;
    if (!tag_key_check(viewer->model, viewer->tags.conditions[viewer->tags.count - 1].key,
                       &warning))
        viewer_say(viewer, STYLE_WARNING, "%s", warning.message);
    return true;
}

void tags_prompt(struct viewer *viewer, enum action action) {
    static const struct prompt_kind kind = {.accept = accept_condition, .change = update_note};
    prompt_open(&viewer->prompt, &kind, "Tag: ", "");
    update_note(viewer, "");
}

/* The groupings in the order that `o` goes through them; "" past the last. */
static const char *group_key_at(const struct model *model, size_t position) {
    static const char *const of_tasks[] = {"thread", "process"};
    if (position < COUNT_OF(of_tasks))
        return of_tasks[position];
    position -= COUNT_OF(of_tasks);
    return position < model->tags.keys.count
               ? model_text(model, model->tags.keys.items[position].name)
               : "";
}

void tags_next_grouping(struct viewer *viewer, enum action action) {
    const struct model *model = viewer->model;
    struct buffer list = {0};
    size_t next = 0;
    if (viewer_has(viewer, CHOICE_GROUPING))
        while (*group_key_at(model, next) &&
               strcmp(group_key_at(model, next++), viewer->group_key) != 0)
            continue;
    viewer_group_by(viewer, group_key_at(model, next));
    for (size_t i = 0; *group_key_at(model, i); i++)
        buffer_format(&list, i == next ? " [%s]" : " %s", group_key_at(model, i));
    if (model->tags.keys.count && *viewer->group_key)
        viewer_say(viewer, STYLE_PLAIN, "Group by:%s", list.items);
    array_free(&list);
}
