#include "core/formats/copier.h"

name_id copier_name(struct copier *copier, name_id name) {
    const char *text = model_text(copier->source, name);
    return names_intern_bytes(&copier->import.model->names, text, strlen(text));
}

static module_id copy_module(struct copier *copier, module_id original) {
    if (!original)
        return 0;
    struct frames *frames = &copier->import.model->frames;
    struct module module = copier->source->frames.modules.items[original];
    module.path = copier_name(copier, module.path);
    module.build_id = copier_name(copier, module.build_id);
    uint64_t key = map_hash(&module, sizeof module);
    module_id id;
    for (; (id = (module_id)map_get(&copier->modules, key)); key++)
        if (memcmp(&frames->modules.items[id], &module, sizeof module) == 0)
            return id;
    if ((id = frames_add_module(frames, module)))
        map_set(&copier->modules, key, id);
    return id;
}

static frame_id copy_frame(struct copier *copier, frame_id original) {
    struct frames *frames = &copier->import.model->frames;
    struct frame frame = copier->source->frames.all.items[original];
    struct source_line lines[FRAME_MAX_LINES];
    size_t size = frame.line_count * sizeof *lines;
    memcpy(lines, frames_lines(&copier->source->frames, original), size);
    for (size_t i = 0; i < frame.line_count; i++) {
        lines[i].function = copier_name(copier, lines[i].function);
        lines[i].file = copier_name(copier, lines[i].file);
    }
    frame.module = copy_module(copier, frame.module);
    uint64_t key = map_hash(lines, size) ^ map_hash(&frame.address, sizeof frame.address);
    frame_id id;
    for (; (id = (frame_id)map_get(&copier->frames, key)); key++) {
        const struct frame *known = &frames->all.items[id];
        if (known->module == frame.module && known->address == frame.address &&
            known->line_count == frame.line_count &&
            memcmp(frames_lines(frames, id), lines, size) == 0)
            return id;
    }
    if ((id = frames_add(frames, frame.module, frame.address, lines, frame.line_count)))
        map_set(&copier->frames, key, id);
    return id;
}

void copier_turn_to(struct copier *copier, const struct model *source) {
    copier->source = source;
    map_clear(&copier->copied_frames);
    for (module_id id = 1; id < source->frames.modules.count; id++)
        copy_module(copier, id);
}

stack_id copier_stack(struct copier *copier, stack_id stack) {
    frame_id frames[STACK_MAX_DEPTH];
    size_t depth = stacks_frames(&copier->source->stacks, stack, frames);
    for (size_t i = 0; i < depth; i++) {
        frame_id copy = (frame_id)map_get(&copier->copied_frames, frames[i]);
        if (!copy && (copy = copy_frame(copier, frames[i])))
            map_set(&copier->copied_frames, frames[i], copy);
        array_push(&copier->import.frames, copy);
    }
    return import_stack(&copier->import);
}

tags_id copier_tags(struct copier *copier, tags_id tags) {
    const struct model *source = copier->source;
    struct model *model = copier->import.model;
    struct tag_list list = tags_list(&source->tags, tags);
    struct tag copies[TAGS_MAX_KEYS];
    for (size_t i = 0; i < list.count; i++) {
        copies[i] = tags_make(&model->tags, &model->names, model_text(source, list.items[i].key),
                              model_text(source, list.items[i].value));
        if (copies[i].key && tags_find_key(&source->tags, list.items[i].key)->is_numeric)
            tags_find_key(&model->tags, copies[i].key)->is_numeric = true;
    }
    return tags_intern(&model->tags, copies, list.count);
}

void copier_free(struct copier *copier) {
    import_free(&copier->import);
    map_free(&copier->copied_frames);
    map_free(&copier->modules);
    map_free(&copier->frames);
}
