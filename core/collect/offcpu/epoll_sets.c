#include "core/collect/offcpu/epoll_sets.h"

#include <sys/epoll.h>

/* With more descriptors open than this, a read could hold up the host for over 10 ms. */
enum { MAX_DESCRIPTORS = 16384 };

/* A large set is read again after this long for each member: for 10,000, every 100 s. */
#define PAUSE_PER_MEMBER (10 * MILLISECOND)

static const char MEMBER[] = "\ntfd:";

static bool is_still_large(struct large_set *set, pid_t task, int64_t now) {
    if (now >= set->expires_at)
        return false;
    if (now - set->counted_at < TICK_INTERVAL)
        return true;
    set->counted_at = now;
    if (fd_count(task) <= set->small_at)
        set->expires_at = now;
    return now < set->expires_at;
}

bool epoll_sets_is_large(large_sets *large, pid_t task, int fd, int64_t now) {
    array_each (set, large)
        if (set->fd == fd)
            return is_still_large(set, task, now);
    return false;
}

bool epoll_sets_read(large_sets *large, pid_t task, int fd, struct buffer *text) {
    int64_t now = clock_now(), members = 0;
    array_keep(set, large, set->fd != fd && now < set->expires_at);
    int64_t open = fd_count(task);
    if (open > MAX_DESCRIPTORS) {
        array_push(large, (struct large_set){fd, MAX_DESCRIPTORS, now, INT64_MAX});
        return false;
    }
    fd_read_info(task, fd, text);
    for (const char *at = buffer_text(text); (at = strchr(at, '\n')); at++)
        members += strncmp(at, MEMBER, strlen(MEMBER)) == 0;
    if (members <= FEW_DESCRIPTORS)
        return true;
    array_free(text);
    array_push(large,
               (struct large_set){fd, open - members / 2, now, now + members * PAUSE_PER_MEMBER});
    return false;
}

static uint64_t hex_after(const char *line, const char *label) {
    const char *at = strstr(line, label);
    return at ? strtoull(at + strlen(label), NULL, 16) : 0;
}

/* A line is "tfd: 5 events: 19 data: 5 pos:0 ino:1f3a sdev:9". */
void epoll_sets_add_members(pid_t task, const char *text, struct wait_subject *subject) {
    for (const char *line = text; (line = strstr(line, MEMBER)); line++) {
        int fd = (int)fd_info_number(line, MEMBER);
        uint64_t events = hex_after(line, "events:"), inode = hex_after(line, "ino:");
        struct fd_link link;
        /* One that was to report once, and has, is left with no events. */
        if (!(events & (EPOLLIN | EPOLLOUT | EPOLLPRI | EPOLLRDHUP)) ||
            !fd_read_link(task, fd, &link))
            continue;
        /* A file stays in the set under its old number for as long as a copy of it is open. */
        uint64_t linked = fd_link_inode(link.text, "socket") ?: fd_link_inode(link.text, "pipe");
        /* An edge-triggered member may ask for room to write all its life, and have it. */
        bool is_writing = events & EPOLLOUT && !(events & EPOLLET && events & EPOLLIN);
        if (!linked || !inode || linked == inode)
            wait_subject_add_polled(subject, fd, link.text, is_writing);
    }
}
