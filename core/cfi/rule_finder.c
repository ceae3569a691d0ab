#include "core/cfi/rule_finder.h"

#include "core/cfi/debug_frame.h"
#include "core/cfi/eh_frame.h"

/* Opening DWARF unpacks all of it, which for more than this would hold up sampling. */
enum { MAX_PACKED_DEBUG_BYTES = 16 << 20, ENTRY_CODE_BYTES = 128 };

static int compare_entries(const void *left, const void *right) {
    return ORDER(((const struct eh_entry *)left)->function,
                 ((const struct eh_entry *)right)->function);
}

/* Each record is a length, a link that is zero in a common part, and a relative function address.
 */
static void index_eh_frame(struct rule_finder *finder) {
    struct elf_section section = elf_file_section(finder->file, ".eh_frame");
    struct {
        uint32_t length, link;
        int32_t function;
    } record;
    finder->table_base = section.header.sh_addr;
    for (uint64_t at = 0; at + sizeof record <= section.header.sh_size && at < INT32_MAX;
         at += (uint64_t)record.length + 4) {
        memcpy(&record, section.bytes + at, sizeof record);
        if (record.length && record.link)
            array_push(
                &finder->own_table,
                (struct eh_entry){(int32_t)((int64_t)at + 8 + record.function), (int32_t)at});
    }
    array_sort(&finder->own_table, compare_entries);
    finder->table = EH_OWN_TABLE;
    finder->table_count = finder->own_table.count;
}

void rule_finder_open(struct rule_finder *finder, const struct elf_file *file, int fd,
                      int debug_fd) {
    *finder = (struct rule_finder){.file = file, .fds = {fd, debug_fd}};
    const Elf64_Phdr *segment = elf_file_segment(file, PT_GNU_EH_FRAME);
    struct {
        uint8_t encodings[4];
        uint32_t eh_frame, count;
    } header;
    if (segment && elf_file_read(file, segment->p_vaddr, &header, sizeof header) &&
        memcmp(header.encodings, "\x01\x1b\x03\x3b", 4) == 0) {
        finder->table_base = segment->p_vaddr;
        finder->table = segment->p_vaddr + sizeof header;
        finder->table_count = header.count;
    } else {
        index_eh_frame(finder);
    }
}

void rule_finder_close(struct rule_finder *finder) {
    dwarf_end(finder->dwarf);
    array_free(&finder->own_table);
    *finder = (struct rule_finder){0};
}

uint64_t rule_finder_function_start(const struct rule_finder *finder, uint64_t address) {
    return eh_frame_function_start(finder, address);
}

static bool has_usable_debug_frame(int fd) {
    struct elf_file file;
    if (fd < 0 || !elf_file_map(&file, fd))
        return false;
    GElf_Shdr info = elf_file_section(&file, ".debug_info").header;
    uint64_t packed_bytes = info.sh_flags & SHF_COMPRESSED
                                ? info.sh_size
                                : elf_file_section(&file, ".zdebug_info").header.sh_size;
    bool is_usable = (elf_file_section(&file, ".debug_frame").bytes ||
                      elf_file_section(&file, ".zdebug_frame").bytes) &&
                     packed_bytes <= MAX_PACKED_DEBUG_BYTES;
    elf_file_close(&file);
    return is_usable;
}

static Dwarf_CFI *debug_frame_of(struct rule_finder *finder) {
    for (size_t i = 0;
         i < COUNT_OF(finder->fds) && !finder->has_tried_debug_frame && !finder->dwarf; i++)
        if (has_usable_debug_frame(finder->fds[i]))
            finder->dwarf = dwarf_begin(finder->fds[i], DWARF_C_READ);
    finder->has_tried_debug_frame = true;
    return finder->dwarf ? dwarf_getcfi(finder->dwarf) : NULL;
}

/* makecontext plants the very first address of a function as a return address. */
static bool precedes_trampoline(const struct rule_finder *finder, uint64_t address) {
    uint8_t code[CALL_MAX_BYTES];
    uint64_t target;
    return !eh_frame_function_start(finder, address) &&
           eh_frame_function_start(finder, address + 1) == address + 1 &&
           elf_file_read(finder->file, address + 1 - sizeof code, code, sizeof code) &&
           cpu_call_before(code, address + 1, &target) == CALL_NONE &&
           code[sizeof code - 1] != 0xc3;
}

void rule_finder_find(struct rule_finder *finder, uint64_t address, struct rule *rule) {
    if (eh_frame_find_rule(finder, address, rule) ||
        debug_frame_find_rule(debug_frame_of(finder), address, rule))
        return;
    *rule = (struct rule){.kind = RULE_NONE};
    /* The loader's entry code, under which constructors run, has no unwind data. */
    if (finder->file->entry && address - finder->file->entry < ENTRY_CODE_BYTES &&
        !elf_file_segment(finder->file, PT_INTERP))
        rule->kind = RULE_ROOT;
    else if (precedes_trampoline(finder, address))
        rule->kind = RULE_TRAMPOLINE;
}
