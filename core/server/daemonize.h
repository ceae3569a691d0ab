/* Cuts the collector loose from the host that started it. */
#pragma once

#include "core/model/model.h"

#include <sys/stat.h>

/* Leaves the host's session, folder and real-time priority, and lifts the limits it inherited. */
void daemonize(void);
/* Leaves a notice of what this kernel, or an inherited seccomp filter, keeps from us. */
void daemonize_check_kernel(struct model *model);

/* The socket's file, so that we remove only that and never a later one in its place. */
struct socket_file {
    const char *path;
    struct stat status;
};

void socket_file_note(struct socket_file *file, const char *path);
void socket_file_remove(struct socket_file *file);
