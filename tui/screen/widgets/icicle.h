/* The flame graph, root at the top. Its zoom and cursor are paths of functions, so they keep their
 * place as the tree is made afresh. */
#pragma once

#include "core/analysis/tree.h"
#include "tui/screen/terminal/actions.h"
#include "tui/screen/terminal/pen.h"

typedef ARRAY(function_id) function_path;

struct icicle_box {
    node_id node;
    int level, x, width;
    size_t parent;
    double left, right;     /* Before rounding. */
    int tiny_x, tiny_width; /* What its hidden children would take together. */
};

struct icicle {
    struct tree tree;
    function_path zoom, cursor;
    ARRAY(size_t) earlier_zooms; /* Their depths. */
    double threshold;            /* In percent of the zoomed frame. */
    int top;
    int skipped; /* In a preview, the levels left out below the top one. */

    struct rect area;
    ARRAY(struct icicle_box) boxes; /* By level, then from the left. None where nothing is there. */
    size_t zoomed, selected;
    int64_t hidden; /* The weight of the frames too small to show. */
};

void icicle_free(struct icicle *icicle);
/* Needed after each update of the selection. */
void icicle_show(struct icicle *icicle, const struct selection *selection);
/* Forgets the zoom and the cursor. */
void icicle_reset_view(struct icicle *icicle);
/* A preview shows the zoomed frame and what fits below it; otherwise the cursor is in sight. */
void icicle_layout(struct icicle *icicle, struct rect area, bool is_preview);
/* `matches` is by function; NULL without a search. */
void icicle_draw(const struct icicle *icicle, const bool *matches, bool shows_cursor);

bool icicle_move(struct icicle *icicle, enum action action);
/* Returns false where there is no frame. */
bool icicle_select_at(struct icicle *icicle, int x, int y);
/* Moves to the next matching frame on the screen; `direction` 0 takes the widest. */
bool icicle_select_match(struct icicle *icicle, const bool *matches, int direction);
/* Moves to a function's heaviest frame, zooming as far as it takes to show it in `width`. */
bool icicle_reveal(struct icicle *icicle, function_id function, int width);
void icicle_zoom_in(struct icicle *icicle);
void icicle_zoom_back(struct icicle *icicle);

/* The row of the area for a level; outside it where the level is not shown. */
static inline int icicle_row(const struct icicle *icicle, int level) {
    int row = level - icicle->top;
    return row <= 0 ? row : row <= icicle->skipped ? -1 : row - icicle->skipped;
}

static inline const struct tree_node *icicle_node(const struct icicle *icicle, size_t box) {
    return &icicle->tree.nodes.items[icicle->boxes.items[box].node];
}
