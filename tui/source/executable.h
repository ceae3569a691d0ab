/* Tells how a command can be watched, before it is run. */
#pragma once

enum executable_kind {
    EXECUTABLE_PRELOADABLE, /* Also where it is not known. */
    EXECUTABLE_ATTACH_ONLY, /* Static, Go, or not for this loader: watch it from outside. */
    EXECUTABLE_PRIVILEGED,  /* It gains privileges: neither preloading nor attaching works. */
};

/* Looks along PATH as execvp does, and through a script to its interpreter. */
enum executable_kind executable_classify(const char *command);
