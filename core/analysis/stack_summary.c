#include "core/analysis/stack_summary.h"

#include "core/analysis/resolver.h"
#include "core/base/text.h"

const char *frame_module_name(const struct model *model, frame_id frame) {
    module_id module = model->frames.all.items[frame].module;
    return text_basename(model_text(model, model->frames.modules.items[module].path));
}

bool frame_is_system(const struct model *model, frame_id frame) {
    static const char *const libraries[] = {"libc.so",   "libc-",    "libpthread",
                                            "libstdc++", "ld-linux", "[vdso]"};
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        if (text_starts_with(frame_module_name(model, frame), libraries[i]))
            return true;
    return false;
}

static const char *innermost_name(const struct model *model, frame_id frame) {
    uint32_t count = model->frames.all.items[frame].line_count;
    return model_text(model, frames_lines(&model->frames, frame)[count - 1].function);
}

const char *stack_summary_function(const struct model *model, stack_id stack, bool skips_system) {
    const struct stack_link *links = model->stacks.links.items;
    for (const struct stack_link *link = &links[stack]; link->count && skips_system;
         link = &links[link->parent])
        for (size_t i = link->count; i--;)
            if (!frame_is_system(model, link->frames[i]) &&
                strcmp(innermost_name(model, link->frames[i]), FRAME_NAME_CUT) != 0)
                return innermost_name(model, link->frames[i]);
    return model_leaf_name(model, stack);
}

bool stack_summary_matches(const struct model *model, stack_id stack,
                           const struct pattern *pattern) {
    stack_lines lines = {0};
    bool is_found = false;
    resolver_list_lines(model, stack, false, &lines);
    array_each (line, &lines)
        is_found = is_found || pattern_matches(pattern, model_text(model, (*line)->function));
    array_free(&lines);
    return is_found;
}
