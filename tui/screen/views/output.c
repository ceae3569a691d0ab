/* What a launched command has written, as plain text. */
#include "core/base/text.h"
#include "tui/screen/state/viewer.h"
#include "tui/screen/widgets/pager.h"

enum { TAB_WIDTH = 8, ESCAPE = 0x1b, MAX_LINE_BYTES = 16384 };

struct output {
    struct pager pager;
    int width; /* What the lines were wrapped to; 0 once they are out of date. */
    uint64_t digest;
};

static void close_view(void *state) {
    pager_free(&((struct output *)state)->pager);
}

static bool has_tab(const struct viewer *viewer) {
    return viewer->source->has_command;
}

/* Returns the end of the escape sequence that begins just before `at`. */
static const char *skip_escape(const char *at, const char *end) {
    /* A title, a link or another string, which a bell or ESC \ ends. */
    if (at < end && *at && strchr("]PX^_", *at)) {
        for (at++; at < end && *at != '\a' && at[-1] != ESCAPE;)
            at++;
    } else {
        char first_final = at < end && *at == '[' ? '@' : '0';
        for (at += first_final == '@'; at < end && *at >= ' ' && *at < first_final;)
            at++;
    }
    return at + (at < end);
}

/* As a terminal would leave the line, without its colours. */
static void flatten(const char *at, const char *end, struct buffer *line) {
    bool has_returned = false;
    line->count = 0;
    while (at < end) {
        char byte = *at++;
        if (byte == ESCAPE) {
            at = skip_escape(at, end);
        } else if (byte == '\r') {
            has_returned = true;
        } else if (byte == '\b') {
            while (line->count && (line->items[--line->count] & 0xc0) == 0x80)
                continue;
        } else if (byte != '\a') {
            line->count = has_returned ? 0 : line->count;
            has_returned = false;
            for (size_t count = byte == '\t' ? TAB_WIDTH - line->count % TAB_WIDTH : 1; count--;)
                array_push(line, byte == '\t' ? ' ' : byte);
        }
    }
}

static void wrap(const struct viewer *viewer, struct output *output) {
    const struct buffer *raw = &viewer->source->output;

    struct buffer line = {0};
    char clean[MAX_LINE_BYTES];
    pager_clear(&output->pager);
    for (size_t at = 0; at < raw->count;) {
        const char *end = memchr(raw->items + at, '\n', raw->count - at) ?: raw->items + raw->count;
        flatten(raw->items + at, end, &line);
        text_clean(clean, sizeof clean, line.items, line.count);
        if (viewer_shows_row(viewer, clean))
            pager_add_wrapped(&output->pager, STYLE_PLAIN, clean, output->width);
        at = (size_t)(end - raw->items) + 1;
    }
    array_free(&line);
}

static void refresh(struct viewer *viewer, void *state) {
    struct output *output = state;
    const struct buffer *raw = &viewer->source->output;
    uint64_t digest = raw->count ? map_hash(raw->items, raw->count) : 0;
    /* The text stands still while it is being read. */
    bool is_following = output->pager.follows_end && !viewer->timeline.is_paused;
    if (viewer->is_stale || (digest != output->digest && is_following)) {
        output->width = 0;
        output->digest = digest;
    }
}

static void layout(struct viewer *viewer, void *state, struct rect area) {
    struct output *output = state;
    if (output->width != area.width) {
        output->width = area.width;
        wrap(viewer, output);
    }
    pager_layout(&output->pager, area);
}

static void draw(const struct viewer *viewer, const void *state) {
    const struct output *output = state;
    pager_draw(&output->pager);
    if (!viewer->source->has_command)
        pen_placeholder(viewer->body,
                        "Only a command started with 'proftop -- COMMAND' has its output here.");
    else if (!output->pager.lines.count)
        pen_placeholder(viewer->body, viewer->source->output.count
                                          ? "No line matches."
                                          : "The command has written nothing.");
}

static void follow_if_at_end(struct viewer *viewer, struct pager *pager) {
    bool is_at_end = pager->top == pager_last_top(pager);
    viewer->is_stale |= is_at_end && !pager->follows_end;
    pager->follows_end = is_at_end;
}

static bool act(struct viewer *viewer, void *state, enum action action) {
    struct pager *pager = &((struct output *)state)->pager;
    bool is_handled = pager_act(pager, action);
    follow_if_at_end(viewer, pager);
    return is_handled;
}

static bool on_mouse(struct viewer *viewer, void *state, const struct mouse *mouse) {
    struct pager *pager = &((struct output *)state)->pager;
    pager_mouse(pager, mouse);
    follow_if_at_end(viewer, pager);
    return false;
}

const struct view output_view = {
    .title = "Output",
    .key = '7',
    .hints = {ACTION_VIEW, ACTION_SEARCH},
    .filter_prompt = "Filter: ",
    VIEW_STATE(struct output, .pager.follows_end = true),
    .close = close_view,
    .has_tab = has_tab,
    .refresh = refresh,
    .layout = layout,
    .draw = draw,
    .act = act,
    .mouse = on_mouse,
};
