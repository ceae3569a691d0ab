/* Where a model comes from: a socket, a file, a process to attach to, or a command to launch. */
#pragma once

#include "core/stream/reader.h"

#include <poll.h>
#include <sys/types.h>

enum source_kind {
    SOURCE_PATH, /* A socket or a file. */
    SOURCE_PROCESS,
    SOURCE_COMMAND,
};

/* As the user spelt them, already checked; NULL where not given. */
struct source_settings {
    const char *socket, *hz, *heap_rate, *probes, *output, *history;
};

struct source_request {
    enum source_kind kind;
    const char *path;
    pid_t pid;
    char *const *command;
    struct source_settings settings;
    bool captures_output; /* A command gets a terminal and a session of its own, not ours. */
    bool reconnects;      /* When a socket's host ends, wait for the next one. */
};

enum source_state {
    SOURCE_LIVE,
    SOURCE_ENDED, /* The host ended, or the connection broke: see `ending`. */
    SOURCE_FILE,
};

struct source {
    /* Whole at all times. After a reconnection it is another model, and `generation` is one more:
     * drop all that refers to the old one. */
    struct model *model;
    unsigned generation;
    unsigned changes; /* Goes up whenever the model or the output may have changed. */
    enum source_state state;
    struct error ending; /* Why it ended, such as "killed by SIGSEGV". */

    bool has_command, command_is_running;
    int command_status;   /* As a shell gives it: the exit code, or 128 and the signal. */
    struct buffer output; /* The last MiB that a captured command wrote, as raw bytes. */

    struct source_private *private;
};

enum { SOURCE_MAX_FDS = 4 };

/* Returns once the model holds the source's past. */
bool source_open(struct source *source, const struct source_request *request, struct error *error);
/* Leaves a command running. */
void source_close(struct source *source);

/* Fills in what to poll, and returns how many. Call source_update after each poll, and at least
 * four times a second. */
size_t source_poll_fds(const struct source *source, struct pollfd fds[SOURCE_MAX_FDS]);
/* Takes in what has arrived, without blocking. */
void source_update(struct source *source);

/* Changes how a live host is sampled, by `hz`, `heap_rate` and `probes`; checks them first. */
bool source_adjust(struct source *source, const struct source_settings *settings,
                   struct error *error);
/* Sends SIGTERM to a captured command's process group, and SIGKILL if it is still there after 2 s.
 */
void source_end_command(struct source *source);
