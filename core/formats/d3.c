/* The JSON of d3-flame-graph, in which a node's value includes its children's. */
#include "core/analysis/tree.h"
#include "core/base/json_stream.h"
#include "core/base/numbers.h"
#include "core/formats/save.h"

static void write_amount(const struct selection *selection, const char *key, int64_t value,
                         struct buffer *out) {
    if (dataset_measure(&selection->query.dataset)->scale == 1)
        json_stream_integer(out, key, value);
    else
        json_stream_fraction(out, key, selection_amount(selection, value));
}

static void open_node(const struct selection *selection, const struct tree_node *node,
                      struct buffer *out) {
    bool has_base = selection->query.base.model;
    if (node->level)
        json_stream_open_object(out, NULL);
    else
        json_stream_open_root(out);
    json_stream_text(out, "name", node->level ? selection_name(selection, node->function) : "all");
    if (!node->level)
        json_stream_text(out, "unit", selection_unit(selection));
    /* d3 draws the value as a width, so a negative one is written as its magnitude, and the delta
     * keeps the sign. */
    write_amount(selection, "value", has_base ? node->value : node->weight, out);
    if (has_base || node->weight != node->value)
        write_amount(selection, "delta", wrapping_subtract(node->value, node->base), out);
    json_stream_open_list(out, "children");
}

static void close_node(struct buffer *out) {
    json_stream_close_list(out);
    json_stream_close_object(out);
}

static bool is_last_child(const struct tree *tree, node_id id) {
    const struct tree_node *parent = &tree->nodes.items[tree->nodes.items[id].parent];
    return id + 1 == parent->first_child + parent->child_count;
}

static void write_d3(struct selection *selection, struct buffer *out) {
    struct tree tree = {0};
    tree_reset(&tree, selection);
    node_id id = TREE_ROOT;
    do {
        struct tree_node node = tree_expand(&tree, id);
        open_node(selection, &node, out);
        if (node.child_count) {
            id = node.first_child;
            continue;
        }
        for (; id != TREE_ROOT && is_last_child(&tree, id); id = tree.nodes.items[id].parent)
            close_node(out);
        close_node(out);
        id += id != TREE_ROOT;
    } while (id != TREE_ROOT);
    buffer_add_text(out, "\n");
    tree_free(&tree);
}

const struct format format_d3 = {"d3", ".json", write_d3};
