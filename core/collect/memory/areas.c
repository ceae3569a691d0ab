#include "core/collect/memory/areas.h"

#include "core/base/file.h"
#include "core/base/numbers.h"
#include "core/base/seccomp_trial.h"
#include "core/base/text.h"
#include "core/collect/kernel/mounts.h"
#include "core/collect/kernel/proc_files.h"
#include "core/collect/memory/pages.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum {
    LARGE_BYTES = 16 << 20,
    MAX_GUARD_BYTES = 64 << 10,
    MIN_STACK_BYTES = 16 << 10,
    MAX_STACK_BYTES = 1 << 30,
    USUAL_STACK_BYTES = 8 << 20,
    ARENA_BYTES = 64 << 20, /* glibc's HEAP_MAX_SIZE, to which its arenas are aligned. */
    MAX_SEGMENTS = 32,
};

bool areas_open(struct area_reader *reader, pid_t tid, pid_t proc_tid, struct map *devices) {
    char path[48];
    *reader = (struct area_reader){.tid = tid, .proc_tid = proc_tid, .devices = devices};
    snprintf(path, sizeof path, "/proc/%d/pagemap", proc_tid);
    if ((reader->pagemap = open(path, O_RDONLY | O_CLOEXEC)) < 0)
        return false;
    snprintf(path, sizeof path, "/proc/%d/maps", proc_tid);
    if (!(reader->maps = fopen(path, "re")))
        close(reader->pagemap);
    return reader->maps;
}

void areas_close(struct area_reader *reader) {
    fclose(reader->maps);
    close(reader->pagemap);
}

/* Reads only from a page that is resident, so as never to bring one in. */
static bool peek(const struct area_reader *reader, uint64_t address, void *bytes, size_t size) {
    return pages_is_present(reader->pagemap, address) &&
           proc_read_memory(reader->tid, address, bytes, size) == (ssize_t)size;
}

static enum page_kind kind_of_device(const struct area_reader *reader, dev_t device) {
    struct buffer mounts = {0};
    struct mount mount;
    if (!map_get(reader->devices, device) && proc_read_file(reader->proc_tid, "mountinfo", &mounts))
        for (char *text = mounts.items; mounts_next(&text, &mount);)
            map_set(reader->devices, mount.device,
                    1 + (strcmp(mount.type, "hugetlbfs") == 0 ? PAGES_HUGETLB
                         : strcmp(mount.type, "tmpfs") == 0   ? PAGES_SHARED
                                                              : PAGES_FILE));
    array_free(&mounts);
    if (!map_get(reader->devices, device))
        map_set(reader->devices, device, 1 + PAGES_FILE);
    return (enum page_kind)(map_get(reader->devices, device) - 1);
}

/* The device of memfd, System V and shared anonymous memory, which is mounted nowhere. With huge
 * pages they have the same names, but another device. */
static dev_t kernel_tmpfs(void) {
    static dev_t device;
    if (device)
        return device;
    struct stat file;
    int fd = seccomp_trial_survives(SYS_memfd_create) ? memfd_create("", MFD_CLOEXEC) : -1;
    device = fstat(fd, &file) == 0 ? file.st_dev : makedev(0, 1);
    file_close(&fd);
    return device;
}

static enum page_kind kind_of_file(const struct area_reader *reader, dev_t device, const char *path,
                                   bool is_shared) {
    if (device == kernel_tmpfs())
        return PAGES_SHARED;
    if (text_starts_with(path, "/anon_hugepage") || text_starts_with(path, "/SYSV") ||
        text_starts_with(path, "/memfd:"))
        return PAGES_HUGETLB;
    return !is_shared && strcmp(path, "/dev/zero") == 0 ? PAGES_ANONYMOUS
                                                        : kind_of_device(reader, device);
}

static void add(area_list *areas, struct area area, uint64_t start, uint64_t limit,
                enum page_use use) {
    area.offset += start - area.start;
    area.start = start;
    area.limit = limit;
    area.use = use;
    if (start < limit)
        array_push(areas, area);
}

/* Where the variables of the program or library that was last mapped end; 0 where unknown. */
static uint64_t end_of_image(const struct area_reader *reader) {
    struct {
        Elf64_Ehdr file;
        Elf64_Phdr segments[MAX_SEGMENTS];
    } header;
    uint64_t lowest = UINT64_MAX, highest = 0;
    if (!peek(reader, reader->image.start, &header, sizeof header) ||
        memcmp(header.file.e_ident, ELFMAG, SELFMAG) != 0 ||
        header.file.e_phoff != sizeof header.file)
        return 0;
    for (size_t i = 0; i < MIN(header.file.e_phnum, MAX_SEGMENTS); i++)
        if (header.segments[i].p_type == PT_LOAD) {
            lowest = MIN(lowest, header.segments[i].p_vaddr);
            highest = MAX(highest, header.segments[i].p_vaddr + header.segments[i].p_memsz);
        }
    return (reader->image.start + highest - lowest + PAGE_BYTES - 1) & ~(uint64_t)(PAGE_BYTES - 1);
}

/* glibc keeps a thread's descriptor at the top of its stack, and in it the address and the size of
 * the block, side by side. Returns that address, or 0 where no stack ends at `top`. */
static uint64_t bottom_of_stack(const struct area_reader *reader, uint64_t top) {
    uint64_t words[4096 / sizeof(uint64_t)];
    if (!peek(reader, top - sizeof words, words, sizeof words))
        return 0;
    for (size_t i = 0; i + 1 < COUNT_OF(words); i++)
        if (words[i] + words[i + 1] == top && words[i] % PAGE_BYTES == 0 &&
            words[i + 1] >= MIN_STACK_BYTES && words[i + 1] <= MAX_STACK_BYTES)
            return words[i];
    return 0;
}

/* Before Linux 6.7 a stack merges with the mapping above it. Returns where it ends. */
static uint64_t top_above_guard(struct area_reader *reader, const struct area *area) {
    for (uint64_t size = MIN_STACK_BYTES; size < area->limit - area->start; size *= 2)
        if (bottom_of_stack(reader, area->start + size) == reader->previous.start) {
            reader->thread_stacks++;
            return area->start + size;
        }
    /* A fiber's, a signal handler's or another libc's. */
    return area->limit - area->start <= USUAL_STACK_BYTES ? area->limit : area->start;
}

/* An arena's first word points to its state, which lies near the start of an arena too. */
static bool is_arena(const struct area_reader *reader, uint64_t start) {
    uint64_t state;
    return start % ARENA_BYTES == 0 && peek(reader, start, &state, sizeof state) &&
           state > ARENA_BYTES && state % ARENA_BYTES - 1 < 256;
}

static void add_anonymous(struct area_reader *reader, struct area area, area_list *areas) {
    bool is_adjacent = reader->previous.limit == area.start;
    uint64_t low = area.start, high = area.limit;
    if (is_arena(reader, area.start)) {
        add(areas, area, low, high, USE_ARENA);
        return;
    }
    if (is_adjacent && reader->previous.file && reader->previous.file == reader->image.file) {
        uint64_t end = end_of_image(reader);
        add(areas, area, area.start, low = CLAMP(end, low, high), USE_STATIC);
    }
    /* Stacks without guards between them are one mapping. */
    for (uint64_t bottom; high > low && (bottom = bottom_of_stack(reader, high));) {
        reader->thread_stacks++;
        high = MAX(bottom, low);
    }
    add(areas, area, high, area.limit, USE_STACK);
    if (is_adjacent && reader->previous_is_guard && high == area.limit)
        add(areas, area, area.start, low = top_above_guard(reader, &area), USE_STACK);
    add(areas, area, low, high, USE_OTHER);
}

static bool is_allocator(const char *path) {
    const char *name = text_basename(path);
    return text_starts_with(name, "lib") && strstr(name, "malloc");
}

bool areas_read(struct area_reader *reader, area_list *areas) {
    char *line = NULL, access[5] = "";
    struct area area = {0};
    unsigned major, minor;
    uint64_t inode;
    int path_at = 0;
    bool has_line =
        getline(&line, &(size_t){0}, reader->maps) > 0 &&
        /* NOLINTNEXTLINE(cert-err34-c): the kernel wrote these numbers. */
        sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n", &area.start,
               &area.limit, access, &area.offset, &major, &minor, &inode, &path_at) == 7;
    if (!has_line) {
        free(line);
        return false;
    }
    line[strcspn(line, "\n")] = '\0';
    const char *path = line + path_at;
    bool is_closed = text_starts_with(access, "---");
    area.is_large = area.limit - area.start >= LARGE_BYTES;
    area.is_ring = text_starts_with(path, "/memfd:proftop-ring");
    if (major || minor) {
        area.kind = kind_of_file(reader, makedev(major, minor), path, access[3] == 's');
        area.file = map_mix(makedev(major, minor)) ^ inode;
        reader->has_other_allocator |= is_allocator(path);
        reader->image = area.offset ? reader->image : area;
    } else {
        area.offset = area.start;
    }
    if (is_closed || text_starts_with(path, "[v"))
        ; /* A reservation, or the kernel's own pages. */
    else if (strcmp(path, "[heap]") == 0)
        add(areas, area, area.start, area.limit, USE_ARENA);
    else if (strcmp(path, "[stack]") == 0)
        add(areas, area, area.start, area.limit, USE_STACK);
    else if (area.file)
        add(areas, area, area.start, area.limit,
            area.kind == PAGES_ANONYMOUS ? USE_OTHER : USE_STATIC);
    else
        add_anonymous(reader, area, areas);
    reader->previous = area;
    reader->previous_is_guard =
        is_closed && !area.file && area.limit - area.start <= MAX_GUARD_BYTES;
    free(line);
    return true;
}
