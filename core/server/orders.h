/* Profiles that a program asks for through the public interface. Each covers that process alone. */
#pragma once

#include "core/collect/process.h"

enum order_stage {
    ORDER_STARTING, /* Waits for the tick that its range starts at. */
    ORDER_RUNNING,
    ORDER_ENDING, /* Waits for the tick that its range ends at. */
    ORDER_NAMING, /* Waits for debug information. */
    ORDER_DELIVERING,
};

struct order {
    enum greeting_kind kind;
    enum order_stage stage;
    pid_t pid;
    char profile[RING_NAME_BYTES];
    enum request_format format;
    struct range range;
    int64_t length, deadline;
    int connection, target; /* Either may be -1. */
    struct buffer answer;
    size_t sent;
};

struct orders {
    struct sampler *sampler;
    ARRAY(struct order) all;
};

/* Takes both descriptors. */
void orders_take(struct orders *orders, const struct process *process,
                 const struct greeting *request, int connection, int target);
/* When the next tick is wanted; INT64_MAX for never. */
int64_t orders_next_tick(const struct orders *orders);
void orders_after_tick(struct orders *orders);
bool orders_want_names(const struct orders *orders);
/* Writes and sends what is ready. */
void orders_work(struct orders *orders, bool are_names_ready);
/* Writes timed profiles as far as they have come, and lets go of all. */
void orders_finish(struct orders *orders);
