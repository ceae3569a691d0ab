/* Runs guest code whose system calls the kernel turns into SIGSYS, as Wine does; only libc's code
 * is exempt. The handler must see each of the guest's calls, and no other. */
#include "../host.h"
#include "../processor.h"

#include <link.h>
#include <sys/prctl.h>
#include <ucontext.h>

#ifndef PR_SET_SYSCALL_USER_DISPATCH
enum { PR_SET_SYSCALL_USER_DISPATCH = 59, PR_SYS_DISPATCH_ON = 1 };
enum { SYSCALL_DISPATCH_FILTER_ALLOW, SYSCALL_DISPATCH_FILTER_BLOCK };
#endif

enum { GUEST_CALL = 0x1234 };

struct range {
    unsigned long start, size;
};

static volatile char selector = SYSCALL_DISPATCH_FILTER_ALLOW;
static volatile long emulated;

static void on_trapped_call(int sig, siginfo_t *info, void *context) {
    (void)sig;
    char before = selector;
    selector = SYSCALL_DISPATCH_FILTER_ALLOW;
    CHECK(info->si_syscall == GUEST_CALL,
          "trapped system call %d at %p, which the guest never makes", info->si_syscall,
          info->si_call_addr);
    CALL_RESULT((ucontext_t *)context) = CALL_ARGUMENT((ucontext_t *)context) * 3;
    emulated++;
    selector = before;
}

__attribute__((noinline)) static long run_guest(long argument) {
    selector = SYSCALL_DISPATCH_FILTER_BLOCK;
    for (volatile int spin = 0; spin < 200000; spin++) {
    }
    long result = cpu_syscall(GUEST_CALL, argument, 0, 0, 0, 0, 0);
    selector = SYSCALL_DISPATCH_FILTER_ALLOW;
    return result;
}

static int find_libc_code(struct dl_phdr_info *module, size_t size, void *found) {
    (void)size;
    /* The one that returns from a signal handler. */
    if (!strstr(module->dlpi_name, __GLIBC_PREREQ(2, 34) ? "/libc.so" : "/libpthread.so"))
        return 0;
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X)) {
            *(struct range *)found =
                (struct range){module->dlpi_addr + segment->p_vaddr, segment->p_memsz};
            return 1;
        }
    }
    return 0;
}

int main(void) {
    struct range libc;
    CHECK(dl_iterate_phdr(find_libc_code, &libc), "libc's code was not found");
    struct sigaction action = {.sa_sigaction = on_trapped_call, .sa_flags = SA_SIGINFO};
    sigaction(SIGSYS, &action, NULL);
    burn(0.3);

    if (prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, libc.start, libc.size, &selector) !=
        0) {
        CHECK(errno == EINVAL, "prctl: %m");
        fputs("not exercised: the kernel has no syscall user dispatch\n", stderr);
        puts("ok");
        return 0;
    }
    double end = now() + 1.2;
    for (long i = 1; now() < end; i++) {
        CHECK(run_guest(i) == i * 3, "the guest's call %ld got a wrong result", i);
        CHECK(emulated == i, "%ld calls emulated, expected %ld", emulated, i);
    }
    puts("ok");
    return 0;
}
