#include "core/analysis/resolver.h"

#include "core/model/interpreted.h"

/* Deep stacks that share their roots are small in a model and large here: 1 GiB at the most. */
enum { MAX_FUNCTIONS_HELD = 1 << 28 };

void resolver_free(struct resolver *resolver) {
    array_free(&resolver->functions);
    array_free(&resolver->stacks);
    array_free(&resolver->by_name);
    array_free(&resolver->verdicts);
    resolver->model = NULL;
}

void resolver_prepare(struct resolver *resolver, const struct model *model, enum stack_form form) {
    if (resolver->model != model)
        resolver->by_name.count = 0;
    if (resolver->model != model || resolver->refined != model->frames.refined.count ||
        resolver->form != form) {
        resolver->stacks.count = resolver->functions.count = resolver->verdicts.count = 0;
        array_push(&resolver->functions, NAME_NONE);
        array_push(&resolver->functions, NAME_OTHER);
    }
    resolver->model = model;
    resolver->refined = model->frames.refined.count;
    resolver->form = form;
    array_cover(&resolver->stacks, model->stacks.links.count);
    array_cover(&resolver->by_name, model->names.texts.count);
}

static void add_function(struct resolver *resolver, name_id name, struct names *table) {
    function_id *function = &resolver->by_name.items[name];
    if (!*function)
        *function =
            names_intern(table, name ? model_text(resolver->model, name) : FRAME_NAME_UNKNOWN);
    array_push(&resolver->functions, *function);
}

static size_t frames_shown(const struct model *model, stack_id stack, enum stack_form form,
                           frame_id *frames) {
    return form & STACK_WITH_INTERPRETER ? stacks_frames(&model->stacks, stack, frames)
                                         : interpreted_stack_frames(model, stack, frames);
}

/* `is_in_run` says whether the caller was a runtime function, and is updated for the next frame. */
static line_set lines_shown(const struct model *model, frame_id frame, enum stack_form form,
                            line_set runtime, bool *is_in_run) {
    uint32_t count = form & STACK_NO_INLINED ? 1 : model->frames.all.items[frame].line_count;
    line_set folded = runtime & (runtime << 1 | *is_in_run);
    *is_in_run = line_set_has(runtime, count - 1);
    return UINT64_MAX >> (FRAME_MAX_LINES - count) & ~folded;
}

static line_set runtime_lines_cached(struct resolver *resolver, frame_id frame) {
    if (!(resolver->form & STACK_FOLDED))
        return 0;
    array_cover(&resolver->verdicts, resolver->model->frames.all.count);
    struct frame_verdict *verdict = &resolver->verdicts.items[frame];
    if (!verdict->is_known)
        *verdict = (struct frame_verdict){true, frame_runtime_lines(resolver->model, frame)};
    return verdict->runtime;
}

struct resolved_stack resolver_add(struct resolver *resolver, stack_id stack, struct names *table) {
    struct resolved_stack *resolved = &resolver->stacks.items[stack];
    if (resolver->functions.count > MAX_FUNCTIONS_HELD)
        return (struct resolved_stack){1, 1};
    const struct frames *all = &resolver->model->frames;
    frame_id frames[STACK_MAX_DEPTH];
    size_t depth = frames_shown(resolver->model, stack, resolver->form, frames),
           start = resolver->functions.count;
    bool is_in_run = false;
    for (size_t i = 0; i < depth; i++) {
        line_set shown = lines_shown(resolver->model, frames[i], resolver->form,
                                     runtime_lines_cached(resolver, frames[i]), &is_in_run);
        for (const struct source_line *line = frames_lines(all, frames[i]); shown;
             shown >>= 1, line++)
            if (shown & 1)
                add_function(resolver, line->function, table);
    }
    *resolved =
        (struct resolved_stack){(uint32_t)start, (uint32_t)(resolver->functions.count - start)};
    return *resolved;
}

void resolver_list_frames(const struct model *model, stack_id stack, enum stack_form form,
                          shown_frames *shown) {
    frame_id frames[STACK_MAX_DEPTH];
    size_t depth = frames_shown(model, stack, form, frames);
    bool is_in_run = false;
    shown->count = 0;
    for (size_t i = 0; i < depth; i++) {
        line_set runtime = form & STACK_FOLDED ? frame_runtime_lines(model, frames[i]) : 0;
        line_set lines = lines_shown(model, frames[i], form, runtime, &is_in_run);
        if (lines)
            array_push(shown, (struct shown_frame){frames[i], lines});
    }
}

void resolver_list_lines(const struct model *model, stack_id stack, enum stack_form form,
                         stack_lines *lines) {
    shown_frames shown = {0};
    resolver_list_frames(model, stack, form, &shown);
    lines->count = 0;
    array_each (frame, &shown)
        for (size_t i = 0; i < model->frames.all.items[frame->id].line_count; i++)
            if (line_set_has(frame->lines, i))
                array_push(lines, frames_lines(&model->frames, frame->id) + i);
    array_free(&shown);
}
