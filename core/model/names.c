#include "core/model/names.h"

#include "core/base/text.h"

enum { BLOCK_BYTES = 65536 };

/* Room past the limits, so that a full table can still take the notice that says so. */
enum { SPARE_NAMES = 1024, SPARE_BLOCKS = 4 };

void names_init(struct names *names) {
    *names = (struct names){.block_used = BLOCK_BYTES};
    array_push(&names->texts, "");
    names_intern(names, "[other]");
}

void names_free(struct names *names) {
    array_each (block, &names->blocks)
        free(*block);
    array_free(&names->blocks);
    array_free(&names->texts);
    map_free(&names->ids);
}

/* Leaves in `key` the place for the text, where it is missing. */
static name_id look_up(const struct names *names, const char *bytes, size_t size, uint64_t *key) {
    name_id id;
    for (*key = map_hash(bytes, size); (id = (name_id)map_get(&names->ids, *key)); ++*key) {
        const char *text = names_text(names, id);
        if (strnlen(text, size + 1) == size && memcmp(text, bytes, size) == 0)
            break;
    }
    return id;
}

static bool has_room(const struct names *names, bool may_use_spare) {
    return names->texts.count < NAMES_MAX + (may_use_spare ? SPARE_NAMES : 0u) &&
           names->blocks.count <=
               NAMES_MAX_BYTES / BLOCK_BYTES + (may_use_spare ? SPARE_BLOCKS : 0u);
}

static name_id add(struct names *names, const char *clean, size_t size, uint64_t key) {
    if (names->block_used + size + 1 > BLOCK_BYTES) {
        array_push(&names->blocks, memory_resize(NULL, BLOCK_BYTES, 1));
        names->block_used = 0;
    }
    char *text = memcpy(array_last(&names->blocks) + names->block_used, clean, size + 1);
    names->block_used += size + 1;
    map_set(&names->ids, key, names->texts.count);
    array_push(&names->texts, text);
    return (name_id)names->texts.count - 1;
}

static name_id intern(struct names *names, const char *bytes, size_t size, bool may_use_spare) {
    uint64_t key;
    if (size == 0)
        return NAME_NONE;
    name_id id = look_up(names, bytes, size, &key);
    if (id)
        return id;
    char clean[NAME_MAX_BYTES + 1];
    size = text_clean(clean, sizeof clean, bytes, size);
    id = look_up(names, clean, size, &key);
    if (id)
        return id;
    if (has_room(names, may_use_spare))
        return add(names, clean, size, key);
    names->has_overflowed = true;
    return NAME_OTHER;
}

name_id names_intern_bytes(struct names *names, const char *bytes, size_t size) {
    return intern(names, bytes, size, false);
}

name_id names_intern(struct names *names, const char *text) {
    return intern(names, text, strlen(text), true);
}

name_id names_find(const struct names *names, const char *text) {
    uint64_t key;
    return look_up(names, text, strlen(text), &key);
}
