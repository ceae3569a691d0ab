/* Interned sets of tags. A tag is a key and a value, both text, and a set has each key once. */
#pragma once

#include "core/model/names.h"

typedef uint16_t tags_id;

enum { TAGS_NONE }; /* The empty set. */

enum {
    TAGS_MAX_KEYS = 64,
    TAGS_MAX_VALUES = 4096, /* Of one key. Later ones become "[other]". */
    TAGS_MAX_SETS = 1 << 16,
    /* From this many sets on, a new one has "[other]" for each key that has many values. So one key
     * that never repeats cannot crowd out those that do. */
    TAGS_CROWDED_SETS = 60000,
    TAGS_FEW_VALUES = 32,
};

#define TAG_STATE "state"
#define TAG_TITLE "title"
#define TAG_ON "on"          /* A wait's target, such as "tcp 10.0.0.7:5432". */
#define ON_UNKNOWN "unknown" /* The target of a descriptor that has not been looked at. */
#define TAG_SOCKET "socket"  /* An open socket's state, such as "close-wait". */

/* What would end a wait. docs/waits.md has the rule. */
#define TAG_AWAITS "awaits"
#define AWAITS_WORK "work"     /* The thread is idle. */
#define AWAITS_ANSWER "answer" /* It is held up in the middle of something. */
#define AWAITS_TIME "time"     /* It chose to sleep. */

struct tag {
    name_id key, value;
};

struct tag_key {
    name_id name;
    size_t value_count;
    bool has_overflowed; /* Some of its values became "[other]". */
    bool is_numeric;     /* It came from a pprof file's numbers, and is written back as such. */
};

/* Ordered by the keys' ids. Valid until the next set is added. */
struct tag_list {
    const struct tag *items;
    size_t count;
};

struct tags {
    ARRAY(struct tag) members;
    ARRAY(uint32_t) ends; /* Where each set ends in `members`, and the next begins. */
    ARRAY(struct tag_key) keys;
    struct map ids, values, unions;
    bool has_overflowed; /* Some tag was dropped: there were too many keys or sets. */
};

void tags_init(struct tags *tags);
void tags_free(struct tags *tags);

/* Interns a tag's text, within the limits. The result may have no key, or the value "[other]". */
struct tag tags_make(struct tags *tags, struct names *names, const char *key, const char *value);
/* Takes tags from tags_make, in any order. Of two with one key the later counts, and one with an
 * empty value takes its key out of the set. */
tags_id tags_intern(struct tags *tags, const struct tag *list, size_t count);
/* Where both have a key, `over` wins. Cached, so it is cheap enough for every sample. */
tags_id tags_union(struct tags *tags, tags_id under, tags_id over);
tags_id tags_without(struct tags *tags, tags_id id, const name_id *keys, size_t key_count);
/* Adds a set as another table had it. Returns false where it is out of order or past a limit. */
bool tags_define(struct tags *tags, const struct tag *list, size_t count);

static inline struct tag_list tags_list(const struct tags *tags, tags_id id) {
    uint32_t first = id ? tags->ends.items[id - 1] : 0;
    return (struct tag_list){tags->members.items + first, tags->ends.items[id] - first};
}

/* NAME_NONE where the set lacks the key. */
name_id tags_value(const struct tags *tags, tags_id id, name_id key);
/* NULL where no tag has the key. */
struct tag_key *tags_find_key(const struct tags *tags, name_id key);
