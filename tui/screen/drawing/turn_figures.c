#include "tui/screen/drawing/turn_figures.h"

void turn_figures_draw_histogram(const struct slow_turns *turns, struct rect area) {
    struct turn_bar bars[TURN_MAX_BARS];
    size_t count = turn_histogram_bars(&turns->histogram, (size_t)MAX(area.height - 1, 0), bars);
    int64_t slow_from = turn_histogram_slow_threshold(&turns->histogram);
    struct pen pen = pen_at(area, 0);
    pen_format(&pen, STYLE_STRONG, "%s %s",
               units_format((double)turns->histogram.count, "count").text, slow_turns_noun(turns));
    pen_text(&pen, STYLE_FAINT, count ? ", by length" : " timed");
    for (size_t i = 0; i < count; i++) {
        pen = pen_at(area, (int)i + 1);
        pen_format(&pen, STYLE_FAINT, "<=%-5s", turn_bar_label(&bars[i]).text);
        pen_format(&pen, STYLE_PLAIN, " %6s ", units_format((double)bars[i].count, "count").text);
        pen_repeat(&pen, slow_from && bars[i].from_ns >= slow_from ? STYLE_BAD : STYLE_COOL,
                   pen_has_unicode() ? u'■' : '#',
                   turn_bar_width(bars, count, i, pen_room(&pen) - 1));
    }
}

void turn_figures_draw_groups(const struct slow_turns *turns, struct rect area) {
    size_t room = area.height > 1 ? (size_t)area.height - 1 : 0;
    size_t shown = MIN(turns->groups.count, room);
    struct pen pen = pen_at(area, 0);
    pen_text(&pen, STYLE_HEADING, TURN_FIGURES_HEADING "  GROUP");
    if (shown < turns->groups.count)
        pen_format(&pen, STYLE_HEADING, " (the worst %zu of %zu)", shown, turns->groups.count);
    pen_repeat(&pen, STYLE_HEADING, ' ', pen_room(&pen));
    for (size_t i = 0; i < shown; i++) {
        const struct turn_group *group = &turns->groups.items[i];
        pen = pen_at(area, (int)i + 1);
        pen_format(&pen, STYLE_PLAIN, "%s  ", turn_histogram_figures(&group->histogram).text);
        pen_text(&pen, STYLE_PLAIN, names_text(&turns->group_names, group->name));
    }
}
