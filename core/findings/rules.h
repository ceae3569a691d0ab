/* The rules. Each adds what it finds to the list, and changes nothing else. */
#pragma once

#include "core/analysis/selection.h"
#include "core/findings/levels.h"
#include "core/findings/scene.h"

/* These judge one stretch of the range at a time. */
void rule_deadlock(const struct scene *scene, finding_list *found);
void rule_waits(const struct scene *scene, finding_list *found);
void rule_held_replies(const struct scene *scene, finding_list *found);
void rule_backlog(const struct scene *scene, finding_list *found);
void rule_cpu(const struct scene *scene, finding_list *found);
void rule_spinning(const struct scene *scene, finding_list *found);
void rule_starved(const struct scene *scene, finding_list *found);
void rule_faults(const struct scene *scene, finding_list *found);
void rule_stall(const struct scene *scene, finding_list *found);

/* These judge one process over the whole range, and rule_growth applies them to each. */
void rule_growth(const struct model *model, struct range range, int32_t pid, finding_list *found);
void rule_leak(const struct levels *levels, finding_list *found);
void rule_retained(const struct levels *levels, finding_list *found);
void rule_threads(const struct levels *levels, finding_list *found);
void rule_descriptors(const struct levels *levels, finding_list *found);

/* Says what grew from one scene to a later one, perhaps of another model. `when` names the former.
 * It adds to a finding that has the same cause, where there is one. */
void rule_change(const struct scene *before, const struct scene *after, const char *when,
                 enum scale_choice scale, finding_list *found);

/* Any shared disk is slow now and then, so a loop's waits for one must take this share of its time.
 */
static const double LOOP_FILE_SHARE = 0.03;

/* Below any trouble that has a problem's load, in this order: what may be another's symptom; a wait
 * for a server that is watched; and a busy machine, which delays every program on it. */
static const double WEIGHT_UNSURE = 0.3, WEIGHT_VICTIM = 0.2, WEIGHT_STARVED = 0.1;

/* Weights of what costs no time yet, beside those that count threads. */
enum {
    WEIGHT_STOPPED = 1000, /* Nothing will move until somebody acts. */
    WEIGHT_PILING_UP = 2,  /* It ends in a crash, but a program that is stuck now comes first. */
};
