/* The call tree of a selection. A node's children are worked out when first asked for, so a screen
 * pays only for the nodes wide enough to see. It knows nothing of drawing. */
#pragma once

#include "core/analysis/selection.h"

typedef uint32_t node_id;

enum { TREE_ROOT };

struct tree_node {
    function_id function; /* 0 at the root. */
    node_id parent;
    uint32_t level;   /* The root's is 0. */
    bool is_lined_up; /* Its paths are in the order of their forks. */
    int64_t value, waiting, base;
    int64_t weight; /* For width: the magnitudes of value and base, so what has gone still shows. */
    /* Once expanded. Children are adjacent, in order of name but for those that are too light. */
    bool is_expanded;
    node_id first_child;
    uint32_t child_count;
    int64_t self;
    uint32_t first_path, path_count; /* In `order`. */
};

/* Where a path leaves the trunk that it was compared with, and for which function; 0 if it ends. */
struct tree_fork {
    uint32_t level;
    function_id next;
};

struct tree {
    const struct selection *selection;
    double least_ordered_share; /* Of its parent's weight. Lighter children come last, unordered. */
    ARRAY(struct tree_node) nodes;
    ARRAY(const struct path *) order;
    ARRAY(struct tree_fork) forks, spare_forks; /* By place in `order`. */
    ARRAY(const struct path *) spare;
    ARRAY(uint32_t) fork_places;
    ARRAY(node_id) child_of; /* By function: its node, or while paths are dealt its next place. */
};

/* Starts again from the root. Needed after each update of the selection. */
void tree_reset(struct tree *tree, const struct selection *selection);
void tree_free(struct tree *tree);
/* Returns a copy of the expanded node, since expanding moves `nodes`. */
struct tree_node tree_expand(struct tree *tree, node_id id);
/* Returns TREE_ROOT where there is no such child. */
node_id tree_child(struct tree *tree, node_id parent, function_id function);
/* The heaviest node of a function; TREE_ROOT where it does not occur. */
node_id tree_find(struct tree *tree, function_id function);
