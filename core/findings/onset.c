#include "core/findings/onset.h"

#include "core/base/numbers.h"

/* How far from the rule's start to look. Older slices are no finer than this anyway. */
enum { REACH_MS = 10 * 1000 };

static double time_in_slice(const struct finding *finding, const struct model *model,
                            const struct slice *slice, name_id on_key) {
    track_id track = finding->kind == FINDING_CPU ? TRACK_CPU : TRACK_OFFCPU;
    struct tag_runs runs = slice_track_tags(slice, track);
    double time = 0;
    for (struct track_reader reader = slice_track(slice, track); slice_next_task(&reader);)
        while (slice_next_sample(&reader)) {
            tags_id tags = slice_next_tags(&runs);
            if (track == TRACK_CPU
                    ? !finding->evidence.pid || reader.sample.task.pid == finding->evidence.pid
                    : tags_value(&model->tags, tags, on_key) == finding->target)
                time += (double)reader.sample.value;
        }
    return time;
}

/* The start is the point after which the time most exceeds half of its later pace. */
void onset_refine(struct finding *finding, const struct model *model, int64_t earliest) {
    if (finding->kind != FINDING_CPU &&
        !(finding->target && (finding->kind == FINDING_WAIT || finding->kind == FINDING_LOCK)))
        return;
    struct slice *const *slices = model->history.slices.items;
    struct span span = history_span(
        &model->history, (struct range){MAX(finding->range.from - REACH_MS, earliest),
                                        MIN(finding->range.from + REACH_MS, finding->range.to)});
    name_id on_key = names_find(&model->names, TAG_ON);
    double *times = memory_zeroed(span.last - span.first + 1, sizeof *times);
    double later_time = 0, later_length = 0, excess = 0, most = 0;
    for (size_t i = span.first; i < span.last; i++) {
        times[i - span.first] = time_in_slice(finding, model, slices[i], on_key);
        if (slices[i]->to > finding->range.from) {
            later_time += times[i - span.first];
            later_length += (double)(slices[i]->to - slices[i]->from);
        }
    }
    for (size_t i = span.last; later_time > 0 && later_length > 0 && i-- > span.first;) {
        excess += times[i - span.first] -
                  later_time / later_length / 2 * (double)(slices[i]->to - slices[i]->from);
        if (excess > most) {
            most = excess;
            finding->range.from = slices[i]->from;
        }
    }
    free(times);
}
