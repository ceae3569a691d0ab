/* The descriptors that a process is known to have open. Each change goes into the batch as a sample
 * of the fds track. */
#pragma once

#include "core/collect/sink/sink.h"

struct opener {
    struct task task;
    stack_id stack; /* STACK_EMPTY where it is not known. */
};

struct descriptor {
    int fd;
    struct opener opener;
    tags_id tags;         /* TAGS_NONE until it has been looked at. */
    tags_id title;        /* The first that its process was seen with. */
    bool needs_look;      /* It is new, or its target is not yet fully known. */
    bool awaits_site;     /* Its stamp came before its site's stack. */
    bool crossed_exec;    /* An exec may have closed it since it was last looked at. */
    uint64_t inode;       /* Tells a reused number where no hook did; 0 while unknown. */
    uint64_t target_hash; /* Of the path that had that inode. */
};

struct open_set {
    ARRAY(struct descriptor) all;
    struct map positions;
    size_t needing_look;
    int64_t unlisted; /* Those that the kernel counts beyond `all`. */
    struct task unlisted_task;
};

/* NULL where it is not open. Valid until the next descriptor is added or removed. */
struct descriptor *open_set_find(const struct open_set *set, int fd);
/* Replaces what had that number. */
struct descriptor *open_set_add(struct open_set *set, struct session *session, int fd,
                                struct opener opener);
void open_set_remove(struct open_set *set, struct session *session, int fd);
void open_set_change(struct session *session, struct descriptor *descriptor, struct opener opener,
                     tags_id tags);
void open_set_mark(struct open_set *set, struct descriptor *descriptor, bool needs_look);
void open_set_count_unlisted(struct open_set *set, struct process *process, int64_t unlisted);
/* Removes everything and frees the memory. */
void open_set_release(struct open_set *set, struct process *process);
