#include "probes/session/endpoint.h"

#include "probes/base/environment.h"
#include "probes/base/kernel.h"

#include <fcntl.h>
#include <poll.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

enum { ANSWER_TIMEOUT_MS = 500, FOLDER_LOCK_TRIES = 200 };

static bool stat_link(const char *path, struct stat *status) {
    return kernel(SYS_newfstatat, AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW) == 0;
}

static bool claim_folder(char *folder, size_t size, const char *parent, const char *format) {
    struct stat status = {0};
    uid_t user = (uid_t)kernel(SYS_geteuid);
    char name[32];
    snprintf(name, sizeof name, format, user);
    if (!parent || parent[0] != '/' ||
        (size_t)snprintf(folder, size, "%s/%s", parent, name) >= size)
        return false;
    kernel_named(CPU_MKDIR(folder, 0700));
    return stat_link(folder, &status) && S_ISDIR(status.st_mode) && status.st_uid == user &&
           !(status.st_mode & 077);
}

const char *endpoint_choose(struct endpoint *endpoint, const char *path) {
    char folder[SOCKET_PATH_BYTES] = "";
    int length;
    if (!path) {
        if (!claim_folder(folder, sizeof folder, environment_get("XDG_RUNTIME_DIR"), "proftop") &&
            !claim_folder(folder, sizeof folder, environment_get("TMPDIR") ?: "/tmp", "proftop-%u"))
            return "the default folder is not private to this user; set PROFTOP_SOCKET";
        length = snprintf(endpoint->path, sizeof endpoint->path, "%s/%ld.sock", folder,
                          kernel(SYS_getpid));
    } else if (path[0] == '/') {
        length = snprintf(endpoint->path, sizeof endpoint->path, "%s", path);
    } else {
        bool fits = kernel(SYS_getcwd, folder, sizeof folder) > 0;
        length =
            fits ? snprintf(endpoint->path, sizeof endpoint->path, "%s/%s", folder, path) : INT_MAX;
    }
    return length < (int)sizeof endpoint->path ? NULL
                                               : "a socket's full path may have at most 107 bytes";
}

/* `action` is SYS_bind or SYS_connect. */
static long use_address(long action, int fd, const char *name, bool is_abstract) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = strlen(name);
    memcpy(address.sun_path + is_abstract, name, length);
    return kernel(action, fd, &address, offsetof(struct sockaddr_un, sun_path) + length + 1);
}

static int new_socket(void) {
    return (int)kernel(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

static int closed(int fd, long error) {
    kernel(SYS_close, fd);
    return (int)error;
}

/* Anybody can plant a socket or take an abstract name, so ask the kernel who is listening. */
static int connect_and_check(struct endpoint *endpoint, int fd, const char *name,
                             bool is_abstract) {
    struct ucred peer = {0};
    long result = use_address(SYS_connect, fd, name, is_abstract);
    if (result == 0)
        result =
            kernel(SYS_getsockopt, fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    if (result != 0)
        return closed(fd, result);
    if (peer.uid != 0 && !(endpoint->is_known && peer.uid == endpoint->owner) &&
        peer.uid != (uid_t)kernel(SYS_geteuid))
        return closed(fd, -EPERM);
    endpoint->is_known = true;
    endpoint->owner = peer.uid;
    endpoint->collector_pid = peer.pid;
    return fd;
}

/* The join socket is named after the file, so that all who share the file find it. */
static bool name_join_socket(struct endpoint *endpoint) {
    struct stat status = {0};
    if (!stat_link(endpoint->path, &status) || !S_ISSOCK(status.st_mode))
        return false;
    snprintf(endpoint->join_name, sizeof endpoint->join_name, "proftop-%lx-%lx-%lx", status.st_dev,
             status.st_ino, status.st_mtim.tv_sec * 1000 * MS + status.st_mtim.tv_nsec);
    return true;
}

/* For a process in another network namespace, where abstract names do not reach. */
static int connect_as_viewer(struct endpoint *endpoint) {
    char name[JOIN_NAME_BYTES], answer[sizeof JOINER_MARK] = "";
    snprintf(name, sizeof name, JOINER_MARK "-%lx-%lx", kernel(SYS_gettid), kernel_now());
    int fd = new_socket();
    if (fd < 0)
        return fd;
    long result = use_address(SYS_bind, fd, name, true);
    fd = result == 0 ? connect_and_check(endpoint, fd, endpoint->path, false) : closed(fd, result);
    if (fd >= 0 &&
        (endpoint_receive(fd, answer, sizeof answer, ANSWER_TIMEOUT_MS) != sizeof answer ||
         memcmp(answer, JOINER_MARK, sizeof answer) != 0))
        return closed(fd, -EPROTO);
    return fd;
}

int endpoint_connect(struct endpoint *endpoint) {
    if (!endpoint->join_name[0] && !name_join_socket(endpoint))
        return -ENOENT;
    int fd = new_socket();
    if (fd >= 0)
        fd = connect_and_check(endpoint, fd, endpoint->join_name, true);
    return fd == -ECONNREFUSED || fd == -EPERM ? connect_as_viewer(endpoint) : fd;
}

/* Two programs that start at once must not each take the other's new socket for a stale one. */
static int lock_folder(const char *path) {
    char folder[SOCKET_PATH_BYTES];
    snprintf(folder, sizeof folder, "%.*s", (int)(strrchr(path, '/') + 1 - path), path);
    int fd = (int)kernel(SYS_openat, AT_FDCWD, folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (int i = 0;
         i < FOLDER_LOCK_TRIES && kernel(SYS_flock, fd, LOCK_EX | LOCK_NB) == -EWOULDBLOCK; i++)
        kernel_sleep(MS);
    return fd;
}

static long remove_if_stale(const char *path) {
    struct stat status = {0};
    if (!stat_link(path, &status))
        return 0;
    if (!S_ISSOCK(status.st_mode))
        return -ENOTSOCK;
    int fd = new_socket();
    if (closed(fd, use_address(SYS_connect, fd, path, false)) != -ECONNREFUSED)
        return -EADDRINUSE;
    return kernel_named(CPU_UNLINK(path));
}

static int listen_on(const char *name, bool is_abstract) {
    int fd = new_socket();
    if (fd < 0)
        return fd;
    kernel(SYS_fchmod, fd, 0600);
    long result =
        use_address(SYS_bind, fd, name, is_abstract) ?: kernel(SYS_listen, fd, ENDPOINT_BACKLOG);
    return result == 0 ? fd : closed(fd, result);
}

int endpoint_listen(struct endpoint *endpoint, int *viewers, int *joiners) {
    int lock = lock_folder(endpoint->path);
    *viewers = (int)remove_if_stale(endpoint->path) ?: listen_on(endpoint->path, false);
    *joiners =
        *viewers >= 0 && name_join_socket(endpoint) ? listen_on(endpoint->join_name, true) : -1;
    return closed(lock, *viewers < 0 ? *viewers : 0);
}

bool endpoint_send(int connection, const struct greeting *greeting, int fd) {
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof fd)];
    } rights = {.header = {CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS}};
    memcpy(rights.bytes + CMSG_LEN(0), &fd, sizeof fd);
    struct msghdr message = {
        .msg_iov = &(struct iovec){(void *)greeting, sizeof *greeting},
        .msg_iovlen = 1,
        .msg_control = fd < 0 ? NULL : &rights,
        .msg_controllen = fd < 0 ? 0 : sizeof rights,
    };
    return kernel(SYS_sendmsg, connection, &message, MSG_NOSIGNAL) == sizeof *greeting;
}

size_t endpoint_receive(int connection, void *bytes, size_t size, int timeout_ms) {
    struct timespec left = kernel_timespec(timeout_ms * MS);
    for (;;) {
        long got = kernel(SYS_read, connection, bytes, size);
        if (got != -EAGAIN && got != -EINTR)
            return got > 0 ? (size_t)got : 0;
        long ready = kernel(SYS_ppoll, (&(struct pollfd){connection, POLLIN}), 1, &left, NULL, 0);
        if (ready <= 0 && ready != -EINTR)
            return 0;
    }
}
