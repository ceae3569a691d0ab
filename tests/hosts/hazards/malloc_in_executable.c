/* Defines malloc, calloc, realloc and free itself, over a static arena and under a mutex.
 * libc must allocate from that arena too, and no block from elsewhere may be freed into it. */
#include "../host.h"

#include <stdint.h>

enum { ARENA = 64 << 20, CLASSES = 25, LIVE = 0x600db10c };

struct header {
    _Alignas(16) struct header *next;
    int class;
    int mark;
};

static _Alignas(16) char arena[ARENA];
static size_t used;
static struct header *spare[CLASSES];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static int in_arena(const void *block) {
    return (uintptr_t)block - (uintptr_t)arena < ARENA;
}

static struct header *header_of(void *block) {
    CHECK(in_arena(block), "a block from another allocator was handed back");
    struct header *header = (struct header *)block - 1;
    CHECK(header->mark == LIVE, "a block that is not live was handed back");
    return header;
}

/* Apart from malloc, or the compiler would turn calloc into a call to itself. */
static void *allocate(size_t size) {
    int class = 4;
    while (class < CLASSES - 1 && (size_t)1 << class < size)
        class ++;
    size_t room = (size_t)1 << class;
    struct header *header = NULL;
    pthread_mutex_lock(&lock);
    if (size <= room && spare[class]) {
        header = spare[class];
        spare[class] = header->next;
    } else if (size <= room && sizeof *header + room <= ARENA - used) {
        header = (struct header *)(arena + used);
        used += sizeof *header + room;
    }
    pthread_mutex_unlock(&lock);
    if (!header) {
        errno = ENOMEM;
        return NULL;
    }
    *header = (struct header){.class = class, .mark = LIVE};
    return header + 1;
}

static void release(void *block) {
    if (!block)
        return;
    struct header *header = header_of(block);
    header->mark = 0;
    pthread_mutex_lock(&lock);
    header->next = spare[header->class];
    spare[header->class] = header;
    pthread_mutex_unlock(&lock);
}

void *malloc(size_t size) {
    return allocate(size);
}

void free(void *block) {
    release(block);
}

void *calloc(size_t count, size_t size) {
    size_t total;
    void *block = allocate(__builtin_mul_overflow(count, size, &total) ? SIZE_MAX : total);
    return block ? memset(block, 0, total) : NULL;
}

void *realloc(void *old, size_t size) {
    void *block = allocate(size);
    if (block && old) {
        size_t room = (size_t)1 << header_of(old)->class;
        memcpy(block, old, room < size ? room : size);
        release(old);
    }
    return block;
}

static void *use_libc(void *arg) {
    char *text;
    CHECK(asprintf(&text, "%0300d", 7) == 300, "asprintf failed");
    CHECK(in_arena(text), "asprintf went to another allocator");
    text = reallocarray(text, 100, 100);
    CHECK(in_arena(text) && text[299] == '7', "reallocarray went to another allocator");
    work(0.02);
    free(text);
    return arg;
}

int main(void) {
    for (double end = now() + 1.2; now() < end;) {
        pthread_t a = start(use_libc, NULL), b = start(use_libc, NULL);
        use_libc(NULL);
        pthread_join(a, NULL);
        pthread_join(b, NULL);
    }
    puts("ok");
    return 0;
}
