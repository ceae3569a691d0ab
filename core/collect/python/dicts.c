#include "core/collect/python/dicts.h"

enum {
    MAX_ENTRIES = 65536,
    TYPE_FLAGS = 168,
    HAS_INLINE_VALUES = 1 << 2,
    HAS_MANAGED_DICT = 1 << 4,
    IS_DICT = 1 << 29,
    KEYS_OF_ANY_TYPE = 0,
};

struct dict_object {
    uint64_t users, type, used, version, keys, values;
};

struct dict_keys {
    uint64_t users;
    uint8_t log2_size, log2_index_bytes, kind;
    uint32_t version;
    uint64_t usable, entry_count;
};

/* From 3.13, an array of values begins with its sizes. */
static uint64_t first_value(const struct python *python, uint64_t values) {
    return values + (python->layout.minor >= 13 ? 8 : 0);
}

static bool read_keys(const struct process *process, uint64_t address, struct python_dict *dict) {
    struct dict_keys keys;
    dict->keys = address;
    dict->entries.count = 0;
    if (!python_read(process, address, &keys, sizeof keys) || keys.entry_count > MAX_ENTRIES ||
        keys.log2_index_bytes >= 32)
        return false;
    size_t width = keys.kind == KEYS_OF_ANY_TYPE ? 3 : 2, count = keys.entry_count;
    uint64_t *words = memory_zeroed(count * width + 1, sizeof *words);
    bool is_read = python_read(process, address + sizeof keys + (1u << keys.log2_index_bytes),
                               words, count * width * sizeof *words);
    for (const uint64_t *at = words; is_read && at < words + count * width; at += width)
        array_push(&dict->entries,
                   (struct python_entry){width == 3 ? at[0] : 0, at[width - 2], at[width - 1]});
    free(words);
    return is_read;
}

/* Instances of one class share their keys, and each has only the values. */
static bool read_split(const struct process *process, const struct python *python, uint64_t keys,
                       uint64_t values, struct python_dict *dict) {
    enum { MAX_SHARED_KEYS = 32 };
    uint64_t words[MAX_SHARED_KEYS];
    if (!read_keys(process, keys, dict) || dict->entries.count > MAX_SHARED_KEYS ||
        !python_read(process, first_value(python, values), words,
                     dict->entries.count * sizeof *words))
        return false;
    for (size_t i = 0; i < dict->entries.count; i++)
        dict->entries.items[i].value = words[i];
    return true;
}

bool python_read_dict(const struct process *process, const struct python *python, uint64_t address,
                      struct python_dict *dict) {
    struct dict_object object;
    if (!python_read(process, address, &object, sizeof object) ||
        !(python_read_word(process, object.type + TYPE_FLAGS) & IS_DICT))
        return false;
    return object.values ? read_split(process, python, object.keys, object.values, dict)
                         : read_keys(process, object.keys, dict);
}

bool python_read_attributes(const struct process *process, const struct python *python,
                            uint64_t address, struct python_dict *dict) {
    struct {
        uint64_t values_in_11, dict, collector_links[2], users, type;
    } head;
    unsigned minor = python->layout.minor;
    size_t shared_keys = minor == 11 ? 872 : 880;
    uint64_t type[112];
    if (!python_read(process, address - offsetof(__typeof__(head), users), &head, sizeof head) ||
        !python_read(process, head.type, type, shared_keys + sizeof *type))
        return false;
    uint64_t flags = type[TYPE_FLAGS / sizeof *type], values = 0;
    if (!(flags & HAS_MANAGED_DICT))
        return false;
    if (minor == 11)
        values = head.values_in_11;
    else if (minor == 12 && (head.dict & 1))
        values = head.dict + 1;
    else if (minor >= 13 && !head.dict && (flags & HAS_INLINE_VALUES))
        values = address + type[PYTHON_TYPE_BASIC_SIZE / sizeof *type];
    return values ? read_split(process, python, type[shared_keys / sizeof *type], values, dict)
                  : python_read_dict(process, python, head.dict, dict);
}

const struct python_entry *python_dict_find(const struct process *process,
                                            const struct python *python,
                                            const struct python_dict *dict, size_t first,
                                            const char *key) {
    const struct python_entry *found = NULL;
    struct buffer text = {0};
    for (size_t i = first; !found && i < dict->entries.count; i++) {
        const struct python_entry *entry = &dict->entries.items[i];
        text.count = 0;
        if (entry->value && python_read_str(process, python, entry->key, &text) &&
            strcmp(buffer_text(&text), key) == 0)
            found = entry;
    }
    array_free(&text);
    return found;
}
