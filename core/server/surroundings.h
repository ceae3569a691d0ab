/* Cuts the collector loose from the host that started it. */
#pragma once

#include <sys/stat.h>

/* Leaves the host's session, folder and real-time priority, and lifts the limits it inherited. */
void surroundings_leave_host(void);

/* The socket's file, so that we remove only that and never a later one in its place. */
struct socket_file {
    const char *path;
    struct stat status;
};

void socket_file_note(struct socket_file *file, const char *path);
void socket_file_remove(struct socket_file *file);
