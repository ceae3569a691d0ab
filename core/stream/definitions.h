/* Reads the messages that define things. Each returns false where its message makes no sense. */
#pragma once

#include "core/base/json.h"
#include "core/model/model.h"

bool definitions_read_names(struct model *model, const cJSON *message);
bool definitions_read_module(struct model *model, const cJSON *message);
bool definitions_read_frames(struct model *model, const cJSON *message);
bool definitions_read_stacks(struct model *model, const cJSON *message);
bool definitions_read_tags(struct model *model, const cJSON *message);
bool definitions_read_profile(struct model *model, const cJSON *message);
bool definitions_read_series(struct model *model, const cJSON *message);
bool definitions_read_host(struct model *model, const cJSON *message);
bool definitions_read_sampling(struct model *model, const cJSON *message);
bool definitions_read_later_probes(struct model *model, const cJSON *message);
bool definitions_read_sampler(struct model *model, const cJSON *message);
bool definitions_read_notice(struct model *model, const cJSON *message);

/* Looks the text up without interning it: ids must match the writer's, and only "names" messages
 * assign them. */
static inline name_id definitions_name(const struct model *model, const cJSON *object,
                                       const char *key) {
    return names_find(&model->names, json_text(object, key));
}
