/* Connections from the probes: processes that join, and requests through the public interface.
 * Only the owner, root, and descendants of watched processes are admitted. */
#pragma once

#include "core/collect/perf_events.h"
#include "core/server/orders.h"

#include <sys/socket.h>

struct caller {
    int fd;
    struct ucred peer;
    int64_t deadline;
};

struct callers {
    struct sampler *sampler;
    struct orders *orders;
    struct perf_events *perf;
    ARRAY(struct caller) silent; /* Connected, but yet to send their greeting. */
    ARRAY(struct family) families;
    /* Called for each image that joins. */
    void (*on_join)(void *context, struct process *process);
    void *context;
};

/* The secret of a process that was watched until a moment ago. */
struct family {
    uint64_t secret[2];
    int64_t seen_at;
};

void callers_add(struct callers *callers, int fd, struct ucred peer);
/* Reads the greetings that have come, and drops callers that stay silent. */
void callers_read(struct callers *callers);
/* Once a tick. */
void callers_remember_families(struct callers *callers);
void callers_free(struct callers *callers);

bool callers_is_owner(const struct ucred *peer);
