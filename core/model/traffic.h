/* What last passed over the TCP connection that a thread waits to read from. */
#pragma once

#define TAG_TRAFFIC "traffic"

/* Where a wait is on several connections, the last of these that one of them has is told. */
enum traffic {
    TRAFFIC_UNKNOWN,
    TRAFFIC_ONE_WAY,  /* The program has sent many messages, and the peer none. */
    TRAFFIC_RECEIVED, /* The peer sent last, in its own time. */
    TRAFFIC_ANSWERED, /* The peer sent last, just now, and right after the program had. */
    TRAFFIC_SENT,     /* The program sent last. */
    TRAFFIC_OVERDUE,  /* It did so TRAFFIC_OVERDUE_MS ago, or more. */
    TRAFFIC_SILENT,   /* It did so TRAFFIC_SILENT_MS ago, or more. */
    TRAFFIC_HELD,     /* Nagle's algorithm keeps back what the program wrote. */
    TRAFFIC_COUNT,
};

enum { TRAFFIC_OVERDUE_MS = 100, TRAFFIC_SILENT_MS = 3000 };

/* The value of the tag. */
static inline const char *traffic_name(enum traffic traffic) {
    static const char *const names[TRAFFIC_COUNT] = {"",     "one-way", "received", "answered",
                                                     "sent", "overdue", "silent",   "held"};
    return names[traffic];
}
