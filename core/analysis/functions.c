#include "core/analysis/functions.h"

#include "core/base/numbers.h"

#include <ctype.h>

struct cum {
    int64_t value;
    const struct path *last; /* The path that it last counted. */
};

/* By function, for the dataset and for the base. They are apart so that more fit in the cache. */
struct counters {
    struct cum *cum[2];
    int64_t *flat[2];
};

static struct counters new_counters(const struct selection *selection) {
    struct counters counters = {0};
    for (size_t side = 0; side < 2; side++) {
        size_t count = !side || selection->query.base.model ? selection->functions.texts.count : 0;
        counters.cum[side] = memory_zeroed(count, sizeof(struct cum));
        counters.flat[side] = memory_zeroed(count, sizeof(int64_t));
    }
    return counters;
}

static void count_cum(struct cum *cum, const struct path *path, int64_t value) {
    cum->value = wrapping_add(cum->value, cum->last == path ? 0 : value);
    cum->last = path;
}

static void count_flat(const struct counters *counters, function_id function,
                       const struct path *path) {
    int64_t *flat = &counters->flat[path->is_base][function];
    *flat = wrapping_add(*flat, path->value);
}

static void list_and_free(const struct selection *selection, struct counters counters,
                          function_totals *totals) {
    totals->count = 0;
    for (function_id id = 0; id < selection->functions.texts.count; id++) {
        struct function_total total = {id, counters.flat[0][id], counters.cum[0][id].value};
        bool is_in_base = selection->query.base.model && counters.cum[1][id].last;
        if (is_in_base) {
            total.base_flat = counters.flat[1][id];
            total.base_cum = counters.cum[1][id].value;
        }
        if (is_in_base || counters.cum[0][id].last)
            array_push(totals, total);
    }
    for (size_t side = 0; side < 2; side++) {
        free(counters.cum[side]);
        free(counters.flat[side]);
    }
}

void functions_total(const struct selection *selection, function_totals *totals) {
    struct counters counters = new_counters(selection);
    array_each (path, &selection->paths) {
        const struct path held = *path; /* A copy, which no store to a counter can change. */
        struct cum *cum = counters.cum[held.is_base];
        selection_fetch_ahead(selection, path);
        if (held.group)
            count_cum(&cum[held.group], path, held.value);
        for (size_t i = 0; i < held.depth; i++)
            count_cum(&cum[held.functions[i]], path, held.value);
        if (held.depth)
            count_flat(&counters, held.functions[held.depth - 1], path);
    }
    list_and_free(selection, counters, totals);
}

static void count_neighbour(const struct counters *counters, function_id function,
                            const struct path *path) {
    if (function)
        count_cum(&counters->cum[path->is_base][function], path, path->value);
}

struct function_total functions_around(const struct selection *selection, function_id function,
                                       function_totals neighbours[NEIGHBOUR_KINDS]) {
    struct counters callers = new_counters(selection), callees = new_counters(selection);
    int64_t flat[2] = {0}, cum[2] = {0};
    array_each (path, &selection->paths) {
        const function_id *first = path->functions, *end = first + path->depth;
        bool occurs = path->group && path->group == function;
        selection_fetch_ahead(selection, path);
        if (occurs && path->depth)
            count_neighbour(&callees, *first, path);
        for (const function_id *at = first; (at = path_find(path, at, function)); at++) {
            occurs = true;
            count_neighbour(&callers, at > first ? at[-1] : path->group, path);
            if (at + 1 < end)
                count_neighbour(&callees, at[1], path);
            else
                flat[path->is_base] = wrapping_add(flat[path->is_base], path->value);
        }
        cum[path->is_base] = wrapping_add(cum[path->is_base], occurs ? path->value : 0);
    }
    list_and_free(selection, callers, &neighbours[CALLERS]);
    list_and_free(selection, callees, &neighbours[CALLEES]);
    return (struct function_total){function, flat[0], cum[0], flat[1], cum[1]};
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
    totals->count = 0;
    if (!selection->paths.count)
        return;
    struct counters counters = new_counters(selection);
    bool is_of_faults = selection->query.dataset.profile->measures[0].track == TRACK_FAULTS;
    array_cover(&selection->site_roles, selection->functions.texts.count);
    /* For faults a role depends on more than the name, so those are not kept. */
    uint8_t *roles =
        is_of_faults ? memory_zeroed(selection->site_roles.count, 1) : selection->site_roles.items;
    if (is_of_faults)
        judge_runtime_frames(selection, roles);
    array_each (path, &selection->paths) {
        selection_fetch_ahead(selection, path);
        size_t depth = is_of_faults ? depth_outside_allocator(selection, roles, path) : path->depth;
        for (size_t i = depth; i--;) {
            function_id function = path->functions[i];
            if (role_of(selection, roles, function) == SITE || i == 0) {
                count_flat(&counters, function, path);
                count_cum(&counters.cum[path->is_base][function], path, path->value);
                break;
            }
        }
    }
    if (is_of_faults)
        free(roles);
    list_and_free(selection, counters, totals);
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
