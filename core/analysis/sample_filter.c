#include "core/analysis/sample_filter.h"

bool sample_filter_admits(const struct sample_filter *filter, const struct model *model,
                          const struct task *task) {
    return (!filter->pid || filter->pid == task->pid) &&
           (!filter->tid || filter->tid == task->tid) &&
           (!filter->thread || filter->thread == task->thread) &&
           (!pattern_is_set(filter->matching) ||
            pattern_matches(filter->matching, model_text(model, task->thread))) &&
           (!filter->tags || tag_filter_admits_task(filter->tags, model, task));
}

bool sample_filter_admits_thread(const struct sample_filter *filter, const struct model *model,
                                 const struct thread_row *row) {
    return sample_filter_admits(filter, model, &row->task) &&
           (!filter->tags || tag_filter_admits_state(filter->tags, model, row));
}
