#include "core/collect/proc/limits.h"

#include "core/base/file.h"
#include "core/collect/proc/refresh.h"
#include "core/collect/sink/sink.h"

/* How soon a move to another cgroup, or a first limit, is noticed. */
#define FIND_PAUSE (5 * SECOND)
/* A read of memory.stat makes the kernel add up the counters of every CPU and descendant. */
#define MEMORY_PAUSE SECOND

static const struct process *largest_process(const struct session *session) {
    const struct process *largest = NULL;
    array_each (item, &session->processes)
        if (!(*item)->has_ended &&
            (!largest || (*item)->proc->status.rss > largest->proc->status.rss))
            largest = *item;
    return largest;
}

/* Returns whether they are other cgroups than before. */
static bool find_groups(struct limits *limits, const struct process *process) {
    struct buffer membership = {0}, mounts = {0};
    bool has_moved = process && proc_read_file(process->code.tid, "cgroup", &membership) &&
                     strcmp(buffer_text(&membership), buffer_text(&limits->membership)) != 0 &&
                     file_read_all("/proc/self/mountinfo", &mounts, SIZE_MAX);
    if (has_moved) {
        cgroup_find(&limits->memory_group, "memory", membership.items, buffer_text(&mounts));
        cgroup_find(&limits->cpu_group, "cpu", membership.items, buffer_text(&mounts));
        limits->membership.count = 0;
        buffer_add_text(&limits->membership, membership.items);
    }
    array_free(&membership);
    array_free(&mounts);
    return has_moved;
}

static void add_growth(struct session *session, series_id series, int64_t before, int64_t now) {
    sink_add_reading(session, 0, series, now > before ? wrapping_subtract(now, before) : 0);
}

void limits_add_readings(struct session *session) {
    struct limits *limits = session->limits;
    bool is_due = !limits->found_at || session->now - limits->found_at >= FIND_PAUSE;
    bool has_moved = is_due && find_groups(limits, largest_process(session));
    if (is_due)
        limits->found_at = session->now;
    if (is_due || (limits->memory.limit && session->now - limits->memory_read_at >= MEMORY_PAUSE)) {
        limits->memory = cgroup_read_memory(&limits->memory_group);
        limits->memory_read_at = session->now;
    }
    struct cgroup_cpu before = limits->cpu;
    if (is_due || before.quota || before.throttled_ns)
        limits->cpu = cgroup_read_cpu(&limits->cpu_group);
    /* With another quota the counters may be another level's. */
    if (has_moved || limits->cpu.quota != before.quota)
        before = limits->cpu;
    sink_add_reading(session, 0, SERIES_CGROUP_MEMORY_LIMIT, limits->memory.limit);
    sink_add_reading(session, 0, SERIES_CGROUP_MEMORY_USED, limits->memory.used);
    sink_add_reading(session, 0, SERIES_CGROUP_MEMORY_CACHE, limits->memory.cache);
    sink_add_reading(session, 0, SERIES_CGROUP_CPU_QUOTA, limits->cpu.quota);
    add_growth(session, SERIES_CGROUP_PERIODS, before.periods, limits->cpu.periods);
    add_growth(session, SERIES_CGROUP_THROTTLED_PERIODS, before.throttled_periods,
               limits->cpu.throttled_periods);
    add_growth(session, SERIES_CGROUP_THROTTLED, before.throttled_ns, limits->cpu.throttled_ns);
}

void limits_free(struct limits *limits) {
    array_free(&limits->membership);
    array_free(&limits->memory_group.path);
    array_free(&limits->cpu_group.path);
}
