#include "core/formats/import.h"

#include "core/base/numbers.h"

frame_id import_frame(struct import *import, module_id module, const struct source_line *lines,
                      size_t count) {
    struct frames *frames = &import->model->frames;
    size_t size = count * sizeof *lines;
    uint64_t key = map_hash(lines, size) + map_mix(module);
    frame_id id;
    for (; (id = (frame_id)map_get(&import->frame_ids, key)); key++)
        if (frames->all.items[id].module == module && frames->all.items[id].line_count == count &&
            memcmp(frames_lines(frames, id), lines, size) == 0)
            return id;
    id = frames_add(frames, module, 0, lines, count);
    if (id != FRAME_OTHER)
        map_set(&import->frame_ids, key, id);
    return id;
}

stack_id import_stack(struct import *import) {
    struct model *model = import->model;
    frame_id *frames = import->frames.items;
    size_t depth = import->frames.count;
    import->frames.count = 0;
    if (depth > STACK_MAX_DEPTH) {
        frames += depth - STACK_MAX_DEPTH;
        depth = STACK_MAX_DEPTH;
        frames[0] = frames_named(&model->frames, names_intern(&model->names, FRAME_NAME_CUT));
        import->too_deep++;
    }
    stack_id stack = stacks_intern(&model->stacks, frames, depth);
    import->too_many += stack == STACK_OTHER && model->stacks.links.count >= model->stacks.limit;
    return stack;
}

void import_measure(struct profile *profile, struct measure measure, bool is_state) {
    profile->measures[profile->measure_count] = (struct measure){
        .name = measure.name,
        .unit = measure.unit,
        .track = (track_id)((is_state ? TRACK_FIRST_CUSTOM : TRACK_FIRST_IMPORTED) +
                            profile->measure_count),
        .scale = MAX(measure.scale, 1),
    };
    profile->measure_count++;
}

void import_end(struct import *import) {
    struct model *model = import->model;
    /* No more stacks will be interned, so free the index, which is as large as the stacks. */
    map_free(&model->stacks.ids);
    if (import->too_deep)
        model_notice(model, "stacks cut at the root to the limit of %d frames: %zu",
                     STACK_MAX_DEPTH, import->too_deep);
    if (import->too_many)
        model_notice(model, "stacks counted as [other] for lack of room: %zu", import->too_many);
    if (model->frames.all.count >= FRAMES_MAX || model->names.has_overflowed)
        model_notice(model,
                     "functions past the limit of %d, or %d MiB of names, are shown as [other]",
                     FRAMES_MAX, NAMES_MAX_BYTES >> 20);
}

void import_finish(struct import *import, const struct profile *profile, struct batch *batch) {
    import_end(import);
    catalog_add_profile(&import->model->catalog, profile);
    model_append(import->model, batch);
}

void import_finish_table(struct import *import, const struct profile *profile,
                         const struct table *table, int64_t milliseconds) {
    struct batch batch = {.to = CLAMP(milliseconds, 0, RANGE_END - 1)};
    for (size_t column = 0; column < table->columns; column++)
        array_each (row, &table->rows) {
            struct sample sample = {.task = row->task,
                                    .stack = row->stack,
                                    .tags = row->tags,
                                    .track = profile->measures[column].track,
                                    .value = table_values(table, row)[column]};
            if (sample.value)
                array_push(&batch.samples, sample);
        }
    import_finish(import, profile, &batch);
    batch_free(&batch);
}

void import_free(struct import *import) {
    array_free(&import->frames);
    map_free(&import->frame_ids);
}
