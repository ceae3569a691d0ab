#include "core/analysis/scope.h"

bool scope_holds(const struct scope *scope, const struct model *model, const struct label *label) {
    return (!scope->pid || scope->pid == label->pid) && (!scope->tid || scope->tid == label->tid) &&
           (!scope->thread || scope->thread == label->thread) &&
           (!pattern_is_set(scope->matching) ||
            pattern_matches(scope->matching, model_text(model, label->thread)));
}
