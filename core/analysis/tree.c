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
    array_each (path, &selection->paths) {
        array_push(&tree->order, path);
        add_path(&root, path);
    }
    array_push(&tree->nodes, root);
    array_cover(&tree->spare, tree->order.count);
    array_cover(&tree->next_functions, tree->order.count);
    array_cover(&tree->child_of, selection->functions.texts.count);
}

void tree_free(struct tree *tree) {
    array_free(&tree->nodes);
    array_free(&tree->order);
    array_free(&tree->spare);
    array_free(&tree->next_functions);
    array_free(&tree->child_of);
}

static int compare_names(const void *left, const void *right, void *selection) {
    const struct tree_node *a = left, *b = right;
    return strcmp(selection_name(selection, a->function), selection_name(selection, b->function));
}

/* Makes the children, with their totals. Returns the value of the paths that end here. */
static int64_t make_children(struct tree *tree, node_id id, const struct tree_node *node) {
    bool inverted = tree->selection->query.inverted;
    int64_t self = 0;
    for (uint32_t i = 0; i < node->path_count; i++) {
        const struct path *const *order = tree->order.items + node->first_path, *path = order[i];
        /* Paths lie scattered, and waiting for memory is most of the work. */
        if (i + 2 * LOOK_AHEAD < node->path_count) {
            const struct path *soon = order[i + LOOK_AHEAD];
            uint32_t level = MIN(node->level, soon->depth);
            __builtin_prefetch(order[i + 2 * LOOK_AHEAD]);
            __builtin_prefetch(&order[i + 2 * LOOK_AHEAD]->waiting);
            __builtin_prefetch(soon->functions + (inverted ? soon->depth - level : level));
        }
        function_id next =
            node->level < path_levels(path) ? path_at(path, node->level, inverted) : 0;
        tree->next_functions.items[i] = next;
        if (!next) {
            self = wrapping_add(self, path->is_base ? 0 : path->value);
            continue;
        }
        node_id *child = &tree->child_of.items[next];
        if (!*child) {
            *child = (node_id)tree->nodes.count;
            array_push(&tree->nodes, (struct tree_node){
                                         .function = next, .parent = id, .level = node->level + 1});
        }
        add_path(&tree->nodes.items[*child], path);
    }
    return self;
}

/* Rearranges the node's paths so that each child's are together, and those that end here last. */
static void deal_paths(struct tree *tree, const struct tree_node *node) {
    struct tree_node *children = tree->nodes.items + node->first_child;
    uint32_t dealt = node->first_path, *places = tree->child_of.items;
    for (uint32_t i = 0; i < node->child_count; i++) {
        places[children[i].function] = children[i].first_path = dealt;
        dealt += children[i].path_count;
    }
    places[0] = dealt;
    for (uint32_t i = 0; i < node->path_count; i++)
        tree->spare.items[places[tree->next_functions.items[i]]++] =
            tree->order.items[node->first_path + i];
    memcpy(tree->order.items + node->first_path, tree->spare.items + node->first_path,
           node->path_count * sizeof *tree->order.items);
    for (uint32_t i = 0; i < node->child_count; i++)
        places[children[i].function] = 0;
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
    node.is_expanded = true;
    node.first_child = (node_id)tree->nodes.count;
    node.self = make_children(tree, id, &node);
    node.child_count = (uint32_t)tree->nodes.count - node.first_child;
    if (node.child_count) {
        order_children(tree, &node);
        deal_paths(tree, &node);
    }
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
