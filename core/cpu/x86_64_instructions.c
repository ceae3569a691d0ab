#include "core/cpu/x86_64_instructions.h"

#include <string.h>

enum { MAX_BYTES = 15, PADDED_BYTES = 32, REX_BASE = 1, REX_INDEX = 2, REX_REG = 4, REX_WIDE = 8 };
/* An immediate of this size has 4 bytes, or 2 after the prefix 66. */
enum { FULL = 5 };

const uint8_t dwarf_numbers[16] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};

/* The first row that holds an opcode counts. */
static const struct form {
    uint16_t first, last;
    bool has_operands;
    uint8_t immediate_bytes;
    bool is_vector;
} forms[] = {
    {0x50, 0x5f},                     /* push, pop */
    {0x63, 0x63, true},               /* movslq */
    {0x68, 0x68, false, FULL},        /* push */
    {0x69, 0x69, true, FULL},         /* imul */
    {0x6a, 0x6a, false, 1},           /* push */
    {0x6b, 0x6b, true, 1},            /* imul */
    {0x70, 0x7f, false, 1},           /* jcc */
    {0x81, 0x81, true, FULL},         /* arithmetic */
    {0x80, 0x83, true, 1},            /* arithmetic */
    {0x84, 0x8f, true},               /* test, xchg, mov, lea, pop */
    {0x90, 0x9f},                     /* nop, xchg, conversions, flags */
    {0xa0, 0xa3, false, 8},           /* mov */
    {0xa8, 0xa8, false, 1},           /* test */
    {0xa9, 0xa9, false, FULL},        /* test */
    {0xa4, 0xaf},                     /* strings */
    {0xb0, 0xb7, false, 1},           /* mov */
    {0xb8, 0xbf, false, FULL},        /* mov */
    {0xc0, 0xc1, true, 1},            /* shifts */
    {0xc3, 0xc3},                     /* ret */
    {0xc6, 0xc6, true, 1},            /* mov */
    {0xc7, 0xc7, true, FULL},         /* mov */
    {0xc9, 0xc9},                     /* leave */
    {0xcc, 0xcc},                     /* int3 */
    {0xd0, 0xd3, true},               /* shifts */
    {0xd8, 0xdf, true, 0, true},      /* x87 */
    {0xe0, 0xe3, false, 1},           /* loop, jrcxz */
    {0xe8, 0xe9, false, 4},           /* call, jmp */
    {0xeb, 0xeb, false, 1},           /* jmp */
    {0xf6, 0xf7, true},               /* test, not, neg, mul, div */
    {0xfe, 0xff, true},               /* inc, dec, call, jmp, push */
    {0xf4, 0xfd},                     /* hlt, flags */
    {0x0f05, 0x0f05},                 /* syscall */
    {0x0f0b, 0x0f0b},                 /* ud2 */
    {0x0f1e, 0x0f1f, true},           /* endbr64, nop */
    {0x0f31, 0x0f31},                 /* rdtsc */
    {0x0f40, 0x0f4f, true},           /* cmov */
    {0x0f70, 0x0f73, true, 1, true},  /* shuffles, shifts */
    {0x0f77, 0x0f77, false, 0, true}, /* vzeroupper */
    {0x0f80, 0x0f8f, false, 4},       /* jcc */
    {0x0fa2, 0x0fa2},                 /* cpuid */
    {0x0fa4, 0x0fa4, true, 1},        /* shld */
    {0x0fac, 0x0fac, true, 1},        /* shrd */
    {0x0fba, 0x0fba, true, 1},        /* bit tests */
    {0x0f90, 0x0fc1, true},           /* setcc, bit tests, imul, cmpxchg, movzx, movsx, xadd */
    {0x0fc2, 0x0fc2, true, 1, true},  /* comparisons */
    {0x0fc4, 0x0fc6, true, 1, true},  /* inserts, extracts, shuffles */
    {0x0fc8, 0x0fcf},                 /* bswap */
    {0x0f00, 0x0fff, true, 0, true},  /* the rest of SSE and AVX */
    {0x3800, 0x38ff, true, 0, true},  /* after 0f 38 */
    {0x3a00, 0x3aff, true, 1, true},  /* after 0f 3a */
};

static const struct form *form_of(unsigned opcode) {
    static const struct form arithmetic[] = {
        {.has_operands = true}, {.immediate_bytes = 1}, {.immediate_bytes = FULL}};
    if (opcode < 0x40)
        return (opcode & 7) < 4   ? arithmetic
               : (opcode & 7) < 6 ? &arithmetic[(opcode & 7) - 3]
                                  : NULL;
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++)
        if (opcode >= forms[i].first && opcode <= forms[i].last)
            return &forms[i];
    return NULL;
}

static int32_t read_signed(const uint8_t **at, size_t bytes) {
    int32_t value = **at < 0x80 ? **at : **at - 0x100;
    if (bytes >= sizeof value)
        memcpy(&value, *at, sizeof value);
    *at += bytes;
    return bytes ? value : 0;
}

static bool is_prefix(uint8_t byte) {
    return (byte & 0xe7) == 0x26 || (byte & 0xfc) == 0x64 || byte == 0xf0 || (byte & 0xfe) == 0xf2;
}

/* VEX and EVEX prefixes number the maps of opcodes that older code names by escapes. */
static unsigned read_opcode(const uint8_t **at, bool *is_vector) {
    static const unsigned maps[8] = {VECTOR_OPCODE, TWO_BYTES, 0x3800, 0x3a00,
                                     VECTOR_OPCODE, 0x3800,    0x3800, VECTOR_OPCODE};
    const uint8_t *code = *at;
    size_t prefix_bytes = code[0] == 0xc5 ? 2 : code[0] == 0xc4 ? 3 : code[0] == 0x62 ? 4 : 0;
    unsigned map = !prefix_bytes ? 0 : maps[code[0] == 0xc5 ? 1 : code[1] & 7];
    *is_vector = prefix_bytes;
    if (code[0] == 0x0f) {
        prefix_bytes = code[1] == 0x38 || code[1] == 0x3a ? 2 : 1;
        map = prefix_bytes == 2 ? (unsigned)code[1] << 8 : TWO_BYTES;
    }
    *at += prefix_bytes + 1;
    return map | code[prefix_bytes];
}

static void read_operands(const uint8_t **at, unsigned rex, struct instruction *found) {
    unsigned mode = *(*at)++, kind = mode >> 6, base = mode & 7, high = rex & REX_BASE ? 8 : 0;
    found->reg = (mode >> 3 & 7) | (rex & REX_REG ? 8 : 0);
    if (kind == 3) {
        found->operand = base | high;
        return;
    }
    found->is_relative = kind == 0 && base == ENCODED_RBP;
    bool has_index = false;
    if (base == ENCODED_RSP) {
        unsigned scaled = *(*at)++;
        has_index = (scaled >> 3 & 7) != ENCODED_RSP || (rex & REX_INDEX);
        base = scaled & 7;
    }
    bool has_base = kind != 0 || base != ENCODED_RBP;
    found->base = has_base && !has_index ? base | high : NO_REGISTER;
    found->offset = read_signed(at, kind == 2 || !has_base ? 4 : kind);
}

struct instruction instruction_decode(const uint8_t *code, size_t size) {
    uint8_t bytes[PADDED_BYTES] = {0};
    memcpy(bytes, code, size < MAX_BYTES ? size : MAX_BYTES);
    const uint8_t *at = bytes;
    bool is_narrow = false, is_vector;
    for (; is_prefix(*at); at++)
        is_narrow |= *at == 0x66;
    unsigned rex = (*at & 0xf0) == 0x40 ? *at++ : 0;
    struct instruction found = {read_opcode(&at, &is_vector), NO_REGISTER, NO_REGISTER, NO_REGISTER,
                                .is_wide = rex & REX_WIDE};
    const struct form *form = form_of(found.opcode);
    if (!form)
        return found;
    bool is_load = (found.opcode & ~7u) == 0xb8;
    if (form->has_operands)
        read_operands(&at, rex, &found);
    else if (is_load || is_push(&found) || is_pop(&found))
        found.operand = (found.opcode & 7) | (rex & REX_BASE ? 8 : 0);
    size_t immediate_bytes = form->immediate_bytes;
    if ((found.opcode & ~1u) == 0xf6 && (found.reg & 7) == 0)
        immediate_bytes = found.opcode & 1 ? FULL : 1;
    if (immediate_bytes == FULL)
        immediate_bytes = is_load && found.is_wide ? 8 : is_narrow && !found.is_wide ? 2 : 4;
    found.immediate = read_signed(&at, immediate_bytes);
    if (is_vector || form->is_vector)
        found = (struct instruction){VECTOR_OPCODE, NO_REGISTER, NO_REGISTER, NO_REGISTER};
    size_t length = (size_t)(at - bytes);
    found.length = length <= size && length <= MAX_BYTES ? length : 0;
    return found;
}
