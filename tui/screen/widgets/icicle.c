#include "tui/screen/widgets/icicle.h"

#include "core/base/text.h"

#include <math.h>

enum { READABLE_WIDTH = 8, SCROLL_MARGIN = 2, ROOMY_PREVIEW = 16, WIDEST_TERMINAL = 4096 };

void icicle_free(struct icicle *icicle) {
    tree_free(&icicle->tree);
    array_free(&icicle->zoom);
    array_free(&icicle->cursor);
    array_free(&icicle->earlier_zooms);
    array_free(&icicle->boxes);
}

void icicle_show(struct icicle *icicle, const struct selection *selection) {
    icicle->tree.least_ordered_share = 1.0 / WIDEST_TERMINAL;
    tree_reset(&icicle->tree, selection);
}

void icicle_reset_view(struct icicle *icicle) {
    icicle->zoom.count = icicle->cursor.count = icicle->earlier_zooms.count = 0;
    icicle->top = 0;
}

/* The zoomed frame and those above it take the whole width. */
static bool place_zoom(struct icicle *icicle) {
    int width = icicle->area.width;
    node_id node = TREE_ROOT;
    for (size_t level = 0; level <= icicle->zoom.count; level++) {
        if (level && !(node = tree_child(&icicle->tree, node, icicle->zoom.items[level - 1])))
            return false;
        array_push(&icicle->boxes, (struct icicle_box){node, (int)level, 0, width,
                                                       level ? level - 1 : 0, 0, width});
    }
    icicle->zoomed = icicle->zoom.count;
    return icicle_node(icicle, icicle->zoomed)->weight > 0;
}

static void place_children(struct icicle *icicle, size_t parent) {
    struct icicle_box above = icicle->boxes.items[parent];
    struct tree_node node = tree_expand(&icicle->tree, above.node);
    double scale = icicle->area.width / (double)icicle_node(icicle, icicle->zoomed)->weight;
    double least = MAX(icicle->area.width * icicle->threshold / 100, 1), left = above.left;
    double tiny = 0;
    for (node_id child = node.first_child; child < node.first_child + node.child_count; child++) {
        int64_t weight = icicle->tree.nodes.items[child].weight;
        double right = MIN(left + (double)weight * scale, above.right);
        int x = (int)floor(left + 0.5), width = (int)floor(right + 0.5) - x;
        if (right - left < least - 1e-9 || width < 1) {
            icicle->hidden = wrapping_add(icicle->hidden, weight);
            tiny += (double)weight * scale;
            continue;
        }
        array_push(&icicle->boxes,
                   (struct icicle_box){child, above.level + 1, x, width, parent, left, right});
        left = right;
    }
    struct icicle_box *box = &icicle->boxes.items[parent];
    box->tiny_x = (int)floor(left + 0.5);
    box->tiny_width = (int)floor(MIN(left + tiny, above.right) + 0.5) - box->tiny_x;
}

/* Where the cursor's frame is not in the tree for now, its nearest ancestor is selected. */
static void find_cursor(struct icicle *icicle) {
    icicle->selected = 0;
    for (size_t i = 1; i < icicle->boxes.count; i++) {
        const struct icicle_box *box = &icicle->boxes.items[i];
        if (box->parent == icicle->selected && (size_t)box->level <= icicle->cursor.count &&
            icicle_node(icicle, i)->function == icicle->cursor.items[box->level - 1])
            icicle->selected = i;
    }
}

static void scroll_to_cursor(struct icicle *icicle) {
    int level = icicle->boxes.items[icicle->selected].level, height = icicle->area.height;
    int margin = MIN(SCROLL_MARGIN, (height - 1) / 2),
        levels = array_last(&icicle->boxes).level + 1;
    icicle->top = CLAMP(icicle->top, level + margin + 1 - height, level - margin);
    icicle->top = MAX(MIN(icicle->top, levels - height), 0);
}

static bool is_start_up(const struct tree *tree, node_id node) {
    static const char *const prefixes[] = {"_start", "__libc_start", "clone", "__clone",
                                           "start_thread"};
    const struct tree_node *nodes = tree->nodes.items;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (percent(nodes[node].weight, nodes[TREE_ROOT].weight) >= 95 &&
            text_starts_with(selection_name(tree->selection, nodes[node].function), prefixes[i]))
            return true;
    return false;
}

/* The frames that nearly every stack starts with would take much of a small preview. */
static int count_start_up_levels(struct tree *tree) {
    struct tree_node node = tree_expand(tree, TREE_ROOT);
    for (node_id child = node.first_child; child < node.first_child + node.child_count; child++)
        if (is_start_up(tree, child) && tree_expand(tree, child).child_count) {
            node = tree_expand(tree, child);
            child = node.first_child - 1;
        }
    return (int)node.level;
}

void icicle_layout(struct icicle *icicle, struct rect area, bool is_preview) {
    icicle->area = area;
    icicle->boxes.count = icicle->selected = 0;
    icicle->hidden = icicle->skipped = 0;
    if (!place_zoom(icicle)) {
        icicle->boxes.count = 0;
        return;
    }
    if (is_preview)
        icicle->top = (int)icicle->zoomed;
    if (is_preview && !icicle->zoomed && area.height < ROOMY_PREVIEW)
        icicle->skipped = count_start_up_levels(&icicle->tree);
    for (size_t i = icicle->zoomed; i < icicle->boxes.count; i++)
        if (!is_preview || icicle_row(icicle, icicle->boxes.items[i].level + 1) < area.height)
            place_children(icicle, i);
    find_cursor(icicle);
    if (!is_preview)
        scroll_to_cursor(icicle);
}

static void trace(const struct tree *tree, node_id node, function_path *path) {
    path->count = 0;
    array_cover(path, tree->nodes.items[node].level);
    for (; node != TREE_ROOT; node = tree->nodes.items[node].parent)
        path->items[tree->nodes.items[node].level - 1] = tree->nodes.items[node].function;
}

static void select_box(struct icicle *icicle, size_t box) {
    icicle->selected = box;
    trace(&icicle->tree, icicle->boxes.items[box].node, &icicle->cursor);
}

static size_t descend(const struct icicle *icicle, size_t from, int levels) {
    const struct icicle_box *boxes = icicle->boxes.items;
    for (size_t i = from + 1; levels > 0; levels--) {
        size_t widest = from;
        for (; i < icicle->boxes.count && boxes[i].level <= boxes[from].level + 1; i++)
            if (boxes[i].parent == from &&
                (widest == from ||
                 icicle_node(icicle, i)->weight > icicle_node(icicle, widest)->weight))
                widest = i;
        if (widest == from)
            break;
        from = widest;
    }
    return from;
}

static size_t ascend(const struct icicle *icicle, size_t from, int levels) {
    for (; levels > 0 && from; levels--)
        from = icicle->boxes.items[from].parent;
    return from;
}

bool icicle_move(struct icicle *icicle, enum action action) {
    int levels = action_rows(action, MAX(icicle->area.height - 1, 1), INT32_MAX);
    bool is_sideways = action == ACTION_LEFT || action == ACTION_RIGHT;
    size_t at = icicle->selected, beside = action == ACTION_LEFT ? at - 1 : at + 1;
    if (!levels && !is_sideways)
        return false;
    if (!icicle->boxes.count)
        return true;
    if (levels)
        select_box(icicle, ascend(icicle, descend(icicle, at, levels), -levels));
    else if (beside < icicle->boxes.count &&
             icicle->boxes.items[beside].level == icicle->boxes.items[at].level)
        select_box(icicle, beside);
    return true;
}

bool icicle_select_at(struct icicle *icicle, int x, int y) {
    struct rect area = icicle->area;
    array_each (box, &icicle->boxes) {
        struct rect place = {area.x + box->x, area.y + icicle_row(icicle, box->level), box->width,
                             1};
        if (rect_holds(area, x, y) && rect_holds(place, x, y)) {
            select_box(icicle, (size_t)(box - icicle->boxes.items));
            return true;
        }
    }
    return false;
}

bool icicle_select_match(struct icicle *icicle, const bool *matches, int direction) {
    size_t count = icicle->boxes.count, found = 0;
    for (size_t i = 1; i <= count && !(found && direction); i++) {
        size_t at = (direction < 0 ? icicle->selected + count - i : icicle->selected + i) % count;
        if (at && matches[icicle_node(icicle, at)->function] &&
            (!found || icicle_node(icicle, at)->weight > icicle_node(icicle, found)->weight))
            found = at;
    }
    if (found)
        select_box(icicle, found);
    return found;
}

bool icicle_reveal(struct icicle *icicle, function_id function, int width) {
    node_id node = tree_find(&icicle->tree, function), zoom = node;
    if (node == TREE_ROOT)
        return false;
    const struct tree_node *nodes = icicle->tree.nodes.items;
    double least = MAX((double)READABLE_WIDTH / MAX(width, 1), icicle->threshold / 100);
    while (zoom != TREE_ROOT &&
           (double)nodes[node].weight >= least * (double)nodes[nodes[zoom].parent].weight)
        zoom = nodes[zoom].parent;
    icicle_reset_view(icicle);
    trace(&icicle->tree, node, &icicle->cursor);
    trace(&icicle->tree, zoom, &icicle->zoom);
    icicle->top = MAX((int)icicle->zoom.count - SCROLL_MARGIN, 0);
    return true;
}

void icicle_zoom_in(struct icicle *icicle) {
    if (!icicle->boxes.count)
        return;
    array_push(&icicle->earlier_zooms, icicle->zoom.count);
    trace(&icicle->tree, icicle->boxes.items[icicle->selected].node, &icicle->zoom);
    while (icicle->earlier_zooms.count && array_last(&icicle->earlier_zooms) >= icicle->zoom.count)
        icicle->earlier_zooms.count--;
    icicle->top = MAX((int)icicle->zoom.count - SCROLL_MARGIN, 0);
}

void icicle_zoom_back(struct icicle *icicle) {
    icicle->zoom.count = icicle->earlier_zooms.count
                             ? icicle->earlier_zooms.items[--icicle->earlier_zooms.count]
                             : 0;
    icicle->top = MAX((int)icicle->zoom.count - SCROLL_MARGIN, 0);
}
