/* Reads the messages that a profile has many of. */
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/formats/pprof_fields.h"
#include "core/formats/pprof_reader.h"

#include <inttypes.h>
#include <stdio.h>

static bool define(struct pprof_reader *reader, struct map *ids, uint64_t id, const char *kind) {
    if (id == 0)
        return fail(reader->error, "a %s has the id 0", kind);
    if (map_get(ids, id))
        return fail(reader->error, "%s %" PRIu64 " is defined twice", kind, id);
    if (ids->count >= FRAMES_MAX)
        return fail(reader->error, "it is over the limit of %d %ss", FRAMES_MAX, kind);
    map_set(ids, id, ids->count + 1);
    return true;
}

bool pprof_read_mapping(struct pprof_reader *reader, const void *message) {
    const Pprof__Mapping *mapping = message;
    struct model *model = reader->model;
    struct module module = {.path = pprof_string(reader, mapping->filename),
                            .build_id = pprof_string(reader, mapping->build_id),
                            .start = mapping->start,
                            .limit = mapping->limit,
                            .offset = mapping->file_offset};
    if (reader->modules.count == 0)
        model->host.name =
            names_intern(&model->names, text_basename(model_text(model, module.path)));
    array_push(&reader->modules, frames_add_module(&model->frames, module));
    return define(reader, &reader->mapping_ids, mapping->id, "mapping");
}

bool pprof_read_function(struct pprof_reader *reader, const void *message) {
    const Pprof__Function *function = message;
    name_id system_name = pprof_string(reader, function->system_name);
    struct pprof_function known = {
        .name = pprof_string(reader, function->name) ?: system_name,
        .file = pprof_string(reader, function->filename),
        .is_dropped = pruner_drops(&reader->pruner, pprof_text(reader, function->name))};
    array_push(&reader->functions, known);
    return define(reader, &reader->function_ids, function->id, "function");
}

/* What pprof calls code that has no name. */
static name_id name_of_module(struct model *model, module_id module) {
    const char *path = model_text(model, model->frames.modules.items[module].path);
    char name[NAME_MAX_BYTES + 3];
    snprintf(name, sizeof name, "[%s]", text_basename(path));
    return names_intern(&model->names, *path ? name : "<unknown>");
}

bool pprof_read_location(struct pprof_reader *reader, const void *message) {
    const Pprof__Location *location = message;
    struct model *model = reader->model;
    uint64_t mapping = map_get(&reader->mapping_ids, location->mapping_id);
    module_id module = mapping ? reader->modules.items[mapping - 1] : 0;
    struct pprof_location known = {0};
    struct source_line lines[FRAME_MAX_LINES];
    size_t count = 0;
    for (size_t i = location->n_line; i--;) {
        const Pprof__Line *line = location->line[i];
        uint64_t position = map_get(&reader->function_ids, line->function_id);
        if (!position && line->function_id)
            return fail(reader->error, "function %" PRIu64 " is used but not defined",
                        line->function_id);
        struct pprof_function function =
            position ? reader->functions.items[position - 1] : (struct pprof_function){0};
        if (function.is_dropped && !known.pruning)
            known.pruning = count ? PRUNE_CALLEES : PRUNE_WITH_CALLEES;
        if (known.pruning == PRUNE_CALLEES)
            continue;
        /* Past the limit the innermost function still gets the last place, and the flat value. */
        count -= count == FRAME_MAX_LINES;
        lines[count++] =
            (struct source_line){function.name ?: name_of_module(model, module), function.file,
                                 (uint32_t)CLAMP(line->line, 0, UINT32_MAX)};
    }
    if (count == 0)
        lines[count++] = (struct source_line){.function = name_of_module(model, module)};
    known.frame = frames_add(&model->frames, module, location->address, lines, count);
    array_push(&reader->locations, known);
    return define(reader, &reader->location_ids, location->id, "location");
}

static bool read_frames(struct pprof_reader *reader, const Pprof__Sample *sample) {
    /* pprof prunes nothing before the first frame that it keeps, lest the whole stack go. */
    bool has_kept = false, is_pruned = false;
    for (size_t i = sample->n_location_id; i--;) {
        uint64_t position = map_get(&reader->location_ids, sample->location_id[i]);
        if (!position)
            return fail(reader->error, "location %" PRIu64 " is used but not defined",
                        sample->location_id[i]);
        struct pprof_location location = reader->locations.items[position - 1];
        if (!is_pruned && !(has_kept && location.pruning == PRUNE_WITH_CALLEES))
            array_push(&reader->import.frames, location.frame);
        is_pruned |= has_kept && location.pruning;
        has_kept |= !location.pruning;
    }
    return true;
}

bool pprof_read_sample(struct pprof_reader *reader, const void *message) {
    const Pprof__Sample *sample = message;
    if (sample->n_value != reader->table.columns)
        return fail(reader->error, "a sample has %zu values for %zu sample types", sample->n_value,
                    reader->table.columns);
    if (!read_frames(reader, sample))
        return false;
    struct table_row row = {.stack = import_stack(&reader->import)};
    pprof_read_labels(reader, sample, &row);
    for (size_t i = 0; i < sample->n_value; i++)
        table_add(&reader->table, &row, i, sample->value[i]);
    reader->has_unlock_leaf |= text_ends_with(model_leaf_name(reader->model, row.stack), "nlock");
    return true;
}
