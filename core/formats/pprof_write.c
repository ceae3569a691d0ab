#include "core/formats/pprof_write.h"

#include "core/analysis/dataset.h"
#include "core/analysis/scaling.h"
#include "core/base/clock.h"
#include "core/base/gzip.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/formats/pprof_fields.h"
#include "core/formats/profile.pb-c.h"
#include "core/formats/table.h"

#include <inttypes.h>

#define SIZE_LABEL "bytes"

enum { PIECE = 65536, MAX_LABELS = TAGS_MAX_KEYS + 6 };

/* Concatenated protobuf messages parse as one merged message, so each part is written as a Profile
 * of its own when it is first needed. */
struct pprof_writer {
    struct selection *selection;
    struct pprof_options options;
    bool has_lasting_labels;
    struct table table;
    struct names strings;
    struct map mappings, functions, locations; /* To their ids. */
    shown_frames frames;
    ARRAY(uint64_t) stack;
    struct buffer packed, *out;
    struct gzip gzip;
};

/* The high half of the key of a mapping or location. */
enum origin { FROM_DATASET, FROM_BASE, FROM_GROUP };

static void emit(struct pprof_writer *writer, Pprof__Profile part) {
    struct buffer *packed = &writer->packed;
    part.base.descriptor = &pprof__profile__descriptor;
    size_t size = pprof__profile__get_packed_size(&part);
    array_reserve(packed, size);
    packed->count += pprof__profile__pack(&part, (uint8_t *)packed->items + packed->count);
    if (packed->count >= PIECE) {
        gzip_add(&writer->gzip, packed->items, packed->count, GZIP_MORE, writer->out);
        packed->count = 0;
    }
}

static int64_t string(struct pprof_writer *writer, const char *text) {
    return names_intern(&writer->strings, text);
}

/* Returns false where the key has an id already. */
static bool assign_id(struct map *ids, uint64_t key, uint64_t *id) {
    if ((*id = map_get(ids, key)))
        return false;
    map_set(ids, key, *id = ids->count + 1);
    return true;
}

static enum origin origin_of(const struct pprof_writer *writer, const struct model *model) {
    return model == writer->selection->query.dataset.model ? FROM_DATASET : FROM_BASE;
}

static uint64_t mapping_id(struct pprof_writer *writer, const struct model *model, module_id id) {
    Pprof__Mapping mapping = PPROF__MAPPING__INIT;
    if (!assign_id(&writer->mappings, map_pair(origin_of(writer, model), id), &mapping.id))
        return mapping.id;
    const struct module *module = &model->frames.modules.items[id];
    mapping.start = module->start;
    mapping.limit = module->limit;
    mapping.file_offset = module->offset;
    mapping.filename = string(writer, model_text(model, id ? module->path : model->host.name));
    mapping.build_id = string(writer, model_text(model, module->build_id));
    /* Without this flag pprof would look for the binary, to symbolize the frames again. */
    mapping.has_functions = mapping.has_filenames = mapping.has_line_numbers = true;
    mapping.has_inline_frames = true;
    emit(writer, (Pprof__Profile){.n_mapping = 1, .mapping = &(Pprof__Mapping *){&mapping}});
    return mapping.id;
}

/* With no system name, pprof shows the name as it is rather than strip its arguments. */
static uint64_t function_id_of(struct pprof_writer *writer, const char *name, const char *file) {
    Pprof__Function function = PPROF__FUNCTION__INIT;
    function.name = string(writer, *name ? name : FRAME_NAME_UNKNOWN);
    function.filename = string(writer, file);
    if (assign_id(&writer->functions,
                  map_pair((uint32_t)function.name, (uint32_t)function.filename), &function.id))
        emit(writer,
             (Pprof__Profile){.n_function = 1, .function = &(Pprof__Function *){&function}});
    return function.id;
}

static uint64_t location_id(struct pprof_writer *writer, const struct model *model,
                            struct shown_frame shown) {
    Pprof__Location location = PPROF__LOCATION__INIT;
    /* A frame has two locations where only some of its callers fold its outermost function. */
    uint32_t key = shown.id << 1 | line_set_has(shown.lines, 0);
    if (!assign_id(&writer->locations, map_pair(origin_of(writer, model), key), &location.id))
        return location.id;
    const struct frame *frame = &model->frames.all.items[shown.id];
    Pprof__Line lines[FRAME_MAX_LINES], *pointers[FRAME_MAX_LINES];
    location.mapping_id = frame->module ? mapping_id(writer, model, frame->module) : 0;
    location.address = frame->address;
    location.line = pointers;
    for (size_t at = frame->line_count; at--;) {
        if (!line_set_has(shown.lines, at))
            continue;
        const struct source_line *line = frames_lines(&model->frames, shown.id) + at;
        size_t i = location.n_line++;
        pprof__line__init(pointers[i] = &lines[i]);
        lines[i].function_id = function_id_of(writer, model_text(model, line->function),
                                              model_text(model, line->file));
        lines[i].line = line->line;
    }
    emit(writer, (Pprof__Profile){.n_location = 1, .location = &(Pprof__Location *){&location}});
    return location.id;
}

static uint64_t group_location_id(struct pprof_writer *writer, function_id group) {
    Pprof__Location location = PPROF__LOCATION__INIT;
    if (!assign_id(&writer->locations, map_pair(FROM_GROUP, group), &location.id))
        return location.id;
    Pprof__Line line = PPROF__LINE__INIT, *lines = &line;
    line.function_id = function_id_of(writer, selection_name(writer->selection, group), "");
    location.n_line = 1;
    location.line = &lines;
    emit(writer, (Pprof__Profile){.n_location = 1, .location = &(Pprof__Location *){&location}});
    return location.id;
}

/* Go's heap samples carry the size of their blocks. Here that is the mean size; 0 for no heap. */
static int64_t block_size(const struct pprof_writer *writer, const int64_t *values) {
    const struct model *model = writer->selection->query.dataset.model;
    const struct measure *const *measures = writer->table.measures;
    for (size_t i = 0; i + 1 < writer->table.columns; i++)
        if (values[i] && text_ends_with(model_text(model, measures[i]->name), "_objects") &&
            text_ends_with(model_text(model, measures[i + 1]->name), "_space"))
            return magnitude(rounded((double)values[i + 1] / (double)values[i]));
    return 0;
}

struct labels {
    Pprof__Label all[MAX_LABELS], *pointers[MAX_LABELS];
    size_t count;
};

static void add_label(struct pprof_writer *writer, struct labels *labels, const char *key,
                      const char *text, int64_t number, const char *unit) {
    if (!*text && !number && !*unit)
        return;
    Pprof__Label *label = labels->pointers[labels->count] = &labels->all[labels->count];
    labels->count++;
    pprof__label__init(label);
    label->key = string(writer, key);
    label->str = string(writer, text);
    label->num = number;
    label->num_unit = string(writer, unit);
}

/* Returns whether one of them is the size of a block. */
static bool add_tags(struct pprof_writer *writer, struct labels *labels, const struct model *model,
                     tags_id tags) {
    struct tag_list list = tags_list(&model->tags, tags);
    bool has_size = false;
    array_each (tag, &list) {
        const char *key = model_text(model, tag->key), *value = model_text(model, tag->value);
        bool is_size = strcmp(key, SIZE_LABEL) == 0;
        char *unit;
        int64_t number = strtoll(value, &unit, 10);
        bool is_number = (is_size || tags_find_key(&model->tags, tag->key)->is_numeric) &&
                         unit != value && (!*unit || (*unit == ' ' && !strchr(unit, ',')));
        if (is_number)
            add_label(writer, labels, key, "", number, unit + (*unit == ' '));
        else if (!is_size || tag->value != NAME_OTHER)
            add_label(writer, labels, key, value, 0, "");
        has_size |= is_size && tag->value != NAME_OTHER;
    }
    return has_size;
}

static void write_sample(struct pprof_writer *writer, const struct table_row *row) {
    const struct model *model = table_model(writer->selection, row);
    resolver_list_frames(model, row->stack, query_stack_form(&writer->selection->query),
                         &writer->frames);
    writer->stack.count = 0;
    for (size_t depth = writer->frames.count; depth--;)
        array_push(&writer->stack, location_id(writer, model, writer->frames.items[depth]));
    if (row->group)
        array_push(&writer->stack, group_location_id(writer, row->group));

    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    sample.n_location_id = writer->stack.count;
    sample.location_id = writer->stack.items;
    sample.n_value = writer->table.columns;
    sample.value = table_values(&writer->table, row);
    struct labels labels;
    labels.count = 0;
    add_label(writer, &labels, "thread", model_text(model, row->task.thread), 0, "");
    add_label(writer, &labels, "tid", "", row->task.tid, "");
    add_label(writer, &labels, "process", model_text(model, row->task.process), 0, "");
    add_label(writer, &labels, "pid", "", row->task.pid, "");
    if (!add_tags(writer, &labels, model, row->tags) && !writer->has_lasting_labels)
        add_label(writer, &labels, SIZE_LABEL, "", block_size(writer, sample.value), "");
    add_label(writer, &labels, PPROF_BASE_LABEL, row->is_base ? "true" : "", 0, "");
    sample.n_label = labels.count;
    sample.label = labels.pointers;
    emit(writer, (Pprof__Profile){.n_sample = 1, .sample = &(Pprof__Sample *){&sample}});
}

static Pprof__ValueType value_type(struct pprof_writer *writer, name_id name, name_id unit) {
    const struct model *model = writer->selection->query.dataset.model;
    Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;
    type.type = string(writer, model_text(model, name));
    type.unit = string(writer, model_text(model, unit));
    return type;
}

static int64_t nanoseconds(int64_t milliseconds) {
    return CLAMP(milliseconds, 0, INT64_MAX / MILLISECOND) * MILLISECOND;
}

static double dataset_total(const struct table *table, size_t column) {
    double total = 0;
    array_each (row, &table->rows)
        if (!row->is_base)
            total += (double)table_values(table, row)[column];
    return total;
}

/* Readers compute time as samples times period. Our samples each weigh the time since the previous
 * one, whatever rate was asked for, so the period written is their mean weight. */
static int64_t period_of(const struct pprof_writer *writer) {
    const struct dataset *dataset = &writer->selection->query.dataset;
    const struct table *table = &writer->table;
    name_id unit = dataset->profile->period_unit;
    if (!dataset->profile->period_name)
        return 1;
    double samples = 0, time = 0;
    for (size_t i = 0; i < table->columns; i++) {
        const struct measure *measure = table->measures[i];
        if (measure->unit == unit && time == 0)
            time = dataset_total(table, i);
        else if (strcmp(model_text(dataset->model, measure->name), "samples") == 0)
            samples = dataset_total(table, i);
    }
    bool is_timed = units_nanoseconds(model_text(dataset->model, unit));
    return is_timed && samples > 0 && time >= samples ? rounded(time / samples)
                                                      : dataset_period(dataset);
}

static void write_comment(struct pprof_writer *writer, const char *text) {
    emit(writer, (Pprof__Profile){.n_comment = 1, .comment = &(int64_t){string(writer, text)}});
}

static void write_comments(struct pprof_writer *writer, int64_t length) {
    const struct dataset *dataset = &writer->selection->query.dataset;
    struct buffer text = {0};
    buffer_format(&text, PPROF_TYPE_COMMENT "%s",
                  model_text(dataset->model, dataset->profile->name));
    write_comment(writer, text.items);
    if (writer->options.form == PPROF_SO_FAR) {
        text.count = 0;
        buffer_format(&text, PPROF_LENGTH_COMMENT "%" PRId64, length);
        write_comment(writer, text.items);
    }
    if (scaling_whole_runs(dataset) && !writer->selection->query.base.model) {
        text.count = 0;
        buffer_format(&text, PPROF_RUNS_COMMENT "%" PRId64 "/%" PRId64, scaling_whole_runs(dataset),
                      length);
        write_comment(writer, text.items);
    }
    if (writer->options.remark)
        write_comment(writer, writer->options.remark);
    array_free(&text);
}

static void write_header(struct pprof_writer *writer) {
    const struct dataset *dataset = &writer->selection->query.dataset;
    const struct profile *profile = dataset->profile;
    for (size_t i = 0; i < writer->table.columns; i++) {
        const struct measure *measure = writer->table.measures[i];
        Pprof__ValueType type = value_type(writer, measure->name, measure->unit);
        emit(writer,
             (Pprof__Profile){.n_sample_type = 1, .sample_type = &(Pprof__ValueType *){&type}});
    }
    const struct measure *measure = dataset_measure(dataset);
    Pprof__ValueType chosen = value_type(writer, measure->name, measure->unit);
    Pprof__ValueType period = profile->period_name
                                  ? value_type(writer, profile->period_name, profile->period_unit)
                                  : chosen;
    struct range covered = writer->selection->covered;
    enum pprof_form form = writer->options.form;
    int64_t started = dataset->model->host.started, length = covered.to - covered.from;
    int64_t stamp =
        started + writer->options.clock_shift + (form == PPROF_RANGE ? covered.from : covered.to);
    emit(writer,
         (Pprof__Profile){.default_sample_type = chosen.type,
                          .period_type = &period,
                          .period = period_of(writer),
                          .time_nanos = started ? nanoseconds(stamp) : 0,
                          .duration_nanos = form == PPROF_SO_FAR ? 0 : nanoseconds(length)});
    write_comments(writer, length);
}

/* pprof takes the first mapping to be the program. Match by prefix, since the kernel cuts a
 * process's name to 15 bytes. */
static module_id main_module(const struct model *model) {
    for (module_id id = 1; id < model->frames.modules.count; id++)
        if (text_starts_with(text_basename(model_text(model, model->frames.modules.items[id].path)),
                             model_text(model, model->host.name)))
            return id;
    return 0;
}

static bool has_running_totals(const struct profile *profile) {
    for (size_t i = 0; i < profile->measure_count; i++)
        if (!measure_is_state(&profile->measures[i]))
            return true;
    return false;
}

void pprof_write(struct selection *selection, struct pprof_options options, struct buffer *out) {
    const struct model *model = selection->query.dataset.model;
    struct pprof_writer writer = {.selection = selection, .options = options, .out = out};
    /* A scraper subtracts the previous scrape's sample that has the same stack and labels, so
     * labels must not change between scrapes. The mean block size drifts, and history drops the ids
     * of ended threads, so both are left out. */
    writer.has_lasting_labels =
        options.form == PPROF_SO_FAR && has_running_totals(selection->query.dataset.profile);
    names_init(&writer.strings);
    gzip_begin(&writer.gzip);
    table_of_selection(&writer.table, selection,
                       writer.has_lasting_labels ? TABLE_NAMES : TABLE_NAMES_AND_IDS);
    write_header(&writer);
    mapping_id(&writer, model, main_module(model));
    array_each (row, &writer.table.rows)
        write_sample(&writer, row);
    array_each (text, &writer.strings.texts)
        emit(&writer, (Pprof__Profile){
                          .n_string_table = 1,
                          .string_table = &(ProtobufCBinaryData){strlen(*text), (uint8_t *)*text}});
    gzip_add(&writer.gzip, writer.packed.items, writer.packed.count, GZIP_END, out);

    table_free(&writer.table);
    names_free(&writer.strings);
    map_free(&writer.mappings);
    map_free(&writer.functions);
    map_free(&writer.locations);
    array_free(&writer.frames);
    array_free(&writer.stack);
    array_free(&writer.packed);
}

static void write_file(struct selection *selection, struct buffer *out) {
    pprof_write(selection, (struct pprof_options){PPROF_RANGE}, out);
}

const struct format format_pprof = {"pprof", ".pb.gz", write_file};
