#include "probes/record/site_key.h"

#include "probes/base/environment.h"
#include "probes/base/state.h"
#include "probes/record/modules.h"

#include <dlfcn.h>
#include <link.h>

enum {
    /* Enough to get past the layers of a container in a build without inlining. */
    MAX_ADDRESSES = 8,
    MAX_WORDS = 64,
    /* Only a scan that the page's end cut shorter than both of these is worth a system call. */
    MIN_ADDRESSES = 4,
    MIN_WORDS = 28,
    LOWEST_CODE = 0x400000,
    /* Words this near the stack pointer point into the stack, or the thread's own variables. */
    NEAR_BYTES = 16384,
    CACHED_PAGES = 256,
    CACHED_OBJECTS = 64,
};

/* glibc's struct dl_find_object, which is newer than the oldest glibc that we build on. */
struct loaded_object {
    uint64_t flags;
    uintptr_t start, limit;
    const struct link_map *link_map;
    uint64_t rest[8];
};

static bool may_scan;
static int (*find_object)(uintptr_t address, struct loaded_object *found);

/* Caches. An entry made stale by dlopen or dlclose only makes some keys less exact. */
SPARSE static _Atomic uintptr_t known_pages[CACHED_PAGES]; /* A page, plus 1 if it holds code. */
SPARSE static _Atomic uintptr_t data_starts[CACHED_OBJECTS];

void site_key_prepare(void) {
    /* valgrind would report each word of the scan that was never written, as the host's error. */
    if (strstr(environment_get("LD_PRELOAD") ?: "", "/vgpreload_memcheck"))
        return;
    may_scan = true;
    find_object = dlsym(RTLD_NEXT, "_dl_find_object");
    if (!find_object)
        dlerror();
}

static uint64_t mixed(uint64_t hash, uint64_t word) {
    return ((hash ^ hash >> 32) + word) * 0x9e3779b97f4a7c15u;
}

static size_t read_words(uintptr_t *words, const void *from, size_t count) {
    long copied = state_read_memory(words, from, count * sizeof *words);
    return copied > 0 ? (size_t)copied / sizeof *words : 0;
}

/* Every linker puts the dynamic section after the code and before the variables. The kernel reads
 * its address, since another thread may be unloading the object. */
static uintptr_t data_start(const struct loaded_object *object) {
    _Atomic uintptr_t *cached = &data_starts[(mixed(0, object->start) >> 32) % CACHED_OBJECTS];
    uintptr_t start = *cached;
    if (start <= object->start || start > object->limit) {
        if (!read_words(&start, &object->link_map->l_ld, 1))
            start = object->limit;
        *cached = start;
    }
    return start;
}

static _Atomic uintptr_t *known_page(uintptr_t address) {
    return &known_pages[address / MIN_PAGE_BYTES % CACHED_PAGES];
}

__attribute__((noinline)) static bool look_up(uintptr_t address) {
    struct loaded_object object;
    uintptr_t page = address & -(uintptr_t)MIN_PAGE_BYTES, ours = (uintptr_t)look_up;
    bool is_code;
    if (find_object) {
        is_code = find_object(address, &object) == 0 &&
                  (ours < object.start || ours >= object.limit) &&
                  page < (data_start(&object) & -(uintptr_t)MIN_PAGE_BYTES);
    } else {
        /* Before glibc 2.35, a plugin's code cannot be found without the loader's lock. */
        uintptr_t start = modules_permanent_code_at(address);
        is_code = start && start != modules_permanent_code_at(ours);
    }
    atomic_store_explicit(known_page(address), page + is_code, memory_order_relaxed);
    return is_code;
}

static bool is_hosts_code(uintptr_t word) {
    uintptr_t known = atomic_load_explicit(known_page(word), memory_order_relaxed);
    return (known ^ word) < MIN_PAGE_BYTES ? known & 1 : look_up(word);
}

struct scan {
    uint64_t hash;
    unsigned addresses;
};

/* Counters and pointers to data would give one place a new key each time, so only code counts. */
__attribute__((always_inline)) static inline struct scan
scan_words(struct scan scan, const volatile uintptr_t *words, size_t count) {
    uintptr_t near = (uintptr_t)words - NEAR_BYTES;
    for (size_t i = 0; i < count; i++) {
        uintptr_t word = cpu_strip_signature(words[i]);
        if (word - LOWEST_CODE >= UINT64_C(1) << ADDRESS_BITS ||
            word - near < 2 * (uintptr_t)NEAR_BYTES || !is_hosts_code(word))
            continue;
        scan.hash = mixed(scan.hash, word);
        if (++scan.addresses == MAX_ADDRESSES)
            break;
    }
    return scan;
}

__attribute__((noinline)) static uint64_t scan_next_page(struct scan scan, const void *page) {
    uintptr_t words[MIN_WORDS] = {0};
    return scan_words(scan, words, read_words(words, page, MIN_WORDS)).hash;
}

uint64_t site_key(const void *frame) {
    /* The page that holds the top of that frame is readable. The next may be a guard page. */
    const uintptr_t *words = (const uintptr_t *)frame - 1;
    size_t offset = (uintptr_t)words % MIN_PAGE_BYTES,
           count = (MIN_PAGE_BYTES - offset) / sizeof *words;
    /* The offset stands for the stack's depth, and is the same in threads that do the same. */
    struct scan scan = {mixed(0, offset), 0};
    if (!may_scan)
        return scan.hash;
    scan = scan_words(scan, words, count < MAX_WORDS ? count : MAX_WORDS);
    if (count < MIN_WORDS && scan.addresses < MIN_ADDRESSES)
        return scan_next_page(scan, words + count);
    return scan.hash;
}
