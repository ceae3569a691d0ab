#include "core/base/array.h"

void *array_grown(void *items, size_t *capacity, size_t needed, size_t size) {
    size_t wanted = *capacity + *capacity / 2 + 4;
    *capacity = needed > wanted ? needed : wanted;
    return memory_resize(items, *capacity, size);
}
