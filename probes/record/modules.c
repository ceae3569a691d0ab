#include "probes/record/modules.h"

#include "probes/base/glibc.h"
#include "probes/libc/real.h"
#include "probes/ring/capture.h"

#include <link.h>

enum { MAX_PERMANENT = 256, MAX_PATH_BYTES = 1024 };

/* An executable segment. Those loaded with the program are kept, so that the child of a fork need
 * not touch a page of each library to announce them. */
struct code {
    struct event event;
    const char *path;
    size_t path_length;
    uint8_t build_id_size, build_id[BUILD_ID_MAX_BYTES];
};

SPARSE static struct code permanent_code[MAX_PERMANENT];
static size_t permanent_code_count;
static size_t permanent_count;
static char program_path[MAX_PATH_BYTES];

static void find_build_id(const struct dl_phdr_info *object, struct code *code) {
    code->build_id_size = 0;
    for (const ElfW(Phdr) *segment = object->dlpi_phdr;
         segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
        const char *at = (const char *)(object->dlpi_addr + segment->p_vaddr),
                   *end = at + segment->p_memsz;
        size_t padding = segment->p_align == 8 ? 7 : 3;
        while (segment->p_type == PT_NOTE && at + sizeof(ElfW(Nhdr)) <= end) {
            const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)at;
            const char *contents = at + ((sizeof *note + note->n_namesz + padding) & ~padding);
            at = contents + ((note->n_descsz + padding) & ~padding);
            if (at <= end && note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 &&
                memcmp(note + 1, "GNU", 4) == 0) {
                code->build_id_size =
                    (uint8_t)(note->n_descsz < BUILD_ID_MAX_BYTES ? note->n_descsz
                                                                  : BUILD_ID_MAX_BYTES);
                memcpy(code->build_id, contents, code->build_id_size);
                return;
            }
        }
    }
}

static void announce(const struct code *code, uint32_t epoch) {
    struct ring_draft draft =
        ring_begin(&code->event, sizeof(struct ring_module) + code->path_length + 1);
    if (!draft.event)
        return;
    struct ring_module *module = (struct ring_module *)(draft.event + 1);
    draft.event->epoch = epoch;
    module->build_id_size = code->build_id_size;
    cpu_copy(module->build_id, code->build_id, sizeof module->build_id);
    cpu_copy(module->path, code->path, code->path_length);
    module->path[code->path_length] = '\0';
    ring_commit(draft);
}

/* Returns how many executable segments it described. */
static size_t describe(const struct dl_phdr_info *object, uint16_t flags, struct code *codes,
                       size_t limit) {
    const char *path = object->dlpi_name[0] ? object->dlpi_name : program_path;
    size_t count = 0;
    for (size_t i = 0; i < object->dlpi_phnum && count < limit; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        struct event event = {EVENT_MODULE, flags, object->dlpi_addr + segment->p_vaddr,
                              segment->p_memsz, segment->p_offset};
        codes[count] = (struct code){event, path, strnlen(path, MAX_PATH_BYTES - 1)};
        find_build_id(object, &codes[count++]);
    }
    return count;
}

/* The loader lists the objects loaded with the program first, and itself among the last of them.
 * Later ones may come from a constructor's dlopen, and so may be unloaded. */
static int keep_permanent(struct dl_phdr_info *info, size_t size, void *context) {
    permanent_count++;
    permanent_code_count += describe(info, EVENT_PERMANENT, permanent_code + permanent_code_count,
                                     MAX_PERMANENT - permanent_code_count);
    return permanent_code_count == MAX_PERMANENT ||
           (info->dlpi_addr == _r_debug.r_ldbase && permanent_count > 1);
}

void modules_prepare(void) {
    kernel_named(CPU_READLINK("/proc/self/exe", program_path, sizeof program_path - 1));
    dl_iterate_phdr(keep_permanent, NULL);
}

uintptr_t modules_permanent_code_at(uintptr_t address) {
    for (const struct code *code = permanent_code; code < permanent_code + permanent_code_count;
         code++)
        if (address - code->event.subject < code->event.amount)
            return code->event.subject;
    return 0;
}

void modules_announce_permanent(void) {
    for (size_t i = 0; i < permanent_code_count; i++)
        announce(&permanent_code[i], 0);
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
    struct code codes[4];
    size_t count =
        walk->position++ < permanent_count ? 0 : describe(info, 0, codes, LENGTH_OF(codes));
    for (size_t i = 0; i < count; i++)
        announce(&codes[i], walk->epoch);
    return 0;
}

/* Only with one thread: dl_iterate_phdr takes a lock that another thread may hold, or may have held
 * at a fork, and the exit must not wait for it. */
void modules_announce_transient(void) {
    struct ring_header *ring = state_ring();
    if (ring && glibc_is_single_threaded() && (capture_take_activity() || !image.has_timers))
        dl_iterate_phdr(announce_if_transient,
                        &(struct walk){0, ring->unloads_done, ring->unloads_done});
}

int modules_unload(void *handle) {
    struct ring_header *ring = state_ring();
    if (!ring)
        return REAL(dlclose)(handle);
    uint32_t epoch = ring->unloads_begun++;
    if (ring->unloads_done == epoch && capture_take_activity())
        dl_iterate_phdr(announce_if_transient, &(struct walk){0, epoch, epoch + 1});
    int result = REAL(dlclose)(handle);
    if (ring == state_ring())
        ring->unloads_done++;
    return result;
}
