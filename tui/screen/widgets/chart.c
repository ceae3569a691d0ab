#include "tui/screen/widgets/chart.h"

#include "core/base/clock.h"

#include <math.h>
#include <stdio.h>

enum {
    SCALE_WIDTH = 6,
    SPARKLINE_TITLE_WIDTH = 18,
    SPARKLINE_END_WIDTH = 9,
    TIME_LABEL_SPACING = 16,
    TWO_CLOCK_TIMES_WIDTH = 24,
};

struct range chart_time_at(const struct chart *chart, struct range axis, int x) {
    int width = MAX(chart->plot.area.width, 1),
        column = CLAMP(x - chart->plot.area.x, 0, width - 1);
    double step = (double)(axis.to - axis.from) / width;
    return (struct range){axis.from + rounded(step * column),
                          axis.from + rounded(step * (column + 1))};
}

/* A round number, of which half is round too. */
static double round_up(double value, enum chart_scale scale) {
    static const double steps[] = {1, 2, 3, 4, 6, 8, 10};
    if (value <= 0)
        return 0;
    double unit = scale == SCALE_BYTES ? pow(1024, floor(log2(value) / 10)) : 1;
    double power = unit * pow(10, floor(log10(value / unit)));
    /* Jitter takes a full core a little over 100%, which is no reason to double the scale. */
    double slack = scale == SCALE_CORES ? 1.05 : 1;
    size_t i = 0;
    while (i + 1 < COUNT_OF(steps) && steps[i] * power * slack < value)
        i++;
    return steps[i] * power >= 1000 * unit && scale == SCALE_BYTES ? 1024 * unit : steps[i] * power;
}

/* Each point is the highest of its slices, so that a spike shows at any zoom. */
static void sample_line(const struct chart_data *data, const struct chart_line *line,
                        double *points, int count) {
    for (int i = 0; i < count; i++)
        points[i] = NAN;
    array_each (slice, &data->slices) {
        double value = chart_line_value(data->model, line, slice);
        struct span span = chart_columns(data->timeline->axis, slice->range, count);
        for (size_t i = span.first; i < span.last; i++)
            points[i] = fmax(points[i], value);
    }
}

/* A limit of a million would flatten the line that it bounds. */
static void drop_far_ceiling(const double *bounded, double *ceiling, int count) {
    enum { FAR_FACTOR = 8 };
    double highest = 0;
    for (int i = 0; i < count; i++)
        highest = fmax(highest, bounded[i]);
    for (int i = 0; i < count; i++)
        ceiling[i] = ceiling[i] > highest * FAR_FACTOR ? NAN : ceiling[i];
}

static struct rect plot_area(struct rect area) {
    if (area.height == 1) {
        rect_take_left(&area, SPARKLINE_TITLE_WIDTH + SPARKLINE_END_WIDTH);
        return rect_take_left(&area, area.width - SPARKLINE_END_WIDTH);
    }
    rect_take_top(&area, 1);
    rect_take_bottom(&area, 1);
    rect_take_left(&area, SCALE_WIDTH);
    return area;
}

/* From one power of ten to another, with a third halfway between them. Takes the points to heights.
 * A slice without turns leaves a gap. */
static void fit_logarithmic(struct chart *chart, double *points, int count) {
    double low = INFINITY, high = log10(chart->kind.least_top);
    for (int i = 0; i < count; i++) {
        points[i] = points[i] > 0 ? log10(points[i]) : NAN;
        low = fmin(low, floor(points[i]));
        high = fmax(high, ceil(points[i]));
    }
    low = fmin(low, high - 1);
    low -= fmod(high - low, 2);
    chart->bottom = pow(10, low);
    chart->top = pow(10, high);
    for (int i = 0; i < count; i++)
        points[i] = (points[i] - low) / (high - low);
}

void chart_layout(struct chart *chart, int id, const struct chart_data *data, struct rect area) {
    chart->area = area;
    chart->kind = chart_kind_of(data->model, id);
    plot_start(&chart->plot, plot_area(area));
    const struct chart_kind *kind = &chart->kind;
    int count = chart->plot.area.width * PLOT_POINTS_PER_CELL, all = count * kind->line_count;
    double *points = memory_zeroed((size_t)all + 1, sizeof *points), low = 0,
           high = kind->least_top;
    for (int line = 0; line < kind->line_count; line++) {
        sample_line(data, &kind->lines[line], points + line * count, count);
        if (kind->lines[line].is_ceiling)
            drop_far_ceiling(points, points + line * count, count);
        chart->figures[line] = chart_line_value(data->model, &kind->lines[line], data->shown);
    }
    if (kind->scale == SCALE_LATENCY) {
        fit_logarithmic(chart, points, all);
        for (int line = kind->line_count; line--;)
            plot_add_line(&chart->plot, line, points + line * count);
        free(points);
        return;
    }
    for (int i = 0; i < all; i++) {
        low = fmin(low, points[i]);
        high = fmax(high, points[i]);
    }
    chart->bottom = low < 0 ? -round_up(-low, kind->scale) : 0;
    chart->top = high > 0 || low < 0 ? round_up(high, kind->scale) : 1;
    for (int line = kind->line_count; line--;) {
        double *heights = points + line * count;
        bool is_worth_drawing = line == 0;
        for (int i = 0; i < count; i++) {
            is_worth_drawing |= fabs(heights[i]) > 0;
            heights[i] = (heights[i] - chart->bottom) / (chart->top - chart->bottom);
        }
        if (is_worth_drawing)
            plot_add_line(&chart->plot, line, heights);
    }
    free(points);
}

static struct amount format_figure(const struct chart_kind *kind, double value) {
    static const char *const units[] = {[SCALE_BYTES] = "bytes",
                                        [SCALE_COUNT] = "count",
                                        [SCALE_TIME] = "nanoseconds",
                                        [SCALE_LATENCY] = "nanoseconds"};
    struct amount amount;
    double share = value * 100 / SECOND;
    if (kind->scale == SCALE_LATENCY && !value)
        return (struct amount){"-"};
    if (kind->scale == SCALE_CORES)
        snprintf(amount.text, sizeof amount.text, share < 9.95 ? "%.1f%%" : "%.0f%%", share);
    else
        snprintf(amount.text, sizeof amount.text, "%.28s%s",
                 units_format(value, units[kind->scale]).text, kind->is_rate && value ? "/s" : "");
    return amount;
}

/* Five columns at the most. */
static struct amount format_mark(enum chart_scale scale, double value) {
    static const char *const suffixes[][6] = {
        [SCALE_CORES] = {"%"},
        [SCALE_BYTES] = {"", "K", "M", "G", "T", "P"},
        [SCALE_COUNT] = {"", "k", "M", "G", "T", "P"},
        [SCALE_TIME] = {"ms", "s"},
        [SCALE_LATENCY] = {"ns", "us", "ms", "s"},
    };
    struct amount amount = {"0"};
    size_t i = 0;
    value /= scale == SCALE_CORES ? SECOND / 100 : scale == SCALE_TIME ? MILLISECOND : 1;
    for (; fabs(value) >= 1000 && i + 1 < COUNT_OF(*suffixes) && suffixes[scale][i + 1]; i++)
        value /= scale == SCALE_BYTES ? 1024 : 1000;
    if (value)
        snprintf(amount.text, sizeof amount.text, "%.4g%s", value, suffixes[scale][i]);
    return amount;
}

static void draw_scale(const struct chart *chart) {
    struct rect scale = {chart->area.x, chart->plot.area.y, SCALE_WIDTH, chart->plot.area.height};
    for (int row = 0; row < scale.height && chart->area.width >= SCALE_WIDTH; row++) {
        struct pen pen = pen_at(scale, row);
        bool is_middle = row == scale.height / 2 && scale.height % 2 && scale.height > 3;
        bool is_marked = row == 0 || row == scale.height - 1 || is_middle;
        double middle = chart->kind.scale == SCALE_LATENCY ? round(sqrt(chart->top * chart->bottom))
                                                           : (chart->top + chart->bottom) / 2;
        double value = row == 0 ? chart->top : is_middle ? middle : chart->bottom;
        pen_right(&pen, STYLE_FAINT, !pen_has_unicode() ? "|" : is_marked ? "┤" : "│");
        if (is_marked)
            pen_right(&pen, STYLE_FAINT, format_mark(chart->kind.scale, value).text);
    }
}

static void describe_line(const struct chart *chart, int line, bool has_figure, char text[96]) {
    snprintf(text, 96, "%s%s%s%s", plot_line_sample(line), chart->kind.lines[line].label,
             has_figure ? " " : "",
             has_figure ? format_figure(&chart->kind, chart->figures[line]).text : "");
}

static int legend_width(const struct chart *chart, bool has_figures) {
    char text[96];
    int width = 0;
    for (int line = 0; line < chart->kind.line_count; line++) {
        describe_line(chart, line, has_figures, text);
        width += pen_measure(text) + 1 + has_figures;
    }
    return width;
}

static void draw_legend(const struct chart *chart, struct pen *pen, bool has_figures) {
    char text[96];
    for (int line = 0; line < chart->kind.line_count; line++) {
        describe_line(chart, line, has_figures, text);
        pen->x += 1 + has_figures;
        if (pen_measure(text) <= pen_room(pen))
            pen_text(pen, style_in_run(STYLE_LINE, line), text);
        else
            break;
    }
}

/* Returns false where the legend found no room. */
static bool draw_title(const struct chart *chart, struct pen pen, bool is_chosen) {
    const struct chart_kind *kind = &chart->kind;
    pen_text(&pen, STYLE_ACCENT, is_chosen ? "*" : " ");
    pen_text(&pen, is_chosen ? STYLE_ACCENT : STYLE_STRONG, kind->title);
    if (kind->line_count > 1 && legend_width(chart, true) <= pen_room(&pen)) {
        draw_legend(chart, &pen, true);
        return true;
    }
    /* The first line is the whole of which the others are parts. */
    if (kind->line_count)
        pen_format(&pen, STYLE_PLAIN, " %s", format_figure(kind, chart->figures[0]).text);
    if (kind->line_count > 1 && legend_width(chart, false) > pen_room(&pen))
        return false;
    if (kind->line_count > 1)
        draw_legend(chart, &pen, false);
    return true;
}

static void underline(const struct chart *chart, struct range axis, struct range range,
                      enum style style, uint32_t character) {
    struct span span = chart_columns(axis, range, chart->plot.area.width);
    struct pen pen = pen_at(chart->area, chart->area.height - 1);
    pen.x = chart->plot.area.x + (int)span.first;
    pen_repeat(&pen, style, character, (int)(span.last - span.first));
}

/* `align` is how many halves of the text lie left of the pen. */
static void draw_label(struct buffer *text, struct pen pen, int align) {
    pen.x -= (int)text->count * align / 2;
    pen_text(&pen, STYLE_FAINT, text->items);
    array_free(text);
}

static void draw_time(const struct timeline *timeline, int64_t time, struct pen pen, int align) {
    struct buffer text = {0};
    timeline_name_time(timeline, time, timeline->axis, &text);
    draw_label(&text, pen, align);
}

/* Two clock times would cover the axis, so one goes under the scale and the other is left out. */
static void draw_narrow_axis(const struct chart *chart, const struct timeline *timeline) {
    struct pen pen = pen_at(chart->area, chart->area.height - 1);
    struct buffer end = {0};
    draw_time(timeline, timeline->axis.from, pen, 0);
    timeline_name_axis_end(timeline, &end);
    pen.x = pen.end;
    draw_label(&end, pen, 2);
}

static void draw_axis(const struct chart *chart, const struct chart_data *data) {
    const struct timeline *timeline = data->timeline;
    struct range axis = timeline->axis;
    struct rect plot = chart->plot.area;
    bool has_unicode = pen_has_unicode();
    underline(chart, axis, axis, STYLE_FAINT, has_unicode ? u'─' : '-');
    underline(chart, axis, timeline_range(timeline), STYLE_COOL, has_unicode ? u'━' : '=');
    if (data->baseline)
        underline(chart, axis, *data->baseline, STYLE_WARNING, 'b');
    int parts = plot.width >= 4 * TIME_LABEL_SPACING   ? 4
                : plot.width >= 2 * TIME_LABEL_SPACING ? 2
                                                       : 1;
    if (timeline_has_clock(timeline) && plot.width < TWO_CLOCK_TIMES_WIDTH) {
        if (plot.width >= 8)
            draw_narrow_axis(chart, timeline);
        return;
    }
    /* Clock times less than a second apart would read the same. */
    while (timeline_has_clock(timeline) && parts > 1 && axis.to - axis.from < parts * 1000)
        parts /= 2;
    for (int i = 0; i <= parts && plot.width >= 10; i++) {
        struct pen pen = pen_at(chart->area, chart->area.height - 1);
        pen.x = plot.x + plot.width * i / parts;
        draw_time(timeline, axis.from + (axis.to - axis.from) * i / parts, pen, i == parts ? 2 : 1);
    }
}

static void draw_sparkline_ends(const struct chart *chart, const struct timeline *timeline) {
    struct pen pen = pen_at(chart->area, 0);
    draw_title(chart, (struct pen){pen.x, pen.y, MIN(pen.x + SPARKLINE_TITLE_WIDTH, pen.end)},
               false);
    pen.x = chart->plot.area.x - 1;
    draw_time(timeline, timeline->axis.from, pen, 2);
    pen.x = chart->plot.area.x + chart->plot.area.width + 1;
    draw_time(timeline, timeline->axis.to, pen, 0);
}

void chart_draw(const struct chart *chart, const struct chart_data *data, bool is_chosen) {
    const struct timeline *timeline = data->timeline;
    struct span range_columns = {0};
    if (timeline->has_cursor)
        range_columns =
            chart_columns(timeline->axis, timeline_range(timeline), chart->plot.area.width);
    plot_draw(&chart->plot, (int)range_columns.first, (int)range_columns.last);
    if (chart->area.height == 1) {
        draw_sparkline_ends(chart, timeline);
        return;
    }
    draw_scale(chart);
    if (!chart->kind.line_count)
        pen_placeholder(chart->plot.area, "needs probes");
    struct pen last_row = pen_at(chart->area, chart->area.height - 1);
    if (draw_title(chart, pen_at(chart->area, 0), is_chosen))
        draw_axis(chart, data);
    else
        draw_legend(chart, &last_row, legend_width(chart, true) <= pen_room(&last_row));
}
