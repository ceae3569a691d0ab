/* What the picker offers: this user's live sockets, then their busiest processes. */
#pragma once

#include "core/base/array.h"

#include <sys/types.h>

struct candidate {
    char socket[108]; /* Empty for a process to attach to. */
    pid_t pid;
    char name[64], command[256]; /* Clean text. */
    double cpu_percent;
    size_t rss_bytes;
};

typedef ARRAY(struct candidate) candidates;

/* Watches the processes for a moment, so it takes about a tenth of a second. */
void candidates_list(candidates *list);
