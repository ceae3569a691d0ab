/* What the code before a return address says of the function that was called there. */
#pragma once

#include "core/symbols/code_map.h"

struct callee {
    uint64_t address;   /* In the process; 0 where nothing says where it begins. */
    const char *symbol; /* May be NULL. */
};

/* From the weakest to the strongest. A call to another function may still have led to this one, by
 * a jump. */
enum evidence { EVIDENCE_NO_CALL, EVIDENCE_CALLS_OTHER, EVIDENCE_MAY_CALL, EVIDENCE_CALLS };

struct callee call_site_callee(struct binary *binary, uint64_t bias, uint64_t pc);
/* `address` may be any word from a stack. */
enum evidence call_site_weigh(struct code_map *code, uint32_t epoch, uint64_t address,
                              const struct callee *callee);
