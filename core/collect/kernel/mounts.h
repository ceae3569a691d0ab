/* Parses /proc/PID/mountinfo. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct mount {
    dev_t device;
    const char *root;  /* The folder of the file system that is mounted. */
    const char *point; /* Where. */
    const char *type, *options;
};

/* Takes the next mount off `*text`, which it cuts up in place. Returns false at the end. */
bool mounts_next(char **text, struct mount *mount);
