/* Leaves a SIGSEGV handler on an alternate stack by _longjmp, which restores no mask: with
 * SA_NODEFER and an empty sa_mask there is none to restore. No signal may be blocked afterwards,
 * and the program's own SIGURG must still reach its handler. */
#include "../host.h"

#include <setjmp.h>
#include <sys/mman.h>

static jmp_buf recovery;
static volatile sig_atomic_t urgent_signals;

static void on_fault(int sig) {
    (void)sig;
    _longjmp(recovery, 1);
}

static void on_urgent(int sig) {
    (void)sig;
    urgent_signals++;
}

__attribute__((noinline)) static void fault_and_recover(volatile char *trap) {
    if (_setjmp(recovery) == 0) {
        *trap = 1;
        CHECK(0, "the write did not fault");
    }
}

/* Returns 0 for none. */
static int first_blocked_signal(void) {
    sigset_t mask;
    sigprocmask(SIG_BLOCK, NULL, &mask);
    for (int sig = 1; sig < NSIG; sig++)
        if (sigismember(&mask, sig) == 1)
            return sig;
    return 0;
}

int main(void) {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    char *trap = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(trap != MAP_FAILED, "mmap: %m");
    static char stack[64 << 10];
    stack_t alternate = {.ss_sp = stack, .ss_size = sizeof stack};
    CHECK(sigaltstack(&alternate, NULL) == 0, "sigaltstack: %m");
    struct sigaction action = {.sa_handler = on_fault, .sa_flags = SA_NODEFER | SA_ONSTACK};
    sigaction(SIGSEGV, &action, NULL);
    burn(0.3);

    int blocked = 0;
    for (double end = now() + 1.2; now() < end && !blocked;) {
        fault_and_recover(trap);
        burn(0.002);
        blocked = first_blocked_signal();
    }
    sigaction(SIGURG, &(struct sigaction){.sa_handler = on_urgent}, NULL);
    fault_and_recover(trap);
    raise(SIGURG);
    CHECK(!blocked && urgent_signals == 1,
          "signal %d is blocked (0 for none), and SIGURG arrived %d times of 1", blocked,
          urgent_signals);
    puts("ok");
    return 0;
}
