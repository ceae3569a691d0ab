/* Profiles that a program asks for through the public interface. Each covers that process alone. */
#pragma once

#include "core/collect/state/process.h"

enum api_stage {
    API_STARTING, /* Waits for the tick that its range starts at. */
    API_RUNNING,
    API_ENDING,      /* Waits for the tick that its range ends at. */
    API_SYMBOLIZING, /* Waits for debug information. */
    API_DELIVERING,
};

struct api_request {
    enum greeting_kind kind;
    enum api_stage stage;
    pid_t pid;
    char profile[RING_NAME_BYTES];
    enum request_format format;
    struct range range;
    int64_t length, deadline;
    int connection, target; /* Either may be -1. */
    struct buffer answer;
    size_t sent;
};

struct api_requests {
    struct session *session;
    ARRAY(struct api_request) all;
};

/* Takes both descriptors. */
void api_requests_add(struct api_requests *requests, const struct process *process,
                      const struct greeting *greeting, int connection, int target);
/* When the next tick is wanted; INT64_MAX for never. */
int64_t api_requests_next_tick(const struct api_requests *requests);
void api_requests_after_tick(struct api_requests *requests);
bool api_requests_want_debug_info(const struct api_requests *requests);
/* Writes and sends what is ready. */
void api_requests_work(struct api_requests *requests, bool has_debug_info);
/* Writes timed profiles as far as they have come, and lets go of all. */
void api_requests_finish(struct api_requests *requests);
