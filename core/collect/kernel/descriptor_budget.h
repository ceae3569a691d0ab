/* How the collector shares out its own descriptors. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct descriptor_budget {
    size_t kept_proc_files, fault_events, sampler_events;
};

/* Raises our limit as far as it goes. Until then every share is empty. */
void descriptor_budget_begin(void);

const struct descriptor_budget *descriptor_budget(void);

/* Whether keeping this new descriptor leaves enough for reading /proc, and for viewers. */
bool descriptor_budget_allows(int fd);
