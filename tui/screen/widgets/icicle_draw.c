/* The drawing of icicle.h. */
#include "tui/screen/widgets/icicle.h"

#include "tui/screen/terminal/shorten.h"

#include <math.h>
#include <stdio.h>

/* A change of under this share of a frame is taken for noise. */
static const double least_change = 0.02;

static enum style change_style(const struct tree_node *node) {
    double change = ((double)node->value - (double)node->base) / (double)MAX(node->weight, 1);
    if (fabs(change) < least_change)
        return STYLE_FRAME_PLAIN;
    return style_in_run(change > 0 ? STYLE_FRAME_GREW : STYLE_FRAME_SHRANK,
                        (int)MIN(fabs(change) * PALETTE_SHADES, PALETTE_SHADES - 1));
}

/* A frame is warm as far as it ran, and cool from there on as far as it waited. */
struct paint {
    enum style left, right;
    int split;
};

static struct paint paint_of(const struct icicle *icicle, size_t box, const bool *matches,
                             bool shows_cursor) {
    const struct selection *selection = icicle->tree.selection;
    const struct tree_node *node = icicle_node(icicle, box);
    const char *name = selection_name(selection, node->function);
    int shade = (int)(map_hash(name, strlen(name)) % PALETTE_SHADES);
    if (shows_cursor && box == icicle->selected)
        return (struct paint){.right = STYLE_FRAME_CURSOR};
    if (matches && box && matches[node->function])
        return (struct paint){.right = STYLE_FRAME_MATCH};
    if (box < icicle->zoomed)
        return (struct paint){.right = STYLE_FAINT};
    if (selection->query.base.model)
        return (struct paint){.right = change_style(node)};
    if (strcmp(selection_unit(selection), "bytes") == 0)
        return (struct paint){.right = style_in_run(STYLE_FRAME_MEMORY, shade)};
    double busy = 1 - CLAMP(percent(node->waiting, node->value), 0, 100) / 100;
    return (struct paint){style_in_run(STYLE_FRAME_BUSY, shade),
                          style_in_run(STYLE_FRAME_WAITING, shade),
                          (int)(busy * icicle->boxes.items[box].width + 0.5)};
}

static void format_share(const struct icicle *icicle, const struct tree_node *node, char text[32]) {
    const struct selection *selection = icicle->tree.selection;
    bool is_change = selection->query.base.model;
    double share = is_change ? percent(wrapping_subtract(node->value, node->base),
                                       MAX(selection->total, selection->base_total))
                             : percent(node->value, selection->total);
    snprintf(text, 32, is_change ? " %+.*f%%" : " %.*f%%", fabs(share) < 9.95, share);
}

static void write_label(const struct icicle *icicle, size_t box, int width, char *label,
                        size_t capacity) {
    const struct selection *selection = icicle->tree.selection;
    const struct tree_node *node = icicle_node(icicle, box);
    char name[NAME_MAX_BYTES + 2], share[32];
    int room = width - 2;
    if (room < 0) {
        snprintf(label, capacity, "|");
        return;
    }
    shorten_name(name, sizeof name - 1, box ? selection_name(selection, node->function) : "all",
                 room);
    /* In the narrowest frames a letter says more than a "~". */
    if (room < 4)
        name[pen_fit(name, room)] = '\0';
    else if (name[pen_fit(name, room)])
        memcpy(name + pen_fit(name, room - 1), "~", 2);
    format_share(icicle, node, share);
    int spare = room - pen_measure(name);
    if (spare < (int)strlen(share))
        *share = '\0';
    snprintf(label, capacity, "[%s%s%*s]", name, share, spare - (int)strlen(share), "");
}

void icicle_draw(const struct icicle *icicle, const bool *matches, bool shows_cursor) {
    char label[2 * NAME_MAX_BYTES];
    for (size_t i = 0; i < icicle->boxes.count; i++) {
        const struct icicle_box *box = &icicle->boxes.items[i];
        struct pen pen = pen_at(icicle->area, icicle_row(icicle, box->level + 1));
        pen.x += box->tiny_x;
        pen_repeat(&pen, STYLE_FAINT, '.', box->tiny_width);
        pen = pen_at(icicle->area, icicle_row(icicle, box->level));
        if (!pen_room(&pen))
            continue;
        struct paint paint = paint_of(icicle, i, matches, shows_cursor);
        write_label(icicle, i, box->width, label, sizeof label);
        size_t split = pen_fit(label, paint.split);
        pen.x += box->x;
        pen_bytes(&pen, paint.left, label, split);
        pen_bytes(&pen, paint.right, label + split, strlen(label + split));
    }
}
