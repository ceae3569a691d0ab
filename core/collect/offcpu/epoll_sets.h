/* Reads the members of an epoll set from its fdinfo.
 *
 * The kernel writes the whole list at the first read, with the set locked: a microsecond for each
 * member. So a set that was found large is left alone until it is likely to have shrunk. */
#pragma once

#include "core/collect/offcpu/wait_subject.h"

struct large_set {
    int fd;
    int64_t small_at; /* With this few descriptors open, the process may have emptied it. */
    int64_t counted_at, expires_at;
};

typedef ARRAY(struct large_set) large_sets;

/* Whether it was found large, and is likely to be so still. */
bool epoll_sets_is_large(large_sets *large, pid_t task, int fd, int64_t now);
/* Leaves in `text` the fdinfo of a small set. False where the set is large. */
bool epoll_sets_read(large_sets *large, pid_t task, int fd, struct buffer *text);
/* Adds the members in such a text to the subject. */
void epoll_sets_add_members(pid_t task, const char *text, struct wait_subject *subject);
