/* What the options ask of a model: which profile, how filtered, and against which baseline. */
#pragma once

#include "tui/commands/options.h"

struct question {
    const struct options *options;
    struct pattern thread, focus, hide;
    struct model base;
    int32_t pid; /* Only this process; 0 for all. */
    struct selection selection;
};

/* Loads the baseline. Free the question even after a failure. */
bool question_init(struct question *question, const struct options *options, struct error *error);
void question_free(struct question *question);
struct scope question_scope(const struct question *question);
/* Picks the profile, and refuses one that this source cannot give. */
bool question_choose(const struct question *question, const struct model *model,
                     struct subject *subject, struct error *error);
/* Fills in the selection. */
bool question_answer(struct question *question, const struct subject *subject, struct error *error);
/* Cuts the history down to what --last asks for. */
bool question_crop(const struct question *question, struct model *model, struct error *error);
