#include "core/collect/offcpu/wait_states.h"

#include "core/base/memory.h"
#include "probes/protocol/processor.h"

#include <string.h>

enum { MAX_CALLS_OF_A_KIND = 10 };

static const struct {
    enum thread_state state;
    long calls[MAX_CALLS_OF_A_KIND]; /* The first may be 0, which is read. */
    const char *channels[4];
} kinds[] = {
    {STATE_FUTEX, {SYS_futex, SYS_futex_waitv}, {"futex"}},
    {STATE_POLL,
     {LEGACY_CALL(epoll_wait), SYS_epoll_pwait, SYS_epoll_pwait2, LEGACY_CALL(poll), SYS_ppoll,
      LEGACY_CALL(select), SYS_pselect6, SYS_io_getevents, SYS_io_uring_enter},
     {"poll", "select"}},
    {STATE_SLEEP, {SYS_nanosleep, SYS_clock_nanosleep, SYS_restart_syscall}, {"nanosleep"}},
    {STATE_READ,
     {SYS_read, SYS_readv, SYS_pread64, SYS_preadv, SYS_preadv2, SYS_recvfrom, SYS_recvmsg,
      SYS_recvmmsg, SYS_msgrcv, SYS_mq_timedreceive},
     {"read", "wait_data", "wait_for_more_packets"}},
    {STATE_WRITE,
     {SYS_write, SYS_writev, SYS_pwrite64, SYS_pwritev, SYS_pwritev2, SYS_sendto, SYS_sendmsg,
      SYS_sendmmsg, SYS_sendfile, SYS_splice},
     {"write", "wait_memory"}},
    {STATE_ACCEPT, {SYS_accept, SYS_accept4}, {"accept"}},
    {STATE_CONNECT, {SYS_connect}, {"connect"}},
    {STATE_DISK,
     {SYS_fsync, SYS_fdatasync, SYS_sync, SYS_syncfs, SYS_msync, SYS_sync_file_range},
     {0}},
    {STATE_CHILD_WAIT,
     {SYS_wait4, SYS_waitid, LEGACY_CALL(vfork), SYS_clone, SYS_clone3},
     {"do_wait"}},
    {STATE_SIGNAL_WAIT,
     {LEGACY_CALL(pause), SYS_rt_sigsuspend, SYS_rt_sigtimedwait},
     {"sigsuspend", "sigtimedwait", "pause"}},
    {STATE_FILE_LOCK, {SYS_flock, SYS_fcntl}, {"locks_", "setlk"}},
    {STATE_SEMAPHORE, {SYS_semop, SYS_semtimedop}, {"semtimedop"}},
};

enum thread_state wait_state_of_call(long number) {
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        for (size_t k = 0; k < MAX_CALLS_OF_A_KIND && (k == 0 || kinds[i].calls[k]); k++)
            if (kinds[i].calls[k] == number)
                return kinds[i].state;
    return number < 0 ? STATE_WAITING : STATE_SYSCALL;
}

enum thread_state wait_state_of_channel(const char *function) {
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        for (const char *const *part = kinds[i].channels; *part; part++)
            if (strstr(function, *part))
                return kinds[i].state;
    return STATE_WAITING;
}

bool wait_state_may_be_disk(enum thread_state state) {
    return state == STATE_READ || state == STATE_WRITE || state == STATE_SYSCALL ||
           state == STATE_WAITING;
}
