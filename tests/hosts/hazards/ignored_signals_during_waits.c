/* One thread waits in many ways while the process gets a storm of SIGWINCH, which it ignores. As
 * the main thread blocks that signal, the kernel wakes the waiter for each, and then resumes its
 * wait unseen. No wait may fail with EINTR. With "profil", libc has set a handler by itself. */
#include "waits.h"

#include <sched.h>

static sigset_t for_the_waiter;
static _Atomic bool is_done;
static int waits_cut;
static bool has_hidden_handler;

static void *run_waiter(void *arg) {
    pthread_sigmask(SIG_UNBLOCK, &for_the_waiter, NULL);
    waits_cut = wait_in_turns(1.3, !has_hidden_handler);
    is_done = true;
    return arg;
}

int main(int argc, char **argv) {
    (void)argc;
    static unsigned short counts[16];
    if ((has_hidden_handler = has_argument(argv, "profil"))) {
        profil(counts, sizeof counts, 0, 1);
        setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
    }
    burn(0.2);
    sigemptyset(&for_the_waiter);
    sigaddset(&for_the_waiter, SIGWINCH);
    sigaddset(&for_the_waiter, SIGALRM);
    pthread_sigmask(SIG_BLOCK, &for_the_waiter, NULL);
    pthread_t waiter = start(run_waiter, NULL);
    while (!is_done) {
        kill(getpid(), SIGWINCH);
        sched_yield();
    }
    pthread_join(waiter, NULL);
    CHECK(waits_cut == 0, "an ignored signal ended %d waits", waits_cut);
    puts("ok");
    return 0;
}
