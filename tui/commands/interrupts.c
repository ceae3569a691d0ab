#include "tui/commands/interrupts.h"

#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

static bool is_ignored(int number) {
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

static int block_signals(bool has_command) {
    static const int for_command[] = {SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH};
    sigset_t caught;
    sigemptyset(&caught);
    sigaddset(&caught, SIGINT);
    sigaddset(&caught, SIGTERM);
    /* Under nohup, a hang-up means nothing. */
    if (!is_ignored(SIGHUP))
        sigaddset(&caught, SIGHUP);
    for (size_t i = 0; has_command && i < COUNT_OF(for_command); i++)
        sigaddset(&caught, for_command[i]);
    int fd = signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK);
    if (fd >= 0)
        sigprocmask(SIG_BLOCK, &caught, NULL);
    return fd;
}

/* Signals are blocked before a command is launched, so that none is lost, but only after a file or
 * socket is open, so that Ctrl-C can end a slow open. */
bool interrupts_open_source(struct source *source, const struct source_request *request, int *fd,
                            struct error *error) {
    *fd = request->kind == SOURCE_COMMAND ? block_signals(true) : -1;
    if (!source_open(source, request, error))
        return false;
    if (request->kind != SOURCE_COMMAND)
        *fd = block_signals(false);
    return true;
}

/* Whether the command got the signal too, or sent it. The terminal signals its whole foreground
 * group, except for SIGHUP, which goes to the session leader. */
static bool has_reached_command(const struct signalfd_siginfo *signal, pid_t command) {
    if (signal->ssi_code != SI_KERNEL)
        return (pid_t)signal->ssi_pid == command;
    return getpgid(command) == getpgrp() && !(signal->ssi_signo == SIGHUP && getsid(0) == getpid());
}

static bool asks_to_end(uint32_t number) {
    return number == SIGINT || number == SIGTERM || number == SIGQUIT;
}

bool interrupts_handle(int fd, struct source *source) {
    bool must_finish = false;
    for (struct signalfd_siginfo signal; read(fd, &signal, sizeof signal) == sizeof signal;) {
        /* A command that is told to stop may still exit with 0, but its run is not a whole one. */
        if (source->command_is_running && asks_to_end(signal.ssi_signo))
            source->model->runs = RUNS_CUT_SHORT;
        if (!source->has_command)
            must_finish = true;
        else if (!has_reached_command(&signal, source->command_pid))
            source_signal_command(source, (int)signal.ssi_signo);
    }
    return must_finish;
}

static void do_nothing(int number) {}

/* A launched command would inherit SIG_IGN, but not a handler. */
void interrupts_survive_sigpipe(void) {
    if (!is_ignored(SIGPIPE))
        signal(SIGPIPE, do_nothing);
}

int interrupts_close_source(struct source *source, int fd) {
    while (source->command_is_running) {
        source_wait(source, &fd, 1, INT64_MAX);
        interrupts_handle(fd, source);
    }
    int status = source->command_status;
    source_close(source);
    if (fd >= 0)
        close(fd);
    return status;
}
