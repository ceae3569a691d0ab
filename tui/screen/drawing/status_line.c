#include "tui/screen/drawing/status_line.h"

void status_line_draw_share(const struct selection *selection, const char *label, int64_t value,
                            struct pen *pen) {
    pen_format(pen, STYLE_FAINT, " %s ", label);
    pen_format(pen, STYLE_PLAIN, "%s (%.1f%%) ", selection_format(selection, value).text,
               percent(value, selection->total));
}

void status_line_draw_change(const struct selection *selection, int64_t value, int64_t base,
                             struct pen *pen) {
    int64_t change = wrapping_subtract(value, base);
    if (!selection->query.base.model)
        return;
    pen_format(pen, change > 0 ? STYLE_BAD : STYLE_COOL, " %s%s", change >= 0 ? "+" : "",
               selection_format(selection, change).text);
    pen_format(pen, STYLE_PLAIN, " from %s ", selection_format(selection, base).text);
}

void status_line_draw_baseline(const struct selection *selection, struct pen *pen) {
    static const char *const scalings[] = {[BASE_AS_IS] = "",
                                           [BASE_BY_DURATION] = "(baseline scaled to this length)",
                                           [BASE_BY_TOTAL] = "(baseline scaled to this total)",
                                           [BASE_WHOLE_RUNS] = "(whole runs, unscaled)",
                                           [BASE_BY_RUNS] = "(baseline scaled to as many runs)"};
    status_line_draw_change(selection, selection->total, selection->base_total, pen);
    if (selection->query.base.model)
        pen_text(pen, STYLE_FAINT, scalings[selection->scaling]);
}

void status_line_draw_match(const struct viewer *viewer, int64_t matched, struct pen *pen) {
    if (!viewer_matches(viewer))
        return;
    pen->x++;
    pen_format(pen, STYLE_FRAME_MATCH, " matched %.1f%% ",
               percent(matched, viewer->selection.total));
}
