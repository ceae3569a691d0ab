#include "core/base/clock.h"
#include "core/base/numbers.h"
#include "core/base/units.h"
#include "core/formats/folded_line.h"
#include "core/formats/save.h"

/* How a function is written. Functions that end up spelt alike share a rank. */
struct spelling {
    size_t offset, rank;
    bool is_leaf;
};

struct spellings {
    struct spelling *of; /* By function. */
    struct buffer texts;
};

static const char *spelt(const struct spellings *spellings, function_id function) {
    return spellings->texts.items + spellings->of[function].offset;
}

/* The format has no escapes, so whatever a reader would take for syntax is replaced. */
static void spell(struct buffer *texts, const char *name, bool is_leaf) {
    size_t start = texts->count, size = strlen(name);
    buffer_add(texts, name, size + 1);
    char *text = texts->items + start;
    for (char *separator = text; (separator = strchr(separator, ';'));)
        *separator = ':';
    struct folded_line line;
    if (folded_line_parse(text, size, &line) == FOLDED_BLANK)
        text[strspn(text, " ")] = text[strspn(text, " ")] ? '_' : '\0';
    /* In "worker 2 7" the 2 would pass for a count. The name changes in all of its places. */
    if (is_leaf && folded_line_parse(text, size, &line) == FOLDED_STACK)
        for (size_t at = line.size ? (size_t)(line.stack - text) + line.size : 0; text[at] == ' ';)
            text[at++] = '_';
}

static int compare_spellings(const void *left, const void *right, void *spellings) {
    return strcmp(spelt(spellings, *(const function_id *)left),
                  spelt(spellings, *(const function_id *)right));
}

static void spell_all(const struct selection *selection, struct spellings *spellings) {
    size_t count = selection->functions.texts.count;
    *spellings = (struct spellings){.of = memory_zeroed(count, sizeof *spellings->of)};
    array_each (path, &selection->paths)
        if (path_levels(path))
            spellings->of[path_at(path, path_levels(path) - 1, false)].is_leaf = true;
    function_id *order = memory_zeroed(count, sizeof *order);
    for (function_id function = 0; function < count; function++) {
        order[function] = function;
        spellings->of[function].offset = spellings->texts.count;
        spell(&spellings->texts, selection_name(selection, function),
              spellings->of[function].is_leaf);
    }
    qsort_r(order, count, sizeof *order, compare_spellings, spellings);
    for (size_t i = 1; i < count; i++)
        spellings->of[order[i]].rank =
            spellings->of[order[i - 1]].rank +
            (compare_spellings(order + i - 1, order + i, spellings) != 0);
    free(order);
}

static int compare_paths(const void *left, const void *right, void *spellings) {
    const struct path *a = left, *b = right;
    const struct spelling *of = ((const struct spellings *)spellings)->of;
    for (size_t level = 0; level < MIN(path_levels(a), path_levels(b)); level++) {
        int order = ORDER(of[path_at(a, level, false)].rank, of[path_at(b, level, false)].rank);
        if (order)
            return order;
    }
    return ORDER(path_levels(a), path_levels(b));
}

static int64_t count_of(const struct selection *selection, int64_t value) {
    int64_t nanoseconds = units_nanoseconds(selection_unit(selection));
    if (nanoseconds)
        return rounded(selection_amount(selection, value) * (double)nanoseconds / MICROSECOND);
    return dataset_measure(&selection->query.dataset)->scale == 1
               ? value
               : rounded(selection_amount(selection, value));
}

/* No tool reads a negative count, so a change that has losses is written as before and after. */
static bool needs_two_counts(const struct selection *selection) {
    const struct query *query = &selection->query;
    if (query->as_change || !model_has_timeline(query->dataset.model))
        array_each (path, &selection->paths)
            if (path->value < 0)
                return true;
    return query->base.model;
}

static void write_line(const struct spellings *spellings, const struct path *path,
                       const int64_t *counts, size_t count, struct buffer *out) {
    if (counts[0] == 0 && counts[count - 1] == 0)
        return;
    for (size_t level = 0; level < path_levels(path); level++) {
        if (level)
            buffer_add(out, ";", 1);
        buffer_add_text(out, spelt(spellings, path_at(path, level, false)));
    }
    for (size_t i = 0; i < count; i++) {
        buffer_add(out, " ", 1);
        buffer_add_integer(out, counts[i]);
    }
    buffer_add(out, "\n", 1);
}

static void write_folded(struct selection *selection, struct buffer *out) {
    struct spellings spellings;
    ARRAY(struct path) paths = {0};
    spell_all(selection, &spellings);
    array_append(&paths, selection->paths.items, selection->paths.count);
    qsort_r(paths.items, paths.count, sizeof *paths.items, compare_paths, &spellings);
    bool has_two = needs_two_counts(selection);
    buffer_text(out);
    for (size_t at = 0; at < paths.count;) {
        const struct path *first = &paths.items[at];
        int64_t before = 0, after = 0;
        do {
            int64_t *sum = paths.items[at].is_base ? &before : &after;
            *sum = wrapping_add(*sum, paths.items[at].value);
        } while (++at < paths.count && compare_paths(first, &paths.items[at], &spellings) == 0);
        int64_t lowest = has_two ? MIN(0, MIN(before, after)) : MIN(0, after);
        int64_t counts[] = {count_of(selection, wrapping_subtract(before, lowest)),
                            count_of(selection, wrapping_subtract(after, lowest))};
        write_line(&spellings, first, has_two ? counts : counts + 1, has_two ? 2 : 1, out);
    }
    array_free(&paths);
    array_free(&spellings.texts);
    free(spellings.of);
}

const struct format format_folded = {"folded", ".folded", write_folded};
