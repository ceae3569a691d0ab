/* Says what a descriptor stands for, in the words of the tag `on`: what a person would act on,
 * without any number that changes with each connection. */
#pragma once

#include "core/collect/targets/file_locks.h"
#include "core/collect/targets/holders.h"
#include "core/collect/targets/sockets.h"

enum target_kind {
    TARGET_PEER,     /* A connection that the process made: "tcp 10.0.0.7:5432". */
    TARGET_CLIENT,   /* One that it accepted: "clients of :8080". */
    TARGET_LISTENER, /* "listen :8080", or a datagram socket that takes from anyone: "udp :53". */
    TARGET_SOCKET,   /* Any other, or one of which only the protocol is known: "netlink". */
    TARGET_PIPE,     /* "pipe (gzip)", or a pair of sockets: "unix (nginx)". */
    TARGET_FILE,     /* "file /var/log/shop.log". */
    TARGET_PROCESS,  /* A pidfd: "child gzip". */
    TARGET_EVENT,    /* The kernel's own: "eventfd", "timerfd", "epoll". */
};

struct target {
    enum target_kind kind;
    uint64_t inode;           /* Of a socket or a pipe; otherwise 0. */
    const char *socket_state; /* Such as "close-wait"; NULL where there is none. */
    pid_t other_end;          /* The process there; 0 where unknown. */
    bool is_to_descendant;    /* That process is a child, or a child's child. */
    bool is_device;           /* A file that the kernel makes up, such as a terminal. */
    bool may_change;          /* It names a process, which can make an exec or hand it on. */
    bool is_pending;          /* Asking again later will tell more. */
    char text[PATH_MAX + 64]; /* The host's own bytes: intern it before showing it. */
};

/* What the session remembers in order to name targets. */
struct targets {
    struct sockets sockets;
    struct holders holders;
    struct file_locks file_locks;
    struct map files, folders, clients; /* Hashes of those that have been named. */
    struct budgets for_waits, for_listings;
    struct budget for_epoll; /* For reading epoll sets, and naming their members. */
    struct budget for_traffic;
};

void targets_init(struct targets *targets);
void targets_free(struct targets *targets);

/* For a listing. It costs a readlink, and the rest comes out of `for_listings`. False where the
 * descriptor is not open, or may not be looked at. */
bool target_of_descriptor(const struct process *process, int fd, struct target *target);

/* What is being done with a descriptor. */
struct descriptor_use {
    int fd;
    const char *link;
    bool is_writing; /* Then the one client is named, since it is that one which is slow. */
    bool is_fifo;    /* A path does not show it, and stat could hang. */
};

void target_of_use(struct lookup *lookup, const struct descriptor_use *use, struct target *target);
/* A path that is being opened or looked up. A FIFO has nobody at its other end yet. */
void target_of_path(struct lookup *lookup, const struct descriptor_use *use, struct target *target);
/* The lock that the process waits for on a file, and who has it. */
void target_of_file_lock(struct lookup *lookup, const struct descriptor_use *use,
                         struct target *target);
/* The address in a call to connect. False where it is of another family. */
bool target_of_address(const struct sockaddr_storage *address, size_t size, struct target *target);
