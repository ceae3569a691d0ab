/* What the collector sleeps on. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum wake_kind { WAKE_VIEWER_SOCKET, WAKE_VIEWER, WAKE_PROBES, WAKE_PROCESS, WAKE_OTHER };

struct wake {
    enum wake_kind kind;
    int32_t id;
};

enum { EVENT_LOOP_MAX_WAKES = 64 };

/* Sets up signals too: a probe's SIGURG ends the sleep, and SIGTERM, SIGINT, SIGQUIT and SIGABRT
 * ask the collector to finish. */
void event_loop_init(void);
/* Starts or changes the watch on a descriptor, for the EPOLL `events`. Closing it ends that. */
void event_loop_watch(int fd, uint32_t events, struct wake wake);
void event_loop_unwatch(int fd);
/* Sleeps until the deadline, or until a watched descriptor or `extra_fd` (-1 for none) is ready. */
int event_loop_wait(int64_t deadline, int extra_fd, struct wake wakes[EVENT_LOOP_MAX_WAKES]);
bool event_loop_must_finish(void);
/* By SIGABRT, which is how a watchdog ends a service that hangs. */
bool event_loop_was_aborted(void);
