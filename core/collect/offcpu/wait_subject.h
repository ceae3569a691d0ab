/* What a blocked call waits on, taken from its arguments. All that the thread could change by
 * running is read here, at once, so that the caller can check that it did not run meanwhile. */
#pragma once

#include "core/collect/state/thread.h"
#include "core/collect/targets/target.h"

#include <sys/socket.h>

/* A wait on more descriptors than this is a loop that waits for work, and they are not named. */
enum { FEW_DESCRIPTORS = 32 };

enum subject_kind {
    SUBJECT_NONE,
    SUBJECT_DESCRIPTOR,
    SUBJECT_SET, /* Of poll or select. */
    SUBJECT_EPOLL,
    SUBJECT_SAME_EPOLL, /* Not read, but taken to be as it was. */
    SUBJECT_MANY,
    SUBJECT_FILE_LOCK,
    SUBJECT_PATH, /* One member, without a descriptor. */
    SUBJECT_ADDRESS,
    SUBJECT_CHILD,
    SUBJECT_THREAD,
    SUBJECT_FIXED, /* Something of which only the kind is known. */
    SUBJECT_TIME,
};

enum { ANY_CHILD = -1, NEWEST_CHILD = -2 };

struct wait_member {
    int fd;
    size_t link; /* Where its text begins in `links`. */
    bool is_writing, is_fifo;
};

struct wait_subject {
    enum subject_kind kind;
    int id; /* The epoll's descriptor; or the child's or thread's id, as the process knows it. */
    const char *fixed_text;
    bool is_for_work; /* Of SUBJECT_FIXED. */
    struct sockaddr_storage address;
    size_t address_size;
    bool is_epoll; /* However many members it has. */
    struct buffer epoll_info, links;
    size_t count;
    struct wait_member members[FEW_DESCRIPTORS];
};

/* `state` is what the thread was found in, as far as is known. Reuses the subject's memory. */
void wait_subject_read(const struct process *process, struct thread *thread,
                       const struct blocked_call *call, enum thread_state state,
                       struct wait_subject *subject);
/* Adds a descriptor that is being polled. Past the few, the subject becomes SUBJECT_MANY. */
void wait_subject_add_polled(struct wait_subject *subject, int fd, const char *link,
                             bool is_writing);
/* The same for two subjects only if they have the same members. */
uint64_t wait_subject_hash(const struct wait_subject *subject);

static inline struct descriptor_use wait_subject_use(const struct wait_subject *subject, size_t i) {
    const struct wait_member *member = &subject->members[i];
    return (struct descriptor_use){member->fd, subject->links.items + member->link,
                                   member->is_writing, member->is_fifo};
}
