/* A profile in the layouts of Go's debug=1. */
#include "core/base/numbers.h"
#include "core/formats/save.h"
#include "core/formats/table.h"

#include <inttypes.h>

enum layout { LAYOUT_COUNT, LAYOUT_HEAP, LAYOUT_CONTENTION };

static bool has_columns(const struct table *table, const struct model *model,
                        const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (table->columns != count ||
            strcmp(model_text(model, table->measures[i]->name), names[i]) != 0)
            return false;
    return true;
}

static enum layout layout_of(const struct table *table, const struct model *model) {
    static const char *const heap[] = {"alloc_objects", "alloc_space", "inuse_objects",
                                       "inuse_space"};
    static const char *const contention[] = {"contentions", "delay"};
    return has_columns(table, model, heap, COUNT_OF(heap))               ? LAYOUT_HEAP
           : has_columns(table, model, contention, COUNT_OF(contention)) ? LAYOUT_CONTENTION
                                                                         : LAYOUT_COUNT;
}

static void write_values(const struct table *table, enum layout layout, const int64_t *values,
                         struct buffer *out) {
    if (layout == LAYOUT_HEAP)
        buffer_format(out, "%" PRId64 ": %" PRId64 " [%" PRId64 ": %" PRId64 "]", values[2],
                      values[3], values[0], values[1]);
    else if (layout == LAYOUT_CONTENTION)
        buffer_format(out, "%" PRId64 " %" PRId64, values[1], values[0]);
    else
        buffer_add_integer(out, values[table->chosen]);
}

static void write_header(const struct selection *selection, const struct table *table,
                         enum layout layout, struct buffer *out) {
    const struct dataset *dataset = &selection->query.dataset;
    const char *name = model_text(dataset->model, dataset->profile->name);
    int64_t totals[PROFILE_MAX_MEASURES] = {0};
    for (size_t i = 0; i < table->values.count; i++)
        totals[i % table->columns] =
            wrapping_add(totals[i % table->columns], table->values.items[i]);
    if (layout == LAYOUT_CONTENTION) {
        bool is_mutex = strcmp(name, "mutex") == 0;
        buffer_format(out, "--- %s:\ncycles/second=1000000000\n%s",
                      is_mutex ? "mutex" : "contention", is_mutex ? "sampling period=1\n" : "");
    } else if (layout == LAYOUT_HEAP) {
        /* pprof scales heap values by the period unless that is 1. Ours are scaled already, so
         * write 1, doubled as Go does. */
        buffer_add_text(out, "heap profile: ");
        write_values(table, layout, totals, out);
        buffer_add_text(out, " @ heap/2\n");
    } else {
        buffer_format(out, "%s profile: total %" PRId64 "\n",
                      strcmp(name, "threads") == 0 ? "goroutine" : name, totals[table->chosen]);
        if (strcmp(selection_unit(selection), "count") != 0)
            buffer_format(out, "# in %s\n", selection_unit(selection));
    }
}

static void write_frame(const struct model *model, struct shown_frame shown, struct buffer *out) {
    const struct frame *frame = &model->frames.all.items[shown.id];
    for (size_t i = frame->line_count; i--;) {
        if (!line_set_has(shown.lines, i))
            continue;
        const struct source_line *line = frames_lines(&model->frames, shown.id) + i;
        buffer_format(out, "#\t0x%" PRIx64 "\t%s", frame->address,
                      line->function ? model_text(model, line->function) : FRAME_NAME_UNKNOWN);
        if (line->file)
            buffer_format(out, "\t%s:%u", model_text(model, line->file), line->line);
        buffer_add_text(out, "\n");
    }
}

static void write_stack(const struct selection *selection, const struct table_row *row,
                        struct buffer *out) {
    const struct model *model = table_model(selection, row);
    shown_frames frames = {0};
    resolver_list_frames(model, row->stack, query_stack_form(&selection->query), &frames);
    size_t depth = frames.count;
    buffer_add_text(out, depth ? " @" : " @ 0x0");
    for (size_t i = depth; i--;)
        buffer_format(out, " 0x%" PRIx64, model->frames.all.items[frames.items[i].id].address);
    buffer_add_text(out, row->is_base ? "\n# labels: {\"pprof::base\":\"true\"}\n" : "\n");
    for (size_t i = depth; i--;)
        write_frame(model, frames.items[i], out);
    array_free(&frames);
    if (row->group)
        buffer_format(out, "#\t0x0\t%s\n", selection_name(selection, row->group));
    buffer_add_text(out, "\n");
}

struct ranked_row {
    int64_t size;
    const struct table_row *row;
};

static int compare_rows(const void *left, const void *right) {
    const struct ranked_row *a = left, *b = right;
    return ORDER(b->size, a->size) ?: ORDER(a->row, b->row);
}

static void write_text(struct selection *selection, struct buffer *out) {
    struct table table;
    table_of_selection(&table, selection, TABLE_STACKS);
    enum layout layout = layout_of(&table, selection->query.dataset.model);
    ARRAY(struct ranked_row) order = {0};
    array_each (row, &table.rows) {
        int64_t size = magnitude(table_values(&table, row)[table.chosen]);
        if (size || layout != LAYOUT_COUNT)
            array_push(&order, (struct ranked_row){size, row});
    }
    array_sort(&order, compare_rows);
    write_header(selection, &table, layout, out);
    array_each (ranked, &order) {
        write_values(&table, layout, table_values(&table, ranked->row), out);
        write_stack(selection, ranked->row, out);
    }
    array_free(&order);
    table_free(&table);
}

const struct format format_text = {"text", ".txt", write_text};
