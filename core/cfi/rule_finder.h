/* Finds the rule for an address: from .eh_frame, else from .debug_frame, else from the code. That
 * is slow, so callers cache the result. Addresses are the file's own. */
#pragma once

#include "core/cfi/symbolic_step.h"

struct rule_finder {
    struct fde_table eh_frame, debug_frame;
    int fd, debug_fd;
    bool has_tried_debug_frame;
};

/* The file and the descriptors, of it and of its debug file or -1, must outlast the finder. */
void rule_finder_open(struct rule_finder *finder, const struct elf_file *file, int fd,
                      int debug_fd);
void rule_finder_close(struct rule_finder *finder);
void rule_finder_find(struct rule_finder *finder, uint64_t address, struct rule *rule);
/* Whether the address is in a call through a pointer, which is at once followed by a call that
 * never returns. That is what a thread's first function does. */
bool rule_finder_may_start_thread(const struct rule_finder *finder, uint64_t address);
