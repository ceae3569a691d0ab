#include "probes/record/tag_sets.h"

#include "probes/record/area_index.h"

enum {
    /* From this many sets on, a new one has "[other]" for each key that has many values. */
    CROWDED_SETS = AREA_SETS / 8 * 7,
    FEW_VALUES = 32,
    /* A cached change is the top of its hash, above the tag and the set. */
    SET_BITS = 13,
    CHANGE_BITS = 12 + SET_BITS,
};

_Static_assert(AREA_SETS == 1 << SET_BITS && AREA_TAGS == 1 << (CHANGE_BITS - SET_BITS),
               "ids fill their bits");

/* Texts are told apart by 64 bits of hash alone. */
struct text {
    const char *bytes;
    size_t size;
    uint64_t hash;
};

#define LOAD(type, address)                      \
    ({                                           \
        type loaded;                             \
        memcpy(&loaded, address, sizeof loaded); \
        (uint64_t) loaded;                       \
    })

static inline struct text text_of(const char *bytes) {
    size_t size = strnlen(bytes, RING_NAME_BYTES - 1);
    uint64_t hash = size, last = 0;
    if (size >= 8) {
        for (size_t at = 0; at + 8 < size; at += 8)
            hash = area_hash(hash, LOAD(uint64_t, bytes + at));
        last = LOAD(uint64_t, bytes + size - 8);
    } else if (size >= 4) {
        last = LOAD(uint32_t, bytes) << 32 | LOAD(uint32_t, bytes + size - 4);
    } else if (size) {
        last = LOAD(uint8_t, bytes) << 16 | LOAD(uint8_t, bytes + size / 2) << 8 |
               LOAD(uint8_t, bytes + size - 1);
    }
    return (struct text){bytes, size, area_hash(hash, last) | 1};
}

/* Returns AREA_KEYS where there is no room. */
static unsigned intern_key(struct turn_area *area, const struct text *key) {
    if (!key->bytes || (key->size == 4 && memcmp(key->bytes, "span", 4) == 0))
        return AREA_SPAN_KEY;
    for (unsigned id = AREA_SPAN_KEY + 1; id < AREA_KEYS; id++) {
        struct area_key *known = &area->keys[id];
        uint64_t hash = known->hash;
        if ((!hash && atomic_compare_exchange_strong(&known->hash, &hash, key->hash)) ||
            hash == key->hash) {
            /* Threads that race here write the same bytes. */
            if (!known->is_written) {
                memcpy(known->text, key->bytes, key->size);
                known->is_written = true;
            }
            return id;
        }
    }
    return AREA_KEYS;
}

static unsigned intern_tag(struct turn_area *area, unsigned key, const struct text *value) {
    uint64_t hash = area_hash(value->hash, key);
    unsigned fresh = 0, found;
    AREA_INDEX_SEARCH(place, area->tag_index, hash) {
        if (!*place && !fresh) {
            if (area->keys[key].value_count >= AREA_KEY_VALUES ||
                !(fresh = area_take_id(&area->tag_count, AREA_FIRST_TAG, AREA_TAGS)))
                break;
            area->keys[key].value_count++;
            area->tags[fresh].hash = hash;
            area->tags[fresh].key = (uint8_t)key;
            memcpy(area->tags[fresh].value, value->bytes, value->size);
        }
        found = area_index_settle(place, fresh) % AREA_TAGS;
        if (area->tags[found].hash == hash)
            return found;
    }
    area_note_limit(area, LIMIT_VALUES);
    return 1 + key;
}

/* Returns 0 where it is missing and there are `limit` sets already. */
static unsigned intern_set(struct turn_area *area, const struct area_set *set, unsigned limit) {
    uint64_t hash =
        area_hash(area_hash(0, LOAD(uint64_t, set->tags)), LOAD(uint64_t, set->tags + 4));
    unsigned fresh = 0, found;
    AREA_INDEX_SEARCH(place, area->set_index, hash) {
        if (!*place && !fresh) {
            if (!(fresh = area_take_id(&area->set_count, 1, limit)))
                break;
            area->sets[fresh] = *set;
        }
        found = area_index_settle(place, fresh) % AREA_SETS;
        if (memcmp(&area->sets[found], set, sizeof *set) == 0)
            return found;
    }
    return 0;
}

static void blur_varied_keys(struct turn_area *area, struct area_set *set) {
    area_note_limit(area, LIMIT_VALUES);
    for (size_t i = 0; i < AREA_SET_TAGS && set->tags[i]; i++) {
        unsigned key = area_key_of(area, set->tags[i]);
        if (area->keys[key].value_count > FEW_VALUES)
            set->tags[i] = (uint16_t)(1 + key);
    }
}

/* Returns false where the tag does not fit. One place is always kept for the span's name. */
static bool replace(const struct turn_area *area, struct area_set *set, unsigned key,
                    unsigned tag) {
    struct area_set old = *set;
    size_t count = 0;
    *set = (struct area_set){0};
    for (size_t i = 0; i <= AREA_SET_TAGS; i++) {
        unsigned known = i < AREA_SET_TAGS ? old.tags[i] : 0;
        unsigned known_key = known ? area_key_of(area, known) : AREA_KEYS;
        bool keeps = known && known_key != key, inserts = tag && known_key >= key;
        if (count + keeps + inserts > AREA_SET_TAGS)
            return false;
        if (inserts)
            set->tags[count++] = (uint16_t)tag;
        if (keeps)
            set->tags[count++] = (uint16_t)known;
        tag = inserts ? 0 : tag;
    }
    return count < AREA_SET_TAGS || area_key_of(area, set->tags[0]) == AREA_SPAN_KEY;
}

__attribute__((noinline)) static struct tag_change
work_out(struct turn_area *area, uint16_t old, const struct text *key, const struct text *value) {
    unsigned key_id = intern_key(area, key);
    unsigned tag = key_id < AREA_KEYS && value->size ? intern_tag(area, key_id, value) : 0;
    struct area_set set = area->sets[old % AREA_SETS];
    if (key_id == AREA_KEYS || !replace(area, &set, key_id, tag)) {
        area_note_limit(area, LIMIT_TAGS);
        return (struct tag_change){old};
    }
    unsigned id = set.tags[0] ? intern_set(area, &set, CROWDED_SETS) : 0;
    if (set.tags[0] && !id) {
        blur_varied_keys(area, &set);
        /* With no room at all, no tags are better than the wrong ones. */
        if (!(id = intern_set(area, &set, AREA_SETS)))
            area_note_limit(area, LIMIT_TAGS);
    }
    return (struct tag_change){(uint16_t)id, (uint16_t)tag};
}

struct tag_change tag_sets_change(struct turn_area *area, uint16_t set, const char *key,
                                  const char *value) {
    struct text key_text = key ? text_of(key) : (struct text){0};
    struct text value_text = value ? text_of(value) : (struct text){0};
    uint64_t hash = area_hash(value_text.hash, key_text.hash + set);
    _Atomic uint64_t *place = &area->changes[hash % AREA_CACHED_CHANGES];
    uint64_t cached = atomic_load_explicit(place, memory_order_acquire);
    if (LIKELY((cached ^ hash) >> CHANGE_BITS == 0))
        return (struct tag_change){cached % AREA_SETS, (cached >> SET_BITS) % AREA_TAGS};
    struct tag_change change = work_out(area, set, &key_text, &value_text);
    cached = hash >> CHANGE_BITS << CHANGE_BITS | (uint64_t)change.tag << SET_BITS | change.set;
    atomic_store_explicit(place, cached, memory_order_release);
    return change;
}
