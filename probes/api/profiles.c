/* The public calls that list profiles, and that keep custom ones. */
#include "probes/api/api.h"
#include "probes/record/threads.h"
#include "probes/ring/capture.h"

static const struct proftop_profile built_in[] = {
    {"cpu"},  {"wall"},  {"offcpu"}, {"heap"},    {"allocs"},
    {"mmap"}, {"block"}, {"mutex"},  {"threads"}, {"threadcreate"}};
/* Built-in profiles from after version 0.1.0, when programs could already have their own of these
 * names. So they are not listed, a custom one hides them, and adding a key to one makes that custom
 * one: a program may look its profile up first, and create it only if there is none. */
static const struct proftop_profile yielding[] = {{"faults"}, {"fds"}};
static const struct proftop_profile spare_named[] = {{"proftop.faults"}, {"proftop.fds"}};
SPARSE static struct proftop_profile custom[RING_MAX_PROFILES];
static _Atomic uint32_t custom_count;

bool api_is_custom(const struct proftop_profile *profile) {
    return (uintptr_t)profile - (uintptr_t)custom < sizeof custom;
}

struct proftop_profile *proftop_profile_at(size_t index) {
    if (index < LENGTH_OF(built_in))
        return (struct proftop_profile *)&built_in[index];
    return index - LENGTH_OF(built_in) < custom_count ? &custom[index - LENGTH_OF(built_in)] : NULL;
}

static struct proftop_profile *find_in(const struct proftop_profile *profiles, size_t count,
                                       const char *name) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(profiles[i].name, name) == 0)
            return (struct proftop_profile *)&profiles[i];
    return NULL;
}

static bool is_yielding(const struct proftop_profile *profile) {
    return (uintptr_t)profile - (uintptr_t)yielding < sizeof yielding;
}

struct proftop_profile *proftop_lookup(const char *name) {
    if (!name)
        return NULL;
    name = strcmp(name, "goroutine") == 0 ? "threads" : name;
    return find_in(built_in, LENGTH_OF(built_in), name)
               ?: find_in(custom, custom_count, name)
               ?: find_in(yielding, LENGTH_OF(yielding), name)
               ?: find_in(spare_named, LENGTH_OF(spare_named), name);
}

struct proftop_profile *api_profile_meant(struct proftop_profile *profile) {
    return is_yielding(profile) ? proftop_lookup(profile->name) : profile;
}

const char *proftop_profile_name(const struct proftop_profile *profile) {
    return profile ? profile->name : NULL;
}

static void announce_names(void) {
    struct ring_header *ring = state_ring();
    for (uint32_t i = 0; ring && i < custom_count; i++) {
        memcpy(ring->profiles[i], custom[i].name, RING_NAME_BYTES);
        ring->profile_count = i + 1;
    }
}

enum proftop_status proftop_profile_create(const char *name, struct proftop_profile **profile) {
    if (profile)
        *profile = NULL;
    if (!profile || !api_name_is_valid(name))
        return PROFTOP_INVALID;
    api_lock();
    if (proftop_lookup(name) && !is_yielding(proftop_lookup(name)))
        return api_unlock(PROFTOP_EXISTS);
    if (custom_count == RING_MAX_PROFILES)
        return api_unlock(PROFTOP_FULL);
    *profile = &custom[custom_count];
    memcpy((*profile)->name, name, strlen(name));
    custom_count++;
    announce_names();
    return api_unlock(PROFTOP_OK);
}

static uintptr_t *place_of(const struct key_set *set, uintptr_t key) {
    size_t at = key * 0x9e3779b97f4a7c15u >> 20;
    while (set->slots[at &= set->capacity - 1] && set->slots[at] != key)
        at++;
    return &set->slots[at];
}

static bool make_room(struct key_set *set) {
    if (set->count * 2 < set->capacity)
        return true;
    struct key_set grown = *set;
    grown.capacity = set->capacity ? set->capacity * 2 : MIN_PAGE_BYTES / sizeof *set->slots;
    grown.slots = kernel_allocate(grown.capacity * sizeof *set->slots);
    if (!grown.slots)
        return false;
    for (size_t i = 0; i < set->capacity; i++)
        if (set->slots[i])
            *place_of(&grown, set->slots[i]) = set->slots[i];
    struct key_set old = *set;
    *set = grown;
    kernel(SYS_munmap, old.slots, old.capacity * sizeof *old.slots);
    return true;
}

static bool holds(const struct key_set *set, uintptr_t key) {
    return key ? set->count && *place_of(set, key) : set->has_zero;
}

static void take_out(struct key_set *set, uintptr_t key) {
    size_t at = (size_t)(place_of(set, key) - set->slots);
    set->slots[at] = 0;
    set->count--;
    /* Linear probing: the keys that follow may have collided with it, so insert them again. */
    for (uintptr_t later; (later = set->slots[at = (at + 1) & (set->capacity - 1)]);) {
        set->slots[at] = 0;
        *place_of(set, later) = later;
    }
}

static struct event event_for(enum event_type type, const struct proftop_profile *profile,
                              uintptr_t key, unsigned skip) {
    return (struct event){type, 0, key, skip, (uint64_t)(profile - custom)};
}

enum proftop_status proftop_profile_add(struct proftop_profile *profile, uintptr_t key,
                                        unsigned skip) {
    if (is_yielding(profile))
        proftop_profile_create(profile->name, &(struct proftop_profile *){0});
    profile = api_profile_meant(profile);
    if (!api_is_custom(profile))
        return profile ? PROFTOP_BUILT_IN : PROFTOP_INVALID;
    api_lock();
    if (holds(&profile->keys, key))
        return api_unlock(PROFTOP_EXISTS);
    if (!make_room(&profile->keys)) {
        errno = ENOMEM;
        return api_unlock(PROFTOP_SYSTEM);
    }
    *place_of(&profile->keys, key) = key;
    profile->keys.count += key != 0;
    profile->keys.has_zero |= key == 0;
    struct event event = event_for(EVENT_CUSTOM_ADD, profile, key, skip);
    threads_ensure_known();
    if (state_ring())
        capture_write(&event, NULL);
    return api_unlock(PROFTOP_OK);
}

enum proftop_status proftop_profile_remove(struct proftop_profile *profile, uintptr_t key) {
    profile = api_profile_meant(profile);
    if (is_yielding(profile))
        return PROFTOP_NOT_FOUND;
    if (!api_is_custom(profile))
        return profile ? PROFTOP_BUILT_IN : PROFTOP_INVALID;
    api_lock();
    if (!holds(&profile->keys, key))
        return api_unlock(PROFTOP_NOT_FOUND);
    if (key)
        take_out(&profile->keys, key);
    else
        profile->keys.has_zero = false;
    struct event event = event_for(EVENT_CUSTOM_REMOVE, profile, key, 0);
    ring_write(&event);
    return api_unlock(PROFTOP_OK);
}

void api_announce_custom(void) {
    announce_names();
    api_announce_meters();
    for (const struct proftop_profile *profile = custom; profile < custom + custom_count;
         profile++) {
        struct event event = event_for(EVENT_CUSTOM_ADD, profile, 0, 0);
        if (profile->keys.has_zero)
            ring_write(&event);
        for (size_t i = 0; i < profile->keys.capacity; i++)
            if ((event.subject = profile->keys.slots[i]))
                ring_write(&event);
    }
}
