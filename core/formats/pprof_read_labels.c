/* Turns a sample's labels into its task and its tags. */
#include "core/analysis/tag_filter.h"
#include "core/formats/pprof_fields.h"
#include "core/formats/pprof_reader.h"

#include <inttypes.h>

/* Tools differ in how they join the words of a key. */
static bool key_is(const char *key, const char *word, const char *second_word) {
    size_t length = strlen(word);
    if (strncasecmp(key, word, length) != 0)
        return false;
    key += length;
    return strcasecmp(*key && strchr(" _.", *key) ? key + 1 : key, second_word) == 0;
}

static void read_task(struct pprof_reader *reader, const Pprof__Label *label, struct task *task) {
    const char *key = pprof_text(reader, label->key);
    name_id text = pprof_string(reader, label->str);
    int64_t number = text ? strtoll(model_text(reader->model, text), NULL, 10) : label->num;
    int32_t id = number > 0 && number <= INT32_MAX ? (int32_t)number : 0;
    if (key_is(key, "tid", "") || key_is(key, "thread", "id") ||
        (!text && key_is(key, "thread", "")))
        task->tid = id;
    else if (key_is(key, "pid", "") || key_is(key, "process", "id"))
        task->pid = id;
    else if (key_is(key, "thread", "") || key_is(key, "thread", "name"))
        task->thread = text;
    else if (key_is(key, "process", "") || key_is(key, "process", "name") ||
             key_is(key, "comm", ""))
        task->process = text;
}

/* As in pprof, a label with no text, no number and no unit has no value. */
static void add_value(struct pprof_reader *reader, const Pprof__Label *label,
                      struct buffer *value) {
    const char *comma = value->count ? "," : "", *unit = pprof_text(reader, label->num_unit);
    if (label->str)
        buffer_format(value, "%s%s", comma, pprof_text(reader, label->str));
    else if (label->num || *unit)
        buffer_format(value, "%s%" PRId64 "%s%s", comma, label->num, *unit ? " " : "", unit);
}

/* A key that a sample has several times becomes one tag, with the values joined by commas. */
void pprof_read_labels(struct pprof_reader *reader, const Pprof__Sample *sample,
                       struct table_row *row) {
    struct model *model = reader->model;
    struct {
        name_id key;
        bool is_numeric;
        struct buffer value;
    } found[TAGS_MAX_KEYS];
    size_t count = 0;
    for (size_t i = 0; i < sample->n_label; i++) {
        const Pprof__Label *label = sample->label[i];
        name_id key = pprof_string(reader, label->key);
        bool is_base = strcmp(model_text(model, key), PPROF_BASE_LABEL) == 0;
        read_task(reader, label, &row->task);
        reader->has_base |= is_base;
        if (is_base || tag_key_is_of_task(model_text(model, key)))
            continue;
        size_t at = 0;
        while (at < count && found[at].key != key)
            at++;
        model->tags.has_overflowed |= at == TAGS_MAX_KEYS;
        if (at == count && at < TAGS_MAX_KEYS)
            found[count++] = (__typeof__(*found)){key, !label->str};
        if (at < count)
            add_value(reader, label, &found[at].value);
    }
    struct tag tags[TAGS_MAX_KEYS];
    for (size_t i = 0; i < count; i++) {
        tags[i] = tags_make(&model->tags, &model->names, model_text(model, found[i].key),
                            buffer_text(&found[i].value));
        if (tags[i].key && found[i].is_numeric)
            tags_find_key(&model->tags, tags[i].key)->is_numeric = true;
        array_free(&found[i].value);
    }
    row->tags = tags_intern(&model->tags, tags, count);
}
