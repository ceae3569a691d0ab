#include "core/analysis/turn_totals.h"

#include "core/base/numbers.h"

void turn_totals_add_up(struct turn_totals *totals, const struct model *model, int32_t pid) {
    const struct history *history = &model->history;
    name_id key = names_find(&model->names, TAG_SPAN);
    struct batch batch = {0};
    struct map positions = {0};
    *totals = (struct turn_totals){0};
    for (size_t i = 0; i < history->slices.count; i++) {
        slice_unpack(history->slices.items[i],
                     SLICE_TURN_COUNTS | (i + 1 == history->slices.count ? SLICE_TURNS : 0),
                     &batch);
        array_each (count, &batch.turn_counts) {
            name_id span = tags_value(&model->tags, count->tags, key);
            if (pid && count->task.pid != pid)
                continue;
            turn_histogram_add(
                span ? &map_item(&positions, &totals->spans, span, (struct span_total){span})
                            ->histogram
                     : &totals->turns,
                count);
        }
    }
    array_each (turn, &batch.turns)
        if ((!pid || turn->task.pid == pid) &&
            (turn->flags & (TURN_RUNNING | TURN_UNPROVEN)) == TURN_RUNNING)
            totals->longest_running_ns = MAX(totals->longest_running_ns, turn->length_ns);
    batch_free(&batch);
    map_free(&positions);
}

void turn_totals_free(struct turn_totals *totals) {
    array_free(&totals->spans);
}
