#include "core/collect/perf/buffers.h"

#include "core/base/numbers.h"
#include "core/base/seccomp_trial.h"
#include "core/collect/kernel/descriptor_budget.h"
#include "core/collect/kernel/proc_files.h"
#include "core/cpu/cpu.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

/* Flips the flag `build_id`, which older headers have no name for. */
static void toggle_build_ids(struct perf_event_attr *attributes) {
    enum { BIT = 34 };
    size_t flags = offsetof(struct perf_event_attr, read_format) + sizeof attributes->read_format;
    if (attributes->mmap2)
        ((uint8_t *)attributes)[flags + BIT / 8] ^= 1 << BIT % 8;
}

int perf_open_event(const struct session *session, struct perf_event_attr attributes, pid_t tid,
                    int cpu) {
    attributes.size = sizeof attributes;
    attributes.type = PERF_TYPE_SOFTWARE;
    attributes.sample_type |= PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR |
                              PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_REGS_USER |
                              PERF_SAMPLE_STACK_USER;
    attributes.sample_regs_user = PERF_REGISTER_MASK;
    attributes.sample_id_all = attributes.exclude_hv = attributes.use_clockid = true;
    attributes.exclude_kernel = session->is_perf_user_only;
    attributes.clockid = CLOCK_MONOTONIC;
    toggle_build_ids(&attributes);
    long fd = syscall(SYS_perf_event_open, &attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    /* Linux has had page sizes since 5.11, and build ids since 5.12. */
    if (fd < 0 && errno == EINVAL &&
        (attributes.mmap2 || (attributes.sample_type & SAMPLE_PAGE_SIZE))) {
        toggle_build_ids(&attributes);
        attributes.sample_type &= ~(uint64_t)SAMPLE_PAGE_SIZE;
        fd = syscall(SYS_perf_event_open, &attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    }
    return (int)fd;
}

bool perf_buffer_connect(const struct perf_buffer *buffer, int fd) {
    if (descriptor_budget_allows(fd))
        return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, buffer->fd) == 0;
    errno = EMFILE;
    return false;
}

bool perf_event_has_ended(int fd) {
    return poll(&(struct pollfd){fd}, 1, 0) == 1;
}

void perf_buffers_close(perf_buffers *buffers) {
    array_each (buffer, buffers) {
        munmap(buffer->page, PAGE_BYTES + buffer->data_bytes);
        close(buffer->fd);
    }
    array_free(buffers);
}

/* A buffer belongs to an event on ourselves, so that it outlives any one thread of the host's. */
static int add_buffer(perf_buffers *buffers, struct session *session, int cpu, size_t bytes) {
    struct perf_event_attr attributes = {
        .config = PERF_COUNT_SW_DUMMY, .watermark = true, .wakeup_watermark = (uint32_t)bytes / 3};
    int fd = perf_open_event(session, attributes, 0, cpu);
    if (fd < 0 && !session->is_perf_user_only && !buffers->count) {
        session->is_perf_user_only = true;
        fd = perf_open_event(session, attributes, 0, cpu);
    }
    if (fd < 0)
        return errno == ENODEV ? 0 : errno; /* The CPU is offline. */
    void *page = mmap(NULL, PAGE_BYTES + bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (page == MAP_FAILED) {
        close(fd);
        return ENOMEM;
    }
    array_push(buffers, (struct perf_buffer){fd, cpu, page, bytes});
    return 0;
}

int perf_buffers_open(perf_buffers *buffers, struct session *session, size_t most_bytes,
                      size_t least_bytes) {
    if (!seccomp_trial_survives(SYS_perf_event_open))
        return EPERM;
    int cpus = get_nprocs_conf(), error = ENOMEM;
    for (size_t bytes = most_bytes; error == ENOMEM && bytes >= MAX(least_bytes, PAGE_BYTES);
         bytes /= 2) {
        error = 0;
        for (int cpu = 0; cpu < cpus && !error; cpu++)
            error = add_buffer(buffers, session, cpu, bytes);
        /* A CPU that was left out would skew the profile. */
        if (error)
            perf_buffers_close(buffers);
    }
    array_each (buffer, buffers)
        session->listener.on_perf_buffer(buffer->fd);
    return error;
}
