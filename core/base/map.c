#include "core/base/map.h"

#include "core/base/memory.h"

#include <stdlib.h>
#include <string.h>

static void grow(struct map *map) {
    struct map old = *map;
    map->capacity = old.capacity ? old.capacity * 2 : 16;
    map->slots = memory_zeroed(map->capacity, sizeof *map->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].value)
            *map_slot_for(map, old.slots[i].key) = old.slots[i];
    free(old.slots);
}

void map_set(struct map *map, uint64_t key, uint64_t value) {
    if (map->count * 4 >= map->capacity * 3)
        grow(map);
    struct map_slot *slot = map_slot_for(map, key);
    map->count += !slot->value;
    *slot = (struct map_slot){key, value};
}

void map_remove(struct map *map, uint64_t key) {
    if (!map_get(map, key))
        return;
    size_t mask = map->capacity - 1, hole = (size_t)(map_slot_for(map, key) - map->slots);
    /* Linear probing without tombstones: move an entry back into the hole if its probe sequence
     * passes through it. */
    for (size_t at = (hole + 1) & mask; map->slots[at].value; at = (at + 1) & mask) {
        if (((at - map_home(map, map->slots[at].key)) & mask) >= ((at - hole) & mask)) {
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
    uint64_t hash = map_mix(size + 1), word;
    for (; size >= sizeof word; size -= sizeof word, at += sizeof word) {
        memcpy(&word, at, sizeof word);
        hash = map_mix(hash ^ word);
    }
    for (word = 0; size; size--)
        word = word << 8 | *at++;
    return map_mix(hash ^ word);
}
