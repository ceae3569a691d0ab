#include "core/base/buffer.h"
#include "core/base/clock.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/formats/pprof_fields.h"
#include "core/formats/pprof_reader.h"
#include "core/formats/readers.h"

enum { MAX_SIZE = 256 << 20, MAX_MESSAGE = 4 << 20 };

static const struct part {
    enum pprof_field_number number;
    const ProtobufCMessageDescriptor *descriptor;
    bool (*read)(struct pprof_reader *reader, const void *message);
} parts[] = {
    {PPROF_MAPPING, &pprof__mapping__descriptor, pprof_read_mapping},
    {PPROF_FUNCTION, &pprof__function__descriptor, pprof_read_function},
    {PPROF_LOCATION, &pprof__location__descriptor, pprof_read_location},
    {PPROF_SAMPLE, &pprof__sample__descriptor, pprof_read_sample},
};

/* What a profile is called, by the name of its default sample type or else of its period. */
static const struct {
    const char *type, *name;
} kinds[] = {
    {"cpu", "cpu"},
    {"wall", "wall"},
    {"wallclock", "wall"},
    {"inuse_space", "heap"},
    {"inuse_objects", "heap"},
    {"alloc_space", "allocs"},
    {"alloc_objects", "allocs"},
    {"space", "heap"},
    {"delay", "block"},
    {"contentions", "block"},
    {"goroutine", "threads"},
    {"goroutines", "threads"},
};

static void *decode(struct pprof_reader *reader, const ProtobufCMessageDescriptor *descriptor,
                    const void *bytes, size_t size) {
    void *message =
        size <= MAX_MESSAGE ? protobuf_c_message_unpack(descriptor, NULL, size, bytes) : NULL;
    if (!message)
        error_set(reader->error, "a %s message is %s", descriptor->short_name,
                  size <= MAX_MESSAGE ? "malformed" : "over the limit of 4 MiB");
    return message;
}

/* Reads the strings, and gathers the fields that describe the profile as a whole. */
static bool survey(struct pprof_reader *reader, const struct buffer *file, struct buffer *header) {
    struct slice_cursor cursor = pprof_fields(file->items, file->count);
    struct pprof_field field;
    enum pprof_step step;
    bool has_time = false;
    while ((step = pprof_next_field(&cursor, &field)) == PPROF_FIELD) {
        size_t size = (size_t)(field.end - field.contents);
        if (field.number == PPROF_TIME && has_time)
            return fail(reader->error, "it is several profiles joined end to end; merge them with "
                                       "proftop convert instead");
        has_time |= field.number == PPROF_TIME && *field.contents;
        if (field.number == PPROF_STRING)
            array_push(&reader->strings, names_intern_bytes(&reader->model->names,
                                                            (const char *)field.contents, size));
        else if (field.number == PPROF_SAMPLE_TYPE ||
                 (field.number > PPROF_STRING && field.number <= PPROF_LAST_FIELD))
            buffer_add(header, field.start, (size_t)(field.end - field.start));
    }
    if (step != PPROF_END)
        return fail(reader->error, step == PPROF_CUT_OFF ? "it is cut off" : "it is damaged");
    return (reader->strings.count && reader->strings.items[0] == NAME_NONE) ||
           fail(reader->error, "its string table does not start with the empty string");
}

static bool read_part(struct pprof_reader *reader, const struct buffer *file,
                      const struct part *part) {
    struct slice_cursor cursor = pprof_fields(file->items, file->count);
    for (struct pprof_field field; pprof_next_field(&cursor, &field) == PPROF_FIELD;) {
        if (field.number != part->number)
            continue;
        void *message =
            decode(reader, part->descriptor, field.contents, (size_t)(field.end - field.contents));
        if (!message)
            return false;
        bool is_read = part->read(reader, message);
        protobuf_c_message_free_unpacked(message, NULL);
        if (!is_read)
            return false;
    }
    return true;
}

static const char *kind_of_type(const char *type) {
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strcmp(kinds[i].type, type) == 0)
            return kinds[i].name;
    return NULL;
}

/* What follows the start of one of proftop's own comments; NULL where the file has none. */
static const char *own_comment(struct pprof_reader *reader, const Pprof__Profile *header,
                               const char *start) {
    for (size_t i = 0; i < header->n_comment; i++) {
        const char *comment = pprof_text(reader, header->comment[i]);
        if (text_starts_with(comment, start) && comment[strlen(start)])
            return comment + strlen(start);
    }
    return NULL;
}

/* Whether a sample type is a level, such as memory in use, which must not be scaled by duration. */
static bool is_state(const struct model *model, const struct measure *measure, const char *own) {
    const char *name = model_text(model, measure->name);
    /* A custom profile counts under its own name, as do thread creations and folded text. */
    bool is_custom = own && strcmp(own, name) == 0 &&
                     strcmp(model_text(model, measure->unit), "count") == 0 &&
                     strcmp(name, "threadcreate") != 0 && strcmp(name, "samples") != 0;
    return is_custom || text_starts_with(name, "inuse_") || text_starts_with(name, "goroutine");
}

static const char *choose_name(const struct pprof_reader *reader, const struct profile *profile) {
    const char *type = model_text(reader->model, profile->measures[profile->default_measure].name);
    const char *name =
        kind_of_type(type) ?: kind_of_type(model_text(reader->model, profile->period_name));
    /* Go's block and mutex profiles differ only in that mutex charges the stack that unlocks. */
    if (name && strcmp(name, "block") == 0 && reader->has_unlock_leaf)
        return "mutex";
    return name ?: type;
}

static struct profile describe(struct pprof_reader *reader, const Pprof__Profile *header) {
    struct model *model = reader->model;
    struct profile profile = {.default_measure = header->n_sample_type - 1,
                              .period = header->period};
    const char *own = own_comment(reader, header, PPROF_TYPE_COMMENT);
    name_id wanted = pprof_string(reader, header->default_sample_type);
    for (size_t i = 0; i < header->n_sample_type; i++) {
        struct measure measure = {.name = pprof_string(reader, header->sample_type[i]->type)
                                              ?: names_intern(&model->names, "samples"),
                                  .unit = pprof_string(reader, header->sample_type[i]->unit)};
        import_measure(&profile, measure, is_state(model, &measure, own));
        if (measure.name == wanted && i < profile.default_measure)
            profile.default_measure = i;
    }
    if (header->period_type) {
        profile.period_name = pprof_string(reader, header->period_type->type);
        profile.period_unit = pprof_string(reader, header->period_type->unit);
    }
    if (!profile.period_name) {
        profile.period_name = profile.measures[profile.default_measure].name;
        profile.period_unit = profile.measures[profile.default_measure].unit;
    }
    profile.name = names_intern(&model->names, own ?: choose_name(reader, &profile));
    return profile;
}

/* Sets the model's start, and returns its length in milliseconds. */
static int64_t read_time(struct pprof_reader *reader, const Pprof__Profile *header) {
    int64_t stamp = MAX(header->time_nanos / MILLISECOND, 0);
    int64_t length = MAX(rounded((double)header->duration_nanos / (double)MILLISECOND),
                         header->duration_nanos > 0);
    const char *so_far = own_comment(reader, header, PPROF_LENGTH_COMMENT);
    if (so_far && !length) {
        int64_t said = strtoll(so_far, NULL, 10);
        length = CLAMP(said, 0, stamp);
        stamp -= length;
    }
    reader->model->host.started = stamp;
    return length;
}

static int64_t read_runs(struct pprof_reader *reader, const Pprof__Profile *header,
                         int64_t length) {
    char *rest = NULL;
    int64_t runs = strtoll(own_comment(reader, header, PPROF_RUNS_COMMENT) ?: "", &rest, 10);
    bool is_true = *rest == '/' && strtoll(rest + 1, NULL, 10) == length;
    return is_true && runs > 0 && runs <= RUNS_MAX ? runs : RUNS_UNSAID;
}

static bool read_profile(struct pprof_reader *reader, const struct buffer *file,
                         const Pprof__Profile *header) {
    struct model *model = reader->model;
    if (header->n_sample_type == 0)
        return fail(reader->error, "it has no sample types");
    if (header->n_sample_type > PROFILE_MAX_MEASURES)
        return fail(reader->error, "it is over the limit of %d sample types", PROFILE_MAX_MEASURES);
    reader->table.columns = header->n_sample_type;
    if (!pruner_init(&reader->pruner, pprof_text(reader, header->drop_frames),
                     pprof_text(reader, header->keep_frames)))
        model_notice(model, "the file's drop_frames expression is too complex, and not applied");
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (!read_part(reader, file, &parts[i]))
            return false;
    struct profile profile = describe(reader, header);
    if (reader->has_bad_string)
        return fail(reader->error, "a string index is out of range");
    int64_t length = read_time(reader, header);
    model->runs = read_runs(reader, header, length);
    import_finish_table(&reader->import, &profile, &reader->table, length);
    if (reader->has_base)
        model_notice(model, "the file is a comparison: its values are changes from a baseline");
    return true;
}

static void free_reader(struct pprof_reader *reader) {
    array_free(&reader->strings);
    array_free(&reader->functions);
    array_free(&reader->locations);
    array_free(&reader->modules);
    map_free(&reader->function_ids);
    map_free(&reader->location_ids);
    map_free(&reader->mapping_ids);
    pruner_free(&reader->pruner);
    import_free(&reader->import);
    table_free(&reader->table);
}

static bool recognizes(const struct head *head) {
    return pprof_fields_look_right(head->bytes, head->size);
}

static bool read_pprof(struct model *model, struct input *input, struct error *error) {
    while (input_more(input))
        if (input->total > MAX_SIZE)
            return fail(error, "it is over the limit of %d MiB for pprof", MAX_SIZE >> 20);
    if (!input_check(input, error))
        return false;
    struct pprof_reader reader = {.model = model, .error = error, .import.model = model};
    struct buffer fields = {0};
    Pprof__Profile *header = NULL;
    if (survey(&reader, &input->bytes, &fields))
        header = decode(&reader, &pprof__profile__descriptor, fields.items, fields.count);
    bool is_read = header && read_profile(&reader, &input->bytes, header);
    pprof__profile__free_unpacked(header, NULL);
    array_free(&fields);
    free_reader(&reader);
    return is_read || fail(error, "bad pprof profile: %s", error->message);
}

const struct reader pprof_reader = {recognizes, read_pprof};
