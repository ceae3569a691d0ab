/* A wait put into words: the targets that it is on, and what it awaits. */
#pragma once

#include "core/collect/offcpu/wait_subject.h"
#include "core/model/traffic.h"

/* Of several things that one call waits on, only those of the highest rank are named. */
enum wait_rank {
    RANK_NONE,
    RANK_WAKE_UP, /* An eventfd, a timer, a pipe from the process itself. */
    RANK_WORK,
    RANK_ANSWER,
};

enum { MAX_TARGETS_NAMED = 4 };

struct wait_words {
    enum wait_rank rank;
    char *names[MAX_TARGETS_NAMED + 1]; /* In order, without repeats. One more shows a cut. */
    size_t count;
    bool may_change; /* Even while the thread stays parked, as another process's name may. */
    const struct budget *waiting_for; /* Set where it put off part of the answer. */
    bool is_serving;                  /* It has a listener or a client. */
    bool has_socket, has_unread_socket;
    bool may_have_peer; /* A lone connection that was not read, so either end may have made it. */
    bool depends_on_traffic; /* The same descriptors may rank otherwise a moment later. */
    enum traffic traffic;
};

void wait_words_add(struct wait_words *words, enum wait_rank rank, const char *name);
/* Adds a subject's descriptors, ranked by the rule in docs/waits.md. */
void wait_words_add_members(struct wait_words *words, struct lookup *lookup,
                            const struct wait_subject *subject);
/* Adds the child that `subject` names, or all of them. */
void wait_words_add_children(struct wait_words *words, const struct process *process,
                             const struct thread *thread, int wanted);
/* Appends the names to `text`, and frees them. */
void wait_words_join(struct wait_words *words, struct buffer *text);
