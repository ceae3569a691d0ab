/* What the parts of the pprof reader share. */
#pragma once

#include "core/base/error.h"
#include "core/formats/import.h"
#include "core/formats/pprof_prune.h"
#include "core/formats/profile.pb-c.h"

struct pprof_function {
    name_id name, file;
    bool is_dropped;
};

enum pruning { PRUNE_NOTHING, PRUNE_CALLEES, PRUNE_WITH_CALLEES };

struct pprof_location {
    frame_id frame;
    enum pruning pruning;
};

struct pprof_reader {
    struct model *model;
    struct error *error;
    ARRAY(name_id) strings;
    bool has_bad_string;
    struct pruner pruner;
    ARRAY(struct pprof_function) functions;
    ARRAY(struct pprof_location) locations;
    ARRAY(module_id) modules;
    struct map function_ids, location_ids, mapping_ids; /* To positions, counted from 1. */
    struct import import;
    struct table table;
    bool has_base, has_unlock_leaf;
};

/* An index out of range gives NAME_NONE, and fails the file in the end. */
static inline name_id pprof_string(struct pprof_reader *reader, int64_t index) {
    if ((uint64_t)index < reader->strings.count)
        return reader->strings.items[index];
    reader->has_bad_string = true;
    return NAME_NONE;
}

static inline const char *pprof_text(struct pprof_reader *reader, int64_t index) {
    return model_text(reader->model, pprof_string(reader, index));
}

/* Each takes one decoded message, and needs those of the kinds before it. */
bool pprof_read_mapping(struct pprof_reader *reader, const void *message);
bool pprof_read_function(struct pprof_reader *reader, const void *message);
bool pprof_read_location(struct pprof_reader *reader, const void *message);
bool pprof_read_sample(struct pprof_reader *reader, const void *message);
/* Sets the row's task and tags. */
void pprof_read_labels(struct pprof_reader *reader, const Pprof__Sample *sample,
                       struct table_row *row);
