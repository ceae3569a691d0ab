/* Two threads install alternate signal stacks, which must read back as set. By argument:
 *   full      a handler computes on the stack with 1 KiB of it left
 *   minimal   the stack is as small as the kernel takes, and must stay untouched
 *   overflow  the thread overflows its own stack and recovers in a handler */
#include "../host.h"

#include <alloca.h>
#include <setjmp.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>

/* glibc's MINSIGSTKSZ now depends on the processor; older programs have this value built in. */
enum { ROOMY = 64 * 1024, OLD_MINSIGSTKSZ = 2048, HEADROOM = 1024, FILL = 0x3c };

#define PAGE ((size_t)getpagesize())

static _Thread_local stack_t installed;
static _Thread_local sigjmp_buf recovery;
static _Thread_local volatile sig_atomic_t handled;

static void expect_stack(int flags, const char *when) {
    stack_t seen;
    CHECK(sigaltstack(NULL, &seen) == 0, "sigaltstack: %m");
    CHECK(seen.ss_flags == flags, "the stack has flags %d %s", seen.ss_flags, when);
    CHECK(flags == SS_DISABLE ||
              (seen.ss_sp == installed.ss_sp && seen.ss_size == installed.ss_size),
          "another stack reads back %s", when);
}

/* Installs a stack above a guard page. Returns 0 if the kernel finds it too small. */
static int install(size_t size) {
    char *area = mmap(NULL, PAGE + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(area != MAP_FAILED, "mmap: %m");
    CHECK(mprotect(area + PAGE, size, PROT_READ | PROT_WRITE) == 0, "mprotect: %m");
    installed = (stack_t){.ss_sp = memset(area + PAGE, FILL, size), .ss_size = size};
    stack_t old;
    if (sigaltstack(&installed, &old) != 0) {
        CHECK(errno == ENOMEM && size < ROOMY, "sigaltstack: %m");
        fprintf(stderr, "not exercised: a signal stack of %zu bytes\n", size);
        return 0;
    }
    CHECK(old.ss_flags == SS_DISABLE, "a stack was installed already");
    expect_stack(0, "once installed");
    return 1;
}

static void uninstall(void) {
    expect_stack(0, "after use");
    CHECK(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0, "sigaltstack: %m");
    munmap((char *)installed.ss_sp - PAGE, PAGE + installed.ss_size);
    work(0.05);
    expect_stack(SS_DISABLE, "once disabled");
}

/* The bytes of the alternate stack that are left below a frame, which must be on it. */
static size_t room_below(const void *frame) {
    size_t room = (uintptr_t)frame - (uintptr_t)installed.ss_sp;
    CHECK(room < installed.ss_size, "the handler is not on the alternate stack");
    return room;
}

/* It may allocate because it runs only from raise. */
static void fill_and_compute(int sig) {
    (void)sig;
    expect_stack(SS_ONSTACK, "in the handler");
    CHECK(sigaltstack(&installed, NULL) < 0 && errno == EPERM, "a stack in use was replaced");
    size_t used = room_below(__builtin_frame_address(0)) - HEADROOM - 256;
    volatile char *filler = alloca(used);
    for (size_t i = 0; i < used; i++)
        filler[i] = 0x77;
    work(0.04);
    for (size_t i = 0; i < used; i++)
        CHECK(filler[i] == 0x77, "the handler's frame was overwritten");
    handled = 1;
}

static void use_full(void) {
    install(ROOMY);
    for (double end = now() + 1.0; now() < end;) {
        handled = 0;
        raise(SIGUSR1);
        CHECK(handled, "the handler did not run");
        work(0.02);
    }
    uninstall();
}

static void use_minimal(void) {
    const size_t sizes[] = {OLD_MINSIGSTKSZ, least_signal_stack()};
    for (int i = 0; i < 2; i++) {
        if (!install(sizes[i]))
            continue;
        work(0.5);
        for (size_t j = 0; j < sizes[i]; j++)
            CHECK(((volatile char *)installed.ss_sp)[j] == FILL,
                  "a signal landed on the stack of %zu bytes", sizes[i]);
        uninstall();
    }
}

static void recover(int sig) {
    (void)sig;
    room_below(__builtin_frame_address(0));
    siglongjmp(recovery, 1);
}

/* Slow, so that samples come near the end of the stack. A fault in malloc would keep its lock. */
__attribute__((noinline)) static int descend(int depth) {
    volatile char frame[256];
    frame[0] = 1;
    spin(5000);
    int below = depth > 0 ? descend(depth - 1) : 0;
    return below + frame[0];
}

static void overflow_once(void) {
    if (sigsetjmp(recovery, 1) == 0)
        CHECK(descend(1 << 20) < 0, "the stack never overflowed");
}

static void use_overflow(void) {
    install(ROOMY);
    for (double end = now() + 1.0; now() < end;) {
        overflow_once();
        expect_stack(0, "after leaving the handler");
        work(0.005);
    }
    uninstall();
}

static void (*use)(void);

static void *run(void *arg) {
    expect_stack(SS_DISABLE, "at first");
    work(0.1); /* Also gets lazy symbol binding done, which needs much stack. */
    expect_stack(SS_DISABLE, "after computing");
    use();
    return arg;
}

int main(int argc, char **argv) {
    (void)argc;
    struct sigaction action = {.sa_flags = SA_ONSTACK};
    if (has_argument(argv, "overflow")) {
        struct rlimit limit = {256 * 1024, 256 * 1024};
        CHECK(setrlimit(RLIMIT_STACK, &limit) == 0, "setrlimit: %m");
        action.sa_handler = recover;
        sigaction(SIGSEGV, &action, NULL);
        use = use_overflow;
    } else if (has_argument(argv, "minimal")) {
        use = use_minimal;
    } else {
        action.sa_handler = fill_and_compute;
        sigaction(SIGUSR1, &action, NULL);
        use = use_full;
    }
    pthread_t thread = start_with_stack(run, NULL, 48 * 1024 + PTHREAD_STACK_MIN);
    run(NULL);
    pthread_join(thread, NULL);
    puts("ok");
    return 0;
}
