#include "probes/modules.h"

#include "probes/capture.h"
#include "probes/next.h"

#include <link.h>
#include <sys/auxv.h>
#include <sys/single_threaded.h>

enum { MAX_PERMANENT = 256, MAX_PATH_BYTES = 1024 };

struct object {
    uintptr_t bias;
    const char *path;
    const ElfW(Phdr) * segments;
    size_t segment_count;
};

static struct object permanent[MAX_PERMANENT];
static size_t permanent_count;
static char program_path[MAX_PATH_BYTES];

static void find_build_id(const struct object *object, struct ring_module *module) {
    module->build_id_size = 0;
    for (const ElfW(Phdr) *segment = object->segments;
         segment < object->segments + object->segment_count; segment++) {
        const char *at = (const char *)(object->bias + segment->p_vaddr),
                   *end = at + segment->p_memsz;
        size_t padding = segment->p_align == 8 ? 7 : 3;
        while (segment->p_type == PT_NOTE && at + sizeof(ElfW(Nhdr)) <= end) {
            const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)at;
            const char *contents = at + ((sizeof *note + note->n_namesz + padding) & ~padding);
            at = contents + ((note->n_descsz + padding) & ~padding);
            if (at <= end && note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 &&
                memcmp(note + 1, "GNU", 4) == 0) {
                module->build_id_size =
                    (uint8_t)(note->n_descsz < BUILD_ID_MAX_BYTES ? note->n_descsz
                                                                  : BUILD_ID_MAX_BYTES);
                memcpy(module->build_id, contents, module->build_id_size);
                return;
            }
        }
    }
}

static void announce(const struct object *object, uint16_t flags, uint32_t epoch) {
    const char *path = object->path[0] ? object->path : program_path;
    size_t length = strnlen(path, MAX_PATH_BYTES - 1);
    for (const ElfW(Phdr) *segment = object->segments;
         segment < object->segments + object->segment_count; segment++) {
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        struct event event = {EVENT_MODULE, flags, object->bias + segment->p_vaddr,
                              segment->p_memsz, segment->p_offset};
        struct ring_draft draft = ring_begin(&event, sizeof(struct ring_module) + length + 1);
        if (!draft.event)
            return;
        struct ring_module *module = (struct ring_module *)(draft.event + 1);
        draft.event->epoch = epoch;
        find_build_id(object, module);
        memcpy(module->path, path, length);
        module->path[length] = '\0';
        ring_commit(draft);
    }
}

static struct object object_of(const struct dl_phdr_info *info) {
    return (struct object){info->dlpi_addr, info->dlpi_name, info->dlpi_phdr, info->dlpi_phnum};
}

/* The loader lists what came with the program first, and itself among the last of those. What
 * follows it may have come from a constructor's dlopen, and so may go again. */
static int keep_permanent(struct dl_phdr_info *info, size_t size, void *context) {
    permanent[permanent_count++] = object_of(info);
    return permanent_count == MAX_PERMANENT ||
           (info->dlpi_addr == _r_debug.r_ldbase && permanent_count > 1);
}

void modules_prepare(void) {
    dl_iterate_phdr(keep_permanent, NULL);
    kernel(SYS_readlink, "/proc/self/exe", program_path, sizeof program_path - 1);
}

void modules_announce_permanent(void) {
    for (size_t i = 0; i < permanent_count; i++)
        announce(&permanent[i], EVENT_PERMANENT, 0);
}

struct walk {
    size_t position;
    uint32_t epoch, unloads_begun;
};

static int announce_if_transient(struct dl_phdr_info *info, size_t size, void *context) {
    struct walk *walk = context;
    struct ring_header *ring = state_ring();
    if (!ring || ring->unloads_begun != walk->unloads_begun)
        return 1;
    struct object object = object_of(info);
    if (walk->position++ >= permanent_count)
        announce(&object, 0, walk->epoch);
    return 0;
}

/* dl_iterate_phdr takes a lock that a thread which no longer exists may hold after a fork, or that
 * another may hold as this one exits; the exit hand-over must not wait for either. */
void modules_announce_transient(void) {
    struct ring_header *ring = state_ring();
    if (ring && __libc_single_threaded && capture_take_activity())
        dl_iterate_phdr(announce_if_transient,
                        &(struct walk){0, ring->unloads_done, ring->unloads_done});
}

EXPORT int dlclose(void *handle) {
    struct ring_header *ring = state_ring();
    if (!ring)
        return NEXT(dlclose)(handle);
    uint32_t epoch = ring->unloads_begun++;
    if (ring->unloads_done == epoch && capture_take_activity())
        dl_iterate_phdr(announce_if_transient, &(struct walk){0, epoch, epoch + 1});
    int result = NEXT(dlclose)(handle);
    if (ring == state_ring())
        ring->unloads_done++;
    return result;
}
