#include "core/elf/elf_file.h"

#include "core/base/file.h"
#include "core/base/numbers.h"
#include "core/elf/zstd_sections.h"
#include "probes/protocol/processor.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_SEGMENTS = 256, MAX_NOTE_BYTES = 1 << 20 };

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

int elf_file_open_copy(const void *bytes, size_t size) {
    int fd = memfd_create("elf", MFD_CLOEXEC);
    if (fd >= 0)
        file_write_all(fd, bytes, size);
    return fd;
}

static const uint8_t *bytes_at(const struct elf_file *file, uint64_t offset, uint64_t size) {
    return offset <= file->size && size <= file->size - offset ? file->bytes + offset : NULL;
}

void elf_file_spell_build_id(char text[BUILD_ID_TEXT_BYTES], const uint8_t *bytes, size_t size) {
    *text = '\0';
    for (size_t i = 0; i < MIN(size, BUILD_ID_TEXT_BYTES / 2 - 1); i++)
        snprintf(text + 2 * i, 3, "%02x", bytes[i]);
}

static void find_build_id(struct elf_file *file, const uint8_t *notes, uint64_t size,
                          uint64_t alignment) {
    uint64_t padding = alignment == 8 ? 7 : 3;
    Elf64_Nhdr note;
    for (uint64_t at = 0; notes && at + sizeof note <= MIN(size, MAX_NOTE_BYTES);) {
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
        header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB)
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
    /* With a count of 0 the file may claim billions of sections, and libelf allocates for each. */
    file->elf = header->e_shnum ? elf_memory((char *)file->bytes, file->size) : NULL;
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
    struct elf_section section = {.handle = elf_getscn(file->elf, index)};
    if (gelf_getshdr(section.handle, &section.header) && section.header.sh_type != SHT_NOBITS &&
        section.header.sh_size)
        section.bytes = bytes_at(file, section.header.sh_offset, section.header.sh_size);
    if (!section.bytes)
        section.header.sh_size = 0;
    return section;
}

struct elf_section elf_file_section(const struct elf_file *file, const char *name) {
    size_t names_index, count, size = strlen(name) + 1;
    if (elf_getshdrstrndx(file->elf, &names_index) != 0 || elf_getshdrnum(file->elf, &count) != 0)
        return (struct elf_section){0};
    /* Not elf_strptr, which would decompress the names, to any size. */
    struct elf_section names = elf_file_section_at(file, names_index);
    for (size_t i = 1; names.bytes && i < count; i++) {
        struct elf_section section = elf_file_section_at(file, i);
        if (section.bytes && section.header.sh_name + size <= names.header.sh_size &&
            memcmp(names.bytes + section.header.sh_name, name, size) == 0)
            return section;
    }
    return (struct elf_section){0};
}

bool elf_file_unpack_section(const struct elf_file *file, const char *name, size_t limit,
                             struct buffer *contents) {
    struct elf_section section = elf_file_section(file, name);
    bool is_packed = section.header.sh_flags & SHF_COMPRESSED, is_gnu = name[1] == 'z';
    uint64_t size = section.header.sh_size;
    if (size < sizeof(Elf64_Chdr) || size > limit)
        return false;
    if (zstd_section_is_packed(&section))
        return zstd_section_unpack(&section, limit, contents);
    /* A .zdebug section starts with "ZLIB" and its full size, big-endian. */
    if (is_packed || is_gnu)
        memcpy(&size, section.bytes + (is_gnu ? 4 : offsetof(Elf64_Chdr, ch_size)), sizeof size);
    if ((is_gnu ? be64toh(size) : size) > limit ||
        (is_gnu ? elf_compress_gnu(section.handle, 0, 0) < 0
                : is_packed && elf_compress(section.handle, 0, 0) < 0))
        return false;
    const Elf_Data *data = elf_getdata(section.handle, NULL);
    if (data)
        buffer_add(contents, data->d_buf, data->d_size);
    return data;
}
