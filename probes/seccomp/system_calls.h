/* Every system call that the probes, and the collector that they start, may make. */
#pragma once

#include "probes/base/kernel.h"

/* Each needs the calls of those before it too. */
enum call_purpose { FOR_PROBES, FOR_START, FOR_OUTPUT, FOR_NOTHING };

struct seccomp_call {
    char name[20];
    uint16_t number;
    uint8_t purpose;  /* enum call_purpose */
    bool is_required; /* An error is as bad as being killed. */
    int32_t arguments[5];
};

/* In the order of their purposes, up to one that is FOR_NOTHING. */
extern const struct seccomp_call seccomp_calls[] HIDDEN;
