/* A flame graph that needs nothing but a browser. */
#include "core/analysis/scaling.h"
#include "core/analysis/tree.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/formats/save.h"
#include "core/formats/svg_script.h"

#include <math.h>

enum { WIDTH = 1200, MARGIN = 10, SPAN = WIDTH - 2 * MARGIN, ROW = 16, HEADER = 56, FOOTER = 32 };

#define LETTER_WIDTH 7.25 /* Of a 12px monospace font. */
/* Far below a pixel, to leave detail for zooming. Narrower frames would only bloat the file. */
#define NARROWEST 5e-5

/* Places are fractions of the whole width. */
struct box {
    node_id node;
    double start, size;
};

struct picture {
    const struct selection *selection;
    struct tree tree;
    ARRAY(struct box) boxes; /* Each before its children, and from left to right. */
    uint32_t rows;
    size_t left_out;
};

struct colour {
    double red, green, blue;
};

static void lay_out(struct picture *picture) {
    ARRAY(struct box) pending = {0};
    array_push(&pending, (struct box){TREE_ROOT, 0, 1});
    double whole = (double)MAX(picture->tree.nodes.items[TREE_ROOT].weight, 1);
    while (pending.count) {
        struct box box = pending.items[--pending.count];
        struct tree_node node = tree_expand(&picture->tree, box.node);
        const struct tree_node *children = picture->tree.nodes.items + node.first_child;
        array_push(&picture->boxes, box);
        picture->rows = MAX(picture->rows, node.level + 1);
        double end = box.start;
        for (uint32_t i = 0; i < node.child_count; i++)
            end += (double)children[i].weight / whole;
        for (uint32_t i = node.child_count; i--;) {
            double size = (double)children[i].weight / whole;
            end -= size;
            if (size >= NARROWEST)
                array_push(&pending, (struct box){node.first_child + i, fmax(end, 0), size});
            else
                picture->left_out++;
        }
    }
    array_free(&pending);
}

/* Shortens a label as `fit` in svg_script.c does, for viewers that run no scripts. */
static void add_fitted(struct buffer *out, const char *name, double pixels) {
    size_t room = (size_t)CLAMP((pixels - 6) / LETTER_WIDTH, 0, WIDTH);
    size_t size = strlen(name), at = 0, cut = 0;
    if (room < 3)
        return;
    for (size_t letters = 1; at < size && letters <= room; letters++) {
        at += text_decode(name + at, size - at, &(uint32_t){0});
        if (letters == room - 2)
            cut = at;
    }
    char *shown = memory_copy_text(name);
    shown[at == size ? size : cut] = '\0';
    buffer_add_markup(out, shown);
    free(shown);
    buffer_add_text(out, at == size ? "" : "..");
}

static struct colour colour_of_change(const struct tree_node *node) {
    double change = ((double)node->value - (double)node->base) / (double)MAX(node->weight, 1);
    double pale = 235 - 150 * sqrt(fmin(fabs(change), 1));
    return change > 0   ? (struct colour){255, pale, pale}
           : change < 0 ? (struct colour){pale, pale, 255}
                        : (struct colour){pale, pale, pale};
}

static struct colour colour_of(const struct selection *selection, const struct tree_node *node,
                               const char *name) {
    if (selection->query.base.model || node->weight != node->value)
        return colour_of_change(node);
    uint64_t hash = map_hash(name, strlen(name));
    double a = (double)(hash & 255) / 255, b = (double)(hash >> 8 & 255) / 255;
    if (node->level == 0)
        return (struct colour){210, 210, 210};
    if (node->waiting > node->value / 2)
        return (struct colour){110 + 50 * a, 160 + 50 * b, 225 + 30 * a};
    /* Other tools mark kernel and compiled-at-run-time code so. */
    if (text_ends_with(name, "_[k]"))
        return (struct colour){200 + 20 * a, 150 + 25 * b, 100 + 20 * a};
    if (text_ends_with(name, "_[j]") || text_ends_with(name, "_[i]"))
        return (struct colour){110 + 50 * a, 200 + 35 * b, 100 + 30 * a};
    return (struct colour){230 + 25 * a, 105 + 115 * b, 45 + 35 * a};
}

static void write_box(const struct picture *picture, const struct box *box, struct buffer *out) {
    const struct selection *selection = picture->selection;
    const struct tree_node *node = &picture->tree.nodes.items[box->node];
    const char *name = node->level ? selection_name(selection, node->function) : "all";
    uint32_t row = selection->query.inverted ? node->level : picture->rows - 1 - node->level;
    uint32_t y = HEADER + row * ROW;
    double x = MARGIN + box->start * SPAN;
    buffer_format(out, "<g data-at=\"%u %.9f %.9f\"><title>", node->level, box->start, box->size);
    buffer_add_markup(out, name);
    buffer_format(out, " (%s, %.2f%%", selection_format(selection, node->value).text,
                  percent(node->value, selection->total));
    if (selection->query.base.model)
        buffer_format(out, ", was %s", selection_format(selection, node->base).text);
    else if (node->waiting)
        buffer_format(out, ", %.0f%% of it waiting", percent(node->waiting, node->value));
    struct colour colour = colour_of(selection, node, name);
    buffer_format(out,
                  ")</title><rect x=\"%.2f\" y=\"%u\" width=\"%.2f\" height=\"%d\" "
                  "fill=\"#%02x%02x%02x\"/><text x=\"%.2f\" y=\"%u\">",
                  x, y, box->size * SPAN, ROW - 1, (unsigned)colour.red, (unsigned)colour.green,
                  (unsigned)colour.blue, x + 3, y + ROW - 5);
    add_fitted(out, name, box->size * SPAN);
    buffer_add_text(out, "</text></g>\n");
}

static void write_heading(const struct picture *picture, struct buffer *out) {
    const struct selection *selection = picture->selection;
    const struct dataset *dataset = &selection->query.dataset;
    const struct model *model = dataset->model;
    buffer_format(out, "<text id=\"title\" x=\"%d\" y=\"24\">", WIDTH / 2);
    buffer_add_markup(out, model_text(model, model->host.name));
    buffer_add_text(out, model->host.name ? ": " : "");
    buffer_add_markup(out, model_text(model, dataset->profile->name));
    buffer_format(out, "</text>\n<text id=\"subtitle\" x=\"%d\" y=\"43\">", WIDTH / 2);
    buffer_add_markup(out, model_text(model, dataset_measure(dataset)->name));
    buffer_format(out, " %s", selection_format(selection, selection->total).text);
    int64_t duration = selection->covered.to - selection->covered.from;
    if (duration && !measure_is_state(dataset_measure(dataset)))
        buffer_format(out, " in %s", units_duration(duration).text);
    if (selection->total != selection->unfiltered_total)
        buffer_format(out, ", filtered to %.1f%%",
                      percent(selection->total, selection->unfiltered_total));
    if (selection->query.inverted)
        buffer_add_text(out, ", leaves first");
    if (selection->query.base.model)
        buffer_format(out, "; red grew and blue shrank (base %s)",
                      scaling_describe(selection->scaling));
    if (picture->left_out)
        buffer_format(out, "; %zu branches under %g%% left out", picture->left_out,
                      100 * NARROWEST);
    buffer_add_text(out, "</text>\n");
}

static void write_svg(struct selection *selection, struct buffer *out) {
    struct picture picture = {.selection = selection};
    tree_reset(&picture.tree, selection);
    lay_out(&picture);
    uint32_t height = HEADER + picture.rows * ROW + FOOTER;
    buffer_format(out,
                  "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" "
                  "viewBox=\"0 0 %d %u\">\n",
                  WIDTH, height, WIDTH, height);
    buffer_add_text(out, "<style>\n"
                         "text { font: 12px monospace; fill: #111 }\n"
                         "#title { font-size: 17px; text-anchor: middle }\n"
                         "#subtitle { fill: #555; text-anchor: middle }\n"
                         "#search, #matched { text-anchor: end }\n"
                         "#search, #unzoom, #frames { cursor: pointer }\n"
                         "#unzoom { display: none }\n"
                         "#frames g:hover rect { stroke: #111; stroke-width: 0.5 }\n"
                         ".above { opacity: 0.5 }\n"
                         ".found rect { fill: #e650e6 }\n"
                         "</style>\n"
                         "<rect width=\"100%\" height=\"100%\" fill=\"#fafaf7\"/>\n");
    write_heading(&picture, out);
    buffer_format(out,
                  "<text id=\"unzoom\" x=\"%d\" y=\"24\">Reset zoom</text>\n"
                  "<text id=\"search\" x=\"%d\" y=\"24\">Search</text>\n"
                  "<text id=\"matched\" x=\"%d\" y=\"43\"/>\n"
                  "<text id=\"details\" x=\"%d\" y=\"%u\"/>\n"
                  "<g id=\"frames\" data-left=\"%d\" data-width=\"%d\" data-letter=\"%g\">\n",
                  MARGIN, WIDTH - MARGIN, WIDTH - MARGIN, MARGIN, height - 12, MARGIN, SPAN,
                  LETTER_WIDTH);
    array_each (box, &picture.boxes)
        write_box(&picture, box, out);
    buffer_format(out, "</g>\n<script><![CDATA[\n%s]]></script>\n</svg>\n", svg_script);
    array_free(&picture.boxes);
    tree_free(&picture.tree);
}

const struct format format_svg = {"svg", ".svg", write_svg};
