/* Handles, ignores, blocks, raises and waits for SIGURG, computing between the steps.
 * Actions and masks must read back as set, and just the signals that it raised must arrive. */
#include "../host.h"

#include <sys/signalfd.h>

static volatile sig_atomic_t calls, last_code, last_value;
static sigset_t none, urgent, mask_in_handler;

/* Long enough for a sampler's timer to expire. */
static void compute(void) {
    work(0.012);
}

static void count(int sig) {
    (void)sig;
    calls++;
}

static void inspect(int sig, siginfo_t *info, void *context) {
    (void)context;
    count(sig);
    last_code = info->si_code;
    last_value = info->si_value.sival_int;
    pthread_sigmask(SIG_BLOCK, NULL, &mask_in_handler);
}

static void expect_calls(int expected, const char *when) {
    compute();
    CHECK(calls == expected, "%d handler calls instead of %d %s", (int)calls, expected, when);
    calls = 0;
}

static void expect_pending(int expected, const char *when) {
    sigset_t pending;
    CHECK(sigpending(&pending) == 0, "sigpending: %m");
    CHECK(sigismember(&pending, SIGURG) == expected, "SIGURG is %spending %s",
          expected ? "not " : "", when);
}

static struct sigaction current_action(void) {
    struct sigaction action;
    CHECK(sigaction(SIGURG, NULL, &action) == 0, "sigaction: %m");
    return action;
}

static void check_signal(void) {
    CHECK(signal(SIGURG, count) == SIG_DFL, "the first action was not the default");
    CHECK(current_action().sa_handler == count, "signal's handler does not read back");
    expect_calls(0, "before any raise");
    raise(SIGURG);
    CHECK(calls == 1, "raise returned before the handler ran");
    expect_calls(1, "after raise");
    CHECK(signal(SIGURG, SIG_IGN) == count, "signal did not return the old handler");
    raise(SIGURG);
    expect_calls(0, "while ignored");
    CHECK(signal(SIGURG, SIG_DFL) == SIG_IGN, "SIG_IGN does not read back");
}

static void check_sigaction(int flags) {
    const int known = SA_SIGINFO | SA_RESTART | SA_NODEFER | SA_ONSTACK | SA_RESETHAND;
    struct sigaction action = {.sa_sigaction = inspect, .sa_flags = SA_SIGINFO | flags};
    sigaddset(&action.sa_mask, SIGUSR1);
    CHECK(sigaction(SIGURG, &action, NULL) == 0, "sigaction: %m");
    expect_calls(0, "after sigaction");
    struct sigaction seen = current_action();
    CHECK(seen.sa_sigaction == inspect, "the handler does not read back");
    CHECK((seen.sa_flags & known) == action.sa_flags, "flags %#x read back as %#x", action.sa_flags,
          seen.sa_flags);
    CHECK(sigismember(&seen.sa_mask, SIGUSR1) && !sigismember(&seen.sa_mask, SIGUSR2),
          "the handler's mask does not read back");

    CHECK(sigqueue(getpid(), SIGURG, (union sigval){.sival_int = 42}) == 0, "sigqueue: %m");
    expect_calls(1, "after sigqueue");
    CHECK(last_code == SI_QUEUE && last_value == 42, "the handler got the wrong siginfo");
    CHECK(sigismember(&mask_in_handler, SIGUSR1) && !sigismember(&mask_in_handler, SIGUSR2) &&
              sigismember(&mask_in_handler, SIGURG) == !(flags & SA_NODEFER),
          "the handler ran with the wrong mask under flags %#x", flags);
    expect_mask(&none, "after the handler");

    int once = (flags & SA_RESETHAND) != 0;
    CHECK((current_action().sa_handler == SIG_DFL) == once, "wrong action after the first signal");
    raise(SIGURG);
    expect_calls(!once, "after a second signal");
}

static void check_blocking(void) {
    signal(SIGURG, count);
    sigprocmask(SIG_BLOCK, &urgent, NULL);
    compute();
    expect_pending(0, "before any raise");
    raise(SIGURG);
    raise(SIGURG);
    expect_calls(0, "while blocked");
    expect_pending(1, "after raise");
    sigprocmask(SIG_UNBLOCK, &urgent, NULL);
    CHECK(calls == 1, "%d handler calls by the time unblocking returned", (int)calls);
    expect_calls(1, "after unblocking");
    expect_pending(0, "after delivery");

    sigprocmask(SIG_BLOCK, &urgent, NULL);
    kill(getpid(), SIGURG);
    expect_calls(0, "before sigsuspend");
    CHECK(sigsuspend(&none) < 0 && errno == EINTR, "sigsuspend: %m");
    expect_mask(&urgent, "after sigsuspend");
    expect_calls(1, "after sigsuspend");
    sigprocmask(SIG_UNBLOCK, &urgent, NULL);
    expect_calls(0, "with nothing pending");
}

static void check_waiting(void) {
    const struct timespec at_once = {0, 0};
    struct signalfd_siginfo info;
    int got = 0;
    sigprocmask(SIG_BLOCK, &urgent, NULL);
    raise(SIGURG);
    compute();
    CHECK(sigwait(&urgent, &got) == 0 && got == SIGURG, "sigwait gave %d", got);
    compute();
    CHECK(sigtimedwait(&urgent, NULL, &at_once) < 0 && errno == EAGAIN,
          "sigtimedwait got a stray SIGURG");

    int fd = signalfd(-1, &urgent, SFD_NONBLOCK);
    CHECK(fd >= 0, "signalfd: %m");
    kill(getpid(), SIGURG);
    compute();
    CHECK(read(fd, &info, sizeof info) == sizeof info, "signalfd missed the signal");
    CHECK(info.ssi_code == SI_USER && (pid_t)info.ssi_pid == getpid(),
          "signalfd gave code %d from %u", info.ssi_code, info.ssi_pid);
    compute();
    CHECK(read(fd, &info, sizeof info) < 0 && errno == EAGAIN, "signalfd got a stray SIGURG");
    close(fd);
    sigprocmask(SIG_UNBLOCK, &urgent, NULL);
    expect_calls(0, "after the signals were taken by waiting");
}

static void *check_inherited(void *mask) {
    expect_mask(mask, "in a new thread");
    compute();
    expect_mask(mask, "in a new thread that has computed");
    return NULL;
}

static void check_masks(void) {
    sigset_t all, all_but_urgent, old;
    sigfillset(&all);
    all_but_urgent = all;
    sigdelset(&all_but_urgent, SIGURG);
    sigset_t *masks[] = {&none, &urgent, &all_but_urgent, &all, &none};
    for (int i = 1; i < 5; i++) {
        CHECK(pthread_sigmask(SIG_SETMASK, masks[i], &old) == 0, "pthread_sigmask failed");
        CHECK(sigismember(&old, SIGURG) == sigismember(masks[i - 1], SIGURG), "wrong old mask");
        pthread_join(start(check_inherited, masks[i]), NULL);
        expect_mask(masks[i], "in the thread that set the mask");
    }
    expect_calls(0, "after changing masks");
}

int main(void) {
    sigemptyset(&none);
    sigemptyset(&urgent);
    sigaddset(&urgent, SIGURG);
    sigprocmask(SIG_SETMASK, &none, NULL);
    for (double end = now() + 1.0; now() < end;) {
        check_signal();
        check_sigaction(SA_RESTART);
        check_sigaction(SA_NODEFER | SA_ONSTACK);
        check_sigaction(SA_RESETHAND);
        check_blocking();
        check_waiting();
        check_masks();
        signal(SIGURG, SIG_DFL);
    }
    puts("ok");
    return 0;
}
