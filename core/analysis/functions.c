#include "core/analysis/functions.h"

#include "core/base/numbers.h"

#include <ctype.h>

struct counter {
    int64_t flat[2], cum[2]; /* Of the dataset and of the base. */
    const struct path *last; /* The path that `cum` last counted. */
};

static struct counter *new_counters(const struct selection *selection) {
    return memory_zeroed(selection->functions.texts.count, sizeof(struct counter));
}

static void count_cum(struct counter *counter, const struct path *path) {
    if (counter->last != path)
        counter->cum[path->is_base] = wrapping_add(counter->cum[path->is_base], path->value);
    counter->last = path;
}

static void count_flat(struct counter *counter, const struct path *path) {
    counter->flat[path->is_base] = wrapping_add(counter->flat[path->is_base], path->value);
}

static void list_and_free(const struct selection *selection, struct counter *counters,
                          function_totals *totals) {
    totals->count = 0;
    for (function_id id = 0; id < selection->functions.texts.count; id++) {
        const struct counter *counter = &counters[id];
        if (counter->last)
            array_push(totals, (struct function_total){id, counter->flat[0], counter->cum[0],
                                                       counter->flat[1], counter->cum[1]});
    }
    free(counters);
}

void functions_total(const struct selection *selection, function_totals *totals) {
    struct counter *counters = new_counters(selection);
    array_each (path, &selection->paths) {
        if (path->group)
            count_cum(&counters[path->group], path);
        for (size_t i = 0; i < path->depth; i++)
            count_cum(&counters[path->functions[i]], path);
        if (path->depth)
            count_flat(&counters[path->functions[path->depth - 1]], path);
    }
    list_and_free(selection, counters, totals);
}

void functions_neighbours(const struct selection *selection, function_id function,
                          enum neighbours kind, function_totals *totals) {
    struct counter *counters = new_counters(selection);
    array_each (path, &selection->paths)
        for (size_t level = 1; level < path_levels(path); level++) {
            function_id caller = path_at(path, level - 1, false),
                        callee = path_at(path, level, false);
            if ((kind == CALLERS ? callee : caller) == function)
                count_cum(&counters[kind == CALLERS ? caller : callee], path);
        }
    list_and_free(selection, counters, totals);
}

/* Wrappers are known by name: "malloc" and its kin with a short prefix or an underscore after, the
 * language runtimes' own layers, and a few well-known helpers. */
static bool is_allocator(const char *name) {
    enum { LONGEST_PREFIX = 8 };
    static const char *const words[] = {
        "malloc",   "calloc", "realloc", "memalign", "strdup",        "strndup", "memdup",
        "asprintf", "zalloc", "xalloc",  "palloc",   "aligned_alloc", "xmmap"};
    char start[LONGEST_PREFIX + sizeof "aligned_alloc_"] = "";
    for (size_t i = 0; i + 1 < sizeof start && name[i]; i++)
        start[i] = (char)tolower((unsigned char)name[i]);
    /* Each of the words holds one of these, and most names hold none. */
    if (!strstr(start, "alloc") && !strstr(start, "dup") && !strstr(start, "ma") &&
        !strstr(start, "printf"))
        return false;
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        const char *word = strstr(start, words[i]);
        if (!word || word - start > LONGEST_PREFIX)
            continue;
        char after = word[strlen(words[i])];
        if (after == '\0' || after == '_' || isdigit((unsigned char)after) ||
            strcmp(word, "reallocarray") == 0)
            return true;
    }
    return false;
}

/* libc's functions that allocate what the caller is to free. */
static bool is_libc_maker(const char *name) {
    static const char *const names[] = {
        "opendir",     "fdopendir",         "opendir_tail", "alloc_dir",      "scandir",
        "fopen",       "fopen64",           "fdopen",       "fopen_internal", "popen",
        "getline",     "getdelim",          "realpath",     "realpath_stk",   "open_memstream",
        "getaddrinfo", "generate_addrinfo", "gaih_inet"};
    name += strspn(name, "_");
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (*name == *names[i] && strcmp(name, names[i]) == 0)
            return true;
    return false;
}

static bool is_allocation_wrapper(const char *name) {
    static const char *const prefixes[] = {
        "operator new", "std::",     "__gnu_cxx::", "alloc::", "<alloc::", "core::", "__rust_",
        "__rdl_",       "__rustc::", "_PyMem_",     "PyMem_",  "runtime.", "_IO_"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (*name == *prefixes[i] && strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return is_libc_maker(name) || is_allocator(name);
}

enum site_role { UNJUDGED, WRAPPER, ALLOCATOR, SITE };

static void judge_runtime_frames(const struct selection *selection, uint8_t *roles) {
    const struct model *model = selection->query.dataset.model;
    bool *is_seen = memory_zeroed(model->frames.all.count + 1, sizeof *is_seen);
    shown_frames frames = {0};
    array_each (path, &selection->paths) {
        resolver_list_frames(model, path->stack, STACK_WHOLE, &frames);
        array_each (frame, &frames) {
            line_set runtime = is_seen[frame->id] ? 0 : frame_runtime_lines(model, frame->id);
            is_seen[frame->id] = true;
            for (size_t i = 0; runtime && i < model->frames.all.items[frame->id].line_count; i++) {
                const char *name =
                    model_text(model, frames_lines(&model->frames, frame->id)[i].function);
                if (line_set_has(runtime, i))
                    roles[names_find(&selection->functions, name)] =
                        is_allocator(name) ? ALLOCATOR : WRAPPER;
            }
        }
    }
    array_free(&frames);
    free(is_seen);
}

static enum site_role role_of(const struct selection *selection, uint8_t *roles,
                              function_id function) {
    if (roles[function] == UNJUDGED) {
        const char *name = selection_name(selection, function);
        roles[function] = !is_allocation_wrapper(name) ? SITE
                          : is_allocator(name)         ? ALLOCATOR
                                                       : WRAPPER;
    }
    return roles[function];
}

/* A heap sample's stack ends at the call of malloc, but a fault's may go on into the allocator,
 * whose inner functions have any name. Returns the depth of the path outside it. */
static size_t depth_outside_allocator(const struct selection *selection, uint8_t *roles,
                                      const struct path *path) {
    enum { DEEPEST_ALLOCATOR = 16 };
    for (size_t i = path->depth - MIN(path->depth, DEEPEST_ALLOCATOR); i < path->depth; i++)
        if (role_of(selection, roles, path->functions[i]) == ALLOCATOR)
            return i + 1;
    return path->depth;
}

void functions_allocation_sites(struct selection *selection, function_totals *totals) {
    enum { LOOK_AHEAD = 16 };
    struct counter *counters = new_counters(selection);
    bool is_of_faults = selection->query.dataset.profile->measures[0].track == TRACK_FAULTS;
    array_cover(&selection->site_roles, selection->functions.texts.count);
    /* For faults a role depends on more than the name, so those are not kept. */
    uint8_t *roles =
        is_of_faults ? memory_zeroed(selection->site_roles.count, 1) : selection->site_roles.items;
    if (is_of_faults)
        judge_runtime_frames(selection, roles);
    array_each (path, &selection->paths) {
        /* The paths' functions lie scattered in memory. */
        if (selection->paths.items + selection->paths.count - path > LOOK_AHEAD)
            __builtin_prefetch(path[LOOK_AHEAD].functions + path[LOOK_AHEAD].depth - 1);
        size_t depth = is_of_faults ? depth_outside_allocator(selection, roles, path) : path->depth;
        for (size_t i = depth; i--;) {
            function_id function = path->functions[i];
            if (role_of(selection, roles, function) == SITE || i == 0) {
                count_flat(&counters[function], path);
                count_cum(&counters[function], path);
                break;
            }
        }
    }
    if (is_of_faults)
        free(roles);
    list_and_free(selection, counters, totals);
}

static int compare_lines(const void *left, const void *right) {
    const struct line_total *a = left, *b = right;
    return ORDER(b->cum, a->cum) ?: ORDER(a->line, b->line);
}

void functions_lines(const struct selection *selection, function_id function, line_totals *totals) {
    const struct model *model = selection->query.dataset.model;
    name_id name = names_find(&model->names, selection_name(selection, function));
    struct map positions = {0};
    ARRAY(const struct path *) last_paths = {0};
    stack_lines lines = {0};
    totals->count = 0;
    array_each (path, &selection->paths) {
        size_t at = 0;
        while (at < path->depth && path->functions[at] != function)
            at++;
        if (path->is_base || at == path->depth)
            continue;
        resolver_list_lines(model, path->stack, query_stack_form(&selection->query), &lines);
        for (; at < lines.count; at++) {
            const struct source_line *line = lines.items[at];
            if (line->function != name || !line->line)
                continue;
            uint64_t key = map_pair(line->file, line->line), position = map_get(&positions, key);
            if (!position) {
                array_push(totals, (struct line_total){.file = line->file, .line = line->line});
                map_set(&positions, key, position = totals->count);
            }
            array_cover(&last_paths, totals->count);
            struct line_total *total = &totals->items[position - 1];
            total->cum =
                wrapping_add(total->cum, last_paths.items[position - 1] == path ? 0 : path->value);
            total->flat = wrapping_add(total->flat, at + 1 == lines.count ? path->value : 0);
            last_paths.items[position - 1] = path;
        }
    }
    array_sort(totals, compare_lines);
    map_free(&positions);
    array_free(&last_paths);
    array_free(&lines);
}

int64_t functions_matched_total(const struct selection *selection, const bool *is_marked) {
    int64_t total = 0;
    array_each (path, &selection->paths)
        for (size_t level = 0; level < path_levels(path) && !path->is_base; level++)
            if (is_marked[path_at(path, level, false)]) {
                total = wrapping_add(total, magnitude(path->value));
                break;
            }
    return total;
}
