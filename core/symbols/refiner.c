#include "core/symbols/refiner.h"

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

/* One batch fits the socket's buffer, so asking never blocks. Only one is out at a time, since the
 * kernel charges each message far more than its size. */
enum { MAX_ASKED = 1024, MAX_ANSWER_BYTES = 4 << 20 };

#define UNWANTED_WORKER_LIFE (30 * SECOND)

void refiner_init(struct refiner *refiner, struct binaries *binaries) {
    *refiner = (struct refiner){.binaries = binaries, .fd = -1};
}

static bool start_worker(struct refiner *refiner) {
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
        posix_spawn(&refiner->worker, "/proc/self/exe", &actions, NULL, arguments, environ) == 0;
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (is_started)
        refiner->fd = ends[0];
    else
        close(ends[0]);
    return is_started;
}

void refiner_stop(struct refiner *refiner) {
    if (refiner->fd < 0)
        return;
    struct rusage usage = {0};
    close(refiner->fd);
    kill(refiner->worker, SIGKILL);
    wait4(refiner->worker, NULL, 0, &usage);
    refiner->cpu_of_ended += (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * SECOND +
                             (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * MICROSECOND;
    refiner->fd = -1;
    array_append(&refiner->binaries->questions, refiner->asked.items, refiner->asked.count);
    array_free(&refiner->asked);
    array_free(&refiner->answers);
}

int64_t refiner_cpu_time(const struct refiner *refiner) {
    clockid_t clock;
    int64_t running = refiner->fd >= 0 && clock_getcpuclockid(refiner->worker, &clock) == 0
                          ? clock_read(clock)
                          : 0;
    return refiner->cpu_of_ended + MAX(running, 0);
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

static bool take_answers(struct refiner *refiner) {
    char piece[65536];
    ssize_t got = recv(refiner->fd, piece, sizeof piece, MSG_DONTWAIT);
    if (got <= 0)
        return got < 0 && errno == EAGAIN;
    buffer_add(&refiner->answers, piece, (size_t)got);
    size_t used = 0, answered = 0;
    struct debug_answer answer = {.size = sizeof answer};
    while (answered < refiner->asked.count && refiner->answers.count - used >= sizeof answer) {
        const char *start = refiner->answers.items + used;
        memcpy(&answer, start, sizeof answer);
        if (answer.size < sizeof answer || answer.size > refiner->answers.count - used)
            break;
        apply(refiner->binaries->model, refiner->asked.items[answered++].frame,
              start + sizeof answer, start + answer.size);
        used += answer.size;
    }
    array_remove(&refiner->answers, 0, used);
    array_remove(&refiner->asked, 0, answered);
    return answer.size >= sizeof answer && answer.size <= MAX_ANSWER_BYTES;
}

static void blame_first_question(struct refiner *refiner) {
    struct binary *binary =
        refiner->asked.count ? refiner->binaries->all.items[refiner->asked.items->binary] : NULL;
    if (!binary)
        return;
    binary->has_broken_debug_info = true;
    model_notice(refiner->binaries->model,
                 "The debug information of %s is broken, so it has no lines or inlined functions.",
                 binary->path);
}

static void ask(struct refiner *refiner) {
    struct binaries *binaries = refiner->binaries;
    for (const struct binary *checked = NULL;
         binaries->questions.count && refiner->asked.count < MAX_ASKED;) {
        struct debug_question question = binaries->questions.items[--binaries->questions.count];
        const struct binary *binary = binaries->all.items[question.binary];
        if (binary->has_broken_debug_info || (binary != checked && !binary_is_intact(binary)))
            continue;
        checked = binary;
        question.fd = binary->fd;
        question.debug_fd = binary->debug.fd;
        array_push(&refiner->asked, question);
    }
    if (refiner->asked.count)
        send(refiner->fd, refiner->asked.items, refiner->asked.count * sizeof *refiner->asked.items,
             MSG_NOSIGNAL);
}

static void do_without_worker(struct refiner *refiner) {
    refiner->binaries->questions.count = 0;
    model_notice(
        refiner->binaries->model,
        "The process that reads debug information cannot be started, so some names, lines "
        "and inlined functions are missing. Check the limits on processes and open files.");
}

void refiner_work(struct refiner *refiner, bool is_wanted) {
    bool has_questions = is_wanted && refiner->binaries->questions.count;
    /* Also before asking, lest a binary be blamed for a worker that was gone already. */
    if (refiner->fd >= 0 && (refiner->asked.count || has_questions) && !take_answers(refiner)) {
        blame_first_question(refiner);
        refiner_stop(refiner);
    }
    if (is_wanted && refiner->binaries->questions.count && !refiner->asked.count) {
        if (refiner->fd >= 0 || start_worker(refiner))
            ask(refiner);
        else
            do_without_worker(refiner);
    }
    refiner->binaries->is_lent = refiner->asked.count;
    if (refiner->fd < 0)
        return;
    if (is_wanted || refiner->asked.count)
        refiner->last_used = clock_now();
    else if (clock_now() - refiner->last_used > UNWANTED_WORKER_LIFE)
        refiner_stop(refiner);
}

bool refiner_is_idle(const struct refiner *refiner) {
    return !refiner->asked.count && !refiner->binaries->questions.count;
}

void refiner_finish(struct refiner *refiner, int64_t deadline) {
    for (refiner_work(refiner, true); !refiner_is_idle(refiner) && clock_now() < deadline;
         refiner_work(refiner, true))
        if (refiner->asked.count)
            poll(&(struct pollfd){refiner->fd, POLLIN}, 1, clock_timeout_ms(deadline));
}
