#include "core/cfi/fde_table.h"

#include "core/base/numbers.h"
#include "core/cpu/cpu.h"

#include <dwarf.h>

/* Reading more than this would hold up sampling. */
enum { MAX_SECTION_BYTES = 64 << 20 };

static size_t digit_of(struct fde_entry entry, unsigned place) {
    return ((uint32_t)entry.function ^ UINT32_C(1) << 31) >> 8 * place & UINT8_MAX;
}

/* By radix, since qsort would hold up sampling for a large static program. */
static void sort_entries(struct fde_entry *entries, size_t count) {
    struct fde_entry *spare = memory_zeroed(count, sizeof *spare);
    for (unsigned place = 0; place < sizeof entries->function; place++) {
        struct fde_entry *from = place % 2 ? spare : entries, *to = place % 2 ? entries : spare;
        size_t starts[UINT8_MAX + 2] = {0};
        for (size_t i = 0; i < count; i++)
            starts[digit_of(from[i], place) + 1]++;
        for (size_t digit = 1; digit < COUNT_OF(starts); digit++)
            starts[digit] += starts[digit - 1];
        for (size_t i = 0; i < count; i++)
            to[starts[digit_of(from[i], place)]++] = from[i];
    }
    free(spare);
}

static void use_own_index(struct fde_table *table) {
    sort_entries(table->own_index.items, table->own_index.count);
    table->index = FDE_OWN_INDEX;
    table->count = table->own_index.count;
}

static void index_eh_frame(struct fde_table *table) {
    struct elf_section section = elf_file_section(table->file, ".eh_frame");
    struct {
        uint32_t length, cie; /* `cie` is 0 in a CIE, the part that FDEs share. */
        uint32_t function;    /* From this field. */
    } record;
    table->base = section.header.sh_addr;
    for (uint64_t at = 0; at + sizeof record <= MIN(section.header.sh_size, MAX_SECTION_BYTES);
         at += (uint64_t)record.length + 4) {
        memcpy(&record, section.bytes + at, sizeof record);
        if (record.length && record.cie)
            array_push(&table->own_index,
                       (struct fde_entry){(int32_t)(at + 8 + record.function), (int32_t)at});
    }
    use_own_index(table);
}

void fde_table_from_eh_frame(struct fde_table *table, const struct elf_file *file) {
    *table = (struct fde_table){.file = file};
    const Elf64_Phdr *segment = elf_file_segment(file, PT_GNU_EH_FRAME);
    struct {
        uint8_t encodings[4];
        uint32_t eh_frame, count;
    } header;
    if (segment && elf_file_read(file, segment->p_vaddr, &header, sizeof header) &&
        memcmp(header.encodings, "\x01\x1b\x03\x3b", 4) == 0) {
        table->base = segment->p_vaddr;
        table->index = segment->p_vaddr + sizeof header;
        table->count = header.count;
    } else {
        index_eh_frame(table);
    }
}

/* Rewrites, in as many bytes, what libunwind does not understand in the CIEs of clang and Go. */
static void simplify_cie(char *cie, size_t size) {
    /* Version 4 adds two sizes. In version 3 they become padding of the LEB128 after them. */
    if (size >= 5 && memcmp(cie, (char[]){4, '\0', sizeof(uint64_t), 0}, 4) == 0)
        memcpy(cie, (uint8_t[]){3, '\0', (uint8_t)(cie[4] | 0x80), 0x80, 0}, 5);
    char *sp_is_cfa = memmem(cie, size, (char[]){DW_CFA_val_offset, REGISTER_STACK, 0}, 3);
    if (sp_is_cfa) /* That is the default. */
        memset(sp_is_cfa, DW_CFA_nop, 3);
}

/* The field after a record's length differs from .eh_frame's. In a CIE it is all ones, not 0; in an
 * FDE it is the CIE's offset from the section's start, not backwards from the field. */
static void convert_record(struct fde_table *table, uint64_t start, uint64_t at, size_t width,
                           uint64_t length) {
    char *field = table->converted.items + at;
    uint64_t cie = 0, function = 0;
    memcpy(&cie, field, width);
    memcpy(&function, field + width, MIN(sizeof function, length - width));
    bool is_cie = cie == UINT64_MAX >> (64 - 8 * width);
    memcpy(field, &(uint64_t){is_cie ? 0 : at - cie}, width);
    if (is_cie)
        simplify_cie(field + width, length - width);
    else if (function <= INT32_MAX)
        array_push(&table->own_index, (struct fde_entry){(int32_t)function, (int32_t)start});
}

/* Not through libdw, which unpacks every debug section, and allocates gigabytes if a forged record
 * names a register with a large number. */
bool fde_table_from_debug_frame(struct fde_table *table, int fd) {
    struct elf_file file;
    struct buffer *records = &table->converted;
    *table = (struct fde_table){0};
    if (elf_file_map(&file, fd) &&
        !elf_file_unpack_section(&file, ".debug_frame", MAX_SECTION_BYTES, records))
        elf_file_unpack_section(&file, ".zdebug_frame", MAX_SECTION_BYTES, records);
    elf_file_close(&file);
    for (uint64_t start = 0; start + 12 <= records->count;) {
        uint64_t length = 0;
        memcpy(&length, records->items + start, 4);
        size_t width = length == UINT32_MAX ? 8 : 4; /* All ones announce 64-bit DWARF. */
        uint64_t at = start + (width == 8 ? 12 : 4);
        memcpy(&length, records->items + at - width, width);
        if (length > records->count - at)
            break;
        if (length >= width)
            convert_record(table, start, at, width, length);
        start = at + length;
    }
    use_own_index(table);
    return records->count;
}

void fde_table_free(struct fde_table *table) {
    array_free(&table->converted);
    array_free(&table->own_index);
}

uint64_t fde_table_word(const struct fde_table *table, uint64_t address) {
    uint64_t word = 0, entry = (address - FDE_OWN_INDEX) / sizeof word;
    if (entry < table->own_index.count)
        memcpy(&word, &table->own_index.items[entry], sizeof word);
    else if (address < table->converted.count)
        memcpy(&word, table->converted.items + address,
               MIN(sizeof word, table->converted.count - address));
    else if (table->file && !elf_file_read(table->file, address, &word, sizeof word))
        elf_file_read(table->file, address + 4, (char *)&word + 4, 4); /* A segment starts here. */
    return word;
}

static uint8_t next_byte(const struct fde_table *table, uint64_t *at) {
    uint64_t address = (*at)++;
    return (uint8_t)(fde_table_word(table, address & ~UINT64_C(7)) >> address % 8 * 8);
}

static uint64_t next_number(const struct fde_table *table, uint64_t *at) {
    uint64_t number = 0;
    for (unsigned shift = 0, byte = 0x80; shift < 64 && (byte & 0x80); shift += 7) {
        byte = next_byte(table, at);
        number |= (uint64_t)(byte & 0x7f) << shift;
    }
    return number;
}

/* A digit is so many bytes, 'n' a LEB128 number, and 'b' a block after its length. */
static const char *operands_of(uint8_t instruction) {
    static const char operands[DW_CFA_advance_loc][3] = {
        [DW_CFA_set_loc] = "4",
        [DW_CFA_advance_loc1] = "1",
        [DW_CFA_advance_loc2] = "2",
        [DW_CFA_advance_loc4] = "4",
        [DW_CFA_offset_extended] = "nn",
        [DW_CFA_restore_extended] = "n",
        [DW_CFA_undefined] = "n",
        [DW_CFA_same_value] = "n",
        [DW_CFA_register] = "nn",
        [DW_CFA_def_cfa] = "nn",
        [DW_CFA_def_cfa_register] = "n",
        [DW_CFA_def_cfa_offset] = "n",
        [DW_CFA_def_cfa_expression] = "b",
        [DW_CFA_expression] = "nb",
        [DW_CFA_offset_extended_sf] = "nn",
        [DW_CFA_def_cfa_sf] = "nn",
        [DW_CFA_def_cfa_offset_sf] = "n",
        [DW_CFA_val_offset] = "nn",
        [DW_CFA_val_offset_sf] = "nn",
        [DW_CFA_val_expression] = "nb",
        [DW_CFA_GNU_args_size] = "n",
    };
    if (instruction < DW_CFA_advance_loc)
        return operands[instruction];
    return (instruction & 0xc0) == DW_CFA_offset ? "n" : "";
}

size_t fde_table_find_signings(const struct fde_table *table, uint64_t start, uint64_t limit,
                               uint64_t *addresses, size_t room) {
    enum { NEGATE_STATE_WITH_PC = 0x2c, NEGATE_STATE = 0x2d, MAX_PROGRAM_BYTES = 65536 };
    size_t count = 0;
    for (uint64_t at = start; at < limit && at - start < MAX_PROGRAM_BYTES && count < room;) {
        uint8_t instruction = next_byte(table, &at);
        if (instruction == NEGATE_STATE || instruction == NEGATE_STATE_WITH_PC)
            addresses[count++] = at - 1;
        for (const char *operand = operands_of(instruction); *operand; operand++) {
            uint64_t number = *operand > '9' ? next_number(table, &at) : (uint64_t)(*operand - '0');
            at += *operand == 'n' ? 0 : MIN(number, MAX_PROGRAM_BYTES);
        }
    }
    return count;
}
