/* Handles every signal that it can, and must get just those that it raises. Then it resets all 64
 * by raw system calls, as sandboxes do, and changes its user id from several threads, for which
 * glibc sends a signal of its own. */
#include "../host.h"

#include <stdatomic.h>
#include <stdint.h>
#include <sys/syscall.h>

static volatile sig_atomic_t calls[NSIG];
static atomic_int is_ending;

static void count(int sig) {
    calls[sig]++;
}

static int is_usable(int sig) {
    return sig != SIGKILL && sig != SIGSTOP && (sig <= SIGSYS || sig >= SIGRTMIN);
}

static void *set_ids(void *arg) {
    for (; !is_ending; work(0.002))
        CHECK(setuid(getuid()) == 0, "setuid: %m");
    return arg;
}

int main(void) {
    for (int sig = 1; sig < NSIG; sig++)
        CHECK(!is_usable(sig) || signal(sig, count) != SIG_ERR, "signal %d was refused", sig);
    for (int sig = 1; sig < NSIG; sig++, work(0.006))
        if (is_usable(sig))
            raise(sig);
    for (int sig = 1; sig < NSIG; sig++) {
        uintptr_t reset[4] = {0}, old[4] = {0};
        CHECK(calls[sig] == is_usable(sig), "signal %d came %d times", sig, (int)calls[sig]);
        /* An older glibc has set its own handlers before main, and never does so again. */
        if (!__GLIBC_PREREQ(2, 34) && sig > SIGSYS && sig < SIGRTMIN)
            continue;
        syscall(SYS_rt_sigaction, sig, reset, old, sizeof(uint64_t));
        CHECK(!is_usable(sig) || old[0] == (uintptr_t)count, "another handler for signal %d", sig);
    }
    work(0.3);
    pthread_t threads[] = {start(set_ids, NULL), start(set_ids, NULL)};
    work(0.6);
    is_ending = 1;
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    puts("ok");
    return 0;
}
