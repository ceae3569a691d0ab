/* usage: filtered kill|trap|refuse NUMBER[,NUMBER...] [hooked] [start | COMMAND...]
 * Sets a seccomp filter against those calls, by a system call that no library sees unless "hooked".
 * Then it execs the command, or with "start" calls proftop_start and prints what that said. */
#include "../host.h"

#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>

#include "probes/cpu/cpu.h"

enum { MOST_CALLS = 32 };

static void call_api(void) {
    int (*start_probes)(const void *) = dlsym(RTLD_DEFAULT, "proftop_start");
    const char *(*start_error)(void) = dlsym(RTLD_DEFAULT, "proftop_start_error");
    CHECK(start_probes && start_error, "the library is not loaded");
    start_probes(NULL);
    work(0.05);
    puts(start_error());
}

int main(int argc, char **argv) {
    CHECK(argc > 3, "too few arguments");
    unsigned action = argv[1][0] == 'k'   ? SECCOMP_RET_KILL_PROCESS
                      : argv[1][0] == 't' ? SECCOMP_RET_TRAP
                                          : SECCOMP_RET_ERRNO | EPERM;
    struct sock_filter code[2 * MOST_CALLS + 2] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
    unsigned short length = 1;
    for (const char *word; length < 2 * MOST_CALLS && (word = strsep(&argv[2], ","));) {
        unsigned number = (unsigned)strtoul(word, NULL, 10);
        code[length++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1);
        code[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, action);
    }
    code[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    struct sock_fprog program = {length, code};
    int is_hooked = strcmp(argv[3], "hooked") == 0;
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0, "prctl: %m");
    CHECK((is_hooked ? prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program, 0, 0)
                     : cpu_syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, (long)&program, 0, 0,
                                   0)) == 0,
          "the filter was refused");
    argv += 3 + is_hooked;
    if (strcmp(argv[0], "start") == 0) {
        call_api();
        return 0;
    }
    execvp(argv[0], argv);
    CHECK(0, "%s: %m", argv[0]);
}
