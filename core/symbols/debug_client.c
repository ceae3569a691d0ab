#include "core/symbols/debug_client.h"

#include "core/base/clock.h"
#include "core/base/numbers.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* MAX_ASKED requests fit the socket's buffer, so sending never blocks. They go as one message, and
 * only one is in flight, since the kernel charges each message far more than its size. */
enum { MAX_ASKED = 1024, MAX_REPLY_BYTES = 4 << 20 };

#define WORKER_IDLE_TIMEOUT (30 * SECOND)

void debug_client_init(struct debug_client *client, struct binaries *binaries) {
    *client = (struct debug_client){.binaries = binaries, .fd = -1};
}

static bool start_worker(struct debug_client *client) {
    int ends[2];
    char pid[16] = "";
    /* As /proc names us, which is not our pid where /proc belongs to an outer namespace. */
    if (readlink("/proc/self", pid, sizeof pid - 1) <= 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    char *arguments[] = {"proftop-symbols", DEBUG_WORKER_FLAG, pid, NULL};
    bool is_started =
        posix_spawn(&client->worker, "/proc/self/exe", &actions, NULL, arguments, environ) == 0;
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (is_started)
        client->fd = ends[0];
    else
        close(ends[0]);
    return is_started;
}

void debug_client_stop(struct debug_client *client) {
    if (client->fd < 0)
        return;
    struct rusage usage = {0};
    close(client->fd);
    kill(client->worker, SIGKILL);
    wait4(client->worker, NULL, 0, &usage);
    client->cpu_of_ended += (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * SECOND +
                            (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * MICROSECOND;
    client->fd = -1;
    array_append(&client->binaries->debug_requests, client->asked.items, client->asked.count);
    array_free(&client->asked);
    array_free(&client->replies);
}

int64_t debug_client_cpu_time(const struct debug_client *client) {
    clockid_t clock;
    int64_t running =
        client->fd >= 0 && clock_getcpuclockid(client->worker, &clock) == 0 ? clock_read(clock) : 0;
    return client->cpu_of_ended + MAX(running, 0);
}

/* `at` points into a buffer that has a NUL after `end`. */
static void apply(struct model *model, frame_id frame, const char *at, const char *end) {
    struct source_line lines[FRAME_MAX_LINES], old = *frames_lines(&model->frames, frame);
    size_t count = 0;
    for (; count < FRAME_MAX_LINES && end - at > (ptrdiff_t)sizeof(uint32_t); count++) {
        memcpy(&lines[count].line, at, sizeof(uint32_t));
        at += sizeof(uint32_t);
        lines[count].function = *at ? names_intern(&model->names, at) : old.function;
        at += strlen(at) + 1;
        if (at >= end)
            return;
        lines[count].file = names_intern(&model->names, at);
        at += strlen(at) + 1;
    }
    if (count > 1 || (count == 1 && memcmp(&old, lines, sizeof old) != 0))
        frames_refine(&model->frames, frame, lines, count);
}

static bool read_replies(struct debug_client *client) {
    char chunk[65536];
    ssize_t got = recv(client->fd, chunk, sizeof chunk, MSG_DONTWAIT);
    if (got <= 0)
        return got < 0 && errno == EAGAIN;
    buffer_add(&client->replies, chunk, (size_t)got);
    size_t used = 0, replied = 0;
    uint32_t size = sizeof size;
    while (replied < client->asked.count && client->replies.count - used >= sizeof size) {
        const char *start = client->replies.items + used;
        memcpy(&size, start, sizeof size);
        if (size < sizeof size || size > client->replies.count - used)
            break;
        apply(client->binaries->model, client->asked.items[replied++].frame, start + sizeof size,
              start + size);
        used += size;
    }
    array_remove(&client->replies, 0, used);
    array_remove(&client->asked, 0, replied);
    return size >= sizeof size && size <= MAX_REPLY_BYTES;
}

static void blame_first_request(struct debug_client *client) {
    struct binary *binary = client->binaries->all.items[client->asked.items->binary];
    binary->has_broken_debug_info = true;
    model_notice(client->binaries->model,
                 "The debug information of %s is broken, so it has no lines or inlined functions.",
                 binary->path);
}

static void send_requests(struct debug_client *client) {
    struct binaries *binaries = client->binaries;
    for (const struct binary *checked = NULL;
         binaries->debug_requests.count && client->asked.count < MAX_ASKED;) {
        struct debug_request request =
            binaries->debug_requests.items[--binaries->debug_requests.count];
        const struct binary *binary = binaries->all.items[request.binary];
        if (binary->has_broken_debug_info || (binary != checked && !binary_is_unchanged(binary)))
            continue;
        checked = binary;
        request.fd = binary->fd;
        request.debug_fd = binary->debug.fd;
        request.is_debug_file_verified = binary->debug.is_verified;
        array_push(&client->asked, request);
    }
    if (client->asked.count)
        send(client->fd, client->asked.items, client->asked.count * sizeof *client->asked.items,
             MSG_NOSIGNAL);
}

static void do_without_worker(struct debug_client *client) {
    client->binaries->debug_requests.count = 0;
    model_notice(
        client->binaries->model,
        "The process that reads debug information cannot be started, so some names, lines "
        "and inlined functions are missing. Check the limits on processes and open files.");
}

void debug_client_work(struct debug_client *client, bool is_wanted) {
    bool has_requests = is_wanted && client->binaries->debug_requests.count;
    /* Read before sending too, so that no binary is blamed for a worker that died while idle. */
    if (client->fd >= 0 && (client->asked.count || has_requests) && !read_replies(client)) {
        if (client->asked.count)
            blame_first_request(client);
        debug_client_stop(client);
    }
    if (is_wanted && client->binaries->debug_requests.count && !client->asked.count) {
        if (client->fd >= 0 || start_worker(client))
            send_requests(client);
        else
            do_without_worker(client);
    }
    client->binaries->worker_uses_fds = client->asked.count;
    if (client->fd < 0)
        return;
    if (is_wanted || client->asked.count)
        client->last_used = clock_now();
    else if (clock_now() - client->last_used > WORKER_IDLE_TIMEOUT)
        debug_client_stop(client);
}

bool debug_client_is_idle(const struct debug_client *client) {
    return !client->asked.count && !client->binaries->debug_requests.count;
}

void debug_client_finish(struct debug_client *client, int64_t deadline) {
    for (debug_client_work(client, true); !debug_client_is_idle(client) && clock_now() < deadline;
         debug_client_work(client, true))
        if (client->asked.count)
            poll(&(struct pollfd){client->fd, POLLIN}, 1, clock_timeout_ms(deadline));
}
