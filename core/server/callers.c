#include "core/server/callers.h"

#include "core/collect/ring_header.h"
#include "core/server/waiting.h"

#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { MAX_SILENT = 256, MAX_ANCESTORS = 32, MAX_FAMILIES = 256 };

#define GREETING_PATIENCE (5 * SECOND)
#define FAMILY_MEMORY (2 * SECOND)

bool callers_is_owner(const struct ucred *peer) {
    return peer->uid == 0 || peer->uid == geteuid();
}

static pid_t parent_of(pid_t pid) {
    struct task_files files = {pid, pid};
    struct task_stat stat = {0};
    proc_read_stat(&files, &stat);
    proc_close(&files, false);
    return stat.parent;
}

static bool descends_from_watched(const struct sampler *sampler, pid_t pid) {
    for (int i = 0; pid > 0 && i < MAX_ANCESTORS; i++, pid = parent_of(pid)) {
        const struct process *process = process_find(sampler, pid);
        if (process && !process->has_ended)
            return true;
    }
    return false;
}

static bool knows_family(const struct callers *callers, const uint64_t secret[2]) {
    if (!secret[0])
        return false;
    array_each (process, &callers->sampler->processes)
        if (memcmp((*process)->family, secret, sizeof(*process)->family) == 0)
            return true;
    array_each (family, &callers->families)
        if (memcmp(family->secret, secret, sizeof family->secret) == 0)
            return true;
    return false;
}

/* A daemon's parent leaves at once, and may be forgotten before the daemon has had a turn to join.
 */
void callers_remember_families(struct callers *callers) {
    int64_t now = callers->sampler->now;
    while (callers->families.count && now - callers->families.items->seen_at > FAMILY_MEMORY)
        array_remove(&callers->families, 0, 1);
    array_each (item, &callers->sampler->processes) {
        struct process *process = *item;
        if (process->has_ended && callers->families.count < MAX_FAMILIES &&
            ring_header_expects_children(process))
            array_push(&callers->families,
                       (struct family){{process->family[0], process->family[1]}, now});
    }
}

static void join(struct callers *callers, pid_t pid, struct greeting *greeting, int ring_fd) {
    struct sampler *sampler = callers->sampler;
    /* The process may be in a time namespace of its own. */
    int64_t now = clock_now(), time = greeting->join.time;
    time = time <= now && time > now - 10 * SECOND ? time : now;
    /* Samples from before an exec need the code of the program before. */
    perf_events_drain(callers->perf, time);
    struct process *process = process_find(sampler, pid),
                   *parent = process_find(sampler, greeting->join.parent);
    greeting->join.name[sizeof greeting->join.name - 1] = '\0';
    /* A short command may have forked, made its exec and ended before we hear of any of it. */
    if (process && !process->is_retired && !process->was_stopped && process->exit_status < 0) {
        process->has_ended = false;
        process_exec(process, greeting->join.name);
    } else {
        if (process)
            process_end(process);
        if (parent)
            parent->spawns_joined++;
        sampler->spawns.joined += greeting->join.is_descendant;
        if (!(process = process_add(sampler, pid, greeting->pid, greeting->join.name)))
            return;
        process->has_probes = true;
        /* All the CPU time of a process that has only just begun is ours to account for. */
        int64_t cpu = clock_read(process->clock);
        process->cpu_at_start = greeting->join.is_late ? MAX(cpu, 0) : 0;
    }
    memcpy(process->family, greeting->family, sizeof process->family);
    process->troubles = greeting->join.troubles;
    process->counts.lost += !!(process->troubles & (TROUBLE_CROWDED_JOIN | TROUBLE_NO_RING));
    process->cpu_sampler =
        greeting->join.sampler < SAMPLER_COUNT ? greeting->join.sampler : SAMPLER_AUTO;
    process->image_since = time;
    if (ring_fd >= 0 && !ring_reader_map(&process->ring, ring_fd, greeting->join.data_bytes,
                                         greeting->join.heap_buckets))
        process->troubles |= TROUBLE_NO_RING;
    callers->on_join(callers->context, process);
}

/* Returns the bytes received, and in `passed` a descriptor that came with them, or -1. */
static ssize_t receive(int fd, struct greeting *greeting, int *passed) {
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof(int))];
    } rights = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){greeting, sizeof *greeting},
                             .msg_iovlen = 1,
                             .msg_control = &rights,
                             .msg_controllen = CMSG_LEN(sizeof(int))};
    ssize_t got = recvmsg(fd, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    *passed = -1;
    if (got >= 0 && rights.header.cmsg_type == SCM_RIGHTS &&
        rights.header.cmsg_len == CMSG_LEN(sizeof(int)))
        memcpy(passed, rights.bytes + CMSG_LEN(0), sizeof *passed);
    return got;
}

/* Returns false where the caller has not spoken yet. Otherwise it is done with. */
static bool hear(struct callers *callers, const struct caller *caller) {
    struct greeting greeting;
    int passed;
    ssize_t got = receive(caller->fd, &greeting, &passed);
    if (got < 0 && errno == EAGAIN && callers->sampler->now < caller->deadline)
        return false;
    bool is_admitted = got == sizeof greeting && greeting.magic == RING_MAGIC &&
                       caller->peer.pid > 0 &&
                       (callers_is_owner(&caller->peer) || knows_family(callers, greeting.family) ||
                        descends_from_watched(callers->sampler, caller->peer.pid));
    struct process *process = process_find(callers->sampler, caller->peer.pid);
    if (is_admitted && greeting.kind != GREETING_JOIN && process) {
        orders_take(callers->orders, process, &greeting, caller->fd, passed);
        return true;
    }
    if (is_admitted && greeting.kind == GREETING_JOIN)
        join(callers, caller->peer.pid, &greeting, passed);
    if (passed >= 0)
        close(passed);
    close(caller->fd);
    return true;
}

void callers_read(struct callers *callers) {
    size_t kept = 0;
    array_each (caller, &callers->silent)
        if (!hear(callers, caller))
            callers->silent.items[kept++] = *caller;
    callers->silent.count = kept;
}

void callers_add(struct callers *callers, int fd, struct ucred peer) {
    struct caller caller = {fd, peer, callers->sampler->now + GREETING_PATIENCE};
    /* Earlier callers first: a fork's join must come before that of its exec. */
    callers_read(callers);
    if (hear(callers, &caller))
        return;
    /* Strangers, who can connect but will not be admitted, must not crowd the owner out. */
    if (callers->silent.count >= (callers_is_owner(&peer) ? 2 : 1) * MAX_SILENT) {
        close(fd);
        return;
    }
    waiting_watch(fd, EPOLLIN, (struct wake){WAKE_CALLER});
    array_push(&callers->silent, caller);
}

void callers_free(struct callers *callers) {
    array_each (caller, &callers->silent)
        close(caller->fd);
    array_free(&callers->silent);
    array_free(&callers->families);
}
