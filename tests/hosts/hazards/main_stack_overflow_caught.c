/* The main thread recurses until its stack overflows, computing in its last few frames, and
 * recovers in a SIGSEGV handler on an alternate stack, as language runtimes do. Every round must
 * overflow at the same depth and address. */
#include "../host.h"

#include <limits.h>
#include <setjmp.h>
#include <sys/resource.h>

enum { STACK_LIMIT = 8 << 20, SLOW_FRAMES = 12 };

static sigjmp_buf recovery;
static void *volatile fault_address;
static volatile long deepest, slow_from = LONG_MAX;

static void on_overflow(int sig, siginfo_t *info, void *context) {
    (void)sig;
    (void)context;
    fault_address = info->si_addr;
    siglongjmp(recovery, 1);
}

__attribute__((noinline)) static long descend(long depth) {
    volatile long mine = depth;
    deepest = depth;
    if (depth == LONG_MAX)
        return 0;
    if (depth >= slow_from)
        for (volatile int spin = 0; spin < 2000000; spin++) {
        }
    long below = descend(depth + 1);
    return below + mine;
}

__attribute__((noinline)) static void overflow(void) {
    if (sigsetjmp(recovery, 1) == 0)
        CHECK(0, "the recursion returned %ld", descend(0));
}

int main(void) {
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_STACK, &limit) == 0, "getrlimit: %m");
    if (limit.rlim_cur > STACK_LIMIT) {
        limit.rlim_cur = STACK_LIMIT;
        CHECK(setrlimit(RLIMIT_STACK, &limit) == 0, "setrlimit: %m");
    }
    static char stack[64 << 10];
    stack_t alternate = {.ss_sp = stack, .ss_size = sizeof stack};
    CHECK(sigaltstack(&alternate, NULL) == 0, "sigaltstack: %m");
    struct sigaction action = {.sa_sigaction = on_overflow, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigaction(SIGSEGV, &action, NULL);
    burn(0.3);

    overflow();
    long depth = deepest;
    void *address = fault_address;
    slow_from = depth - SLOW_FRAMES;
    for (double end = now() + 1.2; now() < end;) {
        overflow();
        CHECK(deepest == depth && fault_address == address,
              "overflowed at depth %ld and %p, but first at %ld and %p", deepest, fault_address,
              depth, address);
    }
    puts("ok");
    return 0;
}
