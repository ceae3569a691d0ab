#include "core/formats/perf_stack.h"

#include "core/base/text.h"

#include <stdio.h>

/* Enough to make a stack too deep, however much of it is inlined. */
enum { MAX_ENTRIES = (STACK_MAX_DEPTH + 1) * FRAME_MAX_LINES };

static module_id module_of(struct perf_stack *stack, struct model *model, name_id path) {
    module_id module = (module_id)map_get(&stack->modules, path);
    if (path && !module && (module = frames_add_module(&model->frames, (struct module){path})))
        map_set(&stack->modules, path, module);
    return module;
}

/* Code without a symbol is named after its file, as in "[libz.so.1]". */
static name_id name_after_file(struct model *model, name_id path) {
    const char *file = text_basename(model_text(model, path));
    char name[NAME_MAX_BYTES + 3];
    snprintf(name, sizeof name, *file == '[' ? "%s" : "[%s]", *file ? file : "unknown");
    return names_intern_bytes(&model->names, name, strlen(name));
}

void perf_stack_add(struct perf_stack *stack, struct model *model, const struct perf_frame *frame) {
    if (stack->entries.count == MAX_ENTRIES)
        return;
    name_id path = names_intern_bytes(&model->names, frame->file.start, frame->file.size);
    name_id function = names_intern_bytes(&model->names, frame->symbol.start, frame->symbol.size);
    array_push(&stack->entries, (struct perf_stack_entry){
                                    .address = frame->address,
                                    .line.function = function ?: name_after_file(model, path),
                                    .module = module_of(stack, model, path),
                                    .is_inlined = frame->is_inlined,
                                });
}

void perf_stack_set_source(struct perf_stack *stack, struct model *model,
                           const struct perf_source *source) {
    struct perf_stack_entry *entry = &array_last(&stack->entries);
    entry->line.file = names_intern_bytes(&model->names, source->file.start, source->file.size);
    entry->line.line = source->line;
    entry->is_inlined |= source->is_inlined;
}

/* A function is inlined into the next at the same address. perf also calls a function inlined whose
 * debug name is not its symbol's; that one has no next, and is a frame of its own. */
stack_id perf_stack_finish(struct perf_stack *stack, struct import *import) {
    const struct perf_stack_entry *entries = stack->entries.items;
    if (!stack->entries.count)
        return model_named_stack(import->model, FRAME_NAME_NO_STACK);
    for (size_t left = stack->entries.count; left;) {
        const struct perf_stack_entry *outer = &entries[--left];
        struct source_line lines[FRAME_MAX_LINES];
        size_t count = 0;
        lines[count++] = outer->line;
        while (left && entries[left - 1].is_inlined &&
               entries[left - 1].address == outer->address) {
            /* Past the limit the innermost function still gets the last place. */
            count -= count == FRAME_MAX_LINES;
            lines[count++] = entries[--left].line;
        }
        array_push(&import->frames, import_frame(import, outer->module, lines, count));
    }
    stack->entries.count = 0;
    return import_stack(import);
}

void perf_stack_free(struct perf_stack *stack) {
    array_free(&stack->entries);
    map_free(&stack->modules);
}
