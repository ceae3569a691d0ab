#include "core/cfi/debug_frame.h"

#include <dwarf.h>
#include <stdlib.h>

enum saving { SAVING_UNCHANGED, SAVING_UNDEFINED, SAVING_ON_STACK, SAVING_OTHER };

static enum saving find_saving(Dwarf_Frame *frame, int number, int32_t *offset) {
    Dwarf_Op room[3], *operations = NULL;
    size_t count = 0;
    if (dwarf_frame_register(frame, number, room, &operations, &count) != 0)
        return SAVING_OTHER;
    if (count == 0)
        return operations ? SAVING_UNDEFINED : SAVING_UNCHANGED;
    if (operations[0].atom != DW_OP_call_frame_cfa || count > 2 ||
        (count == 2 && operations[1].atom != DW_OP_plus_uconst))
        return SAVING_OTHER;
    *offset = count == 2 ? (int32_t)operations[1].number : 0;
    return SAVING_ON_STACK;
}

static bool read_frame(Dwarf_Frame *frame, struct rule *rule) {
    Dwarf_Op *cfa;
    size_t count;
    if (dwarf_frame_cfa(frame, &cfa, &count) != 0 || count != 1 || cfa->atom != DW_OP_bregx ||
        cfa->number >= REGISTER_PC)
        return false;
    *rule = (struct rule){.kind = RULE_CALL,
                          .cfa = {.base = (uint8_t)cfa->number, .offset = (int32_t)cfa->number2}};
    for (uint8_t number = 0; number < (uint8_t)REGISTER_COUNT; number++) {
        if (!((REGISTERS_PRESERVED | 1 << REGISTER_PC) >> number & 1))
            continue;
        struct rule_step step = {.target = number, .base = BASE_CFA, .loads = true};
        enum saving saving = find_saving(frame, number, &step.offset);
        if (saving == SAVING_ON_STACK)
            rule->steps[rule->step_count++] = step;
        else if (number == REGISTER_PC && saving == SAVING_UNDEFINED)
            *rule = (struct rule){.kind = RULE_ROOT};
        else if (number == REGISTER_PC)
            return false;
        else if (saving != SAVING_OTHER) /* libdw calls some that are not mentioned undefined. */
            rule->unchanged |= 1u << number;
    }
    return true;
}

bool debug_frame_find_rule(Dwarf_CFI *table, uint64_t address, struct rule *rule) {
    Dwarf_Frame *frame = NULL;
    bool is_found =
        table && dwarf_cfi_addrframe(table, address, &frame) == 0 && read_frame(frame, rule);
    free(frame);
    return is_found;
}
