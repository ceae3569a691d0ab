/* Copies a dict's entries, or an object's attributes, from outside. The process may change them
 * meanwhile, so the addresses in a copy may be stale. */
#pragma once

#include "core/collect/python/objects.h"

/* A removed one has no value. The hash is 0 where all of the dict's keys are str. */
struct python_entry {
    uint64_t hash, key, value;
};

struct python_dict {
    uint64_t keys; /* The address of its table, which changes when it is rebuilt. */
    ARRAY(struct python_entry) entries; /* In the order of insertion. */
};

/* Both reuse the copy's memory, and are false where the object is of another kind. */
bool python_read_dict(const struct process *process, const struct python *python, uint64_t address,
                      struct python_dict *dict);
/* For an instance of a class that is written in Python. */
bool python_read_attributes(const struct process *process, const struct python *python,
                            uint64_t address, struct python_dict *dict);

/* The first entry from `first` on whose key is this text; NULL for none. It reads each key. */
const struct python_entry *python_dict_find(const struct process *process,
                                            const struct python *python,
                                            const struct python_dict *dict, size_t first,
                                            const char *key);
