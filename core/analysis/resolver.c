#include "core/analysis/resolver.h"

/* Deep stacks that share their roots are small in a model and large here: 1 GiB at the most. */
enum { MAX_FUNCTIONS_HELD = 1 << 28 };

void resolver_free(struct resolver *resolver) {
    array_free(&resolver->functions);
    array_free(&resolver->stacks);
    array_free(&resolver->by_name);
    resolver->model = NULL;
}

void resolver_prepare(struct resolver *resolver, const struct model *model, bool hides_inlined) {
    if (resolver->model != model)
        resolver->by_name.count = 0;
    if (resolver->model != model || resolver->refined != model->frames.refined.count ||
        resolver->hides_inlined != hides_inlined) {
        resolver->stacks.count = resolver->functions.count = 0;
        array_push(&resolver->functions, NAME_NONE);
        array_push(&resolver->functions, NAME_OTHER);
    }
    resolver->model = model;
    resolver->refined = model->frames.refined.count;
    resolver->hides_inlined = hides_inlined;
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

struct resolved_stack resolver_resolve(struct resolver *resolver, stack_id stack,
                                       struct names *table) {
    struct resolved_stack *resolved = &resolver->stacks.items[stack];
    if (resolved->offset)
        return *resolved;
    if (resolver->functions.count > MAX_FUNCTIONS_HELD)
        return (struct resolved_stack){1, 1};
    const struct frames *all = &resolver->model->frames;
    frame_id frames[STACK_MAX_DEPTH];
    size_t depth = stacks_frames(&resolver->model->stacks, stack, frames),
           start = resolver->functions.count;
    for (size_t i = 0; i < depth; i++) {
        const struct source_line *lines = frames_lines(all, frames[i]);
        size_t count = resolver->hides_inlined ? 1 : all->all.items[frames[i]].line_count;
        for (size_t k = 0; k < count; k++)
            add_function(resolver, lines[k].function, table);
    }
    *resolved =
        (struct resolved_stack){(uint32_t)start, (uint32_t)(resolver->functions.count - start)};
    return *resolved;
}

void resolver_list_lines(const struct model *model, stack_id stack, bool hides_inlined,
                         stack_lines *lines) {
    frame_id frames[STACK_MAX_DEPTH];
    size_t depth = stacks_frames(&model->stacks, stack, frames);
    lines->count = 0;
    for (size_t i = 0; i < depth; i++) {
        size_t count = hides_inlined ? 1 : model->frames.all.items[frames[i]].line_count;
        for (size_t k = 0; k < count; k++)
            array_push(lines, frames_lines(&model->frames, frames[i]) + k);
    }
}
