#include "core/model/tags.h"

#include "core/base/text.h"

enum { MAX_CACHED_UNIONS = 1 << 16 };

void tags_init(struct tags *tags) {
    *tags = (struct tags){0};
    array_reserve(&tags->members, 1);
    array_push(&tags->ends, 0);
}

void tags_free(struct tags *tags) {
    array_free(&tags->members);
    array_free(&tags->ends);
    array_free(&tags->keys);
    map_free(&tags->ids);
    map_free(&tags->values);
    map_free(&tags->unions);
}

struct tag_key *tags_find_key(const struct tags *tags, name_id key) {
    array_each (known, &tags->keys)
        if (known->name == key)
            return known;
    return NULL;
}

name_id tags_value(const struct tags *tags, tags_id id, name_id key) {
    struct tag_list list = tags_list(tags, id);
    array_each (tag, &list)
        if (tag->key == key)
            return tag->value;
    return NAME_NONE;
}

/* Counts the tag's key and value, where they are new. Returns false where there are too many keys.
 */
static bool register_tag(struct tags *tags, struct tag tag) {
    struct tag_key *key = tags_find_key(tags, tag.key);
    if (!key && tags->keys.count == TAGS_MAX_KEYS)
        return false;
    if (!key) {
        array_push(&tags->keys, (struct tag_key){tag.key});
        key = &array_last(&tags->keys);
    }
    key->has_overflowed |= tag.value == NAME_OTHER;
    if (tag.value && !map_get(&tags->values, map_pair(tag.key, tag.value))) {
        map_set(&tags->values, map_pair(tag.key, tag.value), 1);
        key->value_count++;
    }
    return true;
}

static name_id find_cleaned(const struct names *names, const char *text) {
    char clean[NAME_MAX_BYTES + 1];
    text_clean(clean, sizeof clean, text, strlen(text));
    return names_find(names, clean);
}

/* The limits are checked before any text is interned, since a host can make up text without end. */
struct tag tags_make(struct tags *tags, struct names *names, const char *key, const char *value) {
    const struct tag_key *known = tags_find_key(tags, find_cleaned(names, key));
    if (!*key || (!known && !*value))
        return (struct tag){0};
    if (!known && tags->keys.count == TAGS_MAX_KEYS) {
        tags->has_overflowed = true;
        return (struct tag){0};
    }
    struct tag tag = {names_intern(names, key), NAME_OTHER};
    if (!known || known->value_count < TAGS_MAX_VALUES || !*value ||
        map_get(&tags->values, map_pair(tag.key, find_cleaned(names, value))))
        tag.value = names_intern(names, value);
    return register_tag(tags, tag) ? tag : (struct tag){0};
}

/* Leaves in `slot` the place for the set, where it is missing. */
static tags_id find_set(const struct tags *tags, const struct tag *set, size_t count,
                        uint64_t *slot) {
    tags_id id;
    for (*slot = map_hash(set, count * sizeof *set); (id = (tags_id)map_get(&tags->ids, *slot));
         ++*slot) {
        struct tag_list known = tags_list(tags, id);
        if (known.count == count && memcmp(known.items, set, count * sizeof *set) == 0)
            break;
    }
    return id;
}

bool tags_define(struct tags *tags, const struct tag *list, size_t count) {
    if (tags->ends.count == TAGS_MAX_SETS)
        return false;
    for (size_t i = 0; i < count; i++)
        if (list[i].key <= (i ? list[i - 1].key : NAME_NONE) || !register_tag(tags, list[i]))
            return false;
    array_append(&tags->members, list, count);
    array_push(&tags->ends, (uint32_t)tags->members.count);
    return true;
}

static void blur_varied_keys(struct tags *tags, struct tag *set, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (tags_find_key(tags, set[i].key)->value_count > TAGS_FEW_VALUES)
            set[i].value = NAME_OTHER;
}

/* Keeps `set` in order of keys. Returns its new size. */
static size_t apply(struct tag *set, size_t count, struct tag tag) {
    size_t at = 0;
    while (at < count && set[at].key < tag.key)
        at++;
    size_t rest = at + (at < count && set[at].key == tag.key), kept = tag.key && tag.value;
    memmove(set + at + kept, set + rest, (count - rest) * sizeof *set);
    if (kept)
        set[at] = tag;
    return at + kept + count - rest;
}

tags_id tags_intern(struct tags *tags, const struct tag *list, size_t count) {
    struct tag set[TAGS_MAX_KEYS] = {0};
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size = apply(set, size, list[i]);
    if (size == 0)
        return TAGS_NONE;
    uint64_t slot;
    tags_id id = find_set(tags, set, size, &slot);
    if (!id && tags->ends.count >= TAGS_CROWDED_SETS) {
        blur_varied_keys(tags, set, size);
        id = find_set(tags, set, size, &slot);
    }
    if (!id && tags_define(tags, set, size))
        map_set(&tags->ids, slot, id = (tags_id)(tags->ends.count - 1));
    tags->has_overflowed |= !id;
    return id;
}

tags_id tags_union(struct tags *tags, tags_id under, tags_id over) {
    if (!under || !over || under == over)
        return over ?: under;
    tags_id id = (tags_id)map_get(&tags->unions, map_pair(under, over));
    if (id)
        return id;
    struct tag both[2 * TAGS_MAX_KEYS];
    struct tag_list first = tags_list(tags, under), second = tags_list(tags, over);
    memcpy(both, first.items, first.count * sizeof *both);
    memcpy(both + first.count, second.items, second.count * sizeof *both);
    id = tags_intern(tags, both, first.count + second.count) ?: over;
    if (tags->unions.count == MAX_CACHED_UNIONS)
        map_clear(&tags->unions);
    map_set(&tags->unions, map_pair(under, over), id);
    return id;
}

tags_id tags_without(struct tags *tags, tags_id id, const name_id *keys, size_t key_count) {
    struct tag kept[TAGS_MAX_KEYS];
    size_t count = 0;
    struct tag_list list = tags_list(tags, id);
    array_each (tag, &list) {
        bool is_kept = true;
        for (size_t i = 0; i < key_count; i++)
            is_kept &= tag->key != keys[i];
        if (is_kept)
            kept[count++] = *tag;
    }
    return count == list.count ? id : tags_intern(tags, kept, count);
}
