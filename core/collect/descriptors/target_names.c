#include "core/collect/descriptors/target_names.h"

#include "core/base/text.h"

#include <stdio.h>

enum {
    MAX_PER_FOLDER = 256,
    MAX_WHOLE_NAMES = TAGS_MAX_VALUES * 3 / 8,
    MAX_NAMES = TAGS_MAX_VALUES / 2, /* The rest of these are folders. */
};

#define DELETED " (deleted)"

static bool admit(struct target_names *names, const char *text, size_t limit) {
    uint64_t hash = map_hash(text, strlen(text));
    if (names->admitted.count < limit)
        map_set(&names->admitted, hash, 1);
    return map_get(&names->admitted, hash);
}

static tags_id tag_file(struct target_names *names, struct model *model, const char *text) {
    size_t folder_length = (size_t)(text_basename(text) - text), before = names->admitted.count;
    uint64_t folder = map_hash(text, folder_length), siblings = map_get(&names->per_folder, folder);
    if (admit(names, text, siblings < MAX_PER_FOLDER ? MAX_WHOLE_NAMES : 0)) {
        if (names->admitted.count > before)
            map_set(&names->per_folder, folder, siblings + 1);
        return model_tag(model, TAG_ON, text);
    }
    char folded[PATH_MAX + 80];
    const char *ending = text_ends_with(text, DELETED) ? DELETED : "";
    snprintf(folded, sizeof folded, "%.*s*%s", (int)folder_length, text, ending);
    if (!admit(names, folded, MAX_NAMES))
        snprintf(folded, sizeof folded, "file [other]%s", ending);
    return model_tag(model, TAG_ON, folded);
}

static tags_id tag_target(struct target_names *names, struct model *model,
                          const struct target *target) {
    if (target->kind == TARGET_FILE)
        return tag_file(names, model, target->text);
    size_t first_word = strcspn(target->text, " ");
    if (!target->text[first_word] ||
        admit(names, target->text, target->kind == TARGET_PEER ? MAX_WHOLE_NAMES : MAX_NAMES))
        return model_tag(model, TAG_ON, target->text);
    char folded[32];
    snprintf(folded, sizeof folded, "%.*s [other]", (int)MIN(first_word, 16), target->text);
    return model_tag(model, TAG_ON, folded);
}

tags_id target_names_tag(struct target_names *names, struct model *model,
                         const struct target *target) {
    tags_id tags = tag_target(names, model, target);
    return target->socket_state
               ? tags_union(&model->tags, tags, model_tag(model, TAG_SOCKET, target->socket_state))
               : tags;
}

void target_names_free(struct target_names *names) {
    map_free(&names->admitted);
    map_free(&names->per_folder);
}
