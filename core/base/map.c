#include "core/base/map.h"

#include "core/base/memory.h"

#include <stdlib.h>
#include <string.h>

static uint64_t mix(uint64_t value) {
    __uint128_t product = (__uint128_t)value * 0x9e3779b97f4a7c15u;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static size_t home_of(const struct map *map, uint64_t key) {
    return mix(key ^ key >> 29) & (map->capacity - 1);
}

static struct map_slot *slot_for(const struct map *map, uint64_t key) {
    size_t at = home_of(map, key);
    while (map->slots[at].value && map->slots[at].key != key)
        at = (at + 1) & (map->capacity - 1);
    return &map->slots[at];
}

static void grow(struct map *map) {
    struct map old = *map;
    map->capacity = old.capacity ? old.capacity * 2 : 16;
    map->slots = memory_zeroed(map->capacity, sizeof *map->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].value)
            *slot_for(map, old.slots[i].key) = old.slots[i];
    free(old.slots);
}

uint64_t map_get(const struct map *map, uint64_t key) {
    return map->count ? slot_for(map, key)->value : 0;
}

void map_set(struct map *map, uint64_t key, uint64_t value) {
    if (map->count * 4 >= map->capacity * 3)
        grow(map);
    struct map_slot *slot = slot_for(map, key);
    map->count += !slot->value;
    *slot = (struct map_slot){key, value};
}

void map_remove(struct map *map, uint64_t key) {
    if (!map_get(map, key))
        return;
    size_t mask = map->capacity - 1, hole = (size_t)(slot_for(map, key) - map->slots);
    /* Pull back each later entry of the run that the hole would cut off from its home. */
    for (size_t at = (hole + 1) & mask; map->slots[at].value; at = (at + 1) & mask) {
        if (((at - home_of(map, map->slots[at].key)) & mask) >= ((at - hole) & mask)) {
            map->slots[hole] = map->slots[at];
            hole = at;
        }
    }
    map->slots[hole].value = 0;
    map->count--;
}

void map_clear(struct map *map) {
    if (map->count)
        memset(map->slots, 0, map->capacity * sizeof *map->slots);
    map->count = 0;
}

void map_free(struct map *map) {
    free(map->slots);
    *map = (struct map){0};
}

uint64_t map_hash(const void *bytes, size_t size) {
    const unsigned char *at = bytes;
    uint64_t hash = mix(size + 1), word;
    for (; size >= sizeof word; size -= sizeof word, at += sizeof word) {
        memcpy(&word, at, sizeof word);
        hash = mix(hash ^ word);
    }
    for (word = 0; size; size--)
        word = word << 8 | *at++;
    return mix(hash ^ word);
}
