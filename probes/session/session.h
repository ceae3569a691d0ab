/* This process's tie to a collector: starting one, joining it, and leaving. Not for signal
 * handlers, except session_at_exit, which _exit calls. */
#pragma once

#include "probes/base/state.h"
#include "probes/session/endpoint.h"

#pragma GCC visibility push(default)
#include "probes/proftop.h"
#pragma GCC visibility pop

/* Tells a program that descends from a watched one where to join: "JOIN_NAME:SOCKET". A first
 * character of '-' tells it that it must not try. */
#define JOIN_VARIABLE "PROFTOP_JOIN"

struct session {
    struct endpoint endpoint;
    struct ring_settings sampling; /* For the next ring, which may be a forked child's. */
    int32_t parent_pid;
    bool is_loaded, children_join, has_output;
    /* The constructor sets these, which reach the hooks and the API. */
    uint32_t (*prepare_allocator)(void); /* Before the first join. Returns any failure. */
    void (*announce_custom)(void);       /* For each new ring. */
};

extern struct session session HIDDEN;

/* Joins the collector at the settings' socket, after starting one where there is none. On failure
 * `problem` says why. The caller holds the API's lock, or is the library's constructor. */
enum proftop_status session_start(const struct settings *settings, char *problem, size_t size);
/* Joins the collector at `session.endpoint`. The child of a fork passes NULL for its parent's. */
void session_join(const struct settings *settings);
void session_stop(void);
void session_at_exit(int status, void *unused);
/* Turns the probes off for good. A seccomp filter is inherited, so for that cause they also stay
 * off in the programs that this one starts. */
void session_disable(enum failure cause);
/* Sends a request, with `fd` unless that is -1. Returns the connection, or -1. */
int session_request(struct greeting *request, int fd);
