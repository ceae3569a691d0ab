#include "core/collect/descriptors/stamps.h"

static uint64_t key_of(const struct process *process, uint64_t stamp) {
    return process->probes.lineage[0] ^ opener_site(stamp);
}

static struct opener_table *table_of(const struct process *process) {
    return process_has_live_ring(process) ? process->probes.openers : NULL;
}

static uint32_t extent_of(const struct opener_table *table) {
    uint32_t extent = table ? table->extent : 0;
    return MIN(extent, OPENER_MAX_DESCRIPTORS);
}

static uint64_t last_read(const struct process *process, int fd) {
    const struct descriptors_process *own = process->descriptors;
    return (size_t)fd < own->stamps.count ? own->stamps.items[fd] : 0;
}

bool stamps_is_of_probes(const struct process *process, int fd) {
    return opener_site(last_read(process, fd)) == OPENER_PROBES;
}

struct opener stamps_opener(struct process *process, int fd) {
    uint64_t stamp = last_read(process, fd);
    struct opener opener = {0};
    if (opener_site(stamp))
        opener = sites_find(&process->session->descriptors->sites, key_of(process, stamp));
    if (!opener.task.tid || opener.task.pid != process->shown_pid)
        opener.task = thread_task(process, NULL);
    return opener;
}

bool stamps_read(struct process *process, int fd) {
    struct descriptors_process *own = process->descriptors;
    const struct opener_table *table = table_of(process);
    if ((uint32_t)fd >= extent_of(table))
        return false;
    uint64_t stamp = table->stamps[fd];
    array_cover(&own->stamps, (size_t)fd + 1);
    if (stamp == own->stamps.items[fd])
        return false;
    own->stamps.items[fd] = stamp;
    if (opener_site(stamp) && opener_site(stamp) != OPENER_PROBES) {
        struct opener opener = stamps_opener(process, fd);
        open_set_add(&own->open, process->session, fd, opener)->awaits_site = !opener.stack;
    } else {
        open_set_remove(&own->open, process->session, fd);
    }
    return true;
}

void stamps_read_all(struct process *process) {
    struct descriptors_process *own = process->descriptors;
    const struct opener_table *table = table_of(process);
    uint32_t extent = extent_of(table);
    array_cover(&own->stamps, extent);
    for (uint32_t fd = 0; fd < extent; fd++)
        if (atomic_load_explicit(&table->stamps[fd], memory_order_relaxed) != own->stamps.items[fd])
            stamps_read(process, (int)fd);
}

void stamps_take_event(struct process *process, uint64_t fd, uint64_t stamp, struct task task,
                       stack_id stack) {
    struct session *session = process->session;
    struct descriptors_process *own = process->descriptors;
    struct opener opener = {task, stack};
    if (fd >= extent_of(table_of(process)))
        return;
    sites_learn(&session->descriptors->sites, session->model, key_of(process, stamp), opener);
    stamps_read(process, (int)fd);
    struct descriptor *descriptor = open_set_find(&own->open, (int)fd);
    if (descriptor && last_read(process, (int)fd) == stamp)
        open_set_change(session, descriptor, opener, descriptor->tags);
}

void stamps_refill(struct process *process) {
    struct descriptors_process *own = process->descriptors;
    struct opener_table *table = table_of(process);
    int64_t units = (process->session->now - own->refilled_at) / (SECOND / OPENER_UNITS_PER_SECOND);
    if (!table || units <= 0)
        return;
    own->refilled_at = process->session->now;
    for (size_t i = 0; i < OPENER_BUDGET_COUNT; i++) {
        uint32_t spent = table->spent[i];
        if (spent)
            table->spent[i] -= (uint32_t)MIN(spent, units);
    }
}
