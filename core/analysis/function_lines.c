#include "core/analysis/function_lines.h"

#include "core/base/numbers.h"

/* Paths that pass through the function by the same frames, for which one of them can stand. */
struct passage {
    stack_id stack;
    int64_t value;
};

typedef ARRAY(struct passage) passages;

/* By frame: whether the function has a line there. NULL where it has none with a number. */
static bool *mark_frames(const struct frames *frames, name_id function) {
    bool *is_marked = memory_zeroed(frames->all.count, sizeof *is_marked), has_number = false;
    for (frame_id frame = 0; frame < frames->all.count; frame++)
        for (size_t i = 0; i < frames->all.items[frame].line_count; i++) {
            const struct source_line *line = frames_lines(frames, frame) + i;
            is_marked[frame] |= line->function == function;
            has_number |= line->function == function && line->line;
        }
    if (has_number)
        return is_marked;
    free(is_marked);
    return NULL;
}

/* The same for paths that show the same lines of the function; 0 for one that shows none. Folding
 * may hide a frame because of its caller, so callers count too. */
static uint64_t passage_key(const struct selection *selection, const struct path *path,
                            function_id function, const bool *is_marked) {
    uint64_t key = 0;
    for (const function_id *at = path->functions; (at = path_find(path, at, function)); at++)
        key += at + 1 == path->functions + path->depth ? 3 : 2;
    if (!key)
        return 0;
    const struct stack_link *links = selection->query.dataset.model->stacks.links.items;
    bool is_caller = false;
    for (const struct stack_link *link = &links[path->stack]; link->count;
         link = &links[link->parent])
        for (size_t i = link->count; i--;) {
            frame_id frame = link->frames[i];
            if (is_marked[frame] || is_caller)
                key = map_mix(map_mix(key) ^ frame);
            is_caller = is_marked[frame] && selection->query.folds_runtime;
        }
    return key | 1;
}

/* A stack's last links are its own, and lie scattered in memory. */
FETCHER fetch_links_ahead(const struct selection *selection, size_t at) {
    enum { LOOK_AHEAD = 8 };
    const struct stack_link *links = selection->query.dataset.model->stacks.links.items;
    const struct path *path = &selection->paths.items[at];
    if (at + 2 * LOOK_AHEAD < selection->paths.count && !path[2 * LOOK_AHEAD].is_base) {
        __builtin_prefetch(&links[links[path[2 * LOOK_AHEAD].stack].parent]);
        __builtin_prefetch(&links[links[links[path[LOOK_AHEAD].stack].parent].parent]);
    }
}

static passages list_passages(const struct selection *selection, function_id function,
                              name_id name) {
    bool *is_marked = mark_frames(&selection->query.dataset.model->frames, name);
    struct map positions = {0};
    passages list = {0};
    for (size_t i = 0; is_marked && i < selection->paths.count; i++) {
        const struct path *path = &selection->paths.items[i];
        selection_fetch_ahead(selection, path);
        fetch_links_ahead(selection, i);
        uint64_t key = path->is_base ? 0 : passage_key(selection, path, function, is_marked);
        if (!key)
            continue;
        struct passage *passage = map_item(&positions, &list, key, (struct passage){path->stack});
        passage->value = wrapping_add(passage->value, path->value);
    }
    map_free(&positions);
    free(is_marked);
    return list;
}

static int compare_lines(const void *left, const void *right) {
    const struct line_total *a = left, *b = right;
    return ORDER(b->cum, a->cum) ?: ORDER(a->line, b->line);
}

void function_lines_list(const struct selection *selection, function_id function,
                         line_totals *totals) {
    const struct model *model = selection->query.dataset.model;
    name_id name = names_find(&model->names, selection_name(selection, function));
    passages list = list_passages(selection, function, name);
    struct map positions = {0};
    ARRAY(const struct passage *) last_counted = {0};
    stack_lines lines = {0};
    totals->count = 0;
    array_each (passage, &list) {
        resolver_list_lines(model, passage->stack, query_stack_form(&selection->query), &lines);
        for (size_t at = 0; at < lines.count; at++) {
            const struct source_line *line = lines.items[at];
            if (line->function != name || !line->line)
                continue;
            struct line_total *total =
                map_item(&positions, totals, map_pair(line->file, line->line),
                         (struct line_total){.file = line->file, .line = line->line});
            array_cover(&last_counted, totals->count);
            const struct passage **last = &last_counted.items[total - totals->items];
            total->cum = wrapping_add(total->cum, *last == passage ? 0 : passage->value);
            total->flat = wrapping_add(total->flat, at + 1 == lines.count ? passage->value : 0);
            *last = passage;
        }
    }
    array_sort(totals, compare_lines);
    map_free(&positions);
    array_free(&last_counted);
    array_free(&lines);
    array_free(&list);
}
