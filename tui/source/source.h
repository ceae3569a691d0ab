/* Where a model comes from: a socket, a file, a process to attach to, or a command to launch. */
#pragma once

#include "core/analysis/selection.h"
#include "tui/source/connection.h"
#include "tui/source/settings.h"

#include <poll.h>
#include <sys/types.h>

enum source_kind {
    SOURCE_PATH, /* A socket or a file. */
    SOURCE_PROCESS,
    SOURCE_COMMAND,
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
    /* Always consistent. A reconnection replaces it and increments `generation`: drop every
     * reference to the old one. */
    struct model *model;
    unsigned generation;
    unsigned changes; /* Goes up whenever the model or the output may have changed. */
    enum source_state state;
    struct error ending;      /* Why it ended, such as "killed by SIGSEGV". */
    bool is_attached;         /* Watched from outside, by a collector that we started. */
    int32_t pid;              /* Set where -p names a process other than the collector's first. */
    bool has_pid_ended;       /* Other processes may keep the source live. */
    int64_t ticked_at;        /* When the latest tick came, by clock_now. */
    unsigned history_reloads; /* How often the collector resent the whole history. */
    /* Optional: told of each tick once the model has it. */
    void (*on_tick)(void *context, struct slice *slice);
    void *context;

    bool has_command, command_is_running;
    pid_t command_pid;
    int command_status;   /* As a shell gives it: the exit code, or 128 and the signal. */
    struct buffer output; /* The last MiB that a captured command wrote, as raw bytes. */

    struct source_private *private;
};

enum { SOURCE_MAX_FDS = 5 };

/* Returns once the model holds the history so far. Close the source even after a failure, which may
 * leave a command running. The source must not move. */
bool source_open(struct source *source, const struct source_request *request, struct error *error);
/* Leaves a command running, though a captured one loses its terminal. */
void source_close(struct source *source);

/* Fills in what to poll, and returns how many. Call source_update after each poll, and at least
 * four times a second. */
size_t source_poll_fds(const struct source *source, struct pollfd fds[SOURCE_MAX_FDS]);
/* Takes in what has arrived, without blocking. */
void source_update(struct source *source);
/* Polls the source and up to SOURCE_MAX_FDS others, until `deadline` at most, and updates. */
void source_wait(struct source *source, const int *others, size_t count, int64_t deadline);

/* Whether the program that was asked for runs, and is watched. */
static inline bool source_is_running(const struct source *source) {
    return source->state == SOURCE_LIVE && !source->has_pid_ended;
}

/* The last time at which that program had threads. */
int64_t source_last_time_alive(const struct source *source);
/* For a state such as the heap, of a process that has ended: ends the range while it was alive.
 * The collector does that itself only for its last process. */
void source_keep_last_state(const struct source *source, struct dataset *dataset);
name_id source_program_name(const struct source *source);

/* Asks the collector to send all that it has sampled so far. Returns a ticket for the answer. */
struct sync_ticket source_ask_sync(struct source *source);
bool source_is_synced(const struct source *source, struct sync_ticket ticket);
/* Whether the connection is open, but nothing has come for CONNECTION_TIMEOUT_SECONDS. */
bool source_is_silent(const struct source *source);

/* Takes in what a collector has sampled so far and hangs up. The source is then like a file. */
void source_freeze(struct source *source);

/* Changes how a live host is sampled, by `hz`, `heap_rate` and `probes`; checks them first. */
bool source_adjust(struct source *source, const struct source_settings *settings,
                   struct error *error);
/* Once a launched command has ended, notes in the model whether it ran to its own end. */
void source_note_whole_run(struct source *source);
void source_signal_command(struct source *source, int signal);
/* Sends SIGTERM to a captured command's process group, and SIGKILL 2 s later if need be. */
void source_end_command(struct source *source);
