#include "core/collect/offcpu/wait_words.h"

#include <stdio.h>

enum { MAX_CHILDREN_READ = 8, MAX_THREADS_READ = 64 };

static void free_names(struct wait_words *words) {
    while (words->count)
        free(words->names[--words->count]);
}

void wait_words_add(struct wait_words *words, enum wait_rank rank, const char *name) {
    if (rank < words->rank)
        return;
    if (rank > words->rank)
        free_names(words);
    words->rank = rank;
    size_t at = 0;
    while (at < words->count && strcmp(words->names[at], name) < 0)
        at++;
    if (at == COUNT_OF(words->names) || (at < words->count && !strcmp(words->names[at], name)))
        return;
    if (words->count == COUNT_OF(words->names))
        free(words->names[--words->count]);
    memmove(words->names + at + 1, words->names + at, (words->count++ - at) * sizeof(char *));
    words->names[at] = memory_copy_text(name);
}

void wait_words_join(struct wait_words *words, struct buffer *text) {
    for (size_t i = 0; i < words->count; i++) {
        buffer_add_text(text, i ? ", " : "");
        buffer_add_text(text, i < MAX_TARGETS_NAMED ? words->names[i] : "...");
    }
    free_names(words);
}

/* What else the same call waits on. */
struct company {
    bool is_epoll, has_listener, has_client;
};

/* For a connection whose rank does not depend on it, so that it may go unasked. */
static enum traffic sample_traffic(const struct lookup *lookup, const struct target *target) {
    struct targets *targets = lookup->process->session->targets;
    if (!budget_allows(&targets->for_traffic))
        return TRAFFIC_UNKNOWN;
    int64_t began = budget_clock();
    enum traffic traffic = sockets_traffic(&targets->sockets, target->inode);
    budget_charge(&targets->for_traffic, began);
    return traffic;
}

/* An event loop watches its idle connections too. So there, a peer owes an answer only if we spoke
 * last; or, where the kernel does not tell, if a client may be waiting for it. */
static enum wait_rank rank_of_peer(struct wait_words *words, const struct lookup *lookup,
                                   const struct target *target, struct company company) {
    if (!company.is_epoll && !words->is_serving) {
        enum traffic traffic = sample_traffic(lookup, target);
        words->traffic = MAX(words->traffic, traffic);
        return RANK_ANSWER;
    }
    enum traffic traffic =
        sockets_traffic(&lookup->process->session->targets->sockets, target->inode);
    words->depends_on_traffic |= traffic != TRAFFIC_UNKNOWN;
    if (traffic == TRAFFIC_UNKNOWN)
        return company.has_client || !company.has_listener ? RANK_ANSWER : RANK_WORK;
    if (traffic < TRAFFIC_SENT)
        return RANK_WORK;
    words->traffic = MAX(words->traffic, traffic);
    return RANK_ANSWER;
}

/* A server is idle while the end of its reply is held back. A few clients stand for all. */
static void look_for_held_replies(struct wait_words *words, const struct lookup *lookup,
                                  const struct target *targets, size_t count) {
    enum { MOST_CLIENTS = 3 };
    for (size_t i = 0, asked = 0; i < count && asked < MOST_CLIENTS && !words->traffic; i++) {
        if (targets[i].kind != TARGET_CLIENT)
            continue;
        asked++;
        if (sample_traffic(lookup, &targets[i]) == TRAFFIC_HELD)
            words->traffic = TRAFFIC_HELD;
    }
}

static enum wait_rank rank_of(struct wait_words *words, const struct lookup *lookup,
                              const struct target *target, bool is_writing,
                              struct company company) {
    bool is_serving = words->is_serving;
    if (is_writing && target->kind != TARGET_LISTENER)
        return RANK_ANSWER;
    switch (target->kind) {
    case TARGET_PEER:
        return rank_of_peer(words, lookup, target, company);
    case TARGET_SOCKET: /* One that sends from a port of the kernel's choosing has asked for it. */
        return !is_serving && strcmp(target->text, "udp") == 0 ? RANK_ANSWER : RANK_WORK;
    case TARGET_PIPE:
        if (target->other_end == lookup->process->proc_pid)
            return RANK_WAKE_UP;
        return target->is_to_descendant && !is_serving ? RANK_ANSWER : RANK_WORK;
    case TARGET_PROCESS:
        return is_serving ? RANK_WORK : RANK_ANSWER;
    case TARGET_FILE:
        return target->is_device ? RANK_WORK : RANK_ANSWER;
    case TARGET_EVENT:
        return RANK_WAKE_UP;
    default:
        return RANK_WORK;
    }
}

void wait_words_add_members(struct wait_words *words, struct lookup *lookup,
                            const struct wait_subject *subject) {
    static struct target targets[FEW_DESCRIPTORS];
    struct company company = {.is_epoll = subject->is_epoll};
    for (size_t i = 0; i < subject->count; i++) {
        struct descriptor_use use = wait_subject_use(subject, i);
        target_of_use(lookup, &use, &targets[i]);
        company.has_listener |= targets[i].kind == TARGET_LISTENER;
        company.has_client |= targets[i].kind == TARGET_CLIENT;
    }
    words->is_serving = company.has_listener || company.has_client;
    for (size_t i = 0; i < subject->count; i++) {
        const struct target *target = &targets[i];
        enum wait_rank rank =
            rank_of(words, lookup, target, subject->members[i].is_writing, company);
        wait_words_add(words, rank, target->text);
        words->has_socket |= target->inode && target->kind != TARGET_PIPE;
        bool is_unread = target->kind == TARGET_SOCKET && !target->socket_state;
        words->has_unread_socket |= is_unread;
        words->may_have_peer |= is_unread && !words->is_serving && !strcmp(target->text, "tcp");
        words->may_change |= target->may_change && target->other_end != lookup->process->proc_pid;
    }
    if (words->rank < RANK_ANSWER)
        look_for_held_replies(words, lookup, targets, subject->count);
    /* These pass while the thread stays parked. */
    words->may_change |= words->traffic == TRAFFIC_HELD || words->traffic == TRAFFIC_ANSWERED;
}

/* Any thread may wait for a child that another started. */
static pids list_children(const struct process *process, const struct thread *waiter) {
    pids children = {0};
    proc_list_children(process->proc_pid, waiter->files.tid, &children);
    for (size_t i = 0; !children.count && i < MIN(process->threads.count, MAX_THREADS_READ); i++)
        proc_list_children(process->proc_pid, process->threads.items[i]->files.tid, &children);
    return children;
}

static bool is_known_as(pid_t pid, int own_pid) {
    struct task_status status;
    return proc_read_status_of(pid, pid, &status) && status.own_tid == own_pid;
}

static void add_child(struct wait_words *words, enum wait_rank rank, pid_t pid) {
    char name[PROCESS_NAME_BYTES], text[sizeof "child " + PROCESS_NAME_BYTES];
    if (fd_read_process_name(pid, name)) {
        snprintf(text, sizeof text, "child %s", name);
        wait_words_add(words, rank, text);
    }
}

/* To wait for any of several children is to supervise them. */
void wait_words_add_children(struct wait_words *words, const struct process *process,
                             const struct thread *thread, int wanted) {
    words->may_change = true;
    if (wanted > 0 && process->own_pid == process->proc_pid) {
        add_child(words, RANK_ANSWER, wanted);
    } else {
        pids children = list_children(process, thread);
        enum wait_rank rank = wanted == ANY_CHILD && children.count > 1 ? RANK_WORK : RANK_ANSWER;
        size_t count = MIN(children.count, wanted == NEWEST_CHILD ? 1 : MAX_CHILDREN_READ);
        for (size_t i = children.count - count; i < children.count; i++)
            if (wanted < 0 || is_known_as(children.items[i], wanted))
                add_child(words, rank, children.items[i]);
        array_free(&children);
    }
    if (!words->count)
        wait_words_add(words, RANK_ANSWER, "child");
}
