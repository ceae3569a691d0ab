/* Opens the kernel's software events, and the buffers that they write to: one for each CPU. */
#pragma once

#include "core/collect/state/session.h"

#include <linux/perf_event.h>

/* PERF_SAMPLE_DATA_PAGE_SIZE and PERF_RECORD_MISC_MMAP_BUILD_ID, which older headers lack. */
enum { SAMPLE_PAGE_SIZE = 1 << 22, MAPPING_HAS_BUILD_ID = 1 << 14 };

struct perf_buffer {
    int fd, cpu;
    struct perf_event_mmap_page *page;
    size_t data_bytes;
    uint64_t read_to;
};

typedef ARRAY(struct perf_buffer) perf_buffers;

/* Adds to `attributes` what every event of ours has, so that their records are laid out alike. */
int perf_open_event(const struct session *session, struct perf_event_attr attributes, pid_t tid,
                    int cpu);
/* Sends an event's records to a buffer. Fails with EMFILE where few descriptors are left. */
bool perf_buffer_connect(const struct perf_buffer *buffer, int fd);
/* An event hangs up once its thread has ended, and all that inherited it. */
bool perf_event_has_ended(int fd);
/* Gives every CPU a buffer, as large as locked memory allows within the bounds, or gives none.
 * Returns 0 or an errno: ENOMEM where too little memory may be locked. */
int perf_buffers_open(perf_buffers *buffers, struct session *session, size_t most_bytes,
                      size_t least_bytes);
void perf_buffers_close(perf_buffers *buffers);
