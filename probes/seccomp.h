/* The system calls that we make, and whether a seccomp filter that we can read allows them. */
#pragma once

#include <linux/filter.h>
#include <stdbool.h>
#include <stdint.h>

/* Each needs the calls of those before it too. */
enum call_purpose { FOR_PROBES, FOR_START, FOR_OUTPUT, FOR_NOTHING };

struct seccomp_call {
    char name[20];
    uint16_t number;
    uint8_t purpose; /* enum call_purpose */
    bool is_vital;   /* Nothing works where it merely fails. */
    int32_t arguments[5];
};

/* In the order of their purposes, up to one that is FOR_NOTHING. */
extern const struct seccomp_call seccomp_calls[] __attribute__((visibility("hidden")));

/* False where the filter might kill or trap any system call that we make after the start. */
bool seccomp_tolerates(const struct sock_fprog *filter);
/* False where it might not let a canary be made, or do its own business. */
bool seccomp_allows_canary(const struct sock_fprog *filter);
