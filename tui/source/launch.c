#include "tui/source/launch.h"

#include "core/base/clock.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "tui/source/install_paths.h"

#include <poll.h>
#include <unistd.h>

/* The loader may be slow to get to the library in a large program on a cold disk. */
enum { START_SECONDS = 20 };

struct plan {
    struct source_settings settings;
    struct path_text library, folder;
};

/* Under a watched program, the inherited socket, output and incidents belong to it. */
static bool has_watched_ancestor(void) {
    return getenv("PROFTOP_JOIN");
}

static void name_socket(const struct plan *plan, pid_t pid, struct buffer *socket) {
    if (plan->settings.socket)
        buffer_add_text(socket, plan->settings.socket);
    else
        buffer_format(socket, "%s/%d.sock", plan->folder.text, pid);
}

/* Ours comes first, so that it sees each malloc before another allocator does. */
static void export_preload(const char *library) {
    struct buffer list = {0};
    buffer_add_text(&list, library);
    char *inherited = memory_copy_text(getenv("LD_PRELOAD") ?: ""), *rest = inherited;
    for (const char *entry; (entry = strsep(&rest, " :"));)
        if (*entry && !text_starts_with(text_basename(entry), "libproftop.so"))
            buffer_format(&list, ":%s", entry);
    setenv("LD_PRELOAD", list.items, true);
    free(inherited);
    array_free(&list);
}

static void prepare_environment(const void *context) {
    const struct plan *plan = context;
    struct source_settings settings = plan->settings;
    struct buffer socket = {0};
    name_socket(plan, getpid(), &socket);
    settings.socket = socket.items;
    if (has_watched_ancestor()) {
        unsetenv("PROFTOP_OUTPUT");
        unsetenv("PROFTOP_INCIDENTS");
        unsetenv("PROFTOP_WHEN");
    }
    unsetenv("PROFTOP_JOIN");
    setenv("PROFTOP_AWAIT_VIEWER", "1", true);
    settings_export(&settings);
    export_preload(plan->library.text);
    array_free(&socket);
}

static bool make_plan(struct plan *plan, const struct source_settings *settings,
                      struct error *error) {
    const char *inherited = getenv("PROFTOP_SOCKET");
    plan->settings = *settings;
    if (!settings->socket && inherited && *inherited && !has_watched_ancestor())
        plan->settings.socket = inherited;
    return install_find_library(&plan->library, error) &&
           install_find_collector(&(struct path_text){""}, error) &&
           settings_prepare_incidents(settings, error) &&
           (plan->settings.socket ? sockets_check_place(plan->settings.socket, error)
                                  : sockets_claim_folder(&plan->folder, error));
}

static int await_socket(struct child *child, const char *socket, struct buffer *output) {
    int64_t deadline = clock_now() + START_SECONDS * SECOND;
    for (int pause_ms = 1;; pause_ms = MIN(pause_ms + 1, 50)) {
        child_update(child, output);
        int fd = sockets_connect(socket);
        if (fd >= 0 || !child->is_running || clock_now() > deadline)
            return fd;
        poll(NULL, 0, pause_ms);
    }
}

static void report_no_connection(const struct child *child, const char *name, struct buffer *output,
                                 struct error *error) {
    const char *text = buffer_text(output);
    if (child->is_running)
        error_set(error, "%s did not load the library within %d s; watch it with -p instead", name,
                  START_SECONDS);
    else if (*text)
        error_set(error, "%s ended with status %d before it could be watched: %.*s", name,
                  child->status, (int)strcspn(text, "\r\n"), text);
    else
        error_set(error,
                  "%s ended with status %d before it could be watched; check that it runs alone",
                  name, child->status);
}

int launch_preloaded(struct child *child, char *const *command, bool captures_output,
                     const struct source_settings *settings, struct buffer *output,
                     struct error *error) {
    struct plan plan;
    if (!make_plan(&plan, settings, error) ||
        !child_fork(child, command, captures_output, prepare_environment, &plan, error) ||
        !child_release(child, command[0], error))
        return -1;
    struct buffer socket = {0};
    name_socket(&plan, child->pid, &socket);
    int fd = await_socket(child, socket.items, output);
    if (fd < 0)
        report_no_connection(child, command[0], output, error);
    array_free(&socket);
    return fd;
}
