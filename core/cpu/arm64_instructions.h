/* The fields of arm64's instructions, and the few that are known by their whole word. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define BTI_C 0xd503245fu
#define AUTIA1716 0xd503219fu
#define BR_X16 0xd61f0200u
#define BR_X17 0xd61f0220u

static inline uint32_t instruction_at(const uint8_t *code) {
    uint32_t word;
    memcpy(&word, code, sizeof word);
    return word;
}

static inline uint32_t field_of(uint32_t word, unsigned lowest, unsigned bits) {
    return word >> lowest & ((1u << bits) - 1);
}

static inline int64_t signed_field_of(uint32_t word, unsigned lowest, unsigned bits) {
    int64_t sign = INT64_C(1) << (bits - 1);
    return (field_of(word, lowest, bits) ^ sign) - sign;
}

/* The register that is written, loaded or stored. */
static inline unsigned target_of(uint32_t word) {
    return field_of(word, 0, 5);
}

/* The first operand, or the base of an address. */
static inline unsigned base_of(uint32_t word) {
    return field_of(word, 5, 5);
}

static inline bool is_direct_call(uint32_t word) {
    return (word & 0xfc000000) == 0x94000000;
}

/* blr, and its forms that check a signature. */
static inline bool is_indirect_call(uint32_t word) {
    return (word & 0xfefff000) == 0xd63f0000;
}

static inline bool is_indirect_jump(uint32_t word) {
    return (word & 0xfefff000) == 0xd61f0000;
}

static inline bool is_plain_jump(uint32_t word) {
    return (word & 0xfc000000) == 0x14000000;
}

/* b, b.cond, cbz, cbnz, tbz and tbnz. */
static inline bool is_direct_jump(uint32_t word, int64_t *distance) {
    unsigned bits = is_plain_jump(word)                                                      ? 26
                    : (word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000 ? 19
                    : (word & 0x7e000000) == 0x36000000                                      ? 14
                                                                                             : 0;
    *distance = bits ? 4 * signed_field_of(word, bits == 26 ? 0 : 5, bits) : 0;
    return bits;
}

/* add or sub of a constant, on 64 bits and without flags. mov to or from sp is one. */
static inline bool is_addition(uint32_t word, int64_t *amount) {
    *amount = (int64_t)field_of(word, 10, 12) << 12 * field_of(word, 22, 1);
    *amount = field_of(word, 30, 1) ? -*amount : *amount;
    return (word & 0xbf800000) == 0x91000000;
}

/* A load or store of one register or a pair, at a constant distance from its base. */
struct transfer {
    bool is_load;
    unsigned count, registers[2]; /* The count is 0 unless they are whole general registers. */
    int64_t offset;               /* From the base as it was before. */
    int64_t base_change;
};

static inline bool is_transfer(uint32_t word, struct transfer *transfer) {
    enum { POST_INDEX = 1, PRE_INDEX = 3 };
    unsigned size = field_of(word, 30, 2), is_vector = field_of(word, 26, 1), mode = 0;
    *transfer =
        (struct transfer){field_of(word, 22, 1), 0, {target_of(word), field_of(word, 10, 5)}};
    if ((word & 0x3a000000) == 0x28000000) {
        mode = field_of(word, 23, 2);
        transfer->count = !is_vector && size == 2 ? 2 : 0;
        transfer->offset = signed_field_of(word, 15, 7) * (4 << (is_vector ? size : size / 2));
    } else if ((word & 0x3b200000) == 0x38000000 || (word & 0x3b000000) == 0x39000000) {
        bool is_scaled = field_of(word, 24, 1);
        mode = is_scaled ? 0 : field_of(word, 10, 2);
        transfer->count = !is_vector && size == 3 && !field_of(word, 23, 1);
        transfer->offset =
            is_scaled ? (int64_t)field_of(word, 10, 12) << size : signed_field_of(word, 12, 9);
    } else {
        return false;
    }
    transfer->base_change = mode == POST_INDEX || mode == PRE_INDEX ? transfer->offset : 0;
    transfer->offset = mode == POST_INDEX ? 0 : transfer->offset;
    return true;
}

/* By a register, a mask or the length of a vector, as alloca and aligned or scalable locals do. */
static inline bool moves_sp_by_unknown(uint32_t word) {
    bool adds_register = (word & 0x3fe00000) == 0x0b200000;
    bool masks = (word & 0x1f800000) == 0x12000000 && field_of(word, 29, 2) != 3;
    bool adds_vectors = (word & 0xffa0f000) == 0x04205000;
    return target_of(word) == 31 && (adds_register || masks || adds_vectors);
}
