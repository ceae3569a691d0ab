#include "core/collect/python/frames.h"

#include "core/collect/python/objects.h"

enum { INSTRUCTION_BYTES = 2, OWNED_BY_ENTRY = 3, STACK_REFERENCE_TAGS = 3 };

static uint64_t identity_bits(unsigned offset, unsigned bytes) {
    return ((UINT64_C(1) << bytes / 4) - 1) << offset / 4;
}

struct chain_plan python_plan(const struct python *python) {
    const struct python_layout *layout = &python->layout;
    struct chain_part_plan text = {
        .length = PYTHON_OBJECT_SIZE,
        .start = layout->str.ascii,
        .flags = PYTHON_STR_STATE,
        .narrow = PYTHON_STR_IS_ASCII,
        .wide_start = layout->str.compact,
        .width_shift = PYTHON_STR_WIDTH_SHIFT,
    };
    struct chain_plan plan = {
        .key_address = python->runtime + layout->runtime.thread_key,
        .thread = {layout->thread.id, layout->thread.native_id, layout->thread.frame,
                   (uint16_t)(layout->thread.chunk + sizeof(uint64_t))},
        .run = {layout->cframe.size != 0, layout->cframe.frame, layout->cframe.previous},
        .frame = {.code = layout->frame.code,
                  .previous = layout->frame.previous,
                  .instruction = PYTHON_FRAME_INSTRUCTION,
                  .code_tag_bits = STACK_REFERENCE_TAGS,
                  .mark = layout->frame.is_entry ?: layout->frame.owner,
                  .least_end = layout->frame.is_entry ? 1 : OWNED_BY_ENTRY,
                  .end_has_code = layout->frame.is_entry != 0},
        .code = {.type_address = python->code_type,
                 .identity =
                     identity_bits(PYTHON_OBJECT_SIZE, 8) |
                     identity_bits(layout->code.first_line, 4) |
                     identity_bits(layout->code.version, layout->code.version ? 4 : 0) |
                     identity_bits(PYTHON_CODE_FILE, PYTHON_CODE_LINE_TABLE + 8 - PYTHON_CODE_FILE),
                 .type = PYTHON_OBJECT_TYPE,
                 .length = PYTHON_OBJECT_SIZE,
                 .instructions = layout->code.bytecode,
                 .instruction_bytes = INSTRUCTION_BYTES,
                 /* From 3.12 each code object has a serial number. */
                 .needs_parts = !layout->code.version},
        .parts = {[CHAIN_NAME] = text,
                  [CHAIN_FILE] = text,
                  [CHAIN_LINES] = {PYTHON_CODE_LINE_TABLE, PYTHON_OBJECT_SIZE, PYTHON_BYTES_DATA}},
    };
    plan.parts[CHAIN_NAME].pointer = PYTHON_CODE_QUALIFIED_NAME;
    plan.parts[CHAIN_FILE].pointer = PYTHON_CODE_FILE;
    return plan;
}

/* Six bits to a byte, the lowest first; then the sign in the lowest bit. */
static uint32_t read_signed(const uint8_t *at, const uint8_t *end) {
    uint32_t value = 0;
    for (unsigned shift = 0; at < end && shift < 32; shift += 6) {
        value |= (*at & 63u) << shift;
        if (!(*at++ & 64))
            break;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

void python_decode_lines(const uint8_t *table, size_t size, uint32_t first_line,
                         code_lines *lines) {
    enum { STARTS_ENTRY = 0x80, ONE_LINE = 10, NO_COLUMNS = 13, NO_LINE = 15 };
    uint32_t line = first_line, limit = 0;
    for (const uint8_t *at = table, *end = table + size; at < end; at++) {
        if (!(*at & STARTS_ENTRY))
            continue;
        unsigned kind = *at >> 3 & 15;
        if (kind >= ONE_LINE && kind != NO_LINE)
            line += kind < NO_COLUMNS ? kind - ONE_LINE : read_signed(at + 1, end);
        limit += ((*at & 7u) + 1) * INSTRUCTION_BYTES;
        uint32_t shown = kind == NO_LINE || line > INT32_MAX ? 0 : line;
        if (lines->count && array_last(lines).line == shown)
            array_last(lines).limit = limit;
        else
            array_push(lines, (struct code_line){limit, shown});
    }
}

static uint32_t field_of(const uint8_t *object, size_t offset) {
    uint32_t value;
    memcpy(&value, object + offset, sizeof value);
    return value;
}

bool python_describe_code(const struct interpreter *interpreter, const struct chain_code *code,
                          const uint8_t *parts, struct code_description *description) {
    const struct python_layout *layout = &((const struct python *)interpreter)->layout;
    const uint8_t *file = parts + code->part_bytes[CHAIN_NAME],
                  *table = file + code->part_bytes[CHAIN_FILE];
    size_t size = code->part_bytes[CHAIN_LINES];
    if (size < PYTHON_BYTES_DATA ||
        !python_decode_str(layout, parts, code->part_bytes[CHAIN_NAME], &description->name))
        return false;
    /* A subclass of str keeps its text elsewhere. The name alone is still worth having. */
    python_decode_str(layout, file, code->part_bytes[CHAIN_FILE], &description->file);
    /* A table that was cut may end halfway through an entry. */
    if (size - PYTHON_BYTES_DATA < field_of(table, PYTHON_OBJECT_SIZE))
        while (size > PYTHON_BYTES_DATA && !(table[--size] & 0x80))
            continue;
    description->first_line = field_of(code->object, layout->code.first_line);
    python_decode_lines(table + PYTHON_BYTES_DATA, size - PYTHON_BYTES_DATA,
                        description->first_line, &description->lines);
    /* Such as the frame that checks what __init__ returns. Tracebacks leave it out too. */
    description->is_hidden = field_of(code->object, layout->code.first_traceable) >=
                             field_of(code->object, PYTHON_OBJECT_SIZE);
    return true;
}

bool python_is_return(const struct interpreter *interpreter, uint8_t opcode) {
    /* RETURN_VALUE, RETURN_GENERATOR and RETURN_CONST, from 3.11 on. */
    static const uint8_t returns[][3] = {{83, 75}, {83, 75, 121}, {36, 35, 103}, {35, 34}};
    unsigned minor = ((const struct python *)interpreter)->layout.minor;
    return opcode && memchr(returns[minor - 11], opcode, sizeof *returns);
}
