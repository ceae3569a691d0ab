#include "core/elf/elf_file.h"

#include "core/base/numbers.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PAGE_BYTES = 4096, MAX_SEGMENTS = 256 };

static void on_bus_error(int number, siginfo_t *fault, void *context) {
    void *page = (void *)((uintptr_t)fault->si_addr & ~(uintptr_t)(PAGE_BYTES - 1));
    if (fault->si_code != BUS_ADRERR ||
        mmap(page, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
             0) == MAP_FAILED)
        signal(SIGBUS, SIG_DFL);
}

void elf_file_guard_process(void) {
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO},
              NULL);
}

int elf_file_open_path(const char *path) {
    struct stat status;
    char reopened[32];
    int handle = open(path, O_PATH | O_CLOEXEC), fd = -1;
    if (handle < 0)
        return -1;
    snprintf(reopened, sizeof reopened, "/proc/self/fd/%d", handle);
    if (fstat(handle, &status) == 0 && S_ISREG(status.st_mode))
        fd = open(reopened, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    close(handle);
    return fd;
}

static const uint8_t *bytes_at(const struct elf_file *file, uint64_t offset, uint64_t size) {
    return offset <= file->size && size <= file->size - offset ? file->bytes + offset : NULL;
}

void elf_file_spell_build_id(char text[BUILD_ID_TEXT_BYTES], const uint8_t *bytes, size_t size) {
    size = MIN(size, BUILD_ID_TEXT_BYTES / 2 - 1);
    for (size_t i = 0; i < size; i++) {
        text[2 * i] = "0123456789abcdef"[bytes[i] >> 4];
        text[2 * i + 1] = "0123456789abcdef"[bytes[i] & 15];
    }
    text[2 * size] = '\0';
}

static void find_build_id(struct elf_file *file, const uint8_t *notes, uint64_t size,
                          uint64_t alignment) {
    uint64_t padding = alignment == 8 ? 7 : 3;
    Elf64_Nhdr note;
    for (uint64_t at = 0; notes && at + sizeof note <= size;) {
        memcpy(&note, notes + at, sizeof note);
        uint64_t contents = at + ((sizeof note + note.n_namesz + padding) & ~padding);
        if (contents + note.n_descsz <= size && note.n_type == NT_GNU_BUILD_ID &&
            note.n_namesz == 4 && memcmp(notes + at + sizeof note, "GNU", 4) == 0)
            elf_file_spell_build_id(file->build_id, notes + contents, note.n_descsz);
        at = contents + ((note.n_descsz + padding) & ~padding);
    }
}

static bool read_headers(struct elf_file *file) {
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)bytes_at(file, 0, sizeof *header);
    if (!header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        header->e_ident[EI_CLASS] != ELFCLASS64)
        return false;
    size_t count = MIN(header->e_phnum, MAX_SEGMENTS);
    const uint8_t *segments = bytes_at(file, header->e_phoff, count * sizeof(Elf64_Phdr));
    if (segments)
        array_append(&file->segments, segments, count);
    file->entry = header->e_entry;
    array_each (segment, &file->segments)
        if (segment->p_type == PT_NOTE)
            find_build_id(file, bytes_at(file, segment->p_offset, segment->p_filesz),
                          segment->p_filesz, segment->p_align);
    elf_version(EV_CURRENT);
    file->elf = elf_memory((char *)file->bytes, file->size);
    /* In a separate debug file the segments no longer say where the notes are. */
    struct elf_section notes =
        file->build_id[0] ? (struct elf_section){0} : elf_file_section(file, ".note.gnu.build-id");
    find_build_id(file, notes.bytes, notes.header.sh_size, 4);
    return true;
}

bool elf_file_map(struct elf_file *file, int fd) {
    struct stat status;
    *file = (struct elf_file){0};
    /* Writable, because libelf notes in the headers which sections it has decompressed. */
    void *bytes = fstat(fd, &status) == 0
                      ? mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_NORESERVE, fd, 0)
                      : MAP_FAILED;
    if (bytes == MAP_FAILED)
        return false;
    file->bytes = bytes;
    file->size = (size_t)status.st_size;
    if (read_headers(file))
        return true;
    elf_file_close(file);
    return false;
}

void elf_file_close(struct elf_file *file) {
    elf_end(file->elf);
    if (file->bytes)
        munmap((void *)file->bytes, file->size);
    array_free(&file->segments);
    *file = (struct elf_file){0};
}

const void *elf_file_at(const struct elf_file *file, uint64_t address, uint64_t size) {
    array_each (segment, &file->segments) {
        uint64_t within = address - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && within < segment->p_filesz)
            return bytes_at(file, segment->p_offset + within, size);
    }
    return NULL;
}

bool elf_file_read(const struct elf_file *file, uint64_t address, void *bytes, size_t size) {
    const void *found = elf_file_at(file, address, size);
    if (found)
        memcpy(bytes, found, size);
    else
        memset(bytes, 0, size);
    return found;
}

const Elf64_Phdr *elf_file_segment(const struct elf_file *file, uint32_t type) {
    array_each (segment, &file->segments)
        if (segment->p_type == type)
            return segment;
    return NULL;
}

struct elf_section elf_file_section_at(const struct elf_file *file, size_t index) {
    struct elf_section section = {0};
    Elf_Scn *found = file->elf ? elf_getscn(file->elf, index) : NULL;
    if (found && gelf_getshdr(found, &section.header) && section.header.sh_type != SHT_NOBITS &&
        section.header.sh_size)
        section.bytes = bytes_at(file, section.header.sh_offset, section.header.sh_size);
    if (!section.bytes)
        section.header.sh_size = 0;
    return section;
}

struct elf_section elf_file_section(const struct elf_file *file, const char *name) {
    size_t names, count;
    if (!file->elf || elf_getshdrstrndx(file->elf, &names) != 0 ||
        elf_getshdrnum(file->elf, &count) != 0)
        return (struct elf_section){0};
    for (size_t i = 1; i < count; i++) {
        struct elf_section section = elf_file_section_at(file, i);
        const char *its_name =
            section.bytes ? elf_strptr(file->elf, names, section.header.sh_name) : NULL;
        if (its_name && strcmp(its_name, name) == 0)
            return section;
    }
    return (struct elf_section){0};
}
