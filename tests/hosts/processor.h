/* What hosts must spell differently on each processor. */
#pragma once

#include "probes/cpu/cpu.h"

#include <signal.h>
#include <unistd.h>

#if defined __x86_64__

#define FLOAT_REGISTER "x"
#define CALL_ARGUMENT(context) ((context)->uc_mcontext.gregs[REG_RDI])
#define CALL_RESULT(context) ((context)->uc_mcontext.gregs[REG_RAX])
#define RAW_FORK() syscall(SYS_fork)
#define RAW_POLL(fds, count, milliseconds) syscall(SYS_poll, fds, count, (long)(milliseconds))
#define RAW_PAUSE(...) syscall(SYS_pause, 1L, 2L, 3L, __VA_ARGS__)

#elif defined __aarch64__

#define FLOAT_REGISTER "w"
#define CALL_ARGUMENT(context) ((context)->uc_mcontext.regs[0])
#define CALL_RESULT(context) ((context)->uc_mcontext.regs[0])
#define RAW_FORK() syscall(SYS_clone, (long)SIGCHLD, 0L, 0L, 0L, 0L)
#define RAW_POLL(fds, count, milliseconds) \
    syscall(SYS_ppoll, fds, count, &(struct timespec){0, (milliseconds)*1000000L}, 0L, 0L)
#define RAW_PAUSE(...) syscall(SYS_ppoll, 0L, 0L, 0L, 0L, __VA_ARGS__)

#endif
