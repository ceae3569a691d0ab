#include "probes/seccomp/system_calls.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#define CALL(name, ...) \
    { #name, SYS_##name, __VA_ARGS__ }
/* For a call that processors spell differently. */
#define NAMED_CALL(purpose, is_required, ...) SPELT_CALL(purpose, is_required, __VA_ARGS__)
#define SPELT_CALL(purpose, is_required, name, ...) CALL(name, purpose, is_required, {__VA_ARGS__})

enum { NO_FD = -1, NO_PID = INT32_MAX, REQUIRED = true, OPTIONAL = false };

/* The flags are the real ones, since filters test those. Descriptors, ids and pointers are bad, so
 * that nothing comes of the calls. */
const struct seccomp_call seccomp_calls[] = {
    /* All that hooks, handlers, a fork's child and a program that the host starts may call. */
    CALL(ppoll, FOR_PROBES, REQUIRED, {0, 1}),
    CALL(rt_sigprocmask, FOR_PROBES, REQUIRED, {SIG_SETMASK, 0, 0, 8}),
    CALL(rt_sigaction, FOR_PROBES, REQUIRED, {SAMPLE_SIGNAL, 0, 0, 8}),
    CALL(getpid, FOR_PROBES, REQUIRED),
    CALL(kill, FOR_PROBES, OPTIONAL, {NO_PID, SIGURG}),
    CALL(kill, FOR_PROBES, OPTIONAL, {NO_PID, 0}),
    CALL(rt_sigreturn, FOR_PROBES, REQUIRED),
    CALL(rt_sigpending, FOR_PROBES, OPTIONAL, {0, 8}),
    CALL(nanosleep, FOR_PROBES, OPTIONAL),
    CALL(sigaltstack, FOR_PROBES, REQUIRED),
    CALL(timer_create, FOR_PROBES, OPTIONAL, {CLOCK_THREAD_CPUTIME_ID}),
    CALL(timer_settime, FOR_PROBES, OPTIONAL, {-1}),
    CALL(timer_delete, FOR_PROBES, REQUIRED, {-1}),
    CALL(clock_gettime, FOR_PROBES, OPTIONAL, {CLOCK_THREAD_CPUTIME_ID}),
    CALL(process_vm_readv, FOR_PROBES, OPTIONAL, {NO_PID, 0, 1, 0, 1}),
    CALL(getppid, FOR_PROBES, OPTIONAL),
    CALL(gettid, FOR_PROBES, REQUIRED),
    CALL(geteuid, FOR_PROBES, OPTIONAL),
    CALL(prctl, FOR_PROBES, OPTIONAL, {PR_GET_NAME}),
    CALL(prctl, FOR_PROBES, OPTIONAL, {PR_SET_PTRACER, NO_PID}),
    CALL(mmap, FOR_PROBES, REQUIRED, {0, 0, PROT_READ | PROT_WRITE, MAP_SHARED, NO_FD}),
    CALL(mmap, FOR_PROBES, REQUIRED,
         {0, 0, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE,
          NO_FD}),
    CALL(mmap, FOR_PROBES, OPTIONAL,
         {0, 0, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, NO_FD}),
    CALL(munmap, FOR_PROBES, OPTIONAL),
    CALL(munlock, FOR_PROBES, OPTIONAL),
    CALL(mprotect, FOR_PROBES, OPTIONAL, {0, 0, PROT_READ | PROT_WRITE}),
    CALL(madvise, FOR_PROBES, REQUIRED, {0, 0, MADV_WIPEONFORK}),
    CALL(madvise, FOR_PROBES, OPTIONAL, {0, 0, MADV_DONTFORK}),
    CALL(madvise, FOR_PROBES, OPTIONAL, {0, 0, MADV_NOHUGEPAGE}),
    CALL(futex, FOR_PROBES, OPTIONAL, {1, FUTEX_WAIT}),
    CALL(getrlimit, FOR_PROBES, OPTIONAL, {RLIMIT_STACK}),
    CALL(prlimit64, FOR_PROBES, OPTIONAL, {0, RLIMIT_NOFILE}),
    CALL(getrandom, FOR_PROBES, OPTIONAL, {0, 0, GRND_NONBLOCK}),
    CALL(memfd_create, FOR_PROBES, OPTIONAL, {0, MFD_CLOEXEC | MFD_ALLOW_SEALING}),
    CALL(ftruncate, FOR_PROBES, OPTIONAL, {NO_FD}),
    CALL(fcntl, FOR_PROBES, OPTIONAL,
         {NO_FD, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL}),
    CALL(fcntl, FOR_PROBES, OPTIONAL, {NO_FD, F_GET_SEALS}),
    CALL(newfstatat, FOR_PROBES, OPTIONAL, {NO_FD, 0, 0, AT_EMPTY_PATH}),
    CALL(fcntl, FOR_PROBES, OPTIONAL, {NO_FD, F_GETFL}),
    CALL(close, FOR_PROBES, REQUIRED, {NO_FD}),
    CALL(socket, FOR_PROBES, REQUIRED, {AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK}),
    CALL(bind, FOR_PROBES, OPTIONAL, {NO_FD}),
    CALL(connect, FOR_PROBES, REQUIRED, {NO_FD}),
    CALL(getsockopt, FOR_PROBES, REQUIRED, {NO_FD, SOL_SOCKET, SO_PEERCRED}),
    CALL(sendmsg, FOR_PROBES, REQUIRED, {NO_FD, 0, MSG_NOSIGNAL}),
    CALL(read, FOR_PROBES, OPTIONAL, {NO_FD}),
    NAMED_CALL(FOR_PROBES, OPTIONAL, CPU_READLINK(0, 0, 1)),
    CALL(newfstatat, FOR_PROBES, OPTIONAL, {AT_FDCWD, 0, 0, AT_SYMLINK_NOFOLLOW}),

    /* Making the socket and starting the collector. */
    NAMED_CALL(FOR_START, REQUIRED, CPU_ACCESS(0, W_OK)),
#if HAS_LEGACY_CALLS && !__GLIBC_PREREQ(2, 33)
    CALL(lstat, FOR_START, OPTIONAL),
    CALL(stat, FOR_START, OPTIONAL),
    CALL(fstat, FOR_START, OPTIONAL, {NO_FD}),
#endif
    CALL(statfs, FOR_START, OPTIONAL),
    CALL(getcwd, FOR_START, OPTIONAL),
    NAMED_CALL(FOR_START, OPTIONAL, CPU_MKDIR(0, 0700)),
    CALL(openat, FOR_START, OPTIONAL, {AT_FDCWD, 0, O_RDONLY | O_DIRECTORY | O_CLOEXEC}),
    CALL(openat, FOR_START, OPTIONAL, {AT_FDCWD, 0, O_RDWR}),
    CALL(flock, FOR_START, OPTIONAL, {NO_FD, LOCK_EX | LOCK_NB}),
    NAMED_CALL(FOR_START, OPTIONAL, CPU_UNLINK(0)),
    CALL(fchmod, FOR_START, OPTIONAL, {NO_FD, 0600}),
    CALL(bind, FOR_START, REQUIRED, {NO_FD}),
    CALL(listen, FOR_START, REQUIRED, {NO_FD}),
    CALL(prctl, FOR_START, OPTIONAL, {PR_GET_CHILD_SUBREAPER}),
    CALL(prctl, FOR_START, OPTIONAL, {PR_SET_NAME}),
    CALL(clone, FOR_START, REQUIRED, {CLONE_VM | CLONE_VFORK | SIGCHLD}),
    CALL(exit, FOR_START, REQUIRED),
    CALL(setsid, FOR_START, OPTIONAL),
    CALL(chdir, FOR_START, OPTIONAL),
    CALL(fcntl, FOR_START, REQUIRED, {NO_FD, F_DUPFD}),
    NAMED_CALL(FOR_START, REQUIRED, CPU_DUP2(NO_FD, NO_FD)),
    CALL(close_range, FOR_START, OPTIONAL, {1, 0}),
    CALL(execve, FOR_START, REQUIRED),

    /* The collector inherits the filter, and could not report what killed it. The calls that it can
       do without, it tries for itself. */
    CALL(epoll_create1, FOR_START, REQUIRED, {O_CLOEXEC}),
    CALL(epoll_ctl, FOR_START, REQUIRED, {NO_FD}),
    NAMED_CALL(FOR_START, REQUIRED, CPU_EPOLL_WAIT(NO_FD)),
    NAMED_CALL(FOR_START, REQUIRED, CPU_POLL(0, 1)),
    CALL(accept4, FOR_START, REQUIRED, {NO_FD, 0, 0, SOCK_CLOEXEC | SOCK_NONBLOCK}),
    CALL(recvmsg, FOR_START, REQUIRED, {NO_FD}),
    CALL(recvfrom, FOR_START, REQUIRED, {NO_FD}),
    CALL(sendto, FOR_START, REQUIRED, {NO_FD}),
    CALL(pread64, FOR_START, REQUIRED, {NO_FD}),
    CALL(getdents64, FOR_START, OPTIONAL, {NO_FD}),
    CALL(lseek, FOR_START, OPTIONAL, {NO_FD}),
    CALL(socketpair, FOR_START, OPTIONAL, {AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC}),
    CALL(pipe2, FOR_START, OPTIONAL),
    CALL(clone3, FOR_START, OPTIONAL),
    CALL(clock_getres, FOR_START, OPTIONAL),
    CALL(mremap, FOR_START, OPTIONAL, {1}),
    CALL(sysinfo, FOR_START, OPTIONAL),

    CALL(openat, FOR_OUTPUT, OPTIONAL,
         {AT_FDCWD, 0, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666}),
    CALL(fdatasync, FOR_OUTPUT, OPTIONAL, {NO_FD}),
    NAMED_CALL(FOR_OUTPUT, OPTIONAL, CPU_RENAME(0, 0)),
    {.purpose = FOR_NOTHING},
};
