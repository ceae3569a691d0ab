#include "tui/source/sockets.h"

#include "core/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

int sockets_connect(const char *path) {
    struct sockaddr_un address = {AF_UNIX};
    int handle = -1;
    /* A path through /proc/PID/root may be too long for an address. */
    if (strlen(path) <= SOCKET_PATH_LIMIT)
        memcpy(address.sun_path, path, strlen(path));
    else if ((handle = open(path, O_PATH | O_CLOEXEC)) >= 0)
        snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d", handle);
    else
        return -1;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool is_connected = fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) == 0;
    int cause = errno;
    if (handle >= 0)
        close(handle);
    if (fd >= 0 && !is_connected)
        close(fd);
    errno = cause;
    return is_connected ? fd : -1;
}

bool sockets_report_error(const char *path, int cause, struct error *error) {
    switch (cause) {
    case ENOENT:
    case ENOTDIR:
        if (*path && !path[strspn(path, "0123456789")])
            return fail(error, "%s: no such socket or file; for a process, use -p %s", path, path);
        return fail(error,
                    "%s: no such socket or file; run proftop alone to pick a live program, or "
                    "start one with proftop -- COMMAND",
                    path);
    case ECONNREFUSED:
        return fail(error,
                    "%s is a stale socket: its program has ended; start that again, or remove the "
                    "socket",
                    path);
    case EACCES:
    case EPERM:
        return fail(error, "%s: permission denied; run proftop as its owner or as root", path);
    case EAGAIN:
        return fail(error, "%s takes no more viewers; check that its collector is not stopped",
                    path);
    default:
        return fail(error, "cannot open %s: %s", path, strerror(cause));
    }
}

bool sockets_folder(size_t choice, uid_t user, struct path_text *folder) {
    const char *parents[SOCKET_FOLDERS] = {getenv("XDG_RUNTIME_DIR"), getenv("TMPDIR"), "/tmp"};
    const char *parent = parents[choice];
    if (!parent || parent[0] != '/')
        return false;
    return snprintf(folder->text, sizeof folder->text, choice ? "%s/proftop-%u" : "%s/proftop",
                    parent, user) < SOCKET_PATH_LIMIT - (int)strlen("/4194304.sock");
}

bool sockets_claim_folder(struct path_text *folder, struct error *error) {
    for (size_t choice = 0; choice < SOCKET_FOLDERS; choice++) {
        struct stat status;
        if (!sockets_folder(choice, geteuid(), folder))
            continue;
        mkdir(folder->text, 0700);
        if (lstat(folder->text, &status) == 0 && S_ISDIR(status.st_mode) &&
            status.st_uid == geteuid() && !(status.st_mode & 077))
            return true;
    }
    return fail(error, "%s is not a folder private to you; remove it, or set XDG_RUNTIME_DIR",
                folder->text);
}

bool sockets_check_place(const char *path, struct error *error) {
    char folder[PATH_MAX] = "";
    size_t prefix = path[0] != '/' && getcwd(folder, sizeof folder) ? strlen(folder) + 1 : 0;
    if (prefix + strlen(path) > SOCKET_PATH_LIMIT)
        return fail(error, "the socket's full path has over %d bytes; choose a shorter one than %s",
                    SOCKET_PATH_LIMIT, path);
    struct stat status;
    if (lstat(path, &status) == 0 && !S_ISSOCK(status.st_mode))
        return fail(error, "%s exists and is not a socket; choose another path", path);
    snprintf(folder, sizeof folder, "%.*s.", (int)(text_basename(path) - path), path);
    return access(folder, W_OK) == 0 ||
           fail(error, "cannot make the socket %s: %s; choose another folder", path,
                strerror(errno));
}
