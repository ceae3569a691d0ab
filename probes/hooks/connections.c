/* Hooks for a thread that serves one connection at a time: accept, and a blocking read from what it
 * returned, are its waits for work. */
/* The fortified calls are hooked here, under their own names. */
#undef _FORTIFY_SOURCE
#include "probes/hooks/connections.h"

#include "probes/libc/real.h"
#include "probes/record/openers.h"

#include <fcntl.h>

enum { MAX_DESCRIPTORS = 65536 };

/* Whether one blocks is asked at its first read, when the program has set it up. */
enum connection_state { NOT_ACCEPTED, ACCEPTED, ACCEPTED_BLOCKING, ACCEPTED_NONBLOCKING };

/* Kept across a fork, as the descriptors are. */
SPARSE static _Atomic uint8_t states[MAX_DESCRIPTORS];
static _Atomic bool has_accepted;

static enum connection_state state_of(int fd) {
    return atomic_load_explicit(&has_accepted, memory_order_relaxed) &&
                   (unsigned)fd < MAX_DESCRIPTORS
               ? atomic_load_explicit(&states[fd], memory_order_relaxed)
               : NOT_ACCEPTED;
}

static void set_state(int fd, enum connection_state state) {
    atomic_store_explicit(&states[fd], (uint8_t)state, memory_order_relaxed);
}

/* It opens and closes only its own copies. */
static bool is_vfork_child(void) {
    return self.may_be_vfork_child && !state_is_ours();
}

void connections_note_accepted(int fd, int flags) {
    if ((unsigned)fd >= MAX_DESCRIPTORS || !state_probe_is_on(PROBE_TURNS))
        return;
    if (!has_accepted)
        has_accepted = true;
    set_state(fd, flags & SOCK_NONBLOCK ? ACCEPTED_NONBLOCKING : ACCEPTED);
    loops_note_accepted(fd);
}

int connections_note_copy(int fd, int copy) {
    if (fd == copy || (unsigned)copy >= MAX_DESCRIPTORS || !(state_of(fd) || state_of(copy)) ||
        is_vfork_child())
        return copy;
    set_state(copy, state_of(fd));
    return copy;
}

/* The caller's pointer may be bad, so beyond the page that the code runs on the kernel reads it. */
static bool read_given(void *copy, const void *given, size_t size, uintptr_t frame) {
    uintptr_t page = (frame - 1) & ~(uintptr_t)(MIN_PAGE_BYTES - 1);
    if ((uintptr_t)given - page > MIN_PAGE_BYTES - size)
        return (size_t)state_read_memory(copy, given, size) == size;
    memcpy(copy, given, size);
    return true;
}

/* With a timeout of 0 it is only a look, in the middle of a request, at whether the client has
 * gone. */
static struct wait wait_for_input(int connection, const void *timeout, uintptr_t frame) {
    uint64_t parts[2] = {0};
    if (timeout && read_given(parts, timeout, sizeof parts, frame) && !parts[0] && !parts[1])
        return (struct wait){WAIT_NONE};
    return (struct wait){WAIT_CONNECTION, .is_poll = true, .object = (uintptr_t)connection};
}

/* A thread that watches its listener too has become an event loop. */
static int own_listener(void) {
    return self.loop.kind == WAIT_ACCEPT ? (int)self.loop.object : -1;
}

/* A thread for a connection may watch a few other descriptors with it, such as one that says stop.
 */
static bool polls_own_connection(const struct pollfd *fds, nfds_t count, uintptr_t frame) {
    struct pollfd few[4] = {0};
    int connection = loops_own_connection(), listener = own_listener();
    if (connection < 0 || count > LENGTH_OF(few) || !state_of(connection) ||
        !state_probe_is_on(PROBE_TURNS) || !read_given(few, fds, count * sizeof *few, frame))
        return false;
    bool is_polled = false;
    for (const struct pollfd *each = few; each < few + count; each++) {
        if (listener >= 0 && each->fd == listener)
            return false;
        is_polled |= each->fd == connection && (each->events & POLLIN);
    }
    return is_polled;
}

struct wait connections_wait_of_poll(struct pollfd *fds, nfds_t count, bool is_instant,
                                     const void *timeout, uintptr_t frame) {
    if (count > 1 && !is_instant && polls_own_connection(fds, count, frame))
        return wait_for_input(loops_own_connection(), timeout, frame);
    /* A loop goes on being one while it has only one descriptor left to watch. */
    if (count > 1 || (self.loop.kind == WAIT_DESCRIPTORS && self.loop.object == frame))
        return (struct wait){WAIT_DESCRIPTORS, is_instant, .object = frame};
    struct pollfd only = {0};
    if (!count || !state_probe_is_on(PROBE_TURNS))
        return (struct wait){WAIT_NONE};
    if (has_accepted && !is_instant && read_given(&only, fds, sizeof only, frame) &&
        (only.events & POLLIN)) {
        if (state_of(only.fd) && loops_may_wait_on(only.fd))
            return wait_for_input(only.fd, timeout, frame);
        if (self.loop.kind == WAIT_ACCEPT && self.loop.object == (uintptr_t)only.fd)
            return (struct wait){WAIT_ACCEPT, .object = (uintptr_t)only.fd, .is_poll = true};
    }
    return (struct wait){WAIT_ONE_DESCRIPTOR, is_instant, .object = frame};
}

static bool is_selected(int fd, int count, const fd_set *set, uintptr_t frame) {
    unsigned long word = 0;
    return fd >= 0 && fd < count &&
           read_given(&word, (const unsigned long *)set + fd / NFDBITS, sizeof word, frame) &&
           (word >> fd % NFDBITS & 1);
}

struct wait connections_wait_of_select(int count, const fd_set *reads, const void *timeout,
                                       uintptr_t frame) {
    int connection = loops_own_connection();
    /* A select that reads nothing is a sleep, or waits to write. */
    if (count <= 0 || !reads)
        return (struct wait){WAIT_NONE};
    if (state_of(connection) && state_probe_is_on(PROBE_TURNS) &&
        is_selected(connection, count, reads, frame) &&
        !is_selected(own_listener(), count, reads, frame))
        return wait_for_input(connection, timeout, frame);
    return (struct wait){WAIT_DESCRIPTORS, .object = frame};
}

#define ACCEPTING(listener, flags, call)                                   \
    ({                                                                     \
        struct wait wait = {WAIT_ACCEPT, .object = (uintptr_t)(listener)}; \
        int fd = WAITING_IF(wait, call, returned >= 0);                    \
        connections_note_accepted(fd, flags);                              \
        openers_note(fd, CALL_SITE);                                       \
    })

EXPORT int accept(int listener, __SOCKADDR_ARG address, socklen_t *size) {
    return ACCEPTING(listener, 0, REAL(accept)(listener, address, size));
}

EXPORT int accept4(int listener, __SOCKADDR_ARG address, socklen_t *size, int flags) {
    return ACCEPTING(listener, flags, REAL(accept4)(listener, address, size, flags));
}

static inline bool may_wait_for_work(int fd, int flags) {
    enum connection_state state = state_of(fd);
    return (state == ACCEPTED || state == ACCEPTED_BLOCKING) && !(flags & MSG_DONTWAIT) &&
           loops_may_wait_on(fd);
}

static struct wait wait_of_read(int fd) {
    if (state_of(fd) == ACCEPTED && state_probe_is_on(PROBE_TURNS)) {
        long flags = kernel(SYS_fcntl, fd, F_GETFL);
        set_state(fd,
                  flags >= 0 && (flags & O_NONBLOCK) ? ACCEPTED_NONBLOCKING : ACCEPTED_BLOCKING);
    }
    return (struct wait){state_of(fd) == ACCEPTED_BLOCKING ? WAIT_CONNECTION : WAIT_NONE,
                         .object = (uintptr_t)fd};
}

/* Any other read is passed on by a jump, and leaves no frame of ours. */
#define READ_HOOK(name, flags, arguments, ...)                                                 \
    __attribute__((noinline)) static ssize_t waiting_##name(__VA_ARGS__) {                     \
        struct wait wait = wait_of_read(fd);                                                   \
        return WAITING_IF(wait, REAL(name) arguments, returned > 0);                           \
    }                                                                                          \
    EXPORT ssize_t name(__VA_ARGS__) {                                                         \
        return may_wait_for_work(fd, flags) ? waiting_##name arguments : REAL(name) arguments; \
    }

READ_HOOK(read, 0, (fd, bytes, size), int fd, void *bytes, size_t size)
READ_HOOK(__read_chk, 0, (fd, bytes, size, room), int fd, void *bytes, size_t size, size_t room)
READ_HOOK(readv, 0, (fd, parts, count), int fd, const struct iovec *parts, int count)
READ_HOOK(recv, flags, (fd, bytes, size, flags), int fd, void *bytes, size_t size, int flags)
READ_HOOK(__recv_chk, flags, (fd, bytes, size, room, flags), int fd, void *bytes, size_t size,
          size_t room, int flags)
READ_HOOK(recvfrom, flags, (fd, bytes, size, flags, address, address_size), int fd, void *bytes,
          size_t size, int flags, __SOCKADDR_ARG address, socklen_t *address_size)
READ_HOOK(__recvfrom_chk, flags, (fd, bytes, size, room, flags, address, address_size), int fd,
          void *bytes, size_t size, size_t room, int flags, __SOCKADDR_ARG address,
          socklen_t *address_size)
READ_HOOK(recvmsg, flags, (fd, message, flags), int fd, struct msghdr *message, int flags)

void connections_forget(int fd) {
    if (is_vfork_child())
        return;
    if (state_of(fd))
        set_state(fd, NOT_ACCEPTED);
    loops_note_closed(fd);
}

/* The number may be that of a connection that was closed unseen, as by close_range. */
EXPORT int connect(int fd, __CONST_SOCKADDR_ARG address, socklen_t size) {
    if (state_of(fd))
        set_state(fd, NOT_ACCEPTED);
    return REAL(connect)(fd, address, size);
}
