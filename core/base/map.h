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

/* Returns 0 for a missing key. */
uint64_t map_get(const struct map *map, uint64_t key);
void map_set(struct map *map, uint64_t key, uint64_t value);
void map_remove(struct map *map, uint64_t key);
void map_clear(struct map *map);
void map_free(struct map *map);

uint64_t map_hash(const void *bytes, size_t size);

static inline uint64_t map_pair(uint32_t high, uint32_t low) {
    return (uint64_t)high << 32 | low;
}

static inline void *map_get_pointer(const struct map *map, uint64_t key) {
    return (void *)(uintptr_t)map_get(map, key);
}
