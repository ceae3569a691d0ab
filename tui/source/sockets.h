/* Where collectors listen, and how to reach them. */
#pragma once

#include "core/base/array.h"
#include "core/base/error.h"

#include <limits.h>
#include <sys/types.h>

enum { SOCKET_PATH_LIMIT = 107, SOCKET_FOLDERS = 3 };

struct path_text {
    char text[PATH_MAX];
};

/* Returns a non-blocking descriptor, or -1 with errno set. */
int sockets_connect(const char *path);
/* Turns the errno of a failed sockets_connect into a message. Returns false. */
bool sockets_report_error(const char *path, int cause, struct error *error);

/* One of the places for a user's default sockets, the library's first choice first. Returns false
 * where the environment names none. */
bool sockets_folder(size_t choice, uid_t user, struct path_text *folder);
/* The first of them that is private to us, made if need be. */
bool sockets_claim_folder(struct path_text *folder, struct error *error);
/* Whether a host could listen there. */
bool sockets_check_place(const char *path, struct error *error);
