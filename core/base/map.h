/* The project's hash map, from any 64-bit key to a 64-bit value other than zero. A zeroed map is
 * empty. To key by content, use its hash as the key and try key + 1 while the content differs. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct map_slot {
    uint64_t key, value;
};

struct map {
    struct map_slot *slots; /* To visit all: those of `capacity` slots whose value is not zero. */
    size_t count, capacity;
};

static inline uint64_t map_mix(uint64_t value) {
    __uint128_t product = (__uint128_t)value * 0x9e3779b97f4a7c15u;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline size_t map_home(const struct map *map, uint64_t key) {
    return map_mix(key ^ key >> 29) & (map->capacity - 1);
}

/* Where the key is, or would go. The map must have slots. */
static inline struct map_slot *map_slot_for(const struct map *map, uint64_t key) {
    size_t at = map_home(map, key);
    while (map->slots[at].value && map->slots[at].key != key)
        at = (at + 1) & (map->capacity - 1);
    return &map->slots[at];
}

/* Returns 0 for a missing key. Inline, because unwinding does one for each frame. */
static inline uint64_t map_get(const struct map *map, uint64_t key) {
    return map->count ? map_slot_for(map, key)->value : 0;
}
void map_set(struct map *map, uint64_t key, uint64_t value);
void map_remove(struct map *map, uint64_t key);
void map_clear(struct map *map);
void map_free(struct map *map);

/* For an array indexed by `positions`: the key's item, which is pushed as `...` if it is new. */
#define map_item(positions, array, key, ...)                         \
    ({                                                               \
        uint64_t key_ = (key), position_ = map_get(positions, key_); \
        if (!position_) {                                            \
            array_push(array, __VA_ARGS__);                          \
            map_set(positions, key_, position_ = (array)->count);    \
        }                                                            \
        &(array)->items[position_ - 1];                              \
    })

uint64_t map_hash(const void *bytes, size_t size);

static inline uint64_t map_pair(uint32_t high, uint32_t low) {
    return (uint64_t)high << 32 | low;
}

static inline void *map_get_pointer(const struct map *map, uint64_t key) {
    return (void *)(uintptr_t)map_get(map, key);
}
