#include "tui/source/child.h"

#include "core/base/file.h"
#include "tui/source/processes.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

enum { OUTPUT_KEPT = 1 << 20, READS_PER_UPDATE = 64 };

void child_unblock_signals(void) {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

/* A terminal rather than a pipe, so that the command flushes each line. Returns the slave. */
static int open_terminal(struct child *child) {
    child->terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
    if (child->terminal < 0 || unlockpt(child->terminal) != 0)
        return -1;
    struct winsize size = {24, 80};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    ioctl(child->terminal, TIOCSWINSZ, &size);
    return open(ptsname(child->terminal), O_RDWR | O_NOCTTY | O_CLOEXEC);
}

/* It must not become the controlling terminal, or its hang-up would kill a command that closes it,
 * and whatever the command leaves running. Bash takes a terminal on stdin as one, so stdin is a
 * pipe. */
static void adopt_terminal(int terminal, int input) {
    setsid();
    if (isatty(STDIN_FILENO))
        dup2(input, STDIN_FILENO);
    dup2(terminal, STDOUT_FILENO);
    dup2(terminal, STDERR_FILENO);
}

static _Noreturn void run_when_released(char *const *command, int gate) {
    char go;
    if (TEMP_FAILURE_RETRY(read(gate, &go, 1)) != 1)
        _exit(1);
    child_unblock_signals();
    execvp(command[0], command);
    int cause = errno;
    send(gate, &cause, sizeof cause, MSG_NOSIGNAL);
    _exit(cause == ENOENT ? 127 : 126);
}

bool child_fork(struct child *child, char *const *command, bool captures_output,
                void (*prepare)(const void *context), const void *context, struct error *error) {
    int gate[2] = {-1, -1}, input[2] = {-1, -1};
    int terminal = captures_output ? open_terminal(child) : -1;
    if (captures_output && (terminal < 0 || pipe2(input, O_CLOEXEC) != 0)) {
        error_set(error, "cannot open a terminal for %s: %s; use proftop record instead",
                  command[0], strerror(errno));
        file_close(&terminal);
        return false;
    }
    /* Where SIGCHLD is ignored, a child leaves no status. */
    sighandler_t inherited = signal(SIGCHLD, SIG_DFL);
    child->pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) == 0 ? fork() : -1;
    if (child->pid == 0) {
        close(gate[0]);
        signal(SIGCHLD, inherited);
        if (captures_output)
            adopt_terminal(terminal, input[0]);
        if (prepare)
            prepare(context);
        run_when_released(command, gate[1]);
    }
    child->is_running =
        child->pid > 0 || fail(error, "cannot start %s: %s", command[0], strerror(errno));
    child->gate = gate[0];
    child->input = input[1];
    file_close(&gate[1]);
    file_close(&input[0]);
    file_close(&terminal);
    if (child->is_running)
        child->exit_fd = processes_open_pidfd(child->pid);
    return child->is_running;
}

static bool reap(struct child *child, int options) {
    int status = 0;
    if (!child->is_running || TEMP_FAILURE_RETRY(waitpid(child->pid, &status, options)) == 0)
        return false;
    child->is_running = false;
    child->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    file_close(&child->exit_fd);
    return true;
}

bool child_release(struct child *child, const char *name, struct error *error) {
    int cause = 0;
    send(child->gate, "", 1, MSG_NOSIGNAL);
    bool has_failed = TEMP_FAILURE_RETRY(read(child->gate, &cause, sizeof cause)) == sizeof cause;
    file_close(&child->gate);
    if (!has_failed)
        return true;
    reap(child, 0);
    return fail(error, "cannot run %s: %s; check its %s", name, strerror(cause),
                cause == ENOENT ? "name and PATH" : "permissions and format");
}

void child_cancel(struct child *child) {
    file_close(&child->gate);
    reap(child, 0);
}

static bool read_output(struct child *child, struct buffer *output) {
    bool has_news = false;
    for (int i = 0; i < READS_PER_UPDATE && child->terminal >= 0; i++) {
        char bytes[4096];
        ssize_t got = read(child->terminal, bytes, sizeof bytes);
        if (got < 0 && (errno == EAGAIN || errno == EINTR))
            break;
        if (got <= 0)
            file_close(&child->terminal);
        else
            buffer_add(output, bytes, (size_t)got);
        has_news = true;
    }
    /* Trimming in steps saves moving the whole MiB for each line. */
    if (output->count > OUTPUT_KEPT + OUTPUT_KEPT / 4) {
        array_remove(output, 0, output->count - OUTPUT_KEPT);
        output->items[output->count] = '\0';
    }
    return has_news;
}

bool child_update(struct child *child, struct buffer *output) {
    bool has_ended = reap(child, WNOHANG);
    return read_output(child, output) || has_ended;
}

void child_close(struct child *child) {
    file_close(&child->terminal);
    file_close(&child->input);
    file_close(&child->exit_fd);
    file_close(&child->gate);
}
