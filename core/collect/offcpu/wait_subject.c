#include "core/collect/offcpu/wait_subject.h"

#include "core/base/text.h"
#include "core/collect/offcpu/wait_states.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>

enum { MAX_POLL_ENTRIES = 256, MAX_SELECT_BITS = 16384 };

struct reading_call {
    const struct process *process;
    struct thread *thread;
    const uint64_t *arguments;
    enum thread_state state;
    struct wait_subject *subject;
};

static bool read_memory(const struct reading_call *call, uint64_t address, void *bytes,
                        size_t size) {
    return proc_read_memory(thread_call_tid(call->process, call->thread), address, bytes, size) ==
           (ssize_t)size;
}

static bool read_link(const struct reading_call *call, uint64_t fd, struct fd_link *link) {
    return fd_read_link(call->thread->files.tid, (int)fd, link);
}

struct channel {
    char name[64];
};

/* The kernel function that the thread sleeps in. */
static struct channel read_channel(const struct reading_call *call) {
    struct channel channel = {""};
    proc_read_wait_channel(&call->thread->files, channel.name, sizeof channel.name);
    return channel;
}

static bool is_pipe_channel(const struct channel *channel) {
    return strstr(channel->name, "pipe") || strstr(channel->name, "fifo") ||
           strstr(channel->name, "wait_for_partner") || strstr(channel->name, "wait_for_space");
}

static void add_member(struct wait_subject *subject, struct wait_member member, const char *link) {
    member.link = subject->links.count;
    buffer_add(&subject->links, link, strlen(link) + 1);
    subject->members[subject->count++] = member;
}

/* A file that is waited for in a pipe's code is a FIFO. */
static bool is_fifo(const struct reading_call *call, const char *link) {
    if (link[0] != '/' || call->state == STATE_DISK)
        return false;
    struct channel channel = read_channel(call);
    return is_pipe_channel(&channel);
}

static void take_link(const struct reading_call *call, uint64_t fd, const char *link,
                      bool is_writing) {
    call->subject->kind = SUBJECT_DESCRIPTOR;
    add_member(call->subject, (struct wait_member){(int)fd, 0, is_writing, is_fifo(call, link)},
               link);
}

static void take_descriptor(const struct reading_call *call, uint64_t fd, bool is_writing) {
    struct fd_link link;
    if (read_link(call, fd, &link))
        take_link(call, fd, link.text, is_writing);
}

static void take_fixed(const struct reading_call *call, const char *text, bool is_for_work) {
    call->subject->kind = SUBJECT_FIXED;
    call->subject->fixed_text = text;
    call->subject->is_for_work = is_for_work;
}

static void take_address(const struct reading_call *call, uint64_t address, uint64_t size) {
    struct wait_subject *subject = call->subject;
    subject->address = (struct sockaddr_storage){0};
    subject->address_size = MIN((uint32_t)size, sizeof subject->address);
    if (address && read_memory(call, address, &subject->address, subject->address_size))
        subject->kind = SUBJECT_ADDRESS;
}

static void of_input(const struct reading_call *call) {
    take_descriptor(call, call->arguments[0], false);
}

static void of_output(const struct reading_call *call) {
    take_descriptor(call, call->arguments[0], true);
}

static void of_vmsplice(const struct reading_call *call) {
    mode_t access = fd_access(call->thread->files.tid, (int)call->arguments[0]);
    take_descriptor(call, call->arguments[0], access & S_IWUSR);
}

static void of_connect(const struct reading_call *call) {
    take_address(call, call->arguments[1], call->arguments[2]);
}

/* Of datagrams with an address, only those for a Unix socket wait for their receiver. */
static void of_sendto(const struct reading_call *call) {
    take_address(call, call->arguments[4], call->arguments[5]);
    if (call->subject->address.ss_family != AF_UNIX)
        of_output(call);
}

/* A call that moves data waits at one of its two ends: for the disk, at the one that is a file; in
 * a pipe's code, at the one that is a pipe; otherwise at the one that is neither. */
static void take_either_end(const struct reading_call *call, uint64_t in, uint64_t out) {
    struct fd_link from, to;
    if (!read_link(call, in, &from) || !read_link(call, out, &to))
        return;
    struct channel channel = read_channel(call);
    bool is_writing;
    if (call->state == STATE_DISK)
        is_writing = from.text[0] != '/';
    else if (is_pipe_channel(&channel))
        is_writing = strstr(channel.name, "writ") || strstr(channel.name, "opipe") ||
                     strstr(channel.name, "space");
    else
        is_writing = !fd_link_inode(to.text, "pipe") && !fd_link_inode(from.text, "socket");
    take_link(call, is_writing ? out : in, is_writing ? to.text : from.text, is_writing);
}

static void of_sendfile(const struct reading_call *call) {
    take_either_end(call, call->arguments[1], call->arguments[0]);
}

static void of_splice(const struct reading_call *call) {
    take_either_end(call, call->arguments[0], call->arguments[2]);
}

static void of_tee(const struct reading_call *call) {
    take_either_end(call, call->arguments[0], call->arguments[1]);
}

static void of_flock(const struct reading_call *call) {
    of_input(call);
    if (call->subject->count)
        call->subject->kind = SUBJECT_FILE_LOCK;
}

static void of_fcntl(const struct reading_call *call) {
    int command = (int)call->arguments[1];
    (command == F_SETLKW || command == F_OFD_SETLKW ? of_flock : of_input)(call);
}

/* A regular file is always ready, so a path that poll waits for is a FIFO, or the kernel's own. */
void wait_subject_add_polled(struct wait_subject *subject, int fd, const char *link,
                             bool is_writing) {
    bool is_named_pipe = link[0] == '/' && !fd_link_is_device(link);
    if (subject->count < FEW_DESCRIPTORS)
        add_member(subject, (struct wait_member){fd, 0, is_writing, is_named_pipe}, link);
    else
        subject->kind = SUBJECT_MANY;
}

static void take_set(const struct reading_call *call, const struct pollfd *entries, size_t count) {
    struct fd_link link;
    call->subject->kind = !count                     ? SUBJECT_TIME
                          : count <= FEW_DESCRIPTORS ? SUBJECT_SET
                                                     : SUBJECT_MANY;
    for (size_t i = 0; call->subject->kind == SUBJECT_SET && i < count; i++)
        if (read_link(call, (uint64_t)entries[i].fd, &link))
            wait_subject_add_polled(call->subject, entries[i].fd, link.text,
                                    entries[i].events & POLLOUT);
}

static void of_poll(const struct reading_call *call) {
    struct pollfd entries[MAX_POLL_ENTRIES];
    size_t given = (uint32_t)call->arguments[1], count = 0;
    if (given > MAX_POLL_ENTRIES) {
        call->subject->kind = SUBJECT_MANY;
    } else if (!given || read_memory(call, call->arguments[0], entries, given * sizeof *entries)) {
        for (size_t i = 0; i < given; i++)
            if (entries[i].fd >= 0)
                entries[count++] = entries[i];
        take_set(call, entries, count);
    }
}

static void of_select(const struct reading_call *call) {
    enum { WORD_BITS = 64, SETS = 3, WRITE_SET = 1 };
    uint64_t sets[SETS][MAX_SELECT_BITS / WORD_BITS];
    size_t bits = (uint32_t)call->arguments[0], words = (bits + WORD_BITS - 1) / WORD_BITS;
    struct pollfd entries[FEW_DESCRIPTORS + 1];
    size_t count = 0;
    if (bits > MAX_SELECT_BITS) {
        call->subject->kind = SUBJECT_MANY;
        return;
    }
    for (size_t set = 0; set < SETS; set++) {
        uint64_t address = call->arguments[1 + set];
        memset(sets[set], 0, words * sizeof **sets);
        if (address && words && !read_memory(call, address, sets[set], words * sizeof **sets))
            return;
    }
    for (size_t fd = 0; fd < bits && count < COUNT_OF(entries); fd++) {
        size_t word = fd / WORD_BITS;
        uint64_t bit = UINT64_C(1) << fd % WORD_BITS;
        if ((sets[0][word] | sets[1][word] | sets[2][word]) & bit)
            entries[count++] =
                (struct pollfd){(int)fd, sets[WRITE_SET][word] & bit ? POLLOUT : POLLIN};
    }
    take_set(call, entries, count);
}

static void take_id(const struct reading_call *call, enum subject_kind kind, int id) {
    call->subject->kind = kind;
    call->subject->id = id;
}

static void of_epoll(const struct reading_call *call) {
    take_id(call, SUBJECT_EPOLL, (int)call->arguments[0]);
    call->subject->is_epoll = true;
}

static void of_sleep(const struct reading_call *call) {
    call->subject->kind = SUBJECT_TIME;
}

/* After a stop, a timed call goes on under this number, with its own arguments still in place. */
static void of_restart(const struct reading_call *call) {
    struct channel channel = read_channel(call);
    if (wait_state_of_channel(channel.name) == STATE_POLL)
        of_poll(call);
    else if (wait_state_of_channel(channel.name) != STATE_FUTEX)
        of_sleep(call);
}

static void of_wait4(const struct reading_call *call) {
    int pid = (int)call->arguments[0];
    take_id(call, SUBJECT_CHILD, pid > 0 ? pid : ANY_CHILD);
}

static void of_waitid(const struct reading_call *call) {
    enum { BY_PID = 1, BY_PIDFD = 3 };
    if (call->arguments[0] == BY_PIDFD)
        take_descriptor(call, call->arguments[1], false);
    else
        take_id(call, SUBJECT_CHILD,
                call->arguments[0] == BY_PID ? (int)call->arguments[1] : ANY_CHILD);
}

static void of_vfork(const struct reading_call *call) {
    take_id(call, SUBJECT_CHILD, NEWEST_CHILD);
}

/* A join waits for the word that holds the thread's id to be cleared. Whether this futex wait is a
 * join is known only once the stack is. */
static void of_futex(const struct reading_call *call) {
    take_id(call, SUBJECT_THREAD, (int)call->arguments[2]);
}

static void take_path(const struct reading_call *call, int folder, uint64_t address) {
    char name[PATH_MAX];
    struct fd_link base = {""};
    struct buffer path = {0};
    ssize_t got =
        proc_read_memory(thread_call_tid(call->process, call->thread), address, name, sizeof name);
    if (got <= 0 || !memchr(name, '\0', (size_t)got))
        return;
    if (name[0] != '/' && folder == AT_FDCWD)
        fd_read_directory(call->thread->files.tid, &base);
    else if (name[0] != '/')
        read_link(call, (uint64_t)folder, &base);
    bool needs_slash = base.text[0] && name[0] && !text_ends_with(base.text, "/");
    buffer_format(&path, "%s%s%s", base.text, needs_slash ? "/" : "",
                  base.text[0] && text_starts_with(name, "./") ? name + 2 : name);
    call->subject->kind = SUBJECT_PATH;
    add_member(call->subject, (struct wait_member){-1, .is_fifo = is_fifo(call, path.items)},
               path.items);
    array_free(&path);
}

static void of_path(const struct reading_call *call) {
    take_path(call, AT_FDCWD, call->arguments[0]);
}

static void of_path_at(const struct reading_call *call) {
    take_path(call, (int)call->arguments[0], call->arguments[1]);
}

static void note_open_flags(const struct reading_call *call, uint64_t flags) {
    call->subject->members[0].is_writing = (flags & O_ACCMODE) != O_RDONLY;
}

static void of_open(const struct reading_call *call) {
    of_path(call);
    note_open_flags(call, call->arguments[1]);
}

static void of_open_at(const struct reading_call *call) {
    of_path_at(call);
    note_open_flags(call, call->arguments[2]);
}

enum { MAX_CALLS_OF_A_SHAPE = 20 };

/* The calls, by where their subject is found. The first of a row may be 0, which is read. */
static const struct {
    void (*read)(const struct reading_call *call);
    long calls[MAX_CALLS_OF_A_SHAPE];
} shapes[] = {
    {of_futex, {SYS_futex}},
    {of_epoll, {LEGACY_CALL(epoll_wait), SYS_epoll_pwait, SYS_epoll_pwait2}},
    {of_poll, {LEGACY_CALL(poll), SYS_ppoll}},
    {of_select, {LEGACY_CALL(select), SYS_pselect6}},
    {of_sleep, {SYS_nanosleep, SYS_clock_nanosleep}},
    {of_restart, {SYS_restart_syscall}},
    {of_input,
     {SYS_read, SYS_readv, SYS_pread64, SYS_preadv, SYS_preadv2, SYS_recvfrom, SYS_recvmsg,
      SYS_recvmmsg, SYS_accept, SYS_accept4, SYS_io_uring_enter, SYS_ioctl, SYS_getdents64,
      SYS_fstat, SYS_fstatfs, SYS_readahead, SYS_lseek}},
    {of_output,
     {SYS_write, SYS_writev, SYS_pwrite64, SYS_pwritev, SYS_pwritev2, SYS_sendmsg, SYS_sendmmsg,
      SYS_fsync, SYS_fdatasync, SYS_syncfs, SYS_sync_file_range, SYS_ftruncate, SYS_fallocate,
      SYS_fchmod, SYS_fchown}},
    {of_sendto, {SYS_sendto}},
    {of_connect, {SYS_connect}},
    {of_sendfile, {SYS_sendfile}},
    {of_splice, {SYS_splice, SYS_copy_file_range}},
    {of_tee, {SYS_tee}},
    {of_vmsplice, {SYS_vmsplice}},
    {of_flock, {SYS_flock}},
    {of_fcntl, {SYS_fcntl}},
    {of_wait4, {SYS_wait4}},
    {of_waitid, {SYS_waitid}},
    {of_vfork, {LEGACY_CALL(vfork), SYS_clone, SYS_clone3}},
    {of_open, {LEGACY_CALL(open)}},
    {of_open_at, {SYS_openat}},
    {of_path,
     {LEGACY_CALL(creat), LEGACY_CALL(stat), LEGACY_CALL(lstat), SYS_statfs, LEGACY_CALL(access),
      LEGACY_CALL(readlink), LEGACY_CALL(unlink), LEGACY_CALL(rename), LEGACY_CALL(link),
      LEGACY_CALL(mkdir), LEGACY_CALL(rmdir), SYS_truncate, SYS_chdir, LEGACY_CALL(chmod),
      LEGACY_CALL(chown), SYS_execve}},
    {of_path_at,
     {SYS_newfstatat, SYS_statx, SYS_faccessat, SYS_readlinkat, SYS_unlinkat, SYS_renameat,
      SYS_renameat2, SYS_linkat, SYS_mkdirat, SYS_fchmodat, SYS_fchownat, SYS_openat2,
      SYS_faccessat2}},
};

static const struct {
    long call;
    const char *text;
    bool is_for_work;
} fixed_subjects[] = {
    {SYS_msgrcv, "message queue", true},  {SYS_mq_timedreceive, "message queue", true},
    {SYS_msgsnd, "message queue", false}, {SYS_mq_timedsend, "message queue", false},
    {SYS_semop, "semaphore set", true},   {SYS_semtimedop, "semaphore set", true},
    {SYS_io_getevents, "aio", true},      {SYS_sync, "all files", false},
    {SYS_msync, "mapped file", false},
};

void wait_subject_read(const struct process *process, struct thread *thread,
                       const struct blocked_call *call, enum thread_state state,
                       struct wait_subject *subject) {
    struct reading_call reading = {process, thread, call->arguments, state, subject};
    subject->kind = SUBJECT_NONE;
    subject->id = 0;
    subject->is_epoll = false;
    subject->count = subject->links.count = 0;
    if (state == STATE_STOPPED)
        return;
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        for (size_t k = 0; k < MAX_CALLS_OF_A_SHAPE && (k == 0 || shapes[i].calls[k]); k++)
            if (shapes[i].calls[k] == call->number) {
                shapes[i].read(&reading);
                return;
            }
    for (size_t i = 0; i < COUNT_OF(fixed_subjects); i++)
        if (fixed_subjects[i].call == call->number)
            take_fixed(&reading, fixed_subjects[i].text, fixed_subjects[i].is_for_work);
    if (call->number < 0 && state == STATE_DISK)
        take_fixed(&reading, "page fault", false);
}

uint64_t wait_subject_hash(const struct wait_subject *subject) {
    return subject->count ? map_hash(subject->links.items, subject->links.count) : 0;
}
