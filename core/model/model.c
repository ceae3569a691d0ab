#include "core/model/model.h"

#include <stdarg.h>
#include <stdio.h>

void model_init(struct model *model, size_t history_budget) {
    *model = (struct model){0};
    names_init(&model->names);
    frames_init(&model->frames);
    stacks_init(&model->stacks);
    tags_init(&model->tags);
    catalog_init(&model->catalog);
    history_init(&model->history, history_budget);
}

void model_free(struct model *model) {
    names_free(&model->names);
    frames_free(&model->frames);
    stacks_free(&model->stacks);
    tags_free(&model->tags);
    catalog_free(&model->catalog);
    history_clear(&model->history);
    array_free(&model->notices);
}

void model_notice(struct model *model, const char *format, ...) {
    if (model->notices.count >= MODEL_MAX_NOTICES)
        return;
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    name_id notice = names_intern(&model->names, text);
    array_each (known, &model->notices)
        if (*known == notice)
            return;
    array_push(&model->notices, notice);
}

struct slice *model_append(struct model *model, struct batch *batch) {
    batch_tidy(batch);
    struct slice *slice = slice_pack(batch);
    history_append(&model->history, slice);
    return slice;
}

stack_id model_named_stack(struct model *model, const char *name) {
    frame_id frame = frames_named(&model->frames, names_intern(&model->names, name));
    return stacks_intern(&model->stacks, &frame, 1);
}

tags_id model_tag(struct model *model, const char *key, const char *value) {
    struct tag tag = tags_make(&model->tags, &model->names, key, value);
    return tags_intern(&model->tags, &tag, 1);
}

const char *model_leaf_name(const struct model *model, stack_id stack) {
    const struct stack_link *link = &model->stacks.links.items[stack];
    if (link->count == 0)
        return "";
    frame_id leaf = link->frames[link->count - 1];
    return model_text(
        model,
        frames_lines(&model->frames, leaf)[model->frames.all.items[leaf].line_count - 1].function);
}
