#include "tui/commands/question.h"

#include "core/analysis/coverage.h"
#include "core/analysis/subject.h"
#include "core/formats/load.h"
#include "tui/commands/say.h"

static bool set_if_given(struct pattern *pattern, const char *text, struct error *error) {
    return !text || pattern_set(pattern, text, error);
}

bool question_init(struct question *question, const struct options *options, struct error *error) {
    *question = (struct question){.options = options};
    selection_init(&question->selection);
    model_init(&question->base, MODEL_VIEWER_BUDGET);
    if (options->base && !load_file(&question->base, options->base, error))
        return false;
    say_notices(&question->base, 0, options->base);
    return set_if_given(&question->thread, options->thread, error) &&
           set_if_given(&question->focus, options->focus, error) &&
           set_if_given(&question->hide, options->hide, error);
}

void question_free(struct question *question) {
    pattern_clear(&question->thread);
    pattern_clear(&question->focus);
    pattern_clear(&question->hide);
    selection_free(&question->selection);
    model_free(&question->base);
}

struct scope question_scope(const struct question *question) {
    return (struct scope){.pid = question->pid,
                          .matching = question->options->thread ? &question->thread : NULL};
}

bool question_choose(const struct question *question, const struct model *model,
                     struct subject *subject, struct error *error) {
    const struct options *options = question->options;
    if (!subject_choose(subject, model, options->type, options->sample_index, error))
        return false;
    if (coverage_of_subject(subject, question->pid).cause == OMISSION_ATTACHED)
        return fail(error,
                    "the %s profile needs probes inside the program, and this one is watched from "
                    "outside; choose cpu, wall, offcpu or threads, or preload libproftop.so",
                    model_text(model, subject->profile->name));
    return !options->base || subject_match(&(struct subject){0}, &question->base, subject, error);
}

bool question_answer(struct question *question, const struct subject *subject,
                     struct error *error) {
    const struct options *options = question->options;
    struct selector selector = {
        .subject = *subject,
        .scope = question_scope(question),
        .focus = &question->focus,
        .hide = &question->hide,
        .grouping = options->grouping,
        .hides_inlined = options->hides_inlined,
        .normalizes = options->normalizes,
    };
    if (options->base && !subject_match(&selector.base, &question->base, subject, error))
        return false;
    selection_update(&question->selection, &selector);
    struct omission omission = coverage_of_subject(subject, question->pid);
    if (omission.cause)
        say("the %s profile is %s: %s", model_text(subject->model, subject->profile->name),
            question->selection.unfiltered_total ? "incomplete" : "empty, as it is not measured",
            coverage_explain(omission).message);
    return true;
}

bool question_crop(const struct question *question, struct model *model, struct error *error) {
    int64_t last_ms = question->options->last_ms;
    if (!last_ms)
        return true;
    if (!model_has_timeline(model))
        return fail(error, "this file has no history; leave out --last");
    history_crop(&model->history, (struct range){history_end(&model->history) - last_ms, RANGE_END},
                 &model->catalog);
    return true;
}
