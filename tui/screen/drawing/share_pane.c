#include "tui/screen/drawing/share_pane.h"

#include "tui/screen/drawing/stack_pane.h"

#include <stdio.h>

enum { MAX_STACKS = 20, STACKS_IN_SIGHT = 3, MIN_FUNCTIONS = 3 };

static void name_threads(const struct model *model, const struct task *task, struct buffer *text) {
    const char *name = task->thread ? model_text(model, task->thread) : "several";
    if (task->tid && task->thread)
        buffer_format(text, "%s %d", name, task->tid);
    else
        buffer_format(text, "%s threads", name);
}

void share_pane_add_stack(struct pager *pager, const struct viewer *viewer, stack_id stack,
                          int rows) {
    size_t most = (size_t)MAX(rows, MIN_FUNCTIONS);
    size_t first = pager->lines.count, kept = first, own = 0;
    stack_pane_add_stack(pager, viewer, stack);
    for (size_t i = first; i < pager->lines.count; i++)
        own += pager->lines.items[i].style != STYLE_FAINT;
    bool keeps_runtime = !own || pager->lines.count - first <= most;
    for (size_t i = first; i < pager->lines.count && kept - first < most; i++)
        if (keeps_runtime || pager->lines.items[i].style != STYLE_FAINT)
            pager->lines.items[kept++] = pager->lines.items[i];
    pager->lines.count = kept;
}

static void add_title(struct pager *pager, const struct model *model, struct stack_share share,
                      int64_t total) {
    char lead[64];
    struct buffer threads = {0};
    snprintf(lead, sizeof lead, "%.0f%% %s ", 100 * (double)share.value / (double)MAX(total, 1),
             units_format((double)share.value, "nanoseconds").text);
    name_threads(model, &share.task, &threads);
    pager_add(pager, (struct pager_line){lead, threads.items, NULL, STYLE_ACCENT});
    array_free(&threads);
}

void share_pane_add(struct pager *pager, const struct viewer *viewer, struct stack_share_list list,
                    int rows) {
    int in_sight = (int)CLAMP(list.count, 1, STACKS_IN_SIGHT);
    for (size_t i = 0; i < MIN(list.count, MAX_STACKS); i++) {
        add_title(pager, viewer->model, list.items[i], list.total);
        share_pane_add_stack(pager, viewer, list.items[i].stack, rows / in_sight - 1);
    }
    if (list.count > MAX_STACKS) {
        char rest[64];
        snprintf(rest, sizeof rest, "and %zu smaller stacks", list.count - MAX_STACKS);
        pager_add(pager, (struct pager_line){NULL, rest, NULL, STYLE_FAINT});
    }
}
