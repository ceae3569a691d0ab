/* How the host is sampled, which can be changed here; what that costs; and what is missing. */
#include "core/analysis/coverage.h"
#include "core/base/clock.h"
#include "tui/screen/state/viewer.h"
#include "tui/screen/widgets/pager.h"

#include <inttypes.h>
#include <stdio.h>

enum setting { SETTING_HZ, SETTING_HEAP_RATE, SETTING_PROBES, SETTING_COUNT };

static const struct {
    const char *title, *label, *meaning;
} settings[SETTING_COUNT] = {
    [SETTING_HZ] = {"Rate", "Rate: ", "samples a second"},
    [SETTING_HEAP_RATE] = {"Heap rate",
                           "Heap rate: ", "bytes between samples, or auto; 0 off, 1 every block"},
    [SETTING_PROBES] = {"Probes", "Probes: ", "all, none, or a list"},
};

struct status {
    enum setting selected;
    struct rect settings;
    struct pager pager;
};

static void close_view(void *state) {
    pager_free(&((struct status *)state)->pager);
}

static void format_setting(const struct model *model, enum setting setting, char text[128]) {
    const struct sampling *sampling = &model->sampling;
    if (setting == SETTING_PROBES)
        coverage_list_probes(model, text, 128);
    else
        snprintf(text, 128, "%" PRId64, setting == SETTING_HZ ? sampling->hz : sampling->heap_rate);
}

static void add_fact(struct pager *pager, const char *title, const char *value,
                     const char *meaning) {
    char line[256];
    snprintf(line, sizeof line, " %-10s %-10s %s", title, value, meaning);
    pager_add(pager, (struct pager_line){.body = line});
}

static void add_sampler(const struct model *model, struct pager *pager) {
    const char *name = model_text(model, model->sampler);
    if (*name)
        add_fact(pager, "Sampler", name,
                 strcmp(name, "perf") == 0 ? "the kernel's perf events, with a jittered period"
                                           : "a signal from each thread's CPU-time timer");
}

static void add_totals(const struct viewer *viewer, struct pager *pager) {
    static const struct {
        series_id series;
        const char *title, *meaning;
    } totals[] = {
        {SERIES_SAMPLES, "Samples", "taken"},
        {SERIES_LOST, "Lost", "dropped, where the collector fell behind"},
        {SERIES_CUT, "Cut", "stacks that stop short of their root"},
    };
    const struct readings *lifetime = &viewer->lifetime;
    char cost[32];
    pager_add_heading(pager, "Since the start");
    for (size_t i = 0; i < COUNT_OF(totals); i++)
        add_fact(pager, totals[i].title,
                 units_format((double)lifetime->values[totals[i].series], "count").text,
                 totals[i].meaning);
    if (lifetime->values[SERIES_UNREAD])
        add_fact(pager, "Unread",
                 units_format((double)lifetime->values[SERIES_UNREAD], "count").text,
                 "stacks that lack some of their Python frames");
    snprintf(cost, sizeof cost, "%.2f%%",
             readings_rate(viewer->model, lifetime, SERIES_COST) * 100 / SECOND);
    add_fact(pager, "Cost", cost, "of a core, used by the collector");
}

static void layout(struct viewer *viewer, void *state, struct rect area) {
    struct status *status = state;
    struct pager *pager = &status->pager;
    const struct model *model = viewer->model;
    status->settings = rect_take_top(&area, model_has_host(model) ? SETTING_COUNT + 1 : 0);
    pager_clear(pager);
    add_sampler(model, pager);
    if (model_has_host(model))
        add_totals(viewer, pager);
    pager_add_heading(pager, model->notices.count ? "Notices" : "No notices");
    array_each (notice, &model->notices)
        pager_add_wrapped(pager, STYLE_WARNING, model_text(model, *notice), area.width);
    if (model->host.command) {
        pager_add_heading(pager, "Command");
        pager_add_wrapped(pager, STYLE_PLAIN, model_text(model, model->host.command), area.width);
    }
    pager_layout(pager, area);
}

static void draw(const struct viewer *viewer, const void *state) {
    const struct status *status = state;
    struct pen pen = pen_at(status->settings, 0);
    pen_text(&pen, STYLE_STRONG, " Sampling ");
    pen_rule(&pen);
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
        bool is_selected = setting == status->selected;
        char value[128];
        format_setting(viewer->model, setting, value);
        pen = pen_at(status->settings, 1 + (int)setting);
        pen_format(&pen, is_selected ? STYLE_SELECTED : STYLE_PLAIN, "%c %-10s %-10s ",
                   is_selected ? '>' : ' ', settings[setting].title, value);
        pen_text(&pen, STYLE_FAINT, settings[setting].meaning);
    }
    pager_draw(&status->pager);
}

static bool accept_setting(struct viewer *viewer, const char *text, struct error *error) {
    enum setting setting = (enum setting)viewer->prompt.argument;
    return source_adjust(
        viewer->source,
        &(struct source_settings){.hz = setting == SETTING_HZ ? text : NULL,
                                  .heap_rate = setting == SETTING_HEAP_RATE ? text : NULL,
                                  .probes = setting == SETTING_PROBES ? text : NULL},
        error);
}

static void edit(struct viewer *viewer, enum setting setting) {
    static const struct prompt_kind kind = {
        .note = "This changes the sampling for every viewer of the program",
        .accept = accept_setting};
    char value[128];
    if (viewer->source->state != SOURCE_LIVE) {
        viewer_say(viewer, STYLE_PLAIN, "Only the sampling of a running program can be changed.");
        return;
    }
    format_setting(viewer->model, setting, value);
    prompt_open(&viewer->prompt, &kind, settings[setting].label, value);
    viewer->prompt.argument = (int)setting;
}

static bool act(struct viewer *viewer, void *state, enum action action) {
    struct status *status = state;
    if (action == ACTION_ENTER)
        edit(viewer, status->selected);
    else if (action == ACTION_DOWN && status->selected + 1 < SETTING_COUNT &&
             status->settings.height)
        status->selected++;
    else if (action == ACTION_UP && status->selected > 0 && status->pager.top == 0)
        status->selected--;
    else
        return pager_act(&status->pager, action);
    return true;
}

static bool on_mouse(struct viewer *viewer, void *state, const struct mouse *mouse) {
    struct status *status = state;
    pager_mouse(&status->pager, mouse);
    if (mouse->gesture != MOUSE_CLICK || mouse->y == status->settings.y ||
        !rect_holds(status->settings, mouse->x, mouse->y))
        return false;
    status->selected = (enum setting)(mouse->y - status->settings.y - 1);
    return true;
}

const struct view status_view = {
    .title = "Status",
    .enter_hint = "change",
    .hints = {ACTION_ENTER, ACTION_BACK},
    .state_size = sizeof(struct status),
    .close = close_view,
    .layout = layout,
    .draw = draw,
    .act = act,
    .mouse = on_mouse,
};
