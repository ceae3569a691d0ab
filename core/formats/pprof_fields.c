#include "core/formats/pprof_fields.h"

enum wire_type { WIRE_NUMBER, WIRE_EIGHT_BYTES, WIRE_SIZED, WIRE_FOUR_BYTES = 5 };

static bool may_have_type(uint64_t number, uint64_t type) {
    if (number > PPROF_LAST_FIELD)
        return type <= WIRE_SIZED || type == WIRE_FOUR_BYTES;
    if (number == PPROF_COMMENT)
        return type == WIRE_NUMBER || type == WIRE_SIZED;
    return number && type == (number <= PPROF_STRING || number == PPROF_PERIOD_TYPE ? WIRE_SIZED
                                                                                    : WIRE_NUMBER);
}

enum pprof_step pprof_next_field(struct slice_cursor *cursor, struct pprof_field *field) {
    if (cursor->at == cursor->end)
        return PPROF_END;
    field->start = cursor->at;
    uint64_t tag = slice_read_number(cursor), type = tag & 7;
    uint64_t size = type == WIRE_EIGHT_BYTES ? 8 : type == WIRE_FOUR_BYTES ? 4 : 0;
    field->number = tag >> 3;
    if (!cursor->broken && !may_have_type(field->number, type))
        return PPROF_MALFORMED;
    if (type == WIRE_SIZED)
        size = slice_read_number(cursor);
    field->contents = cursor->at;
    if (type == WIRE_NUMBER)
        slice_read_number(cursor);
    if (cursor->broken || size > (uint64_t)(cursor->end - cursor->at))
        return PPROF_CUT_OFF;
    field->end = cursor->at += size;
    return PPROF_FIELD;
}

bool pprof_fields_look_right(const char *head, size_t size) {
    /* Text can parse as a few fields by chance. A real profile has a 0x08 (field 1 as a number) or
     * a zero byte (the length of the empty string), and text has neither. */
    if (!memchr(head, '\x08', size) && !memchr(head, '\0', size))
        return false;
    struct slice_cursor cursor = pprof_fields(head, size);
    struct pprof_field field;
    enum pprof_step step;
    bool has_message = false;
    while ((step = pprof_next_field(&cursor, &field)) == PPROF_FIELD)
        has_message |= field.number <= PPROF_STRING;
    return has_message && step != PPROF_MALFORMED;
}
