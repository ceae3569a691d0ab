#include "core/collect/perf_events.h"

#include "core/collect/perf_records.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

enum {
    PAGE_BYTES = 4096,
    STACK_BYTES = 65528 - 1024, /* A record's size must fit in 16 bits. */
    /* Each sample takes all of STACK_BYTES. An ordinary user may lock 512 KiB for each CPU. */
    MIN_BUFFER_BYTES = 128 << 10,
    PLAIN_BUFFER_BYTES = 512 << 10,
    ALL_BUFFERS_BYTES = 4 << 20,
};

static int open_event(const struct perf_events *events, pid_t tid, int cpu, size_t buffer_bytes) {
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = PERF_TYPE_SOFTWARE,
        .config = buffer_bytes ? PERF_COUNT_SW_DUMMY : PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = (uint64_t)events->period,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD |
                       PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = cpu_perf_register_mask(),
        .sample_stack_user = STACK_BYTES,
        .sample_id_all = true,
        .exclude_kernel = events->is_user_only,
        .exclude_hv = true,
        .inherit = !buffer_bytes,
        .task = !buffer_bytes,
        .comm = !buffer_bytes,
        .mmap = !buffer_bytes,
        .mmap2 = !buffer_bytes,
        .build_id = true,
        .watermark = true,
        .wakeup_watermark = (uint32_t)buffer_bytes / 3,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
    };
    long fd = syscall(SYS_perf_event_open, &attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0 && errno == EINVAL) {
        attributes.build_id = false; /* Before Linux 5.12 a mapping comes only with its inode. */
        fd = syscall(SYS_perf_event_open, &attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    }
    return (int)fd;
}

/* A buffer belongs to an event on ourselves, so that it outlives any one thread of the host's. */
static bool add_buffer(struct perf_events *events, int cpu, size_t bytes) {
    for (; bytes >= MIN_BUFFER_BYTES; bytes /= 2) {
        int fd = open_event(events, 0, cpu, bytes);
        if (fd < 0 && !events->is_user_only && !events->buffers.count) {
            events->is_user_only = true;
            fd = open_event(events, 0, cpu, bytes);
        }
        if (fd < 0)
            return false;
        void *page = mmap(NULL, PAGE_BYTES + bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        if (page != MAP_FAILED) {
            array_push(&events->buffers, (struct perf_buffer){fd, cpu, page, bytes});
            return true;
        }
        close(fd);
    }
    errno = ENOMEM;
    return false;
}

bool perf_events_open(struct perf_events *events, struct sampler *sampler) {
    int cpus = get_nprocs_conf();
    size_t bytes = PLAIN_BUFFER_BYTES;
    while (2 * bytes * (size_t)cpus <= ALL_BUFFERS_BYTES)
        bytes *= 2;
    events->sampler = sampler;
    events->period = sampler_period_ns(sampler);
    for (int cpu = 0; cpu < cpus; cpu++)
        if (!add_buffer(events, cpu, bytes) && errno != ENODEV)
            break;
    return events->buffers.count;
}

bool perf_events_watch(struct perf_events *events, struct process *process) {
    int cause = ESRCH;
    array_each (thread, &process->threads)
        array_each (buffer, &events->buffers) {
            int fd = open_event(events, (*thread)->task.tid, buffer->cpu, 0);
            if (fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, buffer->fd) == 0) {
                array_push(&events->fds, fd);
                process->has_perf_events = true;
                continue;
            }
            cause = errno == ESRCH ? cause : errno;
            if (fd >= 0)
                close(fd);
            /* Keep descriptors for reading /proc. */
            if (cause == EMFILE && events->fds.count > 512) {
                for (size_t i = 0; i < 512; i++)
                    close(events->fds.items[--events->fds.count]);
                errno = cause;
                return false;
            }
        }
    errno = cause;
    return cause == ESRCH;
}

void perf_events_tune(struct perf_events *events) {
    /* Threads that inherited an event keep its old period, and each sample says which it had. */
    events->period = events->buffers.count ? sampler_period_ns(events->sampler) : 0;
    array_each (fd, &events->fds)
        ioctl(*fd, PERF_EVENT_IOC_PERIOD, &events->period);
}

struct pending {
    uint64_t time, position;
    const struct perf_buffer *buffer;
};

static const uint8_t *bytes_at(const struct perf_buffer *buffer, uint64_t position) {
    return (const uint8_t *)buffer->page + PAGE_BYTES + (position & (buffer->data_bytes - 1));
}

static uint64_t word_at(const struct perf_buffer *buffer, uint64_t position) {
    return *(const uint64_t *)bytes_at(buffer, position);
}

static int compare_pending(const void *left, const void *right) {
    return ORDER(((const struct pending *)left)->time, ((const struct pending *)right)->time);
}

static const void *whole_record(struct perf_events *events, const struct pending *pending) {
    const struct perf_buffer *buffer = pending->buffer;
    const struct perf_event_header *header = (const void *)bytes_at(buffer, pending->position);
    size_t to_end = buffer->data_bytes - (pending->position & (buffer->data_bytes - 1));
    if (header->size <= to_end)
        return header;
    events->wrapped.count = 0;
    buffer_add(&events->wrapped, header, to_end);
    buffer_add(&events->wrapped, bytes_at(buffer, 0), header->size - to_end);
    return events->wrapped.items;
}

/* Records from all CPUs are put in order, so that a sample meets the libraries of its own time. */
void perf_events_drain(struct perf_events *events) {
    ARRAY(struct pending) all = {0};
    array_each (buffer, &events->buffers) {
        buffer->head = __atomic_load_n(&buffer->page->data_head, __ATOMIC_ACQUIRE);
        for (uint64_t at = buffer->page->data_tail; at < buffer->head;) {
            const struct perf_event_header *header = (const void *)bytes_at(buffer, at);
            uint64_t time = word_at(
                buffer, header->type == PERF_RECORD_SAMPLE ? at + 16 : at + header->size - 8);
            array_push(&all, (struct pending){time, at, buffer});
            at += MAX(header->size, sizeof *header);
        }
    }
    array_sort(&all, compare_pending);
    array_each (pending, &all)
        perf_records_apply(events, whole_record(events, pending), (int64_t)pending->time);
    array_each (buffer, &events->buffers)
        __atomic_store_n(&buffer->page->data_tail, buffer->head, __ATOMIC_RELEASE);
    array_free(&all);
}

void perf_events_close(struct perf_events *events) {
    array_each (fd, &events->fds)
        close(*fd);
    array_each (buffer, &events->buffers) {
        munmap(buffer->page, PAGE_BYTES + buffer->data_bytes);
        close(buffer->fd);
    }
    array_free(&events->fds);
    array_free(&events->buffers);
    array_free(&events->wrapped);
}
