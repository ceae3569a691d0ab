#include "core/analysis/tree.h"

#include "core/base/numbers.h"

enum { LOOK_AHEAD = 16 };

static void add_path(struct tree_node *node, const struct path *path) {
    node->path_count++;
    node->weight = wrapping_add(node->weight, magnitude(path->value));
    if (path->is_base) {
        node->base = wrapping_add(node->base, path->value);
    } else {
        node->value = wrapping_add(node->value, path->value);
        node->waiting = wrapping_add(node->waiting, path->waiting);
    }
}

void tree_reset(struct tree *tree, const struct selection *selection) {
    struct tree_node root = {0};
    tree->selection = selection;
    tree->nodes.count = tree->order.count = 0;
    array_reserve(&tree->order, selection->paths.count);
    array_each (path, &selection->paths) {
        array_push(&tree->order, path);
        add_path(&root, path);
    }
    array_push(&tree->nodes, root);
    array_cover(&tree->forks, tree->order.count);
    array_cover(&tree->spare_forks, tree->order.count);
    array_cover(&tree->spare, tree->order.count);
    array_cover(&tree->child_of, selection->functions.texts.count);
}

void tree_free(struct tree *tree) {
    array_free(&tree->nodes);
    array_free(&tree->order);
    array_free(&tree->forks);
    array_free(&tree->spare_forks);
    array_free(&tree->fork_places);
    array_free(&tree->spare);
    array_free(&tree->child_of);
}

static int compare_names(const void *left, const void *right, void *selection) {
    const struct tree_node *a = left, *b = right;
    return strcmp(selection_name(selection, a->function), selection_name(selection, b->function));
}

/* Paths lie scattered, and waiting for memory is most of the work. */
static inline const struct path *fetch(const struct tree *tree, const struct tree_node *node,
                                       uint32_t at) {
    const struct path *const *order = tree->order.items + node->first_path;
    if (at + 2 * LOOK_AHEAD < node->path_count) {
        const struct path *soon = order[at + LOOK_AHEAD];
        uint32_t level = MIN(node->level, soon->depth);
        bool inverted = tree->selection->query.inverted;
        const function_id *next = soon->functions + (inverted ? soon->depth - level : level);
        __builtin_prefetch(order[at + 2 * LOOK_AHEAD]);
        __builtin_prefetch(&order[at + 2 * LOOK_AHEAD]->waiting);
        __builtin_prefetch(next);
    }
    return order[at];
}

static inline uint32_t fork_level(const struct path *a, const struct path *b, uint32_t level,
                                  bool inverted) {
    if (a->group != b->group)
        return 0;
    uint32_t groups = a->group != 0, depth = MIN(a->depth, b->depth);
    uint32_t at = MAX(level, groups) - groups;
    if (inverted)
        while (at < depth && a->functions[a->depth - 1 - at] == b->functions[b->depth - 1 - at])
            at++;
    else
        while (at < depth && a->functions[at] == b->functions[at])
            at++;
    return at + groups;
}

static inline function_id function_at(const struct path *path, uint32_t level, bool inverted) {
    return level < path_levels(path) ? path_at(path, level, inverted) : 0;
}

/* A path that most of the node's follow for a while, going by a few of them; NULL for none. */
static const struct path *choose_trunk(const struct tree *tree, const struct tree_node *node) {
    enum { CANDIDATES = 16 };
    const struct path *const *order = tree->order.items + node->first_path, *best = NULL;
    size_t step = node->path_count / CANDIDATES, most_shared = CANDIDATES;
    for (size_t i = 0; step > 1 && i < CANDIDATES; i++) {
        size_t shared = 0;
        for (size_t other = 0; other < CANDIDATES; other++)
            shared += fork_level(order[i * step], order[other * step + 1], node->level,
                                 tree->selection->query.inverted) -
                      node->level;
        if (shared > most_shared) {
            best = order[i * step];
            most_shared = shared;
        }
    }
    return best;
}

/* Sorts the node's paths by the level at which they leave the trunk. Each node along the trunk then
 * reads only the paths that leave there, instead of all that pass through it. */
static void line_up(struct tree *tree, const struct tree_node *node, const struct path *trunk) {
    const struct path **order = tree->order.items + node->first_path;
    bool inverted = tree->selection->query.inverted;
    tree->fork_places.count = 0;
    array_cover(&tree->fork_places, path_levels(trunk) + 2);
    struct tree_fork *forks = tree->spare_forks.items;
    uint32_t *places = tree->fork_places.items;
    for (uint32_t i = 0; i < node->path_count; i++) {
        const struct path *path = fetch(tree, node, i);
        uint32_t level = fork_level(path, trunk, node->level, inverted);
        forks[i] = (struct tree_fork){level, function_at(path, level, inverted)};
        places[level + 1]++;
    }
    for (size_t level = 1; level < tree->fork_places.count; level++)
        places[level] += places[level - 1];
    for (uint32_t i = 0; i < node->path_count; i++) {
        uint32_t place = places[forks[i].level]++;
        tree->spare.items[place] = order[i];
        tree->forks.items[node->first_path + place] = forks[i];
    }
    memcpy(order, tree->spare.items, node->path_count * sizeof *order);
}

/* With no trunk, every path leaves at once. */
static void fan_out(struct tree *tree, const struct tree_node *node) {
    bool inverted = tree->selection->query.inverted;
    for (uint32_t i = 0; i < node->path_count; i++)
        tree->forks.items[node->first_path + i] = (struct tree_fork){
            node->level, function_at(fetch(tree, node, i), node->level, inverted)};
}

/* Makes the children, with their totals. Returns the totals of the paths that end here. */
static struct tree_node make_children(struct tree *tree, node_id id, const struct tree_node *node) {
    const struct path *const *order = tree->order.items + node->first_path;
    const struct tree_fork *forks = tree->forks.items + node->first_path;
    struct tree_node ending = {0};
    for (uint32_t i = 0; i < node->path_count; i++) {
        if (i + 2 * LOOK_AHEAD < node->path_count) {
            __builtin_prefetch(&order[i + 2 * LOOK_AHEAD]->value);
            __builtin_prefetch(&tree->child_of.items[forks[i + 2 * LOOK_AHEAD].next]);
            __builtin_prefetch(
                &tree->nodes.items[tree->child_of.items[forks[i + LOOK_AHEAD].next]].value);
        }
        function_id next = forks[i].next;
        node_id *child = &tree->child_of.items[next];
        if (next && !*child) {
            *child = (node_id)tree->nodes.count;
            array_push(&tree->nodes, (struct tree_node){
                                         .function = next, .parent = id, .level = node->level + 1});
        }
        add_path(next ? &tree->nodes.items[*child] : &ending, order[i]);
    }
    return ending;
}

/* Rearranges the node's paths so that each child's are together, and those that end here last. */
static void deal_paths(struct tree *tree, const struct tree_node *node) {
    uint32_t dealt = 0, *places = tree->child_of.items;
    const struct tree_fork *forks = tree->forks.items + node->first_path;
    const struct path **order = tree->order.items + node->first_path;
    for (size_t id = node->first_child; id < tree->nodes.count; id++) {
        struct tree_node *child = &tree->nodes.items[id];
        places[child->function] = dealt;
        child->first_path = node->first_path + dealt;
        dealt += child->path_count;
    }
    places[0] = dealt;
    for (uint32_t i = 0; i < node->path_count; i++)
        tree->spare.items[places[forks[i].next]++] = order[i];
    for (uint32_t i = 0; i < node->path_count; i++) {
        order[i] = tree->spare.items[i];
        places[forks[i].next] = 0;
    }
}

static void subtract(struct tree_node *node, const struct tree_node *part) {
    node->path_count -= part->path_count;
    node->first_path += part->path_count;
    node->weight = wrapping_subtract(node->weight, part->weight);
    node->base = wrapping_subtract(node->base, part->base);
    node->value = wrapping_subtract(node->value, part->value);
    node->waiting = wrapping_subtract(node->waiting, part->waiting);
}

/* The child along the trunk has what the others, and the paths that end here, leave. */
static void add_trunk_child(struct tree *tree, node_id id, const struct tree_node *node,
                            const struct tree_node *ending) {
    struct tree_node child = *node;
    subtract(&child, ending);
    for (size_t other = node->first_child; other < tree->nodes.count; other++)
        subtract(&child, &tree->nodes.items[other]);
    child.function =
        path_at(tree->order.items[child.first_path], node->level, tree->selection->query.inverted);
    child.parent = id;
    child.level++;
    child.is_lined_up = true;
    array_push(&tree->nodes, child);
}

static uint32_t count_leaving(const struct tree *tree, const struct tree_node *node) {
    struct {
        const struct tree_fork *items;
        size_t count;
    } forks = {tree->forks.items + node->first_path, node->path_count};
    return (uint32_t)array_count_leading(fork, &forks, fork->level == node->level);
}

static void order_children(struct tree *tree, const struct tree_node *node) {
    struct tree_node *children = tree->nodes.items + node->first_child;
    double least = tree->least_ordered_share * (double)node->weight;
    uint32_t ordered = 0;
    for (uint32_t i = 0; i < node->child_count; i++)
        if (!least || (double)children[i].weight >= least) {
            struct tree_node child = children[i];
            children[i] = children[ordered];
            children[ordered++] = child;
        }
    qsort_r(children, ordered, sizeof *children, compare_names, (void *)tree->selection);
}

struct tree_node tree_expand(struct tree *tree, node_id id) {
    struct tree_node node = tree->nodes.items[id];
    if (node.is_expanded)
        return node;
    const struct path *trunk = node.is_lined_up ? NULL : choose_trunk(tree, &node);
    if (trunk)
        line_up(tree, &node, trunk);
    else if (!node.is_lined_up)
        fan_out(tree, &node);
    node.first_child = (node_id)tree->nodes.count;
    struct tree_node leaving = node;
    leaving.path_count = count_leaving(tree, &node);
    struct tree_node ending = make_children(tree, id, &leaving);
    deal_paths(tree, &leaving);
    if (leaving.path_count < node.path_count)
        add_trunk_child(tree, id, &node, &ending);
    node.is_expanded = true;
    node.self = ending.value;
    node.child_count = (uint32_t)tree->nodes.count - node.first_child;
    order_children(tree, &node);
    return tree->nodes.items[id] = node;
}

node_id tree_child(struct tree *tree, node_id parent, function_id function) {
    struct tree_node node = tree_expand(tree, parent);
    for (node_id child = node.first_child; child < node.first_child + node.child_count; child++)
        if (tree->nodes.items[child].function == function)
            return child;
    return TREE_ROOT;
}

/* The hash of a path down to the function's first place in it; 0 where it has none. */
static uint64_t place_in(const struct path *path, function_id function, bool inverted) {
    uint64_t hash = 1;
    for (size_t level = 0; level < path_levels(path); level++) {
        hash = (hash + path_at(path, level, inverted)) * 0x9e3779b97f4a7c15u;
        hash ^= hash >> 32;
        if (path_at(path, level, inverted) == function)
            return hash | 1;
    }
    return 0;
}

node_id tree_find(struct tree *tree, function_id function) {
    bool inverted = tree->selection->query.inverted;
    struct map weights = {0};
    const struct path *best = NULL;
    uint64_t best_weight = 0;
    array_each (path, &tree->selection->paths) {
        uint64_t place = place_in(path, function, inverted);
        uint64_t weight = place ? map_get(&weights, place) + (uint64_t)magnitude(path->value) : 0;
        if (weight)
            map_set(&weights, place, weight);
        if (weight > best_weight) {
            best = path;
            best_weight = weight;
        }
    }
    map_free(&weights);
    node_id id = TREE_ROOT;
    for (size_t level = 0; best && tree->nodes.items[id].function != function; level++)
        id = tree_child(tree, id, path_at(best, level, inverted));
    return id;
}
